"""The common-neighbour indexes of given pairs, by the CPU peers.

A peer's graph and factors are built beforehand. Where it returns pairs in an order of its own, putting
them back in the caller's is left out of its time.
"""

from __future__ import annotations

from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
import scipy.sparse

import gpulink as gl
from bench.harness import Peer, Peers, assert_same_columns, installed
from bench.networks import TimedGraph
from bench.peers import graphblas_forms
from bench.peers.graphblas_forms import PEER_TOLERANCE, Entries, check_entries, pair_matrix, pattern
from bench.peers.rows import cheaper_end_first

MOST_BITMAP_NODES = 50_000  # their bitmap takes 2.5 GB

same_scores = partial(assert_same_columns, tolerance=PEER_TOLERANCE)


def node_factors(degree: np.ndarray) -> dict[str, np.ndarray]:
    return {"RA": 1 / np.maximum(degree, 1), "AA": 1 / np.log(np.maximum(degree, 2))}


def degree_formulas(xp: ModuleType, cn: Any, k_a: Any, k_b: Any) -> dict[str, Any]:
    sizes = {
        "Salton": xp.sqrt(k_a * k_b),
        "SI": (k_a + k_b) / 2,
        "HPI": xp.minimum(k_a, k_b),
        "HDI": xp.maximum(k_a, k_b),
        "LHN-I": k_a * k_b,
        "Jaccard": k_a + k_b - cn,
    }
    return {name: cn / xp.maximum(size, 1) for name, size in sizes.items()}


def graphblas_common(network: TimedGraph, pairs: np.ndarray, all_nine: bool) -> Peers:
    """Return a peer for each of GraphBLAS's masked products, since the fastest depends on the graph."""
    if not installed("graphblas"):
        return {}
    methods = ["dot", "saxpy", *(["bitmap"] if network.graph().n_nodes <= MOST_BITMAP_NODES else [])]
    return {f"GraphBLAS, {method}": partial(_masked, network, pairs, all_nine, method) for method in methods}


def _masked(network: TimedGraph, pairs: np.ndarray, all_nine: bool, method: str) -> Peer:
    """RA takes one product, and the nine indexes take two.

    The first of the two counts the common neighbours. The second sums RA and AA as the parts of one complex
    number, and visits only the pairs that have a common neighbour.
    """
    gb, adjacency, n_nodes = graphblas_forms.library(), network.adjacency, network.graph().n_nodes
    degree = np.diff(adjacency.indptr).astype(float)
    factors = node_factors(degree)
    factor = factors["RA"] + 1j * factors["AA"] if all_nine else factors["RA"]
    scaled, plain = gb.io.from_scipy_sparse(adjacency * factor).wait(), pattern(adjacency, float)
    # The matrix is symmetric, and naming its transpose makes GraphBLAS take dot products.
    right = pattern(adjacency, float, bitmap=method == "bitmap")
    right = right if method == "saxpy" else right.T
    summed, counted = gb.semiring.plus_first[scaled.dtype], gb.semiring.plus_pair[float]

    def call() -> Entries:
        mask = pair_matrix(*cheaper_end_first(pairs, degree), n_nodes).S
        if not all_nine:
            return {"RA": scaled.mxm(right, summed).new(mask=mask).to_coo(sort=False)}
        common = plain.mxm(right, counted).new(mask=mask)
        *ends, sums = scaled.mxm(right, summed).new(mask=common.S).to_coo(sort=False)
        a, b, cn = common.to_coo(sort=False)
        by_degrees = degree_formulas(np, cn, degree[a], degree[b])
        found = {"RA": (*ends, sums.real), "AA": (*ends, sums.imag), "CN": (a, b, cn)}
        return found | {name: (a, b, values) for name, values in by_degrees.items()}

    return Peer(call, check_entries(*cheaper_end_first(pairs, degree), n_nodes))


def scipy_ra(network: TimedGraph, pairs: np.ndarray) -> Peers:
    """Intersect the two rows of each pair, with a byte for each entry's value."""
    adjacency = network.adjacency.astype(bool)
    factor = node_factors(np.diff(adjacency.indptr))["RA"]

    def call() -> dict[str, np.ndarray]:
        return {"RA": adjacency[pairs[:, 0]].multiply(adjacency[pairs[:, 1]]) @ factor}

    return {"SciPy": Peer(call, same_scores, one_thread=True)}


def networkit_ra(network: TimedGraph, pairs: np.ndarray) -> Peers:
    if not installed("networkit"):
        return {}
    import networkit

    networkit.setNumberOfThreads(gl.get_threads())
    upper = scipy.sparse.triu(network.adjacency).tocoo()
    graph = networkit.GraphFromCoo(
        (upper.row.astype(np.uint64), upper.col.astype(np.uint64)), n=upper.shape[0]
    )
    index, listed = networkit.linkprediction.ResourceAllocationIndex(graph), list(map(tuple, pairs.tolist()))

    def call(kept_alive: Any = graph) -> list:
        """The index does not keep its graph from being freed, so this function does."""
        return index.runOn(listed)

    def check(ours: Any, theirs: list) -> None:
        by_pair = dict(theirs)
        same_scores(ours, {"RA": [by_pair[pair] for pair in listed]})

    return {"NetworKit": Peer(call, check)}
