"""Noise on the training graphs of a split: missing, spurious and swapped links.

Each kind draws one sequence of changes per member, from the member's stream alone. A level takes a
prefix of it, so its graph is the same on every device and whatever other levels are asked for.

On a directed graph each change is to one arc, and a swap keeps every in-degree and out-degree.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gpulink.device.segments import lanes_for, spread, starts
from gpulink.evaluation.link_order import cached_arcs, removal_order
from gpulink.evaluation.noise_levels import Changes
from gpulink.evaluation.pairs import Pairs
from gpulink.evaluation.random import substream
from gpulink.evaluation.unlinked import count_unlinked, sample_unlinked
from gpulink.graph.batch import GraphBatch

# After this many refused swaps in a row, a graph is taken to allow no more.
MOST_FAILED_SWAPS = 10_000
MOST_DRAWS_AT_ONCE = 256  # Each lane compares its draw with all earlier ones, so larger teams do not pay.


@dataclass(frozen=True)
class Copies:
    """Training graphs: member i of `graph` is network `network_of[i]` without its hidden links."""

    graph: GraphBatch
    networks: GraphBatch
    network_of: np.ndarray
    streams: np.ndarray


def missing(copies: Copies, counts: np.ndarray) -> Changes:
    """Remove links at random. A link that would split a component is removed only when no other is left."""
    graph, start = copies.graph, starts(counts)
    streams = substream(copies.streams, "missing")
    order, _ = removal_order(graph, np.arange(graph.n_members), streams, counts, keep_connected=True)
    links, (a, b) = order + spread(graph.device, graph.arc_start[:-1], start), cached_arcs(graph)
    return Changes(Pairs(graph.device, a.take(links), b.take(links), start), None)


def spurious(copies: Copies, counts: np.ndarray) -> Changes:
    """Add links between pairs that are unlinked in the whole network, so that no hidden link comes back."""
    counts = np.minimum(counts, count_unlinked(copies.networks)[copies.network_of])
    added = sample_unlinked(copies.networks, copies.network_of, substream(copies.streams, "spurious"), counts)
    return Changes(None, added)


def swapped(copies: Copies, counts: np.ndarray) -> Changes:
    """Exchange the ends of two links, which keeps every degree. `counts` must be even: two per swap."""
    graph, device, xp = copies.graph, copies.graph.device, copies.graph.device.xp
    change_start = starts(counts)
    table_start = starts(1 << np.frexp(3 * counts)[1].astype(np.int64))
    ends = xp.empty((4, change_start[-1]), dtype=np.int32)
    n_changed = xp.empty(graph.n_members, dtype=np.int64)
    link_a, link_b = cached_arcs(graph)
    first_side = np.array([member.first_side for member in graph.members])
    lanes = min(lanes_for(device, change_start), MOST_DRAWS_AT_ONCE)
    device.launch(
        "swap_links",
        graph.n_members,
        lanes=lanes,
        footprints=lanes,
        interruptible=True,
        graph=copies.networks.out,
        directed=graph.directed,
        link_a=link_a.copy(),
        link_b=link_b.copy(),
        link_start=device.asarray(graph.arc_start, np.int64),
        node_shift=device.asarray(
            copies.networks.node_start[copies.network_of] - graph.node_start[:-1], np.int64
        ),
        second_side=device.asarray(np.where(first_side > 0, graph.node_start[:-1] + first_side, 0), np.int64),
        stream=device.asarray(substream(copies.streams, "swapped")),
        change_start=device.asarray(change_start),
        table_start=device.asarray(table_start),
        table=xp.zeros(table_start[-1], dtype=np.uint64),
        **dict(zip(("removed_a", "removed_b", "added_a", "added_b"), ends, strict=True)),
        n_changed=n_changed,
        most_failures=MOST_FAILED_SWAPS,
    )
    made = device.to_host(n_changed)
    return Changes(*(Pairs(device, a, b, change_start).part(0, made) for a, b in (ends[:2], ends[2:])))


NOISE: dict[str, Callable[[Copies, np.ndarray], Changes]] = {
    "missing": missing,
    "spurious": spurious,
    "swapped": swapped,
}
CHANGES_AT_ONCE = {"missing": 1, "spurious": 1, "swapped": 2}
