"""Launches kernels/pairs/community_sources.cu, which shares work among the pairs of one source."""

from __future__ import annotations

import numpy as np

from gpulink.counts.community.by_pair import sum_by_pair
from gpulink.counts.community.grouping import MAX_TARGET_DEGREE, MIN_PAIRS, Grouped, tasks_of
from gpulink.counts.community.tiles import link_tiles, tile_budget, words_for
from gpulink.counts.node_table import node_table
from gpulink.counts.pairs import PairCounts
from gpulink.device import Array
from gpulink.device.teams import TeamShape, plan_teams
from gpulink.graph.batch import GraphBatch
from gpulink.progress import progress


def sum_by_source(counts: PairCounts, grouped: Grouped, arguments: dict[str, Array]) -> None:
    """Fill in the sums among the kernel's `arguments`. Split the pairs if their ends' tiles do not fit."""
    batch, xp = counts.batch, counts.xp
    size, sources = grouped.pairs.size, grouped.pairs.sources
    is_end = xp.zeros(batch.n_nodes, dtype=np.bool_)
    is_end[sources] = is_end[grouped.targets] = True
    budget = tile_budget(batch.device)
    with progress("local communities", size) as bar:  # Building tiles is quick, and does not move the bar.
        tiles = link_tiles(batch, xp.flatnonzero(is_end).astype(np.int32), budget)
        if not isinstance(tiles, int):
            with bar.step(size):
                return _launch(batch, grouped, {**tiles, **arguments})
        step = size // (tiles // budget + 1)
        # Splitting does not help if the parts are tiny, or if one source's own tiles fill half the budget.
        if step < MIN_PAIRS or (
            sources.size == 1 and isinstance(link_tiles(batch, sources, budget // 2), int)
        ):
            with bar.step(size):
                return sum_by_pair(counts, grouped.pairs.positions, arguments)
        for start in range(0, size, step):
            with bar.step(min(step, size - start)):
                sum_by_source(counts, grouped.part(slice(start, start + step)), arguments)


def _launch(batch: GraphBatch, grouped: Grouped, arguments: dict[str, Array]) -> None:
    device, tuning = batch.device, batch.device.tuning.community
    tasks, work = tasks_of(batch, grouped)
    degrees = batch.degree[tasks["sources"]].astype(np.int64)
    for share in plan_teams(device.xp, tuning.source_teams, degrees, work, "local communities"):
        chosen = {name: column[share.tasks] for name, column in tasks.items()}
        degree, rows = degrees[share.tasks], chosen["max_rows"] + 2
        device.launch(
            "community_sources",
            share.tasks.size,
            **share.shape.keywords(),
            variant=int(share.shape.up_to > tuning.shared_pair_degree),
            work_before=share.work_before,
            graph=batch.pattern,
            degree=batch.degree,
            plan=grouped.pairs.keys,
            targets=grouped.targets,
            **chosen,
            **arguments,
            **node_table(batch, int((degree + rows).max()), share.shape),
            task_memory=int(_task_bytes(share.shape, degree, rows).max()),
        )


def _task_bytes(shape: TeamShape, degree: Array, rows: Array) -> Array:
    """Return a bound on what each task's Targets and Source take. The kernel checks that it is enough."""
    words_a, words_b = words_for(degree), words_for(degree.clip(None, MAX_TARGET_DEGREE))
    # The last term of each allows for aligning its arrays.
    target = (32 * 28 + 4) * words_b + 12 * words_a + 64
    source = 32 * 20 * words_a + (20 + 4 * words_a) * rows + 48
    return source + target * (shape.lanes // shape.group)
