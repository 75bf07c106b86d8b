"""Reads pairs by their nodes' names, or a list of pairs for each test link, from any form that holds them."""

from __future__ import annotations

import io
import os
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gpulink.errors import InputError
from gpulink.graph import Graph
from gpulink.graph.pairs import name_columns
from gpulink.reading.adapters import is_file, table_of
from gpulink.reading.columns import NameColumn, as_column, from_tensor, is_array, library_of
from gpulink.reading.foreign import at_hand
from gpulink.text import printable

Names = tuple[NameColumn, NameColumn]

# A table of lists has these columns for the test link, beside source and target for its negative.
LINK_COLUMNS = {"source": "test_source", "target": "test_target"}


class NamedPairs(NamedTuple):
    """Pairs by name. Lists of negatives have either the length of each list, or each pair's test link."""

    ends: Names
    lengths: np.ndarray | None = None
    links: Names | None = None


def read_pairs(graph: Graph, data: Any, option: str) -> NamedPairs:
    if is_file(data):
        return _read_file(graph, data, option)
    data = from_tensor(data) if library_of(data) == "torch" else at_hand(data)
    if is_array(data) and data.ndim == 3:
        if data.shape[2] != 2 or data.size == 0:
            raise InputError(f"{option} has the shape {data.shape}; lists of negatives are (links, k, 2)")
        return NamedPairs(name_columns(graph, data.reshape(-1, 2)), np.full(len(data), data.shape[1]))
    if _is_list_of_lists(graph, data):
        if not all(hasattr(one, "__len__") and len(one) for one in data):
            raise InputError(f"each list of {option} needs at least one pair")
        pairs = np.concatenate(data) if isinstance(data[0], np.ndarray) else [p for one in data for p in one]
        return NamedPairs(name_columns(graph, pairs), np.array([len(one) for one in data]))
    if (table := table_of(data)) is not None and LINK_COLUMNS["source"] in (table.header or ()):
        return _table_of_lists(graph, lambda: data)
    return NamedPairs(name_columns(graph, data))


def _is_list_of_lists(graph: Graph, data: Any) -> bool:
    def is_sequence(value: Any) -> bool:
        return isinstance(value, list | tuple | np.ndarray) and len(value) > 0

    if not (isinstance(data, list) and data and is_sequence(data[0]) and is_sequence(first := data[0][0])):
        return False
    if not isinstance(first, tuple) or any(len(one) != 2 for one in data if is_sequence(one)):
        return True
    # Nodes may be tuples themselves, as on a grid, and then two of them are a pair.
    ends = as_column([end for one in data if is_sequence(one) for end in one])
    return not bool((graph.names.find(ends, 0, graph.backend) < graph.n_nodes).any())


def _table_of_lists(graph: Graph, table: Callable[[], Any], **reading: Any) -> NamedPairs:
    """Read a row for each negative. The table is read twice, so `table()` must give it afresh."""
    links = name_columns(graph, table(), **LINK_COLUMNS, **reading)
    return NamedPairs(name_columns(graph, table(), source="source", target="target", **reading), links=links)


def _read_file(graph: Graph, file: Any, option: str) -> NamedPairs:
    """Read pairs or lists from a file. "FILE:NAME" chooses an array, a sheet or a member of an archive."""
    from gpulink.reading.files.binary import numpy_arrays
    from gpulink.reading.files.content import damaged, load
    from gpulink.reading.files.recognition import binary_format

    reading = {}
    if not hasattr(file, "read") and file != "-" and not os.path.exists(os.path.expanduser(file)):
        file, colon, part = os.fspath(whole := file).rpartition(":")
        if not (colon and os.path.isfile(os.path.expanduser(file))):
            return NamedPairs(name_columns(graph, whole))  # This is a built-in example, or an error.
        reading = {"part": part}
    try:
        content = load(file, reading.get("part"))
        with damaged("a NumPy file"):
            array = (
                _chosen(numpy_arrays(content), content.part) if binary_format(content) == "numpy" else None
            )
    except InputError as error:
        raise InputError(printable(f"{option}: {error}")) from None
    if array is not None:
        return read_pairs(graph, array, option)

    def again() -> Any:
        stream = io.BytesIO(content.data)
        stream.name = content.name
        return stream

    reading = {} if content.part is None else {"part": content.part}
    is_mentioned = LINK_COLUMNS["source"].encode() in content.data
    if is_mentioned or binary_format(content) == "excel":  # A workbook's cells are compressed.
        try:
            return _table_of_lists(graph, again, **reading)
        except InputError as error:
            if is_mentioned or "no column" not in str(error):
                raise
    return NamedPairs(name_columns(graph, again(), **reading))


def _chosen(arrays: Any, part: str | None) -> Any:
    """Return the array of a NumPy file that holds the pairs, or None to leave that to the usual reader."""
    from gpulink.reading.files.binary import is_named_for_links
    from gpulink.reading.files.content import choose_part

    if not isinstance(arrays, dict):
        return arrays if is_array(arrays) else None
    tables = [name for name, array in arrays.items() if array.ndim > 1]
    if part is None and len(tables) > 1 and sum(map(is_named_for_links, tables)) != 1:
        raise InputError(f"it holds several arrays ({', '.join(tables[:20]):.500}): choose one, as FILE:NAME")
    return arrays[choose_part(tables, part, "array", is_named_for_links)] if tables else None
