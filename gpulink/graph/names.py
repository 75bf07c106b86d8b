"""Lists of node names in node order. `take` turns ids into names, and `find` turns names into ids.

`find` returns `len(names)` for a name that is not in the list. Apart from tables and copies that are made
once, the time of a call depends on its arguments and hardly on the number of nodes.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from gpulink.caching import Caching, cached
from gpulink.device import Array, Device, get_device
from gpulink.errors import InputError
from gpulink.reading.columns import (
    NameColumn,
    as_text,
    cudf_numbers,
    is_integer,
    library_of,
    on_host,
    to_list,
)
from gpulink.reading.foreign import real_pandas
from gpulink.reading.spelling import as_integer, normalised, whole_numbers

# A direct table from name to id is used if it is at most this many times as long as the list of names.
DENSE_SPREAD = 16


def pieces(device: Device, length: int) -> list[slice]:
    """Cut `length` items into slices whose temporaries stay in a CPU's cache, or fit in a GPU's memory."""
    step = device.tuning.general.array_piece
    return [slice(start, start + step) for start in range(0, length, step)]


def offsets_from(first: int, values: Array) -> Array:
    """Return `values - first` as unsigned integers, so that a value below `first` becomes very large."""
    wide = values.astype(np.uint64)
    if first:
        wide -= np.uint64(first % 2**64)
    return wide


class IntegerNames(Caching):
    """`size` integers from `first` to `last`; `values` lists them unless they are consecutive."""

    def __init__(self, first: int, size: int, values: Array | None = None) -> None:
        super().__init__()
        self.first, self.size = first, size
        self.last = first + size - 1 if values is None else int(values[-1])
        self.dtype = np.dtype(np.uint64 if self.last >= 2**63 else np.int64)
        self._values = values

    @classmethod
    def of(cls, values: Array) -> IntegerNames:
        """Make the list from sorted, distinct values."""
        first = int(values[0]) if len(values) else 0
        consecutive = len(values) == 0 or int(values[-1]) - first == len(values) - 1
        return cls(first, len(values), None if consecutive else values)

    def __len__(self) -> int:
        return self.size

    def __reduce__(self) -> tuple[Any, ...]:
        return IntegerNames, (self.first, self.size, on_host(self._values))

    @cached
    def _values_on(self, device: Device) -> Array:
        return device.asarray(
            on_host(self._values) if device.shares_host_memory else self._values, self.dtype
        )

    def take(self, ids: Array, device: Device) -> Array:
        if self._values is not None:
            return self._values_on(device).take(ids)
        names = ids.astype(self.dtype)
        if self.first:
            names += self.dtype.type(self.first)
        return names

    def find(self, column: NameColumn, device: Device) -> Array:
        if not is_integer(column):
            return self._find_spelled(column, device)
        if not isinstance(column, device.xp.ndarray):
            column = device.asarray(column)
        parts = pieces(device, len(column))
        if len(parts) == 1:
            return self._find(column, device)
        ids = device.xp.empty(len(column), dtype=np.int32)
        for part in parts:
            ids[part] = self._find(column[part], device)
        return ids

    def _find(self, values: Array, device: Device) -> Array:
        xp, spread = device.xp, self.last - self.first + 1
        if self._values is None or spread <= DENSE_SPREAD * self.size:
            offsets = offsets_from(self.first, values)
            xp.minimum(offsets, np.uint64(spread), out=offsets)
            if self._values is None:
                ids = offsets.astype(np.int32)
            else:
                ids = self._id_by_offset(device).take(offsets.view(np.int64))
        elif device.shares_host_memory and len(values) > 1000:
            ids = self._hash_index.get_indexer(values.astype(self.dtype)).astype(np.int32)
            ids[ids < 0] = self.size
        else:
            known, wanted = self._values_on(device), values.astype(self.dtype)
            places = xp.minimum(xp.searchsorted(known, wanted), self.size - 1)
            ids = xp.where(known[places] == wanted, places, self.size).astype(np.int32)
        if values.dtype.kind != self.dtype.kind:  # -1 and 2**64 - 1 have the same bits
            ids[values.astype(np.int64) < 0] = self.size
        return ids

    @cached
    def _id_by_offset(self, device: Device) -> Array:
        """Return the id of each name from `first` to `last`, followed by one entry for all other names."""
        table = device.xp.full(self.last - self.first + 2, self.size, dtype=np.int32)
        offsets = offsets_from(self.first, self._values_on(device)).view(np.int64)
        table[offsets] = device.xp.arange(self.size, dtype=np.int32)
        return table

    @property
    @cached
    def _hash_index(self) -> Any:
        import pandas as pd

        with real_pandas():
            return pd.Index(self._values_on(get_device("cpu")))

    def _find_spelled(self, column: NameColumn, device: Device) -> Array:
        """Look up names that are not stored as integers, such as the text "7"."""
        if library_of(column) == "pyarrow" and (whole := whole_numbers(column)):
            return self.find(whole.values, device)
        spelled = [as_integer(name) for name in to_list(column)]
        in_range = [value is not None and self.first <= value <= self.last for value in spelled]
        values = [value if fits else self.first for value, fits in zip(spelled, in_range, strict=True)]
        ids = self.find(np.array(values, self.dtype), device)
        ids[device.asarray(np.logical_not(in_range))] = self.size
        return ids


class _ListedNames(Caching):
    def __init__(self, values: Any) -> None:
        super().__init__()
        self._values = values

    def __len__(self) -> int:
        return len(self._values)


class TextNames(_ListedNames):
    """Strings in code-point order, in Arrow on the host or in cuDF on the GPU. Each is copied on demand."""

    def __reduce__(self) -> tuple[Any, ...]:
        return TextNames, (self.arrow,)

    @property
    @cached
    def arrow(self) -> Any:
        return as_text(self._values).combine_chunks()

    @property
    @cached
    def series(self) -> Any:
        import cudf

        return self._values if library_of(self._values) == "cudf" else cudf.Series(self.arrow)

    def take(self, ids: Array, device: Device) -> Any:
        return self.arrow.take(device.to_host(ids))

    def find(self, column: NameColumn, device: Device) -> Array:
        if library_of(column) == "cudf":
            return device.asarray(self._find_on_gpu(column), np.int32)
        text = as_text(column)
        ids = self._find_on_host(text)
        for form in ("NFC", "NFD"):
            if ids.size and ids.max() == len(self):
                unknown = np.flatnonzero(ids == len(self))
                ids[unknown] = self._find_on_host(normalised(text.take(unknown).combine_chunks(), form))
        return device.asarray(ids)

    def _find_on_host(self, text: Any) -> Any:
        import pyarrow.compute as pc

        size = len(self)
        if len(text) * size.bit_length() >= 4 * size:  # Hashing all names then beats binary search.
            return pc.index_in(text, self.arrow).fill_null(size).to_numpy().copy()
        ids = np.zeros(len(text), np.int32)
        for bit in reversed(range(size.bit_length())):
            probe = np.minimum(ids + (1 << bit), size - 1)
            ids = np.where(np.asarray(pc.less_equal(self.arrow.take(probe), text)), probe, ids)
        return np.where(np.asarray(pc.equal(self.arrow.take(ids), text)), ids, size).astype(np.int32)

    def _find_on_gpu(self, column: Any) -> Array:
        import cudf
        import cupy

        def find(names: Any) -> Array:
            ids = cupy.minimum(self.series.searchsorted(names), len(self) - 1)
            found = self.series.take(ids).reset_index(drop=True) == names.reset_index(drop=True)
            return cupy.where(cudf_numbers(found), ids, len(self))

        ids = find(column)
        for form in ("NFC", "NFD"):
            if len(unknown := cupy.flatnonzero(ids == len(self))):
                text = as_text(column.take(unknown)).combine_chunks()
                ids[unknown] = find(cudf.Series(normalised(text, form)))
        return ids


class ObjectNames(_ListedNames):
    """Any hashable names, such as NetworkX allows. Each can also be looked up by its `str`."""

    def __reduce__(self) -> tuple[Any, ...]:
        return ObjectNames, (self._values,)

    @property
    @cached
    def _ids(self) -> dict[Any, int]:
        written = {str(name): node for node, name in enumerate(self._values)}
        return written | {name: node for node, name in enumerate(self._values)}

    def take(self, ids: Array, device: Device) -> Any:
        return self._values[device.to_host(ids)]

    def find(self, column: NameColumn, device: Device) -> Array:
        known, size = self._ids, len(self)
        ids = [known[name] if name in known else known.get(str(name), size) for name in to_list(column)]
        return device.asarray(np.array(ids, np.int32))


Names = IntegerNames | TextNames | ObjectNames
_KINDS: dict[str, type[Names]] = {"integer": IntegerNames, "text": TextNames, "object": ObjectNames}


def subset(names: Names, ids: Array, device: Device) -> Names:
    """Return the list of the names of some ascending ids."""
    if isinstance(names, IntegerNames):
        return IntegerNames.of(names.take(ids, device))
    if isinstance(names, TextNames) and library_of(names._values) == "cudf":
        return TextNames(take_on_gpu(names, ids, device))
    return type(names)(names.take(ids, device))


def plain_names(names: Names) -> tuple[str, tuple[Any, ...]]:
    """Return the kind of list and the values that make it again, on the host, for `names_from_plain`."""
    kind, arguments = names.__reduce__()
    return next(name for name, known in _KINDS.items() if known is kind), arguments


def names_from_plain(kind: str, arguments: tuple[Any, ...]) -> Names:
    return _KINDS[kind](*arguments)


def take_on_gpu(names: Names, ids: Array, device: Device) -> Any:
    """Return the names of `ids` as a CuPy array of integers or a cuDF series of strings."""
    if isinstance(names, IntegerNames):
        return names.take(ids, device)
    if isinstance(names, TextNames):
        return names.series.take(ids).reset_index(drop=True)
    raise InputError("nodes that are neither all integers nor all text cannot be returned on the GPU")
