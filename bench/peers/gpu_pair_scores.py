"""Scores of given pairs by CuPy and PyTorch.

Sparse products of whole matrices run out of memory on skewed graphs, so these are the forms that
scale: a search for every entry of the shorter row, and sparse times dense blocks.
"""

from __future__ import annotations

from functools import partial
from itertools import pairwise

import numpy as np

from bench.harness import Bench, Peer, Peers, assert_same_columns
from bench.networks import TimedGraph
from bench.peers.graphblas_forms import PEER_TOLERANCE
from bench.peers.libraries import Library, each_library, sources_per_block
from bench.peers.pair_scores import degree_formulas, node_factors

ENTRIES_PER_BLOCK = 1 << 27


def checked(bench: Bench, call, share: float = 1) -> Peer:
    def check(ours, theirs):
        first_rows = {name: ours[name][: len(column)] for name, column in theirs.items()}
        assert_same_columns(first_rows, bench.on_host(theirs), PEER_TOLERANCE)

    return Peer(call, check, share)


def common(bench: Bench, network: TimedGraph, pairs, all_nine: bool) -> Peers:
    return each_library(bench, partial(_by_search, bench, network, pairs, all_nine))


def _by_search(bench: Bench, network: TimedGraph, pairs, all_nine: bool, library: Library) -> Peer:
    device, xp, batch = bench.device, bench.device.xp, network.graph().batch
    factors = {
        name: device.asarray(factor) for name, factor in node_factors(device.to_host(batch.degree)).items()
    }
    factors = {"CN": xp.ones(batch.n_nodes), **factors} if all_nine else {"RA": factors["RA"]}
    factors = {name: library.take(factor) for name, factor in factors.items()}
    keys = library.take(batch.row_of_entry().astype(np.int64) * batch.n_nodes + batch.neighbors)
    pairs, row_start, neighbors, degree = (
        library.take(array.astype(np.int64))
        for array in (pairs, batch.row_start, batch.neighbors, batch.degree)
    )
    lib, repeat, arange = library.module, library.repeat, library.arange

    def call():
        a, b = pairs[:, 0], pairs[:, 1]
        shorter = lib.where(degree[a] < degree[b], a, b)
        longer, lengths = a + b - shorter, degree[shorter]
        ends = lengths.cumsum(0)
        cuts = lib.searchsorted(
            ends, arange(int(ends[-1]) // ENTRIES_PER_BLOCK + 1) * ENTRIES_PER_BLOCK
        ).tolist()
        sums = {name: [] for name in factors}
        for first, last in pairwise([*dict.fromkeys(cuts), len(a)]):
            size = lengths[first:last]
            pair = repeat(arange(last - first), size)
            node = neighbors[
                arange(len(pair)) + (row_start[shorter[first:last]] - size.cumsum(0) + size)[pair]
            ]
            wanted = longer[first:last][pair] * batch.n_nodes + node
            hit = keys[lib.searchsorted(keys[:-1], wanted)] == wanted
            # Add a term of 0, because bincount of an empty array returns integers.
            pair, node = lib.concatenate([pair[hit], arange(1)]), node[hit]
            for name, factor in factors.items():
                terms = lib.concatenate([factor[node], 0 * factor[:1]])
                sums[name].append(lib.bincount(pair, terms, minlength=last - first))
        found = {name: library.give(lib.concatenate(parts)) for name, parts in sums.items()}
        if all_nine:
            found |= degree_formulas(xp, found["CN"], *(library.give(degree[end]) for end in (a, b)))
        return found

    return checked(bench, call)


def powers(bench: Bench, network: TimedGraph, pairs, share: float) -> Peers:
    """Take the columns of A for a block of distinct sources, and multiply them by A twice.

    A⁴ needs no third product, since it is the sum of A³ over the neighbours of the pair's other end.
    """
    xp, adjacency = bench.device.xp, network.graph().adjacency
    width = sources_per_block(network)

    def by_blocks(times_adjacency):
        sources, column = xp.unique(pairs[:, 0], return_inverse=True)
        found = {name: xp.empty(len(pairs)) for name in ("A2", "A3", "A4")}
        for first in range(0, len(sources), width):
            rows = xp.flatnonzero(column // width == first // width)
            block = adjacency[sources[first : first + width]].toarray().T
            targets, own_column = pairs[rows, 1], column[rows] - first
            for name in ("A2", "A3"):
                block = times_adjacency(block)
                found[name][rows] = block[targets, own_column]
            near = adjacency[targets]
            pair = xp.repeat(xp.arange(len(rows)), xp.diff(near.indptr))
            found["A4"][rows] = xp.bincount(pair, block[near.indices, own_column[pair]], minlength=len(rows))
        return found

    return with_each_product(bench, adjacency, by_blocks, share)


def community(bench: Bench, network: TimedGraph, pairs, share: float) -> Peers:
    """Compute the four CH indexes in blocks, with a dense column per pair and six products with A."""
    xp, adjacency = bench.device.xp, network.graph().adjacency
    degree, width = network.graph().batch.degree[:, None], sources_per_block(network)

    def of_block(times_adjacency, a, b):
        near_a, near_b = (adjacency[end].toarray().T for end in (a, b))
        near_a[b, xp.arange(len(a))] = near_b[a, xp.arange(len(a))] = 0

        def factors(members):
            internal = times_adjacency(members)
            inverse = members / xp.maximum(1 + degree - internal - near_a - near_b, 1)
            return {"CH2": (1 + internal) * inverse, "CH3": inverse}

        found = {f"{name}-L2": factor.sum(axis=0) for name, factor in factors(near_a * near_b).items()}
        on_paths = near_a * times_adjacency(near_b) + near_b * times_adjacency(near_a) > 0
        for name, factor in factors(on_paths.astype(float)).items():
            root = xp.sqrt(factor)
            found[f"{name}-L3"] = (root * near_a * times_adjacency(root * near_b)).sum(axis=0)
        return found

    def by_blocks(times_adjacency):
        starts = range(0, len(pairs), width)
        blocks = [of_block(times_adjacency, *pairs[first : first + width].T) for first in starts]
        return {name: xp.concatenate([block[name] for block in blocks]) for name in blocks[0]}

    return with_each_product(bench, adjacency, by_blocks, share)


def with_each_product(bench: Bench, adjacency, by_blocks, share: float) -> Peers:
    """Return a peer per library, which calls `by_blocks` with that library's sparse-dense product."""

    def prepare(library: Library) -> Peer:
        return checked(bench, partial(by_blocks, library.product_with(adjacency)), share)

    return each_library(bench, prepare)
