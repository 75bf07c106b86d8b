"""Ages and activity on a clock that counts events.

Real logs have pauses, and stray stamps years away from the rest. An age in seconds would make every node
idle after one of those. An age that is the share of the events which came later has no such weakness, and
means the same on every graph.
"""

from __future__ import annotations

import numpy as np

from gpulink.caching import cached
from gpulink.device import Array
from gpulink.device.segments import run_starts, segment_of_item, segment_sums
from gpulink.graph.batch import GraphBatch
from gpulink.graph.events import events_of


@cached
def event_ages(graph: GraphBatch) -> Array:
    """Return, as int32, the number of events that have a later time than each."""
    xp, times = graph.device.xp, events_of(graph).columns["time"]
    order = xp.argsort(times)
    start = run_starts(xp, times.take(order))
    ages = xp.empty(times.size, dtype=np.int32)
    ages[order] = (times.size - start[1:]).take(segment_of_item(graph.device, start, times.size))
    return ages


def _least_and_greatest(graph: GraphBatch, ages: Array, owner: Array, n_owners: int) -> tuple[Array, Array]:
    """Return each owner's least and greatest age. One with none is as idle and as young as can be."""
    xp = graph.device.xp
    least = xp.full(n_owners, event_ages(graph).size, dtype=np.int32)
    greatest = xp.zeros(n_owners, dtype=np.int32)
    xp.minimum.at(least, owner, ages)
    xp.maximum.at(greatest, owner, ages)
    return least, greatest


@cached
def link_ages(graph: GraphBatch) -> tuple[Array, Array]:
    """Return the ages of each link's last event and of its first."""
    return _least_and_greatest(graph, event_ages(graph), events_of(graph).link, graph.n_links)


def arc_births(graph: GraphBatch) -> Array:
    """Return the age of each arc's first event."""
    return _least_and_greatest(graph, event_ages(graph), graph.arc_of_record, graph.n_arcs)[1]


@cached
def node_ages(graph: GraphBatch) -> tuple[Array, Array, Array]:
    """Return the ages of each node's last event, of its newest link, and of its first event."""
    rows, (last, first) = graph.row_of_entry(), (ages.take(graph.link_of_entry) for ages in link_ages(graph))
    idle = _least_and_greatest(graph, last, rows, graph.n_nodes)[0]
    return idle, *_least_and_greatest(graph, first, rows, graph.n_nodes)


def as_share(graph: GraphBatch, counts: Array) -> Array:
    """Return ages, or other numbers of events, as shares of all the events."""
    return counts / max(event_ages(graph).size, 1)


def fading(graph: GraphBatch, ages: Array, parts: int) -> Array:
    """Return a weight that falls with age: from 1 to a quarter, once 1/`parts` of the events have passed.

    It falls as a power, so that old events keep their order. Unlike an exponential, it also has the same bits
    on every device.
    """
    slowed = 1 + parts * as_share(graph, ages)
    return 1 / (slowed * slowed)


def link_activity(graph: GraphBatch, parts: int) -> Array:
    """Return the sum of `fading` over each link's events."""
    start = events_of(graph).link_start(graph.device.xp)
    return segment_sums(graph.device, start, fading(graph, event_ages(graph), parts))


@cached
def growth(graph: GraphBatch, parts: int) -> Array:
    """Return the sum of `fading` over the first events of each node's links."""
    return graph.node_sums(fading(graph, link_ages(graph)[1], parts))
