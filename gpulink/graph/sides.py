"""Whether a graph has two sides, and which node is on which."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpulink.caching import cached
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch


def two_colourable(batch: GraphBatch) -> Any:
    """Return, on the host, whether each member has no cycle of odd length."""
    return two_colouring(batch)[0]


@cached
def two_colouring(batch: GraphBatch) -> tuple[Any, Array]:
    """Return `two_colourable`, and a mask of the nodes that lie opposite their component's first node."""
    # This is union-find over all links at once. A node's label is twice its root, plus one if the two are on
    # different sides. Each round joins the roots at the ends of each link, and then compresses the paths.
    xp = batch.device.xp
    colourable = xp.ones(batch.n_members, dtype=np.bool_)
    label = xp.arange(batch.n_nodes, dtype=np.uint32) * np.uint32(2)
    a, b = batch.links()
    while len(a):
        label_a, label_b = label[a], label[b]
        odd_cycle = label_a == label_b
        unjoined = (label_a ^ label_b) > 1
        if bool(odd_cycle.any()):
            colourable[batch.member_of(a[odd_cycle])] = False
            if not bool(colourable.any()):
                break
            unjoined &= colourable[batch.member_of(a)]
        a, b, label_a, label_b = a[unjoined], b[unjoined], label_a[unjoined], label_b[unjoined]
        low, high = xp.minimum(label_a, label_b), xp.maximum(label_a, label_b)
        xp.minimum.at(label, high >> 1, low ^ (~high & 1))
        while bool(((jumped := label[label >> 1] ^ (label & 1)) != label).any()):
            label = jumped
    return batch.device.to_host(colourable), (label & 1).astype(np.bool_)
