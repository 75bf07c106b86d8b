"""Scores of given pairs by the CPU peers.

A peer's graph and weights are built beforehand. Where it returns pairs in an order of its own, putting
them back in the caller's is left out of its time.
"""

from __future__ import annotations

import numpy as np
import scipy.sparse

import gpulink as gl
from bench.harness import Peer, assert_same_columns, installed
from bench.networks import Network

PEER_TOLERANCE = 1e-10  # the peers' running sums are less exact than ours


def node_weights(degree):
    return {"RA": 1 / np.maximum(degree, 1), "AA": 1 / np.log(np.maximum(degree, 2))}


def degree_formulas(xp, cn, k_a, k_b):
    sizes = {
        "Salton": xp.sqrt(k_a * k_b),
        "SI": (k_a + k_b) / 2,
        "HPI": xp.minimum(k_a, k_b),
        "HDI": xp.maximum(k_a, k_b),
        "LHN-I": k_a * k_b,
        "Jaccard": k_a + k_b - cn,
    }
    return {name: cn / xp.maximum(size, 1) for name, size in sizes.items()}


def _check_entries(pairs, n_nodes):
    """For results given as (rows, columns, values), which leave out the zeros."""

    def check(ours, theirs):
        matrices = {
            name: scipy.sparse.csr_array((values, (a, b)), shape=(n_nodes, n_nodes))
            for name, (a, b, values) in theirs.items()
        }
        columns = {name: matrix[pairs[:, 0], pairs[:, 1]] for name, matrix in matrices.items()}
        assert_same_columns(ours, columns, PEER_TOLERANCE)

    return check


def _graphblas(adjacency, dtype):
    import graphblas as gb

    gb.ss.config["nthreads"] = gl.get_threads()
    matrix = gb.io.from_scipy_sparse(adjacency.astype(dtype))
    matrix.wait()
    return gb, matrix


def _mask(gb, pairs, n_nodes):
    return gb.Matrix.from_coo(pairs[:, 0], pairs[:, 1], True, nrows=n_nodes, ncols=n_nodes).S


def graphblas_common(network: Network, pairs, all_nine: bool) -> dict[str, Peer]:
    """One masked product for RA, or three for the nine indexes, by dot products and by saxpy."""
    if not installed("graphblas"):
        return {}
    adjacency, n_nodes = network.adjacency, network.graph().n_nodes
    degree = np.diff(adjacency.indptr).astype(float)
    gb, plain = _graphblas(adjacency, float)
    weighted = {
        name: _graphblas(adjacency * weight, float)[1] for name, weight in node_weights(degree).items()
    }

    def products(right):
        mask = _mask(gb, pairs, n_nodes)
        found = {
            name: weighted[name].mxm(right, gb.semiring.plus_first).new(mask=mask).to_coo(sort=False)
            for name in (weighted if all_nine else ["RA"])
        }
        if all_nine:
            a, b, cn = found["CN"] = plain.mxm(right, gb.semiring.plus_pair).new(mask=mask).to_coo(sort=False)
            found |= {
                name: (a, b, values) for name, values in degree_formulas(np, cn, degree[a], degree[b]).items()
            }
        return found

    check = _check_entries(pairs, n_nodes)
    return {
        "GraphBLAS, dot": Peer(lambda: products(plain.T), check),
        "GraphBLAS, saxpy": Peer(lambda: products(plain), check),
    }


def graphblas_powers(network: Network, pairs) -> dict[str, Peer]:
    """Rows of A², all or only those asked about, and masked dot products of them."""
    if not installed("graphblas"):
        return {}
    n_nodes = network.graph().n_nodes
    gb, plain = _graphblas(network.adjacency, np.int64)

    def powers(only_ends):
        mask, rows = _mask(gb, pairs, n_nodes), plain
        if only_ends:
            ends = gb.Vector.from_coo(pairs.ravel(), 1, size=n_nodes).diag()
            rows = ends.mxm(plain, gb.semiring.any_pair).new()
        square = rows.mxm(plain, gb.semiring.plus_pair).new()
        return {
            "A2": plain.mxm(plain.T, gb.semiring.plus_pair).new(mask=mask).to_coo(sort=False),
            "A3": square.mxm(plain.T, gb.semiring.plus_first).new(mask=mask).to_coo(sort=False),
            "A4": square.mxm(square.T, gb.semiring.plus_times).new(mask=mask).to_coo(sort=False),
        }

    check = _check_entries(pairs, n_nodes)
    return {
        "GraphBLAS, all of A²": Peer(lambda: powers(False), check),
        "GraphBLAS, rows of A²": Peer(lambda: powers(True), check),
    }


def scipy_ra(network: Network, pairs) -> dict[str, Peer]:
    adjacency = network.adjacency
    weight = node_weights(np.diff(adjacency.indptr))["RA"]

    def call():
        return {"RA": adjacency[pairs[:, 0]].multiply(adjacency[pairs[:, 1]]) @ weight}

    return {"SciPy": Peer(call, lambda ours, theirs: assert_same_columns(ours, theirs, PEER_TOLERANCE))}


def networkit_ra(network: Network, pairs) -> dict[str, Peer]:
    if not installed("networkit"):
        return {}
    import networkit

    networkit.setNumberOfThreads(gl.get_threads())
    upper = scipy.sparse.triu(network.adjacency).tocoo()
    graph = networkit.GraphFromCoo(
        (upper.row.astype(np.uint64), upper.col.astype(np.uint64)), n=upper.shape[0]
    )
    index, listed = networkit.linkprediction.ResourceAllocationIndex(graph), list(map(tuple, pairs.tolist()))

    def check(ours, theirs, kept_alive=graph):
        by_pair = dict(theirs)
        assert_same_columns(ours, {"RA": [by_pair[pair] for pair in listed]}, PEER_TOLERANCE)

    return {"NetworKit": Peer(lambda: index.runOn(listed), check)}
