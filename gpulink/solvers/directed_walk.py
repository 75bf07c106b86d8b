"""Personalised PageRank on a directed graph, whose matrix is not symmetric.

With M = (1 - restart)·Pᵀ, column a of (I - M)⁻¹ has the expected visits to each node before a walk from a
restarts. A dead end restarts the walk too, so the shares of time are those visits divided by their sum.
"""

from __future__ import annotations

import math

import numpy as np

from gpulink.caching import cached
from gpulink.counts.sources import SourcedPairs
from gpulink.device import Array, Rows
from gpulink.device.dense import inversion_seconds, invert
from gpulink.device.segments import segment_of_item
from gpulink.graph.batch import GraphBatch
from gpulink.progress import set_up
from gpulink.solvers import SMALLEST, TOLERANCE, blocks, without_tiny
from gpulink.solvers.direct import DenseInverse, dense_matrix
from gpulink.solvers.inverse import MOST_ITERATIONS, Inverse, ScaledInverse, effort_on, seconds_per_column
from gpulink.solvers.iterative import NotConverged
from gpulink.solvers.keeping import can_keep, keep
from gpulink.solvers.relaxation import MOST_SWEEPS, Relaxation, as_sparse, prepare_relaxation

STEPS_PER_CHECK = 8


def directed_walk(graph: GraphBatch, a: Array, b: Array, restart: float) -> Array:
    """Return the share of its time that a walk which restarts at `a` spends at `b`.

    As in `Inverse`, a public call sums the series until that has cost as much as inverting the matrix would.
    """
    key, size = ("directed restart", restart), 8 * graph.n_nodes**2
    effort, pairs = effort_on(graph, key), SourcedPairs(graph, a, b, ordered=True)
    steps = math.log(TOLERANCE / 1000) / math.log(1 - restart)
    effort.iterating_seconds += steps * max(pairs.sources.size, blocks.TILE) * seconds_per_column(graph)
    # Without symmetry, inverting takes twice as long.
    pays = steps > MOST_ITERATIONS or effort.iterating_seconds > 2 * inversion_seconds(
        graph.device, graph.n_nodes
    )
    if pays and can_keep(graph, key, size):
        return without_tiny(keep(graph, key, size, lambda: _inverted(graph, restart)).entries(graph, b, a))

    def work(sources: Array, slot: Array, target: Array) -> Array:
        visits = _visits(graph, sources, restart)
        totals = visits.sum(axis=1).reshape(-1)
        return visits.reshape(-1).take(blocks.positions(graph, target, slot)) / totals.take(slot)

    return without_tiny(pairs.in_blocks(blocks.block_width(graph, 5), work))


class _Visits(Inverse):
    """Row a has the expected visits of a walk from a. Whole rows are only ever solved by sweeps."""

    def __init__(self, graph: GraphBatch, restart: float) -> None:
        super().__init__(
            graph, ("directed restart", restart), graph.device.xp.ones(graph.n_nodes), 1 - restart
        )
        self._restart = restart

    def entries(self, a: Array, b: Array) -> Array:
        return directed_walk(self._graph, a, b, self._restart) * _lengths(self._graph, self._restart).take(a)

    def factorises_rows(self, n_sources: int) -> bool:
        return False

    def relaxation(self) -> Relaxation | None:
        with set_up():
            return prepare_relaxation(*self._system, arcs=_transitions(self._graph))


def shares_of_time(graph: GraphBatch, restart: float) -> ScaledInverse | None:
    """Return `directed_walk` in a form whose rows a list can solve, or None if sweeps would be too slow."""
    # A sweep takes a walk about two steps further.
    if (1 - restart) ** (2 * MOST_SWEEPS) > TOLERANCE**2:
        return None
    return ScaledInverse(_Visits(graph, restart), 1 / _lengths(graph, restart), by_source=True)


def _lengths(graph: GraphBatch, restart: float) -> Array:
    """Return the expected number of visits that a walk from each node makes before it restarts."""
    xp, out = graph.device.xp, graph.out
    out_degree = xp.maximum(xp.diff(out.start), 1)
    steps, lengths = (
        as_sparse(graph, out._replace(values=xp.ones(out.neighbors.size))),
        xp.ones(graph.n_nodes),
    )
    for _ in range(math.ceil(math.log(1e-14) / math.log(1 - restart))):
        lengths = 1 + (1 - restart) * (steps @ lengths) / out_degree
    return lengths


@cached
def _transitions(graph: GraphBatch) -> Rows:
    """Return Pᵀ: each node's predecessors, with the chance that a step from one of them leads here."""
    out_degree = graph.device.xp.diff(graph.out.start)
    return graph.into._replace(values=1 / out_degree.take(graph.into.neighbors))


def _inverted(graph: GraphBatch, restart: float) -> DenseInverse:
    """Each column's diagonal entry outweighs its others, so no rows are exchanged and no entry cancels."""
    device, steps = graph.device, _transitions(graph)
    rows = segment_of_item(device, steps.start, steps.neighbors.size)
    matrix = dense_matrix(
        device, device.xp.ones(graph.n_nodes), rows, steps.neighbors, (restart - 1) * steps.values
    )
    visits = invert(device, matrix)
    visits /= visits.sum(axis=0)
    return DenseInverse(visits)


def _visits(graph: GraphBatch, sources: Array, restart: float) -> Array:
    """Return a block with the sources' columns of I + M + M² + ...

    If step t adds at most the share ε to every entry, all later steps together add about tε at most. This
    also waits until the walk has reached every node that it can.
    """
    xp = graph.device.xp
    start, ones = blocks.unit_block(graph, sources), xp.ones(graph.n_nodes, dtype=np.float64)
    visits, before, going_on = (
        blocks.unit_block(graph, sources),
        blocks.zeros_like(graph, start),
        ones - restart,
    )
    for step in range(1, MOST_ITERATIONS + 1):
        visits, before = before, visits
        blocks.multiply(graph, going_on, before, visits, ones, start, rows=_transitions(graph))
        if step % STEPS_PER_CHECK == 0:
            share = TOLERANCE / 10 / step
            if (visits <= before * (1 + share) + share * SMALLEST).all():
                return visits
    raise NotConverged(
        f"DRWR on {graph.n_nodes:,} nodes did not converge in {MOST_ITERATIONS:,} steps: raise restart"
    )
