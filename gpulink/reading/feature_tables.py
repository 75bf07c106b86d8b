"""Reads the features of nodes from a table or a matrix."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gpulink.errors import InputError
from gpulink.reading.adapters import is_file, table_of
from gpulink.reading.columns import NameColumn, as_column, library_of, to_list
from gpulink.reading.feature_columns import (
    CountNodes,
    Sheet,
    as_arrow,
    distinct_names,
    is_string,
    parse_column,
)
from gpulink.reading.feature_matrices import checked_matrix, refuse_column_of_ids
from gpulink.reading.foreign import reads_anywhere
from gpulink.reading.key_columns import (
    count_row_numbers,
    is_default_index,
    is_key_name,
    key_column,
)

MATRIX_NAME = "features"  # A sparse matrix counts as one column of this name.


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
        refuse_column_of_ids(matrix, count_nodes)
        raw.numbers.append(([f"{prefix}feature {place}" for place in range(matrix.shape[1])], matrix))
    else:
        raw.labels[prefix + MATRIX_NAME] = matrix
    return raw


def node_table(data: Any, count_nodes: CountNodes) -> Any:
    """Return the `Sheet` of a file or a table. Anything else, such as a matrix, is returned as it is read."""
    if is_file(data):
        from gpulink.reading.files.features import feature_file

        data = feature_file(data, count_nodes)
    return data if isinstance(data, Sheet) else _sheet(data, count_nodes) or data


def _sheet(data: Any, count_nodes: CountNodes) -> Sheet | None:
    """Return the columns of a table, or None for anything else."""
    if library_of(data) == "cudf":
        data = data.to_pandas()
    if isinstance(data, list) and data and all(isinstance(row, Mapping) for row in data):
        return _of_rows(data)
    if isinstance(data, Mapping) and not hasattr(data, "tocsr"):
        if data and all(isinstance(row, Mapping) for row in data.values()):  # Each node's attributes.
            return _of_rows(list(data.values()))._replace(index=_named_index(list(data)))
        if data and 2 * count_nodes(as_column(list(data))) >= max(count_nodes.n_nodes, 1):
            return Sheet(["feature"], [as_arrow(list(data.values()))], index=_named_index(list(data)))
        if not all(hasattr(column, "__len__") and not isinstance(column, str) for column in data.values()):
            raise InputError("a dict must map column names to columns, or nodes to their features")
        return Sheet(list(map(str, data)), list(map(as_arrow, data.values())))
    if library_of(data) == "pandas" and hasattr(data, "to_frame"):
        data = data.to_frame("feature" if data.name is None else data.name)
    if (table := table_of(data)) is None or table.header is None:
        return None
    index = data.index if library_of(data) == "pandas" else None
    return Sheet(table.header, list(map(as_arrow, table.read(range(table.width)))), index=index)


def _of_rows(rows: list[Mapping[Any, Any]]) -> Sheet:
    names = list(dict.fromkeys(name for row in rows for name in row))
    return Sheet(list(map(str, names)), [as_arrow([row.get(name) for row in rows]) for name in names])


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
    key, first = key_column(sheet, count_nodes), count_row_numbers(sheet)
    if key is not None:
        raw.keys = as_column(sheet.columns[key])
        if sheet.names[key] and not is_key_name(names[key]) and (key or not is_string(sheet.columns[key])):
            raw.notes.append(f"the column {names[key]} was taken to name the nodes")
    elif sheet.index is not None and not is_default_index(sheet.index):
        raw.keys = as_column(sheet.index)
    for place, (name, column) in enumerate(zip(names, sheet.columns, strict=True)):
        if place == key or place < first:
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


def key_of_row(raw: RawFeatures, row: int) -> Any:
    return row if raw.keys is None else to_list(raw.keys[row : row + 1])[0]
