"""`unknown="isolated"`: the names that a graph lacks become nodes without links."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gpulink.graph.added_nodes import joined_names, renumbered
from gpulink.graph.batch import Member
from gpulink.graph.graph import Graph
from gpulink.graph.node_names import NodeNames
from gpulink.reading.columns import NameColumn, library_of, on_host

# The names of the sources and of the targets of some pairs. For a list of nodes, one of the two is None.
NamedEnds = tuple[NameColumn | None, NameColumn | None]


def with_isolated(graph: Graph, named: Sequence[NamedEnds]) -> Graph:
    """Return the graph with an isolated node for each of these names that it lacks."""
    names, missing = graph.names, _missing_by_side(graph, named)
    if not any(missing):
        return graph
    sides, moved = list(names.sides), []
    for side, columns in enumerate(missing):
        new_ids = np.arange(len(sides[side]))
        if columns:
            sides[side], new_ids, _ = joined_names(names, side, columns)
        moved.append(sum(map(len, sides[:side])) + new_ids)
    joined, new_ids, features = NodeNames(*sides), np.concatenate(moved), graph.batch.members[0].features
    member = Member(
        len(joined), joined.first_side, joined, features and features.placed(new_ids, len(joined))
    )
    larger = Graph.from_batch(renumbered(graph.batch, member, new_ids), graph.output)
    larger.cleaning, larger.sides_settled = graph.cleaning, graph.sides_settled
    return larger


def _missing_by_side(graph: Graph, named: Sequence[NamedEnds]) -> list[list[NameColumn]]:
    """Return, for each side, columns of the names that it lacks."""
    names, device = graph.names, graph.backend
    missing: list[list[NameColumn]] = [[] for _ in names.sides]
    for columns in named:
        ids = [None if one is None else names.find(one, end, device) for end, one in enumerate(columns)]
        for end, (column, own, other) in enumerate(zip(columns, ids, ids[::-1], strict=True)):
            if column is None or own is None:
                continue
            rows = device.xp.flatnonzero(own == len(names))
            side = np.full(len(rows), end * graph.bipartite)
            if graph.bipartite and other is not None:
                # A pair may be written either way round, so a known partner decides the side.
                partner = device.to_host(other[rows])
                side = np.where(partner < len(names), partner < names.first_side, side)
            for at in np.unique(side).tolist():
                column = column.to_arrow() if library_of(column) == "cudf" else on_host(column)
                missing[at].append(column.take(device.to_host(rows)[side == at]))
    return missing
