"""Launches kernels/pairs/community_pairs.cu, which takes one pair at a time."""

from __future__ import annotations

from gpulink.counts.node_table import node_table
from gpulink.counts.pairs import PairCounts
from gpulink.device import Array
from gpulink.device.teams import TeamShape, plan_teams


def sum_by_pair(counts: PairCounts, chosen: Array | None, arguments: dict[str, Array]) -> None:
    """Fill in the sums among the kernel's `arguments` at the chosen positions. None chooses all pairs."""
    batch, xp = counts.batch, counts.xp
    shapes = counts.device.tuning.community.pair_teams

    def launch(shape: TeamShape, max_nodes: int, positions: Array | None, work_before: Array | None) -> None:
        counts.device.launch(
            "community_pairs",
            counts.size if positions is None else positions.size,
            **shape.keywords(),
            work_before=work_before,
            graph=batch.pattern,
            first=counts.a,
            second=counts.b,
            chosen=positions,
            **arguments,
            **node_table(batch, max_nodes, shape),
            n_candidates=1,
            candidates=max_nodes,
        )

    if 2 * batch.max_degree <= shapes[0].up_to:  # The smallest team takes every pair, so no plan is needed.
        return launch(shapes[0], int(shapes[0].up_to), chosen, None)
    a, b = (counts.a, counts.b) if chosen is None else (counts.a[chosen], counts.b[chosen])
    degree_a, degree_b = batch.degree.take(a), batch.degree.take(b)
    size = (degree_a + degree_b) * (xp.minimum(degree_a, degree_b) > 0)
    for share in plan_teams(xp, shapes, size, size, "local communities"):
        positions = share.tasks if chosen is None else chosen[share.tasks]
        launch(share.shape, share.largest(size), positions, share.work_before)
