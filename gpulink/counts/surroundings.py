"""How alike each end of a pair is to the other's neighbours, and to its own best candidates."""

from __future__ import annotations

import numpy as np

from gpulink.counts.grouping import PairsBySource, source_keys
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch

DEGREE_LIMIT = 1 << 20
HUB_DEGREE = 2000  # from here on, a node counts as nobody's common neighbour

OF_NODE = (
    "squares",  # the sum over other nodes of CN (CN - 1)
    "twin",  # its greatest Jaccard with any other node
    "candidates",  # the unlinked nodes two links away
    "best Jaccard",  # with any of those
    "best RA",
)
OF_PAIR = (
    "likeness",  # the sum of its Jaccard with the other end's neighbours
    "likest",  # the greatest of those
    "shared",  # the sum of its CN with the pair's common neighbours
    "flow",  # the sum over walks of three links to the other end of 1 / (k_u k_v), u no hub
)


def surroundings(graph: GraphBatch, a: Array, b: Array) -> dict[str, Array]:
    """Float32 arrays: OF_NODE by node (0 unless it is among the ends), OF_PAIR with a row for a and for b."""
    device, xp, n = graph.device, graph.device.xp, graph.n_nodes
    source = xp.concatenate([a, b])
    of_node = xp.zeros((len(OF_NODE), n), dtype=np.float32)
    of_pair = xp.empty((len(OF_PAIR), 2, a.size), dtype=np.float32)
    if a.size:
        grouped = PairsBySource.sort(xp, source_keys(xp, source))
        device.launch(
            "surroundings",
            grouped.sources.size,
            lanes=128,
            group=8,
            graph=graph.pattern,
            sources=grouped.sources,
            pair_start=grouped.start,
            order=grouped.positions,
            target=xp.concatenate([b, a]),
            hub_degree=HUB_DEGREE,
            n_nodes=n,
            n_pairs=source.size,
            of_node=of_node,
            of_pair=of_pair,
            nearness=n,
            reached_nodes=n,
            counter=1,
        )
    return dict(zip(OF_NODE + OF_PAIR, [*of_node, *of_pair], strict=True))
