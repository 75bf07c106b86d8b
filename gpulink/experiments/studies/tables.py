"""The settings and tables of a study. Comparisons and figures are computed from these alone."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpulink.errors import InputError


class StudyTables:
    """Flat tables, in the order of the networks. All but `table` are read when they are first used."""

    def __init__(
        self,
        manifest: dict[str, Any],
        tables: list[str],
        read: Callable[[str], pd.DataFrame],
        path: Path | None,
    ) -> None:
        self.settings: dict[str, Any] = manifest["settings"]
        self.devices: list[str] = manifest["devices"]
        self.failures = pd.DataFrame(manifest["failures"], columns=["network", "error"])
        self.tables = tables
        self.path = path
        self.fingerprints: dict[Any, str] = dict(manifest["networks"])
        self._order = pd.Index(list(self.fingerprints))
        self._read = read
        self.table = self.load("table")  # a row per network and index

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row per network, index and repeat."""
        return self.load("runs")

    @cached_property
    def networks(self) -> pd.DataFrame:
        """A row per network: its size, clustering, p1′ and p2′, and what was hidden."""
        return self.load("networks")

    def load(self, table: str) -> pd.DataFrame:
        """Return one of the tables that `tables` names."""
        if table not in self.tables:
            raise InputError(
                f"this study has no table {table!r}; it has {', '.join(self.tables) or 'no results yet'}"
            )
        frame = self._read(table)
        position = self._order.get_indexer(frame["network"])
        return frame.take(np.argsort(position, kind="stable")).reset_index(drop=True)

    def means(self) -> pd.DataFrame:
        """Return a row per index: means over the networks, with `_std` the spread between networks."""
        by_index = self.table.drop(columns="network").groupby("index", sort=False)
        means = by_index.mean(numeric_only=True)
        for name in means.columns:
            if name.endswith("_std") and name.removesuffix("_std") in means:
                means[name] = by_index[name.removesuffix("_std")].std()
        if "feature" in self.table:
            means.insert(0, "feature", by_index["feature"].first())
        return means
