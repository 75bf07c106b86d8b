"""Steps on the rows of a sparse matrix that several peers share."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp


def cheaper_end_first(pairs: np.ndarray, cost: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the two ends of each pair, starting with the node that has the lower `cost`."""
    a, b = pairs.T
    swap = cost[a] > cost[b]
    return np.where(swap, b, a), np.where(swap, a, b)


def looked_up(rows: sp.csr_array, dense: np.ndarray, partners: np.ndarray) -> sp.csr_array:
    """Return a matrix with the pattern of `rows`, whose entry (i, u) is `dense[partners[i], u]`."""
    cells = np.repeat(partners * dense.shape[1], np.diff(rows.indptr)) + rows.indices
    return sp.csr_array((dense.take(cells), rows.indices, rows.indptr), shape=rows.shape)


def symmetric_ones(links: np.ndarray, n_nodes: int, dtype: type) -> sp.csr_array:
    """Return the adjacency of an (m, 2) array that holds each link once."""
    a, b = links.T.astype(np.int32)
    ends = np.concatenate([a, b]), np.concatenate([b, a])
    return sp.csr_array((np.ones(2 * len(links), dtype), ends), shape=(n_nodes, n_nodes))
