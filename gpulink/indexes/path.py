"""Indexes of Pₙ, the number of simple paths of n links between a pair; and the plain powers of A."""

from __future__ import annotations

from gpulink.counts.pairs import PairCounts
from gpulink.device import Array
from gpulink.errors import require_number
from gpulink.indexes.arithmetic import ratio
from gpulink.indexes.registry import IndexSpec, register

PATHS = ("cn", "p3", "p4")


def _check_beta(beta: float) -> None:
    require_number("beta", beta, 1e-30, 1e30)  # beyond these, its powers underflow or overflow


def local_path(c: PairCounts, beta: float) -> Array:
    return c.cached((local_path, beta), lambda: c["cn"] + beta * c["p3"] + beta**2 * c["p4"])


def friend_link(c: PairCounts) -> Array:
    n = c.n_nodes
    return ratio(c, c["cn"] + ratio(c, c["p3"] / 2 + ratio(c, c["p4"] / 3, n - 4), n - 3), n - 2)


def shortest_path(c: PairCounts) -> Array:
    where = c.xp.where
    return where(c["cn"] > 0, 1.0, where(c["p3"] > 0, 1 / 2, where(c["p4"] > 0, 1 / 3, 0.0)))


register(
    IndexSpec(
        "LP",
        "path",
        PATHS,
        local_path,
        "P₂ + βP₃ + β²P₄",
        "Lü, Jin & Zhou 2009",
        reach=4,
        parameters={"beta": 0.02},
        aliases=("local-path",),
        check=_check_beta,
    )
)
register(
    IndexSpec(
        "Katz",
        "path",
        PATHS,
        lambda c, beta: beta**2 * local_path(c, beta),
        "β²P₂ + β³P₃ + β⁴P₄",
        "Katz 1953",
        reach=4,
        parameters={"beta": 0.02},
        check=_check_beta,
    )
)
register(
    IndexSpec(
        "FL",
        "path",
        PATHS,
        friend_link,
        "Σ Pₙ / ((n − 1)(N − 2)…(N − n)) for n = 2, 3, 4",
        "Papadimitriou, Symeonidis & Manolopoulos 2011",
        reach=4,
        aliases=("friend-link",),
    )
)
register(
    IndexSpec(
        "RSS",
        "path",
        ("rss",),
        lambda c: c["rss"],
        "Σ over simple paths of 2 to 4 links of Π 1/k over their nodes, ends included",
        "Chen et al. 2012",
        reach=4,
        aliases=("relation-strength",),
    )
)
register(
    IndexSpec(
        "SPL",
        "path",
        PATHS,
        shortest_path,
        "1/(d − 1) for the least d of 2, 3, 4 with P_d > 0",
        "Ran et al. 2022",
        reach=4,
        aliases=("shortest-path",),
    )
)
register(
    IndexSpec(
        "L3",
        "path-3",
        ("l3",),
        lambda c: c["l3"],
        "Σ 1/√(k_u k_v) over paths a-u-v-b",
        "Kovács et al. 2019",
        reach=3,
        aliases=("RA-L3",),
    )
)


def _register_power(links: int, count: str) -> None:
    definition = f"the number of walks of {links} links"
    register(IndexSpec(f"A{links}", None, (count,), lambda c: c[count], definition, "", reach=links))


_register_power(2, "cn")
_register_power(3, "a3")
_register_power(4, "a4")
