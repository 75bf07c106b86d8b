"""Graphs at rising levels of noise.

The changes are sorted and merged into the graph once. Each level's graph then takes one pass, and no sort.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gpulink.device import Array
from gpulink.device.rows import MOST_LINKS
from gpulink.device.segments import Pieces, spread, starts
from gpulink.errors import LimitError
from gpulink.evaluation.link_order import cached_arcs, filter_rows
from gpulink.evaluation.pairs import Pairs
from gpulink.graph.batch import GraphBatch
from gpulink.graph.csr import ordered_keys

LEVEL_BITS = 3
MOST_LEVELS = 7  # Together with level 0, these are the eight bits of a byte.


class Changes(NamedTuple):
    """Each member's changes, in order. A change removes a link, adds a link, or does both."""

    removed: Pairs | None
    added: Pairs | None


class NoiseLevels:
    """Level 0 is `graph`, and level i has each member's first `wanted[i - 1]` changes.

    `wanted` is an array of levels x members, and must not fall from one level to the next.
    """

    def __init__(self, graph: GraphBatch, changes: Changes, wanted: np.ndarray) -> None:
        available = next(pairs for pairs in changes if pairs is not None).counts
        counts = np.minimum(np.vstack([0 * wanted[0], wanted]), available)
        if (counts[-1] < available).any():
            changes = Changes(*(None if pairs is None else pairs.part(0, counts[-1]) for pairs in changes))
        self.reached = counts[1:] == wanted  # levels x members: whether there were that many changes
        # This returns the batch in which member i is at `level[i]`.
        self.at: Callable[[np.ndarray], GraphBatch]
        self.at = (_LevelsWithRecords if graph.records else _PlainLevels)(graph, changes, counts).at


class _LevelsWithRecords:
    """Levels of a graph with direction, times or weights: each is a part of one graph with every added arc.

    `counts` has each member's number of changes at each level, and is 0 at level 0.
    """

    def __init__(self, graph: GraphBatch, changes: Changes, counts: np.ndarray) -> None:
        xp, added = graph.device.xp, changes.added
        self._union = graph if added is None else graph.with_added_arcs(added.a, added.b)
        self._changes, self._counts = [pairs for pairs in changes if pairs is not None], counts
        keys = ordered_keys(*cached_arcs(self._union))
        self._changed = [xp.searchsorted(keys, ordered_keys(pairs.a, pairs.b)) for pairs in self._changes]
        self._at_first = xp.zeros(keys.size, dtype=np.bool_)
        self._at_first[xp.searchsorted(keys, ordered_keys(*cached_arcs(graph)))] = True

    def at(self, level: np.ndarray) -> GraphBatch:
        device, xp, start = self._union.device, self._union.device.xp, self._changes[0].start
        stop = start[:-1] + self._counts[level, np.arange(len(level))]
        is_made = xp.arange(start[-1]) < spread(device, stop, start)
        # A swap may undo an earlier one, so an arc has changed if it did so an odd number of times.
        n_changes = xp.zeros(self._at_first.size, dtype=np.int32)
        for changed in self._changed:
            xp.add.at(n_changes, changed[is_made], np.int32(1))
        return self._union.keep_arcs(self._at_first ^ (n_changes & 1 > 0))


class _PlainLevels:
    """Levels of a graph that is only a pattern, which kernels can write directly."""

    def __init__(self, graph: GraphBatch, changes: Changes, counts: np.ndarray) -> None:
        device, xp = graph.device, graph.device.xp
        parts = [pairs for pairs in changes if pairs is not None]
        self._graph = graph
        gained = counts * ((changes.added is not None) - (changes.removed is not None))
        self._n_links = np.diff(graph.link_start) + gained

        # Each change becomes two keys, one for each end. merge_changes.cu describes their bits.
        span = graph.largest_member
        offset_bits = (2 * span).bit_length()
        node_shift = offset_bits + LEVEL_BITS
        if graph.n_nodes.bit_length() + node_shift > 63 or self._n_links.sum(axis=1).max() > MOST_LINKS:
            raise LimitError(f"a graph of {span:,} nodes is too large to add noise to")
        levels = np.tile(np.arange(1, len(counts)), graph.n_members)
        tail = spread(device, (span << LEVEL_BITS) + levels, starts(np.diff(counts, axis=0).T.ravel()))
        keys = xp.empty((len(parts), 2, tail.size), dtype=np.int64)
        for both_ways, pairs in zip(keys, parts, strict=True):
            a, b = pairs.a.astype(np.int64), pairs.b.astype(np.int64)
            offset = (b - a) << LEVEL_BITS
            both_ways[0] = (a << node_shift) + tail + offset
            both_ways[1] = (b << node_shift) + tail - offset
        keys = keys.reshape(-1)
        keys.sort()
        change_start = xp.searchsorted(keys, xp.arange(graph.n_nodes + 1, dtype=np.int64) << node_shift)
        self._slot_start: Array = graph.row_start + change_start
        self._entries = xp.empty(2 * graph.n_links + keys.size, dtype=np.int32)
        self._present_at = xp.empty(self._entries.size, dtype=np.uint8)
        device.launch(
            "merge_changes",
            graph.n_nodes,
            lanes=1,
            graph=graph.pattern,
            change_start=change_start,
            changes=keys,
            span=span,
            offset_bits=offset_bits,
            entries=self._entries,
            present_at=self._present_at,
        )

    def at(self, level: np.ndarray) -> GraphBatch:
        graph, device, xp = self._graph, self._graph.device, self._graph.device.xp
        link_start = starts(self._n_links[level, np.arange(graph.n_members)])
        row_start = xp.zeros(graph.n_nodes + 1, dtype=np.int32)
        neighbors = xp.empty(2 * link_start[-1], dtype=np.int32)
        filter_rows(
            Pieces(device, graph.link_start),
            "select_noise_level",
            slot_start=self._slot_start,
            entries=self._entries,
            present_at=self._present_at,
            node_start=graph.node_start_on_device,
            level=device.asarray(level, np.uint8),
            link_start=device.asarray(link_start),
            row_end=row_start[1:],
            neighbors=neighbors,
        )
        return graph.derive(row_start, neighbors, node_start=graph.node_start, link_start=link_start)
