"""Finds where a text table's links start, and whether a header stands above them.

A row is skipped only if it cannot be a link, or if it is made of the words of a header. Otherwise it is a
link if its ends are numbers or come up again as nodes. In any other case the user is asked.
"""

from __future__ import annotations

import math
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

# Says whether a cell of this row names a node elsewhere in the file, or in the graph that the pairs are for.
IsNode = Callable[[str, Row], bool]


class Top(NamedTuple):
    header: list[str] | None
    first: int  # The position of the first link among the sampled rows.
    titles: list[Row]


def is_number(cell: str) -> bool:
    return NUMBER.fullmatch(cell) is not None


def how_to_skip(row: Row, sample: Sample) -> str:
    if row != sample.rows[0] and is_number(row.cells[0]):  # header=True would skip only the title above it.
        return 'put "# " before it to skip it'
    return "pass header=True (--header) to skip it"


def ask_for_header(row: Row, other_reading: str, sample: Sample) -> InputError:
    return InputError(
        f"line {row.line} ({', '.join(row.cells):.100}) could be a link or {other_reading}: "
        f"{how_to_skip(row, sample)}, or pass header=False (--no-header) if it is a link"
    )


def find_top(sample: Sample, options: Options, is_node: IsNode) -> Top:
    rows = sample.rows
    width = usual_width(row.cells for row in rows)
    if options.header is not False:
        for place, row in enumerate(rows[:MOST_TITLE_ROWS]):
            if _names_columns(row, rows[place + 1 :], options, is_node):
                return Top(_aligned(row.cells, rows[place + 1 :]), place + 1, rows[:place])
            if _is_link(row, is_node):
                break
        if commented := _commented_header(sample, width, options, is_node):
            titles = [row for row in rows if row.line < commented.line]
            return Top(commented.cells, len(titles), titles)
    start = 0
    while start < min(len(rows) - 1, MOST_TITLE_ROWS) and _is_title(
        rows[start], rows[start + 1], width, is_node
    ):
        start += 1
    row, below = rows[start], rows[start + 1 :]
    if options.header and start and _is_link(row, is_node) and not headers.is_column_word(row.cells[0]):
        return Top(None, start, rows[:start])  # The user's header is the row that was taken for a title.
    is_header = _is_header(row, below, options, is_node) if options.header is None else options.header
    if is_header is None:
        raise ask_for_header(row, "a header, since its names come up nowhere else", sample)
    if is_header:
        is_count_line = all(cell.replace(" ", "").isdigit() for cell in row.cells)
        return Top(None if is_count_line else _aligned(row.cells, below), start + 1, rows[:start])
    return Top(None, start, rows[:start])


def _is_link(row: Row, is_node: IsNode) -> bool:
    ends = row.cells[:2]
    return len(ends) == 2 and (all(map(is_number, ends)) or any(is_node(name, row) for name in ends))


def _asked_columns(options: Options) -> set[str]:
    asked = [options.source, options.target, options.network, options.weight, options.time]
    asked += Where(options.where).columns if options.where is not None else []
    return {name.casefold() for name in asked if isinstance(name, str) and not name.isdigit()}


def _has_text_above_numbers(row: Row, below: list[Row]) -> bool:
    for place, title in enumerate(row.cells[:50]):
        column = [title, *(other.cells[place] for other in below if len(other.cells) > max(place, 1))]
        numbers = [is_number(cell.replace(",", "")) for cell in column if cell.lower() not in NO_VALUE]
        if title.lower() not in NO_VALUE and len(numbers) > 1 and not numbers[0] and all(numbers[1:]):
            return True
    return False


def _names_columns(row: Row, below: list[Row], options: Options, is_node: IsNode) -> bool:
    """Return whether a row is a header beyond doubt, so that any rows above it are titles."""
    cells, asked = row.cells, _asked_columns(options)
    if len(cells) < 2:
        return False
    if asked and asked <= {cell.lstrip("#%").casefold() for cell in cells}:
        return True
    # A title such as "Flights from Oslo to Rome" has the words of a header, but more of them than columns.
    widest = max((len(other.cells) for other in below), default=len(cells))
    if len(cells) > widest and 2 * sum(map(headers.is_column_word, cells)) <= len(cells):
        return False
    if headers.is_sure_header(cells):
        return True
    if any(map(is_number, cells[:2])) or len(cells) < usual_width(other.cells for other in below) - 1:
        return False
    named = bool(headers.link_columns(cells)) or headers.is_column_word(cells[-1])
    return (named or not _is_link(row, is_node)) and _has_text_above_numbers(row, below)


def _is_title(row: Row, following: Row, width: int, is_node: IsNode) -> bool:
    """Return whether a row is prose: it cannot be a link of this table, and it names no node."""
    cells = row.cells
    words = cells[0].split() if len(cells) == 1 else cells
    if not cells[0] or is_number(words[0]) or any(is_node(name, row) for name in [cells[0], *words[:2]]):
        return False
    if len(cells) == 1:  # A single word right above the links may be a link that lacks an end.
        return len(words) > 1 or following.line > row.line + 1 or headers.has_column_word(cells[0])
    return len(cells) > width and not is_number(cells[width]) and cells[width][:1] not in ("{", "#", "%")


def _commented_header(sample: Sample, width: int, options: Options, is_node: IsNode) -> Row | None:
    """Return the comment that names the columns, as in SNAP, STRING and BioGRID files."""
    asked, spaced = _asked_columns(options), sample.dialect.separator == SPACES
    links = (row.line for row in sample.rows[:MOST_TITLE_ROWS] if _is_link(row, is_node))
    first_link = next(links, math.inf) if sample.comments else 0
    for comment in reversed(sample.comments):
        cells = comment.cells
        if len(cells) < width or (len(cells) > width and spaced) or comment.line > first_link:
            continue
        # A link that was commented out, such as `#BRCA1,BRCA2`, has none of the usual words.
        usual = all(map(headers.is_column_word, cells)) and len(set(map(headers.core, cells))) > 1
        sources = [cells[source] for source, _ in headers.link_columns(cells)]
        named = usual or any(len(name) == 1 or headers.has_column_word(name) for name in sources)
        prose = spaced and not all(map(headers.is_column_word, cells[:2]))
        if (named and not prose) or (asked and asked <= set(map(str.casefold, cells))):
            return comment
    return None


def _is_header(row: Row, below: list[Row], options: Options, is_node: IsNode) -> bool | None:
    """Decide about a first row that `_names_columns` left open. Return None if the user must be asked."""
    cells, ends = row.cells, row.cells[:2]
    if len(ends) < 2 or not ends[1] or (not ends[0] and len(cells) < 3):
        return False
    if has_column_numbers(cells[not ends[0] :]) and below:
        columns = zip(*(other.cells for other in below), strict=False)
        above_words = any(not any(map(is_number, column)) for column in columns)
        return not ends[0] or above_words or (options.is_node is not None and not options.is_node("0"))
    names = [name for other in below for name in other.cells[:2]]
    if _is_link(row, is_node):
        # Numbers that stand above words alone, as in `2019,2020`, may name the columns.
        is_alone = len(below) > 2 and not any(map(is_number, names)) and all(map(is_number, ends))
        return None if is_alone and not any(is_node(name, row) for name in ends) else False
    stems = {name.rstrip("0123456789") for name in names}  # `node1` is no header above `node3`.
    usual = [
        (headers.is_column_word(cell) and cell.rstrip("0123456789") not in stems) or not cell
        for cell in cells
    ]
    alike = set(map(_shape, ends)) <= set(map(_shape, names))
    paired = bool(headers.link_columns(ends)) and (ends[0].islower() or len(ends[0]) < 3)  # `V1`, not `BRCA1`
    if all(usual[:2]) or sum(usual) > len(cells) / 2 or (below and not alike and (any(usual) or paired)):
        return True
    if options.is_node is not None or not below or any(other.cells == cells for other in below):
        return False
    # As a link, it would touch no other. That is usual if the names are codes, or if many links are so.
    seen = Counter(names)
    lone_links = sum(all(seen[name] == 1 for name in other.cells[:2]) for other in below)
    coded = all(any(map(str.isdigit, name)) for name in ends)
    is_like_the_lone = lone_links >= 0.1 * len(below) and (alike or not any(map(str.istitle, ends)))
    return False if (alike and coded) or is_like_the_lone else None


def has_column_numbers(cells: list[str]) -> bool:
    """Return whether a row is `0,1,...`, which pandas writes above a frame that has no column names."""
    return len(cells) > 1 and headers.counts_up(cells, [0])


def _shape(name: str) -> str:
    """Return a name's pattern of letters and digits, which is the same for `YKR026C` and `YGL122C`."""
    classes = ("0" if c.isdigit() else "A" if c.isupper() else "a" if c.isalpha() else c for c in name[:100])
    return re.sub(r"(.)\1+", r"\1", "".join(classes))


def _aligned(header: list[str], below: list[Row]) -> list[str]:
    """Return the header with an empty name in front if the rows start with R's row names, which have none."""
    header = [header[0].lstrip("#% "), *header[1:]]
    if len(header) < 2 or not below or any(len(row.cells) != len(header) + 1 for row in below):
        return header
    first, second, third = ({row.cells[column] for row in below} for column in range(3))
    if all(map(str.isdigit, first)):  # The column without a name may instead be a weight, at the end.
        weights = all(is_number(cell) and not cell.isdigit() for cell in third)
        has_row_names = not (first & second and (weights or len(third) == 1 < len(below)))
    else:
        has_row_names = bool(second & third) and not first & (second | third)
    return ["", *header] if has_row_names and len(first) == len(below) else header
