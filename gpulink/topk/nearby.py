"""The candidates of an index that reaches only a few links, found by following paths from each source."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from gpulink.counts.nodes import two_step_volume, walk_counts
from gpulink.device import Array
from gpulink.indexes.bounds import Bounds
from gpulink.indexes.ties import band
from gpulink.topk.candidates import PAIR_WORK, Candidates, Thresholds
from gpulink.topk.hubs import LEAST_HUB_DEGREE, Hubs, hubs_for
from gpulink.topk.path_sums import best_sums, ranked_sums, sums_above
from gpulink.topk.selection import Allowed, Links
from gpulink.topk.step import OwnNeighbors, Paths, Step, TargetFilter, rounding_error
from gpulink.topk.teams import LONGEST_LIST

Score = Callable[[Links], Array]  # If the tile has a key, that is its number of common neighbours.

SOURCE_WORK = 32  # The work of starting on a source.
NODES_PER_LISTED = 128  # With fewer nodes for each place in a list, cutting it in the kernel does not pay.


class Nearby(Candidates):
    """`limit` is the length of a list. `ties_by_order` says that no other key breaks this score's ties."""

    def __init__(
        self, allowed: Allowed, bounds: Bounds, score: Score, limit: int | None, ties_by_order: bool
    ) -> None:
        self.allowed, self._bounds, self._score = allowed, bounds, score
        self.kernel_scores = bounds.is_sum or (bounds.divisor is not None and allowed.one_list)
        self._needs_sums = bounds.is_sum or bounds.factor is not None  # If not, reaching a target is enough.
        self._limit = limit if limit and limit <= LONGEST_LIST else 0
        self._kernel_ranks = bool(self._limit and ties_by_order and bounds.is_sum)

    @cached_property
    def ceilings(self) -> Array | None:
        return self._bounds.ceilings and self._bounds.ceilings(self.allowed.batch)

    def work(self, sources: Array) -> Array:
        batch, xp, reach = self.allowed.batch, self.allowed.device.xp, self._bounds.reach
        walks = work = two_step_volume(batch).take(sources)
        if reach > 2:
            walks = walk_counts(batch, 3).take(sources)
            work = work + xp.minimum(walks, 2.0 * batch.n_links)
        if reach > 3:
            walks = walks * (walks / xp.maximum(work, 1.0) + 1)  # Assume that every step branches as much.
            work = work + xp.minimum(walks, 2.0 * batch.n_links)
        if self.kernel_scores:
            return work + SOURCE_WORK
        pairs = xp.minimum(walks, self.allowed.n_targets)
        return 2 * work + SOURCE_WORK + (PAIR_WORK + self._bounds.pair_work) * pairs

    def total_work(self, sources: Array) -> float:
        batch = self.allowed.batch
        is_small = self._bounds.reach == 2 and batch.n_links * batch.max_degree < 1 << 20
        if is_small and self.kernel_scores and not (self._bounds.steps and self._bounds.steps.has_values):
            return 2.0 * batch.n_links * batch.max_degree  # For so small a job, an upper bound will do.
        return super().total_work(sources)

    def tiles(self, sources: Array, thresholds: Thresholds) -> Iterator[Links]:
        return self._follow(Paths(sources), self._bounds.reach - 1, thresholds)

    def _follow(self, paths: Paths, steps: int, thresholds: Thresholds) -> Iterator[Links]:
        """Extend the paths by this many links, and yield the pairs that they join."""
        device = self.allowed.device
        if steps > 1:
            neighbors = OwnNeighbors.IF_REACHED if self._needs_sums else OwnNeighbors.ALWAYS
            step = self._step(TargetFilter(neighbors), steps)
            for lists, undecided in sums_above(step, paths, self.pairs_per_tile):
                if lists.sources.size:
                    yield from self._follow(Paths(lists.sources, lists), steps - 1, thresholds)
                yield from self._score_undecided(undecided, thresholds)
            return
        # Only the last step of a path is subject to the selection.
        step = self._step(TargetFilter.of(self.allowed), steps)
        if self._kernel_ranks and not self.allowed.one_list:
            found = ranked_sums(step, paths, self._limit, thresholds, self.allowed.selection.wide_ids)
        else:
            thresholds = self._raise_thresholds(step, paths, thresholds)
            cuts_lists = self._kernel_ranks and self._limit <= step.batch.n_nodes // NODES_PER_LISTED
            enough = self._limit if cuts_lists else 0
            step = step._replace(divisor=self._bounds.divisor)
            least_sums = self._least_sums(thresholds)
            above = sums_above(step, paths, self.pairs_per_tile, least_sums, enough, self.counted)
            found = ((lists.links(device), undecided) for lists, undecided in above)
        for tile, undecided in found:
            yield tile if step.divisor else self._with_scores(tile)
            yield from self._score_undecided(undecided, thresholds)

    def _step(self, target_filter: TargetFilter, steps_left: int) -> Step:
        batch, bounds, known = self.allowed.batch, self._bounds, self.allowed.known
        hubs = hubs_for(batch, self._n_paths) if self._skips else Hubs()
        return Step(batch, bounds.factor, hubs, target_filter, self._needs_sums, bounds.is_sum, known=known)

    @property
    def _skips(self) -> bool:
        """Whether the kernels could skip long rows."""
        has_hubs = self.allowed.batch.max_degree >= LEAST_HUB_DEGREE
        return has_hubs and self._bounds.reach == 2 and self._bounds.least_sum is not None

    @cached_property
    def _n_paths(self) -> float:
        return float(two_step_volume(self.allowed.batch).take(self.allowed.sources).sum())

    def _least_sums(self, thresholds: Thresholds) -> Thresholds:
        """Turn thresholds on the score into thresholds on the sum."""

        def least_sums(sources: Array) -> Array | None:
            scores, least_sum = thresholds(sources), self._bounds.least_sum
            if scores is None or least_sum is None:
                return None
            return least_sum(scores, self.allowed.batch.degree.take(sources))

        return least_sums

    def _raise_thresholds(self, step: Step, paths: Paths, thresholds: Thresholds) -> Thresholds:
        """Raise each source's threshold to the worst score among its k greatest sums, a cheap bound."""
        if not self._limit or not self._bounds.least_sum:
            return thresholds
        # A list for the whole graph soon has a higher threshold. Until then, only the sources that were left
        # undecided have enough pairs for this to pay.
        were_undecided = self._needs_sums and not self._bounds.is_sum
        if self.allowed.one_list and (not were_undecided or thresholds(paths.sources) is not None):
            return thresholds
        device, xp, k = self.allowed.device, self.allowed.device.xp, self._limit
        floors = xp.zeros(step.batch.n_nodes)
        for lists, _ in best_sums(step, paths, k):
            full_lists = lists._replace(count=lists.count * (lists.count == k)).links(device)
            if full_lists.size:
                worst = self._with_scores(full_lists, always=True).score.reshape(-1, k).min(axis=1)
                floors[full_lists.a[::k]] = band(worst)[0]

        def raised(sources: Array) -> Array:
            given = thresholds(sources)
            return floors.take(sources) if given is None else xp.maximum(floors.take(sources), given)

        return raised

    def _with_scores(self, tile: Links, always: bool = False) -> Links:
        """Return the tile with its scores if those are its sums, or if `always` is set.

        Otherwise return the tile with no key, so that the caller can drop pairs before it scores them.
        """
        bounds = self._bounds
        are_counts = bounds.factor is None and (bounds.is_sum or bounds.reach == 2)
        if are_counts:
            tile = tile._replace(keys=(tile.score.astype(np.int64),))
        if bounds.is_sum:
            return tile
        tile = Links(tile.a, tile.b, tile.keys if are_counts else ())
        return Links(tile.a, tile.b, (self._score(tile),) if always else ())

    def _score_undecided(self, sources: Array, thresholds: Thresholds) -> Iterator[Links]:
        """Search again for the undecided sources, using their sums only to pick the pairs to score."""
        if sources.size == 0:
            return
        reach, factor = self._bounds.reach, self._bounds.factor
        share = 1 - rounding_error(self.allowed.batch, factor, reach) if factor else 0
        bounds = Bounds(reach, factor=factor, least_sum=factor and (lambda score, _: score * share))
        yield from Nearby(self.allowed, bounds, self._score, self._limit, False).tiles(sources, thresholds)
