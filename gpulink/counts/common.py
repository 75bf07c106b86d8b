"""The common neighbours of given pairs: their number, "cn", and sums of node factors over them.

Pairs with short rows are counted by binary search, in the caller's order. The others are grouped by their
end of higher degree, the hub, whose neighbours are then marked once for all its pairs.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from gpulink.caching import cached
from gpulink.counts.grouping import PairsBySource
from gpulink.counts.nodes import NodeFactor, inverse_degree, inverse_log_degree, node_slots
from gpulink.counts.pairs import PairCounts, provides
from gpulink.device import Array, Device
from gpulink.graph.batch import GraphBatch

FACTORS_PER_PASS = 2  # The kernels keep this many sums in registers.
TWO_BLOCK_MARKS = 1 << 19  # With 64 kB of marks each, two blocks and the rows' cache fit an H100's memory.
MOST_PAIRS_PER_TASK = 512

NEIGHBOR_FACTORS: dict[str, NodeFactor] = {}


def count_common(
    batch: GraphBatch, a: Array, b: Array, factors: Sequence[NodeFactor] = ()
) -> tuple[Array, list[Array]]:
    """Return each pair's number of common neighbours, and the sum of each factor over them."""
    xp = batch.device.xp
    counts = xp.empty(a.size, dtype=np.int64)
    sums = [xp.empty(a.size, dtype=np.float64) for _ in factors]
    for first in range(0, len(factors) or 1, FACTORS_PER_PASS):
        chosen = tuple(factors[first : first + FACTORS_PER_PASS])
        first_sums, second_sums, *_ = *sums[first:], None, None
        arguments = {
            "graph": batch.pattern,
            "last_rows": None,
            "is_symmetric": True,
            "factors": _factor_table(batch, chosen) if chosen else None,
            "variant": len(chosen),
            "a": a,
            "b": b,
            "counts": counts,
            "first_sums": first_sums,
            "second_sums": second_sums,
        }
        launch_common(batch, "common", arguments)
    return counts, sums


def launch_common(batch: GraphBatch, sums: Literal["common", "combined"], arguments: dict[str, Any]) -> None:
    """Run both kernels of these sums. `arguments` are CommonArguments of kernels/pairs/common_sums.cuh."""
    deferred = _count_by_search(batch.device, f"{sums}_by_search", arguments["a"].size, arguments)
    if deferred.size:
        _count_by_marks(batch, f"{sums}_by_marks", deferred, arguments)


@cached
def _factor_table(batch: GraphBatch, factors: tuple[NodeFactor, ...]) -> Array:
    """Return a row of zeros and then a row of factors for each node, as CommonSums::of reads them."""
    table = batch.device.xp.zeros((batch.n_nodes + 1, len(factors)), dtype=np.float64)
    for column, factor in enumerate(factors):
        table[1:, column] = factor(batch)
    return table


def _count_by_search(device: Device, kernel: str, n_pairs: int, arguments: dict[str, Any]) -> PairsBySource:
    """Count the pairs that need few search steps, and return the others grouped by hub."""
    keys = device.xp.empty(n_pairs, dtype=np.int64)
    device.launch(
        kernel,
        n_pairs,
        lanes=2,
        n_pairs=n_pairs,
        most_steps=device.tuning.pairs.most_search_steps,
        deferred=keys,
        **arguments,
    )
    return PairsBySource.sort_chosen(device.xp, keys)


def _count_by_marks(batch: GraphBatch, kernel: str, by_hub: PairsBySource, arguments: dict[str, Any]) -> None:
    device = batch.device
    # Many tasks per team even out the load, but long tasks mark the same hub less often.
    pairs_per_task = min(max(by_hub.size // (64 * device.threads), 32), MOST_PAIRS_PER_TASK)
    n_slots = node_slots(batch)
    n_on_chip = _on_chip_marks(device, n_slots)
    has_values = arguments["graph"].values is not None
    by_node = n_slots <= device.tuning.pairs.most_byte_marks
    blocks = 2 if n_on_chip <= TWO_BLOCK_MARKS else 1
    device.launch(
        kernel,
        -(-by_hub.size // pairs_per_task),
        lanes=1024 // blocks,
        min_blocks=blocks,
        plan=by_hub.keys,
        n_planned=by_hub.size,
        pairs_per_task=pairs_per_task,
        n_slots=n_slots,
        on_chip_bits=n_on_chip // 32,
        exact_bits=0 if by_node or n_on_chip == n_slots else n_slots // 32,
        exact_bytes=2 * n_slots if by_node and not has_values else 0,
        hub_values=4 * n_slots if by_node and has_values else 0,
        **arguments,
    )


def _on_chip_marks(device: Device, n_slots: int) -> int:
    """Return a bit for every node if that fits, since a hit then needs no confirming in main memory."""
    fitting = 1 << (8 * device.shared_limit).bit_length() - 1
    most = min(fitting, device.tuning.pairs.most_on_chip_marks)
    return n_slots if n_slots <= most else min(most, TWO_BLOCK_MARKS)


def _provide(pairs: PairCounts, wanted: set[str]) -> dict[str, Array]:
    names = sorted(wanted - {"cn"})
    factors, xp = [NEIGHBOR_FACTORS[name] for name in names], pairs.xp
    # If the paths were counted first, the pairs without a common neighbour are known, and their sums are 0.
    if "cn" in wanted or "p3" not in pairs.needs:
        counts, sums = count_common(pairs.batch, pairs.a, pairs.b, factors)
        return {"cn": counts, **dict(zip(names, sums, strict=True))}
    some, sums = xp.flatnonzero(pairs["cn"] > 0), [xp.zeros(pairs.size) for _ in names]
    _, parts = count_common(pairs.batch, pairs.a.take(some), pairs.b.take(some), factors)
    for whole, part in zip(sums, parts, strict=True):
        whole[some] = part
    return dict(zip(names, sums, strict=True))


def register_neighbor_sum(name: str, factor: NodeFactor) -> None:
    """Make `counts[name]` the sum of `factor` over the common neighbours."""
    NEIGHBOR_FACTORS[name] = factor
    provides("cn", *NEIGHBOR_FACTORS)(_provide)


register_neighbor_sum("aa", inverse_log_degree)
register_neighbor_sum("ra", inverse_degree)
