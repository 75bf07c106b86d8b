"""Indexes of the two ends' degrees alone."""

from __future__ import annotations

import numpy as np

from gpulink.caching import cached
from gpulink.counts.nodes import degree_table
from gpulink.counts.pairs import PairCounts
from gpulink.device import Array
from gpulink.errors import require_number
from gpulink.indexes.registry import family


def _check_beta(beta: float) -> None:
    require_number("beta", beta, -30, 30)  # Beyond these, a power of a degree can overflow


def _powers(gap: Array, beta: float) -> Array:
    return np.concatenate([[0], gap[1:] ** beta])


@cached
def _degree_gap(counts: PairCounts) -> Array:
    return abs(counts.degree_a - counts.degree_b).astype(np.int64)


def power_of_gap(counts: PairCounts, beta: float) -> Array:
    """Return |k_a − k_b|^β, or 0 at equal degrees. A table is used because powers are slow."""
    return degree_table(counts.batch, _powers, beta).take(_degree_gap(counts))


def degree_product(counts: PairCounts) -> Array:
    degree = counts.batch.degree
    return degree.take(counts.a).astype(np.int64) * degree.take(counts.b)


_register = family(feature="heterogeneity", degrees_only=True, crosses_sides=True)

_register(
    "HEI",
    power_of_gap,
    "|k_a − k_b|^β; 0 at equal degrees",
    "Shang et al. 2019",
    parameters={"beta": 0.02},
    aliases=("heterogeneity",),
    check=_check_beta,
)
_register(
    "HOI",
    lambda counts, beta: power_of_gap(counts, -beta),
    "1/|k_a − k_b|^β; 0 at equal degrees",
    "Shang et al. 2019",
    parameters={"beta": 0.02},
    aliases=("homogeneity",),
    check=_check_beta,
)
_register(
    "PA",
    degree_product,
    "k_a k_b",
    "Barabási & Albert 1999",
    feature="degree",
    aliases=("preferential-attachment",),
)
