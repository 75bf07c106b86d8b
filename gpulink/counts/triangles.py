"""Triangles at each node."""

from __future__ import annotations

import numpy as np

from gpulink.caching import cached
from gpulink.counts.pairs import PairCounts
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch


@cached
def triangles(batch: GraphBatch) -> Array:
    """Return the number of triangles at each node, as int64."""
    xp = batch.device.xp
    a, b = batch.links()
    twice = xp.zeros(batch.n_nodes, dtype=np.uint64)  # A GPU adds only unsigned 64-bit integers atomically.
    for part in batch.device.batches(batch.n_links, 100):
        on_link = PairCounts(batch, a[part], b[part])["cn"].astype(np.uint64)
        xp.add.at(twice, a[part], on_link)
        xp.add.at(twice, b[part], on_link)
    return twice.astype(np.int64) // 2
