"""Sums over the paths of two or three steps between given pairs, for links with values or direction.

    two steps:    S[a, b] = Σ_u combine(L[a, u], R[u, b]) · f[u]
    three steps:  S[a, b] = Σ_uv L[a, u] · f[u] · M[u, v] · g[v] · R[v, b], over simple paths

Weights and decays are the matrices' values, and direction is the choice of the matrices. The sums are in
floating point and have no negative terms, so each keeps its relative accuracy whatever the values' range.
"""

from __future__ import annotations

from typing import Literal, NamedTuple

import numpy as np

from gpulink.counts.common import launch_common
from gpulink.counts.linked import many_linked, some_pairs, walks_on_own_link, without_own_link
from gpulink.counts.nodes import two_step_volume
from gpulink.counts.pairs import PairCounts
from gpulink.counts.walk_plan import WalkPlan, launches, plan_from_first_ends, plan_walks, task_arguments
from gpulink.device import Array, Device, Rows
from gpulink.graph.batch import GraphBatch
from gpulink.progress import progress

SMALLEST_SUM = 1e-280  # Smaller sums are given as 0. See kernels/pairs/smallest_sum.cuh.
VARIANTS = {"one": 0, "product": 1, "sum": 2, "min": 3}  # Combine in kernels/pairs/common_sums.cuh

Combine = Literal["product", "sum", "min"]


class Step(NamedTuple):
    """A matrix and its transpose. Each entry is a link of the graph, and no value is negative."""

    forward: Rows
    backward: Rows

    @classmethod
    def symmetric(cls, rows: Rows) -> Step:
        return cls(rows, rows)

    def reversed(self) -> Step:
        return Step(self.backward, self.forward)


def arc_step(batch: GraphBatch, way: str) -> Step:
    """Return the step along an arc, for "o", or against one, for "i"."""
    along = Step(batch.out, batch.into)
    return along if way == "o" else along.reversed()


def with_ones(device: Device, rows: Rows) -> Rows:
    """Return the rows with their values, or with values of 1 if they have none."""
    return rows._replace(values=device.xp.ones(rows.neighbors.size)) if rows.values is None else rows


class StepSum(NamedTuple):
    """One of the sums that this module describes. An entry without a value counts as 1."""

    steps: tuple[Step, ...]  # Two or three, in order from a to b.
    factors: tuple[Array | None, ...] = ()  # For each inner node, None or a float64 array over all nodes.
    combine: Combine = "product"  # Three steps always take the product.

    @property
    def inner_factors(self) -> tuple[Array | None, ...]:
        """`factors`, with None for each inner node if they were left out."""
        return self.factors or (None,) * (len(self.steps) - 1)

    def reversed(self) -> StepSum:
        """Return the sum that gives the pair (b, a) what this one gives (a, b)."""
        steps = tuple(step.reversed() for step in self.steps[::-1])
        return StepSum(steps, self.factors[::-1], self.combine)

    def with_values(self, device: Device) -> StepSum:
        """Return the same sum with a value for every entry."""
        steps = (Step(*(with_ones(device, rows) for rows in step)) for step in self.steps)
        return self._replace(steps=tuple(steps))

    @property
    def is_symmetric(self) -> bool:
        """Whether it is made of the same arrays when it is read from b to a."""
        own, turned = (
            [*one.factors, *(array for step in one.steps for array in step.forward)]
            for one in (self, self.reversed())
        )
        return all(x is y for x, y in zip(own, turned, strict=True))


def sum_steps(batch: GraphBatch, a: Array, b: Array, total: StepSum) -> Array:
    """Return the sum for each pair. `a` and `b` are valid int32 ids, as for `PairCounts`."""
    return sums_of(PairCounts(batch, a, b), total)


def sums_of(pairs: PairCounts, total: StepSum) -> Array:
    """Like `sum_steps`, but sums of three steps over the same pairs share their plan."""
    if pairs.size == 0:
        return pairs.xp.empty(0)
    symmetric, total = total.is_symmetric, _with_all_values_or_none(pairs, total)
    if len(total.steps) == 2:
        return _two_steps(pairs, total, symmetric)
    if symmetric:
        return _symmetric_three_steps(pairs, total)
    # As in plan_walks.cu, the source is the end whose work it pays most to share.
    batch, sums = pairs.batch, pairs.xp.empty(pairs.size)
    of_a, of_b = (two_step_volume(batch).take(end) * batch.degree.take(end) for end in (pairs.a, pairs.b))
    ways = (of_a >= of_b, pairs.a, pairs.b, total), (of_a < of_b, pairs.b, pairs.a, total.reversed())
    with progress("counting", pairs.size) as bar:
        for chosen, source, target, from_source in ways:
            if (rows := pairs.xp.flatnonzero(chosen)).size:
                some = PairCounts(batch, source.take(rows), target.take(rows))
                with bar.step(rows.size):
                    sums[rows] = _three_steps(some, plan_from_first_ends(some), from_source)
    return sums


def _symmetric_three_steps(pairs: PairCounts, total: StepSum) -> Array:
    def one_by_one(some: PairCounts) -> Array:
        return _three_steps(some, plan_walks(some, True), total)

    batch, xp, rows = pairs.batch, pairs.xp, total.steps[0].forward
    on_links = rows.neighbors is batch.neighbors and rows.values is not None
    if not on_links or total.steps[1].forward is not rows or (linked := many_linked(pairs)) is None:
        return one_by_one(pairs)
    factors = xp.ones(batch.n_nodes) if total.inner_factors[0] is None else total.inner_factors[0]
    own = xp.zeros(pairs.size)
    own[linked] = walks_on_own_link(some_pairs(pairs, linked), rows, factors)
    return without_own_link(pairs, _three_steps(pairs, plan_walks(pairs, False), total), own, one_by_one)


def _with_all_values_or_none(pairs: PairCounts, total: StepSum) -> StepSum:
    """The kernels are compiled for these two cases only."""
    if total.combine != "sum" and all(step.forward.values is None for step in total.steps):
        return total
    return total.with_values(pairs.device)


def _two_steps(pairs: PairCounts, total: StepSum, symmetric: bool) -> Array:
    (first, last), sums = total.steps, pairs.xp.empty(pairs.size, dtype=np.float64)
    arguments = {
        "graph": first.forward,
        "last_rows": last.backward,
        "is_symmetric": symmetric,
        "factors": total.inner_factors[0],
        "variant": VARIANTS["one" if first.forward.values is None else total.combine],
        "a": pairs.a,
        "b": pairs.b,
        "counts": None,
        "first_sums": sums,
        "second_sums": None,
    }
    launch_common(pairs.batch, "combined", arguments)
    return sums


def _three_steps(pairs: PairCounts, plan: WalkPlan, total: StepSum) -> Array:
    (first, middle, last), sums = total.steps, pairs.xp.empty(pairs.size, dtype=np.float64)
    arguments = {
        "graph": first.forward,
        "middle": middle.forward,
        "middle_back": middle.backward,
        "last_back": last.backward,
        "factors": total.inner_factors[0],
        "last_factors": total.inner_factors[1],
        "volume": two_step_volume(pairs.batch),
        "reads_per_tally": pairs.device.tuning.pairs.reads_per_tally,
        "variant": int(first.forward.values is not None),
        "counts": None,
        "sums": sums,
        **task_arguments(pairs, plan),
    }
    for n_tasks, launch in launches(pairs, plan, cell_bytes=0):
        slots = launch.pop("walks_through")
        pairs.device.launch(
            "three_step_sums", n_tasks, first_sums=slots, second_sums=slots, **launch, **arguments
        )
    return sums
