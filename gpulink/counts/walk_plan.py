"""Divides pairs into the tasks of kernels/pairs/source_task.cuh, and those tasks among launches."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from gpulink.caching import cached
from gpulink.counts.grouping import FLAG, PairsBySource, source_keys
from gpulink.counts.nodes import node_slots, two_step_volume
from gpulink.counts.pairs import PairCounts
from gpulink.device import Array
from gpulink.device.teams import plan_teams
from gpulink.graph.batch import GraphBatch

SPARE_CELLS = 64  # Packed rows may reach 32 cells past either end of a tally.


class WalkPlan(NamedTuple):
    """A task is one source and some of its pairs."""

    keys: Array  # of PairsBySource
    task_start: Array
    task_source: Array


@cached
def plan_walks(pairs: PairCounts, simple: bool) -> WalkPlan:
    """Return the plan that all factors and lengths share."""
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
    return _plan_of(pairs, keys, simple)


def plan_from_first_ends(pairs: PairCounts) -> WalkPlan:
    """Return a plan for simple paths in which each pair's source is its end `a`."""
    return _plan_of(pairs, source_keys(pairs.xp, pairs.a) | pairs.linked.astype(np.int64) * FLAG, simple=True)


def _plan_of(pairs: PairCounts, keys: Array, simple: bool) -> WalkPlan:
    device, grouped = pairs.device, PairsBySource.sort(pairs.xp, keys)
    # A source with a large share of the pairs is divided among several teams.
    start = grouped.task_starts(max(256, pairs.size // (8 * device.threads)), flagged_alone=simple)
    return WalkPlan(keys, start, grouped.select(start[:-1]).source_of_pair)


def task_arguments(pairs: PairCounts, plan: WalkPlan) -> dict[str, Any]:
    """Return the fields of WalkArguments in kernels/pairs/source_task.cuh that describe the pairs."""
    return {
        "node_start": pairs.batch.node_start_on_device,
        "n_members": pairs.batch.n_members,
        "a": pairs.a,
        "b": pairs.b,
        "n_pairs": pairs.size,
        "plan": plan.keys,
        "task_start": plan.task_start,
        "n_slots": node_slots(pairs.batch),
    }


def tally_pays(pairs: PairCounts, plan: WalkPlan) -> bool:
    """Return whether two steps from each source cost less than two steps from each target."""
    volume = two_step_volume(pairs.batch)
    sample = PairsBySource(pairs.xp, plan.keys[:: pairs.size // 4096 + 1])
    from_targets = volume[sample.targets(pairs.a, pairs.b)].mean() * pairs.size
    return bool(pairs.device.tuning.pairs.reads_per_tally * volume[plan.task_source].sum() < from_targets)


def launches(pairs: PairCounts, plan: WalkPlan, cell_bytes: int) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each launch's number of tasks and its own keywords. With no tally, `cell_bytes` is 0."""
    if pairs.device.tuning.pairs.walk_shapes:
        yield from _launches_by_size(pairs, plan, cell_bytes)
        return
    slots = node_slots(pairs.batch)
    launch = {"tasks": None, "mark_slots": None} | _team_arrays(slots, slots, cell_bytes, hashed=False)
    yield plan.task_source.size, launch | ({"tally_slots": None} if cell_bytes else {})


def _team_arrays(marks: int, cells: int, cell_bytes: int, hashed: bool) -> dict[str, Any]:
    """Return the lengths of a team's arrays, for tasks with up to so many marked nodes and tally cells."""
    lengths = {"marks": marks, "mark_keys": marks * hashed, "listed": marks, "counter": 1}
    if not cell_bytes:
        return lengths | {"walks_through": marks}
    return lengths | {
        "reached": marks,
        "slices": 2 * marks,
        "near_hubs": marks,
        "middles": marks,
        "cells": (cells + SPARE_CELLS) * cell_bytes,
        "cell_keys": cells * hashed,
        "window_cells": 0,
        "window": 0,
    }


def window_cells(batch: GraphBatch, cell_bytes: int) -> int:
    """Return how many cells of a tally fit on-chip, beside the 16 bytes that hold the team's counter."""
    return min((batch.device.shared_limit - 16) // 16 * 16 // cell_bytes, batch.largest_member)


def _launches_by_size(
    pairs: PairCounts, plan: WalkPlan, cell_bytes: int
) -> Iterator[tuple[int, dict[str, Any]]]:
    batch, xp, tuning = pairs.batch, pairs.xp, pairs.device.tuning.pairs
    volume, source = two_step_volume(batch), plan.task_source
    target = PairsBySource(xp, plan.keys).targets(pairs.a, pairs.b)

    def per_task(values: Array) -> Array:
        return xp.diff(xp.concatenate([xp.zeros(1), xp.cumsum(values, dtype=np.float64)])[plan.task_start])

    def slots_for(n_nodes: Array) -> Array:
        power_of_two = xp.left_shift(1, xp.frexp(1.5 * n_nodes + 16)[1].astype(np.int64))
        return xp.minimum(power_of_two, node_slots(batch))

    rows = batch.degree[source] + per_task(batch.degree[target])
    # The 1 keeps the planner from leaving out a task with empty rows, whose zeros must be written too.
    entries = 1 + rows + xp.minimum(per_task(volume[target]), 2 * batch.n_links)
    slots = {"mark_slots": slots_for(rows)}
    size = entries
    if cell_bytes:
        entries = entries + volume[source]
        slots["tally_slots"] = slots_for(volume[source])
        window = window_cells(batch, cell_bytes)
        more_windows = -(-batch.largest_member // window) - 1
        cost_of_windows = more_windows * (tuning.entries_per_slice * rows + window // 8)
        size = xp.where(entries > xp.maximum(tuning.window_from_entries, cost_of_windows), math.inf, entries)

    for share in plan_teams(xp, (*tuning.walk_shapes, tuning.window_shape), size, entries, "counting walks"):
        on_chip = share.shape is tuning.window_shape
        cells = share.largest(slots["tally_slots"]) if cell_bytes and not on_chip else 0
        launch = _team_arrays(share.largest(slots["mark_slots"]), cells, cell_bytes, hashed=True)
        if on_chip:
            launch |= {"window_cells": window * cell_bytes, "window": window}
        launch |= {"tasks": share.tasks, "work_before": share.work_before}
        yield share.tasks.size, launch | slots | share.shape.keywords()
