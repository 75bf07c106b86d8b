"""The tie rule: two scores tie when they agree to a relative tolerance.

Rounding must not split a true tie: 1/2 + 1/3 + 1/6 depends on the order of summation, and so on the device.
kernels/lib/ties.cuh states the same rule for kernels.
"""

from typing import Any

TOLERANCE = 1e-12


def band(score: Any, tolerance: float = TOLERANCE) -> tuple[Any, Any]:
    """Return the lowest and the highest score that tie with `score`, a number or an array on any device."""
    # One multiplication, because a fused multiply-add would round differently from device to device.
    factor = 1.0 - tolerance * (2.0 * (score > 0) - 1.0)
    return score * factor, score / factor


def tied(x: Any, y: Any, tolerance: float = TOLERANCE) -> Any:
    """Whether neither score lies below the other's band."""
    return (band(x, tolerance)[0] <= y) & (band(y, tolerance)[0] <= x)
