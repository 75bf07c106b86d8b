"""Node pairs of a batch, grouped by member."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gpulink.device import Array, Device
from gpulink.device.segments import spread, starts


@dataclass(frozen=True)
class Pairs:
    device: Device
    a: Array  # batch-wide ids, a < b
    b: Array
    start: np.ndarray  # on the host: each member's first pair, and the number of pairs last
    copies: Array | None = None  # in a weighted sample, how many pairs each one stands for

    @classmethod
    def concatenate(cls, parts: Sequence[Pairs], n_nodes: int) -> Pairs:
        """For `GraphBatch.concatenate` of the parts' batches, which each have `n_nodes`."""
        device, xp = parts[0].device, parts[0].device.xp
        first_nodes = n_nodes * np.arange(len(parts), dtype=np.int32)
        shift = spread(device, first_nodes, starts([len(part) for part in parts]))
        a, b = xp.concatenate([part.a for part in parts]), xp.concatenate([part.b for part in parts])
        return cls(device, a + shift, b + shift, starts(np.concatenate([part.counts for part in parts])))

    def __len__(self) -> int:
        return int(self.start[-1])

    @property
    def counts(self) -> np.ndarray:
        return np.diff(self.start)

    def keep(self, wanted: Array) -> Pairs:
        xp = self.device.xp
        kept = xp.flatnonzero(wanted)
        start = self.device.to_host(xp.searchsorted(kept, self.device.asarray(self.start)))
        copies = None if self.copies is None else self.copies[kept]
        return Pairs(self.device, self.a[kept], self.b[kept], start.astype(np.int64), copies)

    def between(self, begin: int, end: int) -> Pairs:
        """A stretch of all the pairs; members outside it have none."""
        start = np.clip(self.start, begin, end) - begin
        copies = None if self.copies is None else self.copies[begin:end]
        return Pairs(self.device, self.a[begin:end], self.b[begin:end], start, copies)

    def part(self, first: np.ndarray | int, counts: np.ndarray) -> Pairs:
        """Of each member's pairs, `counts` from its `first` on."""
        start = starts(counts)
        at = self.device.xp.arange(start[-1]) + spread(
            self.device, self.start[:-1] + first - start[:-1], start
        )
        return Pairs(self.device, self.a[at], self.b[at], start)
