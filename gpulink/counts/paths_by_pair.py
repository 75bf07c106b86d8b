"""Launches kernels/pairs/paths_by_pair.cu, which counts the simple paths of one pair at a time."""

from __future__ import annotations

from gpulink.counts.fixed_point import summable_factors
from gpulink.counts.nodes import NodeFactor, float_degree, sum_around
from gpulink.counts.pairs import PairCounts
from gpulink.device import Array

PAIRS_PER_TASK = 512
MAX_DEGREE = 2048  # A cell adds up to this many floats, which is still accurate to 1e-13.


def by_pair_pays(pairs: PairCounts) -> bool:
    """Return whether the graphs are small, the pairs share few ends, and their walks are few."""
    batch, tuning = pairs.batch, pairs.device.tuning.pairs
    if batch.largest_member > tuning.most_by_pair_nodes or batch.max_degree > MAX_DEGREE:
        return False
    if pairs.size > tuning.by_pair_crowding * batch.n_nodes:
        return False
    degree = float_degree(batch)
    neighbor_degree = (degree * degree).sum() / max(2 * batch.n_links, 1)
    return bool((pairs.degree_a + pairs.degree_b).mean() * neighbor_degree <= tuning.by_pair_walks)


def count_by_pair(pairs: PairCounts, factor: NodeFactor, counts: Array, sums: Array) -> None:
    """Fill in the rows of `counts` and `sums` for the simple paths of 2, 3 and 4 links."""
    batch = pairs.batch
    pairs.device.launch(
        "paths_by_pair",
        -(-pairs.size // PAIRS_PER_TASK),
        lanes=1,
        graph=batch.pattern,
        factors=summable_factors(batch, factor),
        factors_around=sum_around(batch, factor),
        first=pairs.a,
        second=pairs.b,
        member=pairs.member,
        node_start=batch.node_start_on_device,
        n_pairs=pairs.size,
        pairs_per_task=PAIRS_PER_TASK,
        counts=counts,
        sums=sums,
        cells=batch.largest_member,
        marks=batch.largest_member,
        side_nodes=2 * batch.max_degree,
        side_rows=2 * batch.max_degree,
        side_factors=2 * batch.max_degree,
    )
