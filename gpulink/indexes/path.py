"""Indexes of Pₙ, the number of simple paths of n links between a pair; and the plain powers of A."""

from __future__ import annotations

from operator import itemgetter
from typing import Any

from gpulink.caching import cached
from gpulink.counts.nodes import inverse_degree, inverse_root_degree
from gpulink.counts.pairs import PairCounts
from gpulink.device import Array
from gpulink.errors import require_number
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.arithmetic import ratio
from gpulink.indexes.bounds import SLACK
from gpulink.indexes.registry import family, register
from gpulink.indexes.spec import Explanation, IndexSpec, PathSum, WalkSum


def _check_beta(beta: float) -> None:
    require_number("beta", beta, 1e-30, 1e30)  # Beyond these, its powers underflow or overflow


@cached
def local_path(c: PairCounts, beta: float) -> Array:
    return c["cn"] + beta * c["p3"] + beta**2 * c["p4"]


def friend_link(c: PairCounts) -> Array:
    n = c.n_nodes
    return ratio(c, c["cn"] + ratio(c, c["p3"] / 2 + ratio(c, c["p4"] / 3, n - 4), n - 3), n - 2)


def _friend_link_sum(graph: GraphBatch) -> WalkSum:
    n = graph.n_nodes
    divisors = n - 2, 2 * (n - 2) * (n - 3), 3 * (n - 2) * (n - 3) * (n - 4)
    return WalkSum(tuple(1 / divisor if divisor > 0 else 0.0 for divisor in divisors), simple=True)


def shortest_path(c: PairCounts) -> Array:
    where = c.xp.where
    return where(c["cn"] > 0, 1.0, where(c["p3"] > 0, 1 / 2, where(c["p4"] > 0, 1 / 3, 0.0)))


_register = family(feature="path", needs=("cn", "p3", "p4"), reach=4, crosses_sides=True)

_register(
    "LP",
    lambda c, beta: local_path(c, beta),
    "P₂ + βP₃ + β²P₄",
    "Lü, Jin & Zhou 2009",
    parameters={"beta": 0.02},
    aliases=("local-path",),
    check=_check_beta,
    walk_sum=lambda graph, beta: WalkSum((1, beta, beta**2), simple=True),
)
_register(
    "Katz",
    lambda c, beta: beta**2 * local_path(c, beta),
    "β²P₂ + β³P₃ + β⁴P₄",
    "Katz 1953",
    parameters={"beta": 0.02},
    check=_check_beta,
    walk_sum=lambda graph, beta: WalkSum((beta**2, beta**3, beta**4), simple=True),
)
_register(
    "FL",
    friend_link,
    "Σ Pₙ / ((n − 1)(N − 2)…(N − n)) for n = 2, 3, 4",
    "Papadimitriou, Symeonidis & Manolopoulos 2011",
    aliases=("friend-link",),
    walk_sum=_friend_link_sum,
)
_register(
    "RSS",
    itemgetter("rss"),
    "Σ over simple paths of 2 to 4 links of Π 1/k over their nodes, ends included",
    "Chen et al. 2012",
    needs=("rss",),
    aliases=("relation-strength",),
    walk_sum=lambda graph: WalkSum((1, 1, 1), inverse_degree, simple=True, ends="product"),
    # The paths of each of the three lengths add up to at most 1/k_a times the chance that a random walk of
    # that length from b ends at a.
    ceiling=lambda graph: 3 * SLACK * inverse_degree(graph),
)
_register(
    "SPL",
    shortest_path,
    "1/(d − 1) for the least d of 2, 3, 4 with P_d > 0",
    "Ran et al. 2022",
    aliases=("shortest-path",),
    walk_sum=lambda graph: WalkSum((1, 1 / 2, 1 / 3), shortest_only=True),
)
_register(
    "L3",
    itemgetter("l3"),
    "Σ 1/√(k_u k_v) over paths a-u-v-b",
    "Kovács et al. 2019",
    feature="path-3",
    needs=("l3",),
    reach=3,
    aliases=("RA-L3",),
    path_sum=PathSum(inverse_root_degree),
    explanation=Explanation(lengths=(3,)),
)


def _register_power(links: int, count: str, **declared: Any) -> None:
    definition = f"the number of walks of {links} links"
    register(
        IndexSpec(f"A{links}", None, (count,), itemgetter(count), definition, "", reach=links, **declared)
    )


_register_power(2, "cn", path_sum=PathSum())
_register_power(3, "a3", path_sum=PathSum(), crosses_sides=True, explanation=Explanation(lengths=(3,)))
_register_power(4, "a4", walk_sum=lambda graph: WalkSum((0, 0, 1), is_count=True), crosses_sides=False)
