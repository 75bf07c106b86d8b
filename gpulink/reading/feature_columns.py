"""Turns a column of node features into numbers or into sets of labels."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse

from gpulink.errors import InputError
from gpulink.reading.columns import NameColumn, from_tensor, library_of, on_host
from gpulink.reading.values.cells import BadCell
from gpulink.reading.values.dates import seconds_of
from gpulink.text import SHEET_ERRORS

GAPS = ("", "-", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None", *SHEET_ERRORS)
SEPARATORS = "[|;]"
NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
# Numbers as they are shown to people, such as 1,200 or (3.5). They are ambiguous, so they are refused.
FORMATTED = r"^[-+−($€£]*\p{Nd}[\p{Nd}.,．' \x{a0}\x{202f}]*[-)%$€£]?$"
# Codes with several dots, such as the enzyme number 2.7.1.1, are labels. 1.200.000 is a formatted number.
DOTTED_CODE = r"^\d+\.(\d+\.)*(\d\d?|\d{4,})\.\d+$|^\d+\.\d+\.(\d+\.)*(\d\d?|\d{4,})$"
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAYS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"\d\d?[-/.]\d\d?[-/.]\d{4}",
    rf"(\d\d?\W{_MONTH}|{_MONTH}\W+\d\d?)\W+\d{{4}}",
)
DATE = rf"(?i)^({'|'.join(_DAYS)})([ T,]+\d\d?:[^|;]*)?$"
# Text with so many distinct numbers, and so few other cells, is a column of numbers with a mistake in it.
LEAST_DISTINCT_NUMBERS, MOST_STRAY_SHARE = 20, 0.02


class CountNodes(Protocol):
    """Returns how many different nodes of the graph a column names."""

    n_nodes: int  # The graph has this many.

    def __call__(self, column: NameColumn) -> int: ...


class Sheet(NamedTuple):
    """A table's columns as Arrow arrays, before it is known which of them names the nodes."""

    names: list[str]
    columns: list[Any]
    from_text: bool = False
    index: Any = None  # A frame's index.


class LabelSets(NamedTuple):
    matrix: Any  # A sparse 0/1 matrix with a column for each label.
    labels: np.ndarray  # They are sorted, so the order of the rows changes nothing.


def as_arrow(column: Any) -> Any:
    """Return a column of any library as one Arrow array, in which every gap is null."""
    if hasattr(column, "to_arrow"):
        column = column.to_arrow()
    elif hasattr(getattr(column, "sparse", None), "to_dense"):
        column = column.sparse.to_dense()
    elif library_of(column) == "torch":
        column = from_tensor(column)
    if library_of(column) != "pyarrow":
        column = on_host(column)
        column = list(column) if getattr(column, "ndim", 1) > 1 else column
        try:
            column = pa.array(column, from_pandas=True)
        except (pa.ArrowException, TypeError, OverflowError):  # Its cells are of several types.
            column = pa.array([_written(cell) for cell in column], pa.large_string())
    column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    return column.cast(pa.large_string()) if column.type == pa.string_view() else column


def _written(cell: Any) -> str:
    return "|".join(map(str, cell)) if isinstance(cell, list | tuple | set | frozenset) else str(cell)


def is_string(column: Any) -> bool:
    return column.type in (pa.string(), pa.large_string())


def _is_list(column: Any) -> bool:
    return isinstance(column.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def parse_column(name: str, column: Any) -> Any:
    """Return an Arrow column as numbers with NaN for a gap, or as `LabelSets`.

    A column whose cells are vectors of floats gives a matrix of numbers.
    """
    kind = column.type
    try:
        if pa.types.is_dictionary(kind):  # The user has declared these to be categories, even if numbers.
            return _labels(_without_gaps(column.dictionary_decode().cast(pa.large_string())))
        if _is_list(column):
            return _vectors(name, column) if pa.types.is_floating(kind.value_type) else _label_sets(column)
        if is_string(column):
            return _from_text(name, _without_gaps(column))
        if pa.types.is_temporal(kind):
            column = column.view(pa.int32() if kind.bit_width == 32 else pa.int64())
        return _floats(column)
    except pa.ArrowException:
        raise InputError(f"the column {name} holds values of type {kind}, not numbers or labels") from None


def _floats(column: Any) -> np.ndarray:
    kind = pa.float32() if column.type == pa.float32() else pa.float64()
    return np.asarray(column.cast(kind, safe=False).to_numpy(zero_copy_only=False))


def _without_gaps(text: Any) -> Any:
    text = pc.utf8_trim_whitespace(text)
    return pc.if_else(pc.is_in(text, pa.array(GAPS, text.type)), None, text)


def _from_text(name: str, text: Any) -> Any:
    try:
        return _floats(text)
    except pa.ArrowInvalid:
        pass
    if all(pc.all(pc.match_substring_regex(some, DATE)).as_py() for some in (text.drop_null()[:10], text)):
        return _dates(name, text)
    is_number = pc.match_substring_regex(text, NUMBER)
    strays = text.filter(pc.invert(is_number))
    if pc.any(pc.match_substring_regex(strays, DOTTED_CODE)).as_py():
        return _labels(text)
    if pc.all(pc.match_substring_regex(strays, FORMATTED)).as_py():
        raise InputError(
            f"the column {name} holds {strays[0].as_py()!r:.60}: write numbers plainly, as in -1200.5, "
            "and separate several labels by |"
        )
    few = 0 < len(strays) <= max(1, MOST_STRAY_SHARE * len(text))
    if few and len(text.filter(is_number).unique()) >= LEAST_DISTINCT_NUMBERS:
        stray = strays[0].as_py()
        if not pc.any(pc.match_substring_regex(strays, SEPARATORS)).as_py():
            raise InputError(f"the column {name} holds numbers, and also {stray!r:.60}: leave a gap empty")
    return _labels(text)


def _dates(name: str, text: Any) -> np.ndarray:
    seconds, known = np.full(len(text), np.nan), text.drop_null()
    try:
        seconds[text.is_valid().to_numpy(zero_copy_only=False)] = seconds_of(pa.chunked_array([known]))
    except BadCell as bad:
        raise InputError(
            f"the column {name} holds {bad.value!r:.60}, which is no date or could be two: write dates as "
            "2024-01-31"
        ) from None
    return seconds


def _labels(text: Any) -> Any:
    return _label_sets(pc.split_pattern_regex(text, SEPARATORS))


def _label_sets(lists: Any) -> LabelSets:
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    labels = _without_gaps(lists.flatten().cast(pa.large_string()))
    rows = np.repeat(np.arange(len(lists)), lengths)[labels.is_valid().to_numpy(zero_copy_only=False)]
    places = pc.rank(labels.drop_null(), tiebreaker="dense").to_numpy().astype(np.int64) - 1
    shape = len(lists), int(places.max(initial=0)) + 1
    matrix = scipy.sparse.csr_array((np.ones(rows.size), (rows, places)), shape=shape)
    matrix.data[:] = 1
    return LabelSets(matrix, labels.drop_null().unique().sort().to_numpy(zero_copy_only=False))


def _vectors(name: str, lists: Any) -> np.ndarray:
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    width, values = int(lengths.max(initial=0)), _floats(lists.flatten())
    if ((lengths != width) & (lengths > 0)).any():
        raise InputError(f"the vectors in the column {name} differ in length")
    vectors = np.full((len(lists), width), np.nan, values.dtype)
    vectors[lengths > 0] = values.reshape(-1, max(width, 1))[:, :width]
    return vectors


def distinct_names(names: Iterable[str]) -> list[str]:
    """Give a name to each column that has none, and raise if two have the same."""
    named = [name or f"column {place}" for place, name in enumerate(names)]
    for name, count in Counter(named).most_common(1):
        if count > 1:
            raise InputError(f"{count} columns are named {name}")
    return named
