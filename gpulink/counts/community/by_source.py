"""Launches kernels/pairs/community_sources.cu."""

from __future__ import annotations

import numpy as np

from gpulink.counts.community.by_pair import sum_by_pair
from gpulink.counts.community.grouping import LEAST_PAIRS, MOST_TARGET_DEGREE, Grouped, run_starts, tasks_of
from gpulink.counts.community.teams import ANY_SIZE, Team, by_team
from gpulink.counts.community.tiles import link_tiles, tile_budget, words_for
from gpulink.counts.node_table import node_table
from gpulink.counts.pairs import PairCounts
from gpulink.device import Array, Device
from gpulink.graph.batch import GraphBatch
from gpulink.progress import progress

# By the source's degree. The last has too few registers for a few values outside its inner loops,
# but a large hub's tasks would otherwise run on long after the rest.
TEAMS = (Team(128, 64, 8), Team(1023, 128, 32), Team(4095, 128, 32), Team(ANY_SIZE, 512, 32))


def sum_by_source(counts: PairCounts, grouped: Grouped, arguments: dict[str, Array]) -> None:
    """Fill in the sums among the kernel's `arguments`, in as many parts as the ends' tiles need."""
    batch, xp, size = counts.batch, counts.xp, grouped.pairs.size
    sources = grouped.sources[run_starts(xp, grouped.sources)[:-1]]
    is_end = xp.zeros(batch.n_nodes, dtype=np.bool_)
    is_end[sources] = is_end[grouped.targets] = True
    budget = tile_budget(batch.device)
    with progress("local communities", size) as bar:  # the tiles are the lesser part, and do not move it
        tiles = link_tiles(batch, xp.flatnonzero(is_end).astype(np.int32), budget)
        if not isinstance(tiles, int):
            with bar.step(size):
                return _launch(batch, grouped, {**tiles, **arguments})
        step = size // (tiles // budget + 1)
        if step < LEAST_PAIRS or (
            sources.size == 1 and isinstance(link_tiles(batch, sources, budget // 2), int)
        ):
            with bar.step(size):
                return sum_by_pair(counts, grouped.pairs, arguments)
        for start in range(0, size, step):
            with bar.step(min(step, size - start)):
                sum_by_source(counts, grouped.part(slice(start, start + step)), arguments)


def _launch(batch: GraphBatch, grouped: Grouped, arguments: dict[str, Array]) -> None:
    device = batch.device
    tasks, work = tasks_of(batch, grouped)
    degrees = batch.degree[tasks["sources"]].astype(np.int64)
    for team, kept, work_before in by_team(device, TEAMS[-1:] if device.lanes == 1 else TEAMS, degrees, work):
        degree, rows = degrees[kept], tasks["most_rows"][kept] + 2
        table = node_table(batch, int((degree + rows).max()), team.lanes)
        device.launch(
            "community_sources",
            kept.size,
            lanes=team.lanes,
            group=team.group,
            min_blocks=max(384 // team.lanes, 1),  # as many warps as fit without spilling registers
            variant=int(team.most > TEAMS[1].most),
            shared=table.shared,
            scratch=table.scratch + int(_scratch_bytes(device, team, degree, rows).max()),
            work_before=work_before,
            graph=batch.pattern,
            degree=batch.degree,
            **{name: column[kept] for name, column in tasks.items()},
            targets=grouped.targets,
            pairs=grouped.pairs,
            n_cells=table.n_cells,
            **arguments,
        )


def _scratch_bytes(device: Device, team: Team, degree: Array, rows: Array) -> Array:
    """For each task: what the kernel's PairSpaces and Source take, with room for rounding each array up."""
    words_a, words_b = words_for(degree), words_for(device.xp.minimum(degree, MOST_TARGET_DEGREE))
    pair_space = (32 * 28 + 4) * words_b + 12 * words_a + 64
    source = 32 * 20 * words_a + (20 + 4 * words_a) * rows + 48
    return source + pair_space * (1 if device.lanes == 1 else team.lanes // team.group)
