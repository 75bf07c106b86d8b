"""EASE and LO, which both explain a matrix X by its own columns, in a ridge regression.

With P = (XᵀX + l2·I)⁻¹, LO is X − l2·X·P for l2 = 1/α, and EASE is X − X·P·diag(1/P_jj). Since
X·P = (XXᵀ + l2·I)⁻¹·X, only the side with fewer distinct rows or columns has to be inverted. That is done by
Cholesky's method, so small scores keep their digits and scores across components are exactly 0.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from gpulink.device import Array, Rows
from gpulink.device.dense import blas_threads
from gpulink.device.segments import segment_sums
from gpulink.graph.batch import GraphBatch
from gpulink.solvers.gram import disjoint_rows, gram_inverse, gram_size
from gpulink.solvers.score_matrix import Factors, ScoreMatrix
from gpulink.solvers.sparse import SparseMatrix
from gpulink.solvers.twins import Twins


@dataclass(frozen=True, eq=False)
class _Product(Factors):
    """The entry (i, j) is row i of `sparse` times the row `class_of[j]` of a square `dense`, times a scale.

    If it `is_flipped`, i and j change places. The scales belong to the rows and columns in either case.
    """

    sparse: SparseMatrix
    dense: Array
    class_of: Array
    is_flipped: bool
    row_scale: Array
    column_scale: Array
    is_dense_symmetric: bool = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "nbytes", self.dense.nbytes)

    def entries(self, rows: Array, columns: Array) -> Array:
        i, j = (columns, rows) if self.is_flipped else (rows, columns)
        dots = self.sparse.dots(i, self.dense, self.class_of.take(j))
        return dots * self.row_scale.take(rows) * self.column_scale.take(columns)

    def block(self, rows: Array, columns: Array) -> Array:
        i, j = (columns, rows) if self.is_flipped else (rows, columns)
        classes = self.class_of.take(j)
        if self.is_dense_symmetric and i.size < j.size:
            block = self.sparse.times(self.dense, i).take(classes, axis=1)
        else:
            block = self.sparse.times(self.dense.take(classes, axis=0).T, i)
        if self.is_flipped:
            block = block.T
            block *= self.row_scale.take(rows)[:, None]
        block *= self.column_scale.take(columns)
        return block


class _BothWays(Factors):
    """A symmetric matrix with scaled columns, plus the transpose of that."""

    def __init__(self, symmetric: Factors, scale: Array) -> None:
        self._symmetric, self._scale, self.nbytes = symmetric, scale, symmetric.nbytes

    def entries(self, rows: Array, columns: Array) -> Array:
        return self._symmetric.entries(rows, columns) * (self._scale.take(rows) + self._scale.take(columns))

    def block(self, rows: Array, columns: Array) -> Array:
        block = self._symmetric.block(rows, columns)
        block *= (self._scale.take(columns)[:, None] + self._scale.take(rows)).T
        return block


class Ridge:
    """The plan of the regression on one graph, whose `size` in bytes is known before any slow work.

    rows: X, with a row for each node, such as `graph.with_values(...)`. By default it is the graph's pattern.
    history: a matrix W like `rows`, for EASE. The model is fitted to X and applied to W, in which a user's
        latest items may weigh most.
    ordered: whether X and W may be asymmetric on one side. The scores are then those of arcs.
    """

    def __init__(
        self, graph: GraphBatch, rows: Rows | None = None, history: Rows | None = None, ordered: bool = False
    ) -> None:
        self._device, self._first_side, self._ordered = graph.device, graph.members[0].first_side, ordered
        by_rows = [
            SparseMatrix.of(graph, given, not ordered) for given in (rows, history)[: 1 + bool(history)]
        ]
        by_columns = [matrix.transposed() for matrix in by_rows]
        self._matrix, self._history, self._transposed = by_rows[0], by_rows[-1], by_columns[0]
        # A symmetric matrix's two sides are the same, and the flipped product reads less memory for a block.
        self._twins, self._is_flipped = Twins.of(*by_columns), self._matrix.is_symmetric and not history
        if (
            not self._matrix.is_symmetric
            and (twins := Twins.of(*by_rows)).first.size < self._twins.first.size
        ):
            self._twins, self._is_flipped = twins, True
        self._lines = by_rows if self._is_flipped else by_columns  # Their rows are the side that is inverted.
        self.n_inverted = int(self._twins.first.size)
        xp, is_disjoint = self._device.xp, disjoint_rows(self._distinct(0))
        self._twins = self._twins.in_order(xp, xp.argsort(~is_disjoint, kind="stable"))
        self._n_disjoint = int(is_disjoint.sum())
        self.size = gram_size(self.n_inverted, self._n_disjoint, self._device.tuning.solvers.panel_rows)
        self.size += 8 * self.n_inverted**2 if history and self._is_flipped else 0

    def linear_optimization(self, alpha: float) -> ScoreMatrix:
        product = self._solved(1 / alpha)
        product = replace(product, column_scale=product.column_scale / -alpha)
        return ScoreMatrix(self._device, product, self._first_side, self._matrix)

    def ease(self, l2: float) -> ScoreMatrix:
        product, by_columns, history = self._solved(l2), self._transposed, self._history
        # This is l2·P_jj, because l2·P = I − XᵀX·P.
        on_links = product.entries(by_columns.rows.neighbors, by_columns.row_of_entry) * by_columns.values
        diagonal = 1 - segment_sums(self._device, by_columns.rows.start, on_links)
        scale, own = -l2 / diagonal, history.values
        if history is self._matrix and history.is_symmetric:
            doubled = history.rows._replace(values=self._device.xp.ones(on_links.size) * (2 * own))
            return ScoreMatrix(self._device, _BothWays(product, scale), 0, replace(history, rows=doubled))
        if history is not self._matrix and self._is_flipped:
            # Here l2·W·P = W − W·Xᵀ·(XXᵀ + l2·I)⁻¹·X.
            product, scale = self._with_history(product), 1 / diagonal
            own = own * (1 - scale.take(history.rows.neighbors))
        elif history is not self._matrix:
            product = replace(product, sparse=self._distinct(-1).transposed())
        if history.rows.values is not None or np.ndim(own):
            history = replace(history, rows=history.rows._replace(values=own))
        product = replace(product, column_scale=product.column_scale * scale)
        adds_transpose = not self._first_side and not self._ordered
        return ScoreMatrix(self._device, product, self._first_side, history, adds_transpose)

    def _distinct(self, which: int) -> SparseMatrix:
        return self._lines[which].only_rows(self._twins.first)

    def _solved(self, l2: float) -> _Product:
        """Return X·P. A class of m twins acts as one with a penalty of l2/m, and shares its weights."""
        xp, twins, lines = self._device.xp, self._twins, self._distinct(0)
        across, inverse = lines.transposed(), gram_inverse(lines, l2 / twins.size, self._n_disjoint)
        scales = [xp.ones(across.n_rows), (1 / twins.size).take(twins.class_of)]
        row_scale, column_scale = scales[::-1] if self._is_flipped else scales
        return _Product(across, inverse, twins.class_of, self._is_flipped, row_scale, column_scale)

    def _with_history(self, product: _Product) -> _Product:
        """Turn (XXᵀ + l2·I)⁻¹·X into W·Xᵀ times that."""
        xp, dense = self._device.xp, self._distinct(-1).times_sparse(product.sparse)
        step = self._device.tuning.solvers.panel_rows
        with blas_threads(self._device, len(dense)):
            for first in range(0, len(dense), step):
                dense[first : first + step] = dense[first : first + step] @ product.dense
        return replace(
            product, dense=dense, row_scale=xp.ones_like(product.row_scale), is_dense_symmetric=False
        )
