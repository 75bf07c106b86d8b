"""Checks of what a file declares: that its links name declared nodes, and that it has as many as it says."""

from __future__ import annotations

import re
from array import array
from typing import Any

import numpy as np

from gpulink.errors import InputError
from gpulink.reading.columns import as_column
from gpulink.reading.libraries import second_side
from gpulink.reading.links import RawLinks
from gpulink.reading.spelling import same_name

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


def is_weight(value: object) -> bool:
    """Return whether a link's value says more than that the link exists."""
    return value not in (None, "", 1, "1", "1.0")


class Declared:
    """Collects nodes and links by id, in any order. If any node is declared, every linked node must be."""

    def __init__(self, from_text: bool = True) -> None:
        self.directed = self.weighted = False
        self.n_links: int | None = None  # the number of links that the file declares
        self._from_text = from_text
        self._position: dict[Any, int] = {}
        self._attributes: dict[int, dict[str, Any]] = {}
        self._ends = array("q")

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

    def add_link(self, source: Any, target: Any, weight: Any = None) -> None:
        if source is None or target is None or "" in (source, target):
            raise InputError("a link lacks its source or its target")
        self._ends.extend((self._place(source), self._place(target)))
        self.weighted |= is_weight(weight)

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
        return RawLinks(
            ends[0::2],
            ends[1::2],
            nodes=(as_column(names),),
            second_side=marks,
            from_text=self._from_text,
            directed=self.directed,
            weighted=self.weighted,
            notes=notes + count_notes(self.n_links, len(ends) // 2),
        )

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
