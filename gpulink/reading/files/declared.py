"""Formats that declare each node, then link them by id: what GML, GraphML, GEXF and JSON share."""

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


class Declared:
    """Collects nodes and links in any order. A node that only a link mentions is a node too."""

    def __init__(self, from_text: bool = True) -> None:
        self.directed = self.weighted = False
        self._from_text = from_text
        self._position: dict[Any, int] = {}
        self._facts: dict[int, dict[str, Any]] = {}
        self._ends = array("q")

    def _place(self, node: Any) -> int:
        return self._position.setdefault(node, len(self._position))

    def add_node(self, node: Any, facts: dict[str, Any]) -> None:
        if node is None or node == "":
            raise InputError("a node has no id")
        if self._place(node) in self._facts:
            raise InputError(f"two nodes have the id {node!r:.100}")
        self._facts[self._place(node)] = {
            name: facts[name] for name in ("label", "name", "bipartite", "type") if name in facts
        }

    def add_link(self, source: Any, target: Any, weight: Any = None) -> None:
        if source is None or target is None or "" in (source, target):
            raise InputError("a link lacks its source or its target")
        self._ends.extend((self._place(source), self._place(target)))
        self.weighted |= weight not in (None, 1, "1", "1.0")

    def links(self) -> RawLinks:
        if not self._position:
            raise InputError("it holds no nodes")
        ends = np.array(self._ends, np.int64)
        notes: list[str] = []
        names: list[Any] = list(self._position)
        # Labels are the names where ids only number the nodes.
        if all(_SERIAL_NUMBER.fullmatch(str(node)) for node in names):
            for fact in ("name", "label"):
                labels = [
                    None if label in (None, "") else str(label).strip() for label in self._of_each(fact)
                ]
                if all(labels) and len(set(map(same_name, labels))) == len(labels):
                    names, notes = labels, []
                    break
                if any(labels):
                    notes = [f"some nodes share a {fact} or have none, so all go by their ids"]
        marks = second_side(self._of_each("bipartite"))
        if marks is None:
            marks = second_side(self._of_each("type"))  # igraph's mark
        return RawLinks(
            ends[0::2],
            ends[1::2],
            nodes=(as_column(names),),
            second_side=marks,
            from_text=self._from_text,
            directed=self.directed,
            weighted=self.weighted,
            notes=notes,
        )

    def _of_each(self, fact: str) -> list[Any]:
        return [self._facts.get(place, {}).get(fact) for place in range(len(self._position))]
