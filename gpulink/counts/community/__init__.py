"""Sums over each pair's local community, which kernels/pairs/community.cuh defines."""

from __future__ import annotations

import numpy as np

from gpulink.counts.community.by_pair import sum_by_pair
from gpulink.counts.community.by_source import sum_by_source
from gpulink.counts.community.grouping import group_by_source
from gpulink.counts.community.higher import higher_neighbors
from gpulink.counts.nodes import inverse_root_degree
from gpulink.counts.pairs import PairCounts, provides
from gpulink.device import Array
from gpulink.progress import progress

# The kernels' outputs at each length; a count's name is `community_` and one of these.
SUMS = (("ratio2", "inverse2"), ("ratio3", "inverse3"))
PAIR_BY_PAIR = 8  # about how many times dearer a neighbour is to the kernel that shares no work


@provides(*(f"community_{name}" for names in SUMS for name in names), cost=20)
def community_sums(pairs: PairCounts, wanted: set[str]) -> dict[str, Array]:
    length_2, length_3 = (any(f"community_{name}" in wanted for name in names) for names in SUMS)
    l3 = length_3 and "l3" in pairs.needs  # it costs a few percent here, and up to half as much again apart
    asked = dict.fromkeys(SUMS[0], length_2) | dict.fromkeys(SUMS[1], length_3) | {"weighted3": l3}
    sums = {name: pairs.xp.zeros(pairs.size, dtype=np.float64) if asked[name] else None for name in asked}
    with progress("local communities", 1) as bar:
        arguments = {"node_weight": inverse_root_degree(pairs.batch) if l3 else None, **sums}
        arguments |= higher_neighbors(pairs.batch)
        others, share = None, 0.0
        if length_3 and (plan := group_by_source(pairs)):
            grouped, others = plan
            work = _work(pairs, grouped.pairs)
            share = work / (work + PAIR_BY_PAIR * _work(pairs, others))
            with bar.step(share):
                sum_by_source(pairs, grouped, arguments)
        with bar.step(1 - share):
            sum_by_pair(pairs, others, arguments)
    return {"l3" if name == "weighted3" else f"community_{name}": sums[name] for name in sums if asked[name]}


def _work(pairs: PairCounts, chosen: Array) -> float:
    """For the progress bar: the degrees of these pairs' ends, from a sample."""
    step = chosen.size // 1024 + 1
    sample, degree = chosen[::step], pairs.batch.degree
    return step * float((degree[pairs.a[sample]] + degree[pairs.b[sample]]).sum(dtype=np.int64))
