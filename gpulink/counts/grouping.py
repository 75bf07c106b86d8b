"""Pairs grouped by one of their ends, the source, so that the work at that end is done once for all of them.

Which end makes the better source depends on the count. So the caller makes a sort key for each pair, with
`PlannedPair::pack` in a kernel or with `source_keys` here, and `PairsBySource` does the rest.
"""

from __future__ import annotations

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from gpulink.device import Array, Device

# A key holds the source, then a flag, then the pair's position, as PlannedPair in kernels/lib/rows.cuh does.
SOURCE_SHIFT = 32
FLAG = 1 << 31


def source_keys(xp: Any, source: Array) -> Array:
    """Return the keys of pairs whose sources are given."""
    return source.astype(np.int64) << SOURCE_SHIFT | xp.arange(source.size)


def run_starts(xp: Any, values: Array) -> Array:
    """Return where each run of equal values starts, and then the number of values."""
    changes = xp.ones(values.size + 1, dtype=np.bool_)
    changes[1:-1] = values[1:] != values[:-1]
    return xp.flatnonzero(changes)


def split_by_group(device: Device, group: Array, n_groups: int) -> list[Array]:
    """Return the positions of each group's pairs. For few groups, this radix sort is faster than keys."""
    order = device.xp.argsort(group.astype(np.min_scalar_type(n_groups)), kind="stable")
    start = np.cumsum([0, *device.to_host(device.xp.bincount(group, minlength=n_groups))])
    return [order[begin:end] for begin, end in pairwise(start)]


class PairsBySource:
    """Sorted keys. Each array with a value per pair is in their order, and is made when it is first used."""

    def __init__(self, xp: Any, sorted_keys: Array) -> None:
        self.xp = xp
        self.keys = sorted_keys
        self.size: int = sorted_keys.size

    @classmethod
    def sort(cls, xp: Any, keys: Array) -> PairsBySource:
        """Group all the pairs. This reorders `keys` in place."""
        keys.sort()
        return cls(xp, keys)

    @classmethod
    def sort_chosen(cls, xp: Any, keys: Array) -> PairsBySource:
        """Group the pairs whose key is not negative. This may reorder `keys` in place."""
        chosen = keys >= 0
        n_others = keys.size - int(xp.count_nonzero(chosen))
        if 8 * n_others < keys.size:  # Sorting a few keys too many is faster than copying all the rest.
            keys.sort()
            return cls(xp, keys[n_others:])
        return cls.sort(xp, keys.compress(chosen))

    def select(self, kept: Array | slice) -> PairsBySource:
        """Return the pairs that a mask, a slice or a list of indexes selects."""
        return PairsBySource(self.xp, self.keys[kept])

    @cached_property
    def positions(self) -> Array:
        """Each pair's position in the caller's list."""
        return self.keys & (FLAG - 1)

    @cached_property
    def source_of_pair(self) -> Array:
        return self.keys >> SOURCE_SHIFT

    def targets(self, a: Array, b: Array) -> Array:
        """Return each pair's other end, given both ends in the caller's order."""
        return a[self.positions] ^ b[self.positions] ^ self.source_of_pair

    @cached_property
    def start(self) -> Array:
        """Where each source's pairs start, and then the number of pairs."""
        return run_starts(self.xp, self.source_of_pair)

    @cached_property
    def sources(self) -> Array:
        """The distinct sources, ascending, as int32."""
        return self.source_of_pair[self.start[:-1]].astype(np.int32)

    def task_starts(self, most_pairs: int, flagged_alone: bool) -> Array:
        """Like `start`, but for tasks of at most `most_pairs`. A flagged pair may be a task of its own."""
        source_and_flag = self.keys >> SOURCE_SHIFT - 1
        starts = self.xp.empty(self.size + 1, dtype=np.bool_)
        starts[1:-1] = source_and_flag[1:] != source_and_flag[:-1]
        if flagged_alone:
            starts[:-1] |= (source_and_flag & 1) == 1
        starts[::most_pairs] = True
        starts[-1] = True
        return self.xp.flatnonzero(starts)
