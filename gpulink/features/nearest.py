"""Nearest neighbours in feature space, in memory that is linear in the nodes.

A small search compares all pairs. A large one sorts the targets into cells around centres from k-means, and
compares each query with its nearest cells only (an inverted file), so it may miss some neighbours.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from gpulink.caching import cached
from gpulink.device import Array, Device, Rows
from gpulink.features.vectors import Vectors, as_cosines, features_of, own_vectors, spread
from gpulink.features.words import shared_words
from gpulink.graph.batch import GraphBatch, Member
from gpulink.graph.features import NodeFeatures
from gpulink.progress import progress

MOST_COMPARED = 40_000_000  # Up to this many pairs are all compared, which takes about 0.1 s of a core.
CELLS_PER_ROOT = 1.5  # The number of cells, over the square root of the number of targets.
SAMPLE_PER_CELL, ROUNDS = 32, 2  # of k-means
LEAST_PROBES = 6
SURPLUS = 4  # The probed cells hold about this many times the number of neighbours that are wanted.
N_NEAREST = 16  # The number that is kept for each node.
N_RERANKED = 32  # Where all features are words, so many are found, and are then ordered by exact cosine.
NONE = np.iinfo(np.int64).max


class Nearest(NamedTuple):
    """A row for each query, nearest first. If there are too few targets, the last nodes are -1."""

    nodes: Array
    cosines: Array


class Cells(NamedTuple):
    start: Array
    nodes: Array
    vectors: Array  # Those of `nodes`.
    centres: Cells | None = None  # One cell that holds all the centres, if there are several cells.


def one_cell(device: Device, vectors: Array, nodes: Array) -> Cells:
    return Cells(device.asarray([0, nodes.size], np.int32), nodes, vectors.take(nodes, axis=0))


def cells_of(device: Device, vectors: Vectors, targets: Array, n_queries: int) -> Cells:
    """Arrange the targets whose vectors are not zero, for a search with this many queries."""
    xp, targets = device.xp, targets[vectors.is_nonzero.take(targets)]
    n_cells = int(CELLS_PER_ROOT * math.sqrt(targets.size))
    if n_queries * targets.size <= MOST_COMPARED or min(n_queries / n_cells, n_cells / LEAST_PROBES) <= 2:
        return one_cell(device, vectors.values, targets)
    every_cell = xp.arange(n_cells, dtype=np.int32)

    def evenly(count: int) -> Array:
        return targets.take(xp.arange(count) * targets.size // count)

    def by_cell(centres: Cells, nodes: Array) -> Rows:
        cell = nearest(device, vectors.values, nodes, centres, 1, skips_itself=False).nodes[:, 0]
        keys = xp.sort(cell.astype(np.int64) << 32 | nodes)
        start = xp.searchsorted(keys, xp.arange(n_cells + 1) << 32)
        return Rows(start.astype(np.int32), keys.astype(np.int32))

    centres = one_cell(device, vectors.values.take(evenly(n_cells), axis=0), every_cell)
    for _ in range(ROUNDS):
        sample = by_cell(centres, evenly(min(SAMPLE_PER_CELL * n_cells, targets.size)))
        means = spread(device, sample, vectors, None, with_own=False)
        centres = one_cell(device, means.values, every_cell[means.is_nonzero])
    start, nodes, _ = by_cell(centres, targets)
    return Cells(start, nodes, vectors.values.take(nodes, axis=0), centres)


def nearest(
    device: Device,
    queries: Array,
    sources: Array,
    cells: Cells,
    k: int,
    known: Rows | None = None,
    skips_itself: bool = True,
) -> Nearest:
    """Return the k nearest in `cells` to each row `sources` of `queries`, but none in its `known` row."""
    xp, order = device.xp, device.xp.arange(sources.size, dtype=np.int32)
    probes = xp.zeros((sources.size, 1), dtype=np.int32)
    if cells.centres is not None:
        n_centres = cells.centres.nodes.size
        n_probes = min(max(LEAST_PROBES, SURPLUS * k * n_centres // cells.nodes.size), n_centres)
        probes = nearest(device, queries, sources, cells.centres, n_probes, skips_itself=False).nodes
        order = xp.argsort(probes[:, 0]).astype(np.int32)
    hashes = ((sources.astype(np.int64) * 0x9E3779B1 >> 7) & 0x7FFFFFFF).astype(np.int32)
    keys = xp.full((sources.size, k), NONE, dtype=np.int64)
    device.launch(
        "nearest_vectors",
        sources.size,
        lanes=32,
        interruptible=True,
        known=known or Rows(None, None),
        queries=queries,
        sources=sources,
        order=order,
        hashes=hashes,
        probes=probes,
        cell_start=cells.start,
        cell_nodes=cells.nodes,
        cell_vectors=cells.vectors,
        keys=keys,
        n_probes=probes.shape[1],
        k=k,
        skips_itself=skips_itself,
        variant=int(queries.shape[1] > 32),
    )
    keys.sort(axis=1)
    nodes = xp.where(keys == NONE, np.int32(-1), keys.astype(np.int32) ^ hashes[:, None])
    return Nearest(nodes, as_cosines(keys >> 32))


def alike_nodes(graph: GraphBatch) -> Nearest:
    """Return each node's N_NEAREST likest nodes on its own side, linked or not."""
    return _alike_nodes(features_of(graph), graph.members[0].first_side, graph.device)


@cached
def _alike_nodes(features: NodeFeatures, first_side: int, device: Device) -> Nearest:
    from gpulink.features.encoding import has_only_words

    xp, vectors, n_nodes = device.xp, own_vectors(features, device), len(features)
    k = N_RERANKED if has_only_words(features) else N_NEAREST
    found = Nearest(xp.full((n_nodes, k), -1, dtype=np.int32), xp.zeros((n_nodes, k), dtype=np.float32))
    described = xp.flatnonzero(vectors.is_nonzero).astype(np.int32)
    with progress("finding alike nodes", described.size) as bar:
        for side in (described[described < first_side], described[described >= first_side]):
            with bar.step(side.size):
                cells = cells_of(device, vectors, side, side.size)
                found.nodes[side], found.cosines[side] = nearest(device, vectors.values, side, cells, k)
    return found if k == N_NEAREST else _reranked(features, device, found.nodes)


def _reranked(features: NodeFeatures, device: Device, nodes: Array) -> Nearest:
    xp, (n_nodes, k) = device.xp, nodes.shape
    a, b = xp.repeat(xp.arange(n_nodes, dtype=np.int32), k), nodes.reshape(-1).clip(0, None)
    unlinked = GraphBatch.from_links(device, [Member(n_nodes, features=features)], a[:0], b[:0])
    cosines = shared_words(unlinked, None, a, b, alone=True).cosine.reshape(n_nodes, k) * (nodes >= 0)
    # The bits of a float that is not negative sort as it does. Ties keep their order.
    order = xp.argsort(-cosines.view(np.int32).astype(np.int64) * k + xp.arange(k), axis=1)[:, :N_NEAREST]
    return Nearest(xp.take_along_axis(nodes, order, axis=1), xp.take_along_axis(cosines, order, axis=1))
