"""Connected components."""

from __future__ import annotations

import numpy as np

from gpulink.device import Array
from gpulink.graph.batch import GraphBatch


def components(batch: GraphBatch) -> Array:
    """For each node, the least node of its component, as int32."""
    return batch.cached("components", lambda: _label(batch))


def _label(batch: GraphBatch) -> Array:
    """Each root hooks onto the least root that it is linked to, then pointers jump: O(log N) rounds."""
    xp = batch.device.xp
    label = xp.arange(batch.n_nodes, dtype=np.int32)
    low, high = batch.links()
    while low.size:
        xp.minimum.at(label, high, low)
        while ((jumped := label[label]) != label).any():
            label = jumped
        low, high = label[low], label[high]
        apart = xp.flatnonzero(low != high)
        low, high = low[apart], high[apart]
        low, high = xp.minimum(low, high), xp.maximum(low, high)
    return label
