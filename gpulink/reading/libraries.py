"""Links from other libraries' graphs. Isolated nodes are kept."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from gpulink.errors import InputError
from gpulink.reading.columns import as_column, from_tensor
from gpulink.reading.links import Options, RawLinks
from gpulink.reading.values.attributes import link_between, take_attributes, take_records
from gpulink.reading.values.numbers import weights_of


def second_side(marks: Sequence[Any]) -> Any:
    """Return a mask of the second side from the nodes' marks, or None unless every mark is 0 or 1."""
    sides = {"0": False, "1": True, "false": False, "true": True, "0.0": False, "1.0": True}
    mask = [sides.get(str(mark).strip().lower()) for mark in marks]
    return None if None in mask else np.array(mask, dtype=bool)


def from_networkx(graph: Any, options: Options) -> RawLinks:
    position = {node: place for place, node in enumerate(graph)}
    edges = list(graph.edges(data=True))
    ends = [np.fromiter((position[edge[end]] for edge in edges), np.int64, len(edges)) for end in (0, 1)]
    # NetworkX gives this attribute no meaning, so it is used only if the user asks for two sides.
    marks = [mark for _, mark in graph.nodes(data="bipartite")] if options.bipartite else [None]
    links = RawLinks(
        ends[0],
        ends[1],
        nodes=(as_column(list(position)),),
        second_side=second_side(marks),
        directed=graph.is_directed(),
        both_ways=not graph.is_directed(),
    )
    take_records(links, [edge[2] for edge in edges], lambda row: link_between(*edges[row][:2]), options)
    return _counting_parallel_links(links, options, graph.is_multigraph)


def _counting_parallel_links(
    links: RawLinks, options: Options, is_multigraph: Callable[[], bool]
) -> RawLinks:
    """If a multigraph has no weights, let `weight=True` count its parallel links, as its own library does."""
    if options.weight is True and links.weights is None and is_multigraph():
        links.weights = np.ones(len(links.source))
    return links


def from_igraph(graph: Any, options: Options) -> RawLinks:
    ends = np.fromiter(chain.from_iterable(graph.get_edgelist()), np.int64, 2 * graph.ecount())
    attributes, nodes = graph.vs.attributes(), range(graph.vcount())
    notes = []
    if "name" in attributes and len(set(graph.vs["name"]) - {None}) == graph.vcount():
        nodes = as_column(graph.vs["name"])
    elif "name" in attributes:
        notes.append("some vertices share a name or have none, so all go by their numbers")
    links = RawLinks(
        ends[0::2],
        ends[1::2],
        nodes=(nodes,),
        second_side=second_side(graph.vs["type"]) if options.bipartite and "type" in attributes else None,
        directed=graph.is_directed(),
        both_ways=not graph.is_directed(),
        weighted=graph.is_weighted(),
        notes=notes,
    )
    take_attributes(links, graph.es.attributes(), graph.es.__getitem__, "edge {}".format, options)
    return _counting_parallel_links(links, options, graph.has_multiple)


def from_cugraph(graph: Any, options: Options) -> RawLinks:
    if graph.is_multi_gpu():
        raise InputError("this cuGraph graph is spread over several GPUs: pass its dask_cudf frame of links")
    if not hasattr(graph, "nodes"):  # A graph gets most of its methods together with its links.
        raise InputError("there are no links")
    options.refuse_value_names("a cuGraph graph")
    # Unlike `nodes`, `extract_vertex_list` fails on a graph that was made from an adjacency list.
    listed, vertices = graph.decompress_to_edgelist(), graph.nodes()
    if vertices.ndim != 1:
        raise InputError("this cuGraph graph names each vertex by several columns: join them into one")
    has_weights = options.has_weights and graph.is_weighted()
    one_way = has_weights and not graph.is_directed()
    if one_way:  # cuGraph lists each link both ways, which would double the weights of parallel links.
        listed = listed[listed["src"] <= listed["dst"]]
    return RawLinks(
        as_column(listed["src"]),
        as_column(listed["dst"]),
        isolated=as_column(vertices),
        mirrored=not graph.is_directed() and not one_way,
        directed=graph.is_directed(),
        both_ways=not graph.is_directed(),
        weighted=graph.is_weighted(),
        weights=weights_of(listed["weight"], "edge {}".format) if has_weights else None,
    )


def from_pytorch_geometric(data: Any, options: Options) -> RawLinks:
    source, target = from_tensor(data.edge_index)
    links = RawLinks(source, target, nodes=(range(data.num_nodes),), mirrored=True)
    names = ["edge_weight", "edge_time", "time", *(getattr(options, name) for name in options.asked_values)]
    found = {name: getattr(data, name, None) for name in names if isinstance(name, str)}
    columns = {name: one for name, one in found.items() if getattr(one, "shape", None) == source.shape}
    return take_attributes(links, columns, columns.__getitem__, "edge {}".format, options)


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
