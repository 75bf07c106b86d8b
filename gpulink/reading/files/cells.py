"""The columns of a text table, below its header: by Arrow if it is regular, otherwise row by row."""

from __future__ import annotations

import csv
import re
from array import array
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from gpulink.device import get_threads
from gpulink.errors import InputError
from gpulink.reading.files.body import Body
from gpulink.reading.files.dialect import SPACES, Dialect, OpenQuote, Row, filled, lines_of, records
from gpulink.reading.files.first_row import is_number
from gpulink.reading.limits import require_memory_to_parse
from gpulink.text import AS_FLOAT, unguard_formulas


class Cells:
    def __init__(
        self, body: Body, first_line: int, dialect: Dialect, width: int, header: list[str] | None = None
    ) -> None:
        self._dialect, self._first_line, self._width, self._header = dialect, first_line, width, header
        self._body = body.without_comments(dialect)
        # Someone who adds a link to a file of numbers may type a space where the rest have a tab.
        self._spaces_for_tabs = dialect.separator == "\t" and dialect.numbered and width < 4
        self._widths = {width}
        self._lines: Any = None  # each row's line, once the rows have been read one by one
        self.marks_text = False  # whether a cell such as '1.0 has said that the names are no numbers
        self.sets_rows_aside = False  # If True, a row of a wrong length goes to `set_aside` and is no error.
        self.set_aside: list[Row] = []

    def line_of(self, row: int) -> str:
        if self._lines is None:
            self._row_by_row([0])
        return f"line {self._lines[row]:,}"

    def read_links(self, places: Sequence[int], examples: Mapping[int, str] | None = None) -> list[Any]:
        """Like `read`, but parse the first two columns straight to integers if that loses nothing.

        `examples` holds a cell of each column of weights or times, which is parsed to that cell's type.
        """
        types = {place: kind for place, cell in (examples or {}).items() if (kind := _type_of(cell))}
        has_integers = self._dialect.numbered and self._body.spells_integers_plainly()
        if has_integers:
            types |= dict.fromkeys(places[:2], pa.int64())
        columns = self._all_at_once(places, types) if types else None
        if columns is None or any(column.null_count for column in columns[:2]):
            return self.read(places)
        columns = [
            one if at in types else self._trimmed(one) for at, one in zip(places, columns, strict=True)
        ]
        return [*map(_joined, columns[:2]), *columns[2:]] if has_integers else columns

    def read(self, places: Sequence[int]) -> list[Any]:
        """Return the columns as trimmed strings, with null for an empty cell."""
        columns = self._all_at_once(places)
        if columns is not None:
            columns = list(map(self._trimmed, columns))
        # Only reading whole rows tells a row of bare separators, which is skipped, from one without ends.
        if columns is None or all(column.null_count for column in columns):
            columns = list(map(self._trimmed, self._row_by_row(places)))
        return columns

    def rests(self, start: int) -> list[str]:
        """Return the text of each row from a column on."""
        return [self._dialect.separator.join(cells[start:]) for _, cells in self._rows()]

    def _all_at_once(self, places: Sequence[int], types: Mapping[int, Any] | None = None) -> list[Any] | None:
        body, separator = self._body, self._dialect.separator
        quoted, spaced = body.has('"'), separator == SPACES
        if body.has(f'{separator} "') or self._repeats_header():
            return None

        def parsed(body: Body, complete: bool) -> list[Any] | None:
            """With `complete`, give up on an empty cell, which between spaces is just a doubled space."""
            columns = self._parsed(body, places, types or {})
            return None if complete and columns and any(column.null_count for column in columns) else columns

        columns = None if spaced and body.has("\t") else parsed(body, complete=spaced)
        if columns is None and not quoted and (spaced or (self._spaces_for_tabs and body.has(" "))):
            columns = parsed(body.squeezed() if spaced else body.with_tabs_for_spaces(), complete=True)
        if columns and quoted and len(columns[0]) != body.count_lines():
            return None  # some rows were joined, perhaps by a stray quote
        return columns

    def _repeats_header(self) -> bool:
        """Return whether the header comes again further down, as in files that were concatenated."""
        names = [name for name in self._header or () if name]
        if not names or names[-1].isdigit() or not self._body.has(max(names, key=len)):
            return False
        return self._body.matches(rf"[\s\"{re.escape(self._dialect.separator)}]+".join(map(re.escape, names)))

    def _parsed(self, body: Body, places: Sequence[int], types: Mapping[int, Any]) -> list[Any] | None:
        separator, width = self._dialect.separator, self._width
        first = next(lines_of(body.text(1 << 16)), None)
        if first and separator != SPACES:  # rows may all end in empty cells
            width = max(width, len(next(records([first[0].rstrip("\r\n")], separator), (0, []))[1]))
        names = [str(place) for place in range(width)]
        wanted = [names[place] for place in places] + names[self._width :]
        block = max(1 << 20, 8192 * width)  # each block costs something for each column
        require_memory_to_parse(len(body.view), body.count_lines, len(wanted), block)
        try:
            columns = pyarrow.csv.read_csv(
                pa.BufferReader(body.view),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=get_threads() > 1, block_size=block),
                pyarrow.csv.ParseOptions(delimiter=separator),
                pyarrow.csv.ConvertOptions(
                    include_columns=wanted,
                    column_types={name: types.get(int(name), pa.string()) for name in wanted},
                    check_utf8=False,
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            ).columns
        except pa.ArrowInvalid:
            return None
        overlong = any(column.null_count < len(column) for column in columns[len(places) :])
        return None if overlong else list(columns[: len(places)])

    def _row_by_row(self, places: Sequence[int]) -> list[Any]:
        self._lines, self.set_aside = array("q"), []
        chunks: list[list[Any]] = [[] for _ in places]
        waiting: list[list[str]] = []

        def flush() -> None:
            for chunk, place in zip(chunks, places, strict=True):
                chunk.append(pa.array([cells[place] or None for cells in waiting], pa.string()))
            waiting.clear()

        needed, most_rows = max(places) + 1, (10**7 + 50 * len(self._body.view)) // len(places)
        for line, cells in self._rows():
            if len(self._lines) > most_rows:
                raise InputError(f"its rows are far shorter than its {self._width:,} columns")
            if len(cells) < needed:
                cells += [""] * (needed - len(cells))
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
            for offset, cells in records((line[0] for line in lines_of(self._body.text())), separator):
                line = self._first_line + offset
                if len(cells) != width or not cells[0].strip() or (header and cells[0].strip() == header[0]):
                    if self._spaces_for_tabs and len(cells) == 1:
                        cells = cells[0].split()
                    trimmed = filled(cells)
                    if not trimmed or (trimmed == header and not header[-1].isdigit()):
                        continue
                    if not self._fits(trimmed):
                        if not self.sets_rows_aside:
                            raise self.wrong_length(Row(line, 0, trimmed))
                        self.set_aside.append(Row(line, 0, trimmed))
                        continue
                yield line, cells
        except OpenQuote as error:
            raise InputError(
                f"line {self._first_line + error.args[0]:,} opens a quote that is never closed"
            ) from None
        except csv.Error as error:
            raise InputError(f"near line {line:,}: {error}") from None

    def _fits(self, cells: list[str]) -> bool:
        """Return whether a row's length differs from the table's by at most a missing weight or a remark."""
        spaced, width = self._dialect.separator == SPACES, self._width
        if len(cells) == width or len(cells) < 2 or (len(cells) < width and (self._header or not spaced)):
            return True
        remark = next((place for place in range(2, len(cells)) if cells[place][:1] in ("{", "#", "%")), None)
        weights = cells[2:remark]
        optional = not self._header and len(weights) <= 2 and all(map(is_number, weights))
        if optional and remark is None and len(self._widths) < 2:
            self._widths.add(len(cells))
        return remark == width or (optional and (remark is not None or len(cells) in self._widths))

    def wrong_length(self, row: Row) -> InputError:
        separator = "a space" if self._dialect.separator == SPACES else repr(self._dialect.separator)
        advice = f"quote any name that holds {separator}"
        if not self._header:
            advice += (
                ', or pass format="adjlist" (--input-format adjlist) if each row starts with a node and then '
                "lists its neighbours"
            )
        return InputError(
            f"line {row.line:,} has {len(row.cells)} fields where most have {self._width}: {advice}"
        )

    def _trimmed(self, column: Any) -> Any:
        body, trimmed = self._body, column
        # Spaces beyond ASCII start with one of four bytes; so do few letters.
        spaces = b' \t"\xc2\xe1\xe2\xe3'.replace(self._dialect.separator.encode(), b"")
        if body.has_any_byte(spaces) and any(map(_may_have_outer_spaces, column.chunks)):
            trimmed = pc.utf8_trim_whitespace(column)
            if pc.any(empty := pc.equal(trimmed, "")).as_py():
                trimmed = pc.if_else(empty, None, trimmed)
        if self._dialect.guarded and body.has("'") and pc.any(pc.starts_with(column, "'")).as_py():
            restored = unguard_formulas(column)
            self.marks_text |= pc.any(pc.match_substring_regex(column, f"^'(?:{AS_FLOAT})$")).as_py()
            return pc.if_else(pc.not_equal(restored, column), restored, trimmed)
        return trimmed


def _type_of(cell: str) -> Any:
    """Return the Arrow type of a plain number or an ISO date, or else None."""
    if is_number(cell):
        return pa.float64()
    iso = re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9:.]+(Z|[+-][0-9:]+)?)?", cell)
    return pa.timestamp("us", "UTC" if iso[1] else None) if iso else None


def _may_have_outer_spaces(cells: Any) -> bool:
    """Return False if every cell starts and ends with visible ASCII. That is far faster than trimming."""
    _, offsets, characters = cells.buffers()
    if cells.null_count or not characters:
        return True
    starts = np.frombuffer(offsets, np.int32)[cells.offset :][: len(cells) + 1]
    text = np.frombuffer(characters, np.int8)  # As int8, the bytes beyond ASCII are below 0.
    return any((text.take(at, mode="clip") <= ord(" ")).any() for at in (starts[:-1], starts[1:] - 1))


def _joined(column: Any) -> Any:
    parts = [chunk.to_numpy() for chunk in column.chunks] or [np.empty(0, np.int64)]
    narrow = all(part.max(initial=0) < 2**31 for part in parts)
    return np.concatenate(parts, dtype=np.int32 if narrow else np.int64, casting="unsafe")
