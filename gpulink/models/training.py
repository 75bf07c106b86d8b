"""The training scores of many one-input classifiers, reduced to their tie groups."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from gpulink.device import Array, Device
from gpulink.device.segments import spread, starts
from gpulink.evaluation.tie_groups import TieGroups

SCORES_PER_TASK = 512


@dataclass(frozen=True)
class Training:
    """Each segment's distinct training values, highest first, with the positives and negatives at each."""

    device: Device
    start: np.ndarray  # on the host: where each segment's groups begin
    value: Array
    positives: Array
    negatives: Array
    streams: np.ndarray  # on the host: a random stream per segment
    tolerance: float

    @classmethod
    def from_scores(
        cls,
        device: Device,
        scores: Array,
        labels: Array,
        start: np.ndarray,
        streams: np.ndarray,
        tolerance: float,
    ) -> Training:
        xp = device.xp
        groups = TieGroups(device, scores, start, tolerance)
        _, tied_positives = groups.count(*rows_where(device, labels, scores, start))
        n_groups = device.to_host(groups.n_groups[0])
        group_start = starts(n_groups)
        at = xp.arange(int(group_start[-1])) + spread(
            device, start[:-1] - start[0] - group_start[:-1], group_start
        )
        through, positives = groups.through[0][at], tied_positives[0][at]
        negatives = through - positives
        negatives[1:] -= through[:-1]
        opening = device.asarray(group_start[:-1][n_groups > 0])
        negatives[opening] = through[opening] - positives[opening]
        return cls(device, group_start, groups.high[0][at], positives, negatives, streams, tolerance)

    @property
    def n_segments(self) -> int:
        return len(self.start) - 1

    def part(self, segments: slice) -> Training:
        start = self.start[segments.start : segments.stop + 1]
        groups = slice(int(start[0]), int(start[-1]))
        return replace(
            self,
            start=start - start[0],
            value=self.value[groups],
            positives=self.positives[groups],
            negatives=self.negatives[groups],
            streams=self.streams[segments],
        )

    def look_up(self, answer: Array, scores: Array, start: np.ndarray) -> Array:
        """Return, for each score, the `answer` at the nearest training value of its segment."""
        device = self.device
        if len(start) != len(self.start) or start[0] != 0 or start[-1] != scores.size:
            raise ValueError("the scores' segments do not match the training segments")
        mapped = device.xp.empty(scores.size, dtype=np.float64)
        device.launch(
            "nearest_answers",
            -(-scores.size // SCORES_PER_TASK),
            group_start=device.asarray(self.start, np.int64),
            value=self.value,
            answer=answer,
            tolerance=self.tolerance,
            start=device.asarray(start, np.int64),
            n_segments=self.n_segments,
            per_task=SCORES_PER_TASK,
            scores=device.asarray(scores, np.float64),
            mapped=mapped,
        )
        return mapped


def rows_where(device: Device, mask: Array, values: Array, start: np.ndarray) -> tuple[Array, np.ndarray]:
    """Return the values that `mask` keeps, and where their segments now begin."""
    kept = device.xp.flatnonzero(mask)
    return values[kept], device.to_host(device.xp.searchsorted(kept, device.asarray(start, np.int64)))
