"""The best links per node by RA, as a sparse product that keeps the top of each row."""

import numpy as np
import scipy.sparse as sp

import gpulink as gl
from bench.harness import Peer, installed
from bench.peers.gpu_pair_scores import _torch as torch_for

SOURCES_PER_BLOCK = 256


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


def dense_blocks(bench, network, sources, k):
    """CuPy and PyTorch: each block of sources adds its paths into dense rows, whose best k are then taken.

    The calls give the scores, a row per source. A sparse product and a sort are several times the work.
    """
    xp, batch = bench.device.xp, network.graph().batch
    arrays = [array.astype(np.int64) for array in (sources, batch.row_start, batch.neighbors, batch.degree)]
    arrays.append(1 / xp.maximum(batch.degree, 1.0))

    def by_blocks(lib, repeat, arange, best, sources, row_start, neighbors, degree, weight):
        def step(nodes):
            size = degree[nodes]
            origin = repeat(arange(len(nodes)), size)
            return origin, neighbors[arange(len(origin)) + (row_start[nodes] - size.cumsum(0) + size)[origin]]

        found = []
        for first in range(0, len(sources), SOURCES_PER_BLOCK):
            block = sources[first : first + SOURCES_PER_BLOCK]
            row, middle = step(block)
            path, target = step(middle)
            cells = row[path] * batch.n_nodes + target
            rows = lib.bincount(cells, weight[middle][path], minlength=len(block) * batch.n_nodes)
            rows = rows.reshape(len(block), batch.n_nodes)
            rows[row, middle] = rows[arange(len(block)), block] = 0
            found.append(best(rows))
        return xp.asarray(lib.concatenate(found))

    def by_argmax(rows):  # CuPy's partition sorts whole rows
        columns, each = [], xp.arange(len(rows))
        for _ in range(k):
            place = rows.argmax(axis=1)
            columns.append(rows[each, place])
            rows[each, place] = 0
        return xp.stack(columns, axis=1)

    calls = {"CuPy": lambda: by_blocks(xp, xp.repeat, xp.arange, by_argmax, *arrays)}
    if torch := torch_for(bench):
        steps = (
            torch.repeat_interleave,
            lambda n: torch.arange(n, device="cuda"),
            lambda rows: rows.topk(k)[0],
        )
        tensors = [*map(torch.from_dlpack, arrays)]
        calls["PyTorch"] = lambda: by_blocks(torch, *steps, *tensors)
    return calls
