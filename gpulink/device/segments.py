"""Segments of a flat array, given by their starts on the host."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpulink.device import Array, Device
from gpulink.graph.batch import segment_of_item

# From this mean length on, a segment keeps a whole block of a GPU busy.
BLOCK_FROM_LENGTH = 4096

# Below this many items for each lane, calls cost more than their work; beyond, a CPU's cache overflows.
ITEMS_PER_LANE = 1 << 17


def starts(lengths: Any) -> np.ndarray:
    """Where each segment starts, and the total length last."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def spread(device: Device, per_segment: Any, start: np.ndarray) -> Array:
    """A host value per segment, as a device value per item."""
    values, n_items = np.asarray(per_segment), int(start[-1] - start[0])
    if len(values) == 1:
        return device.xp.full(n_items, values[0], dtype=values.dtype)
    if device.lanes == 1:
        return device.xp.repeat(device.asarray(values), device.asarray(np.diff(start)))
    return device.asarray(values).take(segment_of_item(device, device.asarray(start - start[0]), n_items))


def pieces_at_once(device: Device, n_items: int, n_bytes: float) -> int:
    """How many like pieces of work, each of this size, are best joined so as to share their launches."""
    return max(1, int(min(ITEMS_PER_LANE * device.lanes // max(n_items, 1), device.memory_budget // n_bytes)))


def lanes_for(start: np.ndarray) -> int:
    """The size of a team whose task is one segment."""
    return 512 if start[-1] - start[0] >= BLOCK_FROM_LENGTH * (len(start) - 1) else 32
