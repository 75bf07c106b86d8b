"""Chooses the pairs that kernels/pairs/community_sources.cu is the faster for, and cuts them into its tasks."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from gpulink.counts.community.tiles import most_degree, words_for
from gpulink.counts.nodes import two_step_volume
from gpulink.counts.pairs import PairCounts
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch

LEAST_PAIRS = 3  # of a source: with fewer, making its rows and tiles costs more than it saves
HUB_DEGREE = 1024  # tiles grow with the square of the degree: each such square asks for one more pair
LEAST_DEGREE = 24  # of a source: below it, few have that many pairs, and sorting the rest is a loss
CROWDED = 8  # pairs a node, at which neither limit is worth checking
LEAST_WORK = (
    1 << 14
)  # source degrees summed over the pairs, per lane of a warp: less does not repay the planning
MOST_TARGET_DEGREE = 2048  # a column of so many is still summed to 1e-13
MOST_CELLS = 1 << 28  # in a pair's rows, or a task's: 32 MB, and some tens of milliseconds
ROWS_BYTES = 8 << 20  # what a task's rows aim for: more spills from the cache, less remakes them too often


class Grouped(NamedTuple):
    """Pairs, sorted by their end of higher degree."""

    pairs: Array
    sources: Array
    targets: Array
    target_degree: Array

    def part(self, kept: slice) -> Grouped:
        return Grouped(*(column[kept] for column in self))


def group_by_source(counts: PairCounts) -> tuple[Grouped, Array] | None:
    """The pairs that share an end, and the positions of the others."""
    batch, xp = counts.batch, counts.xp
    # Planning passes over all nodes, so a few pairs on a huge graph must not be planned.
    least_work = max(LEAST_WORK * batch.device.lanes, batch.n_nodes // 4)
    if counts.size * batch.max_degree < least_work:
        return None
    crowded = counts.size >= CROWDED * batch.n_nodes
    keys = xp.empty(counts.size, dtype=np.int64)
    batch.device.launch(
        "plan_sources",
        counts.size,
        lanes=1,
        degree=batch.degree,
        a=counts.a,
        b=counts.b,
        least_source_degree=1 if crowded else LEAST_DEGREE,
        most_source_degree=most_degree(batch.device),
        most_target_degree=MOST_TARGET_DEGREE,
        most_cells=MOST_CELLS,
        plan=keys,
    )
    left = keys < 0
    if not crowded:
        keys = keys[xp.flatnonzero(~left)]
    keys.sort()
    if crowded:
        keys = keys[int(xp.count_nonzero(left)) :]
    else:
        sources = keys >> 32
        start = run_starts(xp, sources)
        sizes = xp.diff(start)
        shared = xp.repeat(
            sizes >= LEAST_PAIRS + (batch.degree[sources[start[:-1]]] // HUB_DEGREE) ** 2, sizes
        )
        left[keys[~shared] & 0xFFFFFFFF] = True
        keys = keys[shared]
    if keys.size < least_work and int(batch.degree[keys >> 32].sum(dtype=np.int64)) < least_work:
        return None
    listed = {name: xp.empty(keys.size, dtype=np.int32) for name in ("sources", "targets")}
    listed["target_degree"] = xp.empty_like(keys)
    batch.device.launch(
        "list_targets", keys.size, lanes=1, degree=batch.degree, a=counts.a, b=counts.b, plan=keys, **listed
    )
    return Grouped(keys, **listed), xp.flatnonzero(left)


def run_starts(xp: Any, values: Array) -> Array:
    """Where each run of equal values starts, and then their number."""
    changes = xp.ones(values.size + 1, dtype=np.bool_)
    changes[1:-1] = values[1:] != values[:-1]
    return xp.flatnonzero(changes)


def tasks_of(batch: GraphBatch, grouped: Grouped) -> tuple[dict[str, Array], Array]:
    """The kernel's arguments that have a value per task, and each task's work. The dearest come first."""
    xp = batch.device.xp
    start = run_starts(xp, grouped.sources)
    sources = grouped.sources[start[:-1]]
    # A target reads a row for each of its neighbours.
    reads_before = xp.zeros(grouped.pairs.size + 1, dtype=np.int64)
    xp.cumsum(grouped.target_degree, out=reads_before[1:])
    reads = xp.diff(reads_before[start])

    words = words_for(batch.degree[sources].astype(np.int64))
    volume = two_step_volume(batch)[sources].astype(np.int64)
    rows_in_reach, rows_that_fit = xp.minimum(volume, batch.largest_member), ROWS_BYTES // (4 * words) + 1
    whole = (rows_in_reach <= rows_that_fit) & (
        volume <= 8 * reads
    )  # a row costs about 8 entries to fill alone
    always_fit = whole | (batch.largest_member <= rows_that_fit)
    reads_a_task = xp.where(always_fit, MOST_CELLS // (32 * words) + 1, rows_that_fit)

    n_tasks = (reads + reads_a_task - 1) // reads_a_task
    of = xp.repeat(xp.arange(sources.size), n_tasks)
    turn = xp.arange(of.size) - (xp.cumsum(n_tasks) - n_tasks)[of]
    begins = xp.searchsorted(reads_before, reads_before[start[of]] + turn * reads_a_task[of])
    ends = xp.concatenate([begins[1:], start[-1:]])
    reads = reads_before[ends] - reads_before[begins]
    most_rows = xp.where(whole[of], rows_in_reach[of], xp.minimum(reads, batch.largest_member))
    work = (words[of] + 2) * (reads + 16 * (ends - begins))
    order = xp.argsort(-work)[: int(xp.count_nonzero(work))]
    tasks = {
        "sources": sources[of],
        "begins": begins,
        "ends": ends,
        "most_rows": most_rows.astype(np.int32),
        "whole": whole[of],
    }
    return {name: column[order] for name, column in tasks.items()}, work[order]
