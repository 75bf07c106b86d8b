"""Indexes of the common neighbours u of a pair (a, b), and of degrees k."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from gpulink.counts.pairs import PairCounts
from gpulink.device import Array
from gpulink.indexes.registry import Formula, IndexSpec, register


def _entry(name: str, need: str, formula: Formula, definition: str, citation: str, *aliases: str) -> None:
    register(IndexSpec(name, "common-neighbor", (need,), formula, definition, citation, 2, aliases=aliases))


class Sizes(NamedTuple):
    """As floats. An end of degree 0 counts as 1: it has no common neighbour, so that only mends 0/0."""

    cn: Array
    k_a: Array
    k_b: Array


def _cn_over(size: Callable[[Any, Sizes], Array]) -> Formula:
    """`size(xp, sizes)` makes a new array, which the quotient overwrites, as that stays in the cache."""

    def formula(c: PairCounts) -> Array:
        xp = c.xp
        sizes = c.cached(
            Sizes,
            lambda: Sizes(c["cn"].astype(float), *c.degrees(least=1)),
        )
        denominator = size(xp, sizes)
        return xp.divide(sizes.cn, denominator, out=denominator)

    return formula


_entry(
    "CN",
    "cn",
    lambda c: c["cn"],
    "the number of common neighbours",
    "Liben-Nowell & Kleinberg 2003",
    "common-neighbors",
    "common-neighbours",
)
_entry(
    "AA", "aa", lambda c: c["aa"], "Σ 1/ln k_u over common neighbours u", "Adamic & Adar 2003", "adamic-adar"
)
_entry(
    "RA",
    "ra",
    lambda c: c["ra"],
    "Σ 1/k_u over common neighbours u",
    "Zhou, Lü & Zhang 2009",
    "resource-allocation",
)
_entry(
    "Salton",
    "cn",
    _cn_over(lambda xp, s: xp.sqrt(s.k_a * s.k_b)),
    "CN / √(k_a k_b)",
    "Salton & McGill 1983",
    "cosine",
)
_entry(
    "SI",
    "cn",
    _cn_over(lambda xp, s: (s.k_a + s.k_b) * 0.5),
    "2 CN / (k_a + k_b)",
    "Sørensen 1948",
    "sorensen",
    "sørensen",
    "dice",
)
_entry(
    "HPI",
    "cn",
    _cn_over(lambda xp, s: xp.minimum(s.k_a, s.k_b)),
    "CN / min(k_a, k_b)",
    "Ravasz et al. 2002",
    "hub-promoted",
    "overlap",
)
_entry(
    "HDI",
    "cn",
    _cn_over(lambda xp, s: xp.maximum(s.k_a, s.k_b)),
    "CN / max(k_a, k_b)",
    "Zhou, Lü & Zhang 2009",
    "hub-depressed",
)
_entry(
    "LHN-I",
    "cn",
    _cn_over(lambda xp, s: s.k_a * s.k_b),
    "CN / (k_a k_b)",
    "Leicht, Holme & Newman 2006",
    "LHN",
    "LHN1",
    "leicht-holme-newman",
)
_entry(
    "Jaccard",
    "cn",
    _cn_over(lambda xp, s: s.k_a + s.k_b - s.cn),
    "CN / (k_a + k_b − CN)",
    "Jaccard 1901",
)
