"""Launches kernels/pairs/community_pairs.cu."""

from __future__ import annotations

from gpulink.counts.community.teams import ANY_SIZE, Team, by_team
from gpulink.counts.node_table import node_table
from gpulink.counts.pairs import PairCounts
from gpulink.device import Array

TEAMS = (Team(128, 32, 16), Team(2048, 256, 32), Team(ANY_SIZE, 1024, 32))  # by the two degrees together
BYTES_PER_CANDIDATE = 32


def sum_by_pair(counts: PairCounts, chosen: Array | None, arguments: dict[str, Array]) -> None:
    """Fill in the sums among the kernel's `arguments` at the chosen positions, or at all."""
    batch, xp = counts.batch, counts.xp
    # The CPU has one kind of team, and sorts out only the pairs that could hold up the others.
    smallest = TEAMS[1] if counts.device.lanes == 1 else TEAMS[0]
    if 2 * batch.max_degree <= smallest.most:
        return _launch(counts, smallest, chosen, None, arguments)
    a, b = (counts.a, counts.b) if chosen is None else (counts.a[chosen], counts.b[chosen])
    degree_a, degree_b = batch.degree.take(a), batch.degree.take(b)
    size = (degree_a + degree_b) * (xp.minimum(degree_a, degree_b) > 0)
    for team, part, work_before in by_team(counts.device, TEAMS[TEAMS.index(smallest) :], size, size):
        _launch(counts, team, part if chosen is None else chosen[part], work_before, arguments)


def _launch(
    counts: PairCounts,
    team: Team,
    chosen: Array | None,
    work_before: Array | None,
    arguments: dict[str, Array],
) -> None:
    batch = counts.batch
    table = node_table(batch, team.most, team.lanes)
    counts.device.launch(
        "community_pairs",
        counts.size if chosen is None else chosen.size,
        lanes=team.lanes,
        group=team.group,
        # It waits on memory: as many warps as fit without spilling registers.
        min_blocks=7 if team.lanes == 32 else 1024 // team.lanes,
        shared=table.shared,
        scratch=table.scratch + BYTES_PER_CANDIDATE * (team.most + 1),
        work_before=work_before,
        graph=batch.pattern,
        first=counts.a,
        second=counts.b,
        chosen=chosen,
        n_cells=table.n_cells,
        **arguments,
    )
