"""Walks ("a3", "a4") and simple paths ("p3", "p4", "rss", "l3") between given pairs."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from gpulink.counts.nodes import (
    NodeFactor,
    float_degree,
    inverse_degree,
    inverse_root_degree,
    node_slots,
    sum_around,
    two_step_volume,
)
from gpulink.counts.pairs import PairCounts, provides
from gpulink.counts.walk_plan import launches, plan_by_source, tally_pays
from gpulink.device import Array

COUNT, WEIGHT, SHORT_COUNT = CELLS = range(3)  # CellOf in kernels/pairs/tally.cuh
CELL_BYTES = {COUNT: 4, WEIGHT: 16, SHORT_COUNT: 2}


class Walks(NamedTuple):
    counts: Array  # a row per length from 2
    sums: Array | None  # likewise: of the products of the inner nodes' weights


def count_walks(pairs: PairCounts, length: int, simple: bool, factor: NodeFactor | None = None) -> Walks:
    """Walks, or simple paths, of 2 to `length` (3 or 4) links. Weights must lie in [0, 1]."""
    batch, xp = pairs.batch, pairs.xp
    shape = (length - 1, pairs.size)
    walks = Walks(xp.empty(shape, dtype=np.int64), None if factor is None else xp.empty(shape))
    if pairs.size == 0:
        return walks
    plan = plan_by_source(pairs, simple)
    arguments = {
        "graph": batch.pattern,
        **walks._asdict(),
        "weights": None if factor is None else factor(batch),
        "node_start": batch.node_start_on_device,
        "n_members": batch.n_members,
        "a": pairs.a,
        "b": pairs.b,
        "n_pairs": pairs.size,
        "plan": plan.keys,
        "task_start": plan.task_start,
        "n_slots": node_slots(batch),
    }
    tallied = length == 4 or tally_pays(pairs, plan)
    cell = COUNT if factor is None else WEIGHT
    if tallied:
        if cell == COUNT and pairs.device.lanes == 1 and batch.max_degree < 1 << 15:
            cell = SHORT_COUNT  # a GPU has no atomics so narrow
        arguments |= _hub_table(pairs, arguments["weights"], cell) | {
            **_packed_rows(pairs, cell),
            "length": length,
            "simple": simple,
            "weight_around": sum_around(batch, factor) if factor and simple and length == 4 else None,
        }
    kernel = "walks_by_tally" if tallied else "walks_by_marks"
    for n_tasks, launch in launches(pairs, plan, tallied, CELL_BYTES[cell]):
        variant = cell + len(CELLS) * bool(launch.get("window"))
        pairs.device.launch(kernel, n_tasks, variant=variant, **launch, **arguments)
    return walks


def _packed_rows(pairs: PairCounts, cell: int) -> dict[str, Array]:
    """For kernels/simd/packed_rows.cuh, where rows are long and the pairs will read most of them."""
    batch, xp = pairs.batch, pairs.xp
    pays = batch.n_links >= 4 * batch.n_nodes and 8 * pairs.size >= batch.n_nodes
    if not (pays and cell == SHORT_COUNT and pairs.device.masked_vectors):
        return {"words": None, "n_words": None}

    def make() -> dict[str, Array]:
        packed = {
            "words": xp.empty(2 * batch.n_links, np.uint64),
            "n_words": xp.empty(batch.n_nodes, np.int32),
        }
        pairs.device.launch("pack_rows", batch.n_nodes, lanes=1, graph=batch.pattern, **packed)
        return packed

    return batch.cached(_packed_rows, make)


def _hub_table(pairs: PairCounts, weights: Array | None, cell: int) -> dict[str, Any]:
    batch, device, xp = pairs.batch, pairs.device, pairs.xp
    row_length = batch.largest_member
    row_bytes = row_length * CELL_BYTES[cell]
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
        weights=weights,
        hubs=hubs.astype(np.int32),
        first_nodes=batch.node_start_on_device[batch.member_of(hubs)],
        variant=cell,
        row_length=row_length,
        table=table,
    )
    return {"hub_number": hub_number, "hub_table": table, "hub_row_length": row_length}


def _hubs_worth_a_row(pairs: PairCounts, row_bytes: int) -> Array | None:
    """The nodes whose row of A² saves more reads than it takes to zero and fill."""
    batch, xp = pairs.batch, pairs.xp
    # A row of k entries is read once for each of its k neighbours that is an end of a pair. Only
    # some of those reads are saved: the ones where the other end has few neighbours.
    saved_share, zeroing = 0.25 * min(2 * pairs.size / batch.n_nodes, 1), row_bytes / 8
    if saved_share * batch.max_degree**2 < zeroing:
        return None
    gain = saved_share * float_degree(batch) ** 2 - two_step_volume(batch) - zeroing
    hubs = xp.flatnonzero(gain > 0)
    return hubs[xp.argsort(-gain[hubs])[: pairs.device.memory_budget // row_bytes]]


@provides("a3", "a4", cost=30)
def _walks(pairs: PairCounts, wanted: set[str]) -> dict[str, Array]:
    walks = count_walks(pairs, 4 if "a4" in wanted else 3, simple=False)
    return dict(zip(("cn", "a3", "a4"), walks.counts, strict=False))


@provides("p3", "p4", "rss", cost=40)
def _simple_paths(pairs: PairCounts, wanted: set[str]) -> dict[str, Array]:
    factor = inverse_degree if "rss" in wanted else None
    paths = count_walks(pairs, 3 if wanted == {"p3"} else 4, simple=True, factor=factor)
    made = dict(zip(("cn", "p3", "p4"), paths.counts, strict=False))
    if paths.sums is not None:
        of_ends = inverse_degree(pairs.batch).take(pairs.a) * inverse_degree(pairs.batch).take(pairs.b)
        made["rss"] = of_ends * (paths.sums[0] + paths.sums[1] + paths.sums[2])
    return made


@provides("l3", cost=15)
def _l3(pairs: PairCounts, wanted: set[str]) -> dict[str, Array]:
    paths = count_walks(pairs, 3, simple=True, factor=inverse_root_degree)
    assert paths.sums is not None
    return {"l3": paths.sums[1]}
