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
    a: Array  # Node ids of the batch. On a directed one a pair leads from a to b, and otherwise a < b.
    b: Array
    start: np.ndarray  # On the host: where each member's pairs start, followed by their total.
    multiplicity: Array | None = None  # In a weighted sample, how many pairs each one stands for.

    @classmethod
    def concatenate(cls, parts: Sequence[Pairs], n_nodes: int) -> Pairs:
        """Join the pairs of batches of `n_nodes` nodes each, as `GraphBatch.concatenate` joins those."""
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
        multiplicity = None if self.multiplicity is None else self.multiplicity[kept]
        return Pairs(self.device, self.a[kept], self.b[kept], start.astype(np.int64), multiplicity)

    def between(self, begin: int, end: int) -> Pairs:
        """Return the pairs at positions `begin` to `end`. Members outside that range are left with none."""
        start = np.clip(self.start, begin, end) - begin
        multiplicity = None if self.multiplicity is None else self.multiplicity[begin:end]
        return Pairs(self.device, self.a[begin:end], self.b[begin:end], start, multiplicity)

    def part(self, first: np.ndarray | int, counts: np.ndarray) -> Pairs:
        """Return `counts` pairs of each member, starting at that member's position `first`."""
        start = starts(counts)
        at = self.device.xp.arange(start[-1]) + spread(
            self.device, self.start[:-1] + first - start[:-1], start
        )
        return Pairs(self.device, self.a[at], self.b[at], start)
