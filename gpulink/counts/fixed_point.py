"""Checks that node factors are in the range of the fixed-point sums in kernels/lib/fixed_point.cuh."""

from __future__ import annotations

from collections.abc import Callable

from gpulink.caching import cached
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch

MAX_TOTAL = 2.0**31 - 1  # The range of a CountedSum.


@cached
def summable_factors(batch: GraphBatch, factor: Callable[[GraphBatch], Array]) -> Array:
    """Return `factor(batch)`. Raise if its sum over a node's neighbours might not fit a CountedSum."""
    factors = factor(batch)
    if factors.size == 0:
        return factors
    lowest, highest = float(factors.min()), float(factors.max())
    limit = MAX_TOTAL / max(batch.max_degree, 1)
    if not (lowest >= 0 and highest <= limit):
        raise ValueError(
            f"Node factors on this graph must be between 0 and {limit:g}, but these range from {lowest:g} "
            f"to {highest:g}. Divide them by a constant, and scale the sums back afterwards."
        )
    return factors
