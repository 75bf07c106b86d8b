"""Whether a graph has two sides, and which node is on which."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpulink.device import Array
from gpulink.graph.batch import GraphBatch


def two_colourable(batch: GraphBatch) -> Any:
    """On the host, for each member: whether it has no cycle of odd length."""
    return two_colouring(batch)[0]


def two_colouring(batch: GraphBatch) -> tuple[Any, Array]:
    """`two_colourable`, and a mask of the nodes that lie opposite the first node of their component."""
    return batch.cached("two_colouring", lambda: _colour(batch))


def _colour(batch: GraphBatch) -> tuple[Any, Array]:
    # Union-find, a whole round at a time. A label is twice the node's root, plus one if their sides differ.
    xp = batch.device.xp
    colourable = xp.ones(batch.n_members, dtype=np.bool_)
    label = xp.arange(batch.n_nodes, dtype=np.uint32) * np.uint32(2)
    a, b = batch.links()
    while len(a):
        label_a, label_b = label[a], label[b]
        odd_cycle = label_a == label_b
        open_links = (label_a ^ label_b) > 1
        if bool(odd_cycle.any()):
            colourable[batch.member_of(a[odd_cycle])] = False
            if not bool(colourable.any()):
                break
            open_links &= colourable[batch.member_of(a)]
        a, b, label_a, label_b = a[open_links], b[open_links], label_a[open_links], label_b[open_links]
        low, high = xp.minimum(label_a, label_b), xp.maximum(label_a, label_b)
        xp.minimum.at(label, high >> 1, low ^ (~high & 1))
        while bool(((jumped := label[label >> 1] ^ (label & 1)) != label).any()):
            label = jumped
    return batch.device.to_host(colourable), (label & 1).astype(np.bool_)
