"""Indexes of the two ends' degrees alone."""

from __future__ import annotations

import numpy as np

from gpulink.counts.nodes import degree_table
from gpulink.counts.pairs import PairCounts
from gpulink.device import Array
from gpulink.errors import require_number
from gpulink.indexes.registry import IndexSpec, register


def _check_beta(beta: float) -> None:
    require_number("beta", beta, -30, 30)  # beyond these, a power of a degree can overflow


def _powers(gap: Array, beta: float) -> Array:
    return np.concatenate([[0], gap[1:] ** beta])


def power_of_gap(c: PairCounts, beta: float) -> Array:
    """|k_a − k_b|^β, and 0 at equal degrees; from a table, since gaps are few and powers are slow."""
    gap = c.cached("degree gap", lambda: abs(c.degree_a - c.degree_b).astype(np.int64))
    return degree_table(c.batch, _powers, beta).take(gap)


def degree_product(c: PairCounts) -> Array:
    return c.batch.degree.take(c.a).astype(np.int64) * c.batch.degree.take(c.b)


register(
    IndexSpec(
        "HEI",
        "heterogeneity",
        (),
        power_of_gap,
        "|k_a − k_b|^β; 0 at equal degrees",
        "Shang et al. 2019",
        parameters={"beta": 0.02},
        aliases=("heterogeneity",),
        check=_check_beta,
    )
)
register(
    IndexSpec(
        "HOI",
        "heterogeneity",
        (),
        lambda c, beta: power_of_gap(c, -beta),
        "1/|k_a − k_b|^β; 0 at equal degrees",
        "Shang et al. 2019",
        parameters={"beta": 0.02},
        aliases=("homogeneity",),
        check=_check_beta,
    )
)
register(
    IndexSpec(
        "PA",
        "degree",
        (),
        degree_product,
        "k_a k_b",
        "Barabási & Albert 1999",
        aliases=("preferential-attachment",),
    )
)
