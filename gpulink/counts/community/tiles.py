"""Builds the links among each node's neighbours, as the bit tiles of kernels/pairs/link_tiles.cuh."""

from __future__ import annotations

import math

import numpy as np

from gpulink.counts.community.higher import higher_neighbors
from gpulink.counts.node_table import node_table
from gpulink.device import Array, Device
from gpulink.device.teams import plan_teams
from gpulink.graph.batch import GraphBatch

TILE_ROWS = 16
BYTES_PER_STORED_TILE = 4 * TILE_ROWS + 4


def tile_budget(device: Device) -> int:
    """Return the bytes that tiles may take. The cap keeps positions among the tiles within int32."""
    return min(device.memory_budget, 4 << 30)


def max_tiled_degree(device: Device) -> int:
    """Return the degree at which a node's index of tiles, at 4 bytes a tile, takes half the budget."""
    return math.isqrt(tile_budget(device) // 8 * 32 * TILE_ROWS)


def words_for(places: Array) -> Array:
    return (places + 31) >> 5


def tiles_for(degree: Array) -> Array:
    """Return the number of tiles in a node's whole matrix, whether they are stored or not."""
    return (degree + TILE_ROWS - 1) // TILE_ROWS * words_for(degree)


def link_tiles(batch: GraphBatch, nodes: Array, max_bytes: int) -> dict[str, Array] | int:
    """Return these nodes' tiles as a kernel's arguments.

    If they need more than `max_bytes`, return a lower bound on the bytes that they need.
    """
    xp = batch.device.xp
    degree = batch.degree[nodes].astype(np.int64)
    tiles_after = xp.cumsum(tiles_for(degree))
    n_tiles = int(tiles_after[-1])
    if 4 * n_tiles > max_bytes:
        return 4 * n_tiles
    first_tile = xp.zeros(batch.n_nodes, dtype=np.int32)
    first_tile[nodes[1:]] = tiles_after[:-1]
    stored_before = xp.zeros(n_tiles + 1, dtype=np.int32)
    tiles = {"first_tile": first_tile, "stored_before": stored_before, "word": None, "bits": None}
    _launch(batch, nodes, degree, tiles)

    n_stored = int(xp.cumsum(stored_before, dtype=np.int32, out=stored_before)[-1])
    if (needed := 4 * n_tiles + BYTES_PER_STORED_TILE * n_stored) > max_bytes:
        return needed
    tiles["word"] = xp.empty(n_stored + 1, dtype=np.int32)
    tiles["bits"] = xp.zeros((n_stored + 1) * TILE_ROWS, dtype=np.uint32)
    _launch(batch, nodes, degree, tiles)
    return tiles


def _launch(batch: GraphBatch, nodes: Array, degree: Array, tiles: dict[str, Array]) -> None:
    device = batch.device
    size = degree * (degree > 1)  # A single neighbour has no links to other neighbours.
    for share in plan_teams(device.xp, device.tuning.community.tile_teams, size, size, "local communities"):
        device.launch(
            "link_tiles",
            share.tasks.size,
            **share.shape.keywords(),
            graph=batch.pattern,
            **higher_neighbors(batch),
            nodes=nodes[share.tasks],
            **tiles,
            **node_table(batch, share.largest(size), share.shape),
        )
