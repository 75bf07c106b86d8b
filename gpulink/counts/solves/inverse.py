"""The inverse of diag(d) - c·A, which the solved indexes come down to, by whichever method is cheaper."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from typing import Any

import numpy as np

from gpulink.counts.solves import SMALLEST
from gpulink.counts.solves.direct import factorise
from gpulink.counts.solves.elimination import plan_elimination
from gpulink.counts.solves.iterative import IterativeInverse
from gpulink.counts.solves.keeping import dense_allowance, keep, kept_on
from gpulink.device import Array
from gpulink.device.dense import work_rates
from gpulink.errors import InputError
from gpulink.graph.batch import GraphBatch

USUAL_ITERATIONS = 50
QUICK_SECONDS = 0.5  # a factorisation this quick is always made: it cannot fail to converge


class Inverse:
    """Of a positive definite diag(diagonal) - coupling·A. `key` tells it from the graph's other matrices."""

    def __init__(self, graph: GraphBatch, key: Hashable, diagonal: Array, coupling: float) -> None:
        self._graph = graph
        self._key = key
        self._system = (graph, diagonal, coupling)

    def entries(self, a: Array, b: Array) -> Array:
        """Exactly 0 across components."""
        return without_tiny(self._solver(a, b).entries(a, b))

    def row_sums(self) -> Array:
        none = self._graph.device.xp.zeros(0, dtype=np.int32)
        return self._solver(none, none).row_sums()

    def _solver(self, a: Array, b: Array) -> Any:
        size = 8 * plan_elimination(self._graph).core_size ** 2
        if self._key not in kept_on(self._graph) and not self._factorising_pays(size, a, b):
            return IterativeInverse(*self._system)
        try:
            return keep(self._graph, self._key, size, lambda: factorise(*self._system))
        except np.linalg.LinAlgError:
            raise InputError(
                "the index's matrix is singular to working precision: change its parameter"
            ) from None

    def _factorising_pays(self, size: int, a: Array, b: Array) -> bool:
        """Once iterating would have cost as much, counting the calls so far."""
        graph, device = self._graph, self._graph.device
        if size > dense_allowance(device):
            return False
        flops, reads = work_rates(device)
        seconds = plan_elimination(graph).core_size ** 3 / flops
        if seconds < QUICK_SECONDS:
            return True
        solved: Counter[Hashable] = graph.cached("columns solved", Counter)
        solved[self._key] += min(device.xp.unique(a).size, device.xp.unique(b).size)
        iterating = solved[self._key] * USUAL_ITERATIONS * (2 * graph.n_links + 8 * graph.n_nodes) / reads
        return seconds < iterating and 1.2 * size < device.free_memory()


def without_tiny(values: Array) -> Array:
    values *= abs(values) >= SMALLEST
    return values
