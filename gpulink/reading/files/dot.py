"""Graphviz's DOT, parsed by Graphviz itself through PyGraphviz."""

from __future__ import annotations

import re

from gpulink.errors import InputError
from gpulink.reading.files.declared import Declared
from gpulink.reading.files.extras import import_extra
from gpulink.reading.links import Options, RawLinks

# Graphviz stops after the first graph, and returns part of a graph if its parser runs out of stack. So this
# node is put before the file's last brace: if the graph has it, then all of the file was read.
_END_MARK = "gpulink_end_of_file"
_LAST_BRACE = re.compile(r"\}(?:[\s;\x1a]|(?://|#)[^\r\n]*+|/\*(?s:.*?)\*/)*+\Z")
_LONGEST_ENDING = 1 << 15


def dot_links(text: str, options: Options) -> RawLinks:
    pygraphviz = import_extra("pygraphviz", "Graphviz DOT")
    last_brace = _LAST_BRACE.search(text, max(0, len(text) - _LONGEST_ENDING))
    if last_brace is None:
        raise InputError("a DOT file ends with `}`, and this one does not")
    graph = pygraphviz.AGraph()
    try:
        graph.from_string(f"{text[: last_brace.start()]}\n{_END_MARK}}}\n")
    except pygraphviz.DotError:
        raise InputError("Graphviz cannot parse it as DOT") from None
    if not graph.has_node(_END_MARK):
        raise InputError("it holds more than one graph, or a DOT statement too long for Graphviz")
    graph.delete_node(_END_MARK)
    declared = Declared(options)
    declared.directed = graph.is_directed()
    for node in graph.nodes_iter():
        label = node.attr.get("label")
        declared.add_node(str(node), {**node.attr, "label": None if label == r"\N" else label})
    for link in graph.edges_iter():
        declared.add_link(str(link[0]), str(link[1]), dict(link.attr.items()))
    return declared.links()
