"""The figures of Ran, Xu & Jia (2024), drawn from a study: a point per network and index."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import TABLEAU_COLORS
from matplotlib.lines import Line2D
from matplotlib.ticker import NullFormatter

from gpulink.errors import InputError
from gpulink.experiments.studies.tables import StudyTables
from gpulink.reports import canvas
from gpulink.reports.bands import measured_metric, measured_metrics
from gpulink.reports.canvas import Figure, label, metric_words
from gpulink.reports.mapping_figure import plot_study_mapping

NEAR_BOUND = 0.95  # Fig. 3 takes the cases whose AUC is above this share of its bound
NO_FEATURE = "no feature"
PANEL_INCHES = 3.5
COLOURS = [*TABLEAU_COLORS, "black"]
Line = tuple[float, float, str]  # height at x = 0, slope, line style


@dataclass(frozen=True)
class Panel:
    """A scatter plot of one column against another."""

    title: str
    rows: pd.DataFrame
    x: str
    y: str
    x_words: str
    y_words: str
    lines: tuple[Line, ...] = ((0, 1, "--"),)


def plot_study(study: StudyTables, figure: str, metric: str | None, networks: Any, **reading: Any) -> Figure:
    """Draw one of NAMES. `metric` is for the figures of bounds, and `networks` for "mapping"."""
    if figure == "mapping":
        return plot_study_mapping(study, networks, **reading)
    table = study.table
    if table.empty or not measured_metrics(table):
        raise InputError("these figures need a study that evaluated at least one network")
    if figure not in FOR_EACH_METRIC:
        if metric not in (None, "auc"):
            raise InputError(f"the figure {figure!r} is of AUC only")
        metric = "auc" if figure != "closure" else None
    title, panels = FIGURES[figure](table, study.networks, measured_metric(table, metric))
    if not panels:
        raise InputError(f"the figure {figure!r} needs an index with bounds")
    return draw_panels(title, panels)


def draw_panels(title: str, panels: list[Panel]) -> Figure:
    columns = len(panels) if len(panels) <= 3 else 2 if len(panels) == 4 else 3
    rows = math.ceil(len(panels) / columns)
    with canvas.drawing(max(columns, 2) * (PANEL_INCHES + 0.3), rows * PANEL_INCHES + 0.5) as drawn:
        for place, panel in enumerate(panels):
            _draw_panel(drawn.add_subplot(rows, columns, place + 1), panel)
        _add_legend(drawn, panels)
        drawn.suptitle(title)
    return drawn


def _draw_panel(axes: Axes, panel: Panel) -> None:
    # The points are drawn in random order, so that no index covers all the others.
    rows = panel.rows.sample(frac=1, random_state=0)
    colours = _colours(panel)
    each = [colours[name] for name in rows["index"]] if colours else [canvas.BLUE]
    crowded = len(rows) > 300
    axes.scatter(
        rows[panel.x], rows[panel.y], 7 if crowded else 18, each, alpha=0.7, lw=0, rasterized=crowded
    )
    axes.locator_params(nbins=5)
    if panel.x == "nodes":
        axes.set(xscale="log", yscale="log")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter("{x:g}")  # the default needs mathtext
            axis.set_minor_formatter(NullFormatter())
    if (0, 1, "--") in panel.lines:
        ends = [*axes.get_xlim(), *axes.get_ylim()]
        margin = 0.015 * (max(ends) - min(ends))
        both = min(ends) - margin, max(ends) + margin
        axes.set(xlim=both, ylim=both)
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())  # the guide lines must not widen the view
    for height, slope, style in panel.lines:
        axes.axline((0, height), slope=slope, color=canvas.INK, linewidth=0.8, linestyle=style)
    axes.set(title=panel.title, xlabel=panel.x_words, ylabel=panel.y_words)
    if panel.rows.empty:
        axes.text(0.5, 0.6, "no such case", transform=axes.transAxes, ha="right", color=canvas.FAINT)


def _colours(panel: Panel) -> dict[str, str]:
    return dict(zip(dict.fromkeys(panel.rows.get("index", ())), itertools.cycle(COLOURS)))


def _add_legend(figure: Figure, panels: list[Panel]) -> None:
    """Add one legend to the figure if its panels show the same indexes, or else one to each panel."""

    def entries(colours: dict[str, str]) -> tuple[list[Line2D], list[str]]:
        dots = [Line2D([], [], marker="o", ms=4.5, ls="", color=colour) for colour in colours.values()]
        return dots, [label(name) for name in colours]

    shown = [
        (axes, _colours(panel)) for axes, panel in zip(figure.axes, panels, strict=True) if _colours(panel)
    ]
    if shown and all(colours == shown[0][1] for _, colours in shown):
        figure.legend(*entries(shown[0][1]), loc="outside right center", handletextpad=0)
        return
    tight: dict[str, Any] = {
        "labelspacing": 0.15,
        "handletextpad": 0,
        "columnspacing": 0.2,
        "borderaxespad": 0.1,
    }
    tight |= {"frameon": True, "edgecolor": "none", "framealpha": 0.85}
    for axes, colours in shown:
        axes.legend(*entries(colours), loc="best", ncols=1 + (len(colours) > 6), fontsize=7.5, **tight)


def _features(table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    for feature, rows in table[table["p1"].notna()].groupby("feature", sort=False, observed=True):
        yield label(feature), rows


def _without_feature(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["feature"].isna()]


def _require_classifier(table: pd.DataFrame, metric: str) -> None:
    if f"{metric}_supervised" not in table:
        raise InputError("this figure needs a study with a classifier")


def _common_neighbour(table: pd.DataFrame, networks: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the common-neighbor rows with their networks' statistics, and also one row per network."""
    statistics = networks[["network", "nodes", "clustering", "p1_prime", "p2_prime"]]
    rows = table[table["feature"] == "common-neighbor"].merge(statistics, on="network")
    if rows.empty:
        raise InputError("this figure needs a study with a common-neighbor index")
    return rows, rows.drop_duplicates("network").drop(columns="index")


Drawn = tuple[str, list[Panel]]


def _bounds(table: pd.DataFrame, networks: pd.DataFrame, metric: str) -> Drawn:
    words = metric_words(metric)
    panels = [Panel(f, rows, f"{metric}_upper", metric, "upper bound", words) for f, rows in _features(table)]
    return f"Measured {words} against its upper bound (dashed: equal)", panels


def _lower_bounds(table: pd.DataFrame, networks: pd.DataFrame, metric: str) -> Drawn:
    panels = [Panel(f, rows, "auc_lower", "auc", "lower bound", "AUC") for f, rows in _features(table)]
    return "Measured AUC against its lower bound (dashed: equal)", panels


def _supervised_bounds(table: pd.DataFrame, networks: pd.DataFrame, metric: str) -> Drawn:
    _require_classifier(table, metric)
    words = f"{metric_words(metric)} with a classifier"
    x, y = f"{metric}_upper_supervised", f"{metric}_supervised"
    panels = [Panel(f, rows, x, y, "supervised upper bound", words) for f, rows in _features(table)]
    return f"Mean {words} against its upper bound (dashed: equal)", panels


def _scaling(table: pd.DataFrame, networks: pd.DataFrame, metric: str) -> Drawn:
    table = table.assign(contrast=table["p1"] - table["p2"])
    panels = [
        Panel(f, rows, "contrast", "auc", "p₁ − p₂", "AUC", ((0.5, 0.5, "--"),))
        for f, rows in _features(table)
    ]
    return "AUC against p₁ − p₂ (dashed: ½ + (p₁ − p₂)/2)", panels


def _lift(table: pd.DataFrame, networks: pd.DataFrame, metric: str) -> Drawn:
    _require_classifier(table, "auc")
    table = table.assign(
        predicted=table["auc_upper_supervised"] - table["auc_upper"],
        measured=table["auc_supervised"] - table["auc"],
        near=table["auc"] > NEAR_BOUND * table["auc_upper"],
    )
    words = "predicted lift (1 − p₁)p₂", "measured gain in AUC"
    panels = [Panel(f, rows[rows["near"]], "predicted", "measured", *words) for f, rows in _features(table)]
    return (
        f"A classifier's mean gain, where AUC is above {NEAR_BOUND:.0%} of its bound (dashed: equal)",
        panels,
    )


def _supervised(table: pd.DataFrame, networks: pd.DataFrame, metric: str) -> Drawn:
    _require_classifier(table, "auc")
    lines = ((0, 1, "--"), (1, -1, "-"))
    panels = [
        Panel(f, rows, "auc", "auc_supervised", "AUC of the index", "AUC with a classifier", lines)
        for f, rows in [*_features(table), (NO_FEATURE, _without_feature(table))]
        if len(rows)
    ]
    return "With a classifier and without (dashed: equal; solid: the ranking reversed)", panels


def _clustering(table: pd.DataFrame, networks: pd.DataFrame, metric: str) -> Drawn:
    others = _without_feature(table).merge(networks[["network", "clustering"]], on="network")
    candidates = [(others, "auc", f"AUC of the indexes with {NO_FEATURE}")] if len(others) else []
    if not candidates or (table["feature"] == "common-neighbor").any():
        rows, per_network = _common_neighbour(table, networks)
        candidates[:0] = [
            (rows, "auc", "AUC"),
            (rows, "auc_supervised", "AUC with a classifier"),
            (per_network, "p1", "p₁"),
            (per_network, "p2", "p₂"),
        ]
    panels = [
        Panel(
            _correlation(frame, "clustering", y), frame, "clustering", y, "clustering coefficient", words, ()
        )
        for frame, y, words in candidates
        if y in frame
    ]
    shown = "The common-neighbor feature" if len(others) == 0 else "Accuracy"
    return f"{shown} against clustering", panels


def _closure(table: pd.DataFrame, networks: pd.DataFrame, metric: str) -> Drawn:
    _, rows = _common_neighbour(table, networks)
    panels = [
        Panel(_correlation(rows, x, y), rows, x, y, x_words, y_words)
        for x, y, x_words, y_words in [
            ("p1_prime", "p1", "p₁′: links in a triangle", "measured p₁"),
            ("p2_prime", "p2", "p₂′: unlinked pairs with a common neighbour", "measured p₂"),
        ]
    ]
    if (rows["p2_prime"] > 0).any():
        panels.append(
            Panel("p₂′ by size", rows[rows["p2_prime"] > 0], "nodes", "p2_prime", "nodes", "p₂′", ())
        )
    return "p measured with links hidden, against p′ of the whole network (dashed: equal)", panels


def _correlation(rows: pd.DataFrame, x: str, y: str) -> str:
    varied = len(rows) > 2 and rows[x].nunique() > 1 and rows[y].nunique() > 1
    return f"Pearson r = {rows[x].corr(rows[y]):.2f}" if varied else ""


FIGURES: dict[str, Callable[[pd.DataFrame, pd.DataFrame, str], Drawn]] = {
    "bounds": _bounds,  # the paper's Fig. S2, S14, S21
    "lower-bounds": _lower_bounds,  # S2
    "supervised-bounds": _supervised_bounds,  # S3, S17, S23
    "scaling": _scaling,  # 2, S24
    "lift": _lift,  # 3
    "clustering": _clustering,  # 4
    "supervised": _supervised,  # S4
    "closure": _closure,  # S5, S30
}
FOR_EACH_METRIC = ("bounds", "supervised-bounds")
NAMES = (*FIGURES, "mapping")  # S28
