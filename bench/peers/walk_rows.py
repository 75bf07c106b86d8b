"""The best links per node by LP3 and LRW, from blocks of rows of a matrix product.

Where the rows come out nearly full, a block is dense and the last product is sparse times dense. Where
they do not, it stays sparse. Each form is a peer, so a comparison is with the faster one. Both give each
block's lists as two matrices, of targets and of scores, with no positive score past the end of a list.
"""

from functools import partial

import numpy as np

import gpulink as gl
from bench.harness import Peer
from gpulink.counts.nodes import walk_counts

SAMPLED_RUNS, RUN_LENGTH = 16, 64  # The peers take this many runs of consecutive nodes, evenly spaced.
DENSE_CELLS = 1 << 19  # A dense block of this size stays in the CPU's cache.
GPU_DENSE_CELLS = 1 << 27
FEW_ENTRIES = 64  # With rows this short on average, the sparse form takes all the nodes at once.
EPSILON = 1e-4


def peers(bench, network, index, k):
    forms = {} if bench.on_gpu else {"sparse": _sparse_blocks}
    if (
        bench.on_gpu or _mean_walks(network) > network.graph().n_nodes
    ):  # Otherwise most rows are far from full.
        forms["dense"] = _dense_blocks
    library = "CuPy" if bench.on_gpu else "SciPy"
    return {
        f"{library}, {name} blocks": partial(_peer, bench, network, index, k, form)
        for name, form in forms.items()
    }


def _mean_walks(network):
    return float(walk_counts(network.graph().batch, 3).mean())


def _peer(bench, network, index, k, form):
    device, graph = network.device, network.graph()
    n_nodes = graph.n_nodes
    spacing = max(n_nodes // (SAMPLED_RUNS * RUN_LENGTH), 1)
    if form is _sparse_blocks and _mean_walks(network) < FEW_ENTRIES:
        spacing = 1
    sources = np.flatnonzero(np.arange(n_nodes) // RUN_LENGTH % spacing == spacing // 2)
    call = form(bench, graph.batch, index, min(k, n_nodes), device.asarray(sources, np.int32))

    def check(_, theirs):
        ours = gl.predict(graph, index, per_node=k, nodes=sources)
        targets, scores = (
            np.concatenate([device.to_host(block[part][block[1] > 0]) for block in theirs]) for part in (0, 1)
        )
        np.testing.assert_allclose(scores, ours["score"], rtol=1e-10)
        # The peer breaks ties its own way, so its targets are checked by their scores.
        rescored = gl.score(graph, np.column_stack([ours["source"], targets]), index)[index]
        np.testing.assert_allclose(rescored, scores, rtol=1e-10)

    return Peer(call, check, sources.size / n_nodes, one_thread=not bench.on_gpu)


def _step(batch, index):
    """Return the matrix that takes a row of walks one link further."""
    step = batch.adjacency.copy()
    if index == "LRW":
        step.data /= batch.degree[batch.row_of_entry()]
    return step


def _dense_blocks(bench, batch, index, k, sources):
    xp, adjacency, step = batch.device.xp, batch.adjacency, _step(batch, index)
    width = max((GPU_DENSE_CELLS if bench.on_gpu else DENSE_CELLS) // batch.n_nodes, 16)
    backwards = step.T.tocsr()

    def call():
        found = []
        for first in range(0, sources.size, width):
            block = sources[first : first + width]
            own, each = adjacency[block], xp.arange(block.size)
            two = xp.ascontiguousarray((own @ step).toarray().T)
            rows = backwards @ two
            if index == "LP3":
                rows *= EPSILON
                rows += two
            rows = xp.ascontiguousarray(rows.T)
            rows[xp.repeat(each, xp.diff(own.indptr)), own.indices] = rows[each, block] = 0
            targets = xp.argpartition(rows, batch.n_nodes - k, axis=1)[:, -k:]
            scores = xp.take_along_axis(rows, targets, axis=1) / (batch.n_links if index == "LRW" else 1)
            found.append(_in_order(xp, targets, scores, k))
        return found

    return call


def _sparse_blocks(bench, batch, index, k, sources):
    adjacency, step, sparse = batch.adjacency, _step(batch, index), batch.device.sparse
    identity = sparse.eye_array(batch.n_nodes, format="csr")
    # One product takes the last link, adds the shorter walks, and pushes each source's own links below 0.
    last = EPSILON * step + identity if index == "LP3" else step / batch.n_links
    last = sparse.vstack([last, -1e30 * (adjacency + identity)], format="csr")
    width = RUN_LENGTH * (128 if sources.size > 4 * SAMPLED_RUNS * RUN_LENGTH else 2)

    def call():
        found = []
        for first in range(0, sources.size, width):
            block = sources[first : first + width]
            rows = sparse.hstack([adjacency[block] @ step, identity[block]], format="csr") @ last
            found.append(_best_of_rows(rows, k))
        return found

    return call


def _best_of_rows(rows, k):
    """Short rows are padded and sorted together. Long rows are first cut to their best k, one by one."""
    lengths = np.diff(rows.indptr)
    if rows.nnz < FEW_ENTRIES * lengths.size:
        entries = rows.indptr[:-1, None] + np.arange(lengths.max())
        scores = rows.data.take(entries, mode="clip") * (entries < rows.indptr[1:, None])
    else:
        entries, scores = np.zeros((lengths.size, k), dtype=np.int64), np.zeros((lengths.size, k))
        for number, row in enumerate(np.split(rows.data, rows.indptr[1:-1])):
            best = np.argpartition(row, -k)[-k:] if row.size > k else np.arange(row.size)
            entries[number, : best.size], scores[number, : best.size] = best, row[best]
        entries += rows.indptr[:-1, None]
    entries, scores = _in_order(np, entries, scores, k)
    return rows.indices.take(entries, mode="clip"), scores


def _in_order(xp, targets, scores, k):
    order = xp.argsort(-scores, axis=1)[:, :k]
    return xp.take_along_axis(targets, order, axis=1), xp.take_along_axis(scores, order, axis=1)
