"""Neo4j's exports: the relationship files of `neo4j-admin import`, and APOC's CSV and JSON."""

from __future__ import annotations

import csv
import io
import re
from dataclasses import replace
from typing import Any

import pyarrow as pa

from gpulink.errors import InputError
from gpulink.reading.columns import to_list
from gpulink.reading.files.content import damaged
from gpulink.reading.files.declared import Declared
from gpulink.reading.files.delimited import delimited_links
from gpulink.reading.files.dialect import filled, split
from gpulink.reading.links import Options, RawLinks
from gpulink.reading.tables import Table, table_links

Record = dict[str, Any]


def neo4j_links(text: str, options: Options) -> RawLinks:
    """Read either kind of CSV."""
    first_line = re.match(r"\s*([^\r\n]*)", text)[1]  # type: ignore[index]
    separator = max(",;\t|", key=first_line.count)
    header = split(first_line, separator)
    if {"_start", "_end"} <= set(header):
        return _apoc_csv_links(text, separator, options)
    (source, source_space), (target, target_space) = (_id_column(header, end) for end in ("START", "END"))
    if options.source is not None or options.target is not None:
        return delimited_links(text, options, separator=separator)
    # Each ID space, as in :START_ID(Person), numbers its own nodes.
    two_sided = source_space != target_space
    options = replace(options, source=source, target=target, bipartite=two_sided and not options.directed)
    links = delimited_links(text, options, separator=separator)
    links.two_sided, links.directed, links.end_columns = two_sided, not two_sided, None
    return links


def _id_column(header: list[str], end: str) -> tuple[str, str | None]:
    """Return the name of the column that holds one end, and that of its ID space."""
    for name in header:
        if found := re.search(rf"(?i):{end}_ID(?:\(([^()]*+)\))?", name):
            return name, found[1]
    raise InputError(
        "this Neo4j file holds no relationships: give the one whose header has :START_ID and :END_ID"
    )


def _apoc_csv_links(text: str, separator: str, options: Options) -> RawLinks:
    """One table holds both the nodes and the relationships. Each leaves the other's columns empty."""
    nodes, relationships = [], []
    with damaged("Neo4j's CSV"):
        lines = io.StringIO(text.lstrip(), newline=None)
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        header = filled(next(rows))
        for row in rows:
            record = {name: cell for name, cell in zip(header, filled(row), strict=False) if cell}
            if record.keys() & {"_start", "_end"}:
                relationships.append({"_start": None, "_end": None, **record})
            elif record:
                nodes.append(record)
    return _graph_links(nodes, relationships, options)


def apoc_elements(document: Any) -> list[Record]:
    """Return the nodes and relationships of a JSON document that APOC wrote; of any other, nothing."""
    if isinstance(document, dict):
        groups = [document.get("nodes", []), document["rels"]] if "rels" in document else [[document]]
        document = [one for group in groups for one in (group.values() if isinstance(group, dict) else group)]
    is_apoc = all(
        isinstance(one, dict)
        and (one.get("type") == "node" or (one.get("type") == "relationship" and "start" in one))
        for one in document
    )
    return document if is_apoc else []


def apoc_json_links(elements: list[Record], options: Options) -> RawLinks:
    nodes, relationships = [], []
    for element in elements:
        properties = element.get("properties") or {}
        if element["type"] == "node":
            nodes.append({**properties, "_id": _id_of(element)})
        else:
            ends = {f"_{end}": _id_of(element.get(end)) for end in ("start", "end")}
            relationships.append({**ends, "_type": element.get("label"), **properties})
    return _graph_links(nodes, relationships, options)


def _id_of(node: Any) -> str | None:
    found = node.get("id") if isinstance(node, dict) else node
    return None if found is None else str(found)


def _graph_links(nodes: list[Record], relationships: list[Record], options: Options) -> RawLinks:
    """The relationships go through a table, so that where= can choose among them."""
    if not relationships:
        raise InputError("this Neo4j export holds no relationships")
    header = list(dict.fromkeys(name for record in relationships for name in record))

    def column(place: int) -> Any:
        cells = (record.get(header[place]) for record in relationships)
        return pa.chunked_array([[None if cell in (None, "") else str(cell) for cell in cells]], pa.string())

    table = replace(Table.of(header, column), place=lambda row: f"relationship {row + 1:,}", from_text=True)
    if options.source is not None or options.target is not None:
        return table_links(table, options)
    rows = table_links(table, replace(options, source="_start", target="_end", bipartite=False))
    declared = Declared(options.without_values())
    for node in nodes:
        declared.add_node(node.get("_id"), node)
    for source, target in zip(to_list(rows.source), to_list(rows.target), strict=True):
        declared.add_link(str(source), str(target), {})
    links = declared.links()
    return replace(
        rows,
        source=links.source,
        target=links.target,
        nodes=links.nodes,
        notes=rows.notes + links.notes,
        directed=True,
        end_columns=None,
    )
