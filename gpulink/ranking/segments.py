"""Segments of a flat array, given by their starts on the host."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpulink.device import Array, Device

# From this mean length on, a segment keeps a whole block of a GPU busy.
BLOCK_FROM_LENGTH = 4096


def starts(lengths: Any) -> np.ndarray:
    """Where each segment starts, and the total length last."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def spread(device: Device, per_segment: Any, start: np.ndarray) -> Array:
    """A host value per segment, as a device value per item."""
    return device.xp.repeat(device.asarray(per_segment), device.asarray(np.diff(start)))


def lanes_for(start: np.ndarray) -> int:
    """The size of a team whose task is one segment."""
    return 512 if start[-1] - start[0] >= BLOCK_FROM_LENGTH * (len(start) - 1) else 32
