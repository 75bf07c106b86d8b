"""Lays out the cells of a LaTeX table so that it fits the page."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

LINE_POINTS = 345  # This is the line of the class `article` at 10pt. Most journals' pages are wider.
MOST_ROWS = 40
PADDING_POINTS, SMALL_PADDING_POINTS = 12, 6
SMALL_SCALE = 0.85  # The width of a letter in \footnotesize, as a share of its normal width.
# A rough width in points for each kind of sign. Others are about as wide as a digit.
_WIDTHS = ((r"\\[a-z]+|[A-Z<%@mw-]", 7.6), (r"[ .,:()\[\]fijlrt]", 3.4), (r".", 5.1))


class Column(NamedTuple):
    """A column whose heading and cells are LaTeX already."""

    heading: str
    cells: Sequence[str]
    is_number: bool
    follows: bool = False  # Whether it must stay beside the column before it.

    @property
    def points(self) -> float:
        return max(map(_points, {*self.heading.split("\n"), *self.cells}))


def laid_out(labels: list[Column], columns: list[Column], titles: Sequence[str] | None) -> list[str]:
    """Return the lines of one `tabular`, or of several if it would not fit. Each repeats the `labels`.

    `titles` has the title of each row's group, if the rows are grouped.
    """
    is_small = sum(one.points + PADDING_POINTS for one in labels + columns) > LINE_POINTS
    lines: list[str] = []
    for part in _parts_that_fit(labels, columns) if is_small else [labels + columns]:
        for rows in _pages(titles or [""] * len(part[0].cells)):
            lines += [r"\par\medskip\noindent"] * bool(lines) + _tabular(part, rows, titles)
    small_type = rf"\footnotesize\setlength{{\tabcolsep}}{{{SMALL_PADDING_POINTS // 2}pt}}"
    return ["{" + small_type + r"\noindent", *lines, r"\par}"] if is_small else lines


def _points(latex: str) -> float:
    text, points = re.sub(r"\\textbf|[${}]", "", latex), 0.0
    for signs, width in _WIDTHS:
        text, count = re.subn(signs, "", text)
        points += count * width
    return points


def _parts_that_fit(labels: list[Column], columns: list[Column]) -> list[list[Column]]:
    bundles: list[list[Column]] = []
    for column in columns:
        if column.follows and bundles:
            bundles[-1].append(column)
        else:
            bundles.append([column])
    parts = [list(labels)]
    for bundle in bundles:
        points = sum(SMALL_SCALE * one.points + SMALL_PADDING_POINTS for one in parts[-1] + bundle)
        if points > LINE_POINTS and len(parts[-1]) > len(labels):
            parts.append(list(labels))
        parts[-1] += bundle
    return parts


def _pages(titles: Sequence[str]) -> Iterator[range]:
    """Yield the rows of each page. A page ends with a group, unless the group is longer than a page."""
    start = 0
    while len(titles) - start > MOST_ROWS:
        ends = range(start + MOST_ROWS, start, -1)
        end = next((end for end in ends if titles[end] != titles[end - 1]), ends[0])
        yield range(start, end)
        start = end
    yield range(start, len(titles))


def _tabular(columns: list[Column], rows: range, titles: Sequence[str] | None) -> list[str]:
    alignment = "".join("r" if one.is_number else "l" for one in columns)
    lines = [f"\\begin{{tabular}}{{{alignment}}}", r"\toprule", _row([_stacked(one) for one in columns])]
    for row in rows:
        if row == rows.start or (titles and titles[row] != titles[row - 1]):
            lines.append(r"\midrule")
            if titles:
                lines.append(_row([f"\\multicolumn{{{len(columns)}}}{{l}}{{\\emph{{{titles[row]}}}}}"]))
        lines.append(_row([one.cells[row] for one in columns]))
    return [*lines, r"\bottomrule", r"\end{tabular}"]


def _stacked(column: Column) -> str:
    lines = column.heading.split("\n")
    return lines[0] if len(lines) == 1 else r"\shortstack[r]{" + r"\\".join(lines) + "}"


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
