"""WRA, TRA and DRA by CuPy and PyTorch, in the forms that the peers of RA take.

The two matrices of each product are built beforehand, with their factors multiplied in.
"""

from __future__ import annotations

import operator
from functools import cache, partial
from itertools import pairwise

import numpy as np
import scipy.sparse

import gpulink as gl
from bench.harness import Bench, Peer, Peers
from bench.networks import TimedGraph
from bench.peers.column_scores import PRODUCTS
from bench.peers.gpu_pair_scores import ENTRIES_PER_BLOCK, checked
from bench.peers.libraries import Library, each_library, sources_per_block
from bench.peers.top_links import sampled_sources
from gpulink.device import Device, get_device

COMBINE = {"plus_plus": operator.add, "plus_times": operator.mul, "plus_first": operator.mul}


class _Rows:
    """A SciPy matrix in a library's arrays."""

    def __init__(self, device: Device, library: Library, matrix: scipy.sparse.csr_array):
        matrix.sort_indices()
        self._library = library
        self.start, self.columns, self.length = (
            library.take(device.asarray(part, np.int64))
            for part in (matrix.indptr, matrix.indices, np.diff(matrix.indptr))
        )
        self.values = library.take(device.asarray(matrix.data))

    def entries(self, rows):
        """Return, for each entry of these rows, its row's position among them and its own in the matrix."""
        size, arange = self.length[rows], self._library.arange
        origin = self._library.repeat(arange(len(rows)), size)
        return origin, arange(len(origin)) + (self.start[rows] - size.cumsum(0) + size)[origin]


def _product(network: TimedGraph, index: str):
    """Return a function that builds the product when the first library needs it."""
    return cache(lambda: PRODUCTS[index](network.graph(get_device("cpu")).batch))


def _sums(library: Library, places, terms, length: int):
    """A term of 0 is added, because bincount of an empty array returns integers."""
    join, first = library.module.concatenate, library.arange(1)
    return library.module.bincount(join([places, first]), join([terms, 0.0 * first]), minlength=length)


def given_pairs(bench: Bench, network: TimedGraph, pairs, index: str) -> Peers:
    """Search the longer of each pair's row and column for every entry of the shorter."""
    product_of, n = _product(network, index), network.graph().n_nodes

    def prepare(library: Library) -> Peer:
        product, lib, arange = product_of(), library.module, library.arange
        rows = _Rows(bench.device, library, scipy.sparse.vstack([product.left, product.right.T], "csr"))
        keys = library.repeat(arange(2 * n), rows.length) * n + rows.columns
        ends, combine = library.take(pairs.astype(np.int64)), COMBINE[product.semiring]

        def call():
            a, b = ends[:, 0], ends[:, 1] + n
            shorter = lib.where(rows.length[a] < rows.length[b], a, b)
            longer, read, sums = a + b - shorter, rows.length[shorter].cumsum(0), []
            cuts = lib.searchsorted(read, arange(int(read[-1]) // ENTRIES_PER_BLOCK + 1) * ENTRIES_PER_BLOCK)
            for first, last in pairwise([*dict.fromkeys(cuts.tolist()), len(a)]):
                pair, entry = rows.entries(shorter[first:last])
                wanted = longer[first:last][pair] * n + rows.columns[entry]
                found = lib.searchsorted(keys[:-1], wanted)
                hit = keys[found] == wanted
                terms = combine(rows.values[entry[hit]], rows.values[found[hit]])
                sums.append(_sums(library, pair[hit], terms, last - first))
            return {index: library.give(lib.concatenate(sums))}

        return checked(bench, call)

    return each_library(bench, prepare)


def per_node(bench: Bench, network: TimedGraph, index: str, k: int) -> Peers:
    """Add each source's paths into a dense row, and take its best k."""
    product_of, n, width = _product(network, index), network.graph().n_nodes, sources_per_block(network)
    sample, share = sampled_sources(network)

    def prepare(library: Library) -> Peer:
        product, sources = product_of(), library.take(sample.astype(np.int64))
        left, right = (_Rows(bench.device, library, matrix) for matrix in product[:2])

        def of_block(block):
            row, first = left.entries(block)
            path, second = right.entries(left.columns[first])
            terms = COMBINE[product.semiring](left.values[first][path], right.values[second])
            sums = _sums(library, row[path] * n + right.columns[second], terms, len(block) * n).reshape(-1, n)
            sums[row, left.columns[first]] = sums[library.arange(len(block)), block] = 0
            return library.largest(sums, min(k, n))

        def call():
            blocks = [of_block(sources[first : first + width]) for first in range(0, len(sources), width)]
            return library.give(library.module.concatenate(blocks))

        return Peer(call, partial(same_best_scores, network, index, k, sample), share)

    return each_library(bench, prepare)


def same_best_scores(network: TimedGraph, index: str, k: int, sources, _, theirs) -> None:
    """Compare a row of best scores for each of these sources with our lists. Ties may be broken otherwise."""
    to_host = network.device.to_host
    ours = gl.predict(network.graph(), index, per_node=k, nodes=to_host(sources))["score"].to_numpy()
    np.testing.assert_allclose(to_host(theirs[theirs > 0]), ours[ours > 0], rtol=1e-9, atol=1e-11)
