"""Walks ("a3", "a4") and simple paths ("p3", "p4", "rss", "l3") between given pairs."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from gpulink.counts.nodes import (
    NodeWeight,
    inverse_degree,
    inverse_root_degree,
    node_slots,
    sum_around,
    two_step_volume,
)
from gpulink.counts.pairs import PairCounts, provides
from gpulink.device import Array

CELL_BYTES = {False: 4, True: 16}  # of kernels/tally.cuh, without and with weights
OTHER_BYTES_PER_SLOT = 28  # the rest of kernels/walks.cu's Workspace
NO_HUBS = 1 << 31
PAIR_BITS = (1 << 31) - 1  # of a key in a plan

# A GPU's teams, by the most slots that their tasks need: lanes, and lanes per group.
TEAM_SHAPES = {1 << 9: (8, 4), 1 << 12: (32, 8), 1 << 16: (256, 16), 1 << 19: (512, 32), 1 << 32: (1024, 32)}


class Walks(NamedTuple):
    counts: Array  # a row per length from 2
    sums: Array | None  # likewise: of the products of the inner nodes' weights


def count_walks(pairs: PairCounts, length: int, simple: bool, weight: NodeWeight | None = None) -> Walks:
    """Walks, or simple paths, of 2 to `length` (3 or 4) links. Weights must lie in [0, 1]."""
    batch, device, xp = pairs.batch, pairs.device, pairs.xp
    weights = None if weight is None else weight(batch)
    shape = (length - 1, pairs.size)
    walks = Walks(xp.empty(shape, dtype=np.int64), None if weight is None else xp.empty(shape))
    if pairs.size == 0:
        return walks
    plan = _plan(pairs, simple)
    n_hubs, hub_arguments = _hub_table(pairs, plan, weights)
    slot_bytes = CELL_BYTES[weight is not None] + OTHER_BYTES_PER_SLOT
    for n_tasks, most_slots, launch in _launches(pairs, plan):
        device.launch(
            "walks",
            n_tasks,
            shared=4,
            scratch=most_slots * slot_bytes + 4 * n_hubs,
            **launch,
            **batch.csr,
            **hub_arguments,
            weights=weights,
            weight_around=sum_around(batch, weight) if weight and simple and length == 4 else None,
            length=length,
            simple=simple,
            a=pairs.a,
            b=pairs.b,
            plan=plan.keys,
            task_start=plan.task_start,
            n_slots=node_slots(batch),
            n_pairs=pairs.size,
            counts=walks.counts,
            sums=walks.sums,
        )
    return walks


class Plan(NamedTuple):
    keys: Array  # PlannedPair of kernels/rows.cuh, sorted
    task_start: Array


def _plan(pairs: PairCounts, simple: bool) -> Plan:
    """Pairs grouped by source, and cut into tasks. All weights and lengths share it."""

    def make() -> Plan:
        device, xp = pairs.device, pairs.xp
        keys = xp.empty(pairs.size, dtype=np.int64)
        device.launch(
            "plan_walks",
            pairs.size,
            lanes=1,
            volume=two_step_volume(pairs.batch),
            a=pairs.a,
            b=pairs.b,
            alone=pairs.linked if simple else None,
            plan=keys,
        )
        keys.sort()
        source_and_flag = keys >> 31
        starts = xp.empty(pairs.size + 1, dtype=np.bool_)
        starts[1:-1] = source_and_flag[1:] != source_and_flag[:-1]
        if simple:
            starts[:-1] |= (source_and_flag & 1) == 1
        # A source with a large share of the pairs is expanded by several teams.
        starts[:: max(256, pairs.size // (8 * device.threads))] = True
        starts[-1] = True
        return Plan(keys, xp.flatnonzero(starts))

    return pairs.cached((_plan, simple), make)


def _target_degrees(pairs: PairCounts, keys: Array) -> Array:
    pair = keys & PAIR_BITS
    return pairs.batch.degree[pairs.a[pair] ^ pairs.b[pair] ^ (keys >> 32)]


def _launches(pairs: PairCounts, plan: Plan) -> Iterator[tuple[int, int, dict[str, Any]]]:
    """Each launch's number of tasks, the most slots that one of them needs, and its own arguments."""
    batch, device, xp = pairs.batch, pairs.device, pairs.xp
    n_tasks, all_slots = plan.task_start.size - 1, node_slots(batch)
    if device.lanes == 1:
        yield n_tasks, all_slots, {"tasks": None, "task_slots": None}
        return
    source = plan.keys[plan.task_start[:-1]] >> 32
    gathered = xp.concatenate([xp.zeros(1, dtype=np.int64), xp.cumsum(_target_degrees(pairs, plan.keys))])
    met = two_step_volume(batch)[source] + batch.degree[source] + xp.diff(gathered[plan.task_start])
    tasks = xp.argsort(-met)  # the longest first, so that none is left running alone
    wanted = xp.left_shift(1, xp.ceil(xp.log2(2 * met + 16)).astype(np.int64))
    limits = device.asarray([-limit for limit in TEAM_SHAPES][:-1], np.int64)
    larger = [n_tasks, *device.to_host(xp.searchsorted(-wanted[tasks], limits)).tolist(), 0]
    slots = xp.minimum(wanted, all_slots)
    for (limit, (lanes, group)), end, begin in zip(TEAM_SHAPES.items(), larger, larger[1:], strict=False):
        launch = {"lanes": lanes, "group": group, "tasks": tasks[begin:end], "task_slots": slots}
        yield end - begin, min(limit, all_slots), launch


def _hub_table(pairs: PairCounts, plan: Plan, weights: Array | None) -> tuple[int, dict[str, Any]]:
    """The hubs' rows of A², where looking walks up in them saves more than filling them costs."""
    batch, device, xp = pairs.batch, pairs.device, pairs.xp
    row_length = min(node_slots(batch), batch.n_nodes)
    row_bytes = row_length * CELL_BYTES[weights is not None]
    hub_degree = _hub_degree(pairs, plan, row_bytes)
    hubs = hub_number = table = None
    if hub_degree <= batch.max_degree:
        is_hub = batch.degree >= hub_degree
        hubs, hub_number = xp.flatnonzero(is_hub).astype(np.int32), xp.cumsum(is_hub, dtype=np.int32) - 1
        table = xp.zeros(hubs.size * row_bytes, dtype=np.uint8)
        device.launch(
            "hub_walks",
            hubs.size,
            lanes=512,
            interruptible=True,
            **batch.csr,
            weights=weights,
            hubs=hubs,
            n_slots=node_slots(batch),
            row_length=row_length,
            table=table,
        )
    arguments = {"hub_degree": hub_degree, "hub_number": hub_number, "hub_table": table}
    return 0 if hubs is None else hubs.size, {**arguments, "hub_row_length": row_length}


def _hub_degree(pairs: PairCounts, plan: Plan, row_bytes: int) -> int:
    batch, xp = pairs.batch, pairs.xp
    # A row of k entries is read about k·pairs/N times. Those reads must outweigh zeroing its table row,
    least = max(32, 0.2 * math.sqrt(row_bytes * batch.n_nodes / pairs.size))
    if least > batch.max_degree:
        return NO_HUBS
    # and each must outweigh the look-ups that replace it, one per neighbour of the other end.
    sample = plan.keys[:: pairs.size // 1024 + 1]
    least = max(least, 4 * float(_target_degrees(pairs, sample).mean()))
    room = pairs.device.memory_budget // row_bytes
    degrees = batch.degree[batch.degree >= least]
    if degrees.size > room:
        return int(xp.sort(degrees)[-room - 1]) + 1
    return math.ceil(least)


@provides("a3", "a4", cost=30)
def _walks(pairs: PairCounts, wanted: set[str]) -> dict[str, Array]:
    walks = count_walks(pairs, 4 if "a4" in wanted else 3, simple=False)
    return dict(zip(("cn", "a3", "a4"), walks.counts, strict=False))


@provides("p3", "p4", "rss", cost=40)
def _simple_paths(pairs: PairCounts, wanted: set[str]) -> dict[str, Array]:
    weight = inverse_degree if "rss" in wanted else None
    paths = count_walks(pairs, 3 if wanted == {"p3"} else 4, simple=True, weight=weight)
    made = dict(zip(("cn", "p3", "p4"), paths.counts, strict=False))
    if paths.sums is not None:
        of_ends = inverse_degree(pairs.batch).take(pairs.a) * inverse_degree(pairs.batch).take(pairs.b)
        made["rss"] = of_ends * (paths.sums[0] + paths.sums[1] + paths.sums[2])
    return made


@provides("l3", cost=15)
def _l3(pairs: PairCounts, wanted: set[str]) -> dict[str, Array]:
    paths = count_walks(pairs, 3, simple=True, weight=inverse_root_degree)
    assert paths.sums is not None
    return {"l3": paths.sums[1]}
