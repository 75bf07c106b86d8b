"""The largest eigenvalue of the adjacency."""

from __future__ import annotations

import math

import numpy as np

from gpulink.errors import LimitError
from gpulink.graph.batch import GraphBatch

# A score d links away has d times λ's relative error, so λ must be far better than the scores.
SETTLED = 1e-12
MOST_STEPS = 50_000


def largest_eigenvalue(graph: GraphBatch) -> float:
    return graph.cached("largest eigenvalue", lambda: _lanczos(graph) if graph.n_links else 0.0)


def _lanczos(graph: GraphBatch) -> float:
    """From the all-ones vector, which overlaps every component's leading eigenvector.

    The largest Ritz value rises to λ whether or not the basis stays orthogonal, so none is kept.
    """
    from scipy.linalg import eigvalsh_tridiagonal

    xp, n = graph.device.xp, graph.n_nodes
    previous, current = xp.zeros(n), xp.full(n, n**-0.5)
    diagonal: list[float] = []
    beside = [0.0]
    estimate, next_check = 0.0, 12
    for step in range(1, MOST_STEPS):
        following = graph.adjacency @ current - beside[-1] * previous
        diagonal.append(float((following * current).sum()))
        following -= diagonal[-1] * current
        beside.append(math.sqrt(float((following * following).sum())))
        exhausted = beside[-1] <= SETTLED * diagonal[0]
        if exhausted or step == next_check:
            last = (step - 1, step - 1)
            ritz = eigvalsh_tridiagonal(np.array(diagonal), np.array(beside[1:-1]), "i", last)[0]
            if exhausted or ritz - estimate <= SETTLED * ritz:
                return float(ritz)
            estimate, next_check = ritz, step + max(6, step // 4)
        previous, current = current, following / beside[-1]
    raise LimitError(f"the largest eigenvalue of the graph did not converge in {MOST_STEPS:,} steps")


def converges(graph: GraphBatch, damping: float) -> bool:
    """Whether the series in damping·A does, with room for the rounding of λ."""
    most = 1 - 1e3 * SETTLED
    # λ is at most the highest degree, which often settles it.
    return damping * graph.max_degree < most or damping * largest_eigenvalue(graph) < most
