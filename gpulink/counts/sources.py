"""Pairs grouped by one end, for counts that work from a source towards all nodes at once."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from gpulink.device import Array
from gpulink.graph.batch import GraphBatch
from gpulink.progress import progress


class SourcedPairs:
    """Unordered pairs, each turned to start from its end that more pairs share, to need few sources."""

    def __init__(self, graph: GraphBatch, a: Array, b: Array) -> None:
        xp, n = graph.device.xp, graph.n_nodes
        self._device = graph.device
        uses = xp.bincount(a, minlength=n) + xp.bincount(b, minlength=n)
        from_a = uses.take(a) >= uses.take(b)
        source = xp.where(from_a, a, b)
        is_source = xp.zeros(n, dtype=np.bool_)
        is_source[source] = True
        self.sources: Array = xp.flatnonzero(is_source).astype(np.int32)  # ascending
        self.slot: Array = (xp.cumsum(is_source, dtype=np.int32) - 1).take(source)  # per pair, in `sources`
        self.target: Array = xp.where(from_a, b, a)

    def in_blocks(
        self, width: int, work: Callable[[Array, Array, Array], Array], shape: tuple[int, ...] = ()
    ) -> Array:
        """Values of `shape` per pair, from `work(sources, slot, target)` on `width` sources at a time."""
        xp, n_sources = self._device.xp, self.sources.size
        if n_sources <= width:
            return work(self.sources, self.slot, self.target)
        n_blocks = -(-n_sources // width)
        block = self.slot // width
        order = xp.argsort(block.astype(np.min_scalar_type(n_blocks)), kind="stable")
        start = np.cumsum([0, *self._device.to_host(xp.bincount(block))])
        values = xp.empty((*shape, self.slot.size), dtype=np.float64)
        with progress("solving", n_blocks, quicker="a local index such as RA") as bar:
            for number, first in enumerate(range(0, n_sources, width)):
                rows = order[start[number] : start[number + 1]]
                with bar.step():
                    sources = self.sources[first : first + width]
                    values[..., rows] = work(sources, self.slot[rows] - first, self.target[rows])
        return values
