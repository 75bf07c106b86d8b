"""The best pairs of a whole graph by a sum of products of two links, found from the strong paths alone.

The pairs that the strongest single paths join are scored first, and set a threshold near the final one. Where
values differ widely, most of a source's middle nodes together add far less than that, so their rows are not
read. The few targets that the other rows bring near the threshold are then scored as pairs.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpulink.caching import cached
from gpulink.device import Array, Rows
from gpulink.device.segments import segment_sums
from gpulink.graph.batch import GraphBatch
from gpulink.graph.csr import pair_keys
from gpulink.indexes.bounds import Bounds
from gpulink.indexes.step_bounds import StepPaths, row_of_entry
from gpulink.indexes.ties import tied
from gpulink.topk.along_steps import AlongSteps, layered_rows, step_rows
from gpulink.topk.candidates import Thresholds
from gpulink.topk.hubs import Hubs
from gpulink.topk.layers import falling, greatest_terms
from gpulink.topk.nearby import Score
from gpulink.topk.path_sums import sums_above
from gpulink.topk.selection import Allowed, Links
from gpulink.topk.step import Paths, SumLists, TargetFilter

# These were measured on social, protein and road graphs. None of them affects the result.
WEAK_SHARE = 0.45  # The rows that are not read add at most this share of the threshold.
SEEDS_PER_PLACE = 2  # So many pairs are scored for each place in the list, to set the first threshold.
ROW_WORK = 32  # Starting on a row takes as long as reading so many of its entries.
# A source with more entries to read, or more pairs to score, for each of its links takes the usual search.
MOST_READ, MOST_SCORED = 256, 8

UNITS = 1 << 30  # A source's terms are rounded up to so many parts of their total.
ROUNDING = 1e-10  # Two orders of adding the same terms agree far more closely than this.


class _WeakFirst(NamedTuple):
    """Each source's middle nodes, with the least term for its work first, and two running totals over all."""

    rows: Rows
    entries_before: Array
    terms_before: Array  # Each term is in the unit of its source. Integers keep the differences exact.
    unit: Array


class StrongPaths(AlongSteps):
    """Its tiles have no scores. Each pair is scored by itself, so its bits do not depend on the rounds."""

    def __init__(
        self, allowed: Allowed, bounds: Bounds, score: Score, limit: int, ties_by_order: bool
    ) -> None:
        super().__init__(allowed, bounds, score, limit, ties_by_order)
        self._length = limit

    @staticmethod
    def applies(allowed: Allowed, bounds: Bounds, limit: int) -> bool:
        batch, tuning = allowed.batch, allowed.device.tuning.topk
        if not (bounds.steps and bounds.steps.has_values and bounds.is_sum and bounds.reach == 2):
            return False
        if bounds.steps.sum.combine != "product":  # Otherwise one strong link makes a strong path.
            return False
        # A few sources would not repay the preparation, nor a long list the scoring of its pairs.
        is_short = allowed.one_list and limit * tuning.links_per_strong_pair <= batch.n_links
        return is_short and allowed.selection.sources is None and allowed.selection.targets is None

    def floor(self, sources: Array) -> float:
        allowed, xp, top = self.allowed, self.allowed.device.xp, self._length
        if sources.size < allowed.sources.size:  # The seeds would be those of other sources.
            return 0
        n_seeds = 1 << (2 * SEEDS_PER_PLACE * top).bit_length()  # Many of them are linked or come twice.
        seeds = self._allowed_tile(*_strongest_pairs(allowed.batch, self._paths, n_seeds))
        if seeds.size < top:
            return 0
        scores = self._score(seeds.map_arrays(lambda ends: ends[: SEEDS_PER_PLACE * top]))
        floor = float(xp.partition(scores, scores.size - top)[scores.size - top])
        # A wide tie is settled by node order, in short rounds. A long first round would score all of it.
        return floor if int(tied(scores, floor).sum()) <= max(top // 4, 1) else 0

    def tiles(self, sources: Array, thresholds: Thresholds) -> Iterator[Links]:
        others = [sources]
        if (least := thresholds(sources)) is not None and float(least.min()) > 0:
            others = []
            yield from self._from_strong_rows(sources, least, others)
        if (sources := self.allowed.device.xp.concatenate(others)).size:
            for tile in super().tiles(sources, thresholds):
                yield self._with_a_chance(tile, 0)

    def _from_strong_rows(self, sources: Array, least: Array, others: list[Array]) -> Iterator[Links]:
        """Yield the sources' candidates, and append to `others` the sources that this way does not suit."""
        batch, device, xp = self.allowed.batch, self.allowed.device, self.allowed.device.xp
        rows, entries, terms, unit = _weak_first(batch, self._paths, self._in_layers)
        first, stop, unit = rows.start.take(sources), rows.start.take(sources + 1), unit.take(sources)
        allowance = (xp.minimum(WEAK_SHARE * least, 2 * UNITS * unit) / unit).astype(np.int64)
        strong = xp.minimum(xp.searchsorted(terms, terms.take(first) + allowance, side="right") - 1, stop)
        unread, needed = xp.empty(batch.n_nodes), xp.empty(batch.n_nodes)
        unread[sources] = weak = (terms.take(strong) - terms.take(first)) * unit
        needed[sources] = least * (1 - ROUNDING) - weak
        is_long = entries.take(stop) - entries.take(strong) > MOST_READ * (stop - first).astype(np.int64)
        others.append(sources[is_long])
        n_read = ((stop - strong) * ~is_long).astype(np.int32)
        via = SumLists(sources, strong, n_read, rows.neighbors, rows.values)
        step = self._step(TargetFilter.of(self.allowed), 1)._replace(hubs=Hubs())
        for lists, _ in sums_above(step, Paths(sources, via), self.pairs_per_tile, needed.take):
            is_crowded = lists.count // MOST_SCORED > batch.degree.take(lists.sources)
            others.append(lists.sources[is_crowded])
            tile = lists._replace(count=lists.count * ~is_crowded).links(device)
            yield self._with_a_chance(tile, unread.take(tile.a))

    def _with_a_chance(self, tile: Links, unread: Array | float) -> Links:
        """Drop the tile's sums, and the pairs that `unread` could not lift to a whole list of the others."""
        xp, beaten = self.allowed.device.xp, tile.size - self._length
        if beaten > 0:
            least = xp.partition(tile.score, beaten)[beaten] * (1 - ROUNDING)
            tile = tile.take(xp.flatnonzero(tile.score + unread >= least))
        return tile._replace(keys=())


@cached
def _weak_first(batch: GraphBatch, paths: StepPaths, in_layers: bool) -> _WeakFirst:
    device, xp = batch.device, batch.device.xp
    rows = layered_rows(batch, paths)[0] if in_layers else step_rows(batch, paths, 1, True)
    first, source = rows.first, row_of_entry(device, rows.first)
    terms = greatest_terms(xp, rows, first.neighbors, first.values)
    lengths = xp.diff(rows.last.start).take(first.neighbors)
    order = xp.argsort((source.astype(np.int64) << 32) - falling(terms / (lengths + ROW_WORK)))
    unit = xp.maximum(segment_sums(device, first.start, terms) / UNITS, 1e-300)
    totals = xp.zeros((2, order.size + 1), dtype=np.int64)
    totals[0, 1:] = xp.cumsum(lengths.take(order), dtype=np.int64)
    totals[1, 1:] = xp.cumsum((terms / unit.take(source)).astype(np.int64).take(order) + 1)
    in_order = Rows(first.start, first.neighbors.take(order), first.values.take(order))
    return _WeakFirst(in_order, totals[0], totals[1], unit)


@cached
def _strongest_pairs(batch: GraphBatch, paths: StepPaths, count: int) -> tuple[Array, Array]:
    """Return the distinct ends of `count` strong paths, the strongest first.

    Each path takes the best link of its middle node. Its ends ascend, unless they are those of an arc.
    """
    device, xp, rows = batch.device, batch.device.xp, step_rows(batch, paths, 1, True)
    assert rows.greatest is not None
    first, last, middle = rows.first, rows.last, row_of_entry(device, rows.last)
    best_links = xp.flatnonzero(last.values == rows.greatest.take(middle))
    best_target = xp.zeros(batch.n_nodes, dtype=np.int32)
    xp.maximum.at(best_target, middle.take(best_links), last.neighbors.take(best_links))
    a, b = row_of_entry(device, first), best_target.take(first.neighbors)
    losses = -greatest_terms(xp, rows, first.neighbors, first.values) * (a != b)
    taken = xp.argpartition(losses, count)[:count] if count < a.size else xp.arange(a.size)
    taken = taken.take(xp.argsort(losses.take(taken)))
    a, b = a.take(taken), b.take(taken)
    keys = a.astype(np.int64) << 32 | b if batch.directed else pair_keys(xp, a, b)
    keys = keys.take(xp.sort(xp.unique(keys, return_index=True)[1]))
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)
