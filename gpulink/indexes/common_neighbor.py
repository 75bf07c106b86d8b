"""Indexes of the common neighbours u of a pair (a, b). A node's degree is k."""

from __future__ import annotations

from collections.abc import Callable
from operator import itemgetter
from typing import Any, NamedTuple

from gpulink.caching import cached
from gpulink.counts.nodes import inverse_degree, inverse_log_degree
from gpulink.counts.pairs import PairCounts
from gpulink.device import Array
from gpulink.indexes.registry import family
from gpulink.indexes.spec import Divisor, Explanation, PathSum

_register = family(feature="common-neighbor", needs=("cn",), reach=2)

_register(
    "CN",
    itemgetter("cn"),
    "the number of common neighbours",
    "Liben-Nowell & Kleinberg 2003",
    aliases=("common-neighbors", "common-neighbours"),
    path_sum=PathSum(),
)
_register(
    "AA",
    itemgetter("aa"),
    "Σ 1/ln k_u over common neighbours u",
    "Adamic & Adar 2003",
    needs=("aa",),
    aliases=("adamic-adar",),
    path_sum=PathSum(inverse_log_degree),
    explanation=Explanation(factor=inverse_log_degree),
)
_register(
    "RA",
    itemgetter("ra"),
    "Σ 1/k_u over common neighbours u",
    "Zhou, Lü & Zhang 2009",
    needs=("ra",),
    aliases=("resource-allocation",),
    path_sum=PathSum(inverse_degree),
)


class SetSizes(NamedTuple):
    """Floats for each pair. A degree of 0 counts as 1, which only turns 0/0 into 0."""

    cn: Array
    k_a: Array
    k_b: Array


@cached
def _set_sizes(counts: PairCounts) -> SetSizes:
    return SetSizes(counts["cn"].astype(float), *counts.degrees(least=1))


def _register_ratio(
    name: str, denominator: Callable[[Any, SetSizes], Array], definition: str, citation: str, **declared: Any
) -> None:
    """Register CN divided by `denominator(xp, sizes)`, which must return a new array."""

    def formula(counts: PairCounts) -> Array:
        sizes = _set_sizes(counts)
        below = denominator(counts.xp, sizes)
        return counts.xp.divide(sizes.cn, below, out=below)  # Reusing the array keeps it in the CPU's cache.

    _register(name, formula, definition, citation, **declared)


# Each ratio is greatest where the other end has no neighbours but the common ones, so that k_b = CN.
# The ceilings follow from that case.
_register_ratio(
    "Salton",
    lambda xp, s: xp.sqrt(s.k_a * s.k_b),
    "CN / √(k_a k_b)",
    "Salton & McGill 1983",
    aliases=("cosine",),
    ceiling=lambda graph: 1,
    divisor=Divisor(root=1),
)
_register_ratio(
    "SI",
    lambda xp, s: (s.k_a + s.k_b) * 0.5,
    "2 CN / (k_a + k_b)",
    "Sørensen 1948",
    aliases=("sorensen", "sørensen", "dice"),
    ceiling=lambda graph: 1,
    divisor=Divisor(lower=0.5, higher=0.5),
)
_register_ratio(
    "HPI",
    lambda xp, s: xp.minimum(s.k_a, s.k_b),
    "CN / min(k_a, k_b)",
    "Ravasz et al. 2002",
    aliases=("hub-promoted", "overlap"),
    ceiling=lambda graph: 1,
    divisor=Divisor(lower=1),
)
_register_ratio(
    "HDI",
    lambda xp, s: xp.maximum(s.k_a, s.k_b),
    "CN / max(k_a, k_b)",
    "Zhou, Lü & Zhang 2009",
    aliases=("hub-depressed",),
    ceiling=lambda graph: 1,
    divisor=Divisor(higher=1),
)
_register_ratio(
    "LHN-I",
    lambda xp, s: s.k_a * s.k_b,
    "CN / (k_a k_b)",
    "Leicht, Holme & Newman 2006",
    aliases=("LHN", "LHN1", "leicht-holme-newman"),
    ceiling=inverse_degree,
    divisor=Divisor(product=1),
)
_register_ratio(
    "Jaccard",
    lambda xp, s: s.k_a + s.k_b - s.cn,
    "CN / (k_a + k_b − CN)",
    "Jaccard 1901",
    ceiling=lambda graph: 1,
    divisor=Divisor(lower=1, higher=1, common=-1),
)
