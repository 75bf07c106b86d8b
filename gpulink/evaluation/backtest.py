"""How often a list of the next links is right, judged by making it at earlier times.

At each cut, the list is made from the events before it, with a model fitted to those alone, and is checked
against the links that followed. The first cut is tested on the graph's last events. Each further cut splits
the previous one's training graph by the same share, so no event is tested twice, and each list has until its
graph has grown by the same factor.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from gpulink.device import Array
from gpulink.evaluation.list_precision import Predictor, TrialWatcher
from gpulink.evaluation.time_split import TimeSplit, cut_of_share, split_at
from gpulink.graph.batch import GraphBatch
from gpulink.graph.events import duration_in_words, events_of, spans
from gpulink.progress import progress
from gpulink.text import counted, percent
from gpulink.topk.selection import Allowed, Selection

ASSUMPTION = "This assumes that the network goes on growing as it did."

# On the scale of arcsin √precision, a count of hits among n links has a variance of 1/4n. Real networks
# differ by about this much more from one cut to the next, however long the list is.
DRIFT = 0.05
DEVIATIONS = 1.645  # This makes the interval hold nine outcomes in ten.


def backtest(
    batch: GraphBatch,
    predict: Predictor,
    selection: Selection,
    first: TimeSplit,
    hidden: float | None,
    n_cuts: int,
    watch: TrialWatcher | None = None,
) -> dict[str, Any]:
    """Measure the selected lists at the cut of `first`, and at earlier ones, up to `n_cuts` in all.

    `hidden` is the share of the events that follows each cut. It is None if the user chose the one cut.
    """
    rows, split = [], first
    with progress("backtesting", n_cuts, independent=True, quicker="fewer repeats" * (n_cuts > 1)) as bar:
        while True:
            with bar.step():
                selection = _among_seen_nodes(selection, split)
                rows.append(_trial(split, predict, selection, watch))
            if hidden is None or len(rows) == n_cuts:
                break
            if (cut := cut_of_share(split.graph, hidden)) == spans(split.graph)[0][0]:
                break
            split = split_at(split.graph, cut)

    measured = [row for row in rows if row["listed"]]
    precisions = np.array([row["precision"] for row in measured])
    listed = float(np.mean([row["listed"] for row in measured])) if measured else 0.0
    horizon = first.n_later_events
    if hidden is not None:
        horizon = max(round(events_of(batch).link.size * hidden / (1 - hidden)), 1)
    length = (first.end - first.cut) * horizon / first.n_later_events
    n_new = sum(row["new_links"] for row in rows)
    return {
        "precision": float(precisions.mean()) if measured else None,
        "precision_std": float(precisions.std(ddof=1)) if len(measured) > 1 else None,
        "interval": _interval(precisions, listed) if measured else None,
        "chance": float(np.mean([row["chance"] for row in measured or rows])),
        "horizon_events": horizon,
        "horizon_time": duration_in_words(batch, length) if length else None,
        "unseen_share": sum(row["unseen_share"] * row["new_links"] for row in rows) / n_new,
        "by_cut": rows,
        "assumption": ASSUMPTION,
        "listed": listed,
        "hidden": hidden,
        "repeats": len(rows),
    }


def _among_seen_nodes(selection: Selection, split: TimeSplit) -> Selection:
    """Translate a selection into the ids of the training graph, and leave out the nodes that it lacks."""

    def seen(nodes: Array | None) -> Array | None:
        ids = None if nodes is None else split.new_id.take(nodes)
        return None if ids is None else ids[ids >= 0]

    exclude = selection.exclude
    if exclude is not None:
        a, b = (split.new_id.take(end) for end in exclude)
        both = (a >= 0) & (b >= 0)
        exclude = a[both], b[both]
    return replace(
        selection, sources=seen(selection.sources), targets=seen(selection.targets), exclude=exclude
    )


def _trial(
    split: TimeSplit, predict: Predictor, selection: Selection, watch: TrialWatcher | None
) -> dict[str, Any]:
    n_allowed, listed, hits = Allowed(split.graph, selection).count(), 0, 0
    if n_allowed and selection.limit != 0:
        links = predict(split.graph, selection)
        listed, hits = links.size, int(split.whole.has_arc(links.a, links.b).sum())
        if watch:
            watch(split.graph, split.whole, links)
    n_findable = n_allowed - Allowed(split.whole, selection).count()
    return {
        **split.facts(),
        "listed": listed,
        "hits": hits,
        "precision": hits / listed if listed else None,
        "chance": n_findable / max(n_allowed, 1),
    }


def _interval(precisions: np.ndarray, listed: float) -> list[float]:
    """Return the range in which the precision of one more list should fall."""
    between_cuts = np.arcsin(np.sqrt(precisions)).var(ddof=1) if precisions.size > 1 else 0
    variance = max(between_cuts, 1 / (4 * listed) + DRIFT**2) * (1 + 1 / precisions.size)
    middle, margin = math.asin(math.sqrt(precisions.mean())), DEVIATIONS * math.sqrt(variance)
    return [math.sin(max(middle - margin, 0)) ** 2, math.sin(min(middle + margin, math.pi / 2)) ** 2]


def horizon_in_words(result: dict[str, Any]) -> str:
    pace = f" (about {result['horizon_time']} at the recent pace)" if result["horizon_time"] else ""
    return f"the next {counted(result['horizon_events'], 'event')}{pace}"


def backtest_in_words(result: dict[str, Any]) -> str:
    """Describe a backtest in plain text: the precision, its horizon, and what it rests on."""
    if result["precision"] is None:
        return "the precision could not be measured: no link was listed at an earlier cut"
    low, high = result["interval"]
    trials = ", ".join(
        f"{row['hits']:,} of {row['listed']:,} at {row['cut']}" for row in result["by_cut"] if row["listed"]
    )
    return (
        f"a backtest expects {percent(result['precision'])} of the listed links to form within "
        f"{horizon_in_words(result)}, and probably between {low:.0%} and {high:.0%}. "
        f"Lists made at earlier times got {trials}. A guess would reach {percent(result['chance'])}. "
        f"Of the new links, {percent(result['unseen_share'])} touched an unseen node, "
        f"so no list could hold them. {result['assumption']}"
    )
