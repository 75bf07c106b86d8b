"""Brings a column of weights or times from any library into one form, and reports a bad cell."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from gpulink.errors import InputError
from gpulink.reading.columns import cudf_numbers, from_tensor, is_device_array, library_of
from gpulink.reading.where import NO_VALUE
from gpulink.text import printable

# Names the place of a row in the input, such as "line 12".
Place = Callable[[int], str]

# Arrow writes an error message for each cell that it cannot cast, so a cast is first tried on a few.
PROBED_CELLS = 20


class BadCell(Exception):
    """A cell cannot be read. Whoever knows where the row stands in the input turns this into an error."""

    def __init__(self, row: int, value: object, fault: str) -> None:
        self.row, self.value, self.fault = row, value, fault

    def error(self, noun: str, place: Place) -> InputError:
        if self.value is None or str(self.value).lower() in (*NO_VALUE, "nat"):
            return InputError(
                printable(f"{place(self.row)} lacks its {noun}: fill it in, or leave out the row (where=)")
            )
        return InputError(printable(f"{place(self.row)}: the {noun} {self.value!r:.80} {self.fault}"))


def plain_cells(column: Any) -> Any:
    """Return a NumPy or CuPy array of numbers, or else a chunked Arrow array. Refuse any empty cell."""
    import pyarrow as pa

    library = library_of(column)
    if library == "torch":
        column = from_tensor(column)
    elif library == "cudf":
        numeric = column.dtype.kind in "biuf" and not column.null_count
        column = cudf_numbers(column) if numeric else column.to_arrow()
    elif library == "polars":
        column = column.to_arrow()
    elif library == "pandas" and hasattr(column.array, "to_timestamp"):  # It holds periods, such as months.
        column = column.array.to_timestamp()
    if (is_device_array(column) or type(column) is np.ndarray) and column.dtype.kind in "biuf":
        return column
    cells = _as_arrow(column)
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if cells.null_count:
        raise BadCell(int(cells.is_null().to_numpy().argmax()), None, "")
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type) or cells.type == pa.bool_():
        return cells.to_numpy()
    if pa.types.is_temporal(cells.type) or cells.type == pa.string():
        return cells
    try:
        return cells.cast(pa.large_string())
    except pa.ArrowException:
        return _written(cells.to_pylist())


def _as_arrow(column: Any) -> Any:
    import pyarrow as pa

    if isinstance(column, pa.ChunkedArray):
        return column
    if isinstance(column, np.ndarray) and column.dtype.kind in "mM":
        coarse = np.datetime_data(column.dtype)[0] not in ("s", "ms", "us", "ns")
        column = column.astype(f"{column.dtype.kind}8[s]") if coarse else column
    # Arrow would take a time without a zone for UTC, even among times that have one. As text, that is caught.
    holds_objects = isinstance(column, list) or getattr(column, "dtype", None) == np.dtype(object)
    if holds_objects and any(hasattr(kind, "isoformat") for kind in set(map(type, column))):
        return _written(column)
    try:
        cells = pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
        return _written(column)
    return cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])


def _written(values: Any) -> Any:
    import pyarrow as pa

    text = [None if value is None else printable(value) for value in values]
    return pa.chunked_array([text], pa.large_string())


def cast(text: Any, kind: Any) -> Any:
    """Return a column of text as another Arrow type, or None if any cell is not of that type."""
    import pyarrow as pa

    try:
        for chunk in text.chunks:
            chunk[:PROBED_CELLS].cast(kind)
        return text.cast(kind)
    except pa.ArrowInvalid:
        return None


class Spellings:
    """The distinct cells of a column of text, in order of first use, so that each is parsed only once."""

    def __init__(self, text: Any) -> None:
        import pyarrow as pa

        encoded = (
            text if isinstance(text, pa.ChunkedArray) else pa.chunked_array([text])
        ).dictionary_encode()
        self.distinct = encoded.chunks[-1].dictionary
        self.of_row = np.concatenate([chunk.indices.to_numpy() for chunk in encoded.chunks])

    def first_row(self, spelling: int) -> int:
        return int((self.of_row == spelling).argmax())

    def fault(self, spelling: int, fault: str) -> BadCell:
        return BadCell(self.first_row(spelling), self.distinct[spelling].as_py(), fault)
