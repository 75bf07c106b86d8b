"""The user's estimator as a mapping: a copy of it is fitted to each segment."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np

from gpulink.device import Array, Device
from gpulink.evaluation.tie_groups import TieGroups
from gpulink.models.estimators import DeviceClassifier, make_classifier
from gpulink.progress import progress

# The memory to budget for a fitted estimator. A forest of 100 trees takes about this much.
MODEL_BYTES_PER_ROW = 3000
# Scores lose this many of their 53 bits: far more than rounding errors, and just under the tie rule's 1e-12.
ROUNDED_BITS = 11


class OwnEstimator:
    def __init__(
        self,
        estimator: Any,
        device: Device,
        scores: Array,
        labels: Array,
        start: np.ndarray,
        streams: np.ndarray,
        tolerance: float,
    ) -> None:
        self._device, self._tolerance = device, tolerance
        self._models: dict[int, DeviceClassifier] = {}  # for the segments that have both labels
        with progress("fitting", len(streams)) as bar:
            for segment, (begin, end) in enumerate(pairwise(start.tolist())):
                if labels[begin:end].any() and not labels[begin:end].all():
                    values, group = self._distinct(scores[begin:end])
                    model = make_classifier(estimator, device, streams[segment])
                    self._models[segment] = model.fit(values[group], labels[begin:end])
                bar.advance()

    def apply(self, scores: Array, start: np.ndarray) -> Array:
        mapped = self._device.xp.full(scores.size, 0.5)
        for segment, model in self._models.items():
            if (begin := int(start[segment])) < (end := int(start[segment + 1])):
                values, group = self._distinct(scores[begin:end])
                mapped[begin:end] = model.predict_proba(values)[:, 1][group]
        return mapped

    def _distinct(self, scores: Array) -> tuple[Array, Array]:
        """Return a column with a value per tie group, the same on every device, and each score's group."""
        whole = np.array([0, scores.size])
        groups = TieGroups(self._device, scores, whole, self._tolerance)
        bits = groups.high[0, : int(groups.n_groups[0, 0])].view(np.int64)
        rounded = (bits + (1 << ROUNDED_BITS - 1)) >> ROUNDED_BITS << ROUNDED_BITS
        return rounded.view(np.float64)[:, None], groups.places(scores, whole) // 2
