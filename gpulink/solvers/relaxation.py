"""Whole rows of the inverse of M = diag(d) - c·A by successive over-relaxation, with a bound on their error.

After a sweep that changed no value by more than δ, the residual is at most δ·u, where u = d/2 + c·k and k is
a row's sum in A. No entry of M⁻¹ is negative, so the error at each node is at most δ·M⁻¹u. A caller can
therefore stop as soon as the entries that it needs are accurate enough.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from gpulink.caching import cached
from gpulink.device import Array, Rows, get_device
from gpulink.device.segments import segment_of_item
from gpulink.graph.batch import GraphBatch
from gpulink.solvers import blocks
from gpulink.solvers.blocks import TILE

LANES = 512
USUAL_SWEEPS = 25
MOST_SWEEPS = 200
# If the series for M⁻¹u needs more terms, M is nearly singular, and conjugate gradients are quicker.
MOST_TERMS = 100
LAST_TERM = 0.25  # The series ends with a term whose residual is at most this share of u.


class Coloring(NamedTuple):
    """A graph whose nodes are renumbered by colour, so that no link joins two nodes of one colour."""

    graph: GraphBatch
    position: Array  # each node's new number
    color_start: Array


@cached
def _coloring(graph: GraphBatch) -> Coloring:
    """Colour the hubs first, which takes few colours. The method is sequential, so it runs on the CPU."""
    device, cpu, n = graph.device, get_device("cpu"), graph.n_nodes
    host = graph if device is cpu else graph.with_columns().to(cpu)
    hubs_first, color = np.argsort(-host.degree, kind="stable").astype(np.int32), np.zeros(n, dtype=np.int32)
    barred_for = np.full(host.max_degree + 2, -1, dtype=np.int32)
    cpu.launch(
        "color_nodes", 1, graph=host.pattern, order=hubs_first, color=color, barred_for=barred_for, n_nodes=n
    )
    # Within a colour, nodes of one degree stay together, so the kernel's loops have predictable lengths.
    order = device.asarray(hubs_first[np.argsort(color[hubs_first], kind="stable")])
    position = device.xp.argsort(order).astype(np.int32)
    renumbered = GraphBatch.from_links(device, graph.members, *map(position.take, graph.links()))
    return Coloring(renumbered, position, device.asarray(np.cumsum(np.bincount(color)), np.int64))


class Relaxation(NamedTuple):
    """What the sweeps need to know about one matrix."""

    coloring: Coloring
    rows: Rows  # A, by the colouring's numbers
    inverse_diagonal: Array  # likewise
    coupling: float
    factor: float  # by how much each change is exaggerated, from 1 to below 2
    error_per_change: Array  # at least M⁻¹u


def as_sparse(graph: GraphBatch, rows: Rows) -> Any:
    """Return rows with values as a sparse matrix of SciPy or CuPy."""
    return graph.device.sparse.csr_array(
        (rows.values, rows.neighbors, rows.start), shape=(graph.n_nodes,) * 2
    )


def prepare_relaxation(
    graph: GraphBatch,
    diagonal: Array,
    coupling: float,
    weights: Array | None = None,
    arcs: Rows | None = None,
) -> Relaxation | None:
    """Return None if the matrix is too nearly singular for this method.

    With `arcs`, A is not symmetric: it has those of the graph's entries, with their values.
    """
    xp, given = graph.device.xp, arcs or graph.pattern._replace(values=weights)
    adjacency = graph.adjacency if given.values is None else as_sparse(graph, given)
    row_sums = graph.degree if given.values is None else adjacency @ xp.ones(graph.n_nodes)
    bound = residual = diagonal / 2 + coupling * row_sums
    solution = xp.zeros(graph.n_nodes)
    for _ in range(MOST_TERMS):
        term = residual / diagonal
        solution += term
        residual = coupling * (adjacency @ term)
        if (left := float((residual / bound).max())) <= LAST_TERM:
            break
    else:
        return None
    # The solution is near the slowest mode of Jacobi's iteration, whose rate gives Young's optimal factor.
    rate = coupling * float((solution * (adjacency @ solution)).sum() / (diagonal * solution**2).sum())
    coloring = _coloring(graph)
    inverse_diagonal = xp.empty(graph.n_nodes)
    inverse_diagonal[coloring.position] = 1 / diagonal
    factor = 1.0 if arcs else 2 / (1 + math.sqrt(1 - rate**2))  # Without symmetry, any more may diverge.
    rows = coloring.graph.pattern
    if given.values is not None:
        own_row = segment_of_item(graph.device, given.start, given.neighbors.size)
        row, column = coloring.position.take(own_row), coloring.position.take(given.neighbors)
        order = xp.argsort(row.astype(np.int64) * graph.n_nodes + column)
        start = xp.searchsorted(row.take(order), xp.arange(graph.n_nodes + 1, dtype=np.int32))
        rows = Rows(start.astype(np.int32), column.take(order), given.values.take(order))
    return Relaxation(coloring, rows, inverse_diagonal, coupling, factor, solution / (1 - left))


class RelaxedRows:
    """The rows of some sources, as far as they have been solved.

    The error of row s at node v is at most `change[s] * error_per_change[v]`.
    """

    def __init__(self, relaxation: Relaxation, sources: Array) -> None:
        self._relaxation, self._graph = relaxation, relaxation.coloring.graph
        xp, self._position = self._graph.device.xp, relaxation.coloring.position
        self._block = blocks.zero_block(self._graph, sources.size)
        self._source = xp.full(len(self._block) * TILE, -1, dtype=np.int64)
        self._source[: sources.size] = self._position.take(sources)
        self._sweeps = 0
        self.change: Array = xp.full(sources.size, math.inf)

    def refine(self, most_change: Array) -> Array:
        """Sweep each row until its change is at most this. Return which rows got there within MOST_SWEEPS."""
        relaxation, device, size = self._relaxation, self._graph.device, self.change.size
        factor = device.xp.zeros(self._source.size)
        changes = device.xp.zeros((len(self._block), LANES // TILE, TILE))
        while (running := self.change > most_change).any() and self._sweeps < MOST_SWEEPS:
            factor[:size] = relaxation.factor * running
            device.launch(
                "relax",
                len(self._block),
                lanes=LANES,
                group=TILE,
                graph=relaxation.rows,
                color_start=relaxation.coloring.color_start,
                inverse_diagonal=relaxation.inverse_diagonal,
                source=self._source,
                relaxation=factor,
                block=self._block,
                changes=changes,
                coupling=relaxation.coupling,
                most_groups=LANES // TILE,
                n_colors=relaxation.coloring.color_start.size - 1,
                n_nodes=self._graph.n_nodes,
            )
            self.change = device.xp.where(running, changes.max(axis=1).reshape(-1)[:size], self.change)
            self._sweeps += 1
        return ~running

    def whole(self) -> Array:
        """Return the rows, with the shape (sources, nodes)."""
        tiles = self._block.take(self._position, axis=1).transpose(0, 2, 1)
        return self._graph.device.xp.ascontiguousarray(tiles).reshape(-1, self._graph.n_nodes)[
            : self.change.size
        ]

    def at(self, row: Array, node: Array) -> Array:
        return self._block.reshape(-1).take(blocks.positions(self._graph, self._position.take(node), row))
