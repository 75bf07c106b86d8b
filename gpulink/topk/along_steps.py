"""The candidates of an index whose steps have values or direction. It follows paths as nearby.py does."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property

from gpulink.caching import cached
from gpulink.counts.steps import SMALLEST_SUM, with_ones
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.bounds import Bounds
from gpulink.indexes.step_bounds import StepPaths, row_maxima
from gpulink.topk.candidates import Thresholds
from gpulink.topk.hubs import Hubs, hubs_for, hubs_pay
from gpulink.topk.layers import layered
from gpulink.topk.nearby import Nearby, Score
from gpulink.topk.selection import Allowed, Links
from gpulink.topk.step import NodeFactors, Step, StepRows, TargetFilter, tabulated

SMALLEST_PART = (
    1e-295  # A sum over the first two of three links is kept from here, since the third may raise it.
)
# Looking a target up is slower where links have values, so skipping pays only with this many times the paths.
LAYERS_COST = 5
FLOAT_WORK = 2  # A source takes this many times as long if its sums are floats.


class AlongSteps(Nearby):
    """With `in_floats`, the sums are floats even if no link has a value. Integer sums are quicker."""

    def __init__(
        self,
        allowed: Allowed,
        bounds: Bounds,
        score: Score,
        limit: int | None,
        ties_by_order: bool,
        in_floats: bool = False,
    ) -> None:
        super().__init__(allowed, bounds, score, limit, ties_by_order)
        assert bounds.steps is not None
        self._paths = bounds.steps
        self._in_floats = in_floats or self._paths.has_values

    def work(self, sources: Array) -> Array:
        return super().work(sources) * (FLOAT_WORK if self._in_floats else 1)

    def _step(self, target_filter: TargetFilter, steps_left: int) -> Step:
        batch, position = self.allowed.batch, self._bounds.reach - steps_left
        rows, hubs = step_rows(batch, self._paths, position, self._in_floats), Hubs()
        if self._skips and not self._in_floats:
            hubs = hubs_for(batch, self._n_paths, self._paths)
        elif self._in_layers:
            rows, hubs = layered_rows(batch, self._paths)
        return Step(batch, None, hubs, target_filter, True, self._bounds.is_sum, rows, self.allowed.known)

    @property
    def _in_layers(self) -> bool:
        batch = self.allowed.batch
        return self._skips and self._paths.has_values and hubs_pay(batch, self._n_paths / LAYERS_COST)

    def _with_scores(self, tile: Links, always: bool = False) -> Links:
        scores = self._paths.score.divide(self.allowed.device.xp, tile.score, tile.a, tile.b)
        return tile._replace(keys=(scores,))

    def _score_undecided(self, sources: Array, thresholds: Thresholds) -> Iterator[Links]:
        """Floats are precise enough for any source, and the caller can rank ties that form a chain."""
        if sources.size:
            yield from self._unranked.tiles(sources, thresholds)

    @cached_property
    def _unranked(self) -> AlongSteps:
        return AlongSteps(self.allowed, self._bounds, self._score, self._limit, False, in_floats=True)


@cached
def step_rows(batch: GraphBatch, paths: StepPaths, position: int, in_floats: bool) -> StepRows:
    """Return the matrices for the step that adds link number `position`, where the first link is number 0."""
    device, total = batch.device, paths.sum
    first, last = total.steps[0].forward, total.steps[position].forward
    factors, sizes = total.inner_factors[position - 1], paths.score.sizes or (None, None)
    if in_floats:
        first, last = with_ones(device, first), with_ones(device, last)
        least_sum = SMALLEST_SUM if position == len(total.steps) - 1 else SMALLEST_PART
        greatest = row_maxima(device, last)
        return StepRows(
            first, last, NodeFactors(factors), math.inf, sizes, greatest, total.combine, least_sum
        )
    lengths = device.xp.diff(last.start)
    # A node whose row is empty is on no path, so its factor would only loosen the bounds.
    table = NodeFactors() if factors is None else tabulated(batch, factors * (lengths > 0), lengths)
    earlier = step_rows(batch, paths, position - 1, False).least_term if position > 1 else math.inf
    rounded = [least for least in (earlier, table.least) if least < math.inf]
    return StepRows(first, last, table, math.prod(rounded) if rounded else math.inf, sizes)


@cached
def layered_rows(batch: GraphBatch, paths: StepPaths) -> tuple[StepRows, Hubs]:
    return layered(batch, step_rows(batch, paths, 1, True))
