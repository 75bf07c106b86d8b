"""GML. NetworkX's reader refuses repeated links and anything but ASCII, which real files have."""

from __future__ import annotations

import html
import re

from gpulink.errors import InputError
from gpulink.reading.files.declared import Declared
from gpulink.reading.links import Options, RawLinks

# `]`, a comment, or a key with its value or its `[`; anything else lands in the last group.
_ITEM = re.compile(r'\s*+(?:(\])|#[^\r\n]*+|([A-Za-z_][\w.-]*+)\s*+(?:(\[)|"([^"]*+)"|([^\s\[\]"]++))|(\S))')
DEEPEST = 100


def gml_links(text: str, options: Options) -> RawLinks:
    declared, graphs = Declared(), 0
    path: list[str] = []
    facts: dict[str, str] = {}
    item = None
    try:
        for item in _ITEM.finditer(text.rstrip()):
            closing, key, opening, quoted, bare, stray = item.groups()
            if opening:
                path.append(key.lower())
                graphs += path == ["graph"]
                if len(path) > DEEPEST or graphs > 1:
                    raise InputError("it holds more than one graph" if graphs > 1 else "lists nest too deep")
                if len(path) == 2:
                    facts = {}
            elif key and len(path) == 2:
                facts[key.lower()] = bare or html.unescape(quoted)
            elif key == "directed" and path == ["graph"]:
                declared.directed = bare == "1"
            elif closing and path:
                if path == ["graph", "edge"]:
                    declared.add_link(
                        facts.get("source"), facts.get("target"), facts.get("weight", facts.get("value"))
                    )
                elif path == ["graph", "node"]:
                    declared.add_node(facts.get("id"), facts)
                path.pop()
            elif closing or stray:
                raise InputError(f"{closing or stray!r} is out of place in GML")
        if path:
            raise InputError(f"the file ends inside `{path[-1]:.50} [`")
    except ValueError as error:
        line = len(re.findall(r"\r\n?|\n", text[: item.end() if item else 0])) + 1
        raise InputError(f"line {line:,}: {error}") from None
    return declared.links()
