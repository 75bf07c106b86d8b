"""How a text table is written: its separator and its comments. Both are judged from its first lines."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from gpulink.errors import InputError
from gpulink.reading.headers import is_sure_header
from gpulink.reading.limits import LONGEST_LINE
from gpulink.reading.spelling import INTEGER
from gpulink.text import SHEET_ERRORS

SPACES = " "  # as a separator: any run of spaces and tabs
SAMPLE_LINES = 300
SAMPLE_CHARACTERS = 1 << 20

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_PLAIN_COMMENT = re.compile(r"[ \t]*(?:[#%](?:[\s#%!=*-]|$)|//\s|```\w*\s*$)")
_MARKED = re.compile(r"[ \t]*[#%]")

csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))


class OpenQuote(csv.Error):
    """A quote that never closes. The argument is the line that it opens on, counted from 0."""


class Row(NamedTuple):
    line: int  # from 1
    start: int  # in the text
    cells: list[str]  # trimmed, and without the empty ones at the end


def lines_of(text: str, start: int = 0) -> Iterator[re.Match[str]]:
    """Split at \\n, \\r and \\r\\n only, since `splitlines` also breaks at characters within names."""
    return _LINE.finditer(text, start)


def records(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each record's first line, counted from 0, and its cells as they are written."""
    spanned: list[str] = []

    def watched() -> Iterator[str]:
        for line in lines:
            spanned.append(line.replace("\t", " ") if separator == SPACES else line)
            yield spanned[-1]

    first = 0
    for cells in csv.reader(watched(), delimiter=separator, skipinitialspace=True):
        if len(spanned) > 1:  # a name may hold a line break, but a stray quote must not swallow rows
            try:
                list(csv.reader(spanned, delimiter=separator, skipinitialspace=True, strict=True))
            except csv.Error:
                raise OpenQuote(first) from None
        yield first, cells
        first += len(spanned)
        spanned.clear()


def split(line: str, separator: str) -> list[str]:
    return filled(next(records([line.rstrip("\r\n")], separator), (0, []))[1])


def filled(cells: list[str]) -> list[str]:
    cells = list(map(str.strip, cells))
    while cells and not cells[-1]:
        cells.pop()
    return cells


def usual_width(rows: Iterable[list[str]]) -> int:
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (width > 1, widths[width], width), default=0)


@dataclass
class Dialect:
    separator: str
    guarded: bool = True  # an apostrophe may be gpulink's own, to keep a name from being a formula
    width: int = 0
    names: set[str] = field(default_factory=set)  # the first two cells of the sampled rows

    @property
    def numbered(self) -> bool:
        """Whether most of the sampled node names are integers."""
        return _share(bool(INTEGER.fullmatch(word)) for name in self.names for word in name.split()) > 0.8

    def is_comment(self, line: str) -> bool:
        """Return True for `# text`, and for `#text` unless it is a row whose first node is a hashtag."""
        if _PLAIN_COMMENT.match(line):
            return True
        if not _MARKED.match(line) or line.startswith(SHEET_ERRORS):
            return False
        cells = split(line, self.separator)
        if len(cells) < 2 or (self.width and len(cells) != self.width):
            return True
        if any(name[:1] in ("#", "%") for name in (cells[1], *self.names)):
            return False
        return self.separator == SPACES or self.numbered or cells[0][1:] in self.names


@dataclass
class Sample:
    dialect: Dialect
    comments: list[Row]  # those near the top, without their marks
    rows: list[Row]
    complete: bool


def sample(text: str, separator: str | None = None) -> Sample:
    lines: list[re.Match[str]] = []
    unmarked = size = 0
    for match in islice(lines_of(text), 100 * SAMPLE_LINES):
        lines.append(match)
        if not _MARKED.match(match[0]) and match[0].strip():
            unmarked, size = unmarked + 1, size + len(match[0])
        if unmarked >= SAMPLE_LINES or (size > SAMPLE_CHARACTERS and unmarked > 3):
            break
    complete = not lines or lines[-1].end() == len(text)
    texts = [line[0] for line in lines]
    if texts and (told := re.fullmatch(r'"?sep=([,;|\t])"?\s*', texts[0])):  # Excel's hint
        separator, texts[0] = told[1], "\n"
    plain = [line for line in texts if line.strip() and not _PLAIN_COMMENT.match(line)]
    certain = [line for line in plain if not _MARKED.match(line)]
    dialect = Dialect(separator or _separator(certain or plain))
    cells = [split(line, dialect.separator) for line in certain]
    dialect.width, dialect.names = usual_width(cells), {name for row in cells for name in row[:2]}
    comments, rows = [], []
    inside_quotes = False
    for number, line in enumerate(texts):
        if not inside_quotes and dialect.is_comment(line):
            comments.append(
                Row(number + 1, lines[number].start(), split(line.strip().lstrip("#% "), dialect.separator))
            )
            texts[number] = "\n"
        elif line.count('"') % 2:
            inside_quotes = not inside_quotes and (line[0] == '"' or f'{dialect.separator}"' in line)
    try:
        for number, record in records(texts, dialect.separator):
            if found := filled(record):
                rows.append(Row(number + 1, lines[number].start(), found))
    except OpenQuote as error:
        if complete or not rows:  # otherwise it may close below the sample
            raise InputError(f"line {error.args[0] + 1} opens a quote that is never closed") from None
    if len(rows) > 2:
        rows[1:-1] = [
            row for place, row in enumerate(rows[1:-1]) if place > 4 or not _is_filler(row, rows[-1])
        ]
    last_title = rows[min(len(rows), 30) - 1].line if rows else len(lines)
    return Sample(dialect, [comment for comment in comments if comment.line <= last_title], rows, complete)


def _is_filler(row: Row, last: Row) -> bool:
    """Return whether a row is a line of dashes or a row of units, as may stand under a header."""
    units = "" if last.cells[0][:1] in ("(", "[") else r"|\(\D*\)|\[\D*\]"
    return all(re.fullmatch(rf"-*{units}", cell) for cell in row.cells)


def _separator(lines: list[str]) -> str:
    body = lines[len(lines) // 4 :]  # titles come first

    def merit(separator: str) -> tuple[bool, float, float]:
        if not any(separator in line for line in lines):
            return False, 0, 0
        rows = list(csv.reader(body, delimiter=separator, skipinitialspace=True))
        width = usual_width(rows)
        headed = any(is_sure_header(split(line, separator)) for line in lines[:20] if separator in line)
        return headed, _share(len(row) > 1 for row in rows), _share(len(row) == width for row in rows)

    merits = {separator: merit(separator) for separator in "\t;,|"}
    best = max(merits, key=merits.__getitem__)  # on a tie, the one that is rarest within names
    headed, splits, _ = merits[best]
    # Spaces separate in `1 2 0,5`, and in NetworkX's `a b {'x': 1, 'y': 2}`, though both hold commas.
    spaced = _share(bool(re.match(r"\s*\d+\s+\d+(\s|$)|\S+ \S+ \{", line, re.ASCII)) for line in body) > 0.8
    if spaced and best == "\t":
        tabbed = _share(bool(re.match(r" *\d* *\t *\d* *(\t|$|\r|\n)", line)) for line in body)
        return best if tabbed > 0.6 else SPACES
    return best if headed or (splits >= 0.5 and not spaced) else SPACES


def _share(tests: Iterable[bool]) -> float:
    passed = list(tests)
    return sum(passed) / max(len(passed), 1)
