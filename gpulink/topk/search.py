"""The exact search for the best links. Candidate pairs come in tiles, are scored, and join a shortlist."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpulink.caching import cached
from gpulink.counts.nodes import walk_counts
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.bounds import Bounds
from gpulink.indexes.ties import TOLERANCE
from gpulink.solvers.inverse import ScaledInverse
from gpulink.solvers.score_matrix import ScoreMatrix
from gpulink.topk.along_steps import AlongSteps
from gpulink.topk.beside_hubs import BesideHubs
from gpulink.topk.bounded import Bounded
from gpulink.topk.by_product import ByProduct
from gpulink.topk.candidates import AllPairs, ByDegree, Candidates, ReversedArcs
from gpulink.topk.matrix_rows import MatrixRows
from gpulink.topk.nearby import Nearby
from gpulink.topk.rounds import tiles_in_rounds
from gpulink.topk.rows import WholeRows
from gpulink.topk.selection import Allowed, Links, Selection
from gpulink.topk.shortlist import Shortlist, shortlist_for, shortlist_of
from gpulink.topk.solved_rows import SolvedRows
from gpulink.topk.steps_beside_hubs import StepsBesideHubs
from gpulink.topk.strong_paths import StrongPaths

# If at most one node in this many is a target, scoring all pairs may be quicker than following paths.
FEW_TARGETS = 16
# A plain sum over paths of 3 links is quicker by whole rows if there are this many walks for each pair.
WALKS_PER_PAIR_IN_FULL_ROWS = 16


@dataclass(frozen=True)
class SearchKey:
    """One score of a ranking, and what is known about it on one graph."""

    # If the tile that it gets already has a key, that key is the number of common neighbours.
    score: Callable[[Links], Array]
    # Given a tile with these scores as its key, it says which pairs may be listed. None allows all.
    listable: Callable[[Links], Array] | None = None
    bounds: Bounds | None = None  # None means that all pairs have to be scored.
    # Where there are no bounds, this may give each node a score that none of its pairs exceeds.
    ceilings: Array | None = None
    tolerance: float = TOLERANCE
    ordered: bool = False  # Whether the score is of an arc, so that a ceiling bounds only a node's own list.
    only_linked: bool = False  # Whether every unlinked pair scores 0.
    degrees_only: bool = False
    end_product: tuple[Array, Array] | None = None  # The score is the product of a's first and b's second.
    scaled_inverse: Callable[[], ScaledInverse | None] | None = None
    score_matrix: Callable[[], ScoreMatrix] | None = None
    work_per_source: float = 0  # In reads of an adjacency entry.
    work_per_target: float = 0  # This is spent once, however many sources there are.

    @property
    def finds_linked_pairs(self) -> bool:
        """Whether its candidates may include linked pairs. Most bounds hold only for unlinked ones."""
        if self.only_linked or self.degrees_only or self.end_product:
            return True
        if self.score_matrix:
            return False
        return self.bounds.covers_reversed_arcs if self.bounds else self.ceilings is None or self.ordered


# (allowed, keys, sources, limit) gives the candidates of the first key.
CandidatesFor = Callable[[Allowed, Sequence[SearchKey], Array, int | None], Candidates]


def search(allowed: Allowed, keys: Sequence[SearchKey], sources: Array) -> Shortlist:
    """Return the shortlist of these sources' pairs. A pair may be listed if any of the keys allows it."""
    device, selection = allowed.device, allowed.selection
    if not allowed.has_reversed_arcs or all(key.finds_linked_pairs for key in keys):
        return _search_key_by_key(allowed, selection, keys, sources, candidates_for)
    unlinked = _search_key_by_key(allowed.only_unlinked(), selection, keys, sources, candidates_for)
    # A reversed arc has to reach the threshold that the other pairs have set.
    raised = replace(selection, min_score=unlinked.threshold) if unlinked.threshold > 0 else selection
    linked = _search_key_by_key(allowed, raised, keys, sources, _reversed_arcs)
    both = Links.join(device, [unlinked.unordered(), linked.unordered()], len(keys))
    both = both._replace(a=both.a.astype(np.int32, copy=False), b=both.b.astype(np.int32, copy=False))
    return shortlist_of(device, selection, unlinked.tolerances, both)


def _reversed_arcs(
    allowed: Allowed, keys: Sequence[SearchKey], sources: Array, limit: int | None
) -> Candidates:
    bounds = keys[0].bounds
    candidates = ReversedArcs(allowed, bounds.reach if bounds else 1)
    # The ceilings of a sum count all walks, so they hold for linked pairs.
    if bounds and (bounds.is_sum or bounds.covers_reversed_arcs) and bounds.ceilings:
        candidates.ceilings = bounds.ceilings(allowed.batch)
    return candidates


def _search_key_by_key(
    allowed: Allowed, selection: Selection, keys: Sequence[SearchKey], sources: Array, find: CandidatesFor
) -> Shortlist:
    device, tolerances = allowed.device, [key.tolerance for key in keys]
    shortlist = shortlist_for(device, selection, tolerances)
    _fill(shortlist, find(allowed, keys, sources, selection.limit), keys, sources, zero_by=())
    # Pairs that the first keys leave out score 0 by those keys, and may still fill a list by a later key.
    for level in range(1, len(keys)):
        if keys[level - 1].listable is None or shortlist.threshold > 0:
            break
        found = shortlist.unordered()
        ahead = _ranked_above_zeros(device.xp, found, level)
        sources = _with_unfilled_lists(allowed, found.a[ahead], sources)
        if sources.size == 0:
            break
        # The next search must pass over the pairs that are already found. If an unfilled list holds all of
        # them, there are fewer than its length, so twice that length is enough candidates.
        has_all = selection.min_score is None and bool(ahead.all())
        limit = 2 * selection.limit if selection.limit and has_all else None
        rest = shortlist_for(device, replace(selection, min_score=None), tolerances[level:])
        _fill(rest, find(allowed, keys[level:], sources, limit), keys[level:], sources, keys[:level])
        more = rest.unordered()
        zeros = tuple(device.xp.zeros(more.size, dtype=key.dtype) for key in found.keys[:level])
        both = Links.join(device, [found, Links(more.a, more.b, zeros + more.keys)], len(keys))
        shortlist = shortlist_for(device, selection, tolerances)
        shortlist.add(both._replace(ranks=None))
    return shortlist


def candidates_for(
    allowed: Allowed, keys: Sequence[SearchKey], sources: Array, limit: int | None
) -> Candidates:
    """Choose the quickest way to find each source's best `limit` pairs, or else all above the threshold."""
    key = keys[0]
    if key.only_linked:
        return ReversedArcs(allowed)
    if key.end_product:
        return ByProduct(allowed, key.end_product, limit, len(keys) == 1)
    if key.degrees_only:
        return ByDegree(allowed, lambda a, b: key.score(Links(a, b, ())), limit, len(keys) == 1)
    if key.score_matrix and allowed.batch.n_links:
        return MatrixRows(allowed, key.score_matrix(), limit)
    many_targets = allowed.n_targets * FEW_TARGETS > allowed.batch.n_nodes
    # With fewer targets than sources, it is quicker to solve for the targets' rows, as scoring pairs does.
    by_rows = allowed.batch.n_links and (many_targets or allowed.n_targets >= sources.size)
    if by_rows and key.scaled_inverse and (scaled := key.scaled_inverse()):
        return SolvedRows(allowed, scaled, limit, sources.size)
    shared_work = key.work_per_target * allowed.n_targets / max(sources.size, 1)
    everything = AllPairs(allowed, key.work_per_source + shared_work)
    if key.bounds is None:
        everything.ceilings = key.ceilings
        return everything
    nearby = _within_reach(allowed, key, key.bounds, limit, len(keys) == 1)
    if key.bounds.row_bounds:
        bounded = Bounded(allowed, key.bounds, key.score, limit, len(keys) == 1)
        if bounded.repays(sources, nearby):
            nearby = bounded
    if many_targets or sources.size == 0:
        return nearby
    return min(nearby, everything, key=lambda candidates: candidates.total_work(sources))


def _within_reach(
    allowed: Allowed, key: SearchKey, bounds: Bounds, limit: int | None, ties_by_order: bool
) -> Candidates:
    if limit and StrongPaths.applies(allowed, bounds, limit):
        return StrongPaths(allowed, bounds, key.score, limit, ties_by_order)
    if limit and ties_by_order and StepsBesideHubs.applies(allowed.batch, bounds):
        return StepsBesideHubs(allowed, bounds, key.score, limit)
    if bounds.steps:
        return AlongSteps(allowed, bounds, key.score, limit, ties_by_order)
    if limit and ties_by_order and BesideHubs.applies(allowed.batch, bounds):
        return BesideHubs(allowed, bounds, limit)
    if bounds.walk_sum and (not bounds.is_sum or (bounds.reach > 2 and _has_full_rows(allowed.batch))):
        return WholeRows(allowed, bounds, limit, ties_by_order)
    return Nearby(allowed, bounds, key.score, limit, ties_by_order)


@cached
def _has_full_rows(batch: GraphBatch) -> bool:
    return float(walk_counts(batch, 3).sum()) > WALKS_PER_PAIR_IN_FULL_ROWS * batch.n_nodes**2


def _fill(
    shortlist: Shortlist,
    candidates: Candidates,
    keys: Sequence[SearchKey],
    sources: Array,
    zero_by: Sequence[SearchKey],
) -> None:
    """Add the candidates to the shortlist, leaving out those that any key in `zero_by` has listed."""
    xp, first = shortlist.xp, keys[0]
    for tile in tiles_in_rounds(candidates, sources, shortlist):
        if tile.ranks is not None and not zero_by:
            shortlist.add(tile)
            continue
        for key in zero_by:
            assert key.listable is not None
            tile = tile.take(xp.flatnonzero(~key.listable(_scored(tile, key))))
        if not tile.keys:
            # A pair scores no more than the ceiling of either end.
            by_target = candidates.ceilings_bound_targets and not first.ordered
            if by_target and shortlist.threshold > 0 and candidates.ceilings is not None:
                tile = tile.take(xp.flatnonzero(candidates.ceilings.take(tile.b) >= shortlist.threshold))
            tile = _scored(tile, first)
            if first.listable is not None and not bool((listable := first.listable(tile)).all()):
                tile = tile.take(xp.flatnonzero(listable))
        tile = tile.take(shortlist.sift(tile.a, tile.b, tile.score))
        if tile.size:
            shortlist.add(tile._replace(keys=(tile.score, *(_scored(tile, key).score for key in keys[1:]))))


def _scored(tile: Links, key: SearchKey) -> Links:
    return Links(tile.a, tile.b, (key.score(Links(tile.a, tile.b, ())),))


def _ranked_above_zeros(xp: Any, links: Links, level: int) -> Array:
    """Return a mask of the pairs that rank above a pair whose first `level` keys are all 0."""
    ahead, all_zero = xp.zeros(links.size, dtype=np.bool_), xp.ones(links.size, dtype=np.bool_)
    for key in links.keys[:level]:
        ahead |= all_zero & (key > 0)
        all_zero &= key == 0
    return ahead


def _with_unfilled_lists(allowed: Allowed, listed: Array, sources: Array) -> Array:
    """Return the sources whose lists are not full. `listed` has the source of each pair that is in a list."""
    xp, selection = allowed.device.xp, allowed.selection
    if selection.per_node:
        listed = xp.sort(listed)
        count = xp.searchsorted(listed, sources, side="right") - xp.searchsorted(listed, sources)
        return sources[count < min(selection.per_node, allowed.batch.n_nodes)]
    return sources[:0] if selection.top and listed.size >= selection.top else sources
