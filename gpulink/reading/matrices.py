"""Links from adjacency and incidence matrices, sparse or dense, on the host or the GPU."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpulink.device import get_device
from gpulink.errors import InputError
from gpulink.reading.columns import NameColumn, as_text, is_device_array, library_of, to_list
from gpulink.reading.limits import require_declared
from gpulink.reading.links import Options, RawLinks
from gpulink.reading.values.numbers import weights_of


def is_sparse(data: object) -> bool:
    return library_of(data) in ("scipy", "cupyx") and hasattr(data, "tocoo")


def looks_like_matrix(cells: Any, weighted: bool = False) -> bool:
    """Return whether three or more columns of numbers are a matrix, and not links with their weights."""
    rows, width = cells.shape
    # As a list of links, a square with an empty diagonal would have a weight of 0.
    if rows == width and (
        width > 4 or (not cells.diagonal().any() and (weighted or (cells == cells.T).all()))
    ):
        return True
    if weighted and rows == width and (cells == cells.T).all() and not _is_binary(cells):
        if (cells[:, :2] % 1).any():  # A fraction names no node.
            return True
        raise InputError(
            f'these {rows} rows of {width} numbers could be a symmetric matrix (format="adjacency", '
            "--input-format adjacency) or links with their weights (source=0, target=1): say which"
        )
    return rows > 1 and _is_binary(cells[:100]) and _is_binary(cells)


def _is_binary(cells: Any) -> bool:
    return bool(((cells == 0) | (cells == 1)).all())


def sparse_links(matrix: Any, options: Options, first: int = 0) -> RawLinks:
    """Read a sparse matrix whose rows and columns are numbered from `first`."""
    if len(matrix.shape) != 2:
        raise InputError(f"expected a matrix; got a sparse array of shape {matrix.shape}")
    rows, columns, values = _entries(matrix)
    require_declared(max(matrix.shape), len(values))
    if options.has_weights:
        rows, columns, values = _summed(matrix, rows, columns, values)
    return _matrix_links(rows, columns, values, [range(first, first + n) for n in matrix.shape], options)


def dense_links(
    cells: Any,
    options: Options,
    row_names: NameColumn | None = None,
    column_names: NameColumn | None = None,
    first: int = 0,
) -> RawLinks:
    options.refuse_columns("a matrix")
    if cells.dtype.kind not in "biufc":
        raise InputError(f"a matrix must hold numbers, not values of type {cells.dtype}")
    rows, columns = cells.nonzero()
    values = cells[rows, columns]
    square = cells.shape[0] == cells.shape[1] and options.format != "incidence"
    if square and (row_names is None or column_names is None):
        row_names = column_names = column_names if row_names is None else row_names
    names = [
        range(first, first + size) if given is None else _distinct(given, what)
        for given, size, what in zip((row_names, column_names), cells.shape, ("row", "column"), strict=True)
    ]
    if square and row_names is not column_names:
        places = _places_among(names[1], names[0])
        if places is None and options.format != "adjacency":
            return _matrix_links(rows, columns, values, names, options, two_sided=True)
        if places is not None:
            columns, names[1] = places[columns], names[0]
    return _matrix_links(rows, columns, values, names, options)


def _distinct(names: NameColumn, what: str) -> NameColumn:
    counts = as_text(names).value_counts()
    if len(counts) < len(names):
        repeated = next(count["values"] for count in counts.to_pylist() if count["counts"] > 1)
        raise InputError(f"the matrix has more than one {what} named {repeated!r}")
    return names


def _places_among(columns: NameColumn, rows: NameColumn) -> Any:
    """Return the position of the row with each column's name, or None if they name different nodes."""
    import pyarrow.compute as pc

    def as_r_writes(names: Any) -> Any:
        return pc.replace_substring_regex(
            pc.replace_substring_regex(names, r"^(\d)", r"X\1"), r"[^\pL\d_]", "."
        )

    columns, rows = as_text(columns), as_text(rows)
    lower = pc.utf8_lower
    for heads, sides in ((columns, rows), (columns, as_r_writes(rows)), (lower(columns), lower(rows))):
        places = pc.index_in(heads, sides.combine_chunks())
        if places.null_count == 0 and len(places.unique()) == len(places):
            return places.to_numpy()
    if 0 < 2 * places.null_count < len(places):
        odd = columns.filter(places.is_null())[0].as_py()
        raise InputError(
            f"the matrix's column {odd!r} has no row of that name, though most have: correct it, "
            'or pass format="incidence" (--input-format) if rows and columns are different nodes'
        )
    return None


def _matrix_links(
    rows: Any, columns: Any, values: Any, names: list[Any], options: Options, two_sided: bool = False
) -> RawLinks:
    if bool((undefined := values != values).any()):
        at = int(undefined.argmax())
        raise InputError(
            f"the matrix holds NaN (row {int(rows[at])}, column {int(columns[at])}, counted from 0): "
            "a link is a number other than 0, and no link is 0"
        )
    if not bool((stored := values != 0).all()):
        rows, columns, values = rows[stored], columns[stored], values[stored]
    square = len(names[0]) == len(names[1])
    if not square and options.format == "adjacency":
        raise InputError(f"an adjacency matrix is square; this is {len(names[0])} by {len(names[1])}")
    two_sided |= not square or options.format == "incidence"
    if options.bipartite is True and options.format != "adjacency" and not two_sided:
        two_sided = not _is_adjacency(rows, columns, len(names[0]))
    nodes = tuple(names) if two_sided else (names[0],)
    links = RawLinks(rows, columns, nodes=nodes, mirrored=not two_sided, weighted=bool((values != 1).any()))
    options.refuse_value_names("a matrix")
    if options.has_weights:

        def place(at: int) -> str:
            row, column = (
                _name_at(side, int(ends[at])) for side, ends in zip(names, (rows, columns), strict=True)
            )
            return f"row {row}, column {column} of the matrix"

        if values.dtype.kind == "c":
            raise InputError("the matrix holds complex numbers, which cannot be weights")
        links.weights = weights_of(values, place)
    return links


def _name_at(names: Any, position: int) -> str:
    return f"{(names[position] if isinstance(names, range) else to_list(names)[position])!s:.60}"


def _summed(matrix: Any, rows: Any, columns: Any, values: Any) -> tuple[Any, Any, Any]:
    """Add up the entries that are stored for one cell, as the matrix itself means them."""
    if getattr(matrix, "has_canonical_format", True) or values.dtype.kind == "c":
        return rows, columns, values
    sparse = get_device("cuda" if is_device_array(values) else "cpu").sparse
    try:
        summed = sparse.coo_matrix((values.astype(np.float64), (rows, columns)), shape=matrix.shape).tocsr()
    except ValueError as error:
        raise InputError(f"the sparse matrix is corrupt: {error}") from None
    return _entries(summed)


def _is_adjacency(rows: Any, columns: Any, size: int) -> bool:
    """Return whether the matrix is symmetric with an empty diagonal, as an incidence matrix rarely is."""
    keys = [high.astype(np.int64) * size + low for high, low in ((rows, columns), (columns, rows))]
    for entries in keys:
        entries.sort()
    return bool((keys[0] == keys[1]).all()) and not bool((rows == columns).any())


def _entries(matrix: Any) -> tuple[Any, Any, Any]:
    """Return rows, columns and values. CSR and CSC are checked first, since `tocoo` can crash on them."""
    if matrix.format not in ("csr", "csc"):
        if matrix.format == "bsr":
            _check_compressed(matrix, matrix.shape[0] // matrix.blocksize[0])
        try:
            listed = matrix.tocoo()
        except ValueError as error:
            raise InputError(f"the sparse matrix is corrupt: {error}") from None
        if not len(listed.row) == len(listed.col) == len(listed.data):
            raise InputError("the sparse matrix is corrupt: its arrays differ in length")
        return listed.row, listed.col, listed.data
    size = matrix.shape[matrix.format == "csc"]
    lengths = _check_compressed(matrix, size)
    xp = get_device("cuda").xp if is_device_array(lengths) else np
    major = xp.repeat(xp.arange(size, dtype=np.int32), lengths)
    minor, values = matrix.indices[: len(major)], matrix.data[: len(major)]
    return (major, minor, values) if matrix.format == "csr" else (minor, major, values)


def _check_compressed(matrix: Any, size: int) -> Any:
    starts, stored = matrix.indptr, min(len(matrix.indices), len(matrix.data))
    sound = starts.dtype.kind in "iu" and starts.shape == (size + 1,) and matrix.indices.ndim == 1
    if not sound or int(starts[0]) != 0 or int(starts[-1]) > stored or bool((starts[1:] < starts[:-1]).any()):
        raise InputError(
            f"the sparse matrix is corrupt: its indptr must be {size + 1:,} integers that rise "
            f"from 0 to at most {stored:,}"
        )
    return (starts[1:] - starts[:-1]).astype(np.int64)
