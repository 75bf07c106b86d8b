"""Reads links from any supported object. Only this module looks at the type of what the user passed."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gpulink.errors import InputError
from gpulink.reading import libraries
from gpulink.reading.columns import (
    as_column,
    from_tensor,
    is_array,
    is_device_array,
    library_of,
    without_views,
)
from gpulink.reading.foreign import reads_anywhere
from gpulink.reading.headers import is_sure_header, link_columns
from gpulink.reading.links import Options, RawLinks
from gpulink.reading.matrices import dense_links, is_sparse, looks_like_matrix, sparse_links
from gpulink.reading.tables import Table, table_links
from gpulink.reading.values.attributes import take_records


def is_file(data: object) -> bool:
    return isinstance(data, str | os.PathLike) or hasattr(data, "read")


def output_of(data: Any) -> str:
    """Return the library in which to give results for this input: "pandas", "cudf" or "cupy"."""
    if data is None or type(data) is np.ndarray:
        return "pandas"
    if isinstance(data, Mapping) and not is_sparse(data):
        data = next(iter(data.values()), None)
    elif isinstance(data, tuple) and data:
        data = data[0]
    library = library_of(data)
    if library in ("cudf", "cugraph", "dask_cudf"):
        return "cudf"
    return "cupy" if library == "cupyx" or is_device_array(data) else "pandas"


@reads_anywhere
def links_of(data: Any, options: Options) -> RawLinks:
    if is_file(data):
        from gpulink.reading.files import file_links

        return file_links(data, options)
    if library_of(data) == "cudf" and _may_be_matrix(data, options):
        return replace(links_of(data.to_pandas(), options), output="cudf")
    if library_of(data) in ("pandas", "cudf") and hasattr(data, "reset_index"):
        data = _with_labels_in_place(data, options)
    if (table := table_of(data, bool(options.asked_values))) is not None:
        links = _frame_links(data, table, options)
    elif (adapter := _graph_adapter(data)) is not None:
        options.refuse_columns("a graph or a matrix")
        links = adapter(data, options)
    elif library_of(data) == "torch":
        links = array_links(from_tensor(data), options, edge_index=True)
    elif is_array(data):
        links = array_links(data, options)
    elif isinstance(data, Mapping) and options.asked_values:  # Its keys are pairs, as in a Counter of them.
        links = _listed_links([(*pair[:2], value) for pair, value in data.items()], options)
    elif isinstance(data, Iterable) and not isinstance(data, bytes):
        links = _listed_links(data if isinstance(data, list) else list(data), options)
    else:
        raise InputError(
            f"cannot read links from {type(data).__name__}: give a path, an (m, 2) array, a list of "
            "pairs, a frame, a sparse matrix, or a NetworkX, igraph or cuGraph graph"
        )
    links.require_asked(options)
    if links.output == "pandas":
        links.output = output_of(data)
    return links


def _graph_adapter(data: Any) -> Any:
    if is_sparse(data):
        return sparse_links
    for library, adapter in libraries.ADAPTERS.items():
        if isinstance(data, getattr(sys.modules.get(library), "Graph", ())):
            return adapter
    return libraries.from_pytorch_geometric if hasattr(data, "edge_index") else None


def table_of(data: Any, has_values: bool = False) -> Table | None:
    library = library_of(data)
    if hasattr(data, "iloc") and data.ndim == 2:
        labels = list(data.columns)
        if library == "cudf":
            return Table.of(labels, lambda place: data[labels[place]])
        return Table.of(labels, lambda place: data.iloc[:, place])
    if library == "polars" and hasattr(data, "collect"):  # This is a LazyFrame.
        data = data.collect()
    if library == "polars" and hasattr(data, "columns"):
        return table_of(data.to_arrow())
    if library == "pyarrow" and hasattr(data, "column_names"):
        return Table.of(data.column_names, lambda place: without_views(data.column(place)))
    if isinstance(data, np.ndarray) and data.dtype.names:
        data = {name: data[name] for name in data.dtype.names}
    # A mapping whose keys are pairs, such as NetworkX's `edges`, is a list of links.
    if isinstance(data, Mapping) and not is_sparse(data) and not isinstance(next(iter(data), None), tuple):
        columns = list(data.values())
        if not all(hasattr(column, "__len__") and not isinstance(column, Mapping) for column in columns):
            raise InputError("a dict must map column names to columns, as {'source': ..., 'target': ...}")
        if link_columns([str(name) for name in data]) == [] and not all(map(_is_series, columns)):
            raise InputError(
                "a dict of lists needs the keys source and target; for a dict of each node's "
                "neighbours, pass networkx.Graph(neighbours)"
            )
        return Table.of(list(data), columns.__getitem__)
    # Three or four arrays are columns if they are too long to be rows of ends, weight and time.
    is_tuple_of_series = isinstance(data, tuple) and 2 <= len(data) <= 4 and all(map(_is_series, data))
    if is_tuple_of_series and (len(data) == 2 or (has_values and len(data[0]) > 4)):
        return Table(None, len(data), lambda places: [data[place] for place in places])
    return None


def _is_series(value: object) -> bool:
    return getattr(value, "ndim", None) == 1 or library_of(value) == "pyarrow"


def _may_be_matrix(frame: Any, options: Options) -> bool:
    """Return whether a cuDF frame could be a labelled matrix, which is then examined on the host."""
    if frame.ndim != 2 or options.asks_for_columns:
        return False
    header = list(map(str, frame.columns))
    if options.format in ("adjacency", "incidence"):
        return True
    has_row_names = len(frame.index.names) == 1 and frame.index.dtype.kind not in "iuMm"
    is_crosstab = frame.columns.name is not None
    return not link_columns(header) and (len(header) - len(frame) in (0, 1) or has_row_names or is_crosstab)


def _with_labels_in_place(frame: Any, options: Options) -> Any:
    """Move ends that `groupby` left in the index into columns, or a matrix's row names into its index."""
    levels = [str(name) for name in frame.index.names if name is not None]
    header = list(map(str, frame.columns)) if frame.ndim == 2 else []
    asked = {options.source, options.target} & set(levels)
    unnamed_ends = (
        levels and not link_columns(header) and (len(levels) > 1 or is_sure_header(levels + header))
    )
    if (asked or unnamed_ends) and not set(levels) & set(header):
        return frame.reset_index(allow_duplicates=library_of(frame) == "pandas")  # cuDF allows none.
    if library_of(frame) == "cudf":
        return frame
    one_wider = len(header) == len(frame) + 1 > 3 and not options.asks_for_columns
    if one_wider and set(map(str, frame.iloc[:, 0])) == set(header[1:]):
        return frame.iloc[:, 1:].set_axis(frame.iloc[:, 0])
    return frame


def _frame_links(data: Any, table: Table, options: Options) -> RawLinks:
    """Read a table of links, or a labelled pandas matrix such as `crosstab` makes."""
    if library_of(data) == "pandas" and not options.asks_for_columns:
        numeric = all(dtype.kind in "biuf" for dtype in data.dtypes)
        if options.format in ("adjacency", "incidence") or (numeric and _is_labelled_matrix(data, table)):
            cells = data.to_numpy(dtype=np.float64, na_value=np.nan)
            by_columns = (
                _has_unnamed_rows(data) and len(data) == table.width and options.format != "incidence"
            )
            rows = None if by_columns and data.columns.dtype.kind not in "iu" else as_column(data.index)
            return dense_links(cells, options, rows, as_column(data.columns))
    return table_links(table, options)


def _has_unnamed_rows(frame: Any) -> bool:
    return type(frame.index).__name__ == "RangeIndex" and frame.index.start == 0


def _is_labelled_matrix(frame: Any, table: Table) -> bool:
    header, square = table.header or [], len(frame) == table.width
    if _has_unnamed_rows(frame) and not (square and table.width > 2):
        return False
    if square and set(map(str, frame.index)) == set(header):
        return frame.index.dtype.kind not in "iu" or looks_like_matrix(frame.to_numpy())
    if _has_unnamed_rows(frame):  # a matrix that was saved without its index
        return table.width > 4 and not link_columns(header) and bool((frame.to_numpy() == 0).mean() > 0.3)
    if frame.columns.name is not None and frame.index.name is not None:
        return not is_sure_header(header)
    named_rows = frame.index.dtype.kind not in "iuMm"
    return bool(named_rows and table.width > 2 and not link_columns(header))


def array_links(array: Any, options: Options, edge_index: bool = False, first: int = 0) -> RawLinks:
    if isinstance(array, np.matrix):
        array = np.asarray(array)
    if array.size == 0:
        array = array.reshape(0, 2).astype(np.int64)
    if array.ndim == 1 and array.dtype.kind == "O":
        return _listed_links(list(array), options)
    if array.ndim != 2 or min(array.shape) == 1 != array.shape[1] - 1:
        raise InputError(f"expected an (m, 2) array of links or a matrix; got shape {array.shape}")
    if options.format in ("adjacency", "incidence"):
        return dense_links(array, options, first=first)
    rows, width = array.shape
    two_long_rows = rows == 2 and (edge_index or width > 3 or (width == 3 and array.dtype.kind != "f"))
    two_long_rows &= not options.asked_values or width > 4
    if two_long_rows and options.source is None and options.where is None and array.dtype.kind != "b":
        array, width = array.T, 2
    if width > 2 and not options.asks_for_columns and array.dtype.kind in "biuf":
        if looks_like_matrix(array, options.has_weights):
            return dense_links(array, options, first=first)
        if width > 4:
            raise InputError(
                f'an array of shape {array.shape} could be a matrix (format="incidence") or a table '
                "of links (source=0, target=1): say which"
            )
    return table_links(Table(None, width, lambda places: [array[:, place] for place in places]), options)


def _listed_links(rows: list[Any], options: Options) -> RawLinks:
    """Read a list whose items are links, the rows of a matrix, or the two lists of sources and targets."""
    table = _rows_table(rows, pad=options.where is not None)
    if options.asked_values and table.header is None and options.where is None:
        (last,) = table.read([table.width - 1])
        if last and all(isinstance(cell, Mapping) for cell in last):  # as in NetworkX's `edges(data=True)`
            ends = table_links(replace(table, width=2), options.without_values())
            return take_records(ends, last, table.place, options)
    if table.header is not None or table.width == 2:
        return table_links(table, options)
    may_be_columns = len(rows) == 2 and options.source is None and not options.asked_values
    if may_be_columns and all(len(set(map(type, row))) == 1 for row in rows):
        if table.width > 3:
            return table_links(Table(None, 2, lambda places: [rows[place] for place in places]), options)
        if options.is_node is not None:
            raise InputError("two rows of three could be two pairs or three: pass them as [(a, b), (c, d)]")
    if not options.asks_for_columns and all(isinstance(cell, int | float) for row in rows for cell in row):
        cells = np.array(rows)
        if cells.dtype.kind in "biuf" and (options.format or looks_like_matrix(cells, options.has_weights)):
            return dense_links(cells, options)
    return table_links(table, options)


def _rows_table(rows: list[Any], pad: bool) -> Table:
    """Return a list of rows as a table. With `pad`, short rows are filled up with None, not refused."""
    if rows and isinstance(rows[0], Mapping):
        labels = list(rows[0])
        return Table.of(labels, lambda place: [row.get(labels[place]) for row in rows])
    kinds = set(map(type, rows))
    sized = all(hasattr(kind, "__len__") and not issubclass(kind, str | bytes) for kind in kinds)
    widths = set(map(len, rows)) if sized else {1}
    if (len(widths) > 1 and not pad) or max(widths, default=2) < 2:
        width = len(rows[0]) if sized else 1
        odd = next((row for row in rows if not sized or len(row) != width), rows[0])
        raise InputError(f"expected a list of pairs, as [(a, b), (c, d)]; it holds {odd!r:.100}")
    if not all(issubclass(kind, tuple | list) for kind in kinds):
        rows = [row.tolist() if hasattr(row, "tolist") else tuple(row) for row in rows]

    def column(place: int) -> list[Any]:
        return [row[place] if place < len(row) else None for row in rows]

    return Table(None, max(widths, default=2), lambda places: list(map(column, places)))
