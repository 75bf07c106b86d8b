"""What the top-k search knows of an index that sums over links with values or direction."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpulink.caching import cached
from gpulink.counts.steps import Combine, Step, StepSum, with_ones
from gpulink.device import Array, Device, Rows
from gpulink.device.segments import segment_of_item, segment_sums
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.spec import Divisor, IndexSpec, StepScore


@dataclass(frozen=True, eq=False)
class StepPaths:
    """A `StepScore` on one graph. Unlike that, it can be the key under which the graph caches its tables."""

    score: StepScore

    @property
    def sum(self) -> StepSum:
        return self.score.sum

    @property
    def has_values(self) -> bool:
        return self.sum.combine == "sum" or any(step.forward.values is not None for step in self.sum.steps)


@cached
def step_paths(
    batch: GraphBatch, spec: IndexSpec, parameters: tuple[tuple[str, Any], ...]
) -> StepPaths | None:
    """Return the entry's score in a form that the search can bound, or None if it has no such form."""
    assert spec.step_score is not None
    paths = StepPaths(spec.step_score(batch, **dict(parameters)))
    divisor, total = paths.score.divisor, paths.sum
    if divisor is None:
        return paths
    if divisor == Divisor(product=divisor.product) and total.combine == "product":
        return StepPaths(_with_ends_divided(batch.device, paths.score))
    # The bounds on a ratio suppose that its sum is at most the size of either end.
    is_overlap = len(total.steps) == 2 and total.inner_factors[0] is None and not divisor.product
    return paths if is_overlap and (total.combine == "min" or not paths.has_values) else None


def _with_ends_divided(device: Device, score: StepScore) -> StepScore:
    """Return a cosine as a plain sum, by dividing its first and last links by the sizes of their ends."""
    assert score.sizes is not None and score.divisor is not None
    of_a, of_b = (device.xp.where(sizes > 0, sizes, 1.0) for sizes in score.sizes)
    first, *inner, last = score.sum.steps

    def rows_divided(step: Step, sizes: Array) -> Step:
        forward, backward = (with_ones(device, rows) for rows in step)
        return Step(
            forward._replace(values=forward.values / sizes.take(row_of_entry(device, forward))),
            backward._replace(values=backward.values / sizes.take(backward.neighbors)),
        )

    first, last = rows_divided(first, score.divisor.product * of_a), rows_divided(last.reversed(), of_b)
    return StepScore(score.sum._replace(steps=(first, *inner, last.reversed())))


def row_of_entry(device: Device, rows: Rows) -> Array:
    return segment_of_item(device, rows.start, rows.neighbors.size)


def row_maxima(device: Device, rows: Rows) -> Array:
    """Return the greatest value of each row, or 0 for an empty one. No value may be negative."""
    xp = device.xp
    if rows.values is None:
        return (xp.diff(rows.start) > 0).astype(np.float64)
    # Such floats have the order of their bits, and an atomic maximum of integers is exact on any device.
    greatest = xp.zeros(rows.start.size - 1, dtype=np.uint64)
    xp.maximum.at(greatest, row_of_entry(device, rows), rows.values.view(np.uint64))
    return greatest.view(np.float64)


def combined(xp: Any, combine: Combine, first: Array, last: Array) -> Array:
    return {"product": xp.multiply, "sum": xp.add, "min": xp.minimum}[combine](first, last)


@cached
def greatest_sums(batch: GraphBatch, paths: StepPaths) -> Array:
    """Return for each source the sum that a target would have if it got the best last link of every path."""
    device, xp, total = batch.device, batch.device.xp, paths.sum
    ahead = row_maxima(device, total.steps[-1].forward)
    for step, factors in zip(total.steps[-2::-1], total.inner_factors[::-1], strict=True):
        rows = with_ones(device, step.forward)
        best = ahead.take(rows.neighbors)
        if len(total.steps) == 2 and total.is_symmetric and step.forward.values is not None:
            best = _best_of_the_others(device, rows, ahead)
        terms = combined(xp, total.combine, rows.values, best) * (best > 0)
        terms = terms if factors is None else terms * factors.take(rows.neighbors)
        ahead = segment_sums(device, rows.start, terms)
    return ahead


def _best_of_the_others(device: Device, rows: Rows, greatest: Array) -> Array:
    """Return for each entry a-u of a symmetric matrix the greatest value of u's other links."""
    xp = device.xp
    is_greatest = rows.values == greatest.take(row_of_entry(device, rows))
    runner_up = row_maxima(device, rows._replace(values=rows.values * ~is_greatest))
    is_shared = segment_sums(device, rows.start, is_greatest.astype(np.float64)) > 1
    runner_up, best = xp.where(is_shared, greatest, runner_up), greatest.take(rows.neighbors)
    return xp.where(rows.values == best, runner_up.take(rows.neighbors), best)
