"""Turns node ids into results by name: a pandas frame, a cuDF frame or a dict of CuPy columns."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, Protocol

import numpy as np

from gpulink.device import Array, Device, get_device
from gpulink.errors import InputError
from gpulink.graph.names import IntegerNames, take_on_gpu
from gpulink.graph.node_names import NodeNames
from gpulink.reading.adapters import output_of
from gpulink.reading.columns import is_array, is_device_array, library_of
from gpulink.reading.foreign import as_users_pandas, real_pandas


class NamedNodes(Protocol):
    """The part of a `Graph` that decides how its nodes are shown."""

    output: str

    @property
    def names(self) -> NodeNames: ...

    @property
    def backend(self) -> Device: ...


def pairs_frame(graph: NamedNodes, a: Array, b: Array, columns: dict[str, Any], like: Any = None) -> Any:
    """Return a frame of source, target and `columns`. It may use any of the arrays without a copy.

    The frame is on the GPU if the graph's input was, or if `like`, the user's pairs, is.
    """
    output = output_of(like)
    if output == "pandas" or graph.output == "cudf":
        output = graph.output
    if output == "cupy" and not all(isinstance(side, IntegerNames) for side in graph.names.sides):
        output = "pandas"  # CuPy holds no text
    if output == "pandas":
        with real_pandas():
            values = [_on_host(graph, a), _on_host(graph, b)]
            for column in columns.values():
                if library_of(column) == "pyarrow":  # It holds text.
                    column = _text_dtype().__from_arrow__(column)
                values.append(graph.backend.to_host(column) if is_device_array(column) else column)
            frame = _pandas_frame(("source", "target", *columns), values)
        return as_users_pandas(frame)
    gpu = _gpu_of(graph)
    table = {"source": _on_gpu(graph, a, gpu), "target": _on_gpu(graph, b, gpu)}
    for name, column in columns.items():
        column = column.to_pylist() if library_of(column) == "pyarrow" and output == "cupy" else column
        table[name] = gpu.asarray(column) if is_array(column) and column.dtype.kind in "biuf" else column
    if output == "cupy":
        return table
    import cudf

    return cudf.DataFrame(table)


def names_column(graph: NamedNodes, ids: Array) -> Any:
    """Return the names of `ids` as a pandas Index, a cuDF series or a CuPy array, to match the input."""
    if graph.output == "pandas":
        import pandas as pd

        with real_pandas():
            index = pd.Index(_on_host(graph, ids), tupleize_cols=False)
        return as_users_pandas(index)
    names = _on_gpu(graph, ids, _gpu_of(graph))
    if graph.output == "cupy":
        return names
    import cudf

    return cudf.Series(names)


def _gpu_of(graph: NamedNodes) -> Device:
    return get_device("cuda") if graph.backend.shares_host_memory else graph.backend


def _on_host(graph: NamedNodes, ids: Array) -> Any:
    located = graph.names.side_holding(ids)
    if located is None:
        return graph.names.take(ids)
    side, positions = located
    if (
        isinstance(side, IntegerNames)
        and side.last == side.size - 1
        and side.first == 0
        and positions.dtype == side.dtype
    ):
        return graph.backend.to_host(positions)  # The names are 0, 1, 2 and so on.
    names = side.take(positions, graph.backend)
    if isinstance(side, IntegerNames):
        return graph.backend.to_host(names)
    return _text_dtype().__from_arrow__(names) if library_of(names) == "pyarrow" else names


def _on_gpu(graph: NamedNodes, ids: Array, gpu: Device) -> Any:
    ids = gpu.asarray(ids)
    if (located := graph.names.side_holding(ids)) is not None:
        return take_on_gpu(*located, gpu)
    (first, second), split = graph.names.sides, graph.names.first_side
    if type(first) is not type(second):
        raise InputError("one column on the GPU cannot hold both sides' names: one side's are integers")
    as_first = take_on_gpu(first, gpu.xp.minimum(ids, split - 1), gpu)
    as_second = take_on_gpu(second, gpu.xp.maximum(ids - split, 0), gpu)
    if isinstance(first, IntegerNames):
        return gpu.xp.where(ids < split, as_first, as_second)
    return as_first.where(ids < split, as_second)


@lru_cache
def _text_dtype() -> Any:
    import pandas as pd

    return pd.StringDtype("pyarrow", na_value=np.nan)


@lru_cache(maxsize=256)
def _layout(names: tuple[str, ...]) -> tuple[Any, list[Any]]:
    import pandas as pd

    return pd.Index(names), [np.array([place]) for place in range(len(names))]


def _pandas_frame(names: tuple[str, ...], columns: list[Any]) -> Any:
    # DataFrame() takes as long as scoring a few thousand pairs. Building from blocks takes a fifth of that.
    import pandas as pd
    from pandas.api.internals import create_dataframe_from_blocks

    labels, places = _layout(names)
    rows, blocks, taken = len(columns[0]), [], set()
    for column, place in zip(columns, places, strict=True):
        if not isinstance(column, np.ndarray) or column.dtype.kind not in "biuf":
            column = pd.Series(column).array
            column = column.to_numpy() if isinstance(column, pd.arrays.NumpyExtensionArray) else column
        if len(column) != rows:
            raise ValueError(f"column {names[place[0]]} has {len(column)} rows, not {rows}")
        if isinstance(column, np.ndarray):
            shared = id(column) in taken or not column.flags.writeable
            taken.add(id(column))
            column = (column.copy() if shared else column)[None]
        blocks.append((column, place))
    return create_dataframe_from_blocks(blocks, pd.RangeIndex.from_range(range(rows)), labels.view())
