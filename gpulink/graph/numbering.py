"""Numbers the nodes: finds the distinct names in some columns, sorts them, and replaces them by ids."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from gpulink.device import Array, Device
from gpulink.errors import InputError
from gpulink.graph.names import IntegerNames, Names, ObjectNames, TextNames, offsets_from, pieces
from gpulink.reading.columns import (
    NameColumn,
    as_text,
    is_integer,
    is_text,
    library_of,
    object_array,
    to_list,
)
from gpulink.reading.spelling import unified, whole_numbers

Numbered = tuple[Names, list[Array]]


def number(
    columns: Sequence[NameColumn],
    device: Device,
    from_text: bool = False,
    declared: bool = False,
    marked_as_text: bool = False,
) -> Numbered:
    """Return the distinct names of all the columns in node order, and each column as ids.

    from_text: the columns come from a file without types, so names that are all whole numbers are integers.
    declared: the column lists each node once, so "7" and "07" are two nodes and not a mistake.
    marked_as_text: the file says that the names are text, so they never become integers.
    """
    may_be_numbers = from_text and not marked_as_text
    if may_be_numbers and len(parsed := list(filter(None, map(whole_numbers, columns)))) == len(columns):
        twins = next((whole.twins for whole in parsed if whole.twins), None)
        if twins is None:
            columns = [whole.values for whole in parsed]
        elif not declared:
            raise InputError(
                f"one column holds both {twins[0]} and {twins[1]}: write them alike if they are one node; "
                f"if they are two, write '{max(twins, key=len)} in a CSV file, with the apostrophe"
            )
    if all(map(is_integer, columns)):
        return _number_integers(columns, device)
    if any(library_of(column) == "cudf" for column in columns):
        return _number_on_gpu(columns, device)
    if from_text or all(map(is_text, columns)):
        return _number_text(columns, device, from_text)
    if len(columns) > 1:  # A single column is a list of nodes, which are distinct as given.
        columns = _one_spelling(columns)
    return _number_objects(columns, device)


def _number_integers(columns: Sequence[NameColumn], device: Device) -> Numbered:
    xp = device.xp
    columns = [column if isinstance(column, xp.ndarray) else device.asarray(column) for column in columns]
    parts = [column[part] for column in columns for part in pieces(device, len(column))]
    ranges = [(int(part.min()), int(part.max())) for part in parts] or [(0, -1)]
    first, last = min(low for low, _ in ranges), max(high for _, high in ranges)
    if first < 0 and last >= 2**63:
        return _number_objects(columns, device)
    dtype = np.uint64 if last >= 2**63 else np.int64
    if last - first < 4 * sum(map(len, columns)) + 1024:
        present = xp.zeros(last - first + 1, dtype=np.bool_)
        for part in parts:
            present[offsets_from(first, part).view(np.int64)] = True
        distinct = xp.flatnonzero(present).astype(dtype) + dtype(first)
    else:
        distinct = _distinct(xp.concatenate([_distinct(part.astype(dtype), xp) for part in parts]), xp)
    names = IntegerNames.of(distinct)
    if len(names) == last - first + 1 and first >= 0 and last < 2**31:  # These need no look-up.
        narrow = [device.asarray(column, np.int32) for column in columns]
        return names, [column - np.int32(first) for column in narrow] if first else narrow
    return names, [names.find(column, device) for column in columns]


def _distinct(values: Array, xp: Any) -> Array:
    """Return the distinct values. Sorting `values` in place is several times as fast as `np.unique`."""
    values.sort()
    return values[xp.concatenate([xp.ones(1, dtype=np.bool_), values[1:] != values[:-1]])]


def _number_text(columns: Sequence[NameColumn], device: Device, from_text: bool) -> Numbered:
    import pyarrow as pa
    import pyarrow.compute as pc

    if not all(is_text(column) and column.type == pa.string() for column in columns):
        columns = list(map(as_text, columns))
    chunks = [chunk for column in columns for chunk in column.chunks]
    encoded = pa.chunked_array(chunks, columns[0].type).dictionary_encode()
    if len(encoded) == 0:
        return _number_integers([np.empty(0, np.int64) for _ in columns], device)
    spellings = encoded.chunk(encoded.num_chunks - 1).dictionary
    if from_text:
        spellings = unified(spellings)
    rank = pc.rank(spellings, tiebreaker="dense").to_numpy().astype(np.int32) - 1
    spelling_of_id = np.empty(rank.max() + 1, np.int32)
    spelling_of_id[rank] = np.arange(rank.size)
    ids = np.concatenate([rank.take(chunk.indices.to_numpy()) for chunk in encoded.chunks])
    return TextNames(spellings.take(spelling_of_id)), _by_column(device.asarray(ids), columns)


def _number_on_gpu(columns: Sequence[NameColumn], device: Device) -> Numbered:
    import cudf

    text = cudf.concat([cudf.Series(column).astype("str") for column in columns], ignore_index=True)
    ids, distinct = text.factorize(sort=True)
    return TextNames(cudf.Series(distinct)), _by_column(device.asarray(ids, np.int32), columns)


def _one_spelling(columns: Sequence[NameColumn]) -> list[NameColumn]:
    """Replace "7" by 7 if both occur. pandas infers a type for each column, and each chunk of a long one."""
    listed = list(map(to_list, columns))
    written = {str(name): name for names in listed for name in set(names) if type(name) is int}
    return [object_array([written.get(name, name) for name in names]) for names in listed]


def _number_objects(columns: Sequence[NameColumn], device: Device) -> Numbered:
    listed = [name for column in columns for name in to_list(column)]
    distinct = set(listed)
    if all(isinstance(name, numbers.Real) for name in distinct):
        ordered = sorted(distinct)
    else:
        ordered = sorted(distinct, key=lambda name: (str(name), type(name).__name__))
    id_of = {name: node for node, name in enumerate(ordered)}
    ids = np.fromiter(map(id_of.__getitem__, listed), np.int32, len(listed))
    return ObjectNames(object_array(ordered)), _by_column(device.asarray(ids), columns)


def _by_column(ids: Array, columns: Sequence[NameColumn]) -> list[Array]:
    stops = np.cumsum([len(column) for column in columns]).tolist()
    return [ids[stop - len(column) : stop] for column, stop in zip(columns, stops, strict=True)]
