"""Excel workbooks, by openpyxl and xlrd. A sheet becomes a text table, so that the same rules serve both."""

from __future__ import annotations

import csv
import datetime
import io
import re
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa

from gpulink.reading.files.content import Content, choose_part, damaged
from gpulink.reading.files.delimited import delimited_links
from gpulink.reading.files.dialect import SAMPLE_LINES, filled
from gpulink.reading.limits import require_unpacked
from gpulink.reading.links import Options, RawLinks
from gpulink.text import AS_FLOAT, guard_formulas

MOST_ROWS = 1 << 20  # Excel's own limit
OWN_SHEET = "gpulink"  # the title of the sheets that gpulink writes, whose names are exact
_MAY_NEED_GUARD = re.compile(rf"^['\s]|\s$|^(?:{AS_FLOAT})$")

Rows = Iterator[tuple[Any, ...]]


def excel_links(content: Content, options: Options) -> RawLinks:
    text, name = sheet_as_csv(content, r"edge|link")
    return delimited_links(text, options, separator=",", guarded=name == OWN_SHEET)


def sheet_as_csv(content: Content, preferred: str) -> tuple[str, str]:
    """Return one sheet's text and name. Of several, take one whose name matches the `preferred` pattern."""
    with damaged("an Excel workbook"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions
        sheets = (_xlsx_sheets if content.data.startswith(b"PK") else _xls_sheets)(content.data)
        tops = {name: _top(rows()) for name, rows in sheets.items()}
        tables = [
            name for name, top in tops.items() if any(len(row) > 1 for row in top) or name == content.part
        ]
        name = choose_part(tables, content.part, "sheet", _likely(tables, preferred))
        margin = min((min(row) for row in tops[name]), default=0)
        text = io.StringIO()
        # A row of two cells is quoted, so that a name which starts with # is no comment.
        writers = [csv.writer(text, quoting=quoting) for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL)]
        for row in sheets[name]():
            values = row[margin:]
            cells = filled([_written(value) for value in values])
            if name == OWN_SHEET:
                cells = list(map(_exact, values, cells))
            writers[len(cells) > 1].writerow(cells)
            require_unpacked(text.tell(), len(content.data))
    return text.getvalue(), name


def _xlsx_sheets(data: bytes) -> dict[str, Callable[[], Rows]]:
    import openpyxl

    def rows(sheet: Any) -> Rows:
        sheet.reset_dimensions()  # other programs write wrong ones
        return islice(sheet.iter_rows(values_only=True), MOST_ROWS)

    book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
    return {sheet.title: partial(rows, sheet) for sheet in book.worksheets}


def _xls_sheets(data: bytes) -> dict[str, Callable[[], Rows]]:
    import xlrd

    def value(cell: Any) -> object:
        """Return what openpyxl would give for this cell."""
        if cell.ctype == xlrd.XL_CELL_DATE:
            return xlrd.xldate_as_datetime(cell.value, book.datemode)
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code[cell.value]
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return bool(cell.value)
        return None if cell.value == "" else cell.value

    def rows(sheet: Any) -> Rows:
        return (tuple(map(value, row)) for row in sheet.get_rows())

    book = xlrd.open_workbook(file_contents=data, logfile=io.StringIO(), ragged_rows=True)
    return {sheet.name: partial(rows, sheet) for sheet in book.sheets()}


def _top(rows: Rows) -> list[list[int]]:
    """Return the positions of the filled cells, for each of the first rows that have any."""
    filled_places = ([place for place, value in enumerate(row) if value is not None] for row in rows)
    return list(islice(filter(None, filled_places), SAMPLE_LINES))


def _likely(sheets: list[str], preferred: str) -> Callable[[str], bool]:
    for pattern in (preferred, r"^(?!read ?me|notes?$|about|info|legend|nodes?$|vertices)"):
        if any(re.search(pattern, name, re.IGNORECASE) for name in sheets):
            break
    return lambda name: re.search(pattern, name, re.IGNORECASE) is not None


def _exact(value: object, cell: str) -> str:
    """Return a cell's text as gpulink would have written it to a CSV file."""
    if isinstance(value, str) and _MAY_NEED_GUARD.search(value):
        return str(guard_formulas(pa.array([value]), floats=True)[0])
    return cell


def _written(value: object) -> str:
    if isinstance(value, int | float) and abs(value) >= 1e15:
        return f"{float(value):.14E}"  # Excel keeps 15 digits; as a node, this is refused
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    return "" if value is None else str(value)
