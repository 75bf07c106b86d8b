"""Draws an evaluation: each index within the band that its feature allows."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gpulink.errors import InputError
from gpulink.evaluation.metrics import spelled_as_column
from gpulink.experiments.text_tables import holder_share_columns
from gpulink.indexes.registry import MOTIFS
from gpulink.reports import canvas
from gpulink.reports.canvas import Figure, label, metric_words

NO_FEATURE = "no bounds"
ROW_INCHES = 0.215
HEADING_ROWS = 1.5
LEGEND = MEASURED, BAND, LIFT, MAPPED, CHANCE = (
    "measured: mean ± s.d. of repeats",
    "where the feature's indexes must lie",
    "what a classifier could add",
    "measured with a classifier",
    "chance",
)


def plot_bands(table: pd.DataFrame, metric: str | None = None, subtitle: str = "") -> Figure:
    """Draw a row per index of an evaluation's table, under its feature, best first."""
    metric = measured_metric(table, metric)
    features = [
        (feature, rows.sort_values(metric, ascending=False, kind="stable"))
        for feature, rows in table.groupby(table["feature"].astype(object).fillna(NO_FEATURE), sort=False)
    ]
    features.sort(key=lambda group: group[0] == NO_FEATURE)
    n_rows = len(table) + HEADING_ROWS * len(features)
    with canvas.drawing(7.6, 1.45 + ROW_INCHES * n_rows) as figure:
        axes = figure.subplots()
        places: list[np.ndarray] = []
        for feature, rows in features:
            first = (places[-1][-1] + 1 if places else 0) + HEADING_ROWS
            places.append(first + np.arange(len(rows)))
            _draw_feature(axes, feature, rows, places[-1], metric)
        ordered = pd.concat([rows for _, rows in features])
        axes.set_yticks(np.concatenate(places), [label(name) for name in ordered.index])
        _print_values(axes, np.concatenate(places), ordered, metric)
        axes.set_ylim(n_rows - 0.3, -0.1)
        axes.set_xlim(*_range(table, metric))
        axes.set_xlabel(f"{metric_words(metric)} on hidden links")
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
        axes.grid(axis="x")
        if metric in ("auc", "auc_mroc"):
            axes.axvline(0.5, color=canvas.FAINT, linewidth=0.9, linestyle=":", label=CHANCE)
        handles, words = axes.get_legend_handles_labels()
        drawn = dict(zip(words, handles, strict=True))
        words = [entry for entry in LEGEND if entry in drawn]
        figure.legend([drawn[entry] for entry in words], words, loc="outside lower center", ncols=3)
        is_bounded = table[f"{metric}_upper"].notna().any()
        figure.suptitle(
            "Each index within its feature's bounds" if is_bounded else "The accuracy of each index"
        )
        axes.set_title(subtitle, color=canvas.FAINT, fontsize=9)
    return figure


def measured_metric(table: pd.DataFrame, metric: str | None) -> str:
    """Return the column of `metric`, or of the table's first metric. Raise if it was not measured."""
    metric, measured = spelled_as_column(metric), measured_metrics(table)
    if metric is not None and metric not in measured:
        raise InputError(f"the metric {metric!r} was not measured; these were: {', '.join(measured)}")
    return metric or measured[0]


def measured_metrics(table: pd.DataFrame) -> list[str]:
    return [name for name in table.columns if f"{name}_upper_supervised" in table.columns]


def _draw_feature(axes: Axes, feature: Any, rows: pd.DataFrame, places: np.ndarray, metric: str) -> None:
    heading = label(feature) + (f" ({MOTIFS[feature]})" if feature in MOTIFS else "")
    first = rows.iloc[0]
    if pd.notna(first[f"{metric}_upper"]):
        p1, p2 = (_share(first[name]) for name in holder_share_columns(rows, metric))
        heading += f"   p₁ = {p1}, p₂ = {p2}"
    backing = {"facecolor": "white", "edgecolor": "none", "pad": 1}
    across = axes.get_yaxis_transform()
    axes.text(0, places[0] - 1.05, heading, transform=across, va="center", weight="bold", bbox=backing)

    bounded = rows[f"{metric}_upper"].notna().to_numpy()
    lower = rows.get(f"{metric}_lower", pd.Series(0.0, rows.index))[bounded]
    upper, lifted = rows[f"{metric}_upper"][bounded], rows[f"{metric}_upper_supervised"][bounded]
    for left, right, colour, words in [
        (upper, lifted, canvas.PALE_ORANGE, LIFT),
        (lower, upper, canvas.PALE_BLUE, BAND),
    ]:
        if bounded.any():
            # The edge keeps a band of no width in sight.
            axes.barh(places[bounded], right - left, 1, left, color=colour, edgecolor=colour, label=words)
    spread = rows[f"{metric}_std"].fillna(0)
    axes.errorbar(rows[metric], places, xerr=spread, fmt="o", ms=4.5, lw=1, color=canvas.BLUE, label=MEASURED)
    if f"{metric}_supervised" in rows:
        mapped = rows[f"{metric}_supervised"]
        axes.plot(mapped, places, "D", ms=4.5, mfc="none", color=canvas.ORANGE, label=MAPPED)


def _print_values(axes: Axes, places: np.ndarray, rows: pd.DataFrame, metric: str) -> None:
    columns = [(metric, canvas.BLUE), (f"{metric}_supervised", canvas.ORANGE)]
    for position, (column, colour) in enumerate(columns):
        for place, value in zip(places, rows.get(column, ()), strict=False):
            words = f"{value:.3f}" if value >= 0.001 or value == 0 else f"{value:.4f}"
            axes.text(
                1.015 + 0.085 * position,
                place,
                words,
                transform=axes.get_yaxis_transform(),
                va="center",
                color=colour,
            )


def _share(value: float) -> str:
    return f"{value:.1g}" if 0 < value < 0.01 else f"{value:.2f}"


def _range(table: pd.DataFrame, metric: str) -> tuple[float, float]:
    if metric != "auc":
        lowest = table.filter([metric, f"{metric}_lower", f"{metric}_supervised"]).min(axis=None)
        return min(float(lowest), 0) - 0.01, 1.01  # MCC can be negative.
    lowest = table.filter(["auc", "auc_lower", "auc_supervised"]).min(axis=None)
    return min(float(lowest), 0.5) - 0.03, 1.01
