"""Pairs arranged for methods that work from one source towards all nodes at once."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from gpulink.counts.grouping import split_by_group
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch
from gpulink.progress import progress


class SourcedPairs:
    """Pairs that each start from the end that more pairs share, so that there are few sources.

    If they are `ordered`, each starts from `a`.

    `sources` is ascending. For each pair, `slot` is its source's position there, and `target` its other end.
    """

    def __init__(self, graph: GraphBatch, a: Array, b: Array, ordered: bool = False) -> None:
        xp, n = graph.device.xp, graph.n_nodes
        self._device = graph.device
        uses = xp.bincount(a, minlength=n) + xp.bincount(b, minlength=n)
        source = a if ordered else xp.where(uses.take(a) >= uses.take(b), a, b)
        is_source = xp.zeros(n, dtype=np.bool_)
        is_source[source] = True
        self.sources: Array = xp.flatnonzero(is_source).astype(np.int32)
        self.slot: Array = (xp.cumsum(is_source, dtype=np.int32) - 1).take(source)
        self.target: Array = a ^ b ^ source

    def in_blocks(
        self, width: int, work: Callable[[Array, Array, Array], Array], shape: tuple[int, ...] = ()
    ) -> Array:
        """Call `work(sources, slot, target)` on `width` sources at a time, and return its values by pair.

        The values have the axes of `shape` before the pairs' axis.
        """
        xp = self._device.xp
        if self.sources.size <= width:  # One block needs no sorting.
            return work(self.sources, self.slot, self.target)
        firsts = range(0, self.sources.size, width)
        blocks = split_by_group(self._device, self.slot // width, len(firsts))
        values = xp.empty((*shape, self.slot.size), dtype=np.float64)
        with progress("solving", len(blocks), quicker="a local index such as RA") as bar:
            for first, pairs in zip(firsts, blocks, strict=True):
                with bar.step():
                    sources = self.sources[first : first + width]
                    values[..., pairs] = work(sources, self.slot[pairs] - first, self.target[pairs])
        return values
