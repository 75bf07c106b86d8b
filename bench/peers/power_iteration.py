"""The best links by RWR for some nodes, from SciPy's power iteration on blocks of sources."""

import numpy as np
import scipy.sparse as sp

from bench.harness import Peer, Peers
from bench.networks import TimedGraph

RESTART = 0.15
BLOCK = 16  # Wider blocks leave the cache, and narrower ones read the matrix more often.
SAMPLED_SOURCES = 32
TOLERANCE = 1e-8


def best_by_rwr(adjacency: sp.csr_array, sources: np.ndarray, k: int) -> np.ndarray:
    """Return each source's k best scores, falling. Iteration stops at NetworkX's test, a small L1 change."""
    degree = np.maximum(np.diff(adjacency.indptr), 1.0)
    step = sp.csr_array(adjacency @ sp.diags_array((1 - RESTART) / degree))
    best = []
    for first in range(0, len(sources), BLOCK):
        block = sources[first : first + BLOCK]
        own = block, np.arange(len(block))
        visits = np.zeros((len(degree), len(block)))
        visits[own] = 1
        for count in range(1, 1000):
            before, visits = visits, step @ visits
            visits[own] += RESTART
            if count % 8 == 0 and np.abs(visits - before).sum(axis=0).max() < TOLERANCE:
                break
        # The walk is reversible, so q_ba = q_ab·k_a/k_b.
        scores = visits.T * (1 + degree[block, None] / degree)
        scores[adjacency[block].nonzero()] = scores[own[::-1]] = 0
        best.append(-np.sort(np.partition(-scores, k - 1, axis=1)[:, :k], axis=1))
    return np.concatenate(best)


def per_node(network: TimedGraph, sources: np.ndarray, k: int) -> Peers:
    """Every source costs the same, so the peer runs the first few, and its time is scaled up."""
    sample = sources[:SAMPLED_SOURCES]

    def check(ours, theirs):
        for source, scores in zip(sample, theirs, strict=True):
            listed = np.asarray(ours["score"])[np.asarray(ours["source"]) == source]
            np.testing.assert_allclose(listed, scores[scores > 0], rtol=1e-5)

    def call():
        return best_by_rwr(network.adjacency, sample, k)

    return {"SciPy power iteration": Peer(call, check, len(sample) / len(sources), one_thread=True)}
