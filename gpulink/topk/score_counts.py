"""The struct of kernels/evaluation/score_counts.cuh, by which a search counts scores and lists no pair."""

from __future__ import annotations

from types import SimpleNamespace
from typing import NamedTuple

from gpulink.device import Array


class ScoreCounts(NamedTuple):
    guides: SimpleNamespace | None
    n_groups: int
    n_grouped: int
    counts: Array
    stride: int
    n_teams: int


NO_COUNTS = ScoreCounts(None, n_groups=0, n_grouped=0, counts=None, stride=0, n_teams=0)
