"""Counts that a text table declares, in a comment or in its first row, and rows that may be such counts."""

from __future__ import annotations

import re

from gpulink.errors import InputError
from gpulink.reading.columns import NameColumn
from gpulink.reading.files.declared import count_notes
from gpulink.reading.files.dialect import SPACES, Row, Sample
from gpulink.reading.files.first_row import ask_for_header, has_column_numbers, how_to_skip
from gpulink.reading.limits import require_declared
from gpulink.reading.links import Options, RawLinks
from gpulink.reading.spelling import integers

_COUNT = re.compile("[0-9]{1,18}")
_ONE_SIDE = ("sym", "asym", "directed", "undirected")
_TWO_SIDES = ("bip", "bipartite")
_AS_COUNTS = "the counts of nodes and links"


def _numbers(row: Row) -> list[int]:
    cells = " ".join(row.cells).split()
    return list(map(int, cells)) if all(map(_COUNT.fullmatch, cells)) else []


def _integer_ends(links: RawLinks) -> list[NameColumn]:
    """Return both ends as integers, or an empty list if either holds other names."""
    source = integers(links.source)
    target = None if source is None else integers(links.target)
    return [] if target is None or not len(target) else [source, target]


def _row_count(links: RawLinks) -> int:
    return len(links.source) + links.filtered


def is_count_line(rows: list[Row]) -> bool:
    """Return whether the first row is a single number, or `nodes nodes links` above rows of two."""
    sizes = _numbers(rows[0]) if len(rows) > 1 else []
    is_square = len(sizes) == 3 and sizes[0] == sizes[1] and all(len(row.cells) == 2 for row in rows[1:])
    return is_square or (len(sizes) == 1 and len(rows[1].cells) > 1)


def apply_count_line(links: RawLinks, row: Row, head: Sample, options: Options) -> None:
    """Check a row that `is_count_line` set aside. It is skipped only if it counts the rows below it."""
    *sides, declared = _numbers(row)
    if declared != _row_count(links):
        if sides:
            raise ask_for_header(row, _AS_COUNTS, head)
        raise InputError(
            f"line {row.line} lacks one end of its link, or is a count that differs from the "
            f"{_row_count(links):,} rows below it: {how_to_skip(row, head)}"
        )
    links.notes.append(f"line {row.line} was taken for the count of links")
    if sides:
        _declare_nodes(links, sides, options)


def refuse_doubtful_first_row(links: RawLinks, rows: list[Row], head: Sample) -> None:
    """Raise if a first row of numbers, which was read as a link, may be counts or pandas' column numbers."""
    first, below = rows[0], rows[1:]
    if len(below) > 2 and _may_be_counts(_numbers(first), below, _row_count(links) - 1):
        raise ask_for_header(first, _AS_COUNTS, head)
    like_pandas = has_column_numbers(first.cells) and head.dialect.separator != SPACES and not head.comments
    if like_pandas and below and not _fits_as_link(below, links):
        raise ask_for_header(first, "the column numbers that pandas writes", head)


def _may_be_counts(numbers: list[int], below: list[Row], n_rows: int) -> bool:
    """Return whether the numbers fit as `nodes links` or as `rows columns links`."""
    if len(numbers) not in (2, 3):
        return False
    *sides, declared = numbers
    ids = {cell for row in below for cell in row.cells[:2]}
    if n_rows in (declared, 2 * declared):
        return len(ids) <= sum(sides)
    # In a file that was cut short, the count of links is wrong, but it lies above every id.
    return n_rows >= 10 and declared > sides[0] + 1 and _highest(ids) + ("0" in ids) == sides[0]


def _highest(ids: set[str]) -> int:
    return max((int(name) for name in ids if _COUNT.fullmatch(name)), default=0)


def _fits_as_link(below: list[Row], links: RawLinks) -> bool:
    """Return whether a first row of `0,1` or `0,1,2` is like the links below it."""
    weights = {cell for row in below for cell in row.cells[2:3]}
    if len(below) >= 5 and weights and (weights == {"1"} or not any(map(str.isdigit, weights))):
        return False
    # Links that are sorted, or whose nodes are numbered as they appear, go on with a small id.
    if len(below) >= 20 and not {"0", "1", "2"} & set(below[0].cells[:2]):
        return False
    is_path = all(row.cells[:2] == [str(node), str(node + 1)] for node, row in enumerate(below[:3], start=1))
    return is_path or not (ends := _integer_ends(links)) or any((end[1:] == 0).any() for end in ends)


def _opening_words(head: Sample) -> list[str]:
    """Return the words of the first comment, where KONECT gives the kind of network."""
    above = head.comments and head.comments[0].line < head.rows[0].line
    return " ".join(head.comments[0].cells).lower().split() if above else []


def is_konect(head: Sample) -> bool:
    words = _opening_words(head)
    return 0 < len(words) <= 3 and words[0] in _ONE_SIDE + _TWO_SIDES


def apply_comments(links: RawLinks, head: Sample, options: Options) -> None:
    """Apply KONECT's `% bip unweighted` and `% links rows columns`, and SNAP's `# Nodes: 9 Edges: 20`."""
    above = [row for row in head.comments if row.line < head.rows[0].line]
    kind, *details = _opening_words(head) or [""]
    links.directed |= kind in ("asym", "directed")
    links.both_ways |= kind in ("sym", "undirected")
    if kind in _ONE_SIDE:
        links.end_columns = None
    comments = " ".join(cell for row in above for cell in row.cells)
    declared = re.search(r"Nodes: ?[0-9]+ Edges: ?([0-9]{1,18})\b", comments, re.IGNORECASE)
    count, sides = int(declared[1]) if declared else None, []
    if is_konect(head):
        links.two_sided = kind in _TWO_SIDES
        links.weighted &= details != ["unweighted"]
        if len(above) > 1 and len(sizes := _numbers(above[1])) in (1, 3):
            count, *sides = sizes
    # Some files count each link once but list it in both directions.
    if count is not None and _row_count(links) not in (count, 2 * count):
        links.notes += count_notes(count, _row_count(links))
    elif sides:
        _declare_nodes(links, sides, options)


def _declare_nodes(links: RawLinks, sides: list[int], options: Options) -> None:
    """Keep the nodes that are numbered from 1 to each side's size, including those without a link."""
    if options.picks_links or (options.bipartite is True and not links.two_sided):
        return
    if (ends := _integer_ends(links)) and all(end.min() >= 1 for end in ends):
        sides = sides if links.two_sided else [max(sides)]
        require_declared(sum(sides), len(links.source))
        links.source, links.target = ends[0] - 1, ends[1] - 1
        links.nodes = tuple(range(1, size + 1) for size in sides)
