"""Common neighbours of given pairs: their number, "cn", and sums of node weights over them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpulink.counts.nodes import NodeFactor, inverse_degree, inverse_log_degree, node_slots
from gpulink.counts.pairs import PairCounts, provides
from gpulink.device import Array, Device
from gpulink.graph.batch import GraphBatch

WEIGHTS_PER_PASS = 2  # what the kernels keep in registers

# Search steps beyond which a pair repays being sorted by its hub, for one lane and for a warp.
MOST_SEARCH_STEPS = {1: 48, 32: 256}
ON_CHIP_MARKS = 1 << 19  # 64 kB a block: two blocks, and the rows' cache, then fit an H100
MOST_BYTE_MARKS = 1 << 19  # half of a usual L2 cache
MOST_PAIRS_PER_TASK = 512

NEIGHBOR_FACTORS: dict[str, NodeFactor] = {}


def count_common(
    batch: GraphBatch, a: Array, b: Array, weights: Sequence[NodeFactor] = ()
) -> tuple[Array, list[Array]]:
    """Each pair's number of common neighbours, and the sum over them of each weight."""
    xp = batch.device.xp
    counts = xp.empty(a.size, dtype=np.int64)
    sums = [xp.empty(a.size, dtype=np.float64) for _ in weights]
    for first in range(0, len(weights) or 1, WEIGHTS_PER_PASS):
        chosen = tuple(weights[first : first + WEIGHTS_PER_PASS])
        first_sums, second_sums, *_ = *sums[first:], None, None
        _count_pass(
            batch,
            graph=batch.pattern,
            weights=_weight_table(batch, chosen) if chosen else None,
            variant=len(chosen),
            a=a,
            b=b,
            counts=counts,
            first_sums=first_sums,
            second_sums=second_sums,
        )
    return counts, sums


def _weight_table(batch: GraphBatch, weights: tuple[NodeFactor, ...]) -> Array:
    def make() -> Array:
        table = batch.device.xp.zeros((batch.n_nodes + 1, len(weights)), dtype=np.float64)
        for column, weight in enumerate(weights):
            table[1:, column] = weight(batch)
        return table

    return batch.cached((_weight_table, weights), make)


def _count_pass(batch: GraphBatch, **arguments: Any) -> None:
    device, n_pairs = batch.device, arguments["a"].size
    deferred = device.xp.empty(n_pairs, dtype=np.int64)
    device.launch(
        "common_by_search",
        n_pairs,
        lanes=2,
        n_pairs=n_pairs,
        most_steps=MOST_SEARCH_STEPS[device.lanes],
        deferred=deferred,
        **arguments,
    )
    plan = deferred.compress(deferred >= 0)
    if plan.size == 0:
        return
    plan.sort()
    # Many tasks per team even out the load; long ones spare marking a hub again.
    pairs_per_task = min(max(plan.size // (64 * device.threads), 32), MOST_PAIRS_PER_TASK)
    n_slots = node_slots(batch)
    n_on_chip = _on_chip_marks(device, n_slots)
    in_bytes = device.lanes == 1 and n_slots <= MOST_BYTE_MARKS
    blocks = 2 if n_on_chip <= ON_CHIP_MARKS else 1
    device.launch(
        "common_by_marks",
        -(-plan.size // pairs_per_task),
        lanes=1024 // blocks,
        min_blocks=blocks,
        shared=n_on_chip // 8,
        scratch=2 * n_slots if in_bytes else n_slots // 8 if n_on_chip < n_slots else 0,
        in_bytes=in_bytes,
        plan=plan,
        n_planned=plan.size,
        pairs_per_task=pairs_per_task,
        n_on_chip=n_on_chip,
        n_slots=n_slots,
        **arguments,
    )


def _on_chip_marks(device: Device, n_slots: int) -> int:
    """A bit for every node if they fit, since that spares confirming each hit in main memory."""
    if device.lanes == 1:
        return 0
    most = 1 << (8 * device.shared_limit).bit_length() - 1
    return n_slots if n_slots <= most else min(most, ON_CHIP_MARKS)


def _provide(pairs: PairCounts, wanted: set[str]) -> dict[str, Array]:
    names = sorted(wanted - {"cn"})
    counts, sums = count_common(pairs.batch, pairs.a, pairs.b, [NEIGHBOR_FACTORS[name] for name in names])
    return {"cn": counts, **dict(zip(names, sums, strict=True))}


def register_neighbor_sum(name: str, weight: NodeFactor) -> None:
    """Make `counts[name]` the sum of `weight` over the common neighbours."""
    NEIGHBOR_FACTORS[name] = weight
    provides("cn", *NEIGHBOR_FACTORS)(_provide)


register_neighbor_sum("aa", inverse_log_degree)
register_neighbor_sum("ra", inverse_degree)
