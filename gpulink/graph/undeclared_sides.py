"""The notice for a graph that has two sides but was not declared bipartite."""

from __future__ import annotations

from gpulink.errors import notice
from gpulink.graph import Graph, two_colourable

_REMEDY = 'bipartite="detect" (--bipartite detect) leaves them out'
SAME_SIDE_ADVICE = (
    f"same-side negatives, which can never be links, flatter indexes of odd paths such as L3; {_REMEDY}"
)
LIST_ADVICE = f"the list may hold same-side pairs, which can never be links if the sides are real; {_REMEDY}"


def point_out_sides(graph: Graph, advice: str = SAME_SIDE_ADVICE) -> None:
    """Say nothing if the user chose a value of `bipartite` when the graph was read."""
    if graph.n_links and not graph.bipartite and not graph.sides_settled and two_colourable(graph.batch)[0]:
        notice(f"the graph is bipartite but was not declared so: {advice}")
