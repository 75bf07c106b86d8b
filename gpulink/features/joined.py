"""A graph's links joined with links between nodes that have like features."""

from __future__ import annotations

import numpy as np

from gpulink.caching import cached
from gpulink.device import Array
from gpulink.features.nearest import alike_nodes
from gpulink.graph.batch import GraphBatch, Member

N_JOINED = 5  # Each node is linked to this many of its likest.


@cached
def described_nodes(graph: GraphBatch) -> Array:
    """Return a mask of the nodes that have features."""
    features = graph.members[0].features
    return graph.device.asarray(np.zeros(graph.n_nodes, bool) if features is None else features.known)


def newcomers_of(graph: GraphBatch) -> Array:
    """Return a mask of the nodes that have features and no link."""
    return described_nodes(graph) & (graph.degree == 0)


@cached
def joined_graph(graph: GraphBatch) -> GraphBatch:
    """Return a plain graph with one side. Walks on it lead away from a node that has no link of its own."""
    xp, alike = graph.device.xp, alike_nodes(graph).nodes[:, :N_JOINED].reshape(-1)
    found, (a, b) = xp.flatnonzero(alike >= 0), graph.links()
    a, b = xp.concatenate([a, (found // N_JOINED).astype(np.int32)]), xp.concatenate([b, alike.take(found)])
    return GraphBatch.from_links(graph.device, [Member(graph.n_nodes)], a, b)
