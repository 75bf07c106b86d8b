"""GraphML and GEXF, streamed through Expat. Only nodes and links are taken, so a version or an attribute
type that NetworkX's readers reject does no harm, and no tree is built."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn
from xml.parsers import expat

from gpulink.errors import InputError
from gpulink.reading.files.declared import Declared, as_count
from gpulink.reading.links import Options, RawLinks

# Whether a link is an arc, by the word that a GraphML or GEXF file gives it or the whole graph.
_IS_ARC = {"directed": True, "true": True, "1": True}
_IS_ARC |= {"undirected": False, "mutual": False, "false": False, "0": False}


class _MarkupReader:
    def __init__(self, options: Options, current_line: Callable[[], int]) -> None:
        self.declared = Declared(options)
        self._options, self._current_line = options, current_line
        self._link: tuple[bool | None, int] = None, 0  # the open link's own direction, and its line
        self._spells: list[dict[str, str]] = []  # GEXF lists the periods in which a link exists
        self._key: dict[str, str] = {}  # the attribute whose declaration is open
        self._link_defaults: dict[str, str] = {}
        self._class = "all"  # what GEXF's open list of attributes is for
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
            if tag == "edge":
                kind = attributes.get("type" if self._root == "gexf" else "directed", "")
                self._link, self._spells = (_IS_ARC.get(kind), self._current_line()), []
        elif tag in ("key", "attribute"):
            name = attributes.get("attr.name") or attributes.get("title") or attributes.get("id", "")
            self._attribute_names[attributes.get("id")] = name.lower()
            self._key = {"name": name.lower(), "for": attributes.get("for", self._class)}
        elif tag == "attributes":
            self._class = attributes.get("class", "all")
        elif tag == "default" and self._key.get("for") in ("edge", "all"):
            self._attribute, self._text = self._key["name"], []
        elif tag == "spell":
            self._spells.append(attributes)
        elif tag == "data" and self._open:
            self._attribute, self._text = (
                self._attribute_names.get(attributes.get("key"), attributes.get("key")),
                [],
            )
        elif tag == "NodeLabel" and self._open:  # yEd writes this
            self._attribute, self._text = "label", []
        elif tag == "attvalue" and self._open:
            name = self._attribute_names.get(attributes.get("for") or attributes.get("id"), "")
            first = self._open[-1].setdefault(name, attributes.get("value"))
            changes = first != attributes.get("value") and attributes.keys() & {"start", "timestamp"}
            if (
                changes
                and self._options.has_weights
                and name in ("weight", str(self._options.weight).lower())
            ):
                raise InputError(f"a link's {name} changes over time: save a row for each value instead")
        elif tag == "graph" and not self._open:
            self._graphs += 1
            if self._graphs > 1:
                raise InputError("it holds more than one graph")
            unstated = "undirected" if self._root == "gexf" else ""
            kind = attributes.get("edgedefault") or attributes.get("defaultedgetype", unstated)
            self.declared.directed = _IS_ARC.get(kind)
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
            self._close_link(self._link_defaults | self._open.pop())
        elif tag == "default" and self._attribute is not None:
            self._link_defaults[self._attribute], self._attribute = "".join(self._text).strip(), None
        elif tag in ("data", "NodeLabel") and self._attribute is not None and self._open:
            self._open[-1].setdefault(self._attribute, "".join(self._text).strip())
            self._attribute = None

    def _close_link(self, attributes: dict[str, Any]) -> None:
        source, target = attributes.get("source"), attributes.get("target")
        if not self._spells:
            self.declared.add_link(source, target, attributes, *self._link)
            return
        # With times, each spell is an event.
        spells = self._spells if "time" in self._options.asked_values else self._spells[:1]
        for spell in spells:
            self.declared.add_link(source, target, attributes | spell, *self._link)
        if self.declared.n_links:
            self.declared.n_links += len(spells) - 1


def _refuse_entity(*_: object) -> NoReturn:
    raise InputError("it declares an XML entity; entities can point to other files, and are never expanded")


def markup_links(text: str, options: Options) -> RawLinks:
    parser = expat.ParserCreate()
    reader = _MarkupReader(options, lambda: parser.CurrentLineNumber)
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
