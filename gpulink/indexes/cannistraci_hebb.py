"""The Cannistraci-Hebb indexes, which favour paths whose nodes link mostly inside the pair's local community.

That community holds the inner nodes of all simple paths of one length between the pair. A node u in it has
i_u neighbours inside it, and e_u other neighbours, not counting the pair.
"""

from __future__ import annotations

from functools import partial
from operator import itemgetter
from typing import Any

import gpulink.counts.community  # noqa: F401 (it provides the counts)
from gpulink.counts.community.bounds import community_bounds, node_factors
from gpulink.counts.community.members import community_members
from gpulink.counts.nodes import float_degree, two_step_volume
from gpulink.counts.triangles import triangles
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.registry import INDEXES, register
from gpulink.indexes.spec import Cost, Explanation, IndexSpec

_CAR = "Cannistraci, Alanis-Lobato & Ravasi 2013"
_CH2 = "Muscoloni, Abdelhamid & Cannistraci, bioRxiv (2018)"
CH3_CITATION = "Muscoloni, Michieli, Zhang & Cannistraci, Preprints (2022)"


def _member_factors(
    rule: dict[str, bool], batch: GraphBatch, a: int, b: int, length: int
) -> tuple[Array, Array]:
    members = community_members(batch, a, b, length)
    nodes = members["node"]
    return nodes, node_factors(members["internal"], members["external"], batch.degree[nodes], **rule)


def _register(
    name: str, count: str, *, reach: int, rewards_internal: bool, uses_external: bool = True, **declared: Any
) -> None:
    rule: dict[str, Any] = {"rewards_internal": rewards_internal, "uses_external": uses_external}
    register(
        IndexSpec(
            name,
            needs=(count,),
            formula=itemgetter(count),
            reach=reach,
            cost=Cost(per_pair=100 if reach == 2 else 300),
            row_bounds=partial(community_bounds, length=reach, **rule),
            crosses_sides=reach == 3,
            explanation=Explanation((reach,), pair_factors=partial(_member_factors, rule)),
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
    citation=CH3_CITATION,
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
    citation=CH3_CITATION,
    reach=3,
    rewards_internal=False,
    ceiling=two_step_volume,
)
_register(
    "CH1-L2",
    "community_share2",
    feature=None,
    definition="the sum over common neighbours u of i_u/k_u",
    citation=_CAR,
    reach=2,
    rewards_internal=True,
    uses_external=False,
    aliases=("CRA",),
    ceiling=float_degree,  # Each term is below 1.
    least_common=lambda score, degree: score,
)
_register(
    "CH1-L3",
    "community_share3",
    feature=None,
    definition="the sum over paths a-u-v-b of sqrt(f_u f_v), with f = i/k",
    citation=_CH2,
    reach=3,
    rewards_internal=True,
    uses_external=False,
    ceiling=two_step_volume,
)
register(
    IndexSpec(
        "CAR",
        None,
        ("cn", "community_internal2"),
        lambda counts: counts["cn"] * counts["community_internal2"] / 2,
        "CN times the number of links among the common neighbours",
        _CAR,
        reach=2,
        cost=Cost(per_pair=100),
        # A link among the common neighbours makes a triangle with either end, and there are under CN²/2.
        ceiling=lambda graph: float_degree(graph) * triangles(graph),
        least_common=lambda score, degree: (2 * score.clip(0, None)) ** (1 / 3),
        explanation=INDEXES["CH1-L2"].explanation,
    )
)
