"""A graph and a set of pairs as python-graphblas holds them, and the check of what it returns."""

from __future__ import annotations

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
import scipy.sparse

import gpulink as gl
from bench.harness import assert_same_columns

PEER_TOLERANCE = 1e-10  # the peers' running sums are less exact than ours

# Each index has the rows, columns and values of its scores. Scores of zero may be left out.
Entries = dict[str, tuple[np.ndarray, np.ndarray, np.ndarray]]


def library() -> ModuleType:
    """Import python-graphblas, and give it as many threads as gpulink has."""
    import graphblas

    graphblas.ss.config["nthreads"] = gl.get_threads()
    return graphblas


def pattern(adjacency: scipy.sparse.csr_array, dtype: type, bitmap: bool = False) -> Any:
    """Return the adjacency with its one value stored once. A bitmap takes a byte for every pair of nodes."""
    entries = adjacency.tocoo()
    matrix = library().Matrix.from_coo(
        entries.row, entries.col, 1, dtype, nrows=adjacency.shape[0], ncols=adjacency.shape[1]
    )
    if bitmap:
        matrix.ss.config["sparsity_control"] = "bitmap"
    return matrix.wait()


def pair_matrix(rows: np.ndarray, columns: np.ndarray, n_nodes: int) -> Any:
    """Return a matrix with an entry for each pair, to be used as a mask."""
    from graphblas import Matrix

    return Matrix.from_coo(rows, columns, True, nrows=n_nodes, ncols=n_nodes)


def check_entries(rows: np.ndarray, columns: np.ndarray, n_nodes: int) -> Callable[[Any, Entries], None]:
    """Return a check that our i-th score is the peer's entry at `rows[i]` and `columns[i]`."""

    def check(ours: Any, theirs: Entries) -> None:
        in_our_order = {
            name: scipy.sparse.csr_array((values, (a, b)), shape=(n_nodes, n_nodes))[rows, columns]
            for name, (a, b, values) in theirs.items()
        }
        assert_same_columns(ours, in_our_order, PEER_TOLERANCE)

    return check
