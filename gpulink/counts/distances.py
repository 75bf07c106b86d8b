"""The lengths of shortest paths, however long."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpulink.counts.components import components
from gpulink.counts.sources import SourcedPairs
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch

SOURCES_PER_SEARCH = 64  # Each source has one bit of a word.
ARRAYS_BY_NODE = ("seen", "arrived", "arriving", "frontier", "next_frontier", "first_pair")


def distances(graph: GraphBatch, a: Array, b: Array) -> Array:
    """Return the length of a shortest path for each pair of different nodes, or 0 if there is none."""
    device, xp = graph.device, graph.device.xp
    distance = xp.zeros(a.size, dtype=np.int32)
    label = components(graph)
    joined = xp.flatnonzero(label[a] == label[b])
    if joined.size == 0:
        return distance
    pairs = SourcedPairs(graph, a[joined], b[joined])
    n_searches = -(-pairs.sources.size // SOURCES_PER_SEARCH)
    search = (pairs.slot // SOURCES_PER_SEARCH).astype(np.int64)
    order = xp.argsort(search << 32 | pairs.target)
    found = xp.empty(joined.size, dtype=np.int32)
    lengths: dict[str, Any] = dict.fromkeys(ARRAYS_BY_NODE, graph.n_nodes)
    device.launch(
        "search_distances",
        n_searches,
        lanes=256,
        group=8,
        graph=graph.pattern,
        sources=pairs.sources,
        pair_start=xp.searchsorted(search[order], xp.arange(n_searches + 1)),
        slot=pairs.slot[order],
        target=pairs.target[order],
        distance=found,
        n_sources=pairs.sources.size,
        n_nodes=graph.n_nodes,
        counter=1,
        **lengths,
    )
    distance[joined[order]] = found
    return distance
