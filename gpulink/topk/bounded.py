"""The candidates of an index that is slow to score, but has a cheap upper bound on each pair's score.

The pairs with the highest bounds are scored first. Their scores set a threshold, and of the other pairs only
those whose bounds reach it are scored.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from operator import itemgetter

import numpy as np

from gpulink.counts.grouping import run_starts
from gpulink.counts.nodes import two_step_volume, walk_counts
from gpulink.counts.row_bounds import RowBounds
from gpulink.device import Array
from gpulink.graph.csr import pair_keys
from gpulink.indexes.bounds import Bounds
from gpulink.indexes.ties import TOLERANCE
from gpulink.topk.candidates import Candidates, Thresholds, slices_up_to
from gpulink.topk.ranking import Cut, end_to_end, ranked_lists, with_space
from gpulink.topk.selection import Allowed, Links
from gpulink.topk.step import SumLists, TargetFilter
from gpulink.topk.teams import LONGEST_LIST, PACK, workspace_length

LANES = 128
READS_PER_TERM = 2  # Adding a term to a bound takes about as long as so many reads of the adjacency.
# By reach, how many of a source's highest bounds are kept for each place in its list. If that many reach its
# threshold, its bounds have to be computed again.
KEPT_PER_PLACE = {2: 4, 3: 12}
BYTES_PER_KEPT = 64
SCORED_PER_PLACE = 3  # About this many pairs are scored for each place in a list.
LEAST_SCORED = 1024  # A step towards one list for the whole graph scores at least this many pairs.


class Bounded(Candidates):
    """`limit` is the length of a list. `ties_by_order` says that no other key breaks this score's ties."""

    kernel_scores = True  # Most of the work is the kernel's, and the caller gets the pairs with their scores.

    def __init__(
        self,
        allowed: Allowed,
        bounds: Bounds,
        score: Callable[[Links], Array],
        limit: int | None,
        ties_by_order: bool,
    ) -> None:
        self.allowed, self._bounds, self._score = allowed, bounds, score
        self._limit, self._ties_by_order = limit or 0, ties_by_order

    @cached_property
    def _row_bounds(self) -> RowBounds:
        assert self._bounds.row_bounds is not None
        return self._bounds.row_bounds(self.allowed.batch)

    @cached_property
    def ceilings(self) -> Array:
        return self._row_bounds.ceilings()

    def work(self, sources: Array) -> Array:
        batch, xp = self.allowed.batch, self.allowed.device.xp
        terms = two_step_volume(batch).take(sources) + xp.minimum(self._walks(sources), 2.0 * batch.n_links)
        scored = xp.minimum(self._walks(sources), SCORED_PER_PLACE * (self.allowed.selection.per_node or 1))
        return READS_PER_TERM * terms + self._bounds.pair_work * scored + 1

    def repays(self, sources: Array, other: Candidates) -> bool:
        """Whether preparing the whole graph's bounds is less work than scoring the other's candidates."""
        has_threshold = bool(self._limit) or self.allowed.selection.min_score is not None
        preparation = READS_PER_TERM * float(two_step_volume(self.allowed.batch).sum())
        return has_threshold and preparation < other.total_work(sources)

    def tiles(self, sources: Array, thresholds: Thresholds) -> Iterator[Links]:
        for tile in self._tiles(sources, thresholds):
            # A pair may score 0 under a bound above 0. It comes last in its list, so the other ranks stand.
            yield tile if tile.score.all() else tile.map_arrays(itemgetter(tile.score > 0))

    def _tiles(self, sources: Array, thresholds: Thresholds) -> Iterator[Links]:
        if self.allowed.one_list or not 0 < self._limit <= LONGEST_LIST:
            for part in self._parts(sources):
                links = self.bound(sources[part], thresholds(sources[part])).links(self.allowed.device)
                yield from self._highest_bounds_first(links, thresholds)
            return
        kept = min(KEPT_PER_PLACE[self._bounds.reach] * self._limit, LONGEST_LIST)
        for part in self.allowed.device.batches(sources.size, BYTES_PER_KEPT * workspace_length(kept, 1)):
            yield from self._lists_per_node(sources[part], kept, thresholds)

    def _walks(self, sources: Array) -> Array:
        return walk_counts(self.allowed.batch, self._bounds.reach).take(sources)

    def _most_targets(self, sources: Array) -> Array:
        return self._walks(sources).clip(None, self.allowed.n_targets).astype(np.int64)

    def bound(self, sources: Array, least: Array | None, kept: int = 0) -> SumLists:
        """Return the bounds that reach each source's `least`: all, or a few with the `kept` highest."""
        batch, device = self.allowed.batch, self.allowed.device
        lengths = self._most_targets(sources)
        lists = with_space(
            device.xp, sources, lengths.clip(None, workspace_length(kept, 1)) if kept else lengths
        )
        device.launch(
            self._row_bounds.kernel,
            sources.size,
            lanes=LANES,
            group=8,
            graph=batch.pattern,
            known=self.allowed.known,
            filter=TargetFilter.of(self.allowed),
            thresholds=least,
            k=kept,
            lists=lists,
            bound_memory=batch.n_nodes,
            target_memory=batch.n_nodes + PACK * LANES,
            listed_bounds=batch.n_nodes + PACK * LANES,
            counter=1,
            workspace=workspace_length(kept, LANES),
            **self._row_bounds.arguments,
        )
        return lists

    def _parts(self, sources: Array) -> Iterator[slice]:
        return slices_up_to(self.allowed.device.xp, self._most_targets(sources), self.pairs_per_tile)

    def _scored(self, links: Links) -> Links:
        return Links(links.a, links.b, (self._score(Links(links.a, links.b, ())),))

    def _scored_once(self, links: Links) -> Links:
        """Like `_scored`, but a pair that comes from both its ends is scored once.

        Where the bounds are loose, as in a dense random graph, that is nearly every pair.
        """
        xp = self.allowed.device.xp
        keys, place = xp.unique(pair_keys(xp, links.a, links.b), return_inverse=True)
        distinct = Links((keys >> 32).astype(np.int32), keys.astype(np.int32), ())
        return Links(links.a, links.b, (self._scored(distinct).score.take(place),))

    def _highest_bounds_first(self, links: Links, thresholds: Thresholds) -> Iterator[Links]:
        """Score the pairs in growing steps, each of which may raise the threshold of the graph's one list."""
        xp, step = self.allowed.device.xp, max(self._limit, LEAST_SCORED)
        while self.allowed.one_list and self._limit and links.size > 2 * step:
            order = xp.argpartition(-links.score, step)
            yield self._scored(links.take(order[:step]))
            links, step = links.take(order[step:]), 4 * step
            if (least := thresholds(links.a)) is not None:
                links = links.take(xp.flatnonzero(links.score >= least))
        if links.size:
            yield self._scored(links)

    def _lists_per_node(self, sources: Array, kept: int, thresholds: Thresholds) -> Iterator[Links]:
        device, xp, k = self.allowed.device, self.allowed.device.xp, self._limit
        least = thresholds(sources)
        bounds = self.bound(sources, least, kept)
        # The seeds are each source's pairs of highest bound. Their k-th best score is the one to beat.
        n_seeds = min(k + k // 4, kept)
        seeds = ranked_lists(device, bounds, n_seeds, tolerance=0)
        is_seed = Cut.after(xp, seeds, n_seeds, tolerance=0)
        scored = self._scored(seeds.links(device))
        seeds = end_to_end(xp, sources, seeds.count, scored)
        best = ranked_lists(device, seeds, k, TOLERANCE, least)
        can_enter = Cut.after(xp, best, k, TOLERANCE)
        if least is not None:
            xp.maximum(can_enter.low, least, out=can_enter.low)
        if not self._ties_by_order:
            can_enter.last_node[:] = self.allowed.batch.n_nodes

        is_done = xp.zeros(sources.size, dtype=np.bool_)
        others = bounds._replace(count=bounds.count * (seeds.count == n_seeds))
        for rivals in self._rivals(others, kept, is_seed, can_enter):
            is_open = xp.zeros_like(is_done)
            is_open[rivals.a] = is_done[rivals.a] = True
            rivals = self._scored_once(rivals._replace(a=sources.take(rivals.a)))
            pairs = Links.join(device, [seeds.select(xp.flatnonzero(is_open)).links(device), rivals], 1)
            pairs = pairs.take(xp.argsort(pairs.a, kind="stable"))
            start = run_starts(xp, pairs.a)
            lists = end_to_end(xp, pairs.a.take(start[:-1]), xp.diff(start), pairs)
            yield from self._finished(
                lists, ranked_lists(device, lists, k, TOLERANCE, thresholds(lists.sources))
            )
        rest = xp.flatnonzero(~is_done)
        yield from self._finished(seeds.select(rest), best.select(rest))

    def _rivals(self, bounds: SumLists, kept: int, is_seed: Cut, can_enter: Cut) -> Iterator[Links]:
        """Yield the pairs that are not seeds but could enter a list. Their `a` is the number of that list."""
        device, xp, sources = self.allowed.device, self.allowed.device.xp, bounds.sources
        numbers = xp.arange(sources.size, dtype=np.int32)
        pairs = bounds._replace(sources=numbers).links(device)
        pairs = pairs.take(xp.flatnonzero(can_enter.keeps(pairs)))
        # If all the kept bounds of a source pass, those that were not kept may pass too.
        is_cut_short = xp.diff(xp.searchsorted(pairs.a, xp.arange(sources.size + 1, dtype=np.int32))) >= kept
        found = [pairs.take(xp.flatnonzero(~is_cut_short.take(pairs.a) & ~is_seed.keeps(pairs)))]
        again = numbers[is_cut_short]
        for part in self._parts(sources.take(again)):
            if sum(links.size for links in found) > self.pairs_per_tile:
                yield Links.join(device, found, 1)
                found = []
            lists = self.bound(sources.take(again[part]), can_enter.low.take(again[part]))
            pairs = lists._replace(sources=again[part]).links(device)
            found.append(pairs.take(xp.flatnonzero(can_enter.keeps(pairs) & ~is_seed.keeps(pairs))))
        if (pairs := Links.join(device, found, 1)).size:
            yield pairs

    def _finished(self, scored: SumLists, best: SumLists) -> Iterator[Links]:
        """Yield the ranked lists where they are final, and the scored pairs of the other sources."""
        device = self.allowed.device
        if self._ties_by_order:
            yield best.links(device, ranked=True)
            scored = scored.select(device.xp.flatnonzero(best.count < 0))
        if scored.sources.size:
            yield scored.links(device)
