"""Launches kernels/community_pairs.cu."""

from __future__ import annotations

from collections.abc import Iterator

from gpulink.counts.community.higher import higher_neighbors
from gpulink.counts.node_table import node_table
from gpulink.counts.pairs import PairCounts
from gpulink.device import Array
from gpulink.progress import progress

# On a GPU: the most neighbours that a pair's ends may have together, and the lanes and group that it gets.
TEAMS = ((128, 32, 8), (2048, 128, 16), (1 << 32, 1024, 32))
BYTES_PER_CANDIDATE = 20


def sum_by_pair(pairs: PairCounts, chosen: Array | None, sums: dict[str, Array]) -> None:
    """Fill in `sums` at the chosen positions, or at all."""
    batch = pairs.batch
    with progress("local communities", pairs.size if chosen is None else chosen.size) as bar:
        for part, most_nodes, lanes, group in _by_size(pairs, chosen):
            n_tasks = pairs.size if part is None else part.size
            table = node_table(batch, most_nodes, lanes)
            with bar.step(n_tasks):
                pairs.device.launch(
                    "community_pairs",
                    n_tasks,
                    lanes=lanes,
                    group=group,
                    shared=table.shared,
                    scratch=table.scratch + BYTES_PER_CANDIDATE * (most_nodes + 1),
                    **batch.csr,
                    **higher_neighbors(batch),
                    first=pairs.a,
                    second=pairs.b,
                    chosen=part,
                    n_cells=table.n_cells,
                    most_nodes=most_nodes,
                    **sums,
                )


def _by_size(pairs: PairCounts, chosen: Array | None) -> Iterator[tuple[Array | None, int, int, int]]:
    """Pairs that get the same team: their positions, their most candidates, and the team's shape."""
    most_nodes = 2 * pairs.batch.max_degree
    if pairs.device.lanes == 1 or most_nodes <= TEAMS[0][0]:
        yield chosen, most_nodes, *TEAMS[0][1:]
        return
    size = pairs.degree_a + pairs.degree_b
    size = size if chosen is None else size[chosen]
    least = 0
    for most, lanes, group in TEAMS:
        part = pairs.xp.flatnonzero((size > least) & (size <= most))
        least = most
        if part.size == 0:
            continue
        if lanes == TEAMS[-1][1]:
            part = part[pairs.xp.argsort(-size[part])]  # so that no large pair is left to run alone
            most = int(size[part[0]])
        yield part if chosen is None else chosen[part], most, lanes, group
