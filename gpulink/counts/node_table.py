"""Sizes the NodeTable of kernels/lib/node_table.cuh for a launch."""

from __future__ import annotations

from typing import Any

from gpulink.counts.nodes import node_slots
from gpulink.device.teams import TeamShape
from gpulink.graph.batch import GraphBatch

CELLS_PER_NODE = 3  # kCellsPerNode in the header, which checks that the memory is enough.
WORDS_PER_HASHED_CELL = 2
FILTER_WORDS_PER_LANE = 16


def node_table(batch: GraphBatch, max_nodes: int, shape: TeamShape) -> dict[str, Any]:
    """Return the launch's arguments for a table that holds up to `max_nodes`."""
    if not batch.device.tuning.community.hashed_node_tables:
        return {"table_memory": node_slots(batch), "table_filter": 0}
    return {
        "table_memory": WORDS_PER_HASHED_CELL * (CELLS_PER_NODE * max_nodes + 1),
        # The largest team's filter would just overflow the 64 kB of some cards.
        "table_filter": min(FILTER_WORDS_PER_LANE * shape.lanes, batch.device.shared_limit // 16 * 4),
    }
