"""The notice for a graph that has two sides but was not declared bipartite."""

from __future__ import annotations

import numpy as np

from gpulink.caching import cached
from gpulink.errors import notice
from gpulink.graph import Graph, two_colourable
from gpulink.graph.batch import GraphBatch

PROBED_NODES = 4096

_REMEDY = 'bipartite="detect" (--bipartite detect) leaves them out'
SAME_SIDE_ADVICE = (
    f"same-side negatives, which can never be links, flatter indexes of odd paths such as L3; {_REMEDY}"
)
LIST_ADVICE = f"the list may hold same-side pairs, which can never be links if the sides are real; {_REMEDY}"


def point_out_sides(graph: Graph, advice: str = SAME_SIDE_ADVICE) -> None:
    """Say nothing if the user chose a value of `bipartite` when the graph was read."""
    if graph.n_links == 0 or graph.bipartite or graph.sides_settled:
        return
    if not _shows_a_triangle(graph.batch) and two_colourable(graph.batch)[0]:
        notice(f"the graph is bipartite but was not declared so: {advice}")


@cached
def _shows_a_triangle(batch: GraphBatch) -> bool:
    """Look for a link between two neighbours of a few nodes. One spares colouring the whole graph."""
    xp = batch.device.xp
    nodes = xp.arange(0, batch.n_nodes, batch.n_nodes // PROBED_NODES + 1, dtype=np.int32)
    first = batch.row_start.take(nodes[batch.degree.take(nodes) > 1])
    return bool(batch.has_link(batch.neighbors.take(first), batch.neighbors.take(first + 1)).any())
