"""Writes a frame as CSV or TSV in which users' names stay text, for the command line and the report."""

from __future__ import annotations

import csv
import io
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from gpulink.device import get_threads
from gpulink.errors import notice
from gpulink.progress import progress
from gpulink.text import AS_FLOAT, guard_formulas, printable

CELLS_PER_BLOCK = 1 << 19  # about 10 MB of text
NEEDS_QUOTES_OR_GUARD = r"""^[=+\-@'#%]|[\x00-\x1f\x7f-\x9f\p{Z},;|"]"""


def arrow_table(frame: Any) -> pa.Table:
    """Convert a pandas frame. A named index becomes the first columns."""
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index()
    columns = [_arrow_column(column) for _, column in frame.items()]
    return pa.table(columns, names=[str(name) for name in frame.columns])


def _arrow_column(column: Any) -> pa.ChunkedArray:
    """Convert a pandas column to Arrow. Values other than numbers and booleans become strings."""
    try:
        values = pa.table([pa.array(column)], names=["values"])[0]
    except (pa.ArrowException, OverflowError):  # names of mixed types
        return pa.chunked_array([column.map(str, na_action="ignore")], pa.large_string())
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    if pa.types.is_nested(values.type):
        return pa.chunked_array([column.map(str, na_action="ignore")], pa.large_string())
    if pa.types.is_integer(values.type) or values.type in (pa.float32(), pa.float64(), pa.bool_()):
        return values
    return values.cast(pa.large_string())


def is_text(column: pa.ChunkedArray) -> bool:
    return column.type in (pa.string(), pa.large_string())


def any_matches(column: pa.ChunkedArray, pattern: str) -> bool:
    return is_text(column) and bool(pc.any(pc.match_substring_regex(column, pattern)).as_py())


def _looks_like_integers(column: pa.ChunkedArray) -> bool:
    """Return whether every name is a whole number and some are written like 1.0, which reads back as 1."""
    no_number = r"[^0-9.eE+-]|\.[0-9]*[1-9]0*$"
    if any_matches(column[:100], no_number) or not any_matches(column, r"[.+]"):
        return False
    return any_matches(column, f"^(?:{AS_FLOAT})$") and not any_matches(column, no_number)


def write_blocks(table: pa.Table, file: BinaryIO, encode: Callable[[pa.Table, int], Any]) -> None:
    """Encode blocks of rows in parallel and write them in order, holding only one block per thread."""
    rows = max(1, CELLS_PER_BLOCK // table.num_columns)
    threads = min(get_threads(), 16)
    ahead: deque[Future[Any]] = deque()
    starts = range(0, len(table), rows)
    with ThreadPoolExecutor(threads) as pool, progress("writing", len(starts)) as bar:
        for start in starts:
            ahead.append(pool.submit(encode, table.slice(start, rows), start))
            while len(ahead) > (threads if start != starts[-1] else 0):
                file.write(ahead.popleft().result())
                bar.advance(1)


def write_delimited(table: pa.Table, file: BinaryIO, delimiter: str, on_terminal: bool) -> None:
    import pyarrow.csv

    guarded = []
    floats = any(map(_looks_like_integers, table.columns))

    def safe(names: pa.ChunkedArray) -> pa.ChunkedArray:
        if on_terminal:
            names = pa.chunked_array([[name and printable(name) for name in names.to_pylist()]], names.type)
        safe_names = guard_formulas(names, floats)
        if not safe_names.equals(names):
            guarded.append(True)
        return safe_names

    def encode(block: pa.Table, _start: int) -> pa.Buffer:
        # Arrow quotes every string or none, and most names need neither quotes nor a guard.
        unusual = [any_matches(column, "." if floats else NEEDS_QUOTES_OR_GUARD) for column in block.columns]
        columns = [
            safe(column) if odd or (on_terminal and is_text(column)) else column
            for column, odd in zip(block.columns, unusual, strict=True)
        ]
        style = pyarrow.csv.WriteOptions(
            include_header=False, delimiter=delimiter, quoting_style="needed" if any(unusual) else "none"
        )
        sink = pa.BufferOutputStream()
        pyarrow.csv.write_csv(pa.table(columns, names=block.column_names), sink, style)
        return sink.getvalue()

    header = io.StringIO()
    names = safe(pa.chunked_array([table.column_names])).to_pylist()
    csv.writer(header, delimiter=delimiter, lineterminator="\n").writerow(names)
    file.write(header.getvalue().encode())
    write_blocks(table, file, encode)
    if guarded:
        notice(
            "names that a spreadsheet would run or alter were written with a leading ', which gpulink "
            "removes on reading; JSON, Parquet and Excel outputs hold them as they are"
        )
