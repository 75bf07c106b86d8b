"""GML. NetworkX's reader refuses repeated links and anything but ASCII, which real files have."""

from __future__ import annotations

import html
import re
from functools import partial

from gpulink.errors import InputError
from gpulink.reading.files.by_line import line_number
from gpulink.reading.files.declared import Declared
from gpulink.reading.links import Options, RawLinks

# An item is `]`, a comment, or a key with its value or its `[`. The last group catches anything else.
_ITEM = re.compile(r'\s*+(?:(\])|#[^\r\n]*+|([A-Za-z_][\w.-]*+)\s*+(?:(\[)|"([^"]*+)"|([^\s\[\]"]++))|(\S))')
DEEPEST = 100


def gml_links(text: str, options: Options) -> RawLinks:
    declared, graphs = Declared(options), 0
    declared.directed, declared.line_at = False, partial(line_number, text)
    path: list[str] = []
    attributes: dict[str, str] = {}
    item, opened_at = None, 0
    try:
        for item in _ITEM.finditer(text.rstrip()):
            closing, key, opening, quoted, bare, stray = item.groups()
            if opening:
                path.append(key.lower())
                graphs += path == ["graph"]
                if len(path) > DEEPEST or graphs > 1:
                    raise InputError("it holds more than one graph" if graphs > 1 else "lists nest too deep")
                if len(path) == 2:
                    attributes, opened_at = {}, item.end()
            elif key and len(path) == 2:
                attributes[key.lower()] = bare or html.unescape(quoted)
            elif key == "directed" and path == ["graph"]:
                declared.directed = bare == "1"
            elif closing and path:
                if path == ["graph", "edge"]:
                    directed = {"0": False, "1": True}.get(attributes.get("directed", ""))  # Gephi's form
                    ends = attributes.get("source"), attributes.get("target")
                    declared.add_link(*ends, attributes, directed, opened_at)
                elif path == ["graph", "node"]:
                    declared.add_node(attributes.get("id"), attributes)
                path.pop()
            elif closing or stray:
                raise InputError(f"{closing or stray!r} is out of place in GML")
        if path:
            raise InputError(f"the file ends inside `{path[-1]:.50} [`")
    except ValueError as error:
        line = line_number(text, item.end() if item else 0)
        raise InputError(f"line {line:,}: {error}") from None
    return declared.links()
