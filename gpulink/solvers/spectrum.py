"""The largest eigenvalue of the adjacency."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import count

import numpy as np

from gpulink.caching import cached
from gpulink.device.dense import inversion_seconds
from gpulink.errors import LimitError
from gpulink.graph.batch import GraphBatch
from gpulink.progress import progress
from gpulink.solvers import SMALLEST
from gpulink.solvers.direct import FactoredInverse
from gpulink.solvers.elimination import plan_elimination
from gpulink.solvers.inverse import QUICK_SECONDS

# A score d links away has d times λ's relative error, so λ must be far better than the scores.
SETTLED = 1e-12
MOST_STEPS = 50_000
MOST_SHIFTS = 100
# Lanczos's method takes about as many steps as the graph is long: a few times √N for a square grid.
THIN_FROM_SIDES = 4


@cached
def largest_eigenvalue(graph: GraphBatch) -> float:
    """Return λ by Lanczos's method, or by inverse iteration if the graph proves too long and thin for it."""
    if not graph.n_links:
        return 0.0
    # Lanczos's method ends within N steps, so on a smaller graph it cannot run out of steps.
    may_be_thin = graph.n_nodes > MOST_STEPS
    with progress("finding the largest eigenvalue", MOST_STEPS, may_end_early=True) as bar:
        for step, found in zip(range(1, MOST_STEPS), _lanczos(graph), strict=False):
            if found is None and may_be_thin and step**2 > THIN_FROM_SIDES**2 * graph.n_nodes:
                found, may_be_thin = _by_inverse_iteration(graph), False
            if found is not None:
                return found
            bar.advance()
    raise LimitError(
        f"the largest eigenvalue of the graph did not converge in {MOST_STEPS:,} steps: "
        "the next ones lie too close to it, as on a very long and thin graph"
    )


def _by_inverse_iteration(graph: GraphBatch) -> float | None:
    """Return λ by Noda's inverse iteration, or None if the graph is slow to factorise.

    The iteration bounds λ from both sides. Elimination leaves almost no core of a long, thin graph, so each
    solve takes about one pass over its links.
    """
    xp, core = graph.device.xp, plan_elimination(graph).core_size
    if core == graph.n_nodes or inversion_seconds(graph.device, core) > QUICK_SECONDS:
        return None
    above, vector = float(graph.max_degree), xp.ones(graph.n_nodes)
    for _ in range(MOST_SHIFTS):
        shift = above * (1 + SETTLED / 10)  # never singular, even once `above` is λ
        solved = FactoredInverse(graph, xp.full(graph.n_nodes, shift), 1.0).times(vector)
        below = shift - float((solved * vector).sum() / (solved * solved).sum())
        above = shift - 1 / float((solved / vector).max())
        if above - below <= SETTLED * above:
            return below
        vector = xp.maximum(solved / solved.max(), SMALLEST)
    return None


def _lanczos(graph: GraphBatch) -> Iterator[float | None]:
    """Yield None after each step of Lanczos's method, and finally λ, once it has converged.

    It starts from the all-ones vector, which overlaps every component's leading eigenvector. The largest
    Ritz value rises to λ whether or not the basis stays orthogonal, so none is kept.
    """
    from scipy.linalg import eigvalsh_tridiagonal

    xp, n = graph.device.xp, graph.n_nodes
    previous, current = xp.zeros(n), xp.full(n, n**-0.5)
    diagonal: list[float] = []
    off_diagonal = [0.0]
    estimate, next_check = 0.0, 12
    for step in count(1):
        following = graph.adjacency @ current - off_diagonal[-1] * previous
        diagonal.append(float((following * current).sum()))
        following -= diagonal[-1] * current
        off_diagonal.append(math.sqrt(float((following * following).sum())))
        exhausted = off_diagonal[-1] <= SETTLED * diagonal[0]
        if exhausted or step == next_check:
            last = (step - 1, step - 1)
            ritz = eigvalsh_tridiagonal(np.array(diagonal), np.array(off_diagonal[1:-1]), "i", last)[0]
            if exhausted or ritz - estimate <= SETTLED * ritz:
                yield float(ritz)
                return
            estimate, next_check = ritz, step + max(6, step // 4)
        previous, current = current, following / off_diagonal[-1]
        yield None


def converges(graph: GraphBatch, damping: float) -> bool:
    """Return whether the power series in damping·A converges, with a margin for the rounding of λ."""
    most = 1 - 1e3 * SETTLED
    # λ is at most the highest degree, which often settles it.
    return damping * graph.max_degree < most or damping * largest_eigenvalue(graph) < most
