"""Sums over each pair's local community, which kernels/community.cuh defines."""

from __future__ import annotations

import numpy as np

from gpulink.counts.community.by_pair import sum_by_pair
from gpulink.counts.community.by_source import sum_by_source
from gpulink.counts.community.grouping import group_by_source
from gpulink.counts.nodes import inverse_root_degree
from gpulink.counts.pairs import PairCounts, provides
from gpulink.device import Array
from gpulink.progress import progress

# The kernels' outputs at each length; a count's name is `community_` and one of these.
SUMS = (("ratio2", "inverse2"), ("ratio3", "inverse3"))
PAIR_BY_PAIR = 8  # about how many times dearer a neighbour is to the kernel that shares no work


@provides(*(f"community_{name}" for names in SUMS for name in names), cost=20)
def community_sums(pairs: PairCounts, wanted: set[str]) -> dict[str, Array]:
    sums: dict[str, Array] = {}
    for names in SUMS:
        asked = any(f"community_{name}" in wanted for name in names)
        sums |= {name: pairs.xp.zeros(pairs.size, dtype=np.float64) if asked else None for name in names}
    # A pass of its own would cost several times as much.
    with_l3 = sums["ratio3"] is not None and "l3" in pairs.needs
    sums["weighted3"] = pairs.xp.zeros(pairs.size, dtype=np.float64) if with_l3 else None
    sums["node_weight"] = inverse_root_degree(pairs.batch) if with_l3 else None
    plan = None if sums["ratio3"] is None else group_by_source(pairs)
    if plan is None:
        sum_by_pair(pairs, None, sums)
    else:
        grouped, others = plan
        shared_work, other_work = _work(pairs, grouped.pairs), PAIR_BY_PAIR * _work(pairs, others)
        with progress("local communities", shared_work + other_work) as bar:
            with bar.step(shared_work):
                sum_by_source(pairs, grouped, sums)
            with bar.step(other_work):
                sum_by_pair(pairs, others, sums)
    made = {f"community_{name}": sums[name] for names in SUMS for name in names} | {"l3": sums["weighted3"]}
    return {name: values for name, values in made.items() if values is not None}


def _work(pairs: PairCounts, chosen: Array) -> float:
    """For the progress bar: the degrees of these pairs' ends, from a sample."""
    step = chosen.size // 1024 + 1
    sample, degree = chosen[::step], pairs.batch.degree
    return step * float((degree[pairs.a[sample]] + degree[pairs.b[sample]]).sum(dtype=np.int64))
