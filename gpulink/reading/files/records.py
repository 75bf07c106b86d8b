"""JSON: records or pairs, in a list or one a line, or the node-link form of NetworkX, D3 and Cytoscape."""

from __future__ import annotations

import json
from typing import Any

from gpulink.errors import InputError
from gpulink.reading.adapters import links_of
from gpulink.reading.files.content import damaged
from gpulink.reading.files.declared import Declared
from gpulink.reading.links import Options, RawLinks
from gpulink.reading.tables import Table, table_links


def json_links(text: str, options: Options) -> RawLinks:
    with damaged("JSON"):
        lines = text.strip().split("\n")
        one_a_line = len(lines) > 1 and all(
            line.strip()[-1:] in ("}", "") and line[:1] in "{\r" for line in lines[:5]
        )
        document = [json.loads(line) for line in lines if line.strip()] if one_a_line else json.loads(text)
        if isinstance(document, list):
            return links_of(document, options)
        if _is_columns(document):
            columns = [list(column.values()) for column in document.values()]
            return table_links(Table.of(list(document), columns.__getitem__), options)
        holder = document.get("elements", document)
        links = next((holder[key] for key in ("links", "edges") if isinstance(holder.get(key), list)), None)
        if links is None and "source" not in holder:
            raise InputError('the JSON has no list of "links" or "edges"')
        links = [holder] if links is None else [_facts(link) for link in links]
        if options.asks_for_columns or not isinstance(holder.get("nodes"), list):
            return links_of(links, options)
        declared = _node_link(list(map(_facts, holder["nodes"])), links)
        declared.directed = document.get("directed") is True
        return declared.links()


def _node_link(nodes: list[Any], links: list[Any]) -> Declared:
    nodes = [node if isinstance(node, dict) else {"id": node} for node in nodes]
    links = [
        link if isinstance(link, dict) else dict(zip(("source", "target"), link, strict=False))
        for link in links
    ]
    sources, targets = (
        [_hashable(link.get(end, link.get(other))) for link in links]
        for end, other in (("source", "from"), ("target", "to"))
    )
    # Links point to a node's id, key or name or, in D3, to its position in the list.
    ends, positions = {*sources, *targets}, list(range(len(nodes)))
    spellings = [[_hashable(node.get(key)) for node in nodes] for key in ("id", "key", "name")]
    usable = [ids for ids in spellings if None not in ids]
    ids = next((ids for ids in usable if ends & set(ids)), usable[0] if usable else positions)
    if ends and not ends & set(ids) and ends <= set(positions):
        nodes, ids = [{"name": name, **node} for name, node in zip(ids, nodes, strict=True)], positions
    declared = Declared(from_text=False)
    for name, node in zip(ids, nodes, strict=True):
        declared.add_node(name, node)
    for source, target, link in zip(sources, targets, links, strict=True):
        declared.add_link(source, target, link.get("weight"))
    return declared


def _is_columns(document: dict[str, Any]) -> bool:
    """As pandas writes a frame by default: each column maps the same rows to values."""
    columns = list(document.values())
    return len(columns) > 1 and all(
        isinstance(one, dict) and list(one) == list(columns[0]) for one in columns
    )


def _facts(element: Any) -> Any:
    """Cytoscape keeps them one level down."""
    return element["data"] if isinstance(element, dict) and isinstance(element.get("data"), dict) else element


def _hashable(name: Any) -> Any:
    return tuple(map(_hashable, name)) if isinstance(name, list) else name
