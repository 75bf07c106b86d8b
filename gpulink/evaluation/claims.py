"""Checks that an index really belongs to the feature it declares. Otherwise the bounds would not hold."""

from __future__ import annotations

import numpy as np

from gpulink.device import Array
from gpulink.device.segments import spread
from gpulink.errors import InputError
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.ties import band, tied


class FeatureClaim:
    """Checks that the pairs without the feature share one score, and that all other pairs score higher."""

    def __init__(self, graph: GraphBatch, index: str, feature: str) -> None:
        self._device = graph.device
        self._claim = f"index {index} declares the feature {feature}, but"
        # Row 0 has the least score and row 1 the least negated score. Each member has two columns: one for
        # the pairs that lack the feature, and one for those that hold it.
        self._least = graph.device.xp.full((2, 2 * graph.n_members), np.inf)

    def add(self, scores: Array, holds: Array, start: np.ndarray) -> None:
        """Record some scores. `holds` says which pairs hold the feature, and `start` cuts them by member."""
        xp = self._device.xp
        kind = 2 * spread(self._device, np.arange(len(start) - 1), start) + holds
        scores = scores.astype(np.float64)
        xp.minimum.at(self._least[0], kind, scores)
        xp.minimum.at(self._least[1], kind, -scores)

    def check(self) -> None:
        """Raise if the recorded scores of any member contradict the claim."""
        least = self._device.to_host(self._least)
        lowest, highest, lowest_holder = least[0, ::2], -least[1, ::2], least[0, 1::2]
        advice = "; its bounds would not hold, so leave out feature="
        for member in np.flatnonzero((lowest < highest) & ~tied(lowest, highest))[:1]:
            raise InputError(
                f"{self._claim} pairs that lack the feature do not share one lowest score: "
                f"they range from {lowest[member]:.6g} to {highest[member]:.6g}{advice}"
            )
        for member in np.flatnonzero(band(lowest_holder)[0] <= highest)[:1]:
            raise InputError(
                f"{self._claim} a pair that holds the feature scores {lowest_holder[member]:.6g}, "
                f"no more than the {highest[member]:.6g} of those that lack it{advice}"
            )
