"""The Cannistraci-Hebb indexes, which favour paths whose nodes link mostly inside the pair's local community.

That community holds the inner nodes of all simple paths of one length between the pair. A node u in it has
i_u neighbours inside it, and e_u other neighbours, not counting the pair.
"""

from __future__ import annotations

from functools import partial
from operator import itemgetter
from typing import Any

import gpulink.counts.community  # noqa: F401 (it provides the counts)
from gpulink.counts.community.bounds import community_bounds
from gpulink.counts.community.members import community_members
from gpulink.counts.nodes import float_degree, two_step_volume
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.registry import register
from gpulink.indexes.spec import Cost, Explanation, IndexSpec

_CH2 = "Muscoloni, Abdelhamid & Cannistraci, bioRxiv (2018)"
_CH3 = "Muscoloni, Michieli, Zhang & Cannistraci, Preprints (2022)"


def _member_factors(
    rewards_internal: bool, batch: GraphBatch, a: int, b: int, length: int
) -> tuple[Array, Array]:
    members = community_members(batch, a, b, length)
    return members["node"], (1.0 + rewards_internal * members["internal"]) / (1 + members["external"])


def _register(name: str, count: str, *, reach: int, rewards_internal: bool, **declared: Any) -> None:
    register(
        IndexSpec(
            name,
            needs=(count,),
            formula=itemgetter(count),
            reach=reach,
            cost=Cost(per_pair=100 if reach == 2 else 300),
            row_bounds=partial(community_bounds, length=reach, rewards_internal=rewards_internal),
            crosses_sides=reach == 3,
            explanation=Explanation((reach,), pair_factors=partial(_member_factors, rewards_internal)),
            **declared,
        )
    )


_OVER_NODES = (
    "the sum over common neighbours u of {}, with i and e the links in and out of the local community"
)
_register(
    "CH2-L2",
    "community_ratio2",
    feature="common-neighbor",
    definition=_OVER_NODES.format("(1 + i_u)/(1 + e_u)"),
    citation=_CH2,
    reach=2,
    rewards_internal=True,
    ceiling=lambda graph: float_degree(graph) ** 2,  # Each of the CN terms is at most CN.
    least_common=lambda score, degree: score.clip(0, None) ** 0.5,
)
_register(
    "CH3-L2",
    "community_inverse2",
    feature="common-neighbor",
    definition=_OVER_NODES.format("1/(1 + e_u)"),
    citation=_CH3,
    reach=2,
    rewards_internal=False,
    ceiling=float_degree,  # Each term is at most 1.
    least_common=lambda score, degree: score,
)
_register(
    "CH2-L3",
    "community_ratio3",
    feature="path-3",
    definition="the sum over paths a-u-v-b of sqrt(f_u f_v), with f = (1 + i)/(1 + e)",
    citation=_CH2,
    reach=3,
    rewards_internal=True,
)
_register(
    "CH3-L3",
    "community_inverse3",
    feature="path-3",
    definition="the sum over paths a-u-v-b of sqrt(f_u f_v), with f = 1/(1 + e)",
    citation=_CH3,
    reach=3,
    rewards_internal=False,
    ceiling=two_step_volume,
)
