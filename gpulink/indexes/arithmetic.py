"""Arithmetic that several formulas use."""

from __future__ import annotations

import numpy as np

from gpulink.counts.pairs import PairCounts
from gpulink.device import Array


def ratio(counts: PairCounts, numerator: Array, denominator: Array) -> Array:
    """Return the quotient, or 0 where the denominator is 0."""
    return numerator / counts.xp.where(denominator == 0, np.inf, denominator)
