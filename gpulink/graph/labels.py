"""Readable names for a graph's nodes, which are shown beside or in place of the names that identify them."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpulink.device import Array, get_device
from gpulink.errors import InputError, notice
from gpulink.graph.joining_features import NodeCounter, blamed_on, no_node_named
from gpulink.graph.node_names import NodeNames
from gpulink.reading.columns import as_text, on_host
from gpulink.reading.label_tables import RawLabels, read_labels
from gpulink.text import counted, printable

ONE_EACH = "give one for each side, as labels=(first, second) or with --labels twice; either may be empty"


class Labels:
    """A label for every node. A node that was given none is labelled with its own name."""

    def __init__(self, names: NodeNames, given: Any, column: str | None = None) -> None:
        """`given` is a file, a table, a mapping, or on a graph with two sides one of those for each."""
        self._first_side = names.first_side
        sides = range(len(names.sides))
        self._names = _joined([as_text(names.whole_side(side)) for side in sides])
        if isinstance(given, tuple | list) and len(given) == 2 and any(one is not None for one in given):
            if not names.first_side:
                raise InputError(
                    "labels has two parts, but the graph has one side: give one table or mapping"
                )
            tables = [(one, [side]) for side, one in enumerate(given) if one is not None]
        elif names.first_side and not names.disjoint:
            raise InputError(f"the graph's two sides share names, so one table cannot label them: {ONE_EACH}")
        else:
            tables = [(given, list(sides))]
        nodes, texts, n_meant = [], [], 0
        for source, of_sides in tables:
            with blamed_on(source, "labels"):
                lists = tuple(names.sides[side] for side in of_sides)
                raw = read_labels(source, NodeCounter(lists), column)
                ids, text = _matched(names, of_sides, raw)
            nodes.append(ids)
            texts.append(text)
            n_meant += sum(map(len, lists))
            for note in raw.notes:
                notice(printable(note))
        labelled, text = _one_for_each_node(np.concatenate(nodes), _joined(texts))
        if labelled.size < n_meant:
            notice(f"there is no label for {n_meant - labelled.size:,} of the {n_meant:,} nodes")
        rows = np.arange(len(names))
        rows[labelled] = len(names) + np.arange(labelled.size)
        self._text = _joined([self._names, text]).take(rows)

    def of(self, ids: Array) -> pa.Array:
        return self._text.take(on_host(ids))

    def distinct(self, ids: Array) -> pa.Array:
        """Return labels that can stand alone: one that nodes of a side share is followed by the name."""
        ids = on_host(ids)
        labels, names = self._text.take(ids), self._names.take(ids)
        opening, closing, nothing = (pa.scalar(text, labels.type) for text in (" (", ")", ""))
        both = pc.binary_join_element_wise(labels, opening, names, closing, nothing)
        return pc.if_else(pc.and_(self._is_shared[ids], pc.not_equal(labels, names)), both, labels)

    @cached_property
    def _is_shared(self) -> np.ndarray:
        codes = 2 * self._text.dictionary_encode().indices.to_numpy().astype(np.int64)
        codes[: self._first_side] += 1
        return np.bincount(codes)[codes] > 1


def labels_of(names: NodeNames, given: Any, column: str | None) -> Labels | None:
    """Return the labels that a call's options `labels` and `label_column` ask for."""
    if given is None and column is not None:
        raise InputError("label_column names a column of labels, which were not given")
    return given if given is None or isinstance(given, Labels) else Labels(names, given, column)


def _joined(columns: list[Any]) -> pa.Array:
    chunks = [chunk for column in columns for chunk in getattr(column, "chunks", [column])]
    return pa.concat_arrays([chunk.cast(pa.large_string()) for chunk in chunks])


def _matched(names: NodeNames, sides: list[int], raw: RawLabels) -> tuple[np.ndarray, pa.Array]:
    """Return the node and the label of each row that has both."""
    if len(raw.text) == 0:
        raise InputError("it has no rows")
    ids = np.full(len(raw.text), -1)
    for side in sides:
        found = names.sides[side].find(on_host(raw.keys), get_device("cpu"))
        ids = np.where(found < len(names.sides[side]), found + side * names.first_side, ids)
    if ids.max() < 0:
        raise no_node_named(raw.keys, names.whole_side(sides[0]))
    usable = (ids >= 0) & np.asarray(raw.text.is_valid())
    return ids[usable], raw.text.filter(usable)


def _one_for_each_node(ids: np.ndarray, text: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """Join the different labels of a node in sorted order, so that the order of the rows changes nothing."""
    if np.bincount(ids).max(initial=0) <= 1:
        return ids, text
    rows = pa.table({"node": ids, "label": text}).group_by(["node", "label"]).aggregate([])
    by_node = rows.sort_by("label").group_by("node", use_threads=False).aggregate([("label", "list")])
    lists = by_node["label_list"].combine_chunks()
    if several := int((lists.value_lengths().to_numpy() > 1).sum()):
        notice(f"the labels give {counted(several, 'node')} more than one, which are joined as in a|b")
    return by_node["node"].to_numpy(), pc.binary_join(lists, pa.scalar("|", text.type))
