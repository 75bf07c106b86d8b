"""A graph's links with their weights or their decays as values, and each node's sum of those."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

from gpulink.caching import cached
from gpulink.counts.steps import Step
from gpulink.device import Array, Device, Rows
from gpulink.device.segments import segment_sums
from gpulink.errors import InputError
from gpulink.graph import events
from gpulink.graph.batch import GraphBatch

# Within this range, no sum of products of two weights overflows, and no such product underflows.
LEAST_WEIGHT, MOST_WEIGHT = 1e-140, 1e140
# Smaller decays count as 0, so that the inverse of a strength is finite. A path over such a link would add
# no more than its decay, which is far below the digits of the smallest sum that is kept.
LEAST_DECAY = 1e-300


class ValuedLinks:
    """A symmetric adjacency with values, and what follows from them for each node."""

    def __init__(self, device: Device, rows: Rows) -> None:
        self._device = device
        self.rows = rows
        self.step = Step.symmetric(rows)

    @cached_property
    def strength(self) -> Array:
        return segment_sums(self._device, self.rows.start, self.rows.values)

    @cached_property
    def norm(self) -> Array:
        """The Euclidean length of each row."""
        xp = self._device.xp
        return xp.sqrt(segment_sums(self._device, self.rows.start, xp.square(self.rows.values)))

    @cached_property
    def inverse_strength(self) -> Array:
        return self._inverse(self.strength)

    @cached_property
    def inverse_root_strength(self) -> Array:
        return self._inverse(self._device.xp.sqrt(self.strength))

    @cached_property
    def inverse_log_strength(self) -> Array:
        """1/ln(1 + s)."""
        return self._inverse(self._device.xp.log1p(self.strength))

    def _inverse(self, values: Array) -> Array:
        """A node without strength adds 0 to every sum, so any finite factor serves for it."""
        return 1 / self._device.xp.where(values > 0, values, 1.0)


def valued_links(batch: GraphBatch, per_link: Array) -> ValuedLinks:
    """Return the graph with a float64 value for each of `batch.links()`."""
    return ValuedLinks(batch.device, batch.with_values(per_link))


def row_sums(batch: GraphBatch, rows: Rows) -> Array:
    """Return the sum of each row's values, or the row's length if it has none, as float64."""
    if rows.values is None:
        return batch.device.xp.diff(rows.start).astype(float)
    return segment_sums(batch.device, rows.start, rows.values)


@cached
def weighted(batch: GraphBatch, alpha: float) -> ValuedLinks:
    """Return the graph with each link's weight to the power of `alpha`."""
    weights = batch.link_weights
    for weight in (float(weights.min()), float(weights.max())) if weights.size else ():
        if abs(alpha * math.log(weight)) > math.log(MOST_WEIGHT):
            raise InputError(
                f"weighted indexes need each weight to the power of alpha to lie between {LEAST_WEIGHT:g} "
                f"and {MOST_WEIGHT:g}, but alpha is {alpha:g} and a weight is {weight:g}: rescale the "
                "weights, or choose an alpha nearer 0, as in WRA(alpha=0.25)"
            )
    return valued_links(batch, weights if alpha == 1 else weights**alpha)


@cached
def decayed(batch: GraphBatch, half_life: Any) -> ValuedLinks:
    """Return the graph with the decay of each link's last event. `half_life` is as the user gave it."""
    decays = events.link_decays(batch, events.half_lives(batch, half_life))
    return valued_links(batch, decays * (decays >= LEAST_DECAY))
