"""Draws a test of robustness: the metric against noise, and R against the metric."""

from __future__ import annotations

from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from gpulink.errors import require_choice
from gpulink.evaluation.metrics import parse_metrics
from gpulink.experiments.noise_tables import ratio_column
from gpulink.experiments.studies.tables import StudyTables
from gpulink.reports import canvas
from gpulink.reports.canvas import Figure, label, metric_words

PANEL_INCHES = 3.1
LEGEND_ROW_INCHES = 0.2
CROWD = 100  # more points than this are drawn small
MARKERS = "os^DvPX"  # With ten colours, these give 70 indexes each a look of its own.
NAMES = ("curves", "accuracy")


def plot_robustness(
    table: pd.DataFrame,
    curves: pd.DataFrame,
    settings: dict[str, Any],
    figure: str,
    metric: str | None,
    title: str = "Accuracy under noise",
) -> Figure:
    """Draw a column per kind of noise, with a row of "curves", a row of R against "accuracy", or "both"."""
    require_choice("figure", figure, ("both", *NAMES))
    metrics, kinds = settings["metrics"], settings["noise"]
    metric = (
        metrics[0] if metric is None else require_choice("metric", parse_metrics(metric)[0].name, metrics)
    )
    rows = NAMES if figure == "both" else (figure,)
    colours = matplotlib.color_sequences["tab10"]
    styles: dict[str, dict[str, Any]] = {
        name: {"color": colours[place % len(colours)], "marker": MARKERS[place % len(MARKERS)]}
        for place, name in enumerate(table.index.unique())
    }
    names = [label(name) for name in styles]
    width = max(PANEL_INCHES * len(kinds) + 0.5, 5.5)
    n_columns = max(1, min(len(names), int(width / (0.62 + 0.068 * max(map(len, names))))))
    height = PANEL_INCHES * len(rows) + 0.4 + LEGEND_ROW_INCHES * -(-len(names) // n_columns)
    with canvas.drawing(width, height) as drawn:
        grid = drawn.subplots(len(rows), len(kinds), sharex="row", sharey="row", squeeze=False)
        for row, panels in zip(rows, grid, strict=True):
            for axes, kind in zip(panels, kinds, strict=True):
                if row == "curves":
                    _curves(axes, curves[curves["noise"] == kind], metric, styles)
                else:
                    _ratios(axes, table[metric], table[ratio_column(kind, metric, metrics)], metric, styles)
                axes.grid()
                axes.set_title(f"{kind} links")
                axes.yaxis.label.set_visible(axes is panels[0])
        handles = [Line2D([], [], markersize=5, linewidth=1.2, **style) for style in styles.values()]
        drawn.legend(handles, names, loc="outside lower center", ncols=n_columns, columnspacing=1.2)
        drawn.suptitle(title)
    return drawn


def plot_noise_study(study: StudyTables, figure: str, metric: str | None) -> Figure:
    """Draw a study of robustness. Curves are means over networks; R has a point per network and index."""
    curves, metrics = study.load("curves"), study.settings["metrics"]
    # A network that dropped out at a high level would bend the mean, so it stays out of the whole curve.
    reached = curves["n_runs"].gt(0).groupby([curves["noise"], curves["network"]]).transform("sum")
    furthest = reached == reached.groupby(curves["noise"]).transform("max")
    by_point = curves[furthest].groupby(["index", "noise", "level"], sort=False, observed=True)[metrics]
    means = by_point.mean().join(by_point.std().add_suffix("_std"))
    means["n_runs"] = by_point.count()[metrics[0]]
    title = f"Accuracy under noise on {curves['network'].nunique():,} networks"
    if figure != "accuracy" and not furthest.all():
        title += "\n(a curve is the mean of those that allow all its levels)"
    table = study.table.set_index("index")
    return plot_robustness(table, means.reset_index(), study.settings, figure, metric, title)


def _curves(axes: Axes, curves: pd.DataFrame, metric: str, styles: dict[str, Any]) -> None:
    for name, curve in curves.groupby("index", sort=False):
        style, error = styles[name], curve[f"{metric}_std"] / np.sqrt(curve["n_runs"])
        low, high = curve[metric] - error, curve[metric] + error
        axes.fill_between(curve["level"], low, high, color=style["color"], alpha=0.15, linewidth=0)
        axes.plot(curve["level"], curve[metric], markersize=4, linewidth=1.2, **style)
    if (lacking := curves.loc[curves["n_runs"] == 0, "level"]).size:
        _remark(axes, f"not possible from {100 * lacking.min():g}%")
    axes.set_xlim(np.array([-0.04, 1.04]) * curves["level"].max())
    axes.xaxis.set_major_formatter(lambda level, _: f"{100 * level:g}%")
    axes.set_xlabel("training links changed")
    axes.set_ylabel(f"{metric_words(metric)} (± s.e.)")


def _ratios(axes: Axes, clean: pd.Series, ratios: pd.Series, metric: str, styles: dict[str, Any]) -> None:
    axes.axhline(1, color=canvas.FAINT, linewidth=0.9, linestyle=":")
    for name, style in styles.items():
        axes.plot(
            clean.loc[[name]],
            ratios.loc[[name]],
            linestyle="",
            markersize=7 if len(ratios) <= CROWD else 3,
            markeredgecolor="white",
            markeredgewidth=0.4,
            **style,
        )
    if ratios.isna().all():
        _remark(axes, "no R could be measured")
    axes.update_datalim(np.column_stack([clean, np.ones(len(ratios))]))
    axes.set_xlabel(f"{metric_words(metric)} without noise")
    axes.set_ylabel("R: the share of it that is kept")


def _remark(axes: Axes, text: str) -> None:
    axes.text(0.97, 0.04, text, transform=axes.transAxes, ha="right", color=canvas.FAINT)
