"""How similar each end of a pair is to the other's neighbours, and to its own best candidates."""

from __future__ import annotations

import numpy as np

from gpulink.counts.grouping import PairsBySource, source_keys
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch

DEGREE_LIMIT = 1 << 20
HUB_DEGREE = 2000  # A node of this degree or more is not counted as a common neighbour.

OF_NODE = (
    "squares",  # The sum of CN (CN - 1) over all other nodes.
    "twin",  # Its greatest Jaccard index with any other node.
    "candidates",  # The number of unlinked nodes two links away.
    "best Jaccard",  # Its greatest Jaccard index with any of those candidates.
    "best RA",
)
OF_PAIR = (
    "likeness",  # The sum of its Jaccard indexes with the other end's neighbours.
    "likest",  # The greatest of those.
    "shared",  # The sum of its CN with the pair's common neighbours.
    "flow",  # The sum of 1 / (k_u k_v) over the walks of three links to the other end, where u is no hub.
)


def surroundings(graph: GraphBatch, a: Array, b: Array) -> dict[str, Array]:
    """Return a float32 array for each name in OF_NODE and OF_PAIR.

    Those of OF_NODE are by node, and 0 for a node in no pair. Those of OF_PAIR have a row for each end.
    """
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
