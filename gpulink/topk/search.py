"""The exact best links by any score: candidates come in tiles, are scored, and join a shortlist."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpulink.device import Array
from gpulink.indexes.bounds import Bounds
from gpulink.indexes.ties import TOLERANCE
from gpulink.topk.candidates import AllPairs, ByDegree, Candidates
from gpulink.topk.nearby import Nearby
from gpulink.topk.rounds import tiles_in_rounds
from gpulink.topk.selection import Allowed, Links
from gpulink.topk.shortlist import Shortlist, shortlist_for

FEW_TARGETS = 16  # a graph with this many times as many nodes may be quicker to score pair by pair


@dataclass(frozen=True)
class SearchKey:
    """One score of a ranking, on one graph."""

    score: Callable[[Links], Array]  # a tile's own key, if it has one, is its number of common neighbours
    holds: Callable[[Links], Array] | None = (
        None  # given the score as the key; None: every pair has the feature
    )
    bounds: Bounds | None = None  # None: it reaches all pairs
    tolerance: float = TOLERANCE
    of_degrees: bool = False  # it depends on the two degrees alone
    work_per_source: float = 0
    work_per_target: float = 0  # once, however many sources there are


def search(allowed: Allowed, keys: Sequence[SearchKey], sources: Array) -> Shortlist:
    """The shortlist of these sources' pairs. A pair is listed if it holds the feature of any key."""
    device, selection, tolerances = allowed.device, allowed.selection, [key.tolerance for key in keys]
    shortlist = shortlist_for(device, selection, tolerances)
    _fill(shortlist, candidates_for(allowed, keys, sources, selection.limit), keys, sources, lacking=())
    # Pairs that lack the first features score 0 by them, and may yet fill a list by a later key.
    for level in range(1, len(keys)):
        if keys[level - 1].holds is None or shortlist.least > 0:
            break
        found = shortlist.unordered()
        ahead = _beat_zeros(device.xp, found, level)
        sources = _with_room(allowed, found.a[ahead], sources)
        if sources.size == 0:
            break
        # Where a short list has all the pairs that hold those features, they cannot crowd out a second list.
        has_all = selection.min_score is None and bool(ahead.all())
        limit = 2 * selection.limit if selection.limit and has_all else None
        rest = shortlist_for(device, replace(selection, min_score=None), tolerances[level:])
        _fill(
            rest, candidates_for(allowed, keys[level:], sources, limit), keys[level:], sources, keys[:level]
        )
        more = rest.unordered()
        zeros = tuple(device.xp.zeros(more.size, dtype=key.dtype) for key in found.keys[:level])
        both = Links.join(device, [found, Links(more.a, more.b, zeros + more.keys)], len(keys))
        shortlist = shortlist_for(device, selection, tolerances)
        shortlist.add(both._replace(ranks=None))
    return shortlist


def candidates_for(allowed: Allowed, keys: Sequence[SearchKey], sources: Array, limit: int | None) -> Candidates:
    """They include each source's best `limit` pairs; with None, all its pairs that reach the bar."""
    key = keys[0]
    if key.of_degrees:
        return ByDegree(allowed, lambda a, b: key.score(Links(a, b, ())), limit, len(keys) == 1)
    shared_work = key.work_per_target * allowed.n_targets / max(sources.size, 1)
    everything = AllPairs(allowed, key.work_per_source + shared_work)
    if key.bounds is None:
        return everything
    nearby = Nearby(allowed, key.bounds, key.score, limit, len(keys) == 1)
    if allowed.n_targets * FEW_TARGETS > allowed.batch.n_nodes or sources.size == 0:
        return nearby
    return min(nearby, everything, key=lambda candidates: candidates.total_work(sources))


def _fill(
    shortlist: Shortlist, candidates: Candidates, keys: Sequence[SearchKey], sources: Array, lacking: Sequence[SearchKey]
) -> None:
    xp, first = shortlist.xp, keys[0]
    for tile in tiles_in_rounds(candidates, sources, shortlist):
        if tile.ranks is not None and not lacking:
            shortlist.add(tile)
            continue
        for key in lacking:
            assert key.holds is not None
            tile = tile.take(xp.flatnonzero(~key.holds(_scored(tile, key))))
        if not tile.keys:
            # A pair scores no more than the ceiling of either end.
            if candidates.ceilings is not None and shortlist.least > 0:
                tile = tile.take(xp.flatnonzero(candidates.ceilings.take(tile.b) >= shortlist.least))
            tile = _scored(tile, first)
            if first.holds is not None and not bool((holds := first.holds(tile)).all()):
                tile = tile.take(xp.flatnonzero(holds))
        tile = tile.take(shortlist.sift(tile.a, tile.b, tile.score))
        if tile.size:
            shortlist.add(tile._replace(keys=(tile.score, *(_scored(tile, key).score for key in keys[1:]))))


def _scored(tile: Links, key: SearchKey) -> Links:
    return Links(tile.a, tile.b, (key.score(Links(tile.a, tile.b, ())),))


def _beat_zeros(xp: Any, links: Links, level: int) -> Array:
    """Which pairs come before those whose first `level` keys are 0."""
    ahead, level_so_far = xp.zeros(links.size, dtype=np.bool_), xp.ones(links.size, dtype=np.bool_)
    for key in links.keys[:level]:
        ahead |= level_so_far & (key > 0)
        level_so_far &= key == 0
    return ahead


def _with_room(allowed: Allowed, listed: Array, sources: Array) -> Array:
    """The sources whose lists are not full, given the source of each pair in them."""
    xp, selection = allowed.device.xp, allowed.selection
    if selection.per_node:
        listed = xp.sort(listed)
        count = xp.searchsorted(listed, sources, side="right") - xp.searchsorted(listed, sources)
        return sources[count < min(selection.per_node, allowed.batch.n_nodes)]
    return sources[:0] if selection.top and listed.size >= selection.top else sources
