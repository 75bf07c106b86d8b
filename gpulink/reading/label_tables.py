"""Reads readable names for nodes from a table or a mapping, and finds the column that holds them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpulink.errors import InputError
from gpulink.reading.columns import NameColumn, as_column, library_of
from gpulink.reading.feature_columns import GAPS, NUMBER, CountNodes, Sheet, as_arrow, is_string
from gpulink.reading.feature_tables import node_table
from gpulink.reading.foreign import reads_anywhere
from gpulink.reading.headers import words
from gpulink.reading.key_columns import count_row_numbers, key_column

LABEL_WORDS = ("label", "symbol", "name", "title")  # A column's name that ends in an earlier one wins.
FORMS = "give a table with a column of nodes and a column of labels, or a mapping from node to label"


class RawLabels(NamedTuple):
    keys: NameColumn
    text: pa.Array  # It is null where a row has no label.
    notes: list[str]


@reads_anywhere
def read_labels(data: Any, count_nodes: CountNodes, column: str | None = None) -> RawLabels:
    """Read a file, a table or a mapping. `column` names the column of labels, if the user chose one."""
    if isinstance(data, Mapping) and not any(map(_is_collection, data.values())):
        return RawLabels(as_column(list(data)), _as_labels(as_arrow(list(data.values()))), [])
    if library_of(data) in ("pandas", "cudf") and hasattr(data, "to_frame"):
        series = data.to_pandas() if hasattr(data, "to_pandas") else data
        return RawLabels(as_column(series.index), _as_labels(as_arrow(series)), [])
    sheet = node_table(data, count_nodes)
    if not isinstance(sheet, Sheet) or len({len(one) for one in sheet.columns}) != 1:
        raise InputError(FORMS)
    key = key_column(sheet, count_nodes, never=column)
    others = [place for place in range(count_row_numbers(sheet), len(sheet.names)) if place != key]
    if not others or (key is None and sheet.index is None):
        raise InputError(f"it needs a column that names the graph's nodes, and another: {FORMS}")
    if key is not None and sheet.from_text and count_nodes(pa.chunked_array([[sheet.names[key]]])):
        sheet = _with_header_as_row(sheet)
    place, notes = _label_column(sheet, others, column), []
    if column is None and len(others) > 1:
        notes.append(
            f"the labels are from the column {sheet.names[place]}; "
            "label_column (--label-column) chooses another"
        )
    text = _as_labels(sheet.columns[place])
    if key is None:
        return RawLabels(as_column(sheet.index), text, notes)
    has_key = sheet.columns[key].is_valid()
    return RawLabels(as_column(sheet.columns[key].filter(has_key)), text.filter(has_key), notes)


def _is_collection(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes)


def _with_header_as_row(sheet: Sheet) -> Sheet:
    """A first row that names a node is no header, although its first cell made it look like one."""
    columns = [
        pa.concat_arrays([pa.array([name], column.type), column])
        for name, column in zip(sheet.names, sheet.columns, strict=True)
    ]
    return sheet._replace(names=[f"column {place}" for place in range(len(columns))], columns=columns)


def _label_column(sheet: Sheet, places: list[int], asked: str | None) -> int:
    if asked is not None:
        if asked not in sheet.names:
            raise InputError(f"it has no column {asked!r}; its columns are {', '.join(sheet.names)}")
        return sheet.names.index(asked)
    for word in LABEL_WORDS:
        for place in places:
            if words(sheet.names[place])[-1:] == [word]:
                return place
    return next((place for place in places if _holds_words(sheet.columns[place])), places[0])


def _holds_words(column: pa.Array) -> bool:
    sample = _as_labels(column[:1000])
    return bool(pc.any(pc.invert(pc.match_substring_regex(sample, NUMBER))).as_py())


def _as_labels(column: pa.Array) -> pa.Array:
    """Return a column as text, with null for a gap. A word such as NA is a gap only if it is repeated."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if not (is_string(column) or pa.types.is_integer(column.type) or pa.types.is_floating(column.type)):
        column = pa.array([None if cell is None else str(cell) for cell in column.to_pylist()], pa.string())
    text = pc.utf8_trim_whitespace(column.cast(pa.large_string()))
    found = pc.index_in(text, pa.array(GAPS, text.type)).drop_null().to_numpy()
    gaps = ["", *np.array(GAPS)[np.bincount(found, minlength=len(GAPS)) > 1].tolist()]
    return pc.if_else(pc.is_in(text, pa.array(gaps, text.type)), None, text)
