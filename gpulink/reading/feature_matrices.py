"""Checks a dense or sparse matrix of node features, and copies it to the host."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse

from gpulink.errors import InputError
from gpulink.reading.columns import from_tensor, library_of, on_host
from gpulink.reading.feature_columns import CountNodes
from gpulink.reading.key_columns import LEAST_ROWS

DENSE_FROM = 0.25  # A sparse matrix with a greater share of entries is kept as a dense one.


def checked_matrix(matrix: Any) -> Any:
    """Return a copy on the host, of floats: a NumPy array, or a SciPy CSR array if most entries are 0."""
    if library_of(matrix) == "torch":
        matrix = from_tensor(matrix.to_dense())
    if hasattr(matrix, "tocsr"):
        matrix = matrix if scipy.sparse.issparse(matrix) else matrix.get()
    else:
        try:
            matrix = on_host(matrix)
            if isinstance(matrix, np.ma.MaskedArray):
                matrix = np.ma.filled(matrix.astype(np.float64), np.nan)
            matrix = np.asarray(matrix)
            matrix = matrix.astype(np.float64) if matrix.dtype == object else matrix
        except (TypeError, ValueError):
            raise InputError("expected a file, a frame, or a matrix of numbers in equal rows") from None
        matrix = matrix[:, None] if matrix.ndim == 1 else matrix
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"a matrix must hold real numbers, not {matrix.dtype}; labels belong in a table")
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise InputError(f"expected a matrix with a row for each node; got shape {matrix.shape}")
    kind = np.promote_types(matrix.dtype, np.float32) if matrix.dtype.itemsize <= 8 else np.float64
    if not scipy.sparse.issparse(matrix):
        return np.array(matrix, kind, order="C")
    matrix = scipy.sparse.csr_array(matrix, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    if matrix.nnz > DENSE_FROM * matrix.shape[0] * matrix.shape[1]:
        return matrix.toarray()
    matrix.data[np.isnan(matrix.data)] = 0
    matrix.eliminate_zeros()
    return matrix


def refuse_column_of_ids(matrix: np.ndarray, count_nodes: CountNodes) -> None:
    """A table that was turned into a matrix still has its ids, and its rows need not be in their order."""
    first, (n_rows, width) = matrix[:, 0], matrix.shape
    if n_rows < LEAST_ROWS or width == 1 or not (abs(first) < 2**53).all() or (first % 1).any():
        return
    is_shuffled = np.unique(first).size == n_rows and (np.diff(first) < 0).any()
    if is_shuffled and 2 * count_nodes(first.astype(np.int64)) >= count_nodes.n_nodes:
        raise InputError(
            "its first column seems to name the nodes, but a matrix has row i for node i: pass a table with "
            "a column id"
        )
