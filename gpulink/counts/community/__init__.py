"""The sums over each pair's local community, which kernels/pairs/community.cuh defines."""

from __future__ import annotations

import numpy as np

from gpulink.counts.community.by_matrix import matrix_tasks, sum_by_matrix
from gpulink.counts.community.by_pair import sum_by_pair
from gpulink.counts.community.by_source import sum_by_source
from gpulink.counts.community.grouping import group_by_source
from gpulink.counts.community.higher import higher_neighbors
from gpulink.counts.fixed_point import summable_factors
from gpulink.counts.grouping import PairsBySource
from gpulink.counts.nodes import inverse_root_degree
from gpulink.counts.pairs import PairCounts, provides
from gpulink.device import Array
from gpulink.progress import progress

# The kernels' outputs at each path length. A count's name is `community_` followed by one of these.
SUMS = (("ratio2", "inverse2"), ("ratio3", "inverse3"))
# The counts that those outputs give where a node's factor is i/k. The second counts each link at both ends.
OVER_DEGREE = {"ratio2": "community_share2", "inverse2": "community_internal2", "ratio3": "community_share3"}
# For the progress bar: a neighbour takes about this many times longer by pair than by source.
BY_PAIR_SLOWDOWN = 8
SAMPLE_SIZE = 1024


@provides(*(f"community_{name}" for names in SUMS for name in names), cost=20)
def community_sums(pairs: PairCounts, wanted: set[str]) -> dict[str, Array]:
    length_2, length_3 = (any(f"community_{name}" in wanted for name in names) for names in SUMS)
    # L3 adds a few percent to these kernels' time, but up to 50% if it is counted separately.
    sums = _sums(pairs, length_2, length_3, l3=length_3 and "l3" in pairs.needs, uses_external=True)
    return {"l3" if name == "factored3" else f"community_{name}": sums[name] for name in sums}


@provides(*OVER_DEGREE.values(), cost=20)
def sums_over_degree(pairs: PairCounts, wanted: set[str]) -> dict[str, Array]:
    length_3 = OVER_DEGREE["ratio3"] in wanted
    sums = _sums(pairs, len(wanted) > length_3, length_3, l3=False, uses_external=False)
    return {count: sums[name] for name, count in OVER_DEGREE.items() if name in sums}


def _sums(
    pairs: PairCounts, length_2: bool, length_3: bool, l3: bool, uses_external: bool
) -> dict[str, Array]:
    asked = dict.fromkeys(SUMS[0], length_2) | dict.fromkeys(SUMS[1], length_3) | {"factored3": l3}
    sums = {name: pairs.xp.zeros(pairs.size, dtype=np.float64) if asked[name] else None for name in asked}
    factors = summable_factors(pairs.batch, inverse_root_degree) if l3 else None
    arguments = {"node_factors": factors, "uses_external": uses_external, **sums}
    with progress("local communities", 1) as bar, bar.step():
        if length_3 and (task_start := matrix_tasks(pairs)) is not None:
            sum_by_matrix(pairs, task_start, arguments)
        else:
            _sum_over_rows(pairs, length_3, arguments | higher_neighbors(pairs.batch))
    return {name: sums[name] for name in sums if asked[name]}


def _sum_over_rows(pairs: PairCounts, length_3: bool, arguments: dict[str, Array]) -> None:
    """Take the pairs by source where enough of them share one, and the others one by one."""
    with progress("local communities", 1) as bar:
        others, share = None, 0.0
        if length_3 and (plan := group_by_source(pairs)):
            grouped, others = plan
            share = _share_by_source(pairs, grouped.pairs, others)
            with bar.step(share):
                sum_by_source(pairs, grouped, arguments)
        with bar.step(1 - share):
            sum_by_pair(pairs, _with_paths(pairs, others), arguments)


def _with_paths(pairs: PairCounts, chosen: Array | None) -> Array | None:
    """Leave out the chosen pairs that have no community, if the paths have to be counted anyway."""
    if "p3" not in pairs.needs:
        return chosen
    has_paths = (pairs["p3"] > 0) | (pairs["cn"] > 0)
    return pairs.xp.flatnonzero(has_paths) if chosen is None else chosen[has_paths.take(chosen)]


def _share_by_source(pairs: PairCounts, grouped: PairsBySource, others: Array) -> float:
    """Estimate the grouped pairs' share of the time from a sample of degrees, for the progress bar."""
    degree = pairs.batch.degree

    def work(sample: Array) -> float:
        return float((degree[pairs.a[sample]] + degree[pairs.b[sample]]).sum(dtype=np.int64))

    grouped_step, other_step = grouped.size // SAMPLE_SIZE + 1, others.size // SAMPLE_SIZE + 1
    by_source = grouped_step * work(grouped.select(slice(None, None, grouped_step)).positions)
    by_pair = other_step * work(others[::other_step])
    return by_source / (by_source + BY_PAIR_SLOWDOWN * by_pair)
