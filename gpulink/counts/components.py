"""Connected components."""

from __future__ import annotations

import numpy as np

from gpulink.caching import cached
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch


@cached
def components(batch: GraphBatch) -> Array:
    """Return for each node the least node of its component, as int32.

    Each root is hooked onto the least root that it is linked to, and pointer jumping then flattens the trees.
    This takes O(log N) rounds.
    """
    xp = batch.device.xp
    label = xp.arange(batch.n_nodes, dtype=np.int32)
    low, high = batch.links()
    while low.size:
        xp.minimum.at(label, high, low)
        label = flattened(label)
        low, high = label[low], label[high]
        apart = xp.flatnonzero(low != high)
        low, high = low[apart], high[apart]
        low, high = xp.minimum(low, high), xp.maximum(low, high)
    return label


def flattened(parent: Array) -> Array:
    """Return the root of each node of a forest, by pointer jumping. A root is its own parent."""
    while ((jumped := parent[parent]) != parent).any():
        parent = jumped
    return parent
