"""Scores of given pairs by the GPU peers: CuPy, PyTorch and cuGraph.

Sparse products of whole matrices run out of memory on skewed graphs, so these are the forms that
scale: a search for every entry of the shorter row, and sparse times dense blocks.
"""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from bench.harness import Bench, Peer, assert_same_columns, installed
from bench.networks import Network
from bench.peers.pair_scores import PEER_TOLERANCE, degree_formulas, node_weights

ENTRIES_PER_BLOCK = 1 << 27
SOURCES_PER_BLOCK = 256


def _checked(bench: Bench, call) -> Peer:
    def check(ours, theirs):
        on_device = {name: bench.device.xp.asarray(column) for name, column in theirs.items()}
        first_rows = {name: ours[name][: len(column)] for name, column in theirs.items()}
        assert_same_columns(first_rows, bench.on_host(on_device), PEER_TOLERANCE)

    return Peer(call, check)


def _torch(bench: Bench):
    if bench.device.name != "cuda" or not installed("torch"):
        return None
    import torch

    return torch if torch.cuda.is_available() else None


def common(bench: Bench, network: Network, pairs, all_nine: bool) -> dict[str, Peer]:
    device, xp, batch = bench.device, bench.device.xp, network.graph().batch
    weights = {
        name: device.asarray(weight) for name, weight in node_weights(device.to_host(batch.degree)).items()
    }
    weights = {"CN": xp.ones(batch.n_nodes), **weights} if all_nine else {"RA": weights["RA"]}
    keys = batch.row_of_entry().astype(np.int64) * batch.n_nodes + batch.neighbors
    arrays = [
        pairs,
        keys,
        *(array.astype(np.int64) for array in (batch.row_start, batch.neighbors, batch.degree)),
    ]

    def by_search(lib, repeat, arange, pairs, keys, row_start, neighbors, degree, weights):
        a, b = pairs[:, 0], pairs[:, 1]
        shorter = lib.where(degree[a] < degree[b], a, b)
        longer, lengths = a + b - shorter, degree[shorter]
        ends = lengths.cumsum(0)
        cuts = lib.searchsorted(
            ends, arange(int(ends[-1]) // ENTRIES_PER_BLOCK + 1) * ENTRIES_PER_BLOCK
        ).tolist()
        sums = {name: [] for name in weights}
        for first, last in pairwise([*dict.fromkeys(cuts), len(a)]):
            size = lengths[first:last]
            pair = repeat(arange(last - first), size)
            node = neighbors[
                arange(len(pair)) + (row_start[shorter[first:last]] - size.cumsum(0) + size)[pair]
            ]
            wanted = longer[first:last][pair] * batch.n_nodes + node
            hit = keys[lib.searchsorted(keys[:-1], wanted)] == wanted
            pair, node = lib.concatenate([pair[hit], arange(1)]), node[hit]  # bincount refuses no input
            for name, weight in weights.items():
                terms = lib.concatenate([weight[node], 0 * weight[:1]])
                sums[name].append(lib.bincount(pair, terms, minlength=last - first))
        found = {name: xp.asarray(lib.concatenate(parts)) for name, parts in sums.items()}
        if all_nine:
            found |= degree_formulas(xp, found["CN"], *(xp.asarray(degree[end]) for end in (a, b)))
        return found

    peers = {"CuPy": _checked(bench, lambda: by_search(xp, xp.repeat, xp.arange, *arrays, weights))}
    if torch := _torch(bench):
        tensors = [
            *map(torch.from_dlpack, arrays),
            {name: torch.from_dlpack(w) for name, w in weights.items()},
        ]

        def arange(n):
            return torch.arange(n, device="cuda")

        peers["PyTorch"] = _checked(
            bench, lambda: by_search(torch, torch.repeat_interleave, arange, *tensors)
        )
    return peers


def cugraph_jaccard(bench: Bench, network: Network, pairs) -> dict[str, Peer]:
    if bench.device.name != "cuda" or not installed("cugraph"):
        return {}
    import cudf
    import cugraph

    graph = cugraph.Graph()
    a, b = network.graph().batch.links()
    graph.from_cudf_edgelist(cudf.DataFrame({"source": a, "destination": b}), renumber=False)
    asked = cudf.DataFrame({"first": pairs[:, 0].astype(np.int32), "second": pairs[:, 1].astype(np.int32)})

    def check(ours, theirs):
        by_pair = theirs.to_pandas().drop_duplicates(["first", "second"])
        in_order = asked.to_pandas().merge(by_pair, how="left")
        assert_same_columns(ours, {"Jaccard": in_order["jaccard_coeff"].fillna(0)}, 1e-5)  # it uses float32

    return {"cuGraph": Peer(lambda: cugraph.jaccard(graph, asked), check)}


def powers(bench: Bench, network: Network, pairs) -> dict[str, Peer]:
    """For a block of distinct sources: their columns of A, then three products with A."""
    xp, adjacency = bench.device.xp, network.graph().adjacency

    def by_blocks(times_adjacency):
        sources, column = xp.unique(pairs[:, 0], return_inverse=True)
        found = {name: xp.empty(len(pairs)) for name in ("A2", "A3", "A4")}
        for first in range(0, len(sources), SOURCES_PER_BLOCK):
            rows = xp.flatnonzero(column // SOURCES_PER_BLOCK == first // SOURCES_PER_BLOCK)
            block = adjacency[sources[first : first + SOURCES_PER_BLOCK]].toarray().T
            for values in found.values():
                block = times_adjacency(block)
                values[rows] = block[pairs[rows, 1], column[rows] - first]
        return found

    return _with_each_product(bench, adjacency, by_blocks)


def community(bench: Bench, network: Network, pairs) -> dict[str, Peer]:
    """The four CH indexes, a block of pairs at a time: a dense column per pair, and six products with A."""
    xp, adjacency = bench.device.xp, network.graph().adjacency
    degree = network.graph().batch.degree[:, None]

    def of_block(times_adjacency, a, b):
        near_a, near_b = (adjacency[end].toarray().T for end in (a, b))
        near_a[b, xp.arange(len(a))] = near_b[a, xp.arange(len(a))] = 0

        def weights(members):
            internal = times_adjacency(members)
            inverse = members / xp.maximum(1 + degree - internal - near_a - near_b, 1)
            return {"CH2": (1 + internal) * inverse, "CH3": inverse}

        found = {f"{name}-L2": weight.sum(axis=0) for name, weight in weights(near_a * near_b).items()}
        on_paths = near_a * times_adjacency(near_b) + near_b * times_adjacency(near_a) > 0
        for name, weight in weights(on_paths.astype(float)).items():
            root = xp.sqrt(weight)
            found[f"{name}-L3"] = (root * near_a * times_adjacency(root * near_b)).sum(axis=0)
        return found

    def by_blocks(times_adjacency):
        starts = range(0, len(pairs), SOURCES_PER_BLOCK)
        blocks = [of_block(times_adjacency, *pairs[first : first + SOURCES_PER_BLOCK].T) for first in starts]
        return {name: xp.concatenate([block[name] for block in blocks]) for name in blocks[0]}

    return _with_each_product(bench, adjacency, by_blocks)


def _with_each_product(bench: Bench, adjacency, by_blocks) -> dict[str, Peer]:
    """`by_blocks(times_adjacency)`, with CuPy's product of sparse and dense, and with PyTorch's."""
    xp = bench.device.xp
    peers = {"CuPy": _checked(bench, lambda: by_blocks(lambda block: adjacency @ block))}
    if torch := _torch(bench):
        parts = map(torch.from_dlpack, (adjacency.indptr, adjacency.indices, adjacency.data))
        matrix = torch.sparse_csr_tensor(*parts, size=adjacency.shape, check_invariants=False)

        def product(block):
            return xp.from_dlpack(matrix @ torch.from_dlpack(block).contiguous())

        peers["PyTorch"] = _checked(bench, lambda: by_blocks(product))
    return peers
