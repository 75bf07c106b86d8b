"""Blocks of vectors over the nodes, of shape (tiles, nodes, TILE). See kernels/solvers/block_tile.cuh."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from gpulink.device import Array, Rows
from gpulink.graph.batch import GraphBatch

TILE = 16


def block_bytes(graph: GraphBatch, copies: int) -> int:
    """Return a good size for each of `copies` blocks that are used together."""
    device = graph.device
    return min(device.tuning.solvers.block_bytes, device.memory_budget // copies)


def block_width(graph: GraphBatch, copies: int) -> int:
    """Return how many vectors to work on at once, if `copies` blocks of them are needed."""
    tile_bytes = 8 * TILE * graph.n_nodes
    graph.device.require_memory(copies * tile_bytes, f"solving on {graph.n_nodes:,} nodes")
    return TILE * max(1, block_bytes(graph, copies) // tile_bytes)


def zero_block(graph: GraphBatch, width: int) -> Array:
    return aligned(graph.device.xp.zeros, (-(-width // TILE), graph.n_nodes, TILE))


def aligned(allocate: Callable[[int], Array], shape: tuple[int, ...]) -> Array:
    """Return a float64 array from `xp.zeros` or `xp.empty` that starts at a cache line."""
    size = math.prod(shape)
    memory = allocate(size + TILE)
    # NumPy aligns to 16 bytes only, which would spread a node's tile over three cache lines.
    skipped = -memory.ctypes.data // 8 % TILE if isinstance(memory, np.ndarray) else 0
    return memory[skipped : skipped + size].reshape(shape)


def zeros_like(graph: GraphBatch, block: Array) -> Array:
    return zero_block(graph, len(block) * TILE)


def unit_block(graph: GraphBatch, nodes: Array, value: Array | float = 1.0) -> Array:
    """Return a block with a column for each of the nodes, which is `value` at that node and 0 elsewhere."""
    block = zero_block(graph, nodes.size)
    block.reshape(-1)[positions(graph, nodes, graph.device.xp.arange(nodes.size))] = value
    return block


def positions(graph: GraphBatch, node: Array, column: Array) -> Array:
    """Return the positions of these entries in a flattened block."""
    return ((column // TILE).astype(np.int64) * graph.n_nodes + node) * TILE + column % TILE


def multiply(
    graph: GraphBatch,
    scale: Array,
    block: Array,
    out: Array,
    own: Array | None = None,
    base: Array | None = None,
    dot: bool = False,
    rows: Rows | None = None,
) -> Array:
    """Set out = diag(scale)·A·block + diag(own)·base. With `dot`, return each column's block·out.

    A is `rows` if they are given, and otherwise the graph's 0/1 adjacency.
    """
    fields = {
        "in": block,
        "scale": scale,
        "own": own,
        "base": base,
        "out": out,
        "graph": rows or graph.pattern,
    }
    return _launch(graph, "block_product", len(block), "dots", dot, fields)


def update(
    graph: GraphBatch,
    target: Array,
    keep: Array,
    other: Array,
    add: Array,
    scale: Array | None = None,
    norm_scale: Array | None = None,
) -> Array:
    """Set target = target·diag(keep) + diag(scale)·other·diag(add).

    With `norm_scale`, return each column's sum of norm_scale·target².
    """
    fields = {"target": target, "keep": keep, "other": other, "add": add, "scale": scale}
    fields["norm_scale"] = norm_scale
    return _launch(graph, "block_update", len(target), "norms", norm_scale is not None, fields)


def _launch(
    graph: GraphBatch, kernel: str, tiles: int, sums_field: str, summed: bool, fields: dict[str, Array]
) -> Array:
    device = graph.device
    run_length = device.tuning.solvers.nodes_per_task
    runs = -(-graph.n_nodes // run_length)
    sums = fields[sums_field] = device.xp.empty((tiles, runs, TILE), dtype=np.float64) if summed else None
    device.launch(kernel, tiles * runs, lanes=TILE, n_nodes=graph.n_nodes, run_length=run_length, **fields)
    return None if sums is None else sums.sum(axis=1).reshape(-1)
