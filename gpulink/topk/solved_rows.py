"""The candidates of an index that scales the entries of an inverse: the best few of each source's row."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from gpulink.counts.components import components
from gpulink.device import Array
from gpulink.indexes.ties import band
from gpulink.solvers import TOLERANCE, without_tiny
from gpulink.solvers.blocks import TILE, block_width
from gpulink.solvers.direct import DirectInverse
from gpulink.solvers.inverse import ScaledInverse
from gpulink.solvers.relaxation import USUAL_SWEEPS, Relaxation, RelaxedRows
from gpulink.topk.candidates import AllPairs, Candidates, Thresholds, rows_of
from gpulink.topk.selection import Allowed, Links

COPIES = 6  # The memory for a block of rows and its temporary arrays, in blocks.
NODE_WORK = 5  # The work of scaling one entry of a row and comparing it with the others.
ROWS_PER_READ = 4  # A sweep serves this many rows in the time of one read of an adjacency entry.

ACCURACY = TOLERANCE / 10  # The relative error allowed in a candidate's score.
# Rows are first examined once they change by no more than this share of their source's own entry. If that
# does not separate the candidates from 0, the change must fall by the same share again.
STEP = 1e-7


class SolvedRows(Candidates):
    """Solves for whole rows, and yields with their scores only the pairs that can be among the best `limit`.

    Where the matrix is not factorised, a row is refined until its error bound rules out all but a few pairs,
    and then until those few are accurate. The many small entries that no list holds never have to be.
    """

    sources_together = TILE

    def __init__(self, allowed: Allowed, scaled: ScaledInverse, limit: int | None, n_sources: int) -> None:
        self.allowed, self._scaled, self._limit = allowed, scaled, limit
        self._xp = allowed.device.xp
        self._factorises = scaled.inverse.factorises_rows(n_sources)

    @cached_property
    def _solver(self) -> DirectInverse | Relaxation | None:
        inverse = self._scaled.inverse
        return inverse.factorisation() if self._factorises else inverse.relaxation()

    def work(self, sources: Array) -> Array:
        graph = self.allowed.batch
        sweeps = 0.0 if self._factorises else USUAL_SWEEPS * 2.0 * graph.n_links / ROWS_PER_READ
        return self._xp.full(sources.size, NODE_WORK * graph.n_nodes + sweeps)

    def tiles(self, sources: Array, thresholds: Thresholds) -> Iterator[Links]:
        xp, graph, device, solver = self._xp, self.allowed.batch, self.allowed.device, self._solver
        fitting = device.memory_budget // (COPIES * 8 * TILE * graph.n_nodes)
        width = max(block_width(graph, COPIES), TILE * min(device.threads, fitting))
        solved = xp.full(sources.size, solver is not None)
        for first in range(0, 0 if solver is None else sources.size, width):
            block = sources[first : first + width]
            least = xp.full(block.size, -math.inf) if (given := thresholds(block)) is None else given
            if isinstance(solver, Relaxation):
                a, b, entries, solved[first : first + width] = self._relaxed(solver, block, least)
            elif solver is not None:
                rows = solver.rows(block)
                row, b = self._leading(block, rows, least, 0.0)
                a, entries = block.take(row), rows[row, b]
            scores = self._scaled.scale(a, b) * without_tiny(entries)
            yield Links(a, b, (scores,)).take(xp.flatnonzero(scores))
        # These pairs have no scores yet, so the search gets them from conjugate gradients.
        yield from AllPairs(self.allowed).tiles(sources[~solved], thresholds)

    def _relaxed(self, solver: Relaxation, sources: Array, least: Array) -> tuple[Array, Array, Array, Array]:
        """Return the candidates' ends and entries, and a mask of the sources whose rows converged."""
        xp, gain = self._xp, solver.error_per_change
        score_per_change = self._scaled.greatest_score(sources, gain)
        rows = RelaxedRows(solver, sources)
        most_change = STEP * solver.inverse_diagonal.take(solver.coloring.position.take(sources))
        while True:
            solved = rows.refine(most_change)
            row, b = self._leading(sources, rows.whole(), least, rows.change * score_per_change)
            # With a change this large, the error of some candidate of the row could equal its entry.
            fatal = xp.full(sources.size, math.inf)
            xp.minimum.at(fatal, row, xp.maximum(rows.at(row, b), 0) / gain.take(b))
            unclear = solved & (fatal < 2 * rows.change)
            if not unclear.any():
                break
            most_change = xp.where(unclear, STEP * rows.change, most_change)
        solved &= rows.refine(xp.where(solved, ACCURACY * (fatal - rows.change), math.inf))
        row, b = row[solved.take(row)], b[solved.take(row)]
        return sources.take(row), b, rows.at(row, b), solved

    def _leading(
        self, sources: Array, rows: Array, least: Array, error: Array | float
    ) -> tuple[Array, Array]:
        """Return the row and node of each entry that may be listed, if scores are off by up to `error`."""
        xp, allowed, graph = self._xp, self.allowed, self.allowed.batch
        a, b = sources[:, None], xp.arange(graph.n_nodes, dtype=np.int32)
        scores = rows * self._scaled.scale(a, b)
        scores[~allowed.have_roles(a, b)] = -math.inf
        for known in allowed.ruled_out:
            linked, degree = rows_of(xp, known, sources)
            scores[xp.repeat(xp.arange(sources.size), degree), linked] = -math.inf
        if self._limit is not None and self._limit <= graph.n_nodes:
            last = xp.partition(scores, -self._limit, axis=1)[:, -self._limit]
            least = xp.maximum(least, band(last - error, 2 * TOLERANCE)[0])
        floor = xp.maximum(least - error, np.finfo(np.float64).min)
        # A walk along arcs may reach few nodes. Once its row is exact, the others need no second look.
        floor = xp.where(xp.asarray(error) == 0, xp.maximum(floor, np.finfo(np.float64).tiny), floor)
        row, node = xp.divmod(xp.flatnonzero(scores >= floor[:, None]), graph.n_nodes)
        label = components(graph)
        joined = xp.flatnonzero(label.take(sources.take(row)) == label.take(node))
        return row.take(joined), node.take(joined).astype(np.int32)
