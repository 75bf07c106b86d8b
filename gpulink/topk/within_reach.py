"""Lists all the unlinked pairs that lie within a few links of each other, with no threshold."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from gpulink.caching import cached
from gpulink.counts.nodes import neighbor_sums, two_step_volume
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.bounds import Bounds
from gpulink.indexes.scorer import ScoreColumn
from gpulink.topk.best_links import _key
from gpulink.topk.path_sums import no_thresholds
from gpulink.topk.search import SearchKey, candidates_for
from gpulink.topk.selection import Allowed, Links, Selection


class WithinReach:
    """The pairs a < b of one graph that are at most `reach` links apart, and that neither graph links.

    `index` must have that reach. If it is given, pairs that it scores 0 may be left out, and a tile has its
    scores as a key whenever they come free.
    """

    def __init__(
        self, graph: GraphBatch, excluded: GraphBatch, reach: int, index: ScoreColumn | None
    ) -> None:
        xp, allowed = graph.device.xp, Allowed(graph, Selection())
        allowed.excluded = excluded
        key = _key(graph, index) if index else SearchKey(lambda tile: tile.score, bounds=Bounds(reach))
        if key.bounds:  # With no threshold nothing can be skipped, so the tables for skipping are not made.
            key = replace(key, bounds=replace(key.bounds, least_sum=None))
        self._xp, self._sources = xp, allowed.sources
        self._candidates = candidates_for(allowed, [key], allowed.sources, None)
        # Half of a node's walks end at a lower node, but in a bipartite graph none does.
        share = 1.0 if graph.members[0].first_side else 0.5
        walks = _walks(graph, reach)[: self._sources.size]
        self._pairs_through = xp.cumsum(share * xp.minimum(walks, allowed.n_targets))
        self.most_pairs = float(self._pairs_through[-1])  # This is roughly an upper bound.

    def blocks(self) -> Iterator[tuple[Iterator[Links], float]]:
        """Yield the tiles of each block of sources, and the block's part of `most_pairs`."""
        device, xp, size = self._candidates.allowed.device, self._xp, self._candidates.pairs_per_tile
        limits = xp.arange(1, int(self.most_pairs // size) + 1) * float(size)
        cuts = device.to_host(xp.searchsorted(self._pairs_through, limits))
        done = 0.0
        for first, stop in pairwise(np.unique([0, *cuts, self._sources.size]).tolist()):
            through = float(self._pairs_through[stop - 1])
            yield self._candidates.tiles(self._sources[first:stop], no_thresholds), through - done
            done = through


@cached
def _walks(graph: GraphBatch, length: int) -> Array:
    """Return the number of walks of this many links from each node."""
    return two_step_volume(graph) if length == 2 else neighbor_sums(graph, _walks(graph, length - 1))
