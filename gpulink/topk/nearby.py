"""The candidates of an index that reaches only a few links, by following paths from each source."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from gpulink.counts.nodes import sum_around, two_step_volume
from gpulink.device import Array
from gpulink.indexes.bounds import Bounds
from gpulink.indexes.ties import band
from gpulink.topk.candidates import PAIR_WORK, Bars, Candidates
from gpulink.topk.path_sums import NO_ROOM, UNDECIDED, Lists, OwnLinks, PathSums, as_links, rough_error
from gpulink.topk.selection import Allowed, Links
from gpulink.topk.shortcuts import LEAST_HUB_DEGREE, Shortcuts, shortcuts_for
from gpulink.topk.teams import LONGEST_LIST

Score = Callable[[Links], Array]  # of a tile whose key is its number of common neighbours, if it has a key

NODES_PER_THINNED = 128  # with fewer for each place in the list, sifting all of a source's pairs is quicker


class Nearby(Candidates):
    """`limit` is the length of a list; `ties_by_order` says that no other key breaks this score's ties."""

    def __init__(
        self, allowed: Allowed, bounds: Bounds, score: Score, limit: int | None, ties_by_order: bool
    ) -> None:
        self.allowed, self._bounds, self._score = allowed, bounds, score
        self.scores_itself = bounds.is_sum
        self._sums = bounds.is_sum or bounds.factor is not None  # rather than merely reaches
        self._limit = limit if limit and limit <= LONGEST_LIST else 0
        self._kernel_selects = bool(self._limit and ties_by_order and bounds.is_sum)

    @cached_property
    def ceilings(self) -> Array | None:
        return self._bounds.ceilings and self._bounds.ceilings(self.allowed.batch)

    @cached_property
    def _shortcuts(self) -> Shortcuts:
        batch, sources = self.allowed.batch, self.allowed.sources
        if self._bounds.reach > 2 or not self._bounds.least_sum or batch.max_degree < LEAST_HUB_DEGREE:
            return Shortcuts()
        return shortcuts_for(batch, float(two_step_volume(batch).take(sources).sum()))

    def work(self, sources: Array) -> Array:
        batch, xp, reach = self.allowed.batch, self.allowed.device.xp, self._bounds.reach
        walks = work = two_step_volume(batch).take(sources)
        if reach > 2:
            walks = sum_around(batch, two_step_volume).take(sources)
            work = work + xp.minimum(walks, 2.0 * batch.n_links)
        if reach > 3:
            walks = walks * (walks / xp.maximum(work, 1.0) + 1)  # as if each step fanned out alike
            work = work + xp.minimum(walks, 2.0 * batch.n_links)
        if self.scores_itself:
            return work + 32
        return (
            2 * work + 32 + (PAIR_WORK + self._bounds.pair_work) * xp.minimum(walks, self.allowed.n_targets)
        )

    def total_work(self, sources: Array) -> float:
        batch = self.allowed.batch
        if self.scores_itself and self._bounds.reach == 2 and batch.n_links * batch.max_degree < 1 << 20:
            return 2.0 * batch.n_links * batch.max_degree  # too little to be worth adding up
        return super().total_work(sources)

    def tiles(self, sources: Array, bars: Bars) -> Iterator[Links]:
        for step in self._steps_before_last(sources, bars):
            if isinstance(step, Links):
                yield step
            elif self._kernel_selects and not self.allowed.once:
                yield from self._ranked(*step, bars)
            else:
                yield from self._above_bars(*step, self._seeded(*step, bars))

    def _steps_before_last(self, sources: Array, bars: Bars) -> Iterator[tuple[Array, Lists | None] | Links]:
        """Blocks of sources, with the nodes that their paths leave last: None for the neighbours."""
        links = OwnLinks.SUMMED if self._sums else OwnLinks.INCLUDED

        def onward(
            sources: Array, via: Lists | None, steps: int
        ) -> Iterator[tuple[Array, Lists | None] | Links]:
            if steps == 0:
                yield sources, via
                return
            for lists, undecided in self._in_turns(sources, via, lambda _: {"links": links}):
                if lists.sources.size:
                    yield from onward(lists.sources, lists, steps - 1)
                yield from self._unsettled(undecided, bars)

        return onward(sources, None, self._bounds.reach - 2)

    def _sum(self, sources: Array, via: Lists | None, bars: Array | None = None, **options: Any) -> Lists:
        bounds = self._bounds
        sums = PathSums(
            self.allowed, bounds.factor, self._shortcuts, self._sums, not bounds.is_sum, **options
        )
        return sums.of(sources, via, bars)

    def _in_turns(
        self, sources: Array, via: Lists | None, options: Callable[[Array], dict[str, Any]]
    ) -> Iterator[tuple[Lists, Array]]:
        """Finished lists and undecided sources, a tile's worth at a time."""
        xp, capacity = self.allowed.device.xp, self.pairs_per_tile
        waiting, at_once = xp.arange(sources.size), sources.size
        while waiting.size:
            turn = waiting[:at_once]
            block = sources.take(turn)
            lists = self._sum(block, via and via.of(turn), capacity=capacity, **options(block))
            undecided, left_over, waiting = block[:0], turn[:0], waiting[at_once:]
            if int(lists.count.min()) < 0:
                undecided, left_over = block[lists.count == UNDECIDED], turn[lists.count == NO_ROOM]
                waiting = xp.concatenate([left_over, waiting])
            yield lists.of(xp.flatnonzero(lists.count > 0)), undecided
            at_once = max(turn.size - left_over.size, 1) * (1 if left_over.size else 2)

    def _above_bars(self, sources: Array, via: Lists | None, bars: Bars) -> Iterator[Links]:
        def options(block: Array) -> dict[str, Any]:
            least, to_sum = bars(block), self._bounds.least_sum
            if least is None:
                thins = (
                    self._kernel_selects and self._limit <= self.allowed.batch.n_nodes // NODES_PER_THINNED
                )
                return {"k": self._limit if thins else 0}
            return {"bars": to_sum and to_sum(least, self.allowed.batch.degree.take(block))}

        for lists, undecided in self._in_turns(sources, via, options):
            yield self._scored(as_links(self.allowed, lists))
            yield from self._unsettled(undecided, bars)

    def _ranked(self, sources: Array, via: Lists | None, bars: Bars) -> Iterator[Links]:
        for block, lists in self._best_sums(sources, via, bars):
            yield self._scored(as_links(self.allowed, lists))
            if int(lists.count.min()) == UNDECIDED:
                yield from self._unsettled(block[lists.count == UNDECIDED], bars)

    def _best_sums(self, sources: Array, via: Lists | None, bars: Bars) -> Iterator[tuple[Array, Lists]]:
        device = self.allowed.device
        for part in device.batches(sources.size, 12 * self._limit + 32):
            block, block_via = sources[part], via and via.of(device.xp.arange(part.start, part.stop))
            yield block, self._sum(block, block_via, bars=bars(block), k=self._limit)

    def _seeded(self, sources: Array, via: Lists | None, bars: Bars) -> Bars:
        """The worst score among a source's k greatest sums is a bar, and cheap to find."""
        if not self._limit or not self._bounds.least_sum:
            return bars
        # One list soon has a better bar. Until then, only unsettled sources are large enough to need this.
        if self.allowed.once and (self._bounds.is_sum or not self._sums or bars(sources) is not None):
            return bars
        xp = self.allowed.device.xp
        floors = xp.zeros(self.allowed.batch.n_nodes)
        for _, lists in self._best_sums(sources, via, lambda _: None):
            seeds = as_links(self.allowed, lists._replace(count=lists.count * (lists.count == self._limit)))
            if seeds.size:
                worst = self._scored(seeds, always=True).score.reshape(-1, self._limit).min(axis=1)
                floors[seeds.a[:: self._limit]] = band(worst)[0]

        def higher(block: Array) -> Array:
            least = bars(block)
            return floors.take(block) if least is None else xp.maximum(floors.take(block), least)

        return higher

    def _scored(self, tile: Links, always: bool = False) -> Links:
        """With the score for its key if that is at hand, or `always`; else with none."""
        bounds = self._bounds
        counted = bounds.factor is None and (bounds.is_sum or bounds.reach == 2)
        if counted:
            tile = tile._replace(keys=(tile.score.astype(np.int64),))
        if bounds.is_sum:
            return tile
        tile = Links(tile.a, tile.b, tile.keys if counted else ())
        return Links(tile.a, tile.b, (self._score(tile),) if always or bounds.from_count else ())

    def _unsettled(self, sources: Array, bars: Bars) -> Iterator[Links]:
        """For the rare sources that 63 bits do not settle, the sums only pick the pairs that are scored."""
        if sources.size:
            reach, weight = self._bounds.reach, self._bounds.factor
            share = 1 - rough_error(self.allowed.batch, weight, reach) if weight else 0
            bounds = Bounds(reach, factor=weight, least_sum=weight and (lambda score, _: score * share))
            yield from Nearby(self.allowed, bounds, self._score, self._limit, False).tiles(sources, bars)
