"""WRA, TRA and DRA as products for sparse_dot_topn, built from a graph's rows of links with SciPy alone."""

import numpy as np
import scipy.sparse as sp

from bench.peers import top_links
from bench.peers.top_links import Product, with_loops


def _matrix(batch, values, arcs=False):
    """Return the links with the sum of their rows' values. Without `arcs`, it is symmetric."""
    matrix = sp.csr_matrix((values, batch.record_ends()), shape=(batch.n_nodes, batch.n_nodes))
    return matrix if arcs else matrix + matrix.T


def _shares(weights):
    """Return 1/s for each node. A node with one link is the common neighbour of no pair, so it gets 0."""
    strength = weights @ np.ones(weights.shape[0])
    return (np.diff(weights.indptr) > 1) / np.where(strength > 0, strength, 1)


def _over(links, factors):
    scaled = links @ sp.diags(factors)
    scaled.eliminate_zeros()
    return scaled


def _best_of_the_others(weights):
    """Return a matrix with, at each entry a-u, the greatest value of u's other links."""
    row = np.repeat(np.arange(weights.shape[0]), np.diff(weights.indptr))
    falling = np.append(weights.data[np.lexsort((-weights.data, row))], [0, 0])
    best, second = (falling[weights.indptr[weights.indices] + place] for place in (0, 1))
    values = np.where(weights.data == best, second, best)
    return sp.csr_matrix((values, weights.indices, weights.indptr), shape=weights.shape)


def wra(batch):
    weights = _matrix(batch, batch.records.weight)
    links, shares = weights.sign(), _shares(weights)
    left, right = sp.hstack([_over(weights, shares), _over(links, shares)]), sp.vstack([links, weights])
    ceiling = (weights + _best_of_the_others(weights)) @ shares
    return Product(left, right, with_loops(links), ceiling)


def tra(batch):
    """The graph must have one event for each link."""
    times = batch.records.time
    decays = _matrix(batch, 2 ** (16 * (times - times.max()) / np.ptp(times)))
    shares = _shares(decays)
    ceiling = decays.multiply(_best_of_the_others(decays)) @ shares
    return Product(_over(decays, shares), decays, with_loops(decays.sign()), ceiling)


def dra(batch):
    arcs = _matrix(batch, np.ones(batch.records.link.size), arcs=True)
    out_degree = np.diff(arcs.indptr)
    left = _over(arcs, (out_degree > 0) / np.maximum(out_degree, 1))
    return Product(left, arcs, with_loops(arcs), left @ np.ones(batch.n_nodes))


def best_arcs(product, top):
    """Search sources and targets as two sides of one symmetric problem, so that both have ceilings."""
    left, right, known, ceiling = product
    of_targets = right.T @ left.max(axis=0).toarray().ravel()
    both = Product(
        sp.block_diag([left, right.T], format="csr"),
        sp.bmat([[None, right], [left.T, None]], format="csr"),
        sp.bmat([[None, known], [known.T, None]], format="csr"),
        np.concatenate([ceiling, of_targets]),
    )
    return top_links.of_whole_graph(both, top, first_target=ceiling.size)
