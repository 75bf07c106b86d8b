"""Converts a column of node names to one of the four forms that the rest of the package handles.

Those are an integer array (NumPy's or a device's), a chunked Arrow array of strings, a cuDF series of
strings, and a NumPy array of other hashable objects.
"""

from __future__ import annotations

import numbers
from typing import Any, TypeAlias

import numpy as np

from gpulink.errors import InputError
from gpulink.reading.foreign import at_hand, on_current_card, reads_anywhere
from gpulink.reading.foreign import is_device_array as is_device_array
from gpulink.reading.foreign import library_of as library_of

NameColumn: TypeAlias = Any


class MissingName(InputError):
    """A row has no node name. The error carries the row, so that a reader can report its line."""

    def __init__(self, row: int) -> None:
        super().__init__(f"row {row} (counted from 0) lacks a node: its value is empty, null or NaN")
        self.row = row

    def __reduce__(self) -> tuple[Any, ...]:
        return MissingName, (self.row,)


def on_host(values: Any) -> Any:
    return values.get() if is_device_array(values) else values


def is_array(value: object) -> bool:
    return isinstance(value, np.ndarray) or is_device_array(value)


def is_integer(column: NameColumn) -> bool:
    return is_array(column) and column.dtype.kind in "iu"


def is_text(column: NameColumn) -> bool:
    return not is_array(column)


def from_tensor(tensor: Any) -> Any:
    """Return a NumPy or CuPy array that shares the memory of a PyTorch tensor."""
    if not tensor.is_cuda:
        return tensor.detach().cpu().numpy()
    import cupy

    with cupy.cuda.Device(tensor.device.index):
        array = cupy.from_dlpack(tensor.detach())
    return on_current_card(array)


def cudf_numbers(series: Any) -> Any:
    """Return a cuDF series of numbers or truth values as a CuPy array, with NaN for a null."""
    if series.null_count:
        return series.astype(np.float64).to_cupy(na_value=np.nan)
    # `to_cupy` fails on a nullable type, such as Int64, even if no value is null.
    return series.astype(getattr(series.dtype, "numpy_dtype", series.dtype)).to_cupy()


def plain_numbers(values: Any) -> Any:
    """Return a user's scores in a form that a device's `asarray` takes."""
    values = at_hand(values)
    return cudf_numbers(values) if library_of(values) == "cudf" and values.ndim == 1 else values


@reads_anywhere
def as_column(values: Any) -> NameColumn:
    library = library_of(values)
    if library == "cudf":
        return _from_cudf(values)
    if library == "torch":
        values = from_tensor(values)
    if is_array(values):
        return _from_array(values)
    if library == "pandas":
        return _from_pandas(values)
    if library in ("pyarrow", "polars"):
        return _from_arrow(values.to_arrow() if library == "polars" else values)
    try:
        return _from_objects(list(values))
    except TypeError:
        raise InputError(f"expected a list of nodes; got {type(values).__name__}") from None


def object_array(values: Any) -> Any:
    """Return a flat array with one element for each value, even if the values are tuples."""
    return np.fromiter(values, dtype=object, count=len(values))


def to_list(column: NameColumn) -> list[Any]:
    if library_of(column) == "cudf":
        column = column.to_arrow()
    return list(column.tolist() if is_array(column) else column.to_pylist())


def as_strings(column: Any) -> list[str]:
    """Return the cells of any library's column as Python strings."""
    if hasattr(column, "to_arrow"):
        column = column.to_arrow()
    if hasattr(column, "to_pylist"):
        column = column.to_pylist()
    return list(map(str, column.tolist() if hasattr(column, "tolist") else column))


def as_text(column: NameColumn) -> Any:
    """Return the names as a chunked Arrow array of strings on the host."""
    import pyarrow as pa

    if library_of(column) == "cudf":
        column = column.to_arrow()
    elif is_integer(column):
        column = pa.array(on_host(column))
    elif is_array(column):
        column = pa.array([str(value) for value in column], pa.large_string())
    column = column.cast(pa.large_string())
    return column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])


def without_views(column: Any) -> Any:
    """Return an Arrow column from which rows can be taken. Arrow cannot take from string views."""
    import pyarrow as pa

    return column.cast(pa.large_string()) if column.type == pa.string_view() else column


def _refuse_missing(missing: Any) -> None:
    if bool(missing.any()):
        raise MissingName(int(missing.argmax()))


def _from_array(values: Any) -> NameColumn:
    if values.ndim != 1:
        raise InputError(f"expected a flat list of nodes; got an array of shape {values.shape}")
    if isinstance(values, np.ma.MaskedArray):
        _refuse_missing(np.ma.getmaskarray(values))
        values = values.data
    kind = values.dtype.kind
    if kind in "iu":
        return values if values.dtype.isnative else values.astype(values.dtype.newbyteorder())
    if kind == "f":
        return _from_floats(values)
    if kind in "OUST":
        return _from_objects(values.tolist())
    raise InputError(f"nodes are named by integers or text, not by values of type {values.dtype}")


def _from_floats(values: Any) -> NameColumn:
    _refuse_missing(values != values)
    exact_below = 2.0 ** (min(np.finfo(values.dtype).nmant, 52) + 1)
    too_large = abs(values) >= exact_below
    if bool(too_large.any()):
        raise InputError(
            f"the node {float(values[int(too_large.argmax())])!r} is a {values.dtype}, which cannot hold "
            "every digit of so large an id: read the ids as integers or text"
        )
    whole = values.astype(np.int64)
    fractional = whole != values
    if bool(fractional.any()):
        raise InputError(
            f"{float(values[int(fractional.argmax())])!r} is not a node id: nodes are named by integers "
            "or text (if that is a weight, choose the columns with source= and target=)"
        )
    return whole


def _from_objects(values: list[Any]) -> NameColumn:
    kinds = set(map(type, values))
    if all(issubclass(kind, numbers.Integral) and kind is not bool for kind in kinds):
        for dtype in (np.int64, np.uint64):
            try:
                return np.array(values if kinds == {int} else [int(value) for value in values], dtype)
            except OverflowError:
                continue
    import pandas as pd
    import pyarrow as pa

    if all(issubclass(kind, str) for kind in kinds):
        try:
            return _from_arrow(pa.array(values, pa.large_string()))
        except UnicodeError as error:
            raise InputError(f"a node's name is not valid text: {error}") from None
    objects = object_array(values)
    _refuse_missing(pd.isna(objects))
    if all(issubclass(kind, numbers.Real) and kind is not bool for kind in kinds) and any(
        not issubclass(kind, numbers.Integral) for kind in kinds
    ):
        floats = objects.astype(np.float64)
        if (floats == np.rint(floats)).all():
            return _from_floats(floats)
    try:
        set(values)
    except TypeError as error:
        raise InputError(f"that cannot be a node's name: {error}") from None
    return objects


def _from_pandas(values: Any) -> NameColumn:
    import pandas as pd
    import pyarrow as pa

    if isinstance(values, pd.DataFrame):
        raise InputError("expected one column of nodes; got a whole frame")
    if isinstance(values.dtype, pd.CategoricalDtype):
        categorical = pd.Categorical(values)
        _refuse_missing(categorical.codes < 0)
        return _from_pandas(categorical.categories.take(categorical.codes))
    if isinstance(values.dtype, np.dtype):
        return _from_array(values.to_numpy())
    return _from_arrow(pa.array(values))


def _from_arrow(values: Any) -> NameColumn:
    import pyarrow as pa

    if not isinstance(values, pa.ChunkedArray):
        values = pa.chunked_array([values])
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    if values.null_count:
        _refuse_missing(values.is_null().to_numpy())
    if pa.types.is_decimal(values.type) or values.type in (pa.string_view(), pa.binary(), pa.large_binary()):
        values = values.cast(pa.large_string())
    if values.type in (pa.string(), pa.large_string()):
        return values
    return _from_array(values.to_numpy())


def _from_cudf(values: Any) -> NameColumn:
    import cudf

    values = cudf.Series(values).reset_index(drop=True)
    if values.null_count:
        _refuse_missing(cudf_numbers(values.isna()))
    if isinstance(values.dtype, cudf.CategoricalDtype):
        values = values.astype(values.cat.categories.dtype)
    if values.dtype.kind in "iuf":
        return _from_array(cudf_numbers(values))
    if not cudf.api.types.is_string_dtype(values.dtype):
        raise InputError(f"nodes are named by integers or text, not by values of type {values.dtype}")
    return values.astype("str")
