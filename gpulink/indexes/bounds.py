"""What is known of an index's scores before they are computed. An index that is not named here is searched
exactly all the same, within its reach; what is here only lets the search skip work."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from gpulink.counts.common import NEIGHBOR_WEIGHTS
from gpulink.counts.nodes import (
    NodeWeight,
    float_degree,
    inverse_degree,
    inverse_root_degree,
    sum_around,
    two_step_volume,
)
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch

# Covers the rounding of a bound's own arithmetic, and is well inside the tie tolerance.
SLACK = 1 + 2e-13


@dataclass(frozen=True)
class Bounds:
    reach: int
    is_sum: bool = (
        False  # the score is the sum, over paths of `reach` links, of their inner nodes' product of
    )
    factor: NodeWeight | None = None  # these weights, none negative; None: 1
    ceilings: NodeWeight | None = None  # no pair of a node scores more
    least_sum: Callable[[Array, Array], Array] | None = None  # that a score needs, given the source's degree
    from_count: bool = False  # the score follows from the number of common neighbours
    pair_work: float = 0


@cache
def _path_sum(reach: int, of_any_node: NodeWeight | None) -> Bounds:
    if of_any_node is None:
        return Bounds(
            reach, True, None, float_degree if reach == 2 else two_step_volume, lambda score, _: score
        )

    def weight(batch: GraphBatch) -> Array:
        """No path passes through a leaf, whose weight would only loosen the bounds."""
        return batch.cached(weight, lambda: of_any_node(batch) * (batch.degree > 1))

    def onward(batch: GraphBatch) -> Array:
        return weight(batch) * sum_around(batch, weight)

    def ceilings(batch: GraphBatch) -> Array:
        return sum_around(batch, weight if reach == 2 else onward) * SLACK

    return Bounds(reach, True, weight, ceilings, lambda score, _: score)


def _ones(batch: GraphBatch) -> Array:
    return batch.device.xp.ones(batch.n_nodes)


def _by_count(ceilings: NodeWeight, least: Callable[[Array, Array], Array] | None, **known: Any) -> Bounds:
    return Bounds(2, ceilings=ceilings, least_sum=least and (lambda *of: least(*of) / SLACK), **known)


def _by_paths(reach: int, *factors: float) -> Bounds:
    """For a score of at most the sum of these factors times the numbers of walks of 2, 3 and 4 links."""

    def ceilings(batch: GraphBatch) -> Array:
        walks = float_degree(batch), two_step_volume(batch), sum_around(batch, two_step_volume)
        return sum(factor * most for factor, most in zip(factors, walks, strict=False)) * SLACK

    return Bounds(reach, ceilings=ceilings)


# The ratios are greatest where the target has no neighbours but the common ones.
_FIXED = {
    "CN": _path_sum(2, None),
    "A2": _path_sum(2, None),
    "A3": _path_sum(3, None),
    "L3": _path_sum(3, inverse_root_degree),
    "Jaccard": _by_count(_ones, lambda score, k: score * k, from_count=True),
    "HDI": _by_count(_ones, lambda score, k: score * k, from_count=True),
    "SI": _by_count(_ones, lambda score, k: score * k / (2 - score.clip(0, 1.5)), from_count=True),
    "Salton": _by_count(_ones, lambda score, k: score * abs(score) * k, from_count=True),
    "HPI": _by_count(_ones, None, from_count=True),
    "LHN-I": _by_count(inverse_degree, None, from_count=True),
    "CH2-L2": _by_count(
        lambda batch: float_degree(batch) ** 2, lambda score, _: score.clip(0, None) ** 0.5, pair_work=100
    ),
    "CH3-L2": _by_count(float_degree, lambda score, _: score, pair_work=100),
    "CH2-L3": Bounds(3, pair_work=300),
    "CH3-L3": Bounds(3, ceilings=two_step_volume, pair_work=300),
    "SPL": Bounds(4, ceilings=_ones),
    # The paths of one length add up to no more than the chance that a walk from b is then at a, over k_a.
    "RSS": Bounds(4, ceilings=lambda batch: 3 * SLACK * inverse_degree(batch)),
}


def bounds_of(
    batch: GraphBatch, name: str, parameters: Mapping[str, Any], reach: int | None
) -> Bounds | None:
    """For a built-in index; None if it reaches all pairs."""
    beta = parameters.get("beta", 0)
    if name in _FIXED:
        return _FIXED[name]
    if name in ("AA", "RA", "LNBCN", "LNBRA"):
        weight = NEIGHBOR_WEIGHTS[name.lower()]
        if name in ("AA", "RA") or float(weight(batch).min()) > 0:
            return _path_sum(2, weight)
    if name in ("LP", "Katz"):
        first = beta**2 if name == "Katz" else 1
        return _by_paths(4, first, first * beta, first * beta**2)
    if name == "FL" and (n := batch.n_nodes) > 4:
        return _by_paths(4, 1 / (n - 2), 1 / (2 * (n - 2) * (n - 3)), 1 / (3 * (n - 2) * (n - 3) * (n - 4)))
    if name == "LP3":
        return _by_paths(3, 1, parameters["epsilon"])
    return Bounds(max(reach, 2)) if reach and reach <= 4 else None
