"""The precision of a list against its length, for several rankings on the same test links."""

from __future__ import annotations

from contextlib import suppress

import numpy as np
import pandas as pd
from matplotlib.ticker import LogLocator, NullLocator

from gpulink.errors import InputError, LimitError, held_notices
from gpulink.evaluation.missing import missing_per_known_link
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.scorer import Scorer
from gpulink.models.predictor import LinkPredictor
from gpulink.reports import canvas
from gpulink.text import percent
from gpulink.topk.selection import Links, Selection

SHORTEST_DRAWN = 10  # The precision of a shorter list is mostly chance.
# Once random trials have had this many links in all, only the first ranking goes on, to save time.
LINKS_FOR_RIVALS = 100_000
RIVAL_STYLES = ((canvas.ORANGE, "--"), ("#00875a", "-."), ("#8e5ba6", ":"), (canvas.FAINT, "-"))


class PrecisionCurves:
    """Each `measure` is one trial of the rankings, of which the user's is first. `table` has the means.

    `at_random` says that the test links were hidden at random. They then stand in for the missing links, and
    take no place in a list, as evaluation/list_precision.py explains.
    """

    def __init__(self, scorers: list[Scorer], selection: Selection, seed: int, at_random: bool) -> None:
        self._predictors = {one.rankings[0].name: LinkPredictor(one, None, seed, None) for one in scorers}
        self._selection, self._at_random = selection, at_random
        self._trials: dict[str, list[np.ndarray]] = {name: [] for name in self._predictors}
        self._links_so_far = 0

    def measure(self, training: GraphBatch, whole: GraphBatch, listed: Links) -> None:
        """`listed` is the list that the page's own figure counts, so the user's curve begins with it.

        A longer list need not begin with the same pairs, since auto gives it more candidates.
        """
        top, selection = self._selection.top or 0, self._selection
        if self._at_random:
            cap = selection.max_per_node or training.n_nodes
            selection = Selection(top, max_per_node=cap, uncounted=whole)
        rivals_are_done = self._at_random and self._links_so_far >= LINKS_FOR_RIVALS
        self._links_so_far += training.n_links
        for position, (name, predictor) in enumerate(self._predictors.items()):
            if position and rivals_are_done:
                break
            curve = np.empty(0) if position else self._precisions(training, whole, listed)[:top]
            if curve.size < top:
                # A ranking that this graph does not allow has no curve, and its notices are of no interest.
                with suppress(InputError, LimitError), held_notices():
                    longer = self._precisions(training, whole, predictor.training_links(training, selection))
                    curve = np.concatenate([curve, longer[curve.size :]])
            self._trials[name].append(curve)

    def _precisions(self, training: GraphBatch, whole: GraphBatch, links: Links) -> np.ndarray:
        """Return the precision of the first link, of the first two, and so on."""
        is_hit = training.device.to_host(whole.has_arc(links.a, links.b))
        hits = np.cumsum(is_hit)
        if self._at_random:
            hits = hits[~is_hit] * whole.n_arcs / (whole.n_arcs - training.n_arcs)
        return hits / np.arange(1, hits.size + 1)

    def table(self, missing: float | None = None) -> pd.DataFrame:
        """Return a row for each length and a column for each ranking. A curve ends with its shortest list.

        For links hidden at random, `missing` is the share of the true links that the graph is taken to lack.
        """
        scale, curves = 1.0 if missing is None else missing_per_known_link(missing), {}
        for name, trials in self._trials.items():
            if listed := [trial for trial in trials if trial.size]:
                length = min(map(len, listed))
                mean = np.mean([trial[:length] for trial in listed], axis=0)
                curves[name] = pd.Series(np.minimum(scale * mean, 1), np.arange(1, length + 1))
        return pd.DataFrame(curves).rename_axis(index="length")


def plot_curves(table: pd.DataFrame, listed_by: str, length: int, chance: float) -> canvas.Figure:
    """Draw the curves, the precision of a guess, and the length of the user's list."""
    table = table.loc[min(SHORTEST_DRAWN, max(length // 4, 1)) :]
    # The figure is narrow, so that its words can still be read at a phone's width.
    with canvas.drawing(4.8, 3.5) as figure:
        axes, styles = figure.subplots(), iter(RIVAL_STYLES)
        for name, curve in table.items():
            own = name == listed_by
            colour, dashes = (canvas.BLUE, "-") if own else next(styles)
            style = {"color": colour, "linestyle": dashes, "linewidth": 1.2 + own, "zorder": 2 + own}
            axes.plot(curve, label=canvas.label(name), **style)
        axes.axhline(chance, color=canvas.INK, linewidth=0.8, label="a guess", clip_on=False)
        axes.axvline(length, color=canvas.PALE_BLUE, linewidth=5, zorder=1, label="this list's length")
        axes.set(xscale="log", xlabel="length of the list", ylabel="share that is right (precision)")
        axes.set_ylim(0, min(axes.get_ylim()[1], 1.02))
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if len(table) <= 2000 else (1,)))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.xaxis.set_minor_locator(NullLocator())
        axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
        axes.grid()
        figure.legend(loc="outside lower center", ncols=3, fontsize=9.5)
    return figure


def curves_in_words(table: pd.DataFrame) -> str:
    """Give each curve's precision at a few lengths, for a reader who cannot see the figure."""
    lines = []
    for name, curve in table.items():
        curve = curve.dropna()
        lengths = [length for length in (10, 100, 1000) if length < len(curve)] + [len(curve)]
        lines.append(f"{name}: {', '.join(f'{percent(curve[at])} of {at:,}' for at in lengths)}")
    return "; ".join(lines)
