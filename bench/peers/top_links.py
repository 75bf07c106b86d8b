"""The best links per node by RA, as a sparse product that keeps the top of each row."""

import numpy as np
import scipy.sparse as sp

import gpulink as gl
from bench.harness import Peer, installed


def sparse_dot_topn(network, k, check):
    """It has no mask, so a node's own links are pushed below its threshold inside the product itself:
    [A·D⁻¹ | I] times [A; -c(A + I)]. Both are built beforehand."""
    if not installed("sparse_dot_topn"):
        return {}
    from sparse_dot_topn import sp_matmul_topn

    adjacency = sp.csr_matrix(network.adjacency)
    n, identity = adjacency.shape[0], sp.identity(adjacency.shape[0], format="csr")
    weighted = adjacency @ sp.diags(1 / np.maximum(np.diff(adjacency.indptr), 1))
    left = sp.hstack([weighted, identity], format="csr")
    right = sp.vstack([adjacency, -float(n) * (adjacency + identity)], format="csr")

    def call():
        return sp_matmul_topn(left, right, top_n=k, threshold=0.0, sort=True, n_threads=gl.get_threads())

    return {"sparse_dot_topn": Peer(call, check)}


def same_lists(ours, theirs):
    """The peer breaks ties its own way, so targets are compared above each list's last score."""
    lengths = np.diff(theirs.indptr)
    np.testing.assert_array_equal(ours["source"], np.repeat(np.arange(lengths.size), lengths))
    np.testing.assert_allclose(ours["score"], theirs.data, rtol=1e-11)
    clear = theirs.data > np.repeat(theirs.data[theirs.indptr[1:] - 1], lengths) * (1 + 1e-10)
    source = np.asarray(ours["source"])[clear] * lengths.size
    np.testing.assert_array_equal(
        np.sort(source + np.asarray(ours["target"])[clear]), np.sort(source + theirs.indices[clear])
    )


def holds_their_best(ours, theirs):
    """Every pair of the peer's lists that beats our last is in our one list, with the same score."""
    theirs = theirs.tocoo()
    clear = theirs.data > np.asarray(ours["score"])[-1] * (1 + 1e-10)
    listed = dict(zip(zip(ours["source"], ours["target"], strict=True), ours["score"], strict=True))
    pairs = np.sort([theirs.row[clear], theirs.col[clear]], axis=0)
    np.testing.assert_allclose(
        [listed[pair] for pair in zip(*pairs, strict=True)], theirs.data[clear], rtol=1e-11
    )
    np.testing.assert_allclose(np.asarray(ours["score"])[0], theirs.data.max(), rtol=1e-11)
