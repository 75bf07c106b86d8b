"""Dense rows of A² for the hubs, which kernels/pairs/walks_by_tally.cu looks up in place of long rows."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpulink.counts.nodes import float_degree, two_step_volume
from gpulink.counts.pairs import PairCounts
from gpulink.device import Array


def hub_table(pairs: PairCounts, factors: Array | None, cell: int, cell_bytes: int) -> dict[str, Any]:
    """Fill the table with cells of this kind, and return the kernel's arguments that describe it."""
    batch, device, xp = pairs.batch, pairs.device, pairs.xp
    row_length = batch.largest_member
    row_bytes = row_length * cell_bytes
    hubs = _hubs_worth_a_row(pairs, row_bytes)
    if hubs is None or hubs.size == 0:
        return {"hub_number": None, "hub_table": None, "hub_row_length": 0}
    hub_number = xp.full(batch.n_nodes, -1, dtype=np.int32)
    hub_number[hubs] = xp.arange(hubs.size, dtype=np.int32)
    table = xp.zeros(hubs.size * row_bytes, dtype=np.uint8)
    device.launch(
        "hub_walks",
        hubs.size,
        lanes=512,
        interruptible=True,
        graph=batch.pattern,
        factors=factors,
        hubs=hubs.astype(np.int32),
        first_nodes=batch.node_start_on_device[batch.member_of(hubs)],
        variant=cell,
        row_length=row_length,
        table=table,
    )
    return {"hub_number": hub_number, "hub_table": table, "hub_row_length": row_length}


def _hubs_worth_a_row(pairs: PairCounts, row_bytes: int) -> Array | None:
    """Return the nodes whose row of A² saves more reads than it takes to zero and fill it."""
    batch, xp = pairs.batch, pairs.xp
    # A row of k entries is read once for each of its k neighbours that is an end of a pair. The table saves
    # only some of those reads, namely those where the other end has few neighbours.
    saved_share, zeroing = 0.25 * min(2 * pairs.size / batch.n_nodes, 1), row_bytes / 8
    if saved_share * batch.max_degree**2 < zeroing:
        return None
    gain = saved_share * float_degree(batch) ** 2 - two_step_volume(batch) - zeroing
    hubs = xp.flatnonzero(gain > 0)
    return hubs[xp.argsort(-gain[hubs])[: pairs.device.memory_budget // row_bytes]]
