"""The inverse of diag(d) - c·A, which the solved indexes come down to, by whichever method is cheaper."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from gpulink.device import Array
from gpulink.device.dense import work_rates
from gpulink.errors import InputError
from gpulink.graph.batch import GraphBatch
from gpulink.progress import set_up
from gpulink.solvers import SMALLEST
from gpulink.solvers.blocks import TILE
from gpulink.solvers.direct import factorise
from gpulink.solvers.elimination import plan_elimination
from gpulink.solvers.iterative import IterativeInverse, NotConverged
from gpulink.solvers.keeping import dense_fits, keep, kept_on

USUAL_ITERATIONS = 50
MOST_ITERATIONS = 20_000
PLANNING_SECONDS_PER_LINK = 3e-6
QUICK_SECONDS = 0.5  # a factorisation this quick is always made


class Inverse:
    """Of a positive definite diag(diagonal) - coupling·A. `key` tells it from the graph's other matrices.

    It iterates until that has cost, over all calls, as much as factorising would; from then on it
    factorises, if the core fits.
    """

    def __init__(self, graph: GraphBatch, key: Hashable, diagonal: Array, coupling: float) -> None:
        self._graph = graph
        self._key = key
        self._system = (graph, diagonal, coupling)

    def entries(self, a: Array, b: Array) -> Array:
        """Exactly 0 across components."""
        xp = self._graph.device.xp

        def n_sources() -> int:
            return min(int(xp.count_nonzero(xp.bincount(end))) for end in (a, b))

        return without_tiny(self._solve(lambda solver: solver.entries(a, b), n_sources))

    def row_sums(self) -> Array:
        return self._solve(lambda solver: solver.row_sums(), lambda: 1)

    def _solve(self, ask: Callable[[Any], Array], n_sources: Callable[[], int]) -> Array:
        graph, device = self._graph, self._graph.device
        if (factorised := kept_on(graph).get(self._key)) is not None:
            return ask(factorised)
        if graph.n_nodes**3 / work_rates(device)[0] > QUICK_SECONDS:
            # Even finding out what factorising would cost is dearer than iterating for a few nodes.
            answer = self._iterated(ask, n_sources(), PLANNING_SECONDS_PER_LINK * graph.n_links)
            if answer is None and self._dense_seconds() < math.inf:
                answer = self._iterated(ask, n_sources(), self._dense_seconds())
            if answer is not None:
                return answer
        if self._dense_seconds() == math.inf:
            return ask(IterativeInverse(*self._system, MOST_ITERATIONS))
        try:
            return ask(keep(graph, self._key, self._dense_bytes(), lambda: factorise(*self._system)))
        except np.linalg.LinAlgError:
            raise InputError("an index's matrix is singular on this graph: change its parameter") from None

    def _iterated(self, ask: Callable[[Any], Array], n_sources: int, allowed_seconds: float) -> Array | None:
        """None if that would take this matrix's iterations, so far and now, past the time allowed."""
        graph = self._graph
        spent: dict[Hashable, float] = graph.cached("seconds of iterating", lambda: defaultdict(float))
        per_column = (2 * graph.n_links + 8 * graph.n_nodes) / work_rates(graph.device)[1]
        iterations = int((allowed_seconds - spent[self._key]) / (max(n_sources, TILE) * per_column))
        if iterations < USUAL_ITERATIONS:
            return None
        solver = IterativeInverse(*self._system, min(iterations, MOST_ITERATIONS))
        try:
            with set_up():  # the time allowed is spent once, however many calls there are
                return ask(solver)
        except NotConverged:
            return None
        finally:
            spent[self._key] += solver.columns_iterated * per_column

    def _dense_bytes(self) -> int:
        return 8 * plan_elimination(self._graph).core_size ** 2

    def _dense_seconds(self) -> float:
        """Infinite if the core does not fit."""
        device = self._graph.device
        if not dense_fits(device, self._dense_bytes()):
            return math.inf
        return plan_elimination(self._graph).core_size ** 3 / work_rates(device)[0]


def without_tiny(values: Array) -> Array:
    values *= abs(values) >= SMALLEST
    return values
