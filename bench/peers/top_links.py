"""The best links by RA, per node and overall, and by Jaccard, from sparse products."""

from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

import gpulink as gl
from bench.harness import Peer, Peers, installed
from bench.networks import TimedGraph
from bench.peers.libraries import each_library, sources_per_block

SAMPLED_SOURCES = 1024
# The search of the whole graph starts with this many rows, and grows by this factor with each group.
FIRST_ROWS, GROWTH = 256, 2
FIRST_PER_ROW = 32  # a row that has more pairs in the list is searched again
PATHS_PER_BLOCK = 1 << 20
MOST_JACCARD_PATHS = 1e9  # beyond this, SciPy's product runs for many seconds

Best = tuple[np.ndarray, np.ndarray]  # the pairs a < b as a * N + b, and their scores, best first


class Product(NamedTuple):
    """The scores are `left @ right`, less the pairs in `known`. None of a source's exceeds its `ceiling`."""

    left: sp.csr_matrix
    right: sp.csr_matrix
    known: sp.csr_matrix
    ceiling: np.ndarray

    def operands(self) -> tuple[sp.csr_matrix, sp.csr_matrix]:
        """Return [left | I] and [right; -c·known].

        sparse_dot_topn has no mask, so the second block pushes a node's own links below the threshold.
        """
        identity, below = (
            sp.identity(self.left.shape[0]),
            -2.0 * abs(self.left).sum() * max(self.right.max(), 1),
        )
        left = sp.csr_matrix(sp.hstack([self.left, identity], format="csr"))
        return left, sp.csr_matrix(sp.vstack([self.right, below * self.known], format="csr"))


def with_loops(links: sp.csr_matrix) -> sp.csr_matrix:
    return links + sp.identity(links.shape[0], format="csr")


def ra_product(network: TimedGraph) -> Product:
    adjacency = sp.csr_matrix(network.adjacency)
    factors = _ra_factors(adjacency)
    return Product(adjacency @ sp.diags(factors), adjacency, with_loops(adjacency), adjacency @ factors)


def _ra_factors(adjacency: sp.csr_matrix) -> np.ndarray:
    """Return RA's factors. A node with one link is the common neighbour of no pair, so it has none."""
    degree = np.diff(adjacency.indptr)
    return (degree > 1) / np.maximum(degree, 1)


def _top_of_rows(left: sp.csr_matrix, right: sp.csr_matrix, k: int, above: float = 0.0) -> sp.csr_matrix:
    from sparse_dot_topn import sp_matmul_topn

    return sp_matmul_topn(left, right, top_n=k, threshold=above, sort=True, n_threads=gl.get_threads())


def per_node(product: Product, k: int) -> Peers:
    if not installed("sparse_dot_topn"):
        return {}
    return {"sparse_dot_topn": Peer(partial(_top_of_rows, *product.operands(), k), same_lists)}


def of_whole_graph(product: Product, top: int, first_target: int = 0) -> Peers:
    """Find the best `top` pairs of the graph, from only the rows and columns that can hold one of them.

    Nodes join the search in groups, in falling order of their ceilings, and are paired with the nodes that
    have joined so far. The search stops when no other node can beat the last pair of the list. The groups'
    matrices are built beforehand. The scores must be symmetric; for arcs, each node has a second id as a
    target, which is `first_target` higher.
    """
    if not installed("sparse_dot_topn"):
        return {}
    (left, right), ceiling, n_nodes = product.operands(), product.ceiling, product.ceiling.size
    by_ceiling, groups, done = np.argsort(-ceiling), [], 0
    while done < n_nodes:
        first, done = done, max(FIRST_ROWS, GROWTH * done)
        joined = np.isin(np.arange(n_nodes), by_ceiling[:done])
        groups.append((np.sort(by_ceiling[first:done]), right @ sp.diags(joined.astype(float), format="csr")))

    def search(rows: np.ndarray, columns: sp.csr_matrix, k: int, best: Best) -> tuple[Best, np.ndarray]:
        """Add these rows' best `k` to `best`. Also return the rows that may hold more of the list."""
        lists = _top_of_rows(left[rows], columns, k, _threshold(best, top))
        lengths = np.diff(lists.indptr)
        a, b = np.repeat(rows, lengths), lists.indices
        keys, scores = np.append(best[0], np.minimum(a, b) * n_nodes + np.maximum(a, b)), lists.data
        best = _best_distinct(keys, np.append(best[1], scores), top)
        full = np.flatnonzero(lengths == k)
        return best, rows[full[scores[lists.indptr[full + 1] - 1] > _threshold(best, top)]]

    def call() -> Best:
        best, unfinished = (np.empty(0, np.int64), np.empty(0)), []
        for group, columns in groups:
            rows = group[ceiling[group] > _threshold(best, top)]
            if not len(rows):
                break
            best, more = search(rows, columns, FIRST_PER_ROW, best)
            unfinished, widest = [*unfinished, *more], columns
        return search(np.array(unfinished), widest, top, best)[0] if unfinished else best

    return {"sparse_dot_topn": Peer(call, partial(_same_best_keys, n_nodes, first_target=first_target))}


def _threshold(best: Best, top: int) -> float:
    """Return the score that a pair must beat to enter the list."""
    return float(best[1][-1]) if len(best[1]) == top else 0.0


def _best_distinct(keys: np.ndarray, scores: np.ndarray, top: int) -> Best:
    """A pair comes at most three times: in the list so far, and from each of its ends."""
    most = 3 * top
    kept = np.argpartition(-scores, most)[:most] if len(scores) > most else np.arange(len(scores))
    kept = kept[np.unique(keys[kept], return_index=True)[1]]
    kept = kept[np.argsort(-scores[kept])[:top]]
    return keys[kept], scores[kept]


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


def same_best(ours: Any, pairs: np.ndarray, scores: np.ndarray) -> None:
    """The peer breaks ties its own way, so pairs are compared above the last score."""
    np.testing.assert_allclose(ours["score"], scores, rtol=1e-11)
    clear = scores > scores.min(initial=np.inf) * (1 + 1e-10)
    listed = np.column_stack([ours["source"], ours["target"]])
    assert set(map(tuple, listed[clear])) == set(map(tuple, pairs[clear]))


def sampled_sources(network):
    """Return evenly spaced nodes with links, and their share of all such. All would take a peer minutes."""
    linked = network.device.xp.flatnonzero(network.graph().batch.degree)
    sample = linked[:: -(-linked.size // SAMPLED_SOURCES)]
    return sample, sample.size / linked.size


def dense_blocks(bench, network, k):
    """Return CuPy and PyTorch peers that add each source's paths into a dense row, and take its best k.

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
    factor = library.take(1 / device.xp.maximum(batch.degree, 1.0))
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
            rows = lib.bincount(cells, factor[middle][path], minlength=len(block) * batch.n_nodes)
            rows = rows.reshape(len(block), batch.n_nodes)
            rows[row, middle] = rows[arange(len(block)), block] = 0
            found.append(library.largest(rows, min(k, batch.n_nodes)))
        return library.give(lib.concatenate(found))

    def check(_, theirs):
        ours = gl.predict(network.graph(), "RA", per_node=k, nodes=device.to_host(sample))
        np.testing.assert_allclose(device.to_host(theirs[theirs > 0]), ours["score"], rtol=1e-10)

    return Peer(call, check, share)


def by_jaccard(network: TimedGraph, top: int) -> Peers:
    """Find the best `top` pairs by Jaccard from SciPy's product of blocks of rows with the later columns.

    Only the pairs that reach the list's threshold so far are looked up among the links.
    """
    adjacency = sp.csr_matrix(network.adjacency, dtype=np.int32)
    n_nodes, degree = adjacency.shape[0], np.diff(adjacency.indptr)
    paths = np.cumsum(adjacency @ degree.astype(np.int64))
    if paths[-1] > MOST_JACCARD_PATHS:
        return {}
    cuts = np.unique([0, *np.searchsorted(paths, np.arange(0, paths[-1], PATHS_PER_BLOCK)), n_nodes])
    blocks = [(first, adjacency[first:stop], adjacency[:, first:]) for first, stop in pairwise(cuts)]

    def call() -> Best:
        best = np.empty(0, np.int64), np.empty(0)
        for first, rows, columns in blocks:
            common = (rows @ columns).tocoo()
            a, b = common.row + first, common.col + first
            scores = common.data / (degree[a] + degree[b] - common.data)
            kept = np.flatnonzero((scores > _threshold(best, top)) & (a < b))
            if kept.size:
                kept = kept[np.asarray(adjacency[a[kept], b[kept]]).ravel() == 0]
                keys = a[kept].astype(np.int64) * n_nodes + b[kept]
                best = _best_distinct(np.append(best[0], keys), np.append(best[1], scores[kept]), top)
        return best

    return {"SciPy": Peer(call, partial(_same_best_keys, n_nodes), one_thread=True)}


def _same_best_keys(n_nodes: int, ours: Any, theirs: Best, first_target: int = 0) -> None:
    same_best(ours, np.stack(np.divmod(theirs[0] - first_target, n_nodes), axis=1), theirs[1])
