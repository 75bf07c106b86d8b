"""Segments of a flat array, given by the positions at which they start."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import numpy as np

from gpulink.device import Array, Device

BLOCK_LANES = 512
# All segments get as many pieces as the longest needs, so many short ones could make a flood of tiny tasks.
MOST_TASKS_PER_TEAM = 256


def starts(lengths: Any) -> np.ndarray:
    """Return where each segment starts, followed by the total length."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def running_total(xp: Array, values: Array) -> Array:
    """Return the sum of the values before each position, followed by the sum of all."""
    total = xp.zeros(len(values) + 1, dtype=np.int64)
    total[1:] = xp.cumsum(values, dtype=np.int64)
    return total


def ranges(xp: Any, first: Array, length: Array) -> Array:
    """Concatenate the ranges of `length[i]` integers that start at `first[i]`."""
    offsets = xp.repeat(first - (xp.cumsum(length) - length), length)
    return offsets + xp.arange(offsets.size)


def segment_of_item(device: Device, start: Array, n_items: int) -> Array:
    """Return each item's segment as int32. `start` is on the device, and runs from 0 to `n_items`."""
    xp = device.xp
    if device.lanes == 1:
        return xp.repeat(xp.arange(start.size - 1, dtype=np.int32), start[1:] - start[:-1])
    # CuPy's repeat makes this same search, after waiting to learn the length of its result.
    return xp.searchsorted(start[1:], xp.arange(n_items, dtype=start.dtype), side="right").astype(np.int32)


def run_starts(xp: Any, keys: Array) -> Array:
    """Return, as int32, where each run of equal keys starts, followed by the number of keys."""
    is_start = xp.ones(keys.size + 1, dtype=np.bool_)
    is_start[1:-1] = keys[1:] != keys[:-1]
    return xp.flatnonzero(is_start).astype(np.int32)


def segment_sums(device: Device, start: Array, values: Array) -> Array:
    """Return the sum of each segment of float64 values, with the same bits on every device.

    `start` is int32, on the device. Differences of a running sum would lose the small segments' digits.
    """
    sums = device.xp.empty(start.size - 1, dtype=np.float64)
    device.launch("segment_sums", sums.size, lanes=1, start=start, values=values, sums=sums)
    return sums


def spread(device: Device, per_segment: Any, start: np.ndarray) -> Array:
    """Repeat each segment's value for all its items. The arguments are on the host, and the result is not."""
    values, n_items = np.asarray(per_segment), int(start[-1] - start[0])
    if len(values) == 1:
        return device.xp.full(n_items, values[0], dtype=values.dtype)
    if device.lanes == 1:
        return device.xp.repeat(device.asarray(values), device.asarray(np.diff(start)))
    return device.asarray(values).take(segment_of_item(device, device.asarray(start - start[0]), n_items))


def pieces_at_once(device: Device, n_items: int, n_bytes: float) -> int:
    """Return how many pieces of work of this size should be joined, so that they share their launches."""
    worth_joining = device.tuning.general.joined_items // max(n_items, 1)
    return max(1, int(min(worth_joining, device.memory_budget // n_bytes)))


def lanes_for(device: Device, start: np.ndarray) -> int:
    """Return the size of a team whose task is one segment."""
    are_long = start[-1] - start[0] >= device.tuning.general.block_from_segment_length * (len(start) - 1)
    return BLOCK_LANES if are_long else 32


class Pieces:
    """Cuts a few long segments into pieces, each a task, so that every team of the device has work.

    `start` is on the host, and cuts each of `n_rows` rows alike. Segments that are short, or enough to fill
    the device, stay whole. `finer` makes twice as many pieces, which evens out the teams' loads; it suits
    kernels in which more pieces cost nothing. kernels/lib/pieces.cuh is the kernels' side of this.
    """

    def __init__(self, device: Device, start: np.ndarray, n_rows: int = 1, finer: bool = False) -> None:
        tuning, n_items = device.tuning.general, int(start[-1] - start[0])
        self._device, self._n_segments, self.per_segment = device, n_rows * (len(start) - 1), 1
        if n_items >= 2 * tuning.least_piece and n_rows:
            longest, teams = int(np.diff(start).max()), device.threads * tuning.pieces_per_thread
            fair_share = teams * longest // (n_rows * n_items)
            if finer and teams > 1:
                fair_share = -(-2 * teams * longest // (n_rows * n_items))
            most = min(longest // tuning.least_piece, MOST_TASKS_PER_TEAM * teams // self._n_segments)
            self.per_segment = max(1, min(fair_share, most))
        self.lanes = BLOCK_LANES if self.are_cut else lanes_for(device, start)

    @property
    def are_cut(self) -> bool:
        return self.per_segment > 1

    def launch(self, kernel_name: str, /, **fields: Any) -> None:
        """Launch a kernel whose pieces are independent."""
        self._launch(kernel_name, None, None, fields)

    def count_and_launch(self, kernel_name: str, /, **fields: Any) -> None:
        """Launch a kernel whose pieces need a count of what the earlier pieces of their segment hold."""
        xp, totals = self._device.xp, None
        if self.are_cut:
            counts = xp.zeros(self._n_segments * self.per_segment, dtype=np.int64)
            self._launch(kernel_name, counts, None, fields)
            totals = running_total(xp, counts)
        self._launch(kernel_name, None, totals, fields)

    def _launch(self, kernel_name: str, counts: Array, totals: Array, fields: dict[str, Any]) -> None:
        pieces = SimpleNamespace(per_segment=self.per_segment, counts=counts, totals=totals)
        n_tasks = self._n_segments * self.per_segment
        self._device.launch(kernel_name, n_tasks, lanes=self.lanes, pieces=pieces, **fields)


# The field `pieces` of a kernel that is launched with one task for each segment.
WHOLE_SEGMENTS = SimpleNamespace(per_segment=1, counts=None, totals=None)
