"""Launches kernels/community_sources.cu."""

from __future__ import annotations

import numpy as np

from gpulink.counts.community.by_pair import sum_by_pair
from gpulink.counts.community.grouping import LEAST_PAIRS, MOST_TARGET_DEGREE, Grouped, run_starts, tasks_of
from gpulink.counts.community.higher import higher_neighbors
from gpulink.counts.community.teams import ANY_SIZE, Team, by_team
from gpulink.counts.community.tiles import link_tiles, tile_budget, words_for
from gpulink.counts.node_table import node_table
from gpulink.counts.pairs import PairCounts
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch
from gpulink.progress import progress

TEAMS = (Team(128, 64, 8), Team(ANY_SIZE, 256, 32))  # by the source's degree


def sum_by_source(counts: PairCounts, grouped: Grouped, sums: dict[str, Array]) -> None:
    """Fill in `sums` for these pairs, in as many parts as the tiles of their ends need."""
    batch, xp, size = counts.batch, counts.xp, grouped.pairs.size
    is_end = xp.zeros(batch.n_nodes, dtype=np.bool_)
    is_end[grouped.sources[run_starts(xp, grouped.sources)[:-1]]] = is_end[grouped.targets] = True
    most_bytes = tile_budget(batch.device)
    tiles = link_tiles(batch, xp.flatnonzero(is_end).astype(np.int32), most_bytes)
    if not isinstance(tiles, int):
        return _launch(batch, grouped, tiles, sums)
    step = size // (tiles // most_bytes + 1)
    source = grouped.sources[:1]
    if step < LEAST_PAIRS or (
        source[0] == grouped.sources[-1] and isinstance(link_tiles(batch, source, most_bytes // 2), int)
    ):
        return sum_by_pair(counts, grouped.pairs, sums)
    with progress("local communities", size) as bar:
        for start in range(0, size, step):
            with bar.step(min(step, size - start)):
                sum_by_source(counts, grouped.part(slice(start, start + step)), sums)


def _launch(batch: GraphBatch, grouped: Grouped, tiles: dict[str, Array], sums: dict[str, Array]) -> None:
    device = batch.device
    tasks, work = tasks_of(batch, grouped)
    degrees = batch.degree[tasks["sources"]].astype(np.int64)
    for team, kept, work_before in by_team(device, TEAMS, degrees, work):
        degree, rows = degrees[kept], tasks["most_rows"][kept] + 2
        table = node_table(batch, int((degree + rows).max()), team.lanes)
        words, words_b = words_for(degree), words_for(device.xp.minimum(degree, MOST_TARGET_DEGREE))
        pair_spaces = (900 * words_b + 12 * words + 64) * (
            1 if device.lanes == 1 else team.lanes // team.group
        )
        source = 640 * words + (20 + 4 * words) * rows + 48
        device.launch(
            "community_sources",
            kept.size,
            lanes=team.lanes,
            group=team.group,
            shared=table.shared,
            scratch=table.scratch + int((pair_spaces + source).max()),
            work_before=work_before,
            **batch.csr,
            degree=batch.degree,
            **higher_neighbors(batch),
            **tiles,
            **{name: column[kept] for name, column in tasks.items()},
            targets=grouped.targets,
            pairs=grouped.pairs,
            n_cells=table.n_cells,
            **sums,
        )
