"""Splits a graph by time: the events before a cut are known, and the links that follow are to be found."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpulink.device import Array
from gpulink.errors import InputError
from gpulink.evaluation.held_out import HeldOut
from gpulink.evaluation.negatives import share_of
from gpulink.graph.batch import GraphBatch
from gpulink.graph.events import before, date_in_words, events_of, spans, time_in_words
from gpulink.reading.times import moment, unix_ticks

# If a classifier's earlier cut has no test link, it moves back by this share of the events at a time.
STEP_BACK = 0.1


@dataclass(frozen=True, eq=False)
class TimeSplit(HeldOut):
    """`graph` has the events before `cut`, and only the nodes seen in them."""

    cut: float
    end: float  # The time of the last event from the cut on.
    n_later_events: int
    new_id: Array  # For each node of the graph that was split, its id in `graph`, or -1 if it is unseen.

    def facts(self) -> dict[str, Any]:
        return {
            "cut": time_in_words(self.graph, self.cut),
            "until": time_in_words(self.graph, self.end),
            "later_events": self.n_later_events,
            "training_nodes": self.graph.n_nodes,
            "training_links": self.graph.n_arcs,
            **super().facts(),
        }


def cut_of_share(graph: GraphBatch, hidden: float) -> float:
    """Return the time from which the last `hidden` of the events happen. All events of that time go too."""
    times = events_of(graph).columns["time"]
    position = min(int(share_of(1 - hidden, np.array([times.size]))[0]), times.size - 1)
    return float(graph.device.xp.partition(times, position)[position])


def split_at(graph: GraphBatch, cut: float) -> TimeSplit:
    """Split one graph at a time. Nothing is checked, so either part may be empty."""
    xp, past = graph.device.xp, before(graph, cut)
    seen = past.degree > 0
    new_id = xp.where(seen, xp.cumsum(seen, dtype=np.int32) - 1, -1).astype(np.int32)
    a, b = graph.arcs()
    new = xp.flatnonzero(~past.has_arc(a, b))
    a, b = new_id.take(a.take(new)), new_id.take(b.take(new))
    testable = (a >= 0) & (b >= 0)
    n_later = events_of(graph).link.size - events_of(past).link.size
    end = float(spans(graph)[1][0])
    return TimeSplit(past.keep_nodes(seen), a[testable], b[testable], new.size, cut, end, n_later, new_id)


def split_by_time(graph: GraphBatch, hidden: float = 0.2, cut: Any = None) -> TimeSplit:
    """Split one graph at the user's `cut`, or else before the last `hidden` of its events.

    Raise unless there are events before the cut, and a test link from then on.
    """
    if not graph.has_time:
        raise InputError("a split by time needs the links' times: read the graph with time= (--time)")
    if graph.n_links == 0:
        raise InputError("the graph has no events to split by time")
    begin, end = (float(times[0]) for times in spans(graph))
    first, last = time_in_words(graph, begin), time_in_words(graph, end)
    if begin == end:
        raise InputError(
            f'all events have the same time, {first}, so they cannot be split by time: give split="random"'
        )
    if cut is None:
        time = cut_of_share(graph, hidden)
    else:
        time = moment("cut", cut, events_of(graph).dated, unix_ticks(begin, end))
    if cut is None and time == begin:
        raise InputError(
            f"hidden={hidden:g} cuts at {first}, the time of the first events, and leaves none before the "
            "cut: give a smaller share, or a later cut"
        )
    if not begin < time <= end:
        if not events_of(graph).dated and (ticks := unix_ticks(begin, end)):
            first, last = (
                f"{time_in_words(graph, one)} ({date_in_words(one // ticks)})" for one in (begin, end)
            )
        raise InputError(
            f"cut must be after the first event, {first}, and no later than the last, {last}; got {cut!r}"
        )
    split = split_at(graph, time)
    if split.n_test == 0:
        found = f"every new link ({split.n_new:,}) touches a node that was not seen before"
        if split.n_new == 0:
            found = "the later events only repeat earlier links"
        raise InputError(
            f"there is no new link to predict from {time_in_words(graph, time)} on: {found}. "
            'Give an earlier cut, a larger share for hidden, or split="random"'
        )
    return split


def earlier_split(graph: GraphBatch, hidden: float) -> TimeSplit:
    """Split a training graph again, for a classifier to learn from. Go further back if nothing is new."""
    for step in range(math.ceil((1 - hidden) / STEP_BACK)):
        cut = cut_of_share(graph, hidden + step * STEP_BACK)
        if cut > spans(graph)[0][0] and (split := split_at(graph, cut)).n_test:
            return split
    raise InputError(
        "a classifier learns from an earlier cut, but no cut of the training graph is followed by a new link "
        'between nodes that were seen before it: give a later cut, or split="random"'
    )
