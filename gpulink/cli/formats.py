"""Writes a result as CSV, TSV, JSON, Parquet, Excel, LaTeX or an aligned table."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

import gpulink
from gpulink.cli.result import Result
from gpulink.cli.terminal import table_lines
from gpulink.errors import InputError, LimitError
from gpulink.progress import progress
from gpulink.reports.delimited import any_matches, arrow_table, is_text, write_blocks, write_delimited
from gpulink.text import printable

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
        write_delimited(_arrow_table(result), file, "\t" if format == "tsv" else ",", on_terminal)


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
    return arrow_table(frame)


def _write_json_rows(table: pa.Table, file: BinaryIO) -> None:
    def encode(block: pa.Table, start: int) -> pa.Buffer:
        pieces: list[Any] = []
        for name, column in zip(block.column_names, block.columns, strict=True):
            pieces += [(", " if pieces else ",\n{") + json.dumps(name) + ": ", _json_cells(column)]
        rows = pc.binary_join_element_wise(*pieces, "}", "").combine_chunks()
        size = pc.sum(pc.binary_length(rows)).as_py()
        return rows.buffers()[2][0 if start else len(",") : size]

    file.write(b"[")
    write_blocks(table, file, encode)
    file.write(b"\n]\n")


def _json_cells(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if any_matches(column, r"[^ !#-\[\]-~]"):  # anything but printable ASCII that needs no escape
        return pa.chunked_array([[json.dumps(name) for name in column.to_pylist()]])
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_finite(column), column, None)
    text = column.cast(pa.string())
    return (pc.binary_join_element_wise('"', text, '"', "") if is_text(column) else text).fill_null("null")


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
        if any_matches(column, r"[\x00-\x08\x0b-\x1f]") or (
            is_text(column) and (pc.max(pc.utf8_length(column)).as_py() or 0) > EXCEL_CELL_LENGTH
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
