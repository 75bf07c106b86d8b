"""Training examples from a graph's past: the links that followed some earlier cuts in time.

The inputs are measured on the events before a cut. The labels come from a window of events after it. The
latest window ends with the graph, and all the others end before it begins. So the learner that leaves out the
latest window has seen nothing of it, and its accuracy there is that of a real forecast.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpulink.caching import cached
from gpulink.device import Array
from gpulink.device.segments import run_starts
from gpulink.evaluation.random import random_bits, random_uniform, substream
from gpulink.evaluation.time_split import split_at
from gpulink.evaluation.weighted_sample import PairDraws
from gpulink.graph.batch import GraphBatch
from gpulink.graph.csr import distinct_pairs, ordered_keys
from gpulink.graph.events import before, events_of
from gpulink.models.stacked.event_clock import arc_births, growth, node_ages
from gpulink.models.stacked.examples import (
    DRAWS_PER_POSITIVE,
    N_GROUPS,
    Examples,
    inputs_and_chances,
    walks_three_steps,
)
from gpulink.models.stacked.tier import Tier
from gpulink.progress import progress

HORIZONS = (
    0.1,
    0.2,
    0.4,
)  # A window holds the first of these shares of the events that has enough new links.
LEAST_NEW = 10  # A window with fewer new links between known nodes, or unlinked pairs, is not used.
MOST_WINDOWS = 12
MOST_POSITIVES = 16_000
EARLIEST = 0.3  # Before this share of the events, a graph is too unlike what it has become.
WORTH_OF_EVENTS = 2_000_000  # There are only as many windows as keep the events that are read near this.
LEAST_DRAWS = 4000
LATEST_GROUP = N_GROUPS - 1
PARTS_OF_GROWTH = 32  # Draws favour the nodes that gained links in about the last 1/32 of the events.


class Window(NamedTuple):
    """The events from the time `cut` up to, but without, the time `end`."""

    cut: float
    end: float
    n_events: int
    n_new: int  # The links that it adds between nodes which were seen before it.
    n_unlinked: int  # The pairs of those nodes that it leaves unlinked.

    @property
    def is_usable(self) -> bool:
        return min(self.n_new, self.n_unlinked) >= LEAST_NEW


@cached
def windows_of(graph: GraphBatch) -> list[Window]:
    """Return the windows to learn from, latest first. There are none if too little happened."""
    if not graph.has_time or not graph.n_links:
        return []
    xp = graph.device.xp
    times = xp.sort(events_of(graph).columns["time"])
    start = run_starts(xp, times)
    n_events = times.size
    # An event's position in time is the number of events up to and including those of its own time.
    born, seen = n_events - arc_births(graph), n_events - node_ages(graph)[2]
    a, b = graph.arcs()
    both_seen = xp.maximum(seen.take(a), seen.take(b))

    def first_of_time(position: float) -> int:
        """Return the position of the first event that has the same time as the one at this position."""
        return int(start[(start <= max(position, 0)).sum() - 1])

    def window(end: int, length: float) -> tuple[int, Window]:
        first = min(max(first_of_time(end - length), int(start[1])), end)  # The first time is always known.
        linked = (both_seen <= first) & (born <= end)
        n_new, known = int((linked & (first < born)).sum()), seen <= first
        n_nodes, side = int(known.sum()), int(known[: graph.members[0].first_side].sum())
        n_pairs = side * (n_nodes - side) if side else n_nodes * (n_nodes - 1) // 2
        n_unlinked = n_pairs * (1 + graph.directed) - int(linked.sum())
        at_cut, at_end = (float(times[at]) if at < n_events else np.inf for at in (first, end))
        return first, Window(at_cut, at_end, end - first, n_new, n_unlinked)

    for share in HORIZONS:
        first, latest = window(n_events, share * n_events)
        if latest.is_usable:
            break
    else:
        return []
    n_wanted = min(MOST_POSITIVES // latest.n_new, WORTH_OF_EVENTS // n_events)
    n_earlier = int(np.clip(n_wanted, N_GROUPS, MOST_WINDOWS)) - 1
    length = share * n_events
    stride = np.clip((first - length - EARLIEST * n_events) / (n_earlier - 1), length / 4, length)
    ends = dict.fromkeys(first_of_time(first - turn * stride) for turn in range(n_earlier))
    earlier = (window(end, length)[1] for end in ends)
    return [latest, *(one for one in earlier if one.is_usable)]


class ActiveDraws(PairDraws):
    """Adds pairs of nodes that have lately gained links, since most new links are among those."""

    def __init__(self, graph: GraphBatch, n_draws: int, three_steps: bool, stream: np.ndarray) -> None:
        super().__init__(graph, n_draws, three_steps, stream)
        self._n_active, self._stream = n_draws // 2, substream(stream, "active")
        # Whole numbers add up alike on every device.
        self._tickets = graph.device.xp.ceil(1024 * growth(graph, PARTS_OF_GROWTH)).astype(np.int64)

    def unlinked_in(self, whole: GraphBatch) -> tuple[Array, Array]:
        xp, side, totals = whole.device.xp, self._first_side, self._tickets.cumsum()
        drawn = random_uniform(self._stream[0], xp.arange(2 * self._n_active)) * totals[-1]
        a, b = xp.searchsorted(totals, drawn.astype(np.int64), side="right").astype(np.int32).reshape(2, -1)
        possible = ((a < side) != (b < side) if side else a != b) & ~whole.has_arc(a, b)
        a, b = map(xp.concatenate, zip(super().unlinked_in(whole), (a[possible], b[possible]), strict=True))
        return distinct_pairs(xp, a, b, ordered=whole.directed)

    def chance(self, a: Array, b: Array, pa: Array, ra: Array, flow: Array | None) -> Array:
        graph, shares = self._graph, self._tickets / self._tickets.sum()
        expected = self._n_active * (1 if graph.directed else 2) * shares.take(a) * shares.take(b)
        usual = super().chance(a, b, pa, ra, flow)
        return usual - (1 - usual) * graph.device.xp.expm1(-expected)


def examples_in_time(
    graph: GraphBatch, windows: Sequence[Window], tiers: Sequence[Tier], stream: np.ndarray
) -> Examples:
    """Return the examples of all the windows. If there are several, the latest is a group of its own."""
    parts = []
    with progress("measuring cuts", len(windows), independent=True) as bar:
        for turn, window in enumerate(windows):
            if len(windows) == 1:
                groups = range(N_GROUPS)
            else:
                groups = range(LATEST_GROUP) if turn else range(LATEST_GROUP, N_GROUPS)
            with bar.step():
                kept_share = min(MOST_POSITIVES / len(windows) / window.n_new, 1)
                parts.append(_examples(graph, window, tiers, kept_share, groups, substream(stream, turn)))
    return Examples.join(graph.device, parts)


def _examples(
    graph: GraphBatch,
    window: Window,
    tiers: Sequence[Tier],
    kept_share: float,
    groups: range,
    stream: np.ndarray,
) -> Examples:
    device, xp = graph.device, graph.device.xp
    split = split_at(before(graph, window.end) if window.end < np.inf else graph, window.cut)
    drawn = random_uniform(substream(stream, "new links")[0], xp.arange(split.n_test))
    kept = xp.flatnonzero(drawn < kept_share)
    n_draws = max(LEAST_DRAWS, DRAWS_PER_POSITIVE * kept.size)
    draws = ActiveDraws(split.graph, n_draws, walks_three_steps(tiers), stream)
    a, b = map(
        xp.concatenate, zip((split.a[kept], split.b[kept]), draws.unlinked_in(split.whole), strict=True)
    )
    table, chance = inputs_and_chances(split.graph, a, b, tiers, draws)
    # Windows overlap, so a pair gets the same group in each. Otherwise its label would reach every learner.
    old_id = xp.flatnonzero(split.new_id >= 0)
    bits = device.to_host(random_bits(np.uint64(0), ordered_keys(old_id.take(a), old_id.take(b))))
    group = (groups.start + bits % len(groups)).astype(np.int8)
    return Examples(
        table, np.arange(a.size) < kept.size, chance / kept_share, group, np.ones(a.size, bool), forecast=True
    )
