"""The links among each node's neighbours, as the bit tiles of kernels/pairs/link_tiles.cuh."""

from __future__ import annotations

import math

import numpy as np

from gpulink.counts.community.higher import higher_neighbors
from gpulink.counts.community.teams import ANY_SIZE, Team, by_team
from gpulink.counts.node_table import node_table
from gpulink.device import Array, Device
from gpulink.graph.batch import GraphBatch

TILE_ROWS = 16
BYTES_PER_STORED_TILE = 4 * TILE_ROWS + 4

TEAMS = (Team(128, 32, 8), Team(ANY_SIZE, 512, 32))  # by the node's degree


def tile_budget(device: Device) -> int:
    """In bytes. The cap keeps positions among the tiles within int32."""
    return min(device.memory_budget, 4 << 30)


def most_degree(device: Device) -> int:
    """Of a node whose table of tiles, at 4 bytes a tile, takes half the budget."""
    return math.isqrt(tile_budget(device) // 8 * 32 * TILE_ROWS)


def words_for(places: Array) -> Array:
    return (places + 31) >> 5


def tiles_for(degree: Array) -> Array:
    """In a node's whole matrix, stored or not."""
    return (degree + TILE_ROWS - 1) // TILE_ROWS * words_for(degree)


def link_tiles(batch: GraphBatch, nodes: Array, most_bytes: int) -> dict[str, Array] | int:
    """For these nodes, as a kernel's arguments; or the bytes that they need at least, if that is too many."""
    xp = batch.device.xp
    degree = batch.degree[nodes].astype(np.int64)
    tiles_after = xp.cumsum(tiles_for(degree))
    n_tiles = int(tiles_after[-1])
    if 4 * n_tiles > most_bytes:
        return 4 * n_tiles
    first_tile = xp.zeros(batch.n_nodes, dtype=np.int32)
    first_tile[nodes[1:]] = tiles_after[:-1]
    stored_before = xp.zeros(n_tiles + 1, dtype=np.int32)
    tiles = {"first_tile": first_tile, "stored_before": stored_before, "word": None, "bits": None}
    _launch(batch, nodes, degree, tiles)

    n_stored = int(xp.cumsum(stored_before, dtype=np.int32, out=stored_before)[-1])
    if (needed := 4 * n_tiles + BYTES_PER_STORED_TILE * n_stored) > most_bytes:
        return needed
    tiles["word"] = xp.empty(n_stored + 1, dtype=np.int32)
    tiles["bits"] = xp.zeros((n_stored + 1) * TILE_ROWS, dtype=np.uint32)
    _launch(batch, nodes, degree, tiles)
    return tiles


def _launch(batch: GraphBatch, nodes: Array, degree: Array, tiles: dict[str, Array]) -> None:
    size = degree * (degree > 1)  # a single neighbour has no links to others
    for team, part, _ in by_team(batch.device, TEAMS, size, size):
        table = node_table(batch, team.most, team.lanes)
        batch.device.launch(
            "link_tiles",
            part.size,
            lanes=team.lanes,
            group=team.group,
            shared=table.shared,
            scratch=table.scratch,
            graph=batch.pattern,
            **higher_neighbors(batch),
            nodes=nodes[part],
            n_cells=table.n_cells,
            **tiles,
        )
