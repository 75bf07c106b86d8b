"""The best links per node by RA, as a sparse product that keeps the top of each row."""

from functools import partial

import numpy as np
import scipy.sparse as sp

import gpulink as gl
from bench.harness import Peer, installed
from bench.peers.libraries import each_library, sources_per_block

SAMPLED_SOURCES = 1024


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


def sampled_sources(network):
    """Evenly spaced nodes that have links, and their share of those: all would take a GPU peer minutes."""
    linked = network.device.xp.flatnonzero(network.graph().batch.degree)
    sample = linked[:: -(-linked.size // SAMPLED_SOURCES)]
    return sample, sample.size / linked.size


def dense_blocks(bench, network, k):
    """CuPy and PyTorch: each block of sources adds its paths into dense rows, whose best k are then taken.

    The calls give the scores, a row per source. A sparse product and a sort are several times the work.
    """
    return each_library(bench, partial(_by_dense_blocks, network, k))


def _by_dense_blocks(network, k, library):
    device, batch, width = network.device, network.graph().batch, sources_per_block(network)
    sample, share = sampled_sources(network)
    sources, row_start, neighbors, degree = (
        library.take(array.astype(np.int64))
        for array in (sample, batch.row_start, batch.neighbors, batch.degree)
    )
    weight = library.take(1 / device.xp.maximum(batch.degree, 1.0))
    lib, repeat, arange = library.module, library.repeat, library.arange

    def step(nodes):
        size = degree[nodes]
        origin = repeat(arange(len(nodes)), size)
        return origin, neighbors[arange(len(origin)) + (row_start[nodes] - size.cumsum(0) + size)[origin]]

    def call():
        found = []
        for first in range(0, len(sources), width):
            block = sources[first : first + width]
            row, middle = step(block)
            path, target = step(middle)
            cells = row[path] * batch.n_nodes + target
            rows = lib.bincount(cells, weight[middle][path], minlength=len(block) * batch.n_nodes)
            rows = rows.reshape(len(block), batch.n_nodes)
            rows[row, middle] = rows[arange(len(block)), block] = 0
            found.append(library.largest(rows, min(k, batch.n_nodes)))
        return library.give(lib.concatenate(found))

    def check(_, theirs):
        ours = gl.predict(network.graph(), "RA", per_node=k, nodes=device.to_host(sample))
        np.testing.assert_allclose(device.to_host(theirs[theirs > 0]), ours["score"], rtol=1e-10)

    return Peer(call, check, share)
