"""The dense inverse of L·Lᵀ + diag(penalty), for a sparse matrix L.

Rows of L that share no column make a diagonal block. In a sparse network they are a quarter of the rows or
more, and eliminating them first saves most of the cubic work.
"""

from __future__ import annotations

import numpy as np

from gpulink.device import Array, Rows
from gpulink.device.dense import invert_definite
from gpulink.device.segments import segment_sums
from gpulink.errors import InputError
from gpulink.solvers.sparse import SparseMatrix

# With fewer rows, eliminating takes longer than it saves. With more, its second matrix takes too much memory.
ELIMINATES_BETWEEN = (600, 16_000)
LEAST_SHARE = 0.05
NARROW_UP_TO = 8000
ROUNDS = 4
BAND = 256  # A transposed copy goes in bands of this many rows, which stay in the cache.


def disjoint_rows(lines: SparseMatrix) -> Array:
    """Return a mask of rows that share no column, or of none if too few do. Short rows are preferred."""
    xp, n = lines.device.xp, lines.n_rows
    chosen = xp.zeros(n, dtype=np.bool_)
    if not ELIMINATES_BETWEEN[0] <= n <= ELIMINATES_BETWEEN[1]:
        return chosen
    priority = xp.argsort(xp.argsort(xp.diff(lines.rows.start), kind="stable")).astype(np.int32)
    row, column, is_open = lines.row_of_entry, lines.rows.neighbors, ~chosen
    for _ in range(ROUNDS):
        # A row wins if it comes first in all its columns. That closes every row which shares one of them.
        first, wins = xp.full(lines.n_columns, n, dtype=np.int32), is_open.copy()
        xp.minimum.at(first, column, priority.take(row))
        wins[row[first.take(column) != priority.take(row)]] = False
        is_taken = xp.zeros(lines.n_columns, dtype=np.bool_)
        is_taken[column[wins.take(row)]] = True
        is_open[row[is_taken.take(column)]] = False
        chosen |= wins
        row, column = row[is_open.take(row)], column[is_open.take(row)]
    return chosen & (chosen.sum() >= LEAST_SHARE * n)


def gram_size(lines_inverted: int, n_disjoint: int, panel_rows: int) -> int:
    """Return the bytes that `gram_inverse` takes."""
    n, core = lines_inverted, lines_inverted - n_disjoint
    return 8 * n * (n + (core if n_disjoint else 0) + 4 * min(core, panel_rows))


def gram_inverse(lines: SparseMatrix, penalty: Array, n_disjoint: int) -> Array:
    """The first `n_disjoint` rows of `lines` must share no column."""
    device, xp, n, s = lines.device, lines.device.xp, lines.n_rows, n_disjoint
    core = lines.only_rows(xp.arange(s, n, dtype=np.int32))
    across = core.transposed()
    gram = core.times_sparse(across)
    gram.reshape(-1)[:: n - s + 1] += penalty[s:]
    if not s:
        return _inverted(lines, gram)
    leading = lines.only_rows(xp.arange(s, dtype=np.int32))
    squares = xp.ones(leading.rows.neighbors.size) * leading.values**2
    pivots = segment_sums(device, leading.rows.start, squares) + penalty[:s]
    border = _sparse(lines, leading.times_sparse(across))
    multipliers = border.only_rows(xp.arange(s, dtype=np.int32), -1 / pivots)
    border.transposed().times_sparse(multipliers, gram)
    gram = _inverted(lines, gram)
    beside, inverse = multipliers.times(gram), xp.empty((n, n))
    inverse[s:, s:], inverse[:s, s:] = gram, beside
    del gram
    for first in range(0, s, BAND):
        band = slice(first, min(first + BAND, s))
        inverse[s:, band] = turned = xp.ascontiguousarray(beside[band].T)
        inverse[:s, band] = multipliers.times(turned)
    inverse.reshape(-1)[: s * (n + 1) : n + 1] += 1 / pivots
    return inverse


def _sparse(like: SparseMatrix, dense: Array) -> SparseMatrix:
    xp, (n_rows, width) = like.device.xp, dense.shape
    at = xp.flatnonzero(dense != 0)
    start = xp.searchsorted(at, xp.arange(n_rows + 1) * width).astype(np.int32)
    return SparseMatrix(
        like.device, Rows(start, (at % width).astype(np.int32), dense.reshape(-1).take(at)), width
    )


def _inverted(like: SparseMatrix, gram: Array) -> Array:
    try:
        return like.device.asarray(invert_definite(like.device, gram, narrow=len(gram) < NARROW_UP_TO))
    except np.linalg.LinAlgError:
        raise InputError("an index's matrix is singular on this graph: change its parameter") from None
