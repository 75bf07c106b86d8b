"""Entries of an inverse by factorisation: elimination of low degrees, then a dense core."""

from __future__ import annotations

import numpy as np

from gpulink.counts.sources import SourcedPairs
from gpulink.device import Array, Device
from gpulink.device.dense import invert_definite
from gpulink.graph.batch import GraphBatch
from gpulink.solvers.blocks import block_bytes
from gpulink.solvers.elimination import eliminate, in_plan_order, plan_elimination


class DenseInverse:
    """An inverse, or any other matrix of scores, that is held in full."""

    def __init__(self, matrix: Array) -> None:
        self._matrix = matrix
        self.nbytes: int = matrix.nbytes

    def entries(self, graph: GraphBatch, a: Array, b: Array) -> Array:
        return self._matrix.reshape(-1).take(a.astype(np.int64) * len(self._matrix) + b)

    def rows(self, sources: Array) -> Array:
        return self._matrix.take(sources, axis=0)

    def row_sums(self) -> Array:
        return self._matrix.sum(axis=1)


class FactoredInverse:
    """The inverse of diag(diagonal) - coupling·A, held as the factors of the graph's elimination plan.

    It is kept on its graph, so it must not refer to it: `entries` is given the graph again.
    """

    def __init__(
        self, graph: GraphBatch, diagonal: Array, coupling: float, weights: Array | None = None
    ) -> None:
        device, plan = graph.device, plan_elimination(graph)
        adjacency = plan.adjacency if weights is None else in_plan_order(graph, plan, weights)
        factors = eliminate(plan, adjacency, device.to_host(diagonal), coupling)
        coupled = factors.core_coupling.tocoo()
        rows, columns = (device.asarray(end) for end in coupled.coords)
        core = dense_matrix(
            device, device.asarray(factors.core_diagonal), rows, columns, device.asarray(-coupled.data)
        )
        self._device, self._n_nodes = device, graph.n_nodes
        self._position = device.asarray(np.argsort(plan.order))
        self._factors = {
            "row_start": device.asarray(factors.multipliers.indptr, np.int64),
            "later": device.asarray(factors.multipliers.indices, np.int32),
            "multiplier": device.asarray(factors.multipliers.data),
            "pivot": device.asarray(factors.pivot),
            "round_start": device.asarray(plan.round_start),
            "core_inverse": invert_definite(device, core),
        }
        self.nbytes: int = sum(array.nbytes for array in self._factors.values())

    def entries(self, graph: GraphBatch, a: Array, b: Array) -> Array:
        def work(sources: Array, slot: Array, target: Array) -> Array:
            wanted = slot.astype(np.int64) * graph.n_nodes + self._position.take(target)
            return self._rows_in_own_order(sources).reshape(-1).take(wanted)

        width = max(graph.device.threads, block_bytes(graph, 1) // (8 * graph.n_nodes))
        return SourcedPairs(graph, a, b).in_blocks(width, work)

    def rows(self, sources: Array) -> Array:
        return self._rows_in_own_order(sources).take(self._position, axis=1)

    def _rows_in_own_order(self, sources: Array) -> Array:
        xp = self._device.xp
        vectors = xp.zeros((sources.size, self._n_nodes))
        vectors[xp.arange(sources.size), self._position[sources]] = 1
        self._solve(vectors)
        return vectors

    def row_sums(self) -> Array:
        return self.times(1.0)

    def times(self, vector: Array | float) -> Array:
        vectors = self._device.xp.empty((1, self._n_nodes))
        vectors[0][self._position] = vector
        self._solve(vectors)
        return vectors[0][self._position]

    def _solve(self, vectors: Array) -> None:
        self._device.launch(
            "substitute",
            len(vectors),
            lanes=128,
            core_right_side=len(self._factors["core_inverse"]),
            **self._factors,
            vectors=vectors,
            n_rounds=self._factors["round_start"].size - 1,
            n_nodes=self._n_nodes,
        )


DirectInverse = DenseInverse | FactoredInverse


def factorise(
    graph: GraphBatch, diagonal: Array, coupling: float, weights: Array | None = None
) -> DirectInverse:
    """Return the inverse of diag(diagonal) - coupling·A, which must be positive definite."""
    if plan_elimination(graph).core_size < graph.n_nodes:
        return FactoredInverse(graph, diagonal, coupling, weights)
    off_diagonal = -coupling if weights is None else -coupling * weights
    matrix = dense_matrix(graph.device, diagonal, graph.row_of_entry(), graph.neighbors, off_diagonal)
    return DenseInverse(invert_definite(graph.device, matrix))


def dense_matrix(
    device: Device, diagonal: Array, rows: Array, columns: Array, values: Array | float
) -> Array:
    matrix = device.xp.diag(diagonal)
    matrix.reshape(-1)[rows.astype(np.int64) * diagonal.size + columns] = values
    return matrix
