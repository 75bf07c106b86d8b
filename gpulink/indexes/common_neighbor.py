"""Indexes of the common neighbours u of a pair (a, b), and of degrees k."""

from __future__ import annotations

from collections.abc import Callable

from gpulink.counts.pairs import PairCounts
from gpulink.device import Array
from gpulink.indexes.registry import Formula, IndexSpec, register


def _entry(name: str, need: str, formula: Formula, definition: str, citation: str, *aliases: str) -> None:
    register(IndexSpec(name, "common-neighbor", (need,), formula, definition, citation, 2, aliases=aliases))


def _cn_over(size: Callable[[PairCounts], Array]) -> Formula:
    """A pair with a common neighbour has a size of at least 1, so raising it to 1 only mends 0/0."""
    return lambda c: c["cn"] / c.xp.maximum(size(c), 1.0)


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
    _cn_over(lambda c: c.xp.sqrt(c.degree_a * c.degree_b)),
    "CN / √(k_a k_b)",
    "Salton & McGill 1983",
    "cosine",
)
_entry(
    "SI",
    "cn",
    _cn_over(lambda c: (c.degree_a + c.degree_b) * 0.5),
    "2 CN / (k_a + k_b)",
    "Sørensen 1948",
    "sorensen",
    "sørensen",
    "dice",
)
_entry(
    "HPI",
    "cn",
    _cn_over(lambda c: c.xp.minimum(c.degree_a, c.degree_b)),
    "CN / min(k_a, k_b)",
    "Ravasz et al. 2002",
    "hub-promoted",
    "overlap",
)
_entry(
    "HDI",
    "cn",
    _cn_over(lambda c: c.xp.maximum(c.degree_a, c.degree_b)),
    "CN / max(k_a, k_b)",
    "Zhou, Lü & Zhang 2009",
    "hub-depressed",
)
_entry(
    "LHN-I",
    "cn",
    _cn_over(lambda c: c.degree_a * c.degree_b),
    "CN / (k_a k_b)",
    "Leicht, Holme & Newman 2006",
    "LHN",
    "LHN1",
    "leicht-holme-newman",
)
_entry(
    "Jaccard",
    "cn",
    _cn_over(lambda c: c.degree_a + c.degree_b - c["cn"]),
    "CN / (k_a + k_b − CN)",
    "Jaccard 1901",
)
