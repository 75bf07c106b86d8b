"""The inverse of diag(d) - c·A, which most global indexes reduce to, and the choice of its solver."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass

import numpy as np

from gpulink.caching import cached_for_call
from gpulink.device import Array
from gpulink.device.dense import inversion_seconds
from gpulink.errors import InputError
from gpulink.graph.batch import GraphBatch
from gpulink.progress import set_up
from gpulink.solvers import without_tiny
from gpulink.solvers.blocks import TILE
from gpulink.solvers.direct import DirectInverse, factorise
from gpulink.solvers.elimination import plan_elimination, quick_plan
from gpulink.solvers.iterative import IterativeInverse, NotConverged
from gpulink.solvers.keeping import can_keep, keep
from gpulink.solvers.relaxation import USUAL_SWEEPS, Relaxation, prepare_relaxation

USUAL_ITERATIONS = 50  # Iterating is not tried unless there is time for this many.
MOST_ITERATIONS = 20_000
PLANNING_SECONDS_PER_LINK = 3e-6  # for `plan_elimination`
SWEEPS_PER_ITERATION = 3  # So many sweeps of relaxation take as long as one step of conjugate gradients.
ROWS_WORTH_A_PLAN = 2000  # Sweeping fewer rows takes no longer than a slow plan, which may be of no use.
QUICK_SECONDS = 0.5  # If inverting the matrix or its core is this quick, iterating is not tried.

Request = Callable[[DirectInverse | IterativeInverse], Array]


@dataclass
class _Effort:
    """What the current public call has done with one matrix."""

    iterating_seconds: float = 0.0  # This is estimated from the work done, and never read from a clock.
    factorised: bool = False


@cached_for_call
def effort_on(graph: GraphBatch, key: Hashable) -> _Effort:
    return _Effort()


def _quick_to_factorise(graph: GraphBatch) -> bool:
    if inversion_seconds(graph.device, graph.n_nodes) <= QUICK_SECONDS:
        return True
    plan = quick_plan(graph)
    return plan is not None and inversion_seconds(graph.device, plan.core_size) <= QUICK_SECONDS


def seconds_per_column(graph: GraphBatch) -> float:
    """Estimate the time of one iteration on one vector."""
    return (2 * graph.n_links + 8 * graph.n_nodes) / graph.device.tuning.solvers.sparse_reads_per_second


class Inverse:
    """The inverse of a positive definite diag(diagonal) - coupling·A. `key` names it among the graph's.

    `weights` has a value for each entry of the adjacency A. With None, they are all 1.

    A graph that is quick to factorise always is. On any other, a public call iterates until that has cost as
    much as factorising would. From then on it factorises, if the core fits in memory. The two methods round
    differently, so a factorisation that an earlier call left on the graph does not influence the choice: it
    only saves the time of making it again.
    """

    def __init__(
        self, graph: GraphBatch, key: Hashable, diagonal: Array, coupling: float, weights: Array | None = None
    ) -> None:
        self._graph = graph
        self._key = key
        self._system = (graph, diagonal, coupling, weights)
        self._effort = effort_on(graph, key)

    def entries(self, a: Array, b: Array) -> Array:
        """Return the entries at (a, b). They are exactly 0 across components."""
        xp = self._graph.device.xp

        def n_sources() -> int:
            return min(int(xp.count_nonzero(xp.bincount(end))) for end in (a, b))

        return without_tiny(self._solve(lambda solver: solver.entries(self._graph, a, b), n_sources))

    def row_sums(self) -> Array:
        return self._solve(lambda solver: solver.row_sums(), lambda: 1)

    def factorises_rows(self, n_sources: int) -> bool:
        """Return whether factorising is the quicker way to get this many whole rows."""
        graph = self._graph
        if not self._effort.factorised and not _quick_to_factorise(graph):
            sweeping = USUAL_SWEEPS * n_sources * seconds_per_column(graph) / SWEEPS_PER_ITERATION
            may_plan = n_sources >= ROWS_WORTH_A_PLAN or quick_plan(graph) is not None
            return may_plan and sweeping > self._dense_seconds()
        return self._dense_seconds() < math.inf

    def relaxation(self) -> Relaxation | None:
        """Return what solves for whole rows without factorising, or None if it would converge slowly."""
        with set_up():
            return prepare_relaxation(*self._system)

    def factorisation(self) -> DirectInverse:
        self._effort.factorised = True
        try:
            return keep(self._graph, self._key, self._dense_bytes(), lambda: factorise(*self._system))
        except np.linalg.LinAlgError:
            raise InputError("an index's matrix is singular on this graph: change its parameter") from None

    def _solve(self, request: Request, n_sources: Callable[[], int]) -> Array:
        graph = self._graph
        if not self._effort.factorised and not _quick_to_factorise(graph):
            # For a few sources, iterating is quicker even than finding out what factorising would cost.
            answer = self._iterate_within(PLANNING_SECONDS_PER_LINK * graph.n_links, request, n_sources())
            if answer is None and self._dense_seconds() < math.inf:
                answer = self._iterate_within(self._dense_seconds(), request, n_sources())
            if answer is not None:
                return answer
        if self._dense_seconds() == math.inf:
            return request(IterativeInverse(*self._system, MOST_ITERATIONS))
        return request(self.factorisation())

    def _iterate_within(self, seconds: float, request: Request, n_sources: int) -> Array | None:
        """Answer by iterating, or return None if this call's iterations would then exceed `seconds`."""
        graph, effort = self._graph, self._effort
        per_column = seconds_per_column(graph)
        iterations = int((seconds - effort.iterating_seconds) / (max(n_sources, TILE) * per_column))
        if iterations < USUAL_ITERATIONS:
            return None
        solver = IterativeInverse(*self._system, min(iterations, MOST_ITERATIONS))
        try:
            with set_up():  # The time allowed is spent once, however many requests follow.
                return request(solver)
        except NotConverged:
            return None
        finally:
            effort.iterating_seconds += solver.columns_iterated * per_column

    def _dense_bytes(self) -> int:
        return 8 * plan_elimination(self._graph).core_size ** 2

    def _dense_seconds(self) -> float:
        """Estimate the time to invert the core, which is infinite if the core does not fit in memory."""
        if not can_keep(self._graph, self._key, self._dense_bytes()):
            return math.inf
        return inversion_seconds(self._graph.device, plan_elimination(self._graph).core_size)


@dataclass(frozen=True)
class ScaledInverse:
    """The scores of an index that multiplies each entry of an inverse by a number from the pair's ends."""

    inverse: Inverse
    factor: Array | None = None  # A positive number for each node. With None, the entries are the scores.
    adds_factors: bool = False  # Whether the number is the sum of the ends' factors, and not their product.
    by_source: bool = False  # Whether the number is just the first end's factor.

    def scale(self, a: Array, b: Array) -> Array | float:
        if self.factor is None:
            return 1.0
        if self.by_source:
            return self.factor.take(a)
        of_a, of_b = self.factor.take(a), self.factor.take(b)
        return of_a + of_b if self.adds_factors else of_a * of_b

    def greatest_score(self, a: Array, entries: Array) -> Array:
        """Return for each node in `a` a score that none of its pairs exceeds, if its row were `entries`."""
        if self.factor is None or self.by_source:
            return self.scale(a, a) * entries.max()
        of_a, greatest = self.factor.take(a), (self.factor * entries).max()
        return of_a * entries.max() + greatest if self.adds_factors else of_a * greatest

    def scores(self, a: Array, b: Array) -> Array:
        return self.scale(a, b) * self.inverse.entries(a, b)
