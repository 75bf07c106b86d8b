"""Gaussian elimination of the nodes of low degree, which leaves a smaller core to invert densely.

A round eliminates a set of nodes with no link among them, by one sparse product. Trees and roads
are eliminated almost entirely. A social network loses a half to three quarters of its nodes, which makes
the dense step 8 to 64 times cheaper. This runs on the host, whatever the device.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpulink.caching import cached
from gpulink.graph.batch import GraphBatch

# A round costs a fixed time for SciPy's calls, and a time for each entry of the remaining matrix.
ROUND_SECONDS = 1e-3
ENTRY_SECONDS = 2e-8
# A matrix that has filled to this many entries takes a second a round, and has a core too large to use.
MOST_ENTRIES = 20_000_000
# A plan is quick if the rounds are estimated to take no longer than this.
QUICK_PLAN_SECONDS = 0.15


@dataclass(frozen=True)
class EliminationPlan:
    """The order of elimination. It follows from the links alone, so all of a graph's matrices share it."""

    order: Any  # the nodes, first eliminated first; the core is last
    round_start: Any  # positions in `order`, with the core's first position last
    adjacency: Any  # in that order, on the host; None if nothing is eliminated

    @property
    def core_size(self) -> int:
        return len(self.order) - int(self.round_start[-1])


@dataclass(frozen=True)
class EliminationFactors:
    """The result of an elimination. Nodes are numbered by their position in the plan's order."""

    multipliers: Any  # sparse: each eliminated node's couplings to later nodes, divided by its pivot
    pivot: Any
    core_coupling: Any  # sparse: the core's entries off the diagonal, negated
    core_diagonal: Any


@cached
def plan_elimination(graph: GraphBatch) -> EliminationPlan:
    plan = quick_plan(graph) or _plan_within(graph, math.inf)
    assert plan is not None
    return plan


@cached
def quick_plan(graph: GraphBatch) -> EliminationPlan | None:
    """Return the same plan as `plan_elimination`, or None if it is slow to make."""
    return _plan_within(graph, QUICK_PLAN_SECONDS)


def _round_seconds(entries: int) -> float:
    return ROUND_SECONDS + ENTRY_SECONDS * entries


def _plan_within(graph: GraphBatch, seconds: float) -> EliminationPlan | None:
    """Add rounds for as long as each saves the dense inversion more time than it takes.

    Return None if the rounds' estimated time exceeds `seconds`.
    """
    import scipy.sparse

    device, n = graph.device, graph.n_nodes
    flops = device.tuning.solvers.dense_flops_per_second

    def pays(size: int, eliminated: int, entries: int) -> bool:
        saved = (size**3 - (size - eliminated) ** 3) / flops
        return entries <= MOST_ENTRIES and saved > _round_seconds(entries)

    left, rounds = np.arange(n, dtype=np.int32), []
    if not pays(n, n // 3, 2 * graph.n_links):
        return EliminationPlan(left, np.zeros(1, dtype=np.int64), None)
    if _round_seconds(2 * graph.n_links) > seconds:
        return None
    links = (device.to_host(graph.neighbors), device.to_host(graph.row_start))
    adjacency = pattern = scipy.sparse.csr_array(
        (np.ones(2 * graph.n_links, dtype=bool), *links), shape=(n, n)
    )
    while len(left):
        chosen = _unlinked_nodes_of_low_degree(pattern)
        if not pays(len(left), int(chosen.sum()), pattern.nnz):
            break
        seconds -= _round_seconds(pattern.nnz)
        if seconds < 0:
            return None
        rounds.append(left[chosen])
        left = left[~chosen]
        coupled = pattern[chosen][:, ~chosen]
        pattern = _without_diagonal(pattern[~chosen][:, ~chosen] + coupled.T.tocsr() @ coupled)
    order = np.concatenate([*rounds, left])
    round_start = np.cumsum([0, *map(len, rounds)], dtype=np.int64)
    return EliminationPlan(order, round_start, adjacency[order][:, order] if rounds else None)


def _unlinked_nodes_of_low_degree(pattern: Any) -> Any:
    """Return the mask of an independent set, by Luby's method, among nodes up to the median degree."""
    degree = np.diff(pattern.indptr)
    candidates = np.flatnonzero(degree <= np.partition(degree, len(degree) // 2)[len(degree) // 2])
    u, v = pattern[candidates][:, candidates].tocoo().coords
    # Equal degrees go in a scrambled order: in node order, a path would yield only one node per pass.
    scrambled = np.arange(len(candidates), dtype=np.uint32) * np.uint32(2654435761)
    rank = degree[candidates].astype(np.int64) << 32 | scrambled
    ahead = rank[u] < rank[v]
    u, v = u[ahead], v[ahead]
    taken = np.ones(len(candidates), dtype=bool)
    while len(u):
        waits = np.zeros_like(taken)
        waits[v] = True
        taken[v[~waits[u]]] = False
        undecided = taken[u] & taken[v]
        u, v = u[undecided], v[undecided]
    chosen = np.zeros(len(degree), dtype=bool)
    chosen[candidates[taken]] = True
    return chosen


def in_plan_order(graph: GraphBatch, plan: EliminationPlan, weights: Any) -> Any:
    """Return what `plan.adjacency` is, but with a weight for each of the graph's entries."""
    import scipy.sparse

    arrays = tuple(map(graph.device.to_host, (weights, graph.neighbors, graph.row_start)))
    return scipy.sparse.csr_array(arrays, shape=(graph.n_nodes,) * 2)[plan.order][:, plan.order]


def eliminate(plan: EliminationPlan, adjacency: Any, diagonal: Any, coupling: float) -> EliminationFactors:
    """Carry out the plan on diag(diagonal) - coupling * adjacency. The adjacency is in the plan's order."""
    import scipy.sparse

    n = len(plan.order)
    left = adjacency * float(coupling)
    # Pivots are rebuilt from each row's excess over its other entries, and not updated by subtraction,
    # which would lose the digits of a nearly singular Laplacian (Grassmann, Taksar and Heyman's method).
    excess = diagonal[plan.order] - coupling * adjacency.sum(axis=1)
    rows, pivots = [], []
    for start, size in zip(plan.round_start[:-1], np.diff(plan.round_start), strict=True):
        coupled = left[:size, size:]
        pivot = excess[:size] + coupled.sum(axis=1)
        scaled = coupled.data / np.repeat(pivot, np.diff(coupled.indptr))
        spread = scipy.sparse.csr_array(
            (scaled, coupled.indices, coupled.indptr), shape=coupled.shape
        ).T.tocsr()
        excess = excess[size:] + spread @ excess[:size]
        left = _without_diagonal(left[size:, size:] + spread @ coupled)
        later = coupled.indices + np.int32(start + size)
        rows.append(scipy.sparse.csr_array((scaled, later, coupled.indptr), shape=(size, n)))
        pivots.append(pivot)
    return EliminationFactors(
        scipy.sparse.vstack(rows, format="csr"), np.concatenate(pivots), left, excess + left.sum(axis=1)
    )


def _without_diagonal(matrix: Any) -> Any:
    rows = np.repeat(np.arange(matrix.shape[0], dtype=matrix.indices.dtype), np.diff(matrix.indptr))
    matrix.data[matrix.indices == rows] = 0
    matrix.eliminate_zeros()
    return matrix
