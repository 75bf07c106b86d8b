"""(I - εA²)⁻¹A²: the walks of even length, damped. Off the diagonal it is (I - εA²)⁻¹/ε."""

from __future__ import annotations

import numpy as np

from gpulink.device import Array
from gpulink.device.dense import invert, invert_definite, work_rates
from gpulink.errors import InputError
from gpulink.graph.batch import GraphBatch, Member
from gpulink.solvers import TOLERANCE, blocks
from gpulink.solvers.direct import DenseInverse
from gpulink.solvers.elimination import plan_elimination
from gpulink.solvers.inverse import Inverse, without_tiny
from gpulink.solvers.keeping import dense_fits, keep, kept_on
from gpulink.solvers.spectrum import converges, largest_eigenvalue

DENSE_COPIES = 3  # A, A², and A² by rows
# Below this, a dense inverse of A²'s size is quicker than eliminating on a graph of twice the nodes.
QUICK_SECONDS = 0.1


def require_dense_room(graph: GraphBatch, epsilon: float | None) -> None:
    """The default epsilon, None, converges."""
    if epsilon is not None and graph.n_links and not converges(graph, epsilon**0.5):
        n, limit = graph.n_nodes, largest_eigenvalue(graph) ** -2
        purpose = f"TSCN with epsilon above 1/λ² = {limit:.3g} is solved densely, which on {n:,} nodes"
        graph.device.require_memory(DENSE_COPIES * 8 * n * n, purpose)


def even_walks(graph: GraphBatch, a: Array, b: Array, epsilon: float) -> Array:
    device, n = graph.device, graph.n_nodes
    size, key = 8 * n * n, ("even walks", epsilon)
    definite = converges(graph, epsilon**0.5)
    if not definite:
        require_dense_room(graph, epsilon)
    elif key not in kept_on(graph) and not (dense_fits(device, DENSE_COPIES * size) and _dense_pays(graph)):
        cover = graph.cached("double cover", lambda: _double_cover(graph))
        return Inverse(cover, key, device.xp.ones(2 * n), epsilon**0.5).entries(a, b) / epsilon
    inverse = keep(graph, key, DENSE_COPIES * size, lambda: _dense_inverse(graph, epsilon, definite))
    return without_tiny(inverse.entries(a, b)) / epsilon


def _dense_pays(graph: GraphBatch) -> bool:
    quick = graph.n_nodes**3 / work_rates(graph.device)[0] < QUICK_SECONDS
    return quick or 2 * plan_elimination(graph).core_size > graph.n_nodes


def _double_cover(graph: GraphBatch) -> GraphBatch:
    """Two copies of the nodes, with every link going between them. Only an even walk ends in the copy
    that it starts in, so Katz's inverse there has what is wanted, as sparse as A and with no subtraction."""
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
