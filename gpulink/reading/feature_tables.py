"""Reads the features of nodes from a table or a matrix, and finds the column that names the nodes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpulink.errors import InputError
from gpulink.reading.adapters import is_file, table_of
from gpulink.reading.columns import NameColumn, as_column, library_of, to_list
from gpulink.reading.feature_columns import (
    NUMBER,
    CountNodes,
    Sheet,
    as_arrow,
    checked_matrix,
    distinct_names,
    is_string,
    parse_column,
)
from gpulink.reading.foreign import reads_anywhere
from gpulink.reading.headers import words
from gpulink.reading.spelling import whole_numbers

MATRIX_NAME = "features"  # A sparse matrix counts as one column of this name.
KEY_WORDS = {"id", "node", "vertex", "name", "key"}
MOST_TRIED_KEYS = 20


@dataclass
class RawFeatures:
    """Features in the order of the input's rows."""

    n_rows: int
    keys: NameColumn | None = None  # Each row's node. Without them, row i is node i.
    numbers: list[tuple[list[str], np.ndarray]] = field(default_factory=list)  # Blocks of named columns.
    labels: dict[str, Any] = field(default_factory=dict)  # A sparse matrix for each column.
    spellings: dict[str, np.ndarray] = field(default_factory=dict)  # Those matrices' labels, if known.
    notes: list[str] = field(default_factory=list)


@reads_anywhere
def read_features(data: Any, count_nodes: CountNodes, prefix: str = "") -> RawFeatures:
    """Read a file, a table or a matrix. The names of a matrix's columns start with `prefix`."""
    data = node_table(data, count_nodes)
    if isinstance(data, Sheet):
        return _from_sheet(data, count_nodes)
    matrix = checked_matrix(data)
    raw = RawFeatures(matrix.shape[0])
    if isinstance(matrix, np.ndarray):
        raw.numbers.append(([f"{prefix}feature {place}" for place in range(matrix.shape[1])], matrix))
    else:
        raw.labels[prefix + MATRIX_NAME] = matrix
    return raw


def node_table(data: Any, count_nodes: CountNodes) -> Any:
    """Return the `Sheet` of a file or a table. Anything else, such as a matrix, is returned as it is read."""
    if is_file(data):
        from gpulink.reading.files.features import feature_file

        data = feature_file(data, count_nodes)
    return data if isinstance(data, Sheet) else _sheet(data) or data


def _sheet(data: Any) -> Sheet | None:
    """Return the columns of a table, or None for anything else."""
    if library_of(data) == "cudf":
        data = data.to_pandas()
    if isinstance(data, Mapping) and not hasattr(data, "tocsr"):
        if data and all(isinstance(row, Mapping) for row in data.values()):  # Each node's attributes.
            names = list(dict.fromkeys(name for row in data.values() for name in row))
            columns = [as_arrow([row.get(name) for row in data.values()]) for name in names]
            return Sheet(list(map(str, names)), columns, index=_named_index(list(data)))
        if not all(hasattr(column, "__len__") and not isinstance(column, str) for column in data.values()):
            raise InputError("a dict must map column names to columns, or nodes to dicts of their features")
        return Sheet(list(map(str, data)), list(map(as_arrow, data.values())))
    if library_of(data) == "pandas" and hasattr(data, "to_frame"):
        data = data.to_frame("feature" if data.name is None else data.name)
    if (table := table_of(data)) is None or table.header is None:
        return None
    index = data.index if library_of(data) == "pandas" else None
    return Sheet(table.header, list(map(as_arrow, table.read(range(table.width)))), index=index)


def _named_index(keys: list[Any]) -> Any:
    import pandas as pd

    return pd.Index(keys, name="node", tupleize_cols=False)


def _from_sheet(sheet: Sheet, count_nodes: CountNodes) -> RawFeatures:
    lengths = sorted({len(column) for column in sheet.columns})
    if len(lengths) > 1:
        raise InputError(f"its columns differ in length, from {lengths[0]:,} to {lengths[-1]:,}")
    if not any(lengths):
        raise InputError("it has no rows" if lengths else "it has no column of features")
    names, raw = distinct_names(sheet.names), RawFeatures(lengths[0])
    key = key_column(sheet, count_nodes)
    if key is not None:
        raw.keys = as_column(sheet.columns[key])
        if not _is_key_name(sheet.names[key]) and (key or not is_string(sheet.columns[key])):
            raw.notes.append(f"the column {names[key]} was taken to name the nodes")
    elif sheet.index is not None and not _counts_rows(sheet.index):
        raw.keys = as_column(sheet.index)
    for place, (name, column) in enumerate(zip(names, sheet.columns, strict=True)):
        if place == key:
            continue
        values = parse_column(name, column)
        if not isinstance(values, np.ndarray):
            raw.labels[name], raw.spellings[name] = values
        elif values.ndim == 1:
            raw.numbers.append(([name], values[:, None]))
        else:
            raw.numbers.append(([f"{name} {at}" for at in range(values.shape[1])], values))
    if not (raw.numbers or raw.labels):
        raise InputError(f"it has no column of features, only {names[0]}, which names the nodes")
    return raw


def _counts_rows(index: Any) -> bool:
    """Return whether an index is the one that pandas gives to a frame which has none."""
    is_plain = index.name is None and index.dtype.kind in "iu"
    return is_plain and np.array_equal(index, np.arange(len(index)))


def _is_key_name(name: str) -> bool:
    return not name or bool(KEY_WORDS.intersection(words(name)[-1:]))


def key_column(sheet: Sheet, count_nodes: CountNodes) -> int | None:
    """Return the column that names the nodes, or None if the index or the order of the rows does.

    Small integers, such as ages, can be nodes by chance. So a column of integers is tried only if its name
    says that it is the key, or if it comes first and most of its values differ.
    """
    index = sheet.index
    is_chosen_index = index is not None and (index.name is not None or index.dtype.kind not in "iu")
    if is_chosen_index and count_nodes(as_column(index)):
        return None
    tried = []
    for place, (name, column) in enumerate(zip(sheet.names[:MOST_TRIED_KEYS], sheet.columns, strict=False)):
        kind = _kind_of_names(column, sheet.from_text)
        comes_first = place == 0 and name != "0" and (index is None or _counts_rows(index) or kind == "text")
        if kind and (_is_key_name(name) or (comes_first and 2 * len(column.unique()) > len(column))):
            tried.append((place, True))
        elif kind == "text":
            tried.append((place, False))
    counts = [count_nodes(as_column(sheet.columns[place].drop_null())) for place, _ in tried]
    if any(counts):
        return tried[int(np.argmax(counts))][0]
    return next((place for place, is_likely in tried if is_likely and not is_chosen_index), None)


def _kind_of_names(column: Any, from_text: bool) -> str | None:
    """Return "integer" or "text" if the column's values could be names of nodes."""
    column = column.drop_null()
    column = column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
    if len(column) == 0 or not (is_string(column) or pa.types.is_integer(column.type)):
        return None
    if not is_string(column):
        return "integer"
    if not from_text or not pc.all(pc.match_substring_regex(column[:1000], f"{NUMBER}|^NA$")).as_py():
        return "text"
    return "integer" if whole_numbers(pa.chunked_array([column])) else None


def key_of_row(raw: RawFeatures, row: int) -> Any:
    return row if raw.keys is None else to_list(raw.keys[row : row + 1])[0]
