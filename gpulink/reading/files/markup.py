"""GraphML and GEXF, streamed through Expat. Only nodes and links are taken, so a version or an attribute
type that NetworkX's readers reject does no harm, and no tree is built."""

from __future__ import annotations

from typing import Any, NoReturn
from xml.parsers import expat

from gpulink.errors import InputError
from gpulink.reading.files.declared import Declared, as_count
from gpulink.reading.links import Options, RawLinks


class _MarkupReader:
    def __init__(self) -> None:
        self.declared = Declared()
        self._root: str | None = None
        self._graphs = 0
        self._open: list[dict[str, Any]] = []  # the attributes of each node or link that is still open
        self._attribute_names: dict[str | None, str] = {}
        self._attribute: str | None = None  # the attribute whose text is being read
        self._text: list[str] = []

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        if self._root is None:
            self._root = tag
            if tag not in ("graphml", "gexf"):
                raise InputError(f"it is XML or HTML (<{tag:.40}>), but neither GraphML nor GEXF")
        if tag in ("node", "edge"):
            self._open.append(attributes)
        elif tag in ("key", "attribute"):
            name = attributes.get("attr.name") or attributes.get("title") or attributes.get("id", "")
            self._attribute_names[attributes.get("id")] = name.lower()
        elif tag == "data" and self._open:
            self._attribute, self._text = (
                self._attribute_names.get(attributes.get("key"), attributes.get("key")),
                [],
            )
        elif tag == "NodeLabel" and self._open:  # yEd writes this
            self._attribute, self._text = "label", []
        elif tag == "attvalue" and self._open:
            name = self._attribute_names.get(attributes.get("for") or attributes.get("id"), "")
            self._open[-1].setdefault(name, attributes.get("value"))
        elif tag == "graph" and not self._open:
            self._graphs += 1
            if self._graphs > 1:
                raise InputError("it holds more than one graph")
            self.declared.directed = "directed" in (
                attributes.get("edgedefault"),
                attributes.get("defaultedgetype"),
            )
            self.declared.n_links = as_count(attributes.get("parse.edges"))
        elif tag == "edges" and not self._open:  # GEXF
            self.declared.n_links = as_count(attributes.get("count"))
        elif tag == "hyperedge":
            raise InputError("it has hyperedges, and a link joins two nodes")

    def text(self, text: str) -> None:
        if self._attribute is not None:
            self._text.append(text)

    def end(self, tag: str) -> None:
        tag = tag.rpartition(":")[2]
        if tag == "node":
            attributes = self._open.pop()
            self.declared.add_node(attributes.get("id"), attributes)
        elif tag == "edge":
            attributes = self._open.pop()
            self.declared.add_link(
                attributes.get("source"), attributes.get("target"), attributes.get("weight")
            )
        elif tag in ("data", "NodeLabel") and self._attribute is not None and self._open:
            self._open[-1].setdefault(self._attribute, "".join(self._text).strip())
            self._attribute = None


def _refuse_entity(*_: object) -> NoReturn:
    raise InputError("it declares an XML entity; entities can point to other files, and are never expanded")


def markup_links(text: str, options: Options) -> RawLinks:
    reader, parser = _MarkupReader(), expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = reader.start, reader.end
    parser.CharacterDataHandler, parser.EntityDeclHandler = reader.text, _refuse_entity
    try:
        parser.Parse(text.lstrip(), True)
    except expat.ExpatError as error:
        raise InputError(f"it is not well-formed XML: {error}") from None
    except InputError as error:
        raise InputError(f"line {parser.CurrentLineNumber:,}: {error}") from None
    return reader.declared.links()
