"""Triangles at each node."""

from __future__ import annotations

import numpy as np

from gpulink.counts.pairs import PairCounts
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch


def triangles(batch: GraphBatch) -> Array:
    """For each node, the triangles that it is a corner of, as int64."""
    return batch.cached("triangles", lambda: _count(batch))


def _count(batch: GraphBatch) -> Array:
    xp = batch.device.xp
    a, b = batch.links()
    twice = xp.zeros(batch.n_nodes, dtype=np.uint64)  # the 64-bit type that a GPU adds atomically
    for part in batch.device.batches(batch.n_links, 100):
        on_link = PairCounts(batch, a[part], b[part])["cn"].astype(np.uint64)
        xp.add.at(twice, a[part], on_link)
        xp.add.at(twice, b[part], on_link)
    return twice.astype(np.int64) // 2
