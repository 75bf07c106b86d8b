"""Entries of an inverse by conjugate gradients, for graphs whose dense core would be too large.

An iterate reaches a node only through the nodes around it, so rounding errors there are as small as
the entries there. Iterating until the residual is small *relative to the smallest entry asked for*
gives even an entry of 1e-100 to the full tolerance.
"""

from __future__ import annotations

import numpy as np

from gpulink.counts.components import components
from gpulink.counts.sources import SourcedPairs
from gpulink.device import Array
from gpulink.errors import LimitError
from gpulink.graph.batch import GraphBatch
from gpulink.solvers import SMALLEST, TOLERANCE, blocks

RESIDUAL = TOLERANCE / 10  # relative to each entry asked for; the error is usually far below the residual
# Right-hand sides are this large, so that a residual can fall to SMALLEST and still be squared.
SCALE = 1e135


class NotConverged(LimitError):
    pass


class IterativeInverse:
    """The inverse of diag(diagonal) - coupling·A, which must be positive definite."""

    def __init__(
        self, graph: GraphBatch, diagonal: Array, coupling: float, weights: Array | None, most_iterations: int
    ) -> None:
        self.columns_iterated = 0
        self._most_iterations = most_iterations
        self._graph = graph
        self._rows = graph.pattern._replace(values=weights)
        self._diagonal = diagonal
        self._off_diagonal = graph.device.xp.full(graph.n_nodes, -coupling)

    def entries(self, graph: GraphBatch, a: Array, b: Array) -> Array:
        xp = graph.device.xp
        label = components(graph)
        joined = xp.flatnonzero(label[a] == label[b])
        values = xp.zeros(a.size)

        def work(sources: Array, slot: Array, target: Array) -> Array:
            return self._solve(blocks.unit_block(graph, sources, SCALE), slot, target)

        if joined.size:
            pairs = SourcedPairs(graph, a[joined], b[joined])
            values[joined] = pairs.in_blocks(blocks.block_width(graph, 3), work)
        return values

    def row_sums(self) -> Array:
        xp, n = self._graph.device.xp, self._graph.n_nodes
        ones = blocks.zero_block(self._graph, 1)
        ones[0, :, 0] = SCALE
        return self._solve(ones, xp.zeros(n, dtype=np.int32), xp.arange(n, dtype=np.int32))

    def _solve(self, residual: Array, column: Array, node: Array) -> Array:
        """Return the solution at (node, column) only. `residual` starts as the right-hand sides."""
        graph, xp = self._graph, self._graph.device.xp
        wanted = blocks.positions(graph, node, column)
        precondition = 1 / self._diagonal
        allowed = RESIDUAL * xp.sqrt(self._diagonal[node])  # in the preconditioner's norm
        floor = (RESIDUAL * SMALLEST * SCALE) ** 2
        direction, product = blocks.zeros_like(graph, residual), blocks.zeros_like(graph, residual)
        ones, momentum = xp.ones(len(residual) * blocks.TILE), xp.zeros(len(residual) * blocks.TILE)
        norm = blocks.update(graph, residual, ones, product, momentum, norm_scale=precondition)
        solution = xp.zeros(wanted.size)
        for _ in range(self._most_iterations):
            self.columns_iterated += ones.size
            blocks.update(graph, direction, momentum, residual, ones, scale=precondition)
            energy = blocks.multiply(
                graph,
                self._off_diagonal,
                direction,
                product,
                self._diagonal,
                direction,
                dot=True,
                rows=self._rows,
            )
            running = norm > floor
            step = xp.where(running, norm, 0) / xp.where(running, energy, 1)
            solution += step.take(column) * direction.reshape(-1).take(wanted)
            before = norm
            norm = blocks.update(graph, residual, ones, product, -step, norm_scale=precondition)
            momentum = xp.where(running, norm, 0) / xp.where(running, before, 1)
            remaining = xp.sqrt(xp.where(norm <= floor, 0, norm))
            if (remaining.take(column) <= allowed * abs(solution)).all():
                return solution / SCALE
        raise NotConverged(
            f"a solve on {graph.n_nodes:,} nodes did not converge to {TOLERANCE:g} in "
            f"{self._most_iterations:,} iterations: the matrix is too nearly singular"
        )
