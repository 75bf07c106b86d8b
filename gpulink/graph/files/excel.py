"""Excel workbooks, by openpyxl. A sheet becomes a text table, so that the same rules serve both."""

from __future__ import annotations

import csv
import datetime
import io
import warnings
from itertools import islice
from typing import Any

from gpulink.errors import InputError
from gpulink.graph.files.content import Content, choose_part, damaged
from gpulink.graph.files.delimited import delimited_links
from gpulink.graph.files.dialect import filled
from gpulink.graph.limits import require_unpacked
from gpulink.graph.links import Links, Options

MOST_ROWS = 1 << 20  # Excel's own limit


def excel_links(content: Content, options: Options) -> Links:
    import openpyxl

    text = io.StringIO()
    with damaged("an Excel workbook"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions
        book = openpyxl.load_workbook(
            io.BytesIO(content.data), read_only=True, data_only=True, keep_links=False
        )
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # other programs write wrong ones
        names = [
            sheet.title
            for sheet in book.worksheets
            if any(any(value is not None for value in row) for row in _rows(sheet))
        ]
        name = choose_part(
            names, content.part, "sheet", lambda name: "edge" in name.lower() or "link" in name.lower()
        )
        # A row that has two cells is quoted, so that a name which starts with # is no comment.
        writers = [csv.writer(text, quoting=quoting) for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL)]
        margin = min(
            (
                next(at for at, value in enumerate(row) if value is not None)
                for row in islice(_rows(book[name]), 300)
                if any(value is not None for value in row)
            ),
            default=0,
        )
        for row in _rows(book[name]):
            cells = filled([_written(value) for value in row[margin:]])
            writers[len(cells) > 1].writerow(cells)
            require_unpacked(text.tell(), len(content.data))
    links = delimited_links(text.getvalue(), options, separator=",", guarded=False)
    for column in (links.source, links.target) if not links.nodes and len(links.source) else ():
        _refuse_rounded(column)
    return links


def _rows(sheet: Any) -> Any:
    return islice(sheet.iter_rows(values_only=True), MOST_ROWS)


def _written(value: object) -> str:
    if isinstance(value, int | float) and abs(value) >= 1e15:
        return f"{float(value):.14E}"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    return "" if value is None else str(value)


def _refuse_rounded(column: Any) -> None:
    import pyarrow.compute as pc

    rounded = column.filter(pc.match_substring_regex(column, r"^-?\d\.\d{14}E\+\d+$"))
    if len(rounded):
        raise InputError(
            f"the node {rounded[0]} is stored as a number, of which Excel keeps 15 digits: store ids as text"
        )
