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


def choose_ends(columns: list[Column], in_bare_file: bool) -> Choice:
    """Choose among columns whose names do not settle it: take the first two, and check them on the data.

    `in_bare_file` says that the columns come from a text file that has no header.
    """
    first, second, *others = columns
    if others and _is_matrix_column(second):
        return Choice(first, second, f"{second} holds only 0 and 1")
    if _map_one_to_one(first, second):
        likeliest = choose_ends([first, *others], in_bare_file) if others else Choice(first, second)
        return likeliest._replace(doubt=f"{first} and {second} map one to one, so they are no network")
    if _put_lower_id_first(first, second):
        return Choice(first, second)
    least_shared = 2 if in_bare_file and not first.overlap(second) else LEAST_SHARED_NUMBERS
    if better := _better_ends(columns, least_shared):
        return better
    is_typed = not in_bare_file and not first.title and len(first.cells) < LEAST_ROWS
    for other in [] if is_typed else others:
        if len(second.names) <= min(MOST_CODES, len(first.names) / 4, len(other.names) / 4):
            return Choice(first, other, f"{second} holds only a few codes")
        if _may_be_an_end_too(other, first, second):
            return Choice(first, second, f"{other} may hold nodes too")
    if in_bare_file and others and _numbers_the_rows(first, second, others[0]):
        return Choice(second, others[0], f"{first} may hold row numbers")
    return Choice(first, second)


def choose_pair_columns(columns: list[Column], in_bare_file: bool) -> Choice:
    """Choose the columns of pairs to look up in a graph. They need not form a network."""
    first, second, *others = columns
    has_codes = in_bare_file and any(_holds_codes(second, first, other) for other in others)
    better = (
        _better_ends(columns, LEAST_SHARED_NUMBERS)
        if has_codes or not (first.numbered and second.numbered)
        else None
    )
    return better or Choice(first, second)


def _better_ends(columns: list[Column], least_shared: int) -> Choice | None:
    """Return one of the first two columns and a later one, if those two share clearly more names."""
    first, second, *others = columns
    swaps = [(other, *pair) for other in others for pair in ((first, second), (second, first))]
    if not (swaps := [swap for swap in swaps if _is_better_partner(*swap, least_shared)]):
        return None
    other, kept, dropped = max(swaps, key=lambda swap: swap[0].overlap(swap[1]))
    # Names in words do not match by chance, so `ann knows bo` needs no confirmation.
    is_label = dropped.numbered or 2 * len(dropped.names) <= len(dropped.cells)
    clear = is_label and not kept.numbered and not dropped.names & (kept.names | other.names)
    return Choice(kept, other, None if clear else f"{other} shares more names with {kept}")


def _holds_codes(column: Column, *ends: Column) -> bool:
    return all(2 * len(column.names) <= len(end.names) for end in ends)


def _is_matrix_column(column: Column) -> bool:
    return bool(column.title) and len(column.cells) > 2 and column.names in ({"0", "1"}, {"0.0", "1.0"})


def _map_one_to_one(first: Column, second: Column) -> bool:
    """Return whether two columns name the same things, as an id and a symbol do. A few strays are allowed."""
    rows, pairs = len(first.cells), len(set(zip(first.cells, second.cells, strict=True)))
    fewest = min(len(first.names), len(second.names))
    disjoint = first.overlap(second) < 0.01
    return rows >= LEAST_ROWS and disjoint and pairs - fewest <= 0.1 * min(fewest, rows - pairs)


def _is_better_partner(other: Column, kept: Column, dropped: Column, least_shared: int) -> bool:
    """Return whether `other` shares clearly more names with `kept` than `dropped` does."""
    shared = len(other.names & kept.names)
    if 5 * sum(map(str.__eq__, other.cells, kept.cells)) > max(len(kept.cells), LEAST_ROWS):
        return False  # The two would give mostly self-loops, as the layers of both ends do.
    if kept.numbered and dropped.numbered and shared < max(least_shared, 0.01 * len(kept.names)):
        return False
    if _holds_codes(dropped, kept, other):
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
    # The sources of a weighted path count up too.
    is_path = first.cells[1:5] == second.cells[:-1][:4] and second.cells[1:5] != third.cells[:-1][:4]
    return is_unique and headers.counts_up(first.cells[:5]) and not is_path and not third.names <= {"0", "1"}


def ask_for_ends(choice: Choice, columns: list[Column], in_text_file: bool, are_pairs: bool) -> InputError:
    """Return the error that says how to confirm the choice. Its note shows the first rows."""
    advice = "keep only those, or name them source and target"  # Pairs take no options of their own.
    if not are_pairs:
        advice = _options_to_pass(choice, columns, in_text_file)
    error = InputError(
        printable(
            f"cannot tell which columns hold the ends of the links: {choice.doubt}. "
            f"If the ends are {choice.source} and {choice.target}, {advice}"
        )
    )
    error.add_note(_first_rows(columns))
    return error


def _options_to_pass(choice: Choice, columns: list[Column], in_text_file: bool) -> str:
    ends = choice.source, choice.target
    titles = [(column.title or "").casefold() for column in columns]
    plain = {title for title in titles if re.fullmatch(r"[a-z]\w{,39}", title) and titles.count(title) == 1}
    by_name = all(titles[end.place] in plain for end in ends)
    source, target = (f'"{end.title}"' if by_name else end.place for end in ends)
    advice = f"pass source={source}, target={target} (--source {source} --target {target})"
    like_lists = "" in columns[-1].cells or not any(column.numbered for column in columns)
    if _is_matrix_column(columns[1]):
        advice += '. If it is a matrix, pass format="incidence" (--input-format incidence)'
    elif in_text_file and not any(titles) and like_lists:
        advice += '. If rows list a node and its neighbours, pass format="adjlist" (--input-format adjlist)'
    return advice


def _first_rows(columns: list[Column]) -> str:
    """Return the first rows as an aligned table, under the numbers of its columns."""
    has_header, padded = any(column.title for column in columns), []
    for column in columns:
        cells = [f"[{column.place}]", *[column.title or ""] * has_header, *column.cells[:3]]
        cells = [printable(cell if len(cell) <= 20 else f"{cell:.17}...") for cell in cells]
        padded.append([cell.ljust(max(map(len, cells))) for cell in cells])
    return "\n".join("  " + "  ".join(row).rstrip() for row in zip(*padded, strict=True))
