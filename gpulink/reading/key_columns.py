"""Finds the column of a table that names the nodes.

Integers can be nodes by chance, and tables are often saved with their row numbers. Taking the wrong column
would give each node another's row, so a table that can be read in two ways is refused.
"""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpulink.errors import InputError
from gpulink.reading.columns import as_column
from gpulink.reading.feature_columns import NUMBER, CountNodes, Sheet, as_arrow, is_string
from gpulink.reading.headers import words
from gpulink.reading.spelling import whole_numbers

KEY_WORDS = {"id", "node", "vertex", "name", "key"}
# What pandas, Polars and R call a column of row numbers.
ROW_NUMBERS = re.compile(r"|Unnamed: \d+(\.\d+)?|index|level_0|row_nr|X|\.\.\.1")
MOST_TRIED = 20  # Later columns are tried only if their names say that they are the key.
LEAST_ROWS = 10  # In fewer rows, a feature's values may all differ and all be nodes by chance.
SAY_WHICH = "name the right one id, and drop or rename the other"


class Tried(NamedTuple):
    """A column whose values could be names of nodes."""

    place: int | None  # None stands for a frame's index.
    name: str
    kind: str  # "text", "integer", or "decimal" for a file's other numbers
    values: Any  # They are int64 if the kind is "integer".
    n_distinct: int
    n_nodes: int  # The number of different nodes that it names.

    @property
    def has_repeats(self) -> bool:
        return self.n_distinct < len(self.values)

    @property
    def is_mostly_distinct(self) -> bool:
        return 2 * self.n_distinct > len(self.values)

    @property
    def counts_rows(self) -> bool:
        numbers = np.asarray(self.values)
        return self.kind == "integer" and numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())


def is_key_name(name: str) -> bool:
    return bool(KEY_WORDS.intersection(words(name)[-1:]))


def is_default_index(index: Any) -> bool:
    """Return whether an index is the one that pandas gives to a frame which has none."""
    return _is_unnamed_integers(index) and np.array_equal(index, np.arange(len(index)))


def _is_unnamed_integers(index: Any) -> bool:
    return index.name is None and index.dtype.kind in "iu"


def count_row_numbers(sheet: Sheet) -> int:
    """Return how many of the first columns hold the row numbers that a frame was saved with."""
    for place, (name, column) in enumerate(zip(sheet.names, sheet.columns, strict=True)):
        numbers = _as_names(column, sheet.from_text) if ROW_NUMBERS.fullmatch(name) else None
        if numbers is None or numbers[0] != "integer" or len(numbers[1].unique()) < len(column):
            return place
        if name == "X" and not np.array_equal(numbers[1], np.arange(1, len(column) + 1)):
            return place
    return len(sheet.names)


def key_column(sheet: Sheet, count_nodes: CountNodes, never: str | None = None) -> int | None:
    """Return the column that names the nodes, or None if the index or the order of the rows does."""
    index, first = sheet.index, count_row_numbers(sheet)
    has_chosen_index = index is not None and not _is_unnamed_integers(index)
    if has_chosen_index and count_nodes(as_column(index)):
        return None

    def tried(place: int | None, name: str, column: Any) -> Tried | None:
        if (found := _as_names(column, sheet.from_text)) is None:
            return None
        return Tried(place, name, *found, len(found[1].unique()), count_nodes(as_column(found[1])))

    columns = [
        one
        for place, name in enumerate(sheet.names)
        if name != never and (place < MOST_TRIED or is_key_name(name))
        if (one := tried(place, name, sheet.columns[place]))
    ]
    numberings = [one for one in columns if one.place in range(first)]
    columns = columns[len(numberings) :]
    if index is not None and not has_chosen_index and not is_default_index(index):
        numberings += filter(None, [tried(None, "", as_arrow(np.asarray(index)))])
    # Of several row numberings, one that does more than count the rows may be the ids.
    numbering = max(numberings, key=lambda one: (not one.counts_rows, one.n_nodes), default=None)
    key = _declared(columns, numbering)
    if key is None and not has_chosen_index:
        key = _guessed(columns, first, numbering, count_nodes.n_nodes)
    return None if key is None else key.place


def _declared(columns: list[Tried], numbering: Tried | None) -> Tried | None:
    """Return the column that names most nodes, among those that hold text or are named as a key."""
    declared = [one for one in columns if one.n_nodes and (one.kind == "text" or is_key_name(one.name))]
    if not declared:
        return None
    best = max(declared, key=lambda one: one.n_nodes)
    if numbering and 2 * best.n_nodes < numbering.n_nodes and not best.is_mostly_distinct:
        return None  # It is a code, such as group_id.
    rivals = [one for one in declared if 2 * one.n_nodes >= best.n_nodes and not one.has_repeats]
    if numbering and 2 * best.n_nodes < numbering.n_nodes:
        rivals.append(numbering)
    for rival in rivals:
        if rival.kind == best.kind == "integer":
            _require_same(rival, best)
    return best


def _guessed(columns: list[Tried], first: int, numbering: Tried | None, n_nodes: int) -> Tried | None:
    """Choose between the row numbers and a column of numbers that names nodes, when no name settles it."""
    # A frame that was made from a matrix has a first column named 0.
    leading = next((one for one in columns if one.place == first and one.name != "0"), None)
    leading = leading if leading and leading.is_mostly_distinct else None
    for one in columns:
        is_like_ids = one is leading or (not one.has_repeats and len(one.values) >= LEAST_ROWS)
        if is_like_ids and 2 * one.n_nodes >= min(one.n_distinct, n_nodes) > 0:
            if numbering and numbering.n_nodes and not (numbering.counts_rows and one is leading):
                _require_same(numbering, one)
            elif one is not leading and one.kind == "integer" and not one.counts_rows:
                raise _doubtful(one)
            return one
    # No column fits. One that looks like the key is still returned, so that the error can show its names.
    named = [one for one in columns if is_key_name(one.name)]
    if numbering:
        misfits = (one for one in named if one.kind != "text" and not one.has_repeats)
        return next(misfits, numbering) if numbering.counts_rows else numbering
    if leading and leading.kind == "integer" and leading.n_nodes and not named:
        raise _doubtful(leading)
    return named[0] if named else leading if leading and leading.kind != "decimal" else None


def _require_same(one: Tried, other: Tried) -> None:
    if not one.values.equals(other.values):
        raise InputError(f"either {_shown(one)} or {_shown(other)} could name the nodes: {SAY_WHICH}")


def _doubtful(one: Tried) -> InputError:
    return InputError(
        f"{_shown(one)} could name the nodes or be a feature: name it id if it names them, and otherwise add "
        "a column id"
    )


def _shown(one: Tried) -> str:
    if one.place is None:
        return "the index"
    return f"the column {one.name}" if one.name else "the column without a name"


def _as_names(column: Any, from_text: bool) -> tuple[str, Any] | None:
    """Return the kind and the values of a column that could hold names, without its gaps."""
    column = column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
    column = column.drop_null()
    if len(column) == 0:
        return None
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        try:
            return "integer", column.cast(pa.int64())
        except pa.ArrowInvalid:
            return ("decimal", column) if pa.types.is_integer(column.type) else None
    if not is_string(column):
        return None
    some = column[:1000]
    is_numeric = pc.all(pc.match_substring_regex(some, f"{NUMBER}|^NA$")).as_py()
    if is_numeric and (whole := whole_numbers(pa.chunked_array([column]))):
        return "integer", pa.array(whole.values, pa.int64())
    is_padded = pc.any(pc.match_substring_regex(some, r"^0\d")).as_py()
    return "decimal" if from_text and is_numeric and not is_padded else "text", column
