"""Chooses the two columns of a table that hold the ends of its links, or asks the user to name them."""

from __future__ import annotations

import re
from typing import NamedTuple

from gpulink.errors import InputError
from gpulink.reading import headers
from gpulink.reading.where import NO_VALUE
from gpulink.text import printable

# Numbers in unrelated columns can be equal by chance, so a few shared values are no evidence.
LEAST_SHARED_NUMBERS = 5
# Fewer rows than this say little about a column: a real network may then use each node only once.
LEAST_ROWS = 10
# A column with more distinct values than this holds names, rather than codes for kinds of link.
MOST_CODES = 20

_DIGITS = re.compile(r"-?[0-9]{1,20}(?:\.0*)?|[0-9]\.[0-9]+e\+[0-9]+")
_FRACTION_DATE_OR_ARROW = re.compile(
    r"[+-]?[0-9]*[.,]0*[1-9][0-9]*(?:[eE]-[0-9]+)?|\d{4}-\d\d-\d\d[\dT:. Z+-]*|<?[-=]+>?|\{.*"
)


class Column:
    """A sample of one column's cells, as text."""

    def __init__(self, place: int, title: str | None, cells: list[str]) -> None:
        self.place, self.title, self.cells = place, title, cells
        self.names = {cell for cell in cells if cell.lower() not in NO_VALUE}
        self.numbered = sum(1 for name in self.names if _DIGITS.fullmatch(name)) > 0.8 * len(self.names)

    def __str__(self) -> str:
        return f"column {self.place}" + (f" ({self.title:.30})" if self.title else "")

    def may_hold_nodes(self) -> bool:
        """Return False for a column that is empty, or that holds fractions, dates or arrows."""
        return 2 * sum(1 for name in self.names if _FRACTION_DATE_OR_ARROW.fullmatch(name)) < len(self.names)

    def overlap(self, other: Column) -> float:
        return len(self.names & other.names) / max(len(self.names | other.names), 1)


class Choice(NamedTuple):
    source: Column
    target: Column
    doubt: str | None = None  # Why the user must confirm the choice.


def choose_ends(columns: list[Column], from_file: bool, are_pairs: bool) -> Choice:
    """Choose among columns whose names do not settle it: take the first two, and check them on the data.

    `are_pairs` says that the rows are pairs to look up in a graph, so they need not form a network.
    """
    first, second, *others = columns
    if not are_pairs and others and _is_matrix_column(second):
        return Choice(first, second, f"{second} holds only 0 and 1")
    if not are_pairs and _map_one_to_one(first, second):
        likeliest = choose_ends([first, *others], from_file, are_pairs) if others else Choice(first, second)
        return likeliest._replace(doubt=f"{first} and {second} map one to one, so they are no network")
    if _put_lower_id_first(first, second):
        return Choice(first, second)
    swaps = [(other, *pair) for other in others for pair in ((first, second), (second, first))]
    if swaps := [swap for swap in swaps if _is_better_partner(*swap)]:
        other, kept, dropped = max(swaps, key=lambda swap: swap[0].overlap(swap[1]))
        # Names in words do not match by chance, so `ann knows bo` needs no confirmation.
        is_label = dropped.numbered or 2 * len(dropped.names) <= len(dropped.cells)
        clear = is_label and not kept.numbered and not dropped.names & (kept.names | other.names)
        return Choice(kept, other, None if clear else f"{other} shares more names with {kept}")
    is_typed = not from_file and not first.title and len(first.cells) < LEAST_ROWS
    for other in [] if are_pairs or is_typed else others:
        if len(second.names) <= min(MOST_CODES, len(first.names) / 4, len(other.names) / 4):
            return Choice(first, other, f"{second} holds only a few codes")
        if _may_be_an_end_too(other, first, second):
            return Choice(first, second, f"{other} may hold nodes too")
    if from_file and others and _numbers_the_rows(first, second, others[0]):
        return Choice(second, others[0], f"{first} may hold row numbers")
    return Choice(first, second)


def _is_matrix_column(column: Column) -> bool:
    return bool(column.title) and len(column.cells) > 2 and column.names in ({"0", "1"}, {"0.0", "1.0"})


def _map_one_to_one(first: Column, second: Column) -> bool:
    """Return whether two columns name the same things, as an id and a symbol do. A few strays are allowed."""
    rows, pairs = len(first.cells), len(set(zip(first.cells, second.cells, strict=True)))
    fewest = min(len(first.names), len(second.names))
    disjoint = first.overlap(second) < 0.01
    return rows >= LEAST_ROWS and disjoint and pairs - fewest <= 0.1 * min(fewest, rows - pairs)


def _is_better_partner(other: Column, kept: Column, dropped: Column) -> bool:
    """Return whether `other` shares clearly more names with `kept` than `dropped` does."""
    shared = len(other.names & kept.names)
    if 5 * sum(map(str.__eq__, other.cells, kept.cells)) > max(len(kept.cells), LEAST_ROWS):
        return False  # The two would give mostly self-loops, as the layers of both ends do.
    if kept.numbered and dropped.numbered and shared < max(LEAST_SHARED_NUMBERS, 0.01 * len(kept.names)):
        return False
    if 2 * len(dropped.names) <= min(len(kept.names), len(other.names)):  # It holds a few codes.
        return shared > len(dropped.names & kept.names)
    is_varied = 4 * len(other.names) >= len(kept.names)  # A column of ratings is not.
    return is_varied and other.overlap(kept) > 1.5 * dropped.overlap(kept)


def _put_lower_id_first(first: Column, second: Column) -> bool:
    """Return whether two columns share ids, and every row has the lower one first, as sorted lists do."""
    rows = zip(first.cells, second.cells, strict=True)
    in_order = all((len(one), one) < (len(other), other) for one, other in rows)
    return first.numbered and len(first.names & second.names) >= LEAST_SHARED_NUMBERS and in_order


def _may_be_an_end_too(other: Column, first: Column, second: Column) -> bool:
    if other.numbered and headers.words(other.title or "")[-1:] != ["id"]:
        return False  # Weights and times are numbers.
    if not other.numbered and other.names & (first.names | second.names):
        return True
    most_codes = min(MOST_CODES, max(len(first.names) // 2, 1), max(len(second.names) // 2, 1))
    return not first.overlap(second) and len(other.names) > most_codes


def _numbers_the_rows(first: Column, second: Column, third: Column) -> bool:
    """Return whether the first column counts up from 0 or 1, before two columns that could be the ends."""
    is_unique = len(first.names) == len(first.cells) > 1
    counts_up = any(all(cell == str(n) for n, cell in enumerate(first.cells[:5], start)) for start in (0, 1))
    # The sources of a weighted path count up too.
    is_path = first.cells[1:5] == second.cells[:-1][:4] and second.cells[1:5] != third.cells[:-1][:4]
    return is_unique and counts_up and not is_path and not third.names <= {"0", "1"}


def ask_for_ends(choice: Choice, columns: list[Column], in_text_file: bool) -> InputError:
    """Return the error that shows the first rows, and the options that would confirm the choice."""
    ends = choice.source, choice.target
    titles = [(column.title or "").casefold() for column in columns]
    plain = {title for title in titles if re.fullmatch(r"[a-z]\w{,39}", title) and titles.count(title) == 1}
    by_name = all(titles[end.place] in plain for end in ends)
    source, target = (f'"{end.title}"' if by_name else end.place for end in ends)
    preview = "; ".join(
        f"[{column.place}] {f'{column.title:.20}: ' if column.title else ''}"
        + ", ".join(f"{cell:.12}" for cell in column.cells[:3])
        for column in columns
    )
    message = (
        f"cannot tell which columns hold the ends of the links: {choice.doubt}. The columns begin "
        f"{printable(preview):.300}. If the ends are columns {ends[0].place} and {ends[1].place}, pass "
        f"source={source}, target={target} (--source {source} --target {target})"
    )
    like_lists = "" in columns[-1].cells or not any(column.numbered for column in columns)
    if _is_matrix_column(columns[1]):
        message += '. If it is a matrix, pass format="incidence" (--input-format incidence)'
    elif in_text_file and not any(titles) and like_lists:
        message += '. If rows list a node and its neighbours, pass format="adjlist" (--input-format adjlist)'
    return InputError(printable(message))
