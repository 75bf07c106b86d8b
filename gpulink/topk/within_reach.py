"""Lists all the unlinked pairs that lie within a few links of each other, with no threshold."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gpulink.counts.nodes import walk_counts
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.bounds import Bounds
from gpulink.indexes.scorer import ScoreColumn
from gpulink.topk.best_links import search_key
from gpulink.topk.candidates import Candidates, slices_up_to
from gpulink.topk.path_sums import no_thresholds
from gpulink.topk.rows import WholeRows
from gpulink.topk.score_counts import NO_COUNTS, ScoreCounts
from gpulink.topk.search import SearchKey, candidates_for
from gpulink.topk.selection import Allowed, Links, Selection

# A block has this many tiles if its pairs are only counted, or if whole rows are computed, many at once.
TILES_OF_LARGE_BLOCK = 8
# With fewer walks from the average node, following each by itself is quicker than a search for each link.
FEW_WALKS = 32


class WithinReach:
    """The pairs a < b of one graph that are at most `reach` links apart, and that neither graph links.

    `index` must have that reach. If it is given, pairs that it scores 0 may be left out, and a tile has its
    scores as a key whenever they come free. With `both_ways`, these are the ordered pairs that are an arc of
    neither graph. That needs directed graphs of one side, and an index that is a sum over steps.
    """

    def __init__(
        self,
        graph: GraphBatch,
        excluded: GraphBatch,
        reach: int,
        index: ScoreColumn | None,
        both_ways: bool = False,
    ) -> None:
        xp, allowed = graph.device.xp, Allowed(graph, Selection())
        allowed = allowed if both_ways else allowed.only_unlinked()
        allowed.excluded, allowed.each_pair_once = excluded, not both_ways
        key = search_key(graph, index) if index else SearchKey(lambda tile: tile.score, bounds=Bounds(reach))
        walks = walk_counts(graph, reach)[: allowed.sources.size]
        bounds = key.bounds or Bounds(reach)
        # With no threshold nothing can be skipped, so the tables for skipping are not made.
        key = replace(key, bounds=replace(bounds, least_sum=None))
        self._xp, self._sources = xp, allowed.sources
        self._candidates: Candidates
        if bounds.walk_sum and reach > 2 and float(walks.mean()) < FEW_WALKS:
            self._candidates = WholeRows(allowed, bounds, None, ties_by_order=True)
        else:
            self._candidates = candidates_for(allowed, [key], allowed.sources, None)
        # A source lists only the nodes after it, which in a bipartite graph are all its targets.
        later = 1.0 if both_ways or graph.members[0].first_side else xp.linspace(1, 0, graph.n_nodes)
        self._pairs = xp.ceil(later * xp.minimum(walks, allowed.n_targets)).astype(np.int64)
        self.most_pairs = int(self._pairs.sum())  # This is roughly an upper bound.
        self.kernel_scores = self._candidates.kernel_scores

    def blocks(self, counted: ScoreCounts | None) -> Iterator[tuple[Iterator[Links], int]]:
        """Yield the tiles of each block of sources, and the block's part of `most_pairs`.

        The tiles lack the pairs that were added to `counted`, which `Candidates` describes.
        """
        candidates = self._candidates
        candidates.counted = counted or NO_COUNTS
        n_tiles = TILES_OF_LARGE_BLOCK if counted or isinstance(candidates, WholeRows) else 1
        for block in slices_up_to(self._xp, self._pairs, n_tiles * candidates.pairs_per_tile):
            yield candidates.tiles(self._sources[block], no_thresholds), int(self._pairs[block].sum())
