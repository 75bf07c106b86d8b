"""Where a text table's links start, and whether a header stands above them.

A header must never become a link, nor a link a header. Where the evidence is too thin, this asks.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from gpulink.errors import InputError
from gpulink.reading import headers
from gpulink.reading.files.dialect import SPACES, Row, Sample, usual_width
from gpulink.reading.links import Options
from gpulink.reading.where import NO_VALUE, NUMBER, Where

MOST_TITLE_ROWS = 30

# Whether a cell of this row names a node elsewhere in the file, or in the graph that the pairs are for.
IsNode = Callable[[str, Row], bool]


class Top(NamedTuple):
    header: list[str] | None
    first: int  # the position of the first link among the sampled rows
    titles: list[Row]


def is_number(cell: str) -> bool:
    return NUMBER.fullmatch(cell) is not None


def find_top(sample: Sample, options: Options, is_node: IsNode) -> Top:
    rows = sample.rows
    width = usual_width(row.cells for row in rows)
    if options.header is not False:
        for place, row in enumerate(rows[:MOST_TITLE_ROWS]):
            if _surely_heads(row, rows[place + 1 :], options):
                return Top(_aligned(row.cells, rows[place + 1 :]), place + 1, rows[:place])
            if _surely_links(row, rows[place + 1 :]):
                break
        if commented := _commented_header(sample, width, options):
            titles = [row for row in rows if row.line < commented.line]
            return Top(commented.cells, len(titles), titles)
    start = _below_titles(rows, width, is_node)
    if start == len(rows) or options.header is False:
        return Top(None, start, rows[:start])
    if options.header or _heads(rows[start], rows[start + 1 :], options, is_node):
        return Top(_aligned(rows[start].cells, rows[start + 1 :]), start + 1, rows[:start])
    return Top(None, start, rows[:start])


def _asked_columns(options: Options) -> set[str]:
    asked = [options.source, options.target, options.network]
    asked += Where(options.where).columns if options.where is not None else []
    return {name.casefold() for name in asked if isinstance(name, str) and not name.isdigit()}


def _holds_numbers(rows: list[Row], column: int) -> bool:
    cells = [row.cells[column] for row in rows if len(row.cells) > max(column, 1)]
    cells = [cell.replace(",", "") for cell in cells if cell.lower() not in NO_VALUE]
    return bool(cells) and all(map(is_number, cells))


def _text_over_numbers(row: Row, below: list[Row]) -> list[int]:
    return [
        column
        for column, cell in enumerate(row.cells[:50])
        if not is_number(cell.replace(",", ""))
        and cell.lower() not in NO_VALUE
        and _holds_numbers(below, column)
    ]


def _surely_heads(row: Row, below: list[Row], options: Options) -> bool:
    cells = row.cells
    if len(cells) < 2:
        return False
    # A title such as "Flights from Oslo to Rome" has the words of a header, but more of them than columns.
    widest = max((len(other.cells) for other in below), default=len(cells))
    fits = len(cells) <= widest or 2 * sum(map(headers.is_column_word, cells)) > len(cells)
    asked = _asked_columns(options)
    if (headers.is_sure_header(cells) and fits) or (
        asked and asked <= {cell.lstrip("#%").casefold() for cell in cells}
    ):
        return True
    if any(map(is_number, cells[:2])) or len(cells) < usual_width(other.cells for other in below) - 1:
        return False
    typed = _text_over_numbers(row, below)
    named = bool(headers.link_columns(cells)) or any(headers.is_column_word(cells[at]) for at in typed)
    return bool(typed) and named and fits


def _surely_links(row: Row, below: list[Row]) -> bool:
    ends = row.cells[:2]
    if len(ends) < 2:
        return False
    others = {name for other in below if other.cells != row.cells for name in other.cells[:2]}
    return all(map(is_number, ends)) or any(name and name in others for name in ends)


def _below_titles(rows: list[Row], width: int, is_node: IsNode) -> int:
    """Titles have another shape than the table, or an empty line below them, and name no node."""
    for place, row in enumerate(rows[:MOST_TITLE_ROWS]):
        cells, below = row.cells, rows[place + 1 :]
        if not below or is_number(cells[0]) or not cells[0] or any(is_node(cell, row) for cell in cells[:2]):
            return place
        dated = is_number(cells[-1]) and not any(is_number(other.cells[-1]) for other in below)
        unlike = (dated and len(below) > 2) or _text_over_numbers(row, below[1:])[:1] == [0]
        set_apart = below[0].line > row.line + 1 and unlike
        shaped = len(cells) == width or (len(cells) > 1 and len(cells) == width - 1)
        if shaped and not set_apart:
            return place
        if len(cells) == 1 and below[0].line == row.line + 1 and not headers.has_column_word(cells[0]):
            # Above links it may be one that lacks an end, if it looks like their names.
            ends = below[0].cells[:2]
            if _shape(cells[0]) in map(_shape, ends) and any(is_node(name, below[0]) for name in ends):
                return place
    return 0


def _commented_header(sample: Sample, width: int, options: Options) -> Row | None:
    """As SNAP, STRING and BioGRID write it."""
    asked, spaced = _asked_columns(options), sample.dialect.separator == SPACES
    for comment in reversed(sample.comments):
        cells = comment.cells
        if len(cells) < width or (len(cells) > width and spaced):
            continue
        above = [row for row in sample.rows[:MOST_TITLE_ROWS] if row.line < comment.line]
        if any(_surely_links(row, sample.rows[len(above) :]) for row in above):
            continue
        prose = spaced and not all(map(headers.is_column_word, cells[:2]))
        if (_names_ends(cells) and not prose) or (asked and asked <= set(map(str.casefold, cells))):
            return comment
    return None


def _names_ends(cells: list[str]) -> bool:
    """Unlike a link that was commented out, such as `#BRCA1,BRCA2`."""
    if all(map(headers.is_column_word, cells)) and len(set(map(headers.core, cells))) > 1:
        return True
    return any(
        len(cells[i]) == 1 or headers.has_column_word(cells[i]) for i, _ in headers.link_columns(cells)
    )


def _heads(row: Row, below: list[Row], options: Options, is_node: IsNode) -> bool:
    """For a first row whose words do not settle it."""
    cells, ends = row.cells, row.cells[:2]
    numbering = [str(column) for column in range(len(cells))]  # as pandas heads a frame that has no names
    if cells[1:] == numbering[:-1] and not cells[0] and len(cells) > 2:
        return True
    if cells == numbering and below and (_has_odd_cell(row, below) or _lacks_small_ids(row, below, is_node)):
        return True
    if (
        len(ends) < 2
        or not ends[1]
        or (not ends[0] and len(cells) < 3)
        or any(map(is_number, ends))
        or any(name and is_node(name, row) for name in ends)
    ):
        return False
    if _text_over_numbers(row, below):
        return True
    names = [name for other in below for name in other.cells[:2]]
    stems = {name.rstrip("0123456789") for name in names}
    wordy = [
        (headers.is_column_word(cell) and cell.rstrip("0123456789") not in stems) or not cell
        for cell in cells
    ]
    if all(wordy[:2]) or sum(wordy) > len(cells) / 2:
        return True
    shapes = set(map(_shape, names))
    alike = all(_shape(name) in shapes for name in ends)
    coded = all(any(map(str.isdigit, name)) for name in ends) and ends not in (["V1", "V2"], ["X1", "X2"])
    twins = headers.link_columns(ends) and (not coded or ends[0].islower())  # `char1`, unlike `BRCA1`
    if below and not alike and (any(wordy) or twins):
        return True
    if options.is_node is not None or not below or any(other.cells == cells for other in below):
        return False
    # It would be a link whose ends have no other: believable if its names look like codes, or if many are so.
    seen = Counter(names)
    lone_links = sum(all(seen[name] == 1 for name in other.cells[:2]) for other in below)
    if (alike and coded) or (lone_links >= 0.1 * len(below) and (alike or not any(map(str.istitle, ends)))):
        return False
    raise InputError(
        f"line {row.line} ({', '.join(ends):.100}) could be a header or a link, since those names "
        "come up nowhere else: pass header=True or header=False (--header or --no-header)"
    )


def _has_odd_cell(row: Row, below: list[Row]) -> bool:
    """Whether a cell of `0,1,2` stands above text, floats, or a weight that is otherwise always the same."""
    columns = map(set, zip(*(other.cells for other in below), strict=False))
    return len(below) >= 5 and any(
        not any(map(str.isdigit, column)) or (int(cell) > 1 and len(column) == 1 and cell not in column)
        for cell, column in zip(row.cells, columns, strict=False)
    )


def _lacks_small_ids(row: Row, below: list[Row], is_node: IsNode) -> bool:
    """Whether `0,1` cannot be a link: the nodes below have names, or ids that do not go on from there."""
    names = {name for other in below for name in other.cells[:2]}
    if not any(map(is_number, names)):
        return True
    if names & {"0", "1", "2"} or (len(below) < 5 and all(map(is_number, names))):
        return False
    return len(row.cells) > 2 or not any(is_node(name, row) for name in ("0", "1", "2"))


def _shape(name: str) -> str:
    """`YKR026C` and `YGL122C` have one shape, `Gene` another."""
    classes = ("0" if c.isdigit() else "A" if c.isupper() else "a" if c.isalpha() else c for c in name[:100])
    return re.sub(r"(.)\1+", r"\1", "".join(classes))


def _aligned(header: list[str], below: list[Row]) -> list[str]:
    header = [header[0].lstrip("#% "), *header[1:]]
    return ["", *header] if _has_row_names(header, below) else header


def _has_row_names(header: list[str], below: list[Row]) -> bool:
    """R names the rows in a first column, and gives that column no name."""
    if len(header) < 2 or not below or any(len(row.cells) != len(header) + 1 for row in below):
        return False
    first, second, third = ({row.cells[column] for row in below} for column in range(3))
    if len(first) < len(below):
        return False
    if all(map(str.isdigit, first)):  # unless it is a weight that has no name
        weights = all(is_number(cell) and not cell.isdigit() for cell in third)
        return not (first & second and (weights or len(third) == 1 < len(below)))
    return bool(second & third) and not first & (second | third)
