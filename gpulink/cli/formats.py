"""Writes a result as CSV, TSV, JSON, Parquet, Excel, LaTeX or an aligned table."""

from __future__ import annotations

import csv
import io
import json
import math
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

import gpulink
from gpulink.cli.result import Result
from gpulink.cli.terminal import table_lines
from gpulink.device import get_threads
from gpulink.errors import InputError, LimitError, notice
from gpulink.progress import progress
from gpulink.text import AS_FLOAT, guard_formulas, printable

CELLS_PER_BLOCK = 1 << 19  # about 10 MB of text
NEEDS_QUOTES_OR_GUARD = r"""^[=+\-@'#%]|[\x00-\x1f\x7f-\x9f\p{Z},;|"]"""
EXCEL_ROWS = 1_048_576
EXCEL_CELL_LENGTH = 32_767
EXCEL_EXACT_BELOW = 10**15


def write(result: Result, format: str, file: BinaryIO, on_terminal: bool) -> None:
    if format == "table":
        _write_table(result, file)
    elif format == "json" and result.record is not None:
        file.write(json.dumps(_json_value(result.record), indent=2).encode() + b"\n")
    elif format == "json":
        _write_json_rows(_arrow_table(result), file)
    elif format == "parquet":
        import pyarrow.parquet

        pyarrow.parquet.write_table(_arrow_table(result), file)
    elif format == "tex":
        summary = result.table if result.summary is None else result.summary
        table = _arrow_table(result).to_pandas() if summary is None else summary
        file.write(gpulink.to_latex(table, result.notes).encode())
    elif format == "xlsx":
        _write_excel(_arrow_table(result), file)
    else:
        _write_delimited(_arrow_table(result), file, "\t" if format == "tsv" else ",", on_terminal)


def _write_table(result: Result, file: BinaryIO) -> None:
    lines = table_lines(_arrow_table(result)) if result.text is None else result.text.split("\n")
    for part in (lines, ["", *result.notes] if result.notes else []):
        for line in part:
            file.write(printable(line).encode() + b"\n")


def _arrow_table(result: Result) -> pa.Table:
    frame = result.table
    if frame is None:
        record = _json_value(result.record or {"text": result.text})
        return pa.table({k: [json.dumps(v) if isinstance(v, list | dict) else v] for k, v in record.items()})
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


def _is_text(column: pa.ChunkedArray) -> bool:
    return column.type in (pa.string(), pa.large_string())


def _any_matches(column: pa.ChunkedArray, pattern: str) -> bool:
    return _is_text(column) and bool(pc.any(pc.match_substring_regex(column, pattern)).as_py())


def _looks_like_integers(column: pa.ChunkedArray) -> bool:
    """Return whether every name is a whole number and some are written like 1.0, which reads back as 1."""
    no_number = r"[^0-9.eE+-]|\.[0-9]*[1-9]0*$"
    if _any_matches(column[:100], no_number) or not _any_matches(column, r"[.+]"):
        return False
    return _any_matches(column, f"^(?:{AS_FLOAT})$") and not _any_matches(column, no_number)


def _write_blocks(table: pa.Table, file: BinaryIO, encode: Callable[[pa.Table, int], Any]) -> None:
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


def _write_delimited(table: pa.Table, file: BinaryIO, delimiter: str, on_terminal: bool) -> None:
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
        unusual = [_any_matches(column, "." if floats else NEEDS_QUOTES_OR_GUARD) for column in block.columns]
        columns = [
            safe(column) if odd or (on_terminal and _is_text(column)) else column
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
    _write_blocks(table, file, encode)
    if guarded:
        notice(
            "names that a spreadsheet would run or alter were written with a leading ', which gpulink "
            "removes on reading; JSON, Parquet and Excel outputs hold them as they are"
        )


def _write_json_rows(table: pa.Table, file: BinaryIO) -> None:
    def encode(block: pa.Table, start: int) -> pa.Buffer:
        pieces: list[Any] = []
        for name, column in zip(block.column_names, block.columns, strict=True):
            pieces += [(", " if pieces else ",\n{") + json.dumps(name) + ": ", _json_cells(column)]
        rows = pc.binary_join_element_wise(*pieces, "}", "").combine_chunks()
        size = pc.sum(pc.binary_length(rows)).as_py()
        return rows.buffers()[2][0 if start else len(",") : size]

    file.write(b"[")
    _write_blocks(table, file, encode)
    file.write(b"\n]\n")


def _json_cells(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if _any_matches(column, r"[^ !#-\[\]-~]"):  # anything but printable ASCII that needs no escape
        return pa.chunked_array([[json.dumps(name) for name in column.to_pylist()]])
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_finite(column), column, None)
    text = column.cast(pa.string())
    return (pc.binary_join_element_wise('"', text, '"', "") if _is_text(column) else text).fill_null("null")


def _json_value(value: Any) -> Any:
    """Convert a value to JSON's types. JSON has no NaN or infinity, so those become None."""
    if isinstance(value, Mapping):
        return {str(key): _json_value(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_json_value(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, str | int | None) else str(value)


def _write_excel(table: pa.Table, file: BinaryIO) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    from gpulink.reading.files.excel import OWN_SHEET

    if len(table) >= EXCEL_ROWS:
        raise LimitError(f"{len(table):,} rows do not fit in an Excel sheet: write .csv or .parquet")
    for column in table.columns:
        if _any_matches(column, r"[\x00-\x08\x0b-\x1f]") or (
            _is_text(column) and (pc.max(pc.utf8_length(column)).as_py() or 0) > EXCEL_CELL_LENGTH
        ):
            raise InputError("Excel cannot hold very long names or names with control codes: write .parquet")
    book = Workbook(write_only=True)
    sheet = book.create_sheet(OWN_SHEET)

    def cell(value: Any) -> Any:
        if not isinstance(value, str) and not (isinstance(value, int) and abs(value) >= EXCEL_EXACT_BELOW):
            return value
        text = WriteOnlyCell(sheet, str(value))
        text.data_type = "s"  # openpyxl would make a formula of "=1+1"
        return text

    sheet.append([cell(name) for name in table.column_names])
    with progress("writing", len(table)) as bar:
        for block in table.to_batches(10_000):
            for row in zip(*(column.to_pylist() for column in block.columns), strict=True):
                sheet.append([cell(value) for value in row])
            bar.advance(len(block))
    book.save(file)
