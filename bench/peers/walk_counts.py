"""A², A³ and A⁴ of given pairs, by the CPU peers.

No one method suits every graph, so each is offered wherever it has a chance of being the fastest. All but the
dense one form only the rows of A² that the pairs need, and none forms a row of A³ or A⁴.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from threadpoolctl import ThreadpoolController

import gpulink as gl
from bench.harness import Peer, Peers, assert_same_columns, installed
from bench.peers import graphblas_forms
from bench.peers.graphblas_forms import Entries, check_entries, pair_matrix, pattern
from bench.peers.rows import cheaper_end_first, looked_up

POWERS = ("A2", "A3", "A4")
CELLS_PER_BLOCK = 1 << 20  # a block of dense rows stays in the cache

# Beyond these limits a method runs for many seconds, and another is far ahead of it.
MOST_DENSE_NODES = 2500
MOST_BLOCK_CELLS = 2e9
MOST_MERGED_PATHS = 5e7
MOST_MASKED_PATHS = 1e8


def peers(adjacency: sp.csr_array, pairs: np.ndarray) -> Peers:
    n_nodes = adjacency.shape[0]
    paths = adjacency @ np.diff(adjacency.indptr)  # the paths of two links from each node
    of_ends, graphblas = paths[pairs], installed("graphblas")
    methods = {
        "GraphBLAS, both ends' rows": (_rows_of_both_ends, graphblas),
        "GraphBLAS, one end's rows": (
            _rows_of_one_end,
            graphblas and of_ends.min(axis=1).sum() <= MOST_MASKED_PATHS,
        ),
        "SciPy, sparse rows of A²": (_merged_rows, of_ends.sum() <= MOST_MERGED_PATHS),
        "SciPy, dense rows of A²": (_dense_rows, min(len(pairs), n_nodes) * n_nodes <= MOST_BLOCK_CELLS),
        "NumPy, dense A²": (_dense_square, n_nodes <= MOST_DENSE_NODES),
    }
    return {name: partial(make, adjacency, pairs, paths) for name, (make, fits) in methods.items() if fits}


def _rows_of_both_ends(adjacency: sp.csr_array, pairs: np.ndarray, paths: np.ndarray) -> Peer:
    """Form the rows of A² of both ends, and take masked dot products of them."""
    gb, plain, n_nodes = graphblas_forms.library(), pattern(adjacency, np.int64), len(paths)

    def call() -> Entries:
        mask, square = pair_matrix(*pairs.T, n_nodes).S, _rows_of_square(plain, pairs.ravel())
        products = (
            plain.mxm(plain.T, gb.semiring.plus_pair),
            square.mxm(plain.T, gb.semiring.plus_first),
            square.mxm(square.T, gb.semiring.plus_times),
        )
        return {
            name: product.new(mask=mask).to_coo(sort=False)
            for name, product in zip(POWERS, products, strict=True)
        }

    return Peer(call, check_entries(*pairs.T, n_nodes))


def _rows_of_one_end(adjacency: sp.csr_array, pairs: np.ndarray, paths: np.ndarray) -> Peer:
    """Form the rows of A² of the heavier ends, and from them only the entries of A³ that A⁴ needs."""
    gb, plain, n_nodes = graphblas_forms.library(), pattern(adjacency, np.int64), len(paths)

    def call() -> Entries:
        light, heavy = cheaper_end_first(pairs, paths)
        wanted, square = pair_matrix(heavy, light, n_nodes), _rows_of_square(plain, heavy)
        needed = wanted.mxm(plain, gb.semiring.any_pair[bool]).new()
        needed(gb.binary.any) << wanted
        cube = square.mxm(plain.T, gb.semiring.plus_first).new(mask=needed.S)
        fourth = cube.mxm(plain.T, gb.semiring.plus_first).new(mask=wanted.S)
        found = square.dup(mask=wanted.S), cube.dup(mask=wanted.S), fourth
        return {name: matrix.to_coo(sort=False) for name, matrix in zip(POWERS, found, strict=True)}

    return Peer(call, check_entries(*cheaper_end_first(pairs, paths)[::-1], n_nodes))


def _rows_of_square(plain: Any, nodes: np.ndarray) -> Any:
    from graphblas import Vector, semiring

    chosen = Vector.from_coo(nodes, 1, size=plain.nrows).diag()
    return chosen.mxm(plain, semiring.any_pair).new().mxm(plain, semiring.plus_pair).new()


def _merged_rows(adjacency: sp.csr_array, pairs: np.ndarray, paths: np.ndarray) -> Peer:
    """Multiply the sparse rows of each pair entry by entry, which suits graphs without hubs."""
    adjacency, ones = adjacency.astype(np.int64), np.ones(len(paths), np.int64)

    def call() -> dict[str, np.ndarray]:
        near_a, near_b = adjacency[pairs[:, 0]], adjacency[pairs[:, 1]]
        far_a, far_b = near_a @ adjacency, near_b @ adjacency
        return {"A2": near_a * near_b @ ones, "A3": far_a * near_b @ ones, "A4": far_a * far_b @ ones}

    return Peer(call, assert_same_columns, one_thread=True)


def _dense_rows(adjacency: sp.csr_array, pairs: np.ndarray, paths: np.ndarray) -> Peer:
    """Make a block of the heavier ends' rows of A² dense, and look up the lighter ends' rows in it."""
    adjacency, ones = adjacency.astype(np.int32), np.ones(len(paths), np.int64)
    width = max(1, CELLS_PER_BLOCK // len(paths))

    def call() -> dict[str, np.ndarray]:
        light, heavy = cheaper_end_first(pairs, paths)
        order = np.argsort(heavy)
        sources, source_of = np.unique(heavy[order], return_inverse=True)
        targets, target_of = np.unique(light, return_inverse=True)
        far_from_targets = adjacency[targets] @ adjacency
        found = np.empty((len(POWERS), len(pairs)), np.int64)
        for first in range(0, len(sources), width):
            block = (adjacency[sources[first : first + width]] @ adjacency).toarray()
            part = slice(*np.searchsorted(source_of, [first, first + width]))
            chosen, row = order[part], source_of[part] - first
            far = far_from_targets[target_of[chosen]]
            far.data = np.multiply(looked_up(far, block, row).data, far.data, dtype=np.int64)
            cube = looked_up(adjacency[light[chosen]], block, row) @ ones
            found[:, chosen] = block[row, light[chosen]], cube, far @ ones
        return dict(zip(POWERS, found, strict=True))

    return Peer(call, assert_same_columns, one_thread=True)


def _dense_square(adjacency: sp.csr_array, pairs: np.ndarray, paths: np.ndarray) -> Peer:
    """Leave all three products to BLAS, in single precision where that holds the counts exactly."""
    dense, blas, (a, b) = adjacency.astype(np.float32).toarray(), ThreadpoolController(), pairs.T

    def product(left: np.ndarray, right: np.ndarray, at_most: float) -> np.ndarray:
        dtype = np.float32 if at_most <= 1 << 24 else np.float64
        wide = left.astype(dtype, copy=False)
        # NumPy halves the work when a matrix is multiplied by its own transpose.
        return wide @ (wide if right is left else right.astype(dtype, copy=False)).T

    def call() -> dict[str, np.ndarray]:
        with blas.limit(limits=gl.get_threads()):
            square = dense @ dense.T
            cube = product(square, dense, paths.max())
            fourth = product(square, square, paths.max() * square.max())
        return {"A2": square[a, b], "A3": cube[a, b], "A4": fourth[a, b]}

    return Peer(call, assert_same_columns)
