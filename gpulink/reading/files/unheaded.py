"""Text tables with no header, whose first two columns may not be the ends, nor their first row a link."""

from __future__ import annotations

import re
from itertools import pairwise

from gpulink.errors import InputError
from gpulink.reading.columns import NameColumn, as_column
from gpulink.reading.files.dialect import SAMPLE_LINES, SPACES, Row, Sample
from gpulink.reading.files.first_row import is_number
from gpulink.reading.links import Options, RawLinks
from gpulink.reading.spelling import integers


def odd_ends(rows: list[Row]) -> tuple[int, int] | None:
    """The columns of the ends, where they are plainly not the first two."""
    if rows and all(re.fullmatch(r"[(\[][^)\]]*\n[^(\[]*[)\]],?", "\n".join(row.cells)) for row in rows):
        raise InputError("each row is in brackets, which would become part of the names: remove them")
    if not rows or any(len(row.cells) < 3 for row in rows):
        return None
    columns = [[row.cells[column] for row in rows] for column in range(3)]
    first, middle, last = map(set, columns)
    if all(re.fullmatch(r"\d{4}-\d\d-\d\d[\dT:. Z+-]*", cell) for cell in first):
        return 1, 2
    if all(re.fullmatch(r"<?[-=]+>?", cell) for cell in middle):
        return 0, 2
    if _led_by_a_counter(*columns):
        varied = middle & last or len(last) >= min(3, len(rows))  # unlike a column of kinds of link
        if varied and not any(map(is_number, middle | last)):
            return 1, 2
        raise InputError(
            "it has no header, and its first column may hold row numbers or times: add a header, or pass "
            "source=1, target=2 (--source, --target) if so, or source=0, target=1 if it holds nodes"
        )
    # `a binds b`: the first and third columns share names, and the second shares none.
    words = all(name[:1].isalpha() for name in middle) and 2 * len(middle) <= len(rows)
    maybe_weights = all(map(str.isdigit, last)) and (len(middle) > 3 or 2 * len(last) < len(first))
    return (0, 2) if words and first & last and not middle & (first | last) and not maybe_weights else None


def _led_by_a_counter(first: list[str], middle: list[str], last: list[str]) -> bool:
    """Row numbers as pandas and R write them, or the times of contacts, before two columns of nodes."""
    if len(first) < 2 or not all(re.fullmatch("[0-9]{1,18}", cell) for cell in first):
        return False
    steps = {int(below) - int(above) for above, below in pairwise(first)}
    # Weights would match the node beside them now and then, and would have few of the nodes' values.
    shared, fewer = set(middle) & set(last), min(len(set(middle)), len(set(last)))
    loops = sum(one == other for one, other in zip(middle, last, strict=True))
    linked = len(shared) >= 0.2 * fewer and loops <= 0.05 * len(first)
    if steps == {1} and int(first[0]) <= 1:
        if not any(map(is_number, middle + last)):
            return True
        if middle[:-1] == first[1:] and middle[-1] in (*first[:-1], str(int(first[-1]) + 1)):
            return last[:-1] == middle[1:]  # a path or a ring, unless the other two columns make one too
        # As nodes, the numbers would each have one link, to another of them. Ratings would repeat.
        foreign = any(one == other or other not in first for one, other in zip(first, middle, strict=True))
        rated = set(last) <= {"0", "1"} or len(last) >= max(10, 3 * len(set(last)))
        ids = all(map(str.isdigit, middle + last)) and not loops and not rated
        return (linked and len(set(last)) > 2) or (foreign and ids)
    if len(first) < 5 or len(set(last)) < 3:
        return False
    highest = max(float(name) if is_number(name) else 0 for name in middle + last)
    timed = min(steps) >= 0 < max(steps) and int(first[-1]) > highest and not set(first) & set(middle)
    rated = len(set(last)) <= 10 and int(first[0]) < 10**9  # `user item rating`
    return linked and timed and not rated and len(shared) >= 0.3 * len(set(middle))


def integer_ends(links: RawLinks) -> list[NameColumn]:
    """Both ends as integers; nothing if either is not."""
    source = integers(links.source)
    target = None if source is None else integers(links.target)
    return [] if target is None else [source, target]


def has_column_numbers(head: Sample, links: RawLinks, options: Options) -> bool:
    """Whether the first link is pandas' header `0,1` above numbered nodes; an error if it cannot be told."""
    first = head.rows[0]
    if first.cells != list(map(str, range(len(first.cells)))) or head.comments or len(links.source) < 2:
        return False
    if not (ends := integer_ends(links)) or [end[0] for end in ends] != [0, 1]:
        return False
    source, target = (end[1:SAMPLE_LINES].tolist() for end in ends)
    from_one = all(end[1:].all() for end in ends)
    # Links that are sorted, or whose nodes are numbered as they appear, start with 0,1. Others seldom do.
    in_order = source == sorted(source) or target == sorted(target) or min(source[0], target[0]) <= 2
    out_of_place = not in_order and len(source) >= 20
    if from_one and out_of_place:
        return True
    if head.dialect.separator == SPACES or not (from_one or out_of_place):
        return False
    path = len(first.cells) == 2 and source == [1, *target[:-1]] and target == list(range(2, len(target) + 2))
    if path or not any((end[1:] == 1).any() for end in ends):  # ids do not start from 2
        return False
    if options.is_node is not None:
        return not options.is_node("0")
    raise InputError(
        f"line {first.line} ({', '.join(first.cells):.100}) could be a link of node 0, or the column numbers "
        "that pandas writes: pass header=True (--header) to skip it, or header=False (--no-header) if it is "
        "a link"
    )


def two_long_rows(head: Sample) -> RawLinks | None:
    """An `edge_index` as `numpy.savetxt` writes it: all the sources, then all the targets."""
    ends = [row.cells for row in head.rows]
    if len(ends) != 2 or not len(ends[0]) == len(ends[1]) > 6:
        return None
    if not all(is_number(cell) and float(cell).is_integer() for cell in ends[0] + ends[1]):
        return None
    notes = ["its two rows were taken for the sources and the targets"]
    return RawLinks(as_column(ends[0]), as_column(ends[1]), from_text=True, notes=notes)
