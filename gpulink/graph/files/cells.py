"""The columns of a text table, below its header: by Arrow if it is regular, otherwise row by row."""

from __future__ import annotations

import csv
import re
from array import array
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from gpulink.device import get_threads
from gpulink.errors import InputError
from gpulink.graph.files.dialect import SPACES, Dialect, OpenQuote, filled, lines_of, records
from gpulink.graph.files.first_row import is_number
from gpulink.text import unguard_formulas

# A quoted cell, which is passed over whole, or a line that may be a comment.
_QUOTED_OR_MARKED = re.compile(
    r'(?<![^\r\n,;\t|])"[^"]*+(?:""[^"]*+)*+"|(?<![^\r\n])[ \t]*+(?:[#%]|//|```)[^\r\n]*'
)


class Cells:
    def __init__(
        self,
        body: str,
        first_line: int,
        dialect: Dialect,
        width: int,
        header: list[str] | None,
        guarded: bool,
    ) -> None:
        """`guarded`: whether an apostrophe may be gpulink's own, to keep a name from being a formula."""
        self._dialect, self._first_line, self._width = dialect, first_line, width
        self._header, self._guarded = header, guarded
        self._body = _without_comments(body, dialect)
        # Someone who adds a link to a file of numbers may type a space where the rest have a tab.
        self._spaces_for_tabs = dialect.separator == "\t" and dialect.numbered and width < 4
        self._lines: Any = None  # each row's line, once the rows have been read one by one

    def line_of(self, row: int) -> str:
        if self._lines is None:
            self._row_by_row([0])
        return f"line {self._lines[row]:,}"

    def read(self, places: Sequence[int]) -> list[Any]:
        """Trimmed strings; an empty cell is null."""
        columns = self._all_at_once(places)
        if columns is not None:
            columns = [self._trimmed(column) for column in columns]
        # A row of bare separators is no row; only reading it whole tells it from one that lacks its ends.
        if columns is None or all(column.null_count for column in columns):
            columns = [self._trimmed(column) for column in self._row_by_row(places)]
        return columns

    def _all_at_once(self, places: Sequence[int]) -> list[Any] | None:
        body, separator = self._body, self._dialect.separator
        quoted = '"' in body
        if (quoted and f'{separator} "' in body) or self._repeats_header():
            return None
        data = body.encode()
        spaced = separator == SPACES
        table = None if spaced and "\t" in body else self._parsed(data, places)
        if spaced and not quoted and (table is None or any(column.null_count for column in table.columns)):
            table = self._parsed(_squeezed(data), places)
        if table is None and self._spaces_for_tabs and not quoted:
            table = self._parsed(data.replace(b" ", b"\t"), places)
            table = None if table is None or any(column.null_count for column in table.columns) else table
        if table is None or (spaced and any(column.null_count for column in table.columns)):
            return None
        if quoted and table.num_rows != (body.count("\n") or body.count("\r")) + (body[-1] not in "\r\n"):
            return None  # some rows were joined, perhaps by a stray quote
        return list(table.columns)

    def _repeats_header(self) -> bool:
        """As in files that were joined end to end."""
        longest = max(self._header or [""], key=len)
        if not longest or longest.isdigit() or longest[0] not in self._body:
            return False
        between = rf"[\s\"{re.escape(self._dialect.separator)}]+"
        return (
            re.search(between.join(map(re.escape, filter(None, self._header or []))), self._body) is not None
        )

    def _parsed(self, data: bytes, places: Sequence[int]) -> Any:
        separator = self._dialect.separator
        first = next(
            records((line[0] for line in lines_of(data[: 1 << 20].decode(errors="ignore"))), separator), None
        )
        # Rows may all end in empty cells.
        width = max(self._width, len(first[1]) if first and separator != SPACES else 0)
        names = [str(place) for place in range(width)]
        wanted = [names[place] for place in places] + names[self._width :]
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(
                    column_names=names, use_threads=get_threads() > 1, block_size=1 << 20
                ),
                pyarrow.csv.ParseOptions(delimiter=separator),
                pyarrow.csv.ConvertOptions(
                    include_columns=wanted,
                    column_types=dict.fromkeys(wanted, pa.string()),
                    check_utf8=False,
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid:
            return None
        if any(column.null_count < len(column) for column in table.columns[len(places) :]):
            return None
        return table.select(range(len(places)))

    def _row_by_row(self, places: Sequence[int]) -> list[Any]:
        self._lines = array("q")
        chunks: list[list[Any]] = [[] for _ in places]
        waiting: list[list[str]] = []

        def flush() -> None:
            for chunk, place in zip(chunks, places, strict=True):
                chunk.append(pa.array([cells[place] or None for cells in waiting], pa.string()))
            waiting.clear()

        for line, cells in self._rows():
            self._lines.append(line)
            waiting.append(cells)
            if len(waiting) * self._width > 200_000:
                flush()
        flush()
        return [pa.chunked_array(chunk) for chunk in chunks]

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        separator, width, header = self._dialect.separator, self._width, filled(self._header or [])
        line = self._first_line
        try:
            for offset, cells in records((line[0] for line in lines_of(self._body)), separator):
                line = self._first_line + offset
                if len(cells) != width or not cells[0].strip() or (header and cells[0].strip() == header[0]):
                    if self._spaces_for_tabs and len(cells) == 1:
                        cells = cells[0].split()
                    trimmed = filled(cells)
                    if not trimmed or (trimmed == header and not header[-1].isdigit()):
                        continue
                    self._require_shape(trimmed, line)
                    cells += [""] * (width - len(cells))
                yield line, cells
        except OpenQuote as error:
            raise InputError(
                f"line {self._first_line + error.args[0]:,} opens a quote that is never closed"
            ) from None
        except csv.Error as error:
            raise InputError(f"near line {line:,}: {error}") from None

    def _require_shape(self, cells: list[str], line: int) -> None:
        """A weight may be left out. Other rows of another length hide a name that was split, or a list."""
        spaced, width = self._dialect.separator == SPACES, self._width
        if len(cells) == width or len(cells) < 2 or (len(cells) < width and (self._header or not spaced)):
            return
        remark = next((place for place in range(2, len(cells)) if cells[place][:1] in ("{", "#", "%")), None)
        weights = cells[2:remark]
        optional = not self._header and len(weights) <= 2 and all(map(is_number, weights))
        if remark == width or optional:
            return
        separator = "a space" if spaced else repr(self._dialect.separator)
        raise InputError(
            f"line {line:,} has {len(cells)} fields where most have {width}: quote any name that holds "
            f'{separator}, or pass format="adjlist" if each row lists the neighbours of a node'
        )

    def _trimmed(self, column: Any) -> Any:
        body, separator = self._body, self._dialect.separator
        padded = not body.isascii() or any(space in body for space in ' \t"' if space != separator)
        trimmed = pc.utf8_trim_whitespace(column) if padded else column
        if padded:
            empty = pc.equal(trimmed, "")
            if pc.any(empty).as_py():
                trimmed = pc.if_else(empty, None, trimmed)
        if self._guarded and "'" in body and pc.any(pc.starts_with(column, "'")).as_py():
            restored = unguard_formulas(column)
            return pc.if_else(pc.not_equal(restored, column), restored, trimmed)
        return trimmed


def _without_comments(body: str, dialect: Dialect) -> str:
    """Comments become empty lines, so that lines keep their numbers."""
    marks = [mark for mark in ("#", "%", "//", "```") if mark[0] in body]
    if not any(before + mark in body for mark in marks for before in "\n\r ") and not body.startswith(
        tuple(marks)
    ):
        return body
    return _QUOTED_OR_MARKED.sub(
        lambda found: "" if found[0][0] != '"' and dialect.is_comment(found[0]) else found[0], body
    )


def _squeezed(data: bytes) -> bytes:
    """Columns that are lined up with spaces and tabs, with one space between them and none around."""
    text = np.frombuffer(b"\n" + data.replace(b"\t", b" ") + b"\n", np.uint8)
    space = text == ord(" ")
    # First the spaces that a space or a line end follows, then those that start a line.
    keep = ~space
    keep[:-1] |= ~(space[1:] | (text[1:] == ord("\n")) | (text[1:] == ord("\r")))
    text = text[keep]
    keep = text != ord(" ")
    keep[1:] |= (text[:-1] != ord("\n")) & (text[:-1] != ord("\r"))
    return text[keep].tobytes()
