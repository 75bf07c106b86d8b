"""WRA, TRA and DRA of given pairs, as masked products in GraphBLAS.

The matrices, with their factors multiplied in, are built beforehand. Putting the pairs back in the caller's
order is left out of the time.
"""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from bench.harness import Peer, Peers, installed
from bench.networks import TimedGraph
from bench.peers import graphblas_forms
from bench.peers.graphblas_forms import Entries, check_entries, pair_matrix, pattern
from bench.peers.pair_scores import MOST_BITMAP_NODES
from bench.peers.rows import cheaper_end_first
from gpulink.device import get_device
from gpulink.graph.batch import GraphBatch


class Product(NamedTuple):
    """The scores are entries of left · right, in this semiring."""

    left: scipy.sparse.csr_array
    right: scipy.sparse.csr_array
    semiring: str
    symmetric: bool = True


def _arcs(batch: GraphBatch, values: np.ndarray) -> scipy.sparse.csr_array:
    """Return a matrix with a value for each of the graph's arcs. Each arc has one record."""
    return scipy.sparse.csr_array((values, batch.record_ends()), shape=(batch.n_nodes,) * 2)


def _by_strength(matrix: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
    """Divide each column u by the sum of row u."""
    strength = matrix.sum(axis=1)
    return (matrix * (1 / np.where(strength > 0, strength, 1))).tocsr()


def _weighted(batch: GraphBatch) -> Product:
    """w_au/s_u + w_ub/s_u takes one product, with addition in place of multiplication."""
    arcs = _arcs(batch, batch.records.weight)
    shares = _by_strength(arcs + arcs.T)
    return Product(shares, shares.T.tocsr(), "plus_plus")


def _temporal(batch: GraphBatch) -> Product:
    times = batch.records.time
    arcs = _arcs(batch, 2 ** (16 * (times - times.max()) / np.ptp(times)))
    decays = arcs.maximum(arcs.T).tocsr()
    return Product(_by_strength(decays), decays, "plus_times")


def _directed(batch: GraphBatch) -> Product:
    arcs = _arcs(batch, np.ones(batch.n_arcs))
    return Product(_by_strength(arcs), arcs, "plus_first", symmetric=False)


PRODUCTS = {"WRA": _weighted, "TRA": _temporal, "DRA": _directed}


def graphblas(network: TimedGraph, pairs: np.ndarray, index: str) -> Peers:
    """Return a peer for each of GraphBLAS's masked products, since the fastest depends on the graph."""
    if not installed("graphblas"):
        return {}
    batch = network.graph(get_device("cpu")).batch
    methods = ["dot", "saxpy", *(["bitmap"] if batch.n_nodes <= MOST_BITMAP_NODES else [])]
    product = PRODUCTS[index](batch)
    return {f"GraphBLAS, {method}": partial(_masked, product, pairs, index, method) for method in methods}


def _masked(product: Product, pairs: np.ndarray, index: str, method: str) -> Peer:
    gb, n_nodes, degree = graphblas_forms.library(), product.left.shape[0], np.diff(product.left.indptr)
    # Storing the transpose, and naming the transpose of that, makes GraphBLAS take dot products.
    stored = product.right if method == "saxpy" else product.right.T.tocsr()
    right = pattern(stored, float) if product.semiring == "plus_first" else gb.io.from_scipy_sparse(stored)
    if method == "bitmap" and (product.semiring == "plus_first" or 3 * n_nodes <= MOST_BITMAP_NODES):
        right.ss.config["sparsity_control"] = "bitmap"  # With values, it takes nine bytes for every pair.
    left, right = gb.io.from_scipy_sparse(product.left).wait(), right.wait()
    right, semiring = right if method == "saxpy" else right.T, getattr(gb.semiring, product.semiring)[float]

    def ends() -> Any:
        return cheaper_end_first(pairs, degree) if product.symmetric else pairs.T

    def call() -> Entries:
        return {index: left.mxm(right, semiring).new(mask=pair_matrix(*ends(), n_nodes).S).to_coo(sort=False)}

    return Peer(call, check_entries(*ends(), n_nodes))
