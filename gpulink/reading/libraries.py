"""Links from other libraries' graphs. Isolated nodes are kept."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from gpulink.errors import InputError
from gpulink.reading.columns import as_column, from_tensor
from gpulink.reading.links import Options, RawLinks


def second_side(marks: Sequence[Any]) -> Any:
    """Return a mask of the second side from the nodes' marks, or None unless every mark is 0 or 1."""
    sides = {"0": False, "1": True, "false": False, "true": True, "0.0": False, "1.0": True}
    mask = [sides.get(str(mark).strip().lower()) for mark in marks]
    return None if None in mask else np.array(mask, dtype=bool)


def from_networkx(graph: Any, options: Options) -> RawLinks:
    position = {node: place for place, node in enumerate(graph)}
    links = list(graph.edges(data="weight", default=1))
    ends = [np.fromiter((position[link[end]] for link in links), np.int64, len(links)) for end in (0, 1)]
    # NetworkX gives this attribute no meaning, so it is used only if the user asks for two sides.
    marks = [mark for _, mark in graph.nodes(data="bipartite")] if options.bipartite else [None]
    return RawLinks(
        ends[0],
        ends[1],
        nodes=(as_column(list(position)),),
        second_side=second_side(marks),
        directed=graph.is_directed(),
        weighted=any(not isinstance(weight, int | float) or weight != 1 for _, _, weight in links),
    )


def from_igraph(graph: Any, options: Options) -> RawLinks:
    ends = np.fromiter(chain.from_iterable(graph.get_edgelist()), np.int64, 2 * graph.ecount())
    attributes, nodes = graph.vs.attributes(), range(graph.vcount())
    notes = []
    if "name" in attributes and len(set(graph.vs["name"]) - {None}) == graph.vcount():
        nodes = as_column(graph.vs["name"])
    elif "name" in attributes:
        notes.append("some vertices share a name or have none, so all go by their numbers")
    return RawLinks(
        ends[0::2],
        ends[1::2],
        nodes=(nodes,),
        second_side=second_side(graph.vs["type"]) if options.bipartite and "type" in attributes else None,
        directed=graph.is_directed(),
        weighted=graph.is_weighted(),
        notes=notes,
    )


def from_cugraph(graph: Any, options: Options) -> RawLinks:
    if graph.is_multi_gpu():
        raise InputError("this cuGraph graph is spread over several GPUs: pass its edge list as a cuDF frame")
    listed, vertices = graph.decompress_to_edgelist(), graph.extract_vertex_list()
    if vertices.ndim != 1:
        raise InputError("this cuGraph graph names each vertex by several columns: join them into one")
    return RawLinks(
        as_column(listed["src"]),
        as_column(listed["dst"]),
        isolated=as_column(vertices),
        mirrored=not graph.is_directed(),
        directed=graph.is_directed(),
        weighted=graph.is_weighted(),
    )


def from_pytorch_geometric(data: Any, options: Options) -> RawLinks:
    source, target = from_tensor(data.edge_index)
    return RawLinks(source, target, nodes=(range(data.num_nodes),), mirrored=True)


def from_gpulink(graph: Any, options: Options) -> RawLinks:
    options.refuse_value_names("a Graph")
    records = graph.batch.records
    a, b = graph.batch.links() if records is None else graph.batch.record_ends()
    nodes = tuple(graph.names.whole_side(side) for side in range(len(graph.names.sides)))
    links = RawLinks(a, b - graph.names.first_side, nodes=nodes, output=graph.output)
    links.directed, links.both_ways = graph.directed, not graph.directed
    if records is not None and options.has_weights:
        links.weights = records.weight
    if records is not None and "time" in options.asked_values:
        links.times, links.dated = records.time, records.dated
    return links


# The keys are the modules that define each class `Graph`.
ADAPTERS = {
    "networkx": from_networkx,
    "igraph": from_igraph,
    "cugraph": from_cugraph,
    "gpulink.graph.graph": from_gpulink,
}
