"""Pairs arranged for methods that work from one source towards all nodes at once."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from gpulink.counts.grouping import PairsBySource, source_keys
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch
from gpulink.progress import progress


class SourcedPairs:
    """Unordered pairs, grouped by the end that more pairs share, so that there are few sources.

    `positions`, `slot` and `target` have a value for each pair, in the order of the grouping.
    """

    def __init__(self, graph: GraphBatch, a: Array, b: Array) -> None:
        xp, n = graph.device.xp, graph.n_nodes
        uses = xp.bincount(a, minlength=n) + xp.bincount(b, minlength=n)
        source = xp.where(uses.take(a) >= uses.take(b), a, b)
        grouped = PairsBySource.sort(xp, source_keys(xp, source))
        self._device = graph.device
        self._start = grouped.start
        self.sources = grouped.sources
        self.positions = grouped.positions
        self.slot = grouped.source_numbers()
        self.target: Array = (a ^ b ^ source).take(grouped.positions)

    def in_blocks(
        self, width: int, work: Callable[[Array, Array, Array], Array], shape: tuple[int, ...] = ()
    ) -> Array:
        """Call `work(sources, slot, target)` on `width` sources at a time, and return its values by pair.

        `slot` is each pair's position in `sources`. The values have the axes of `shape` before the pairs'.
        """
        values = self._device.xp.empty((*shape, self.slot.size), dtype=np.float64)
        if self.sources.size <= width:
            values[..., self.positions] = work(self.sources, self.slot, self.target)
            return values
        bounds = [*self._device.to_host(self._start[:-1:width]).tolist(), self.slot.size]
        with progress("solving", len(bounds) - 1, quicker="a local index such as RA") as bar:
            for block, first in enumerate(range(0, self.sources.size, width)):
                sources, pairs = self.sources[first : first + width], slice(bounds[block], bounds[block + 1])
                with bar.step():
                    values[..., self.positions[pairs]] = work(
                        sources, self.slot[pairs] - first, self.target[pairs]
                    )
        return values
