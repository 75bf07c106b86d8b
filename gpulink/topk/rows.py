"""Whole rows of scores, for every index that is a weighted sum over walks. See kernels/rows/row_walk.cuh."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np

from gpulink.caching import cached
from gpulink.counts.nodes import NodeFactor, neighbor_sums, walk_counts
from gpulink.device import Array
from gpulink.device.kernel import round_up
from gpulink.device.segments import ranges
from gpulink.device.teams import ANY_SIZE, TeamShape
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.bounds import Bounds
from gpulink.indexes.ties import TOLERANCE
from gpulink.topk.candidates import Candidates, Thresholds, slices_up_to
from gpulink.topk.launching import UNDECIDED, empty_lists
from gpulink.topk.selection import Allowed, Links
from gpulink.topk.step import SumLists, TargetFilter
from gpulink.topk.teams import LONGEST_LIST, PACK, workspace_length

TILE_WIDTH, CHUNK, BLOCK, LIST_SLACK, FEW_SLOTS = 16, 16, 2048, 4, 1024  # As in kernels/rows/.
ENDS = (None, "product", "sum")  # WalkSum::Ends

FEW_WALKS, ALONE, IN_TILES = range(3)  # WholeRows::Variant
# A group has a lane for each source of its team.
TEAMS = {
    FEW_WALKS: TeamShape(ANY_SIZE, lanes=1),
    ALONE: TeamShape(ANY_SIZE, lanes=32, group=1, min_blocks=4),
    IN_TILES: TeamShape(ANY_SIZE, lanes=256, group=TILE_WIDTH, min_blocks=2),
}

# Work is measured in reads of an adjacency entry.
SOURCE_WORK = 100  # To start on a source.
NODE_WORK = 4  # To finish and list one node of its row.
BYTES_PER_PLACE = 24  # A place in the kernel's lists takes half of this, which leaves memory for the tiles.


class WholeRows(Candidates):
    """Gives each allowed pair whose score is above 0 and reaches its source's threshold, with that score.

    `limit` is the length of a list. `ties_by_order` says that no other key breaks this score's ties.
    """

    kernel_scores = True

    def __init__(self, allowed: Allowed, bounds: Bounds, limit: int | None, ties_by_order: bool) -> None:
        assert bounds.walk_sum is not None
        self.allowed, self._bounds, self.sum = allowed, bounds, bounds.walk_sum
        self._limit = limit if limit and limit <= LONGEST_LIST else 0
        self._kernel_ranks = bool(self._limit and ties_by_order and not allowed.one_list)

    @cached_property
    def ceilings(self) -> Array | None:
        return self._bounds.ceilings and self._bounds.ceilings(self.allowed.batch)

    @cached_property
    def factors(self) -> Array:
        return (self.sum.factor or _ones)(self.allowed.batch)

    @cached_property
    def walks(self) -> list[Array]:
        """For each length from 2, the number of walks that each node's row follows, or more."""
        return [walk_counts(self.allowed.batch, length) for length in range(2, self.sum.longest + 1)]

    def row_lengths(self, sources: Array) -> Array:
        """Return a bound on each source's number of targets."""
        walks = sum(walks.take(sources) for walks in self.walks)
        return self.allowed.device.xp.minimum(walks, self.allowed.batch.n_nodes)

    def with_score_type(self, tile: Links) -> Links:
        return tile._replace(keys=(tile.score.astype(np.int64),)) if self.sum.is_count else tile

    def work(self, sources: Array) -> Array:
        return self.allowed.device.xp.minimum(self._work_alone(sources), self._work_in_tile) + SOURCE_WORK

    def tiles(self, sources: Array, thresholds: Thresholds) -> Iterator[Links]:
        return self._tiles(sources, thresholds, self._kernel_ranks)

    def _tiles(self, sources: Array, thresholds: Thresholds, ranked: bool) -> Iterator[Links]:
        device, xp = self.allowed.device, self.allowed.device.xp
        # The CPU writes one place past the end of a row.
        places = xp.full(sources.size, self._limit) if ranked else self.row_lengths(sources) + 1
        most = device.memory_budget // BYTES_PER_PLACE
        # A quarter of the memory is as quick, if it holds enough whole rows to keep every thread busy.
        most = min(most, max(most // 4, 16 * TILE_WIDTH * self.allowed.batch.n_nodes * device.threads))
        for part in slices_up_to(xp, places, most):
            lists = self._lists(sources[part], places[part].astype(np.int64), thresholds, ranked)
            if self.counted.n_teams and not lists.count.any():
                continue
            for listed in slices_up_to(xp, xp.maximum(lists.count, 0), self.pairs_per_tile):
                yield self.with_score_type(lists.select(listed).links(device, ranked))
            if ranked:  # Where ties form a chain, the caller has to rank the list.
                yield from self._tiles(lists.sources[lists.count == UNDECIDED], thresholds, ranked=False)

    def _work_alone(self, sources: Array) -> Array:
        xp, most = self.allowed.device.xp, 2.0 * self.allowed.batch.n_links
        entries = sum(xp.minimum(walks.take(sources), most) for walks in self.walks)
        return entries + NODE_WORK * self.row_lengths(sources)

    @property
    def _work_in_tile(self) -> float:
        """The most work for each source of a tile, or infinity if a tile's rows do not fit the memory."""
        batch, device = self.allowed.batch, self.allowed.device
        if 4 * 8 * TILE_WIDTH * batch.n_nodes > device.memory_budget:
            return np.inf
        return device.tuning.rows.tile_work * (2 * batch.n_links + NODE_WORK * batch.n_nodes) / TILE_WIDTH

    def _ways(self, sources: Array) -> Array:
        """Return the kernel's variant for each source."""
        batch, tuning = self.allowed.batch, self.allowed.device.tuning.rows
        walks = sum((walks.take(sources) for walks in self.walks), batch.degree.take(sources))
        ways = (walks > tuning.few_walks).astype(np.int8)
        others = self.allowed.device.xp.flatnonzero(ways)
        in_tiles = others[self._work_alone(sources.take(others)) > self._work_in_tile]
        if in_tiles.size >= tuning.fewest_in_tile:
            ways[in_tiles] = IN_TILES
        return ways

    def _lists(self, sources: Array, places: Array, thresholds: Thresholds, ranked: bool) -> SumLists:
        batch, device, xp = self.allowed.batch, self.allowed.device, self.allowed.device.xp
        ways, least = self._ways(sources), thresholds(sources)
        lists, claimed = empty_lists(xp, sources, int(places.sum())), xp.zeros(1, dtype=np.int64)
        for way, shape in TEAMS.items():
            if (positions := xp.flatnonzero(ways == way)).size:
                if way == IN_TILES:  # Sources with the same greatest neighbour reach mostly the same nodes.
                    greatest = _greatest_neighbors(batch, sources.take(positions))
                    positions = positions.take(xp.argsort(greatest, kind="stable"))
                device.launch(
                    "whole_rows",
                    -(-positions.size // TILE_WIDTH) if way == IN_TILES else positions.size,
                    graph=batch.pattern,
                    n_nodes=batch.n_nodes,
                    sum=self._kernel_sum,
                    filter=TargetFilter.of(self.allowed),
                    sources=sources.take(positions),
                    list_of_source=positions.astype(np.int32),
                    n_sources=positions.size,
                    thresholds=least,
                    k=self._limit,
                    ranked=ranked,
                    tolerance=TOLERANCE,
                    lists=lists,
                    most_places=places,
                    claimed=claimed,
                    counted=self.counted,
                    variant=way,
                    **shape.keywords(),
                    **self._team_arrays(way, ranked),
                )
        return lists

    @cached_property
    def _kernel_sum(self) -> SimpleNamespace:
        batch, walk_sum = self.allowed.batch, self.sum
        is_simple = walk_sum.simple and walk_sum.longest == 4  # Shorter walks of unlinked pairs are simple.
        return SimpleNamespace(
            weights=batch.device.asarray(walk_sum.weights, np.float64),
            longest=walk_sum.longest,
            factors=self.factors,
            factors_around=_factors_around(batch, walk_sum.factor or _ones) if is_simple else None,
            ends=ENDS.index(walk_sum.ends),
            shortest_only=walk_sum.shortest_only,
            has_long_sums=walk_sum.factor is not None and batch.max_degree > BLOCK,
        )

    def _team_arrays(self, way: int, ranked: bool) -> dict[str, Any]:
        """Return the lengths of the kernel's working arrays."""
        n_nodes, slots = (0, FEW_SLOTS) if way == FEW_WALKS else (self.allowed.batch.n_nodes, 0)
        width, lanes = TILE_WIDTH if way == IN_TILES else 1, TEAMS[way].lanes
        values, words = round_up(n_nodes * width, 16), -(-n_nodes // 64)
        reached = SimpleNamespace(
            bits=words, summary=-(-words // 64), words=words + LIST_SLACK, nodes=2 * (n_nodes + LIST_SLACK)
        )
        memory = SimpleNamespace(
            terms=values,
            sums=values,
            scores=values,
            returning=0 if self._kernel_sum.factors_around is None else values,
            maxima=width * (n_nodes // CHUNK + 1 + PACK),
            reached=reached,
        )
        workspace = workspace_length(self._limit, lanes)
        listed = 2 * (workspace + max(lanes, CHUNK)) + slots // 4 if ranked else 0
        return {
            "memory": memory,
            "few_memory": SimpleNamespace(keys=slots, sums=slots, used=slots // 4 + 2),
            "listed_nodes": listed,
            "listed_scores": listed,
            "workspace": workspace,
        }


def _greatest_neighbors(batch: GraphBatch, nodes: Array) -> Array:
    """Return each node's neighbour of highest degree, as a key that sorts by degree and then by id."""
    xp, degrees = batch.device.xp, batch.degree.take(nodes)
    neighbors = batch.neighbors.take(ranges(xp, batch.row_start.take(nodes), degrees))
    keys = batch.degree.take(neighbors).astype(np.int64) << 32 | neighbors
    greatest = xp.zeros(nodes.size, dtype=np.int64)
    xp.maximum.at(greatest, xp.repeat(xp.arange(nodes.size), degrees), keys)
    return greatest


@cached
def _factors_around(batch: GraphBatch, factor: NodeFactor) -> Array:
    return neighbor_sums(batch, factor(batch), same_bits=True)


@cached
def _ones(batch: GraphBatch) -> Array:
    return batch.device.xp.ones(batch.n_nodes)
