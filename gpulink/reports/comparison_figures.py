"""Figures that compare the indexes of a study: the critical-difference diagram, and paired scatter plots."""

from __future__ import annotations

import math
from typing import Any

import pandas as pd

from gpulink.experiments import rank_tests
from gpulink.experiments.compare import paired_values, ranked_values
from gpulink.experiments.studies.manifest import own_index_names
from gpulink.experiments.studies.tables import StudyTables
from gpulink.reports import canvas
from gpulink.reports.canvas import Figure, label, metric_words
from gpulink.reports.study_figures import Panel, draw_panels

MOST_PANELS = 6  # Unless the other indexes are named, only this many of the best get a scatter plot.
ROW_INCHES = 0.23
BAR_ROWS = 0.45  # The height of a bar's row, as a share of that of a name's row.


def paired_with(study: StudyTables, metric: str | None, index: Any, against: Any) -> pd.DataFrame:
    """Return the values of the index to show and of its rivals. By default that is the user's own index."""
    if index is None:
        own = [name for name in own_index_names(study.settings) if name in set(study.table["index"])]
        index = own[-1] if own else ranked_values(study, metric).columns[0]
    return paired_values(study, metric, index, against)


def plot_paired(study: StudyTables, metric: str | None, index: Any, against: Any) -> Figure:
    """Draw one index against each other one, with a point for each network."""
    values = paired_with(study, metric, index, against)
    ours, *rivals = values.columns
    if against is None:
        rivals = list(values[rivals].mean().nlargest(MOST_PANELS).index)
    words, panels = metric_words(values.columns.name), []
    for rival in rivals:
        difference = rank_tests.differences(values[ours], values[rival])
        title = f"{(difference > 0).sum():,} above, {(difference < 0).sum():,} below"
        rows = pd.DataFrame({"rival": values[rival], "ours": values[ours]}).dropna()
        panels.append(
            Panel(title, rows, "rival", "ours", f"{words} of {label(rival)}", f"{words} of {label(ours)}")
        )
    return draw_panels(f"{label(ours)} against others: a point per network (dashed: equal)", panels)


def plot_critical_difference(study: StudyTables, metric: str | None, index: Any, against: Any) -> Figure:
    """Draw the mean ranks on one axis, with a bar through each run of indexes that no test tells apart."""
    shown = paired_with(study, metric, index, against).columns
    values = ranked_values(study, metric, list(shown))
    ranks, runs = rank_tests.ranks(values).mean(), rank_tests.alike_runs(values)
    n_left, first_row = math.ceil(len(ranks) / 2), 1 + BAR_ROWS * len(runs)
    with canvas.drawing(7.6, 1.5 + ROW_INCHES * (first_row + n_left)) as figure:
        axes = figure.subplots()
        margin = 0.04 * (len(ranks) - 1)
        for place, (name, rank) in enumerate(ranks.items()):
            on_left = place < n_left
            row = first_row + (place if on_left else len(ranks) - 1 - place)
            edge = 1 - margin if on_left else len(ranks) + margin
            colour = canvas.ORANGE if name == shown[0] else canvas.INK
            axes.plot([rank, rank, edge], [0, row, row], color=colour, linewidth=0.8, clip_on=False)
            words = f"{label(name)} ({rank:.2f}) " if on_left else f" ({rank:.2f}) {label(name)}"
            axes.text(edge, row, words, ha="right" if on_left else "left", va="center", color=colour)
        for place, ends in enumerate(runs):
            row = BAR_ROWS * (place + 1)
            bar: dict[str, Any] = {"color": canvas.BLUE, "linewidth": 3, "solid_capstyle": "round"}
            axes.plot(ranks.iloc[list(ends)], [row, row], "-o", ms=3, clip_on=False, **bar)
        axes.set(xlim=(1, len(ranks)), ylim=(first_row + n_left - 0.5, 0), yticks=[])
        axes.set_xticks(range(1, len(ranks) + 1, math.ceil(len(ranks) / 15)))
        axes.xaxis.tick_top()
        axes.spines[["left", "bottom"]].set_visible(False)
        axes.spines["top"].set_visible(True)
        figure.suptitle(
            f"Mean rank by {metric_words(values.columns.name)} on {len(values):,} networks (1 is the best)"
        )
        notes = [
            f"A bar joins indexes of which no two differ at the {rank_tests.LEVEL:.0%} level, "
            "by Wilcoxon tests with Holm's correction"
        ]
        if test := rank_tests.friedman(values):
            notes.append(rank_tests.friedman_sentence(test))
        figure.supxlabel("\n".join(notes), color=canvas.FAINT, fontsize=8.5)
    return figure


FIGURES = {"critical-difference": plot_critical_difference, "paired": plot_paired}
