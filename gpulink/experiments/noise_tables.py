"""The tables of a test of robustness: every run, the curves, and R."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from gpulink.experiments.noise_experiment import NoiseExperiment, NoiseRuns


def ratio_column(kind: str, metric: str, metrics: Sequence[str]) -> str:
    """Name a column of R: `r_missing` for the first metric, and `r_missing_mrr` and so on for others."""
    return f"r_{kind}" if metric == metrics[0] else f"r_{kind}_{metric}"


class NoiseTables:
    """Flat tables, ordered by network, index, noise and level."""

    def __init__(self, experiment: NoiseExperiment, runs: NoiseRuns, names: Sequence[Any]) -> None:
        self._experiment, self._names = experiment, list(names)
        self._metrics = [metric.name for metric in experiment.clean.metrics]
        # The axes are metrics x networks x indexes x kinds x levels x runs.
        self._values = np.moveaxis(runs.metrics, -2, 1)
        self._changed = np.broadcast_to(np.moveaxis(runs.changed, -2, 0)[:, None], self._values.shape[1:])
        self._allowed = ~np.isnan(self._changed)
        self._covered, self._n_negatives = runs.covered, runs.sizes["n_negatives"]
        self._means = self._mean(self._values)
        # Only some runs may allow a level, so its mean is compared with the same runs without noise.
        self._ratios = _quotient(self._means, self._mean(self._values[..., :1, :]))

    def table(self) -> pd.DataFrame:
        """Return a row per network and index: each metric without noise, and its R under each kind."""
        columns: dict[str, np.ndarray] = {}
        for metric, means, ratios in zip(self._metrics, self._means, self._ratios, strict=True):
            columns[metric] = means[:, :, 0, 0]
            for row, kind in enumerate(self._experiment.kinds):
                columns[ratio_column(kind, metric, self._metrics)] = ratios[:, :, row, 1:].mean(axis=-1)
        return self._frame(2, columns)

    def curves(self) -> pd.DataFrame:
        """Return a row per network, index, kind and level: means over the runs that allow the level."""
        n_runs = self._allowed.sum(axis=-1)
        columns = {"changed": self._mean(self._changed)}
        for position, metric in enumerate(self._metrics):
            squares = self._mean((self._values[position] - self._means[position][..., None]) ** 2)
            columns[metric] = self._means[position]
            columns[f"{metric}_std"] = np.sqrt(_quotient(squares * n_runs, np.maximum(n_runs - 1, 0)))
            columns[f"{metric}_ratio"] = self._ratios[position]
        return self._frame(4, {**columns, "n_runs": n_runs})

    def runs(self) -> pd.DataFrame:
        frame = self._frame(
            5, {"changed": self._changed, **dict(zip(self._metrics, self._values, strict=True))}
        )
        if self._experiment.options.folds is not None:
            frame["repeat"], fold = np.divmod(frame["repeat"], self._experiment.n_folds)
            frame.insert(list(frame.columns).index("repeat") + 1, "fold", fold)
        return frame

    def shortfalls(self, network: int) -> list[str]:
        """Describe the levels that a network does not allow or that change nothing, and metrics with no R."""
        sentences = []
        for row, kind in enumerate(self._experiment.kinds):
            allowed = self._allowed[network, 0, row, 1:]
            if allowed.all():
                continue
            first = int(np.flatnonzero(~allowed.all(axis=1))[0])
            level = self._experiment.levels[first]
            short = f"the graph has {_LACKS[kind]} at a level of {level:g}"
            if (self._covered[row, 1 + first, network] | allowed[first]).all():
                short = (
                    f"{kind} links at a level of {level:g} fall on every test negative, "
                    f"of which a run has only {self._n_negatives[network].max():,}"
                )
            if allowed.any(axis=1).all():
                sentences.append(f"in some runs {short}: its means are over the other runs")
            else:
                sentences.append(
                    f"{short}: r_{kind} is NaN" + "; lower levels are in the curves" * bool(allowed[0].any())
                )
        for metric, means in zip(self._metrics, self._means[:, network, :, 0, 0], strict=True):
            if zero := int((means == 0).sum()):
                sentences.append(f"{metric} is 0 without noise for {zero} of the indexes, so their R is NaN")
        most_changed = np.nan_to_num(self._changed[network, 0, :, 1:], nan=-1).max(axis=-1)  # kinds x levels
        if level := max(compress(self._experiment.levels, (most_changed == 0).any(axis=0)), default=0):
            sentences.append(
                f"the graph is so small that a level of {level:g} rounds down to no change, which flatters R"
            )
        return sentences

    def _mean(self, values: np.ndarray) -> np.ndarray:
        return _quotient(np.where(self._allowed, values, 0).sum(axis=-1), self._allowed.sum(axis=-1))

    def _frame(self, n_keys: int, columns: dict[str, np.ndarray]) -> pd.DataFrame:
        experiment = self._experiment
        keys: dict[str, Any] = {
            "network": self._names,
            "index": [ranking.name for ranking in experiment.clean.scorer.rankings],
            "noise": experiment.kinds,
            "level": [0.0, *experiment.levels],
            "repeat": range(experiment.n_runs),
        }
        rows = pd.MultiIndex.from_product(list(keys.values())[:n_keys], names=list(keys)[:n_keys])
        return rows.to_frame(index=False).assign(**{name: values.ravel() for name, values in columns.items()})


_LACKS = {
    "spurious": "too few unlinked pairs for spurious links",
    "swapped": "too few links to swap",
}


def _quotient(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(bottom == 0, np.nan, bottom)
