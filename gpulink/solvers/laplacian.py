"""Entries of the Laplacian's pseudo-inverse L⁺.

Adding to one diagonal entry of each component makes L definite, and changes the inverse G only by
terms that depend on one end or on neither. Centring removes them: l⁺_ab = g_ab - m_a - m_b + m,
with m_a the mean of a's row over its component, and m the mean of those.
"""

from __future__ import annotations

import numpy as np

from gpulink.caching import cached, cached_for_call
from gpulink.counts.components import components
from gpulink.counts.pairs import PairCounts, provides
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch
from gpulink.solvers.inverse import Inverse
from gpulink.solvers.keeping import solve_by_member

NAMES = ("resistance", "l_plus", "l_plus_a", "l_plus_b")


@provides(*NAMES, cost=30)
def _count(counts: PairCounts, wanted: set[str]) -> dict[str, Array]:
    """Return l⁺_aa + l⁺_bb - 2l⁺_ab, l⁺_ab, l⁺_aa and l⁺_bb. All are 0 across components."""
    return dict(zip(NAMES, solve_by_member(counts, _entries, (len(NAMES),)), strict=True))


def _entries(graph: GraphBatch, a: Array, b: Array) -> Array:
    xp, label = graph.device.xp, components(graph)
    diagonal = _solved_diagonal(graph)
    asked = xp.zeros(graph.n_nodes, dtype=np.bool_)
    asked[a] = asked[b] = True
    new = xp.flatnonzero(asked & (diagonal == 0)).astype(np.int32)
    solved = _grounded_inverse(graph).entries(xp.concatenate([a, new]), xp.concatenate([b, new]))
    between, diagonal[new] = solved[: a.size], solved[a.size :]
    shift = _centring(graph)
    at_a, at_b, shift_a, shift_b = diagonal.take(a), diagonal.take(b), shift.take(a), shift.take(b)
    entries = [
        at_a + at_b - 2 * between,
        between - (shift_a + shift_b),
        at_a - 2 * shift_a,
        at_b - 2 * shift_b,
    ]
    return xp.where(label.take(a) == label.take(b), xp.stack(entries), 0.0)


def _grounded_inverse(graph: GraphBatch) -> Inverse:
    return Inverse(graph, "laplacian", _grounded_degree(graph), 1.0)


@cached_for_call
def _solved_diagonal(graph: GraphBatch) -> Array:
    """Return the diagonal of G, for the caller to fill in. An entry is 0 until it has been solved for."""
    return graph.device.xp.zeros(graph.n_nodes)


@cached
def _grounded_degree(graph: GraphBatch) -> Array:
    """Return L's diagonal, raised at each component's hub. A hub is central, so centring loses few digits."""
    xp, label = graph.device.xp, components(graph)
    rank = graph.degree.astype(np.uint64) << np.uint64(32) | xp.arange(graph.n_nodes, dtype=np.uint64)
    highest = xp.zeros_like(rank)
    xp.maximum.at(highest, label, rank)
    return xp.where(rank == highest[label], 2.0 * graph.degree + 1, graph.degree)


@cached_for_call
def _centring(graph: GraphBatch) -> Array:
    """Return m_a - m/2 for each node a."""
    xp, label = graph.device.xp, components(graph)
    size = xp.bincount(label)[label]
    mean = _grounded_inverse(graph).row_sums() / size
    return mean - xp.bincount(label, weights=mean)[label] / (2 * size)
