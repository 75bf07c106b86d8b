"""The memory that a launch needs for the NodeTable of kernels/lib/node_table.cuh."""

from __future__ import annotations

from typing import NamedTuple

from gpulink.counts.nodes import node_slots
from gpulink.graph.batch import GraphBatch

CELLS_PER_NODE = 3  # on a GPU, where a warp waits for its longest run of probes
FILTER_BYTES_PER_LANE = 64


class NodeTable(NamedTuple):
    n_cells: int
    scratch: int
    shared: int


def node_table(batch: GraphBatch, most_nodes: int, lanes: int) -> NodeTable:
    """For teams of `lanes` that put up to `most_nodes` in it."""
    if batch.device.lanes == 1:
        n_cells = node_slots(batch)
        return NodeTable(n_cells, 8 * n_cells, 0)
    n_cells = CELLS_PER_NODE * most_nodes + 1
    return NodeTable(n_cells, 16 * n_cells, FILTER_BYTES_PER_LANE * lanes)
