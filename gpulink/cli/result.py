"""What a command returns, before a format is chosen."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Result:
    """A command's answer. It must have a table, a record or a text."""

    table: pd.DataFrame | None = None  # A named index is written as the first columns.
    text: str | None = None  # The format "table" prints this in place of the plain table.
    record: Mapping[str, Any] | None = None  # JSON holds this in place of the table's rows.
    notes: Sequence[str] = ()  # These go under the format "table", and to stderr with any other format.
    summary: pd.DataFrame | None = None  # A LaTeX table holds this in place of a table too long for a paper.
    status: int = 0  # the exit status
