"""The settings and tables of a study. Comparisons and figures are computed from these alone."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpulink.errors import InputError
from gpulink.evaluation.metrics import parse_metrics
from gpulink.experiments.studies.facts import By, Facts, groups_of
from gpulink.experiments.studies.manifest import index_name
from gpulink.pickling import PlainPickle


class StudyTables(PlainPickle):
    """Flat tables, in the order of the networks. All but `table` are read when they are first used."""

    _facts: dict[str, list[Any]] | None = None  # The columns of the `facts` that the study was given.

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
        self._facts = manifest.get("facts")
        self.table = self.load("table")  # a row per network and index

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row per network, index and repeat."""
        return self.load("runs")

    @cached_property
    def networks(self) -> pd.DataFrame:
        """A row per network: its size, clustering, p1′ and p2′, what was hidden, and the study's `facts`."""
        measured = self.load("networks")
        if self._facts is None:
            return measured
        facts = pd.DataFrame(self._facts).set_index("network").drop(columns=list(measured), errors="ignore")
        return measured.join(facts, on="network")

    def load(self, table: str) -> pd.DataFrame:
        """Return one of the tables that `tables` names."""
        if table not in self.tables:
            raise InputError(
                f"this study has no table {table!r}; it has {', '.join(self.tables) or 'no results yet'}"
            )
        frame = self._read(table)
        position = self._order.get_indexer(frame["network"])
        if "index" in frame:  # An index that was added later is saved apart from its network's other rows.
            indexes = pd.Index([index_name(entry) for entry in self.settings["indexes"]])
            position = position * (len(indexes) + 1) + indexes.get_indexer(frame["index"])
        return frame.take(np.argsort(position, kind="stable")).reset_index(drop=True)

    def _plain_state(self) -> dict[str, Any]:
        """A pickle holds all the tables, so it opens without the study's folder."""
        manifest = {
            "settings": self.settings,
            "devices": self.devices,
            "failures": self.failures.to_numpy().tolist(),
            "networks": list(self.fingerprints.items()),
            "facts": self._facts,
        }
        return {
            "manifest": manifest,
            "tables": {name: self.load(name) for name in self.tables},
            "path": self.path,
        }

    def _set_plain_state(self, state: dict[str, Any]) -> None:
        tables = state["tables"]
        StudyTables.__init__(self, state["manifest"], list(tables), tables.__getitem__, state["path"])

    def groups(self, by: By | None, facts: Facts | None) -> pd.Series | None:
        """Return the group of each network that has results, or None if there is no `by`."""
        if by is None and facts is not None:
            raise InputError("facts are only used to group the networks: name one of their columns in `by`")
        networks = pd.Index(self.table["network"].unique())
        return None if by is None else groups_of(networks, by, self.networks if facts is None else facts)

    def means(self, by: By | None = None, facts: Facts | None = None, metrics: Any = None) -> pd.DataFrame:
        """Return a row per index: means over the networks, with `_std` the spread between networks.

        With `by`, there is a row per group and index, with the group's number `n` of networks. `by` and
        `facts` are as in `compare`. `metrics` keeps only some of the study's metrics.
        """
        groups = self.groups(by, facts)
        table = self.table if metrics is None else self.table.drop(columns=self._columns_of_others(metrics))
        if groups is None:
            return _means(table)
        parts = {
            group: _means(rows).assign(n=rows["network"].nunique())
            for group, rows in table.groupby(table["network"].map(groups))
        }
        return pd.concat(parts, names=[groups.name])

    def _columns_of_others(self, metrics: Any) -> list[str]:
        """Return the columns of the study's metrics that are not among these."""
        measured, kept = self.settings["metrics"], [metric.name for metric in parse_metrics(metrics)]
        for name in kept:
            if name not in measured:
                raise InputError(f"the study has no metric {name!r}; it has {', '.join(measured)}")

        def metric_of(column: str) -> str | None:
            # The longest name is the right one: `auc_precision_std` is not a column of `auc`.
            named = [name for name in measured if f"_{name}_" in f"_{column}_"]
            # In a study of robustness, the ratios of the first metric are not named after it.
            return max(named, key=len, default=measured[0] if column.startswith("r_") else None)

        return [column for column in self.table if metric_of(column) not in (None, *kept)]


def _means(table: pd.DataFrame) -> pd.DataFrame:
    by_index = table.drop(columns="network").groupby("index", sort=False)
    means = by_index.mean(numeric_only=True)
    for name in means.columns:
        if name.endswith("_std") and name.removesuffix("_std") in means:
            means[name] = by_index[name.removesuffix("_std")].std()
    if "feature" in table:
        means.insert(0, "feature", by_index["feature"].first())
    return means
