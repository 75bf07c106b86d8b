"""The user's estimator as a mapping: a copy of it is fitted to each segment."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np

from gpulink.device import Array, Device
from gpulink.models.estimators import Classifier, make_classifier
from gpulink.progress import progress
from gpulink.ranking.groups import TieGroups

ROUNDED_BITS = 11  # of a float's 53: far above rounding errors, and just below the tie rule's 1e-12


class OwnEstimator:
    """Fits when first applied, so that thousands of models of unknown size are not held at once.

    A second `apply` shows that the test pairs come in pieces, and from then on the models are kept.
    """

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
        self._estimator, self._device, self._tolerance = estimator, device, tolerance
        self._scores, self._labels, self._start, self._streams = scores, labels, start, streams
        self._models: dict[int, Classifier] = {}
        self._applied = False

    def apply(self, scores: Array, start: np.ndarray) -> Array:
        mapped = self._device.xp.empty(scores.size, dtype=np.float64)
        with progress("fitting", len(start) - 1) as bar:
            for segment, (begin, end) in enumerate(pairwise(start.tolist())):
                if end > begin:
                    mapped[begin:end] = self._mapped(segment, scores[begin:end])
                bar.advance()
        self._applied = True
        return mapped

    def _mapped(self, segment: int, scores: Array) -> Array:
        rows = slice(int(self._start[segment]), int(self._start[segment + 1]))
        labels = self._labels[rows]
        if labels.all() or not labels.any():
            return 0.5
        model = self._models.get(segment)
        if model is None:
            values, group = self._distinct(self._scores[rows])
            model = make_classifier(self._estimator, self._device, self._streams[segment]).fit(
                values[group], labels
            )
            if self._applied:
                self._models[segment] = model
        values, group = self._distinct(scores)
        return model.predict_proba(values)[:, 1][group]

    def _distinct(self, scores: Array) -> tuple[Array, Array]:
        """A column of one value per tie group, the same on every device; and each score's group."""
        whole = np.array([0, scores.size])
        groups = TieGroups(self._device, scores, whole, self._tolerance)
        bits = groups.high[0, : int(groups.n_groups[0, 0])].view(np.int64)
        rounded = (bits + (1 << ROUNDED_BITS - 1)) >> ROUNDED_BITS << ROUNDED_BITS
        return rounded.view(np.float64)[:, None], groups.places(scores, whole) // 2
