"""Adjacency and incidence matrices written as text tables, with or without labels."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpulink.errors import InputError
from gpulink.graph.columns import as_column
from gpulink.graph.files.cells import Cells
from gpulink.graph.files.dialect import Row, Sample, lines_of
from gpulink.graph.files.first_row import is_number
from gpulink.graph.headers import is_column_word, is_sure_header
from gpulink.graph.links import Links, Options
from gpulink.graph.matrices import dense_links
from gpulink.graph.where import NO_VALUE
from gpulink.text import unguard_formulas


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


def find_grid(head: Sample, text: str, options: Options) -> Grid | None:
    told = options.format in ("adjacency", "incidence")
    if options.asks_for_columns and not told:
        return None
    rows = head.rows
    width = max(len(row.cells) for row in rows[len(rows) // 2 :])
    while len(rows) > 2 and len(rows[0].cells) < width - 1 and _value(rows[0].cells[0] or "0") is None:
        rows = rows[1:]  # a title
    top, below = rows[0].cells, rows[1:]
    if not told and (max(width, len(top)) < 3 or not below or is_sure_header(top)):
        return None
    firsts = [row.cells[0] for row in below]
    counting = top in ([str(n + start) for n in range(len(top))] for start in (0, 1)) and len(top) > 3
    headed = options.header
    if headed is None:
        headed = not top[0] or counting or (len(top) == width - 1 > 2 and not is_number(top[0]))
        headed = headed or any(_value(cell) is None for cell in top[1:])
    body = below if headed else rows
    if not body:
        return None
    width = max(width, len(top))
    matching = (
        bool(headed) and len(set(firsts)) == len(firsts) and set(firsts) <= set(top) and len(firsts) > 2
    )
    worded = not all(is_number(row.cells[0]) or not row.cells[0] for row in body)
    labelled = worded or (
        bool(headed) and (not top[0] or len(top) == width - 1 or (matching and not counting))
    )
    names = (top[1:] if labelled and len(top) == width else top) if headed else None
    grid = Grid(names, labelled, body[0], width)
    return grid if told or _is_matrix(grid, body, matching, head, text) else None


def _is_matrix(grid: Grid, body: list[Row], matching: bool, head: Sample, text: str) -> bool:
    """Rather than links with numbers beside them."""
    n_columns = grid.width - grid.row_names
    body = body[: max(5, 20_000 // grid.width)] if not head.complete or grid.width > 140 else body
    values = [
        [_value(cell) for cell in (row.cells + [""] * grid.width)[grid.row_names : grid.width]]
        for row in body
    ]
    if any(None in row for row in values) or (
        grid.row_names and len({row.cells[0] for row in body}) < len(body)
    ):
        return False
    if not grid.row_names and any(len(row.cells) != grid.width for row in body) and not grid.column_names:
        return False
    cells = np.array(values)
    if (
        grid.row_names
        and not is_number(body[0].cells[0])
        and (matching or (grid.column_names and not head.rows[0].cells[0]))
    ):
        return True
    if n_columns < 3 or (
        grid.column_names
        and all(map(is_column_word, grid.column_names[1:4]))
        and n_columns < 6
        and not matching
    ):
        return False
    if np.isin(cells, (0, 1)).all():
        return len(body) > 2 or grid.column_names is not None
    zeros = np.mean(cells == 0)
    if (
        cells.shape[0] == n_columns
        and (cells == cells.T).all()
        and (n_columns > 4 or not cells.diagonal().any())
    ):
        return True
    if (matching and n_columns > 3) or (n_columns > 4 and zeros >= 0.5):
        return True
    if grid.row_names and not is_number(body[0].cells[0]):
        return bool(grid.column_names and zeros >= 0.2)
    if n_columns <= 4 or (n_columns < 20 and zeros < 0.2):
        return False
    rows = (line for line in lines_of(text, grid.first.start) if line[0].strip())
    return sum(1 for _ in zip(rows, range(n_columns + 1), strict=False)) == n_columns


def grid_links(grid: Grid, cells: Cells, options: Options) -> Links:
    columns = cells.read(range(grid.width))
    labels = columns.pop(0) if grid.row_names else None
    if labels is not None and labels.null_count:
        raise InputError(f"{cells.line_of(pc.index(labels.is_null(), True).as_py())} lacks its row's name")
    if not columns or (
        grid.column_names and (len(grid.column_names) != len(columns) or "" in grid.column_names)
    ):
        raise InputError(f"the matrix has {len(columns)} columns, and each needs a name in its first row")
    matrix = np.stack([_links_in(column, cells) for column in columns], axis=1)
    names = grid.column_names and as_column(unguard_formulas(pa.array(grid.column_names)))
    if labels is not None and names is not None and len(columns) == len(labels):
        labels, names = _matched_numbering(labels, names)
    links = dense_links(matrix, options, labels, names)
    links.from_text = True
    return links


def _matched_numbering(rows: Any, columns: Any) -> tuple[Any, Any]:
    """R writes rows 1, 2, 3 under columns V1, V2, V3, and pandas rows 0, 1, 2 under any names."""
    listed = rows.to_pylist()
    numbered = any(listed == [str(row + start) for row in range(len(listed))] for start in (0, 1))
    return (None, columns) if numbered and not is_number(columns[0].as_py()) else (rows, columns)


def _links_in(column: Any, cells: Cells) -> Any:
    """0 for no link, 1 for a plain one, 2 for one with a weight."""
    encoded = column.combine_chunks().fill_null("0").dictionary_encode()
    values = [_value(cell) for cell in encoded.dictionary.to_pylist()]
    if None in values:
        row = pc.index(encoded.indices, values.index(None)).as_py()
        raise InputError(f"{cells.line_of(row)}: {column[row].as_py()!r:.60} in the matrix is not a number")
    return np.array([2 - (value == 1) if value else 0 for value in values], np.int8)[
        encoded.indices.to_numpy()
    ]
