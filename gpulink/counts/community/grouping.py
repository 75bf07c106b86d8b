"""Chooses the pairs for which kernels/pairs/community_sources.cu is faster, and cuts them into its tasks."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpulink.counts.community.tiles import max_tiled_degree, words_for
from gpulink.counts.grouping import PairsBySource
from gpulink.counts.nodes import two_step_volume
from gpulink.counts.pairs import PairCounts
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch

MIN_PAIRS = 3  # If a source has fewer pairs, making its rows and tiles costs more than it saves.
HUB_DEGREE = 1024  # Tiles grow with the degree squared, so a source needs (degree / this)² more pairs.
CROWDED = 8  # With this many pairs per node, nearly all sources qualify, so they are not checked.
MAX_TARGET_DEGREE = 2048  # A float sum of this many terms is still accurate to 1e-13.
MAX_BITS = 1 << 28  # The bits that one pair or task may read: 32 MB, or some tens of milliseconds.
ENTRIES_PER_ROW = 8  # Filling one bit row by itself takes about as long as reading this many entries.


class Grouped(NamedTuple):
    """Pairs, grouped by their end of higher degree, with each one's other end."""

    pairs: PairsBySource
    targets: Array
    target_degree: Array

    def part(self, kept: slice) -> Grouped:
        return Grouped(self.pairs.select(kept), self.targets[kept], self.target_degree[kept])


def group_by_source(counts: PairCounts) -> tuple[Grouped, Array] | None:
    """Return the pairs that share an end and the positions of the others, or None if too few share one."""
    batch, device, xp = counts.batch, counts.device, counts.xp
    tuning = device.tuning.community
    # Planning passes over all nodes, so a few pairs on a huge graph must not be planned.
    min_work = max(tuning.min_grouped_work, batch.n_nodes // 4)
    if counts.size * batch.max_degree < min_work:
        return None
    crowded = counts.size >= CROWDED * batch.n_nodes
    if not crowded and batch.max_degree < tuning.min_source_degree:
        return None
    ends = {"degree": batch.degree, "a": counts.a, "b": counts.b}
    keys = xp.empty(counts.size, dtype=np.int64)
    device.launch(
        "plan_sources",
        counts.size,
        lanes=1,
        **ends,
        min_source_degree=1 if crowded else tuning.min_source_degree,
        max_source_degree=max_tiled_degree(device),
        max_target_degree=MAX_TARGET_DEGREE,
        max_bits=MAX_BITS,
        plan=keys,
    )
    left_out = keys < 0
    pairs = PairsBySource.sort_chosen(xp, keys)
    if not crowded:
        sizes = xp.diff(pairs.start)
        enough = xp.repeat(sizes >= MIN_PAIRS + (batch.degree[pairs.sources] // HUB_DEGREE) ** 2, sizes)
        left_out[pairs.select(~enough).positions] = True
        pairs = pairs.select(enough)
    if pairs.size < min_work and int(batch.degree[pairs.source_of_pair].sum(dtype=np.int64)) < min_work:
        return None
    listed = {"targets": xp.empty(pairs.size, np.int32), "target_degree": xp.empty(pairs.size, np.int64)}
    device.launch("list_targets", pairs.size, lanes=1, **ends, plan=pairs.keys, **listed)
    return Grouped(pairs, **listed), xp.flatnonzero(left_out)


def tasks_of(batch: GraphBatch, grouped: Grouped) -> tuple[dict[str, Array], Array]:
    """Return the kernel's arguments that have a value per task, and each task's work, longest task first."""
    xp = batch.device.xp
    start, sources = grouped.pairs.start, grouped.pairs.sources
    # A target reads one bit row for each of its neighbours.
    reads_before = xp.zeros(grouped.pairs.size + 1, dtype=np.int64)
    xp.cumsum(grouped.target_degree, out=reads_before[1:])
    reads = xp.diff(reads_before[start])

    # Decide for each source whether all nodes two links away get rows, and how many reads a task takes.
    words = words_for(batch.degree[sources].astype(np.int64))
    volume = two_step_volume(batch)[sources].astype(np.int64)
    rows_in_reach = xp.minimum(volume, batch.largest_member)
    rows_that_fit = batch.device.tuning.community.task_row_bytes // (4 * words) + 1
    all_rows = (rows_in_reach <= rows_that_fit) & (volume <= ENTRIES_PER_ROW * reads)
    always_fit = all_rows | (batch.largest_member <= rows_that_fit)
    reads_per_task = xp.where(always_fit, MAX_BITS // (32 * words) + 1, rows_that_fit)

    # Cut each source's pairs into tasks. `group` is each task's position among the sources.
    n_tasks = (reads + reads_per_task - 1) // reads_per_task
    group = xp.repeat(xp.arange(sources.size), n_tasks)
    turn = xp.arange(group.size) - (xp.cumsum(n_tasks) - n_tasks)[group]
    begins = xp.searchsorted(reads_before, reads_before[start[group]] + turn * reads_per_task[group])
    ends = xp.concatenate([begins[1:], start[-1:]])
    reads = reads_before[ends] - reads_before[begins]
    max_rows = xp.where(all_rows[group], rows_in_reach[group], xp.minimum(reads, batch.largest_member))
    work = (words[group] + 2) * (reads + 16 * (ends - begins))
    order = xp.argsort(-work)[: int(xp.count_nonzero(work))]
    tasks = {
        "sources": sources[group],
        "begins": begins,
        "ends": ends,
        "max_rows": max_rows.astype(np.int32),
        "all_rows": all_rows[group],
    }
    return {name: column[order] for name, column in tasks.items()}, work[order]
