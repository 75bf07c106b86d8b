"""JSON: records or pairs, in a list or one a line, or the node-link form of NetworkX, D3 and Cytoscape."""

from __future__ import annotations

import json
from typing import Any

from gpulink.errors import InputError
from gpulink.reading.adapters import links_of
from gpulink.reading.files.content import damaged
from gpulink.reading.files.declared import Declared
from gpulink.reading.files.neo4j import apoc_elements, apoc_json_links
from gpulink.reading.links import Options, RawLinks
from gpulink.reading.tables import Table, table_links

_ID_KEYS = ("id", "key", "name")


def json_links(text: str, options: Options) -> RawLinks:
    with damaged("JSON"):
        lines = text.strip().split("\n")
        one_a_line = len(lines) > 1 and all(
            line.strip()[-1:] in ("}", "") and line[:1] in "{\r" for line in lines[:5]
        )
        document = [json.loads(line) for line in lines if line.strip()] if one_a_line else json.loads(text)
        if elements := apoc_elements(document):
            return apoc_json_links(elements, options)
        if isinstance(document, list):
            return links_of(document, options)
        if _is_columns(document):
            columns = [list(column.values()) for column in document.values()]
            return table_links(Table.of(list(document), columns.__getitem__), options)
        return _document_links(document, options)


def _document_links(document: dict[str, Any], options: Options) -> RawLinks:
    if isinstance(document.get("graph"), dict) and "edges" in document["graph"] and "nodes" not in document:
        document = document["graph"]  # the JSON Graph Format
    holder = document.get("elements", document)
    links = next(
        (holder[key] for key in ("links", "edges") if isinstance(holder.get(key), list | dict)), None
    )
    if links is None and "source" not in holder:
        raise InputError('the JSON has no list of "links" or "edges"')
    links = [holder] if links is None else list(links.values()) if isinstance(links, dict) else links
    links, nodes = list(map(_attributes, links)), holder.get("nodes")
    directed = stated if isinstance(stated := document.get("directed"), bool) else None
    if options.picks_links or not isinstance(nodes, list | dict):
        rows = links_of(links, options)
        rows.directed, rows.both_ways = directed is True, directed is False
        return rows
    if isinstance(nodes, dict):
        nodes = [{**(node if isinstance(node, dict) else {}), "id": key} for key, node in nodes.items()]
    # NetworkX 1 wrote the graph's attributes as a list, and linked nodes by their positions.
    declared = Declared(options, from_text=False)
    declared.directed = directed
    _add_node_link(declared, list(map(_attributes, nodes)), links, isinstance(document.get("graph"), list))
    return declared.links()


def _add_node_link(declared: Declared, nodes: list[Any], links: list[Any], prefers_positions: bool) -> None:
    """Links point to a node's id, key or name or, as in D3, to its position in the list."""
    nodes = [node if isinstance(node, dict) else {"id": node} for node in nodes]
    links = [
        link if isinstance(link, dict) else dict(zip(("source", "target", "weight"), link, strict=False))
        for link in links
    ]
    sources, targets = (
        [_hashable(link.get(end, link.get(other))) for link in links]
        for end, other in (("source", "from"), ("target", "to"))
    )
    ends, positions = {*sources, *targets}, list(range(len(nodes)))
    spelled_ends = set(map(str, ends))

    def merit(ids: list[Any]) -> tuple[int, bool]:
        return len(spelled_ends.intersection(map(str, ids))), None not in ids

    ids = max(([_hashable(node.get(key)) for node in nodes] for key in _ID_KEYS), key=merit)
    n_matched, all_have_ids = merit(ids)
    by_position = (not n_matched and bool(ends or not all_have_ids)) or (prefers_positions and 0 in ends)
    if by_position and ends <= set(positions):
        nodes, ids = [{"name": name, **node} for name, node in zip(ids, nodes, strict=True)], positions
    for name, node in zip(ids, nodes, strict=True):
        declared.add_node(name, node)
    # Cytoscape's ids are text, even where its links hold the number or the tuple itself.
    id_of = {str(name): name for name in ids} | {name: name for name in ids}
    id_of = {end: id_of.get(end, id_of.get(str(end), end)) for end in ends}
    for source, target, link in zip(sources, targets, links, strict=True):
        # The JSON Graph Format and Graphology keep a link's own attributes one level down.
        nested: Any = next(
            (link[key] for key in ("metadata", "attributes") if isinstance(link.get(key), dict)), {}
        )
        directed = stated if isinstance(stated := link.get("directed"), bool) else None
        declared.add_link(id_of[source], id_of[target], nested | link, directed)


def _is_columns(document: dict[str, Any]) -> bool:
    """Return whether each value maps the same rows to cells, as when pandas writes a frame."""
    columns = list(document.values())
    if len(columns) < 2 or "nodes" in document:
        return False
    return all(isinstance(one, dict) and list(one) == list(columns[0]) for one in columns)


def _attributes(element: Any) -> Any:
    """Return the attributes of a node or link, which Cytoscape keeps under "data"."""
    if isinstance(element, dict) and isinstance(element.get("data"), dict):
        return {
            name: value for name, value in element.items() if name in ("id", "source", "target")
        } | element["data"]
    return element


def _hashable(name: Any) -> Any:
    if isinstance(name, dict):  # D3 replaces the ends of a link with the nodes themselves
        return next((_hashable(name[key]) for key in _ID_KEYS if key in name), None)
    return tuple(map(_hashable, name)) if isinstance(name, list) else name
