"""Checks of what a file declares: that its links name declared nodes, and that it has as many as it says."""

from __future__ import annotations

import re
from array import array
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from gpulink.errors import InputError
from gpulink.reading.columns import as_column
from gpulink.reading.libraries import second_side
from gpulink.reading.links import Options, RawLinks
from gpulink.reading.spelling import same_name
from gpulink.reading.values.attributes import is_weight, link_between, take_attributes
from gpulink.reading.values.numbers import weight_of

_SERIAL_NUMBER = re.compile(r"n?[0-9]+(\.0)?")


def count_notes(declared: int | None, found: int) -> list[str]:
    """Return a note for the notice if the file does not hold the number of links that it declares."""
    if declared is None or declared == found:
        return []
    cause = ", so it may be cut short" if found < declared else ""
    return [f"the file declares {declared:,} link{'s' * (declared != 1)} but holds {found:,}{cause}"]


def undeclared_node(node: object, n_declared: int) -> InputError:
    return InputError(f"a link names the node {node!r:.100}, which is not among the {n_declared:,} declared")


def as_count(word: str | None) -> int | None:
    """Return the whole number that a word spells, or None."""
    return int(word) if word and word.isascii() and word.isdigit() and len(word) < 19 else None


def node_position(word: str, n_declared: int, first: int = 1) -> int:
    """Return the position, from 0, of a node in a format that numbers its nodes from `first`."""
    number = as_count(word)
    if number is None or not 0 <= number - first < n_declared:
        raise undeclared_node(word, n_declared)
    return number - first


class WrittenWeights:
    """Collects the weights of a format that writes them after the links, if the options ask for them."""

    def __init__(self, asked: bool) -> None:
        self.present = False  # Whether any weight is other than 1.
        self._asked, self._written = asked, False
        self._values = array("d")

    def add(self, word: str | None) -> None:
        """Add the next link's weight. In all these formats, a link without one weighs 1."""
        self.present = self.present or is_weight(word)
        if self._asked:
            self._written |= word is not None
            self._values.append(1 if word is None else weight_of(word))

    @property
    def values(self) -> Any:
        """The weights, or None if they were not asked for or the file has none."""
        return np.array(self._values) if self._written else None


class Declared:
    """Collects nodes and links by id, in any order. If any node is declared, every linked node must be."""

    def __init__(self, options: Options, from_text: bool = True) -> None:
        self.directed: bool | None = None  # The links' default, if the file has one.
        self.line_at: Callable[[int], int] = int  # Turns the `mark` of a link into its line.
        self.n_links: int | None = None  # the number of links that the file declares
        self._from_text = from_text
        self._position: dict[Any, int] = {}
        self._attributes: dict[int, dict[str, Any]] = {}
        self._ends = array("q")
        self._options, self._keeps_records = options, bool(options.asked_values)
        self._own_direction: dict[int, bool] = {}  # for the links that declare one
        self._weighted = False
        self._attribute_names: set[str] = set()
        self._records: list[Mapping[str, Any]] = []
        self._marks: list[int | None] = []

    def _place(self, node: Any) -> int:
        return self._position.setdefault(node, len(self._position))

    def add_node(self, node: Any, attributes: dict[str, Any]) -> None:
        if node is None or node == "":
            raise InputError(f"a node has no id: node {len(self._attributes) + 1:,}, {attributes!r:.100}")
        if self._place(node) in self._attributes:
            raise InputError(f"two nodes have the id {node!r:.100}")
        self._attributes[self._place(node)] = {
            name: attributes[name] for name in ("label", "name", "bipartite", "type") if name in attributes
        }

    def add_link(
        self,
        source: Any,
        target: Any,
        attributes: Mapping[str, Any],
        directed: bool | None = None,
        mark: int | None = None,
    ) -> None:
        """Add a link. `directed` overrides the file's default, and `mark` is its place in the text."""
        if source is None or target is None or "" in (source, target):
            raise InputError("a link lacks its source or its target")
        if directed is not None:
            self._own_direction[len(self._ends) // 2] = directed
        self._ends.extend((self._place(source), self._place(target)))
        self._weighted |= is_weight(attributes.get("weight", attributes.get("value")))
        self._attribute_names.update(attributes)
        if self._keeps_records:
            self._records.append(attributes)
            self._marks.append(mark)

    def links(self) -> RawLinks:
        if not self._position:
            raise InputError("it holds no nodes")
        if 0 < len(self._attributes) < len(self._position):
            node = next(node for node, place in self._position.items() if place not in self._attributes)
            raise undeclared_node(node, len(self._attributes))
        ends = np.array(self._ends, np.int64)
        names, notes = self._names()
        marks = second_side(self._of_each("bipartite"))
        if marks is None:
            marks = second_side(self._of_each("type"))  # igraph marks the sides with this attribute
        both_ways = np.full(len(ends) // 2, self.directed is False)
        both_ways[list(self._own_direction)] = [not directed for directed in self._own_direction.values()]
        links = RawLinks(
            ends[0::2],
            ends[1::2],
            nodes=(as_column(names),),
            second_side=marks,
            from_text=self._from_text,
            directed=bool(self.directed) or any(self._own_direction.values()),
            both_ways=both_ways,
            weighted=self._weighted,
            notes=notes + count_notes(self.n_links, len(ends) // 2),
        )

        def column(name: str) -> list[Any]:
            return [record.get(name) for record in self._records]

        def place(row: int) -> str:
            if (mark := self._marks[row]) is not None:
                return f"line {self.line_at(mark):,}"
            return link_between(names[ends[2 * row]], names[ends[2 * row + 1]])

        return take_attributes(links, self._attribute_names, column, place, self._options)

    def _names(self) -> tuple[list[Any], list[str]]:
        """Return the names and any note on them. Distinct labels replace ids that are serial numbers."""
        ids, notes = list(self._position), []
        if all(_SERIAL_NUMBER.fullmatch(str(node)) for node in ids):
            for attribute in ("name", "label"):
                labels = ["" if label is None else str(label).strip() for label in self._of_each(attribute)]
                if all(labels) and len(set(map(same_name, labels))) == len(labels):
                    as_stored = self._of_each(attribute)
                    return as_stored if all(type(label) is int for label in as_stored) else labels, []
                if any(labels):
                    notes = [f"some nodes share a {attribute} or have none, so all go by their ids"]
        return ids, notes

    def _of_each(self, attribute: str) -> list[Any]:
        return [self._attributes.get(place, {}).get(attribute) for place in range(len(self._position))]
