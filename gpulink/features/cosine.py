"""The exact cosines of the rows of SʰX, where S is A + I normalised by √degree on both sides."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpulink.device import Array, Device
from gpulink.features.vectors import features_of
from gpulink.graph.batch import GraphBatch
from gpulink.progress import progress
from gpulink.solvers.score_matrix import FINE_RESOLUTION, Factors, LowRank, ScoreMatrix, some_of

DENSE_FROM = 0.1  # From this share of entries on, dense products are the quicker.
COPIES = 3  # A step holds about this many copies of its result.
SPARSE_ENTRY_BYTES = 12


class DenseRows(LowRank):
    """The products of rows of length 1 or 0."""

    def __init__(self, device: Device, rows: Array) -> None:
        super().__init__(device, rows, rows)
        self.nbytes = rows.nbytes

    def norms(self) -> tuple[Array, Array]:
        lengths = self.left.any(axis=1).astype(np.float64)
        return lengths, lengths


class SparseRows(Factors):
    def __init__(self, device: Device, rows: Any) -> None:
        self._device, self._rows, self._transposed = device, rows, rows.T.tocsr()
        self.nbytes = 2 * SPARSE_ENTRY_BYTES * rows.nnz

    def entries(self, rows: Array, columns: Array) -> Array:
        entries, pair_bytes = self._device.xp.empty(rows.size), 4 * self.nbytes / self._rows.shape[0]
        for part in self._device.batches(rows.size, pair_bytes):
            entries[part] = self._rows[rows[part]].multiply(self._rows[columns[part]]).sum(axis=1).ravel()
        return entries

    def block(self, rows: Array, columns: Array) -> Array:
        if rows.size > columns.size:
            return self.block(columns, rows).T
        return some_of((self._rows[rows] @ self._transposed).toarray(), columns, axis=1)


def feature_cosines(graph: GraphBatch, hops: int) -> ScoreMatrix:
    """Return the cosines of all pairs of a single graph's nodes."""
    device, xp, rows = graph.device, graph.device.xp, features_of(graph).matrix()
    if isinstance(rows, np.ndarray) and np.count_nonzero(rows) >= DENSE_FROM * rows.size:
        rows = device.asarray(rows / (abs(rows).max() or 1))  # Now no square overflows.
    else:
        rows = _sparse_on(device, rows)
    root = 1 / xp.sqrt(graph.degree + 1.0)
    with progress("spreading features", hops) as bar:
        for _ in range(hops):
            rows = _scaled(device, _dense_if_full(device, rows), root)
            if not isinstance(rows, xp.ndarray):
                reached = (xp.diff(rows.indptr) * (graph.degree + 1.0)).sum()
                n_entries = min(float(reached), rows.shape[0] * rows.shape[1])
                purpose = (
                    f"FeatureCosine(hops={hops}), which spreads the features to {n_entries:,.0f} entries,"
                )
                device.require_memory(COPIES * SPARSE_ENTRY_BYTES * n_entries, purpose)
            rows = _scaled(device, graph.adjacency @ rows + rows, root)
            bar.advance()
    rows = _dense_if_full(device, rows)
    is_dense = isinstance(rows, xp.ndarray)
    squares = xp.einsum("ij,ij->i", rows, rows) if is_dense else rows.multiply(rows).sum(axis=1).ravel()
    rows = _scaled(device, rows, 1 / xp.sqrt(xp.where(squares > 0, squares, 1)))
    factors = (DenseRows if is_dense else SparseRows)(device, rows)
    return ScoreMatrix(device, factors, resolution=FINE_RESOLUTION)


def _sparse_on(device: Device, matrix: Any) -> Any:
    """Return a host matrix as a CSR array on the device, without its empty columns."""
    from scipy.sparse import csr_array

    matrix = csr_array(matrix)
    used, places = np.unique(matrix.indices, return_inverse=True)
    values = device.asarray(matrix.data / abs(matrix.data).max(initial=1e-300))
    arrays = values, device.asarray(places, np.int32), device.asarray(matrix.indptr, np.int32)
    return device.sparse.csr_array(arrays, shape=(matrix.shape[0], max(used.size, 1)))


def _dense_if_full(device: Device, rows: Any) -> Any:
    size = rows.shape[0] * rows.shape[1]
    if isinstance(rows, device.xp.ndarray) or rows.nnz < DENSE_FROM * size:
        return rows
    device.require_memory(COPIES * 8 * size, f"FeatureCosine, which holds {size:,} numbers,")
    return rows.toarray()


def _scaled(device: Device, rows: Any, factors: Array) -> Any:
    """Multiply each row by its factor, in place."""
    if isinstance(rows, device.xp.ndarray):
        rows *= factors[:, None]
    else:
        rows.data *= device.xp.repeat(factors, device.xp.diff(rows.indptr))
    return rows
