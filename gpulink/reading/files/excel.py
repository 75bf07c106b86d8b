"""Excel workbooks, by openpyxl. A sheet becomes a text table, so that the same rules serve both."""

from __future__ import annotations

import csv
import datetime
import io
import re
import warnings
from collections.abc import Callable, Iterator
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


def excel_links(content: Content, options: Options) -> RawLinks:
    import openpyxl

    with damaged("an Excel workbook"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions
        book = openpyxl.load_workbook(
            io.BytesIO(content.data), read_only=True, data_only=True, keep_links=False
        )
        tops = {sheet.title: _top(sheet) for sheet in book.worksheets}
        tables = [
            name for name, top in tops.items() if any(len(row) > 1 for row in top) or name == content.part
        ]
        name = choose_part(tables, content.part, "sheet", _likely(tables))
        margin = min((min(row) for row in tops[name]), default=0)
        text = io.StringIO()
        # A row of two cells is quoted, so that a name which starts with # is no comment.
        writers = [csv.writer(text, quoting=quoting) for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL)]
        for row in _rows(book[name]):
            values = row[margin:]
            cells = filled([_written(value) for value in values])
            if name == OWN_SHEET:
                cells = list(map(_exact, values, cells))
            writers[len(cells) > 1].writerow(cells)
            require_unpacked(text.tell(), len(content.data))
    return delimited_links(text.getvalue(), options, separator=",", guarded=name == OWN_SHEET)


def _rows(sheet: Any) -> Iterator[tuple[Any, ...]]:
    sheet.reset_dimensions()  # other programs write wrong ones
    return islice(sheet.iter_rows(values_only=True), MOST_ROWS)


def _top(sheet: Any) -> list[list[int]]:
    """For the first rows that hold something, the columns that do."""
    rows = ([place for place, value in enumerate(row) if value is not None] for row in _rows(sheet))
    return list(islice(filter(None, rows), SAMPLE_LINES))


def _likely(sheets: list[str]) -> Callable[[str], bool]:
    for pattern in (r"edge|link", r"^(?!read ?me|notes?$|about|info|legend|nodes?$|vertices)"):
        if any(re.search(pattern, name, re.IGNORECASE) for name in sheets):
            break
    return lambda name: re.search(pattern, name, re.IGNORECASE) is not None


def _exact(value: object, cell: str) -> str:
    """Text as gpulink would have written it to a CSV file."""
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
