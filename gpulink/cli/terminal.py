"""Lays out a table in aligned columns, for reading on a terminal."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from gpulink.text import printable

# Widths come from a block of rows at a time, so a long table starts at once and takes little memory.
ROWS_PER_BLOCK = 10_000


def table_lines(table: pa.Table) -> Iterator[str]:
    """Yield a header and then a line per row. Text is aligned to the left, and numbers to the right."""
    is_number = [pa.types.is_integer(t) or pa.types.is_floating(t) for t in table.schema.types]
    widths = [0] * table.num_columns
    for start in range(0, max(len(table), 1), ROWS_PER_BLOCK):
        block = table.slice(start, ROWS_PER_BLOCK)
        columns = []
        for place, name in enumerate(table.column_names):
            cells = [printable(name)] * (start == 0) + _cells(block[place].to_pylist())
            widths[place] = max(widths[place], *map(_width, cells))
            columns.append([_padded(cell, widths[place], is_number[place]) for cell in cells])
        yield from ("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def _cells(values: list[Any]) -> list[str]:
    floats = [value for value in values if isinstance(value, float)]
    whole = all(value.is_integer() and abs(value) < 1e15 for value in floats)
    fixed = all(value == 0 or 1e-3 <= abs(value) < 1e9 for value in floats)
    style = ".0f" if whole else ".4f" if fixed else ".3e"
    return [
        "" if value is None else format(value, style) if isinstance(value, float) else printable(value)
        for value in values
    ]


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text if not unicodedata.combining(c)
    )


def _padded(text: str, width: int, to_the_right: bool) -> str:
    gap = " " * (width - _width(text))
    return gap + text if to_the_right else text + gap
