"""Adjacency and incidence matrices written as text tables, with or without labels."""

from __future__ import annotations

from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpulink.errors import InputError
from gpulink.reading.columns import as_column, to_list
from gpulink.reading.files.cells import Cells
from gpulink.reading.files.dialect import Row, Sample, lines_of
from gpulink.reading.files.first_row import is_number
from gpulink.reading.headers import counts_up, is_column_word, is_sure_header
from gpulink.reading.links import Options, RawLinks
from gpulink.reading.matrices import dense_links, looks_like_matrix
from gpulink.reading.values.numbers import weights_of
from gpulink.reading.where import NO_VALUE
from gpulink.text import unguard_formulas

TOTALS = ("total", "totals", "grand total", "sum", "all")


class Grid(NamedTuple):
    column_names: list[str] | None
    row_names: bool  # whether the first cell of a row is one
    first: Row
    width: int


def _value(cell: str) -> float | None:
    if cell.lower() in NO_VALUE or cell.lower() == "false":
        return 0.0
    if cell.lower() in ("x", "true"):
        return 1.0
    return float(cell.replace(",", ".")) if is_number(cell.replace(",", ".")) else None


def two_long_rows(head: Sample) -> RawLinks | None:
    """Read an `edge_index` as `numpy.savetxt` writes it: a row of sources, then a row of targets."""
    ends = [row.cells for row in head.rows]
    if len(ends) != 2 or not len(ends[0]) == len(ends[1]) > 6:
        return None
    if not all(is_number(cell) and float(cell).is_integer() for cell in ends[0] + ends[1]):
        return None
    notes = ["its two rows were taken for the sources and the targets"]
    return RawLinks(as_column(ends[0]), as_column(ends[1]), from_text=True, notes=notes)


def find_grid(head: Sample, text: str, options: Options) -> Grid | None:
    """Return the layout of the table if it is a matrix, and None otherwise."""
    told = options.format in ("adjacency", "incidence")
    if options.asks_for_columns and not told:
        return None
    rows = head.rows
    width = max(len(row.cells) for row in rows[len(rows) // 2 :])
    while len(rows) > 2 and len(rows[0].cells) < width - 1 and _value(rows[0].cells[0]) is None:
        rows = rows[1:]  # a title
    top = rows[0].cells
    if not told and (max(width, len(top)) < 3 or len(rows) < 2 or is_sure_header(top)):
        return None
    distinct = len({row.cells[0] for row in rows[1:]}) == len(rows) - 1
    # The rows' names repeat the first row, which settles it even where the names are numbers.
    echoed = len(rows) > 3 and [row.cells[0] for row in rows[1:]] == top[1 - width :][: len(rows) - 1]
    echoed &= distinct and (len(rows) == width or not head.complete)
    cornered = not top[0] or echoed or (len(top) == width - 1 > 2 and not is_number(top[0]) and distinct)
    counting = not echoed and len(top) > 3 and (counts_up(top) or _names_by_number(rows, head.complete))
    worded = 2 * sum(_value(cell) is None for cell in top[1:]) >= len(top) - 1
    headed = (cornered or counting or worded) if options.header is None else options.header
    body = rows[headed:]
    if not body:
        return None
    firsts = [row.cells[0] for row in body]
    matching = (
        headed and not counting and len(set(firsts)) == len(firsts) > 2 and _folded(firsts) <= _folded(top)
    )
    named_rows = 2 * sum(_value(cell) is None for cell in firsts) > len(firsts)
    numbered_rows = headed and is_column_word(top[0]) and len(firsts) > 2 and counts_up(firsts)
    labelled = named_rows or matching or numbered_rows or (headed and cornered)
    width = max(width, len(top))
    names = top[labelled and len(top) == width :] if headed else None
    grid = Grid(names, labelled, body[0], width)
    if told:
        return grid
    cells = _numbers_in(body, grid)
    if cells is None and headed and _has_labelled_rows(top, body):
        raise InputError(
            "it looks like a matrix with text among its columns: keep only the rows' names, first, and the "
            "numbers; or name the ends of links with source= and target="
        )
    if cells is None or (labelled and len(set(firsts)) < len(firsts)):
        return None
    if named_rows and headed and (matching or cornered):
        return grid
    if (
        options.has_weights
        and looks_like_matrix(cells, weighted=True)
        and len(cells) == cells.shape[1] in (3, 4)
    ):
        return grid
    return grid if _is_matrix(cells, grid, named_rows, matching, text) else None


def _folded(names: list[str]) -> set[str]:
    return set(map(str.lower, names))


def _has_labelled_rows(top: list[str], body: list[Row]) -> bool:
    """Return whether a column gives each row the name of another column."""
    columns = map(set, zip(*(row.cells for row in body), strict=False))
    names = {name for name in top if name and not is_number(name)}
    return 2 < len(body) <= len(names) and any(len(cells & names) == len(body) for cells in columns)


def _names_by_number(rows: list[Row], complete: bool) -> bool:
    """Return whether the first row holds distinct ids, above a square that is mostly zeros."""
    top, cells = rows[0].cells, [cell for row in rows[1:6] for cell in row.cells]
    fits = len(rows) == len(top) + 1 if complete else len(rows) <= len(top) + 1
    if not fits or not len(set(top)) == len(top) > 4 or not all(map(str.isdigit, top)):
        return False
    return 3 * sum(_value(cell) == 0 for cell in cells) > len(cells)


def _numbers_in(body: list[Row], grid: Grid) -> Any:
    """Return the sampled cells as numbers, or None if many are text. A few are reported on reading."""
    rows = [row.cells for row in body[: max(5, 20_000 // grid.width)]]
    if not grid.row_names and not grid.column_names and any(len(row) != grid.width for row in rows):
        return None
    padded = ((row + [""] * grid.width)[grid.row_names : grid.width] for row in rows)
    cells = np.array([list(map(_value, row)) for row in padded], np.float64)
    faulty = np.isnan(cells)
    whole_columns = np.flatnonzero(faulty.mean(axis=0) > 0.5)
    if faulty.mean() > 0.1 or (whole_columns[:1] < 3).any():
        return None
    return np.where(faulty, 0, cells)


def _is_matrix(cells: Any, grid: Grid, named_rows: bool, matching: bool, text: str) -> bool:
    """Return whether a table of numbers is a matrix, rather than links with numbers beside them."""
    (rows, width), names = cells.shape, grid.column_names
    if width < 3 or (names and width < 6 and not matching and all(map(is_column_word, names[1:4]))):
        return False
    if np.isin(cells, (0, 1)).all():
        return rows > 2 or names is not None
    if rows == width and (cells == cells.T).all() and (width > 4 or not cells.diagonal().any()):
        return True
    if matching and width > 3:
        return True
    zeros = np.mean(cells == 0)
    if named_rows:
        if not names or is_column_word(names[0]):
            return False
        return bool(zeros >= 0.2 or (zeros and not any(map(is_column_word, names))))
    two_columns_of_ids = np.mean(cells[:, :2] == 0) < 0.25 * zeros
    if width <= 4 or two_columns_of_ids or (width < 20 and zeros < 0.2):
        return False
    lines = (line for line in lines_of(text, grid.first.start) if line[0].strip())
    return bool(zeros >= 0.5 or sum(1 for _ in islice(lines, width + 1)) == width)


def grid_links(grid: Grid, cells: Cells, options: Options) -> RawLinks:
    columns, names = cells.read(range(grid.width)), grid.column_names
    labels = columns.pop(0) if grid.row_names else None
    if labels is not None and labels.null_count:
        raise InputError(f"{cells.line_of(pc.index(labels.is_null(), True).as_py())} lacks its row's name")
    if not columns:
        raise InputError("the matrix has no columns of numbers")
    matrix = np.stack([_links_in(column, cells) for column in columns], axis=1)
    if options.has_weights:
        matrix = _weights_in(columns, matrix, cells)
    if names and (len(names) != len(columns) or "" in names):
        raise InputError(f"the matrix has {len(columns)} columns, and each needs a name in its first row")
    notes = []
    if labels is not None and labels[-1].as_py().lower() in TOTALS:
        notes.append(f"its last row, {labels[-1]}, was taken for a total")
        matrix, labels = matrix[:-1], labels[:-1]
    if names and names[-1].lower() in TOTALS:
        notes.append(f"its last column, {names[-1]}, was taken for a total")
        matrix, names = matrix[:, :-1], names[:-1]
    heads = as_column(unguard_formulas(pa.array(names))) if names else None
    # R writes rows 1, 2, 3 under the columns V1, V2, V3, and pandas rows 0, 1, 2 under any names.
    by_columns = names and labels is not None and len(names) == len(labels) and not is_number(names[0])
    if by_columns and options.format != "incidence" and counts_up(to_list(labels)):
        if options.format is None and matrix.diagonal().any() and (matrix != matrix.T).any():
            raise InputError(
                'its rows are numbered and its columns named: pass format="adjacency" '
                '(--input-format adjacency) if they are the same nodes, else format="incidence"'
            )
        labels = None
    links = dense_links(matrix, options, labels, heads)
    links.from_text, links.notes = True, notes
    return links


def _weights_in(columns: list[Any], kinds: Any, cells: Cells) -> Any:
    """Return the weights of the cells that `_links_in` found. Together they settle the decimal mark."""
    weights = kinds.astype(np.float64)
    places, rows = np.nonzero(kinds.T == 2)
    written = [column.filter(kinds[:, place] == 2).combine_chunks() for place, column in enumerate(columns)]
    weights[rows, places] = weights_of(pa.chunked_array(written), lambda at: cells.line_of(int(rows[at])))
    return weights


def _links_in(column: Any, cells: Cells) -> Any:
    """Return 0 for each cell without a link, 1 for a plain link, and 2 for a link with a weight."""
    encoded = column.combine_chunks().fill_null("0").dictionary_encode()
    values = [_value(cell) for cell in encoded.dictionary.to_pylist()]
    if None in values:
        row = pc.index(encoded.indices, values.index(None)).as_py()
        raise InputError(f"{cells.line_of(row)}: {column[row].as_py()!r:.60} in the matrix is not a number")
    return np.array([2 - (value == 1) if value else 0 for value in values], np.int8)[
        encoded.indices.to_numpy()
    ]
