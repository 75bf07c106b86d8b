"""The best links of each node by the Cannistraci-Hebb indexes, from the scores of all its pairs."""

from functools import partial

import numpy as np
import scipy.sparse as sp

import gpulink as gl
from bench.harness import Peer, Peers
from gpulink.device import get_device

SAMPLED_SOURCES = 32


def _row_by_products(adjacency: sp.csr_matrix, index: str, source: int) -> np.ndarray:
    """Return a row of CH2-L2 or CH3-L2. One product gives the internal links on all paths from the source."""
    around = adjacency.indices[adjacency.indptr[source] : adjacency.indptr[source + 1]]
    paths = adjacency[around]
    # Adding the paths themselves keeps an entry for each of them, which is then 1 + i.
    terms = (paths + (paths[:, around] @ paths).multiply(paths)).tocoo()
    one_plus_external = np.maximum(np.diff(paths.indptr)[terms.row] - terms.data, 1)
    factors = (terms.data if index == "CH2-L2" else 1) / one_plus_external
    return np.bincount(terms.col, factors, adjacency.shape[0])


def _by_products(adjacency: sp.csr_matrix, index: str, sources: np.ndarray, k: int) -> np.ndarray:
    return _best(adjacency, sources, np.stack([_row_by_products(adjacency, index, a) for a in sources]), k)


def _by_scoring(
    graph: gl.Graph, adjacency: sp.csr_matrix, index: str, sources: np.ndarray, k: int
) -> np.ndarray:
    row, target = (adjacency[sources] @ adjacency @ adjacency).nonzero()
    pairs = np.column_stack([sources[row], target])
    distinct, rows = pairs[:, 0] != pairs[:, 1], np.zeros((sources.size, graph.n_nodes))
    rows[row[distinct], target[distinct]] = gl.score(graph, pairs[distinct], index)[index]
    return _best(adjacency, sources, rows, k)


def _best(adjacency: sp.csr_matrix, sources: np.ndarray, rows: np.ndarray, k: int) -> np.ndarray:
    """Return each source's best k scores above 0, source by source."""
    rows[adjacency[sources].nonzero()] = rows[np.arange(sources.size), sources] = 0
    row, target = rows.nonzero()
    lists = np.split(rows[row, target], np.searchsorted(row, np.arange(1, sources.size)))
    best = (scores if scores.size <= k else np.partition(scores, -k)[-k:] for scores in lists)
    return np.concatenate([np.sort(scores)[::-1] for scores in best])


def per_node(network, index: str, sources: np.ndarray, k: int) -> Peers:
    """The peers run on a sample of the sources. They break no ties, so only scores are compared."""
    adjacency = sp.csr_matrix(network.adjacency, dtype=np.float64)
    sample = sources[:: max(sources.size // SAMPLED_SOURCES, 1)]

    def check(ours, theirs):
        sampled = np.isin(np.asarray(ours["source"]), sample)
        np.testing.assert_allclose(np.asarray(ours["score"])[sampled], theirs, rtol=1e-11)

    share = sample.size / sources.size
    if index.endswith("L2"):
        return {"SciPy": Peer(partial(_by_products, adjacency, index, sample, k), check, share, True)}
    on_cpu = network.graph(get_device("cpu"))
    return {
        "scoring every pair": Peer(partial(_by_scoring, on_cpu, adjacency, index, sample, k), check, share)
    }
