"""Reads a file of node features: a table in text, Excel, Parquet or Feather, or a NumPy or SciPy matrix."""

from __future__ import annotations

import io
import os
import re
from itertools import pairwise
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from gpulink.errors import InputError
from gpulink.reading.feature_columns import GAPS, NUMBER, CountNodes, Sheet, as_arrow
from gpulink.reading.files import not_found
from gpulink.reading.files.binary import numpy_arrays
from gpulink.reading.files.body import Body
from gpulink.reading.files.cells import Cells
from gpulink.reading.files.content import Content, damaged, decode, load, name_of
from gpulink.reading.files.dialect import SPACES, Sample, sample, split
from gpulink.reading.files.recognition import binary_format
from gpulink.reading.key_columns import KEY_WORDS
from gpulink.reading.limits import MOST_COLUMNS, require_declared, require_short_lines, require_unpacked

YEARS = range(1900, 2101)
DECIMAL_COMMA = r"^-?(\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?([eE][+-]?\d+)?$"


def feature_file(file: Any, count_nodes: CountNodes) -> Any:
    """Return the file's `Sheet`, frame or matrix."""
    if not hasattr(file, "read") and file != "-" and not os.path.exists(os.path.expanduser(file)):
        raise InputError(not_found(name_of(file), examples=()).removeprefix(f"{name_of(file)}: "))
    content = load(file, None)
    kind = binary_format(content)
    if kind == "excel":
        from gpulink.reading.files.excel import sheet_as_csv

        return _text_table(sheet_as_csv(content, r"node|vert|feat|attr")[0], count_nodes, ",")
    if kind in ("parquet", "feather"):
        return _arrow_table(content, kind)
    if kind == "numpy":
        return _numpy_matrix(content)
    if kind is not None:
        raise InputError(f"features are not read from {kind} files: save them as CSV, Parquet or .npy")
    text = decode(content.data, None, remedy="if that is wrong, save it as UTF-8").text
    del content
    require_short_lines(text)
    if re.match(r"(?i)\s*%+MatrixMarket", text):
        return _matrix_market(text)
    if re.match(r'\s*(?:<[?\w]|[\[{]\s*[\[{"])', text):
        raise InputError("features are not read from JSON or XML: save them as CSV, Parquet or .npy")
    return _text_table(text, count_nodes)


def _arrow_table(content: Content, kind: str) -> Any:
    import pyarrow.feather
    import pyarrow.parquet

    with damaged(kind.title()):
        if kind == "feather":
            table = pyarrow.feather.read_table(pa.BufferReader(content.data))
        else:
            file = pyarrow.parquet.ParquetFile(pa.BufferReader(content.data))
            require_unpacked(file.metadata.num_rows * 8, len(content.data))
            table = file.read()
        table.validate(full=True)
        return table.to_pandas() if table.schema.pandas_metadata else table  # pandas restores its index.


def _numpy_matrix(content: Content) -> Any:
    with damaged("a NumPy file"):
        arrays = numpy_arrays(content)
        if not isinstance(arrays, dict):
            return arrays
    return next(iter(arrays.values())) if len(arrays) == 1 else arrays


def _matrix_market(text: str) -> Any:
    import scipy.io

    with damaged("Matrix Market"):
        n_rows, _, n_entries, *_ = scipy.io.mminfo(io.StringIO(text))
        require_unpacked(n_entries, len(text))
        require_declared(n_rows, n_entries)
        return scipy.io.mmread(io.StringIO(text))


def _text_table(text: str, count_nodes: CountNodes, separator: str | None = None) -> Any:
    head = sample(text, separator or _separator(text))
    rows = head.rows
    while len(rows) > 2 and len(rows[0].cells) == 1 < len(rows[1].cells) - 1:  # This is a title.
        rows = rows[1:]
    if not rows:
        raise InputError("it has no rows")
    header = rows[0].cells if _is_header([row.cells for row in rows], count_nodes) else None
    if header:
        rows = rows[1:]
        if not rows:
            raise InputError("it has no rows")
    width = max(len(row.cells) for row in rows)
    if header and min(len(row.cells) for row in rows) == len(header) + 1:
        header = ["", *header]  # R writes no name above the names of the rows.
    header = header or _commented_header(head, width)
    width = len(header) if header else width
    if width > MOST_COLUMNS:
        raise InputError(f"a row has {width:,} fields; the limit is {MOST_COLUMNS:,}")
    body = Body(text.encode(), len(text[: rows[0].start].encode()))
    cells = Cells(body, rows[0].line, head.dialect, width, header or [""] * (width - 1) + ["0"])
    columns = [as_arrow(column) for column in cells.read(range(width))]
    if head.dialect.separator != ",":
        columns = _with_decimal_points(columns)
    return Sheet(header or [f"column {place}" for place in range(width)], columns, from_text=True)


def _separator(text: str) -> str:
    """Choose by the first lines. Cells with several labels hold | or ;, so those come last."""
    lines = re.findall(r"(?m)^[^#%\r\n][^\r\n]*", re.sub(r'"[^"]*"', "x", text[:200_000]))[:20]
    marks = [mark for mark in "\t,;|" if 2 * sum(mark in line for line in lines) > len(lines)]
    regular = [mark for mark in marks if len({line.count(mark) for line in lines[:-1] or lines}) == 1]
    return "\t" if "\t" in marks else (regular or [mark for mark in marks if mark in ",;"] or [SPACES])[0]


def _is_header(rows: list[list[str]], count_nodes: CountNodes) -> bool:
    """Judge the first row. A header names no node in its first cell, and its second is not like a value.

    It may still be made of numbers, such as years, if they count up or its first cell cannot be a new node.
    """
    (first, *rest), below = rows[0], [cells[0] for cells in rows[1:] if cells]
    if not first or (len(rest) > 1 and rows[0] == [str(place) for place in range(len(rows[0]))]):
        return True
    if count_nodes(pa.chunked_array([[first]], pa.string())) or re.match(NUMBER, first):
        return False
    if first.lower() in KEY_WORDS or (below and all(re.match(NUMBER, cell) for cell in below)):
        return True
    if len(rest) > 1 and all(cell.isascii() and cell.isdigit() and len(cell) <= 6 for cell in rest):
        start, steps = int(rest[0]), {int(after) - int(cell) for cell, after in pairwise(rest)}
        if (steps == {1} and len(rest) > 2) or (min(steps) > 0 and start in YEARS and int(rest[-1]) in YEARS):
            return True
    return not any(re.match(NUMBER, cell) or "|" in cell or cell in GAPS[1:] for cell in rest[:1])


def _commented_header(head: Sample, width: int) -> list[str] | None:
    """Return the last comment above the table, if it has a name for each column."""
    above = [row.cells for row in head.comments if row.line < head.rows[0].line]
    cells = above[-1] if above else []
    cells = split(cells[0], head.dialect.separator) if len(cells) == 1 else cells
    return cells if len(cells) == width else None


def _with_decimal_points(columns: list[Any]) -> list[Any]:
    """If some column has numbers such as 1,5, rewrite all the numbers that are written so, as 1.200,5 is."""

    def are_numbers(column: Any, pattern: str) -> bool:
        known = column.filter(pc.invert(pc.is_in(column, pa.array(GAPS)))).drop_null()
        return all(pc.all(pc.match_substring_regex(some, pattern)).as_py() for some in (known[:10], known))

    with_commas = (column for column in columns if pc.any(pc.match_substring(column, ",")).as_py())
    doubtful = r"^-?\d{1,3}(,\d{3})?$"  # These commas may separate thousands.
    if not any(are_numbers(one, DECIMAL_COMMA) and not are_numbers(one, doubtful) for one in with_commas):
        return columns
    return [
        pc.replace_substring(pc.replace_substring(column, ".", ""), ",", ".")
        if are_numbers(column, DECIMAL_COMMA)
        else column
        for column in columns
    ]
