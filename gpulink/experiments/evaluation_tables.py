"""Turns the measurements of an `Experiment` into tables."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from gpulink.evaluation.split_kinds import Splits
from gpulink.experiments.choices import chosen_column
from gpulink.experiments.experiment import AUC_COLUMNS, WHOLE_SET_COLUMNS, Experiment
from gpulink.experiments.repeats import Measured


def runs_table(experiment: Experiment, measured: Measured, names: Sequence[Any]) -> pd.DataFrame:
    """Return a row per network, index and repeat."""
    n_networks, n_rankings, n_repeats = measured["p1"].shape
    columns = _labels(experiment, names, n_repeats)
    columns["repeat"] = np.tile(np.arange(n_repeats), n_networks * n_rankings)
    for name in (*_shares(measured), *_measures(experiment), *_sizes(measured)):
        columns[name] = measured[name].ravel()
    return pd.DataFrame(columns | chosen_column(measured["chosen"][..., None]), copy=False)


def means_table(experiment: Experiment, measured: Measured, names: Sequence[Any]) -> pd.DataFrame:
    """Return a row per network and index: means over the repeats, and each metric's standard deviation."""
    summary = {}
    bounds = {f"{metric.name}_{bound}" for metric in experiment.metrics for bound in metric.bounds}
    for name in (*_shares(measured), *_measures(experiment)):
        values = measured[name]
        summary[name] = values.mean(axis=2)
        if name not in {*_shares(measured), *bounds}:
            spread = values.std(axis=2, ddof=1) if values.shape[2] > 1 else np.nan * summary[name]
            summary[f"{name}_std"] = spread
            if name.endswith("_supervised"):
                summary[f"{name}_best"] = values.max(axis=2)
    summary["negatives_per_positive"] = (measured["n_negatives"] / measured["n_positives"])[:, :, 0]
    numbers = {name: value.ravel() for name, value in summary.items()}
    return pd.DataFrame(_labels(experiment, names, 1) | numbers | chosen_column(measured["chosen"]))


def _measures(experiment: Experiment) -> list[str]:
    supervised = [] if experiment.classifier is None else ["supervised"]
    return [
        f"{metric.name}_{part}" if part else metric.name
        for metric in experiment.metrics
        for part in ("", *metric.bounds, *supervised)
    ]


def _labels(experiment: Experiment, names: Sequence[Any], times: int) -> dict[str, Any]:
    rankings = experiment.scorer.rankings
    ranking = np.tile(np.repeat(np.arange(len(rankings)), times), len(names))
    return {
        "network": pd.Index(list(names)).repeat(len(rankings) * times),
        "index": pd.array([one.name for one in rankings], dtype="str").take(ranking),
        "feature": pd.array([one.feature for one in rankings], dtype="str").take(ranking),
    }


def _shares(measured: Measured) -> list[str]:
    return [name for name in ("p1", "p2", *WHOLE_SET_COLUMNS.values()) if name in measured]


def _sizes(measured: Measured) -> list[str]:
    return [
        name
        for name in ("n_positives", "n_negatives", "n_sources", *AUC_COLUMNS.values())
        if name in measured
    ]


def split_facts(measured: Measured, splits: Splits) -> dict[str, np.ndarray]:
    """Return how each network was split, and how many pairs were hidden and tested in every repeat."""
    hidden, positives, negatives = (
        measured[name][:, 0, 0] for name in ("n_hidden", "n_positives", "n_negatives")
    )
    return {
        "n_hidden": hidden,
        "hidden_share": hidden / np.maximum(np.diff(splits.networks.arc_start), 1),
        **{name: measured[name][:, 0, 0] for name in _sizes(measured)},
        "negatives_per_positive": negatives / positives,
        **{name: np.array(values) for name, values in splits.facts().items()},
    }
