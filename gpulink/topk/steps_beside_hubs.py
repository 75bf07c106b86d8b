"""Lists by sums over three links with values or direction, without reading a hub's row for each node near it.

As in beside_hubs.py, the score of a pair (a, b) has three parts:

    the paths a-h-v-b from a hub h,              a number from a times a number from b, for each hub;
    the paths a-u-h-b where only h is a hub,     the same again;
    the paths that pass through no hub,          which reach few targets.

So each hub has two rankings of the targets. A source takes the heads of its rankings, and the targets of the
third part. No other target scores more than the heads' last places together. If that could still enter the
list, the heads are made longer (Fagin's threshold algorithm). A source that long heads do not settle follows
all its paths.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpulink.caching import cached
from gpulink.counts.steps import SMALLEST_SUM, Step
from gpulink.device import Array, Device, Rows
from gpulink.device.segments import ranges, run_starts, running_total, segment_sums
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.bounds import SLACK, Bounds
from gpulink.indexes.spec import StepScore
from gpulink.indexes.step_bounds import StepPaths, row_of_entry
from gpulink.indexes.ties import TOLERANCE, band
from gpulink.topk.along_steps import AlongSteps
from gpulink.topk.candidates import PAIR_WORK, Thresholds, slices_up_to
from gpulink.topk.nearby import Score
from gpulink.topk.path_sums import no_thresholds
from gpulink.topk.selection import Allowed, Links, Selection
from gpulink.topk.shortlist import shortlist_of

MOST_HUBS = 8
BYTES_PER_HUB_AND_NODE = 64  # Two numbers as a source, two as a target, and what it takes to rank those.
FIRST_SPARE, GROWTH = 8, 4  # The first heads are so much longer than a list, and then grow by this factor.
READS_PER_PLACE = 100  # A place in the heads takes as long as following so many of a hub's links.
FIRST_OF_ONE_LIST = 8  # The places that one source is first given in a list for the whole graph.


class _Split(NamedTuple):
    of_source: Array  # With the next, a row for each ranking and a column for each node.
    of_target: Array
    local: StepPaths  # The paths through no hub.
    n_local: Array  # Their number, for each source.


class StepsBesideHubs(AlongSteps):
    """Takes a source by the three parts where that is quicker. Ties must go by node order."""

    def __init__(self, allowed: Allowed, bounds: Bounds, score: Score, limit: int) -> None:
        super().__init__(allowed, bounds, score, limit, ties_by_order=True)
        self._length = min(limit, allowed.batch.n_nodes)
        first = FIRST_SPARE + (FIRST_OF_ONE_LIST if allowed.one_list else self._length)
        self._depths = [first, first * GROWTH]
        while self._depths[-1] * GROWTH * READS_PER_PLACE <= allowed.batch.max_degree:
            self._depths.append(self._depths[-1] * GROWTH)

    @staticmethod
    def applies(batch: GraphBatch, bounds: Bounds) -> bool:
        has_hubs = batch.max_degree >= batch.device.tuning.rows.least_hub_degree
        return has_hubs and bounds.steps is not None and bounds.is_sum and bounds.reach == 3

    def work(self, sources: Array) -> Array:
        whole = super().work(sources)
        if self._in_parts is None:
            return whole
        return self.allowed.device.xp.where(self._in_parts.take(sources), self._split_work(sources), whole)

    def tiles(self, sources: Array, thresholds: Thresholds) -> Iterator[Links]:
        xp, in_parts = self.allowed.device.xp, self._in_parts
        if (whole := sources if in_parts is None else sources[~in_parts.take(sources)]).size:
            yield from super().tiles(whole, thresholds)
        if in_parts is None:
            return
        sources = xp.sort(sources[in_parts.take(sources)])
        for depth in self._depths:
            unsettled = [sources[:0]]
            for part in slices_up_to(xp, self._n_pairs(sources, depth), self.pairs_per_tile):
                tile, is_settled = self._from_heads(sources[part], depth, thresholds(sources[part]))
                unsettled.append(sources[part][~is_settled])
                yield tile
            sources = xp.concatenate(unsettled)
        for part in slices_up_to(xp, self._n_pairs(sources, 1), self.pairs_per_tile):
            for tile in super().tiles(sources[part], thresholds):
                # The threshold decides which sources come here, and must not decide a score's last bit.
                yield self._scored(tile, self._local_pairs(sources[part])) if self.allowed.one_list else tile

    @cached_property
    def _n_hubs(self) -> int:
        batch, device = self.allowed.batch, self.allowed.device
        fitting = device.memory_budget // (BYTES_PER_HUB_AND_NODE * batch.n_nodes)
        return min(int((batch.degree >= device.tuning.rows.least_hub_degree).sum()), MOST_HUBS, fitting)

    @cached_property
    def _split(self) -> _Split:
        return _split_at_hubs(self.allowed.batch, self._paths, self._n_hubs)

    @cached_property
    def _in_parts(self) -> Array | None:
        """A mask of the nodes to take by parts, or None if the job is too small to repay that."""
        batch, sources, tuning = self.allowed.batch, self.allowed.sources, self.allowed.device.tuning.rows
        whole, preparation = super().work(sources), tuning.ranking_work * (batch.n_links + batch.n_nodes)
        if not self._n_hubs or float(whole.sum()) <= 4 * preparation * self._n_hubs:
            return None
        in_parts = batch.device.xp.zeros(batch.n_nodes, dtype=np.bool_)
        in_parts[sources] = whole > tuning.split_work * self._split_work(sources)
        return in_parts

    def _n_pairs(self, sources: Array, depth: int) -> Array:
        n_rankings = (self._split.of_source.take(sources, axis=1) > 0).sum(axis=0)
        return self._split.n_local.take(sources) + depth * n_rankings + 1

    def _split_work(self, sources: Array) -> Array:
        return 2 * PAIR_WORK * self._n_pairs(sources, self._depths[0])

    @cached_property
    def _heads(self) -> tuple[Links, Array]:
        """Each ranking's best targets in order, with its number as their source, and where each starts."""
        device, xp, targets = self.allowed.device, self.allowed.device.xp, self.allowed.targets
        values = self._split.of_target.take(targets, axis=1)
        ranking, place = xp.nonzero(values)
        links = Links(ranking.astype(np.int32), targets.take(place), (values[ranking, place],))
        heads = shortlist_of(device, Selection(per_node=self._depths[-1] + 1), [TOLERANCE], links).final()
        return heads, xp.searchsorted(heads.a, xp.arange(len(values) + 1))

    def _local_pairs(self, sources: Array) -> Links:
        """Return the third part of the sources' pairs, in node order."""
        device, bounds = self.allowed.device, replace(self._bounds, steps=self._split.local)
        search = AlongSteps(self.allowed, bounds, self._score, None, False, in_floats=True)
        local = Links.join(device, list(search.tiles(sources, no_thresholds)), 1)
        return local.take(device.xp.argsort(_keys(local.a, local.b)))

    def _scored(self, pairs: Links, local: Links) -> Links:
        xp, scores = self.allowed.device.xp, self.allowed.device.xp.zeros(pairs.size)
        if local.size:
            known, wanted = _keys(local.a, local.b), _keys(pairs.a, pairs.b)
            place = xp.searchsorted(known[:-1], wanted)
            scores += local.score.take(place) * (known.take(place) == wanted)
        for of_source, of_target in zip(self._split.of_source, self._split.of_target, strict=True):
            scores += of_source.take(pairs.a) * of_target.take(pairs.b)
        return Links(pairs.a, pairs.b, (scores,)).take(xp.flatnonzero(scores >= SMALLEST_SUM))

    def _from_heads(self, sources: Array, depth: int, least: Array | None) -> tuple[Links, Array]:
        """Return the candidates of the sources that such heads settle, and a mask of them. They ascend."""
        xp, (heads, start) = self.allowed.device.xp, self._heads
        factors, lengths = self._split.of_source.take(sources, axis=1), xp.diff(start)
        column, ranking = xp.nonzero(factors.T)
        taken = xp.minimum(lengths, depth).take(ranking)
        a, b = xp.repeat(sources.take(column), taken), heads.b.take(ranges(xp, start.take(ranking), taken))
        local, from_heads = self._local_pairs(sources), self._allowed_tile(a, b)
        keys = xp.sort(xp.concatenate([_keys(local.a, local.b), _keys(from_heads.a, from_heads.b)]))
        keys = keys.take(run_starts(xp, keys)[:-1])
        pairs = self._scored(Links((keys >> 32).astype(np.int32), keys.astype(np.int32), ()), local)
        if not heads.size:
            return pairs, xp.ones(sources.size, dtype=np.bool_)

        # A target outside the heads ties with their bound only if it follows the head that adds the most.
        following = xp.minimum(start[:-1] + depth, heads.size - 1)
        terms = factors * (heads.score.take(following) * (lengths > depth))[:, None]
        bound, first_outside = terms.sum(axis=0), heads.b.take(following).take(terms.argmax(axis=0))
        column = xp.searchsorted(sources, pairs.a)
        low, high = band(bound.take(column), TOLERANCE / 2)[0], band(bound.take(column), 2 * TOLERANCE)[1]
        wins = (pairs.score > high) | ((pairs.score >= low) & (pairs.b < first_outside.take(column)))
        n_wins = xp.diff(running_total(xp, wins).take(xp.searchsorted(column, xp.arange(sources.size + 1))))
        is_settled = (n_wins >= self._length) | (bound == 0)
        if least is not None:
            is_settled |= bound * SLACK < least
        return pairs.take(xp.flatnonzero(is_settled.take(column))), is_settled


def _keys(a: Array, b: Array) -> Array:
    return a.astype(np.int64) << 32 | b


@cached
def _split_at_hubs(batch: GraphBatch, paths: StepPaths, n_hubs: int) -> _Split:
    device, xp, total = batch.device, batch.device.xp, paths.sum
    first, middle, last = total.with_values(device).steps
    ones = xp.ones(batch.n_nodes)
    f, g = (ones if factors is None else factors for factors in total.inner_factors)
    hubs, is_other = xp.argsort(-batch.degree, kind="stable")[:n_hubs], ones > 0
    is_other[hubs] = False

    def dense_row(rows: Rows, node: int) -> Array:
        entries, row = slice(int(rows.start[node]), int(rows.start[node + 1])), xp.zeros(batch.n_nodes)
        row[rows.neighbors[entries]] = rows.values[entries]
        return row

    def times(rows: Rows, factors: Array, vector: Array) -> Array:
        # A value meets its factor first, since a small value comes with a large factor.
        terms = rows.values * factors.take(rows.neighbors) * vector.take(rows.neighbors)
        return segment_sums(device, rows.start, terms)

    of_source, of_target = [], []
    for hub in device.to_host(hubs).tolist():
        of_source.append(dense_row(first.backward, hub) * f[hub])
        of_target.append(times(last.backward, g, dense_row(middle.forward, hub)))
        of_source.append(times(first.forward, f * is_other, dense_row(middle.backward, hub)))
        of_target.append(dense_row(last.forward, hub) * g[hub])
    steps = (*(_only_to(device, step, is_other) for step in (first, middle)), last)
    n_local = ones
    for step in steps[::-1]:
        n_local = segment_sums(device, step.forward.start, n_local.take(step.forward.neighbors))
    local = StepPaths(StepScore(total._replace(steps=steps)))
    return _Split(xp.stack(of_source), xp.stack(of_target), local, n_local)


def _only_to(device: Device, step: Step, allowed_end: Array) -> Step:
    """Return the step without its entries that lead to other nodes."""

    def kept(rows: Rows, ends: Array) -> Rows:
        mask = allowed_end.take(ends)
        start = running_total(device.xp, mask).take(rows.start).astype(np.int32)
        return Rows(start, rows.neighbors[mask], rows.values[mask])

    forward, backward = step
    return Step(kept(forward, forward.neighbors), kept(backward, row_of_entry(device, backward)))
