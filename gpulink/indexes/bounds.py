"""Turns what an entry declares into the bounds that the top-k search uses on one graph."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from gpulink.caching import cached
from gpulink.counts.nodes import NodeFactor, float_degree, neighbor_sums, sum_around, two_step_volume
from gpulink.counts.row_bounds import RowBounds
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.spec import Divisor, IndexSpec, WalkSum
from gpulink.indexes.step_bounds import StepPaths, greatest_sums, step_paths

# This covers the rounding in a bound's own arithmetic, and is well inside the tie tolerance.
SLACK = 1 + 2e-13
LONGEST_REACH = 4  # The search follows paths of up to this many links. Beyond that, it scores all pairs.


@dataclass(frozen=True)
class Bounds:
    """What the search knows of the scores of an index with a short reach, before it computes them."""

    reach: int
    is_sum: bool = False  # Whether the score is the path sum itself.
    factor: NodeFactor | None = None  # The inner nodes' factors in the path sum. None counts the paths.
    ceilings: Callable[[GraphBatch], Array | None] | None = None  # No pair of a node scores more.
    # (score, the source's degree) gives the least path sum that a pair needs for that score.
    least_sum: Callable[[Array, Array], Array] | None = None
    divisor: Divisor | None = None  # With one, the kernel takes thresholds on the score, and returns scores.
    pair_work: float = 0  # The extra reads of adjacency entries that scoring one pair takes.
    walk_sum: WalkSum | None = None  # The score, if whole rows of it can be computed.
    row_bounds: Callable[[GraphBatch], RowBounds] | None = None
    steps: StepPaths | None = None  # The paths, if their links have values or direction.
    # Whether all of this holds for the reverse of an arc too, although its two ends are linked.
    covers_reversed_arcs: bool = False


def bounds_of(
    batch: GraphBatch, spec: IndexSpec, parameters: Mapping[str, Any], reach: int | None
) -> Bounds | None:
    """Return None if the index reaches too far for the search to follow its paths."""
    if not reach or reach > LONGEST_REACH:
        return None
    if spec.step_score and (paths := step_paths(batch, spec, tuple(parameters.items()))):
        return _step_bounds(batch, paths)
    if spec.path_sum and (spec.path_sum.factor is None or _is_positive(batch, spec.path_sum.factor)):
        return _path_sum_bounds(reach, spec.path_sum.factor)
    if spec.walk_sum:
        walk_sum = spec.walk_sum(batch, **parameters)

        def ceilings(graph: GraphBatch) -> Array:
            declared = ceilings_of(graph, spec, parameters)
            return walk_ceilings(graph, walk_sum) if declared is None else declared

        return Bounds(reach, ceilings=ceilings, walk_sum=walk_sum)
    least_common = spec.least_common
    least_count = least_common and (lambda score, degree: least_common(score, degree) / SLACK)
    return Bounds(
        max(reach, 2),
        ceilings=spec.ceiling and (lambda graph: ceilings_of(graph, spec, parameters)),
        least_sum=(lambda score, _: score) if spec.divisor else least_count,
        divisor=spec.divisor,
        pair_work=spec.cost.per_pair,
        row_bounds=spec.row_bounds,
        covers_reversed_arcs=spec.divisor is not None or spec.row_bounds is not None,
    )


def _step_bounds(batch: GraphBatch, paths: StepPaths) -> Bounds:
    steps, by = paths.sum.steps, paths.score.divisor

    def ceilings(graph: GraphBatch) -> Array:
        if by is None:
            return greatest_sums(graph, paths) * SLACK
        # An overlap is greatest where the sum is all of both ends' sizes.
        return graph.device.xp.full(graph.n_nodes, SLACK / (by.lower + by.higher + by.root + by.common))

    return Bounds(
        len(steps),
        is_sum=by is None,
        ceilings=ceilings,
        least_sum=lambda score, _: score,
        divisor=by,
        steps=paths,
        # Three steps make a simple path unless the first can lead to the target.
        covers_reversed_arcs=len(steps) == 2 or steps[0].forward.neighbors is batch.out.neighbors,
    )


def ceilings_of(batch: GraphBatch, spec: IndexSpec, parameters: Mapping[str, Any]) -> Array | None:
    """Return the entry's declared ceiling as a float for each node."""
    ceiling = spec.ceiling(batch, **parameters) if spec.ceiling else None
    if ceiling is None:
        return None
    if np.ndim(ceiling) == 0:
        return batch.device.xp.full(batch.n_nodes, float(ceiling))
    return batch.device.asarray(ceiling, np.float64)


def walk_ceilings(batch: GraphBatch, walk_sum: WalkSum) -> Array:
    """No pair of a node scores more than all the node's walks that lack only their last link."""
    xp = batch.device.xp
    if walk_sum.shortest_only:
        return xp.full(batch.n_nodes, max(walk_sum.weights))
    factors = walk_sum.factor(batch) if walk_sum.factor else xp.ones(batch.n_nodes)
    ceilings = xp.zeros(batch.n_nodes)
    for weight in reversed(walk_sum.weights):
        ceilings = neighbor_sums(batch, factors * (weight + ceilings))
    if walk_sum.ends and batch.n_nodes:
        ceilings *= factors * factors.max() if walk_sum.ends == "product" else factors + factors.max()
    return ceilings * SLACK


@cached
def _is_positive(batch: GraphBatch, factor: NodeFactor) -> bool:
    return bool((factor(batch) > 0).all())


@cache  # Graphs cache their sums under the functions made here, so each must be made only once.
def _path_sum_bounds(reach: int, factor: NodeFactor | None) -> Bounds:

    def bounds(inner: NodeFactor | None, most: NodeFactor) -> Bounds:
        walk_sum = WalkSum((0.0,) * (reach - 2) + (1.0,), inner, is_count=inner is None)
        return Bounds(
            reach,
            is_sum=True,
            factor=inner,
            ceilings=most,
            least_sum=lambda score, _: score,
            walk_sum=walk_sum,
            covers_reversed_arcs=reach == 2,
        )

    if factor is None:
        most_paths = float_degree if reach == 2 else two_step_volume
        return bounds(None, most_paths)

    @cached
    def inner_factor(batch: GraphBatch) -> Array:
        """No path passes through a leaf, so a leaf's factor would only loosen the bounds."""
        return factor(batch) * (batch.degree > 1)

    def two_inner_factors(batch: GraphBatch) -> Array:
        return inner_factor(batch) * sum_around(batch, inner_factor)

    def ceilings(batch: GraphBatch) -> Array:
        return sum_around(batch, inner_factor if reach == 2 else two_inner_factors) * SLACK

    return bounds(inner_factor, ceilings)
