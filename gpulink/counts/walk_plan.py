"""Dividing pairs into the tasks of kernels/pairs/source_task.cuh, and those among launches."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from gpulink.counts.nodes import node_slots, two_step_volume
from gpulink.counts.pairs import PairCounts
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch

PAIR_BITS = (1 << 31) - 1  # of a key in a plan

# A GPU's teams, by the most entries that their tasks read: lanes, and lanes per group. Each takes a
# second or two to compile.
TEAM_SHAPES = {1 << 8: (8, 4), 1 << 11: (32, 8), 1 << 62: (256, 16)}
ON_CHIP_SHAPE = (1024, 16)  # a fifth faster than 512 lanes, though each lane has half the registers
ON_CHIP_FROM = 1 << 13  # entries; a smaller tally stays in the L2 cache, and a whole block would idle on it
ENTRIES_PER_SLICE = 2  # below this, cutting rows into windows costs more than a tally in main memory

RESIDENT_LANES = 512  # per multiprocessor, which leaves each lane 128 registers
READS_PER_TALLY = {1: 1, 32: 4}  # what tallying a walk costs, for one lane and for a warp

# Scratch per slot, as the kernels carve it up: without and with a tally.
NOTE_BYTES = {False: 12 + 16, True: 12 + 32 + 16 + 8}
COUNTER_BYTES = 16
KEY_BYTES = 4  # for each cell of a GPU's hash table
SPARE_CELLS = 64  # around the CPU's tally, for packed rows


class Plan(NamedTuple):
    keys: Array  # PlannedPair of kernels/lib/rows.cuh, sorted
    task_start: Array


def plan_by_source(pairs: PairCounts, simple: bool) -> Plan:
    """All weights and lengths share it."""

    def make() -> Plan:
        device, xp = pairs.device, pairs.xp
        keys = xp.empty(pairs.size, dtype=np.int64)
        device.launch(
            "plan_walks",
            pairs.size,
            lanes=1,
            graph=pairs.batch.pattern,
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
        # A source with a large share of the pairs is given to several teams.
        starts[:: max(256, pairs.size // (8 * device.threads))] = True
        starts[-1] = True
        return Plan(keys, xp.flatnonzero(starts))

    return pairs.cached((plan_by_source, simple), make)


def _sources(plan: Plan) -> Array:
    return plan.keys[plan.task_start[:-1]] >> 32


def _targets(pairs: PairCounts, keys: Array) -> Array:
    pair = keys & PAIR_BITS
    return pairs.a[pair] ^ pairs.b[pair] ^ (keys >> 32)


def tally_pays(pairs: PairCounts, plan: Plan) -> bool:
    """For three links: whether two steps from each source are cheaper than two from each other end."""
    volume = two_step_volume(pairs.batch)
    from_targets = volume[_targets(pairs, plan.keys[:: pairs.size // 4096 + 1])].mean() * pairs.size
    return bool(READS_PER_TALLY[pairs.device.lanes] * volume[_sources(plan)].sum() < from_targets)


def launches(
    pairs: PairCounts, plan: Plan, tallied: bool, cell_bytes: int
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each launch's number of tasks, and the keywords that are its own."""
    if pairs.device.lanes > 1:
        yield from _launches_by_size(pairs, plan, tallied, cell_bytes)
        return
    slots = node_slots(pairs.batch)
    launch = {"tasks": None, "note_slots": None} | _memory(tallied, cell_bytes, slots, slots)
    yield plan.task_start.size - 1, launch | ({"tally_slots": None} if tallied else {})


def _memory(tallied: bool, cell_bytes: int, notes: int, cells: int, window: int = 0) -> dict[str, int]:
    """A team's, for tasks of up to so many notes and cells. With a window, the cells are on-chip."""
    memory = {"most_notes": notes, "shared": COUNTER_BYTES, "scratch": notes * NOTE_BYTES[tallied]}
    if tallied:
        memory |= {"most_cells": cells, "window": window}
        memory["shared"] += window * cell_bytes
        memory["scratch"] += 0 if window else (cells + SPARE_CELLS) * (cell_bytes + KEY_BYTES)
    return memory


def window_cells(batch: GraphBatch, cell_bytes: int) -> int:
    return min((batch.device.shared_limit - COUNTER_BYTES) // 16 * 16 // cell_bytes, batch.largest_member)


def _launches_by_size(
    pairs: PairCounts, plan: Plan, tallied: bool, cell_bytes: int
) -> Iterator[tuple[int, dict[str, Any]]]:
    batch, device, xp = pairs.batch, pairs.device, pairs.xp
    volume, source, target = two_step_volume(batch), _sources(plan), _targets(pairs, plan.keys)

    def per_task(values: Array) -> Array:
        return xp.diff(xp.concatenate([xp.zeros(1), xp.cumsum(values, dtype=np.float64)])[plan.task_start])

    def slots_for(entries: Array) -> Array:
        return xp.minimum(
            xp.left_shift(1, xp.frexp(1.5 * entries + 16)[1].astype(np.int64)), node_slots(batch)
        )

    rows = batch.degree[source] + per_task(batch.degree[target])
    entries = rows + xp.minimum(per_task(volume[target]), 2 * batch.n_links)
    arguments = {"note_slots": slots_for(rows)}
    window = window_cells(batch, cell_bytes)
    on_chip = xp.zeros(source.size, dtype=np.bool_)
    if tallied:
        entries += volume[source]
        windows = -(-batch.largest_member // window)
        on_chip = entries > xp.maximum(ON_CHIP_FROM, (windows - 1) * (ENTRIES_PER_SLICE * rows + window // 8))
        arguments["tally_slots"] = slots_for(volume[source])

    shapes = [*TEAM_SHAPES.values(), ON_CHIP_SHAPE]
    shape = xp.where(
        on_chip, len(TEAM_SHAPES), xp.searchsorted(device.asarray([*TEAM_SHAPES], float), entries)
    )
    order = xp.argsort(shape - entries / (1 + entries.max()))  # the longest first, so that none is left alone
    ends = xp.searchsorted(shape[order], xp.arange(len(shapes)), side="right")
    most_slots = [
        xp.stack([xp.where(shape == number, slots, 0).max() for number in range(len(shapes))])
        for slots in arguments.values()
    ]
    begin = 0
    for number, (end, *most) in enumerate(device.to_host(xp.stack([ends, *most_slots], axis=1)).tolist()):
        lanes, group = shapes[number]
        launch = {
            "lanes": lanes,
            "group": group,
            "min_blocks": max(RESIDENT_LANES // max(lanes, 128), 1),
            "tasks": order[begin:end],
        }
        memory = _memory(tallied, cell_bytes, most[0], most[-1], window * (number == len(TEAM_SHAPES)))
        yield end - begin, launch | memory | arguments
        begin = end
