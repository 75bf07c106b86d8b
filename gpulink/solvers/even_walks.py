"""(I - εA²)⁻¹A²: the walks of even length, damped. Off the diagonal it is (I - εA²)⁻¹/ε."""

from __future__ import annotations

import numpy as np

from gpulink.caching import cached
from gpulink.device import Array
from gpulink.device.dense import inversion_seconds, invert, invert_definite
from gpulink.errors import InputError
from gpulink.graph.batch import GraphBatch, Member
from gpulink.solvers import TOLERANCE, blocks, without_tiny
from gpulink.solvers.direct import DenseInverse
from gpulink.solvers.elimination import plan_elimination
from gpulink.solvers.inverse import Inverse
from gpulink.solvers.keeping import can_keep, keep
from gpulink.solvers.spectrum import converges, largest_eigenvalue

DENSE_COPIES = 3  # A, A², and A² by rows
# Below this, a dense inverse of A²'s size is quicker than eliminating on a graph of twice the nodes.
QUICK_SECONDS = 0.1


def require_even_walks_memory(graph: GraphBatch, epsilon: float | None) -> None:
    """Raise if the series diverges and its dense solve cannot fit. The default epsilon, None, converges."""
    if epsilon is not None and graph.n_links and not converges(graph, epsilon**0.5):
        n, limit = graph.n_nodes, largest_eigenvalue(graph) ** -2
        purpose = f"TSCN with epsilon above 1/λ² = {limit:.3g} is solved densely, which on {n:,} nodes"
        graph.device.require_memory(DENSE_COPIES * 8 * n * n, purpose)


def even_walks(graph: GraphBatch, a: Array, b: Array, epsilon: float) -> Array:
    device, n = graph.device, graph.n_nodes
    size, key = DENSE_COPIES * 8 * n * n, ("even walks", epsilon)
    definite = converges(graph, epsilon**0.5)
    if not definite:
        require_even_walks_memory(graph, epsilon)
    elif not (can_keep(graph, key, size) and _dense_pays(graph)):
        return Inverse(_double_cover(graph), key, device.xp.ones(2 * n), epsilon**0.5).entries(a, b) / epsilon
    inverse = keep(graph, key, size, lambda: _dense_inverse(graph, epsilon, definite))
    return without_tiny(inverse.entries(graph, a, b)) / epsilon


def _dense_pays(graph: GraphBatch) -> bool:
    quick = inversion_seconds(graph.device, graph.n_nodes) < QUICK_SECONDS
    return quick or 2 * plan_elimination(graph).core_size > graph.n_nodes


@cached
def _double_cover(graph: GraphBatch) -> GraphBatch:
    """Return a graph with two copies of the nodes, in which every link goes from one copy to the other.

    Only a walk of even length ends in the copy where it began. So Katz's inverse on this graph holds the even
    walks, from a matrix as sparse as A and with no subtraction.
    """
    xp, n = graph.device.xp, graph.n_nodes
    twice = graph.repeat(2)
    crossing = xp.roll(twice.neighbors, 2 * graph.n_links)
    return graph.derive(
        twice.row_start, crossing, members=[Member(2 * n)], origin=lambda: xp.arange(2 * n) % n
    )


def _dense_inverse(graph: GraphBatch, epsilon: float, definite: bool) -> DenseInverse:
    device, xp, n = graph.device, graph.device.xp, graph.n_nodes
    adjacency, square = blocks.zero_block(graph, n), blocks.zero_block(graph, n)
    adjacency.reshape(-1)[blocks.positions(graph, graph.row_of_entry(), graph.neighbors)] = 1
    blocks.multiply(graph, xp.full(n, -epsilon), adjacency, square)
    del adjacency
    matrix = xp.ascontiguousarray(square.transpose(1, 0, 2).reshape(n, -1)[:, :n])
    del square
    matrix.reshape(-1)[:: n + 1] += 1
    try:
        inverse = invert_definite(device, matrix) if definite else invert(device, matrix)
        # Rounding is magnified by the condition number, and a symmetric inverse peaks near its norm.
        largest = max(float(inverse.max()), -float(inverse.min()))
        if largest * np.finfo(np.float64).eps < TOLERANCE:
            return DenseInverse(inverse)
    except np.linalg.LinAlgError:
        pass
    raise InputError(
        f"TSCN: I - εA² is singular on this graph at epsilon={epsilon:g}; choose another epsilon"
    )
