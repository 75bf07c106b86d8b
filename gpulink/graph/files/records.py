"""JSON: records or pairs, in a list or one a line, or the node-link form of NetworkX, D3 and Cytoscape."""

from __future__ import annotations

import json
from typing import Any

from gpulink.errors import InputError
from gpulink.graph.adapters import links_of
from gpulink.graph.files.content import damaged
from gpulink.graph.files.declared import Declared
from gpulink.graph.links import Links, Options


def json_links(text: str, options: Options) -> Links:
    with damaged("JSON"):
        lines = text.strip().split("\n")
        one_a_line = len(lines) > 1 and all(
            line.strip()[-1:] in ("}", "") and line[:1] in "{\r" for line in lines[:5]
        )
        document = [json.loads(line) for line in lines if line.strip()] if one_a_line else json.loads(text)
        if isinstance(document, list):
            return links_of(document, options)
        holder = document.get("elements", document)
        links = next((holder[key] for key in ("links", "edges") if isinstance(holder.get(key), list)), None)
        if links is None and "source" not in holder:
            raise InputError('the JSON has no list of "links" or "edges"')
        links = [holder] if links is None else [_facts(link) for link in links]
        if options.asks_for_columns or not isinstance(holder.get("nodes"), list):
            return links_of(links, options)
        declared = Declared(from_text=False)
        declared.directed = document.get("directed") is True
        for position, node in enumerate(map(_facts, holder["nodes"])):
            facts = node if isinstance(node, dict) else {"id": node}
            declared.add_node(_hashable(facts.get("id", position)), facts)
        for link in links:
            facts = link if isinstance(link, dict) else dict(zip(("source", "target"), link, strict=False))
            source, target = (
                _hashable(facts.get(end, facts.get(other)))
                for end, other in (("source", "from"), ("target", "to"))
            )
            declared.add_link(source, target, facts.get("weight"))
        return declared.links()


def _facts(element: Any) -> Any:
    """Cytoscape keeps them one level down."""
    return element["data"] if isinstance(element, dict) and isinstance(element.get("data"), dict) else element


def _hashable(name: Any) -> Any:
    return tuple(map(_hashable, name)) if isinstance(name, list) else name
