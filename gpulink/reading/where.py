"""Parses `where=`, comparisons joined by `and` and `or`, and filters rows. It is never run as code."""

from __future__ import annotations

import operator
import re
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple, NoReturn

import numpy as np

from gpulink.errors import InputError
from gpulink.reading.columns import cudf_numbers, is_device_array, library_of, on_host
from gpulink.text import SHEET_ERRORS, printable

_OPERATORS = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "=": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
}
_QUOTED = r""""[^"]*"|'[^']*'|`[^`]*`"""
_COMPARISON = re.compile(
    rf"""({_QUOTED}|[^<>=!'"`]+)\s*(<=|>=|==|!=|=|<|>)\s*({_QUOTED}|[^<>=!'"`()&|]+?)"""
    r"(?:\s+(and|or)\s+|\s*([&|])\5?\s*|$)",
    re.IGNORECASE,
)
NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_DATE = re.compile("[0-9]{4}-[0-9T: -]+")
_ORDERED = re.compile(rf"{NUMBER.pattern}|{_QUOTED}|{_DATE.pattern}")

# Tables hold these in place of a number or a date. Such a cell fails every comparison with one.
NO_VALUE = ("", "-", "na", "n/a", "#n/a", "nan", "null", "none")
_NO_VALUE_OR_ERROR = (*NO_VALUE, *map(str.lower, SHEET_ERRORS))

MOST_VALUES_SHOWN = 8


class Outcome(NamedTuple):
    """The result of one comparison, as masks over the rows."""

    passes: Any
    unreadable: Any = False  # the cells that should be numbers or dates and are not; False if there are none


@dataclass(frozen=True)
class Comparison:
    column: str
    sign: str
    value: str | int | float

    def apply(self, values: Any) -> Outcome:
        compare, unreadable = _OPERATORS[self.sign], False
        if library_of(values) == "cudf":
            if values.dtype.kind not in "iuf":
                return self._apply_to_cudf(values)
            values = cudf_numbers(values)
        if not is_device_array(values):
            values, unreadable = self._comparable(_series(values))
        elif isinstance(self.value, str):
            self._refuse_text()
        return Outcome(compare(values, self.value) & (values == values), unreadable)

    def _apply_to_cudf(self, values: Any) -> Outcome:
        """Judge each distinct value on the host, so that text, dates and truth values read as in pandas."""
        import cudf
        import cupy

        of_row, distinct = values.factorize()
        cells = cudf.Series(distinct).to_pandas()
        if values.null_count:  # A null's code is -1, which takes the last cell.
            cells = cells.reindex(range(len(cells) + 1))
        masks = self.apply(cells)
        return Outcome(*(mask if mask is False else cupy.asarray(np.asarray(mask))[of_row] for mask in masks))

    def describe_column(self, values: Any) -> str:
        """Return the column's range or, if it is tested for equality with text, its commonest values."""
        import pandas as pd

        series = _series(values)
        is_category = isinstance(self.value, str) and self.sign[0] not in "<>"
        known = (series if is_category else pd.Series(self._comparable(series)[0])).dropna()
        if known.empty:
            return f"column {self.column!r} holds no values"
        if not is_category:
            return f"column {self.column!r} runs from {_shown(known.min())} to {_shown(known.max())}"
        distinct = known.astype("str").value_counts().index
        more = len(distinct) - MOST_VALUES_SHOWN
        listed = ", ".join(map(_shown, distinct[:MOST_VALUES_SHOWN]))
        return f"column {self.column!r} holds {listed}" + (f" and {more:,} more" if more > 0 else "")

    def refuse_cell(self, values: Any, row: int) -> NoReturn:
        found = f"where=: column {self.column!r} holds {str(_series(values).iloc[row]).strip()!r:.60}"
        if isinstance(self.value, str):
            raise InputError(f"{found}; dates can be compared only if they are written as 2020-01-31")
        raise InputError(
            f"{found}, which is not a plain number; correct it, or quote the value to compare as text"
        )

    def _refuse_text(self) -> NoReturn:
        raise InputError(f"where=: column {self.column!r} holds numbers, and {self.value!r} is not one")

    def _comparable(self, series: Any) -> tuple[Any, Any]:
        """Return the cells in the type of `value`, and a mask of the unreadable ones, which become NaN."""
        if str(self.value).lower() in ("true", "false"):  # R and Excel write TRUE, pandas True
            folded = series.astype("str").str.strip().str.lower()
            if folded.isin(("true", "false")).any():
                return np.where(folded == str(self.value).lower(), self.value, ""), False
        if series.dtype.kind in "biuf":
            if isinstance(self.value, str):
                self._refuse_text()
            numbers = series.to_numpy(np.float64, na_value=np.nan) if series.hasnans else series.to_numpy()
            return numbers, False
        text = series.astype("str").fillna("").str.strip()
        if not isinstance(self.value, str):
            return _numbers(text)
        if self.sign[0] not in "<>":
            return text.array, False
        if not _DATE.fullmatch(self.value):
            return text.mask(text == "").array, False
        is_date = text.str.match(_DATE.pattern)
        return text.where(is_date).array, _unreadable(text, is_date)


def _series(values: Any) -> Any:
    """Return a column of any library as a pandas series."""
    import pandas as pd

    return values.to_pandas() if library_of(values) in ("pyarrow", "cudf") else pd.Series(on_host(values))


def _numbers(text: Any) -> tuple[Any, Any]:
    """Parse a series of strings. Return the numbers, and a mask of the unreadable cells."""
    import pyarrow as pa

    for dtype in (pa.int64(), pa.float64()):
        try:
            return np.asarray(pa.array(text).cast(dtype)), False
        except pa.ArrowInvalid:
            continue
    # 0,75 shows that the column has decimal commas. 1,250 does not, since it may mean 1250.
    if (text.str.fullmatch(r"-?\d+,\d+") & ~text.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}")).any():
        text = text.str.replace(r"^(-?\d+),(\d+)$", r"\1.\2", regex=True)
    is_number = text.str.fullmatch(rf"{NUMBER.pattern}|[+-]?inf(inity)?", case=False)
    return np.asarray(pa.array(text.where(is_number, "nan")).cast(pa.float64())), _unreadable(text, is_number)


def _unreadable(text: Any, is_readable: Any) -> Any:
    return ~(is_readable | text.str.lower().isin(_NO_VALUE_OR_ERROR)).to_numpy()


def _shown(value: Any) -> str:
    return f"{value!r:.40}" if isinstance(value, str) else str(value).removesuffix(".0")


class Where:
    """A parsed condition. A row passes if it passes every comparison of at least one alternative."""

    def __init__(self, text: object) -> None:
        self._alternatives: list[list[Comparison]] = [[]]
        rest = text.strip() if isinstance(text, str) and len(text) < 2000 else ""
        while True:
            found = _COMPARISON.match(rest)
            if found is None or (found[2][0] in "<>" and not _ORDERED.fullmatch(found[3].strip())):
                raise InputError(
                    'where= takes comparisons such as "combined_score >= 700" or "type == physical", '
                    f"joined by and / or; got {text!r:.200}"
                )
            column, sign, value = found[1].strip(), found[2], found[3].strip()
            self._alternatives[-1].append(Comparison(column.strip("'\"`"), sign, _value(value)))
            joint, rest = (found[4] or found[5] or "").lower(), rest[found.end() :]
            if not joint:
                return
            if joint in ("or", "|"):
                self._alternatives.append([])

    @property
    def columns(self) -> list[str]:
        return [comparison.column for group in self._alternatives for comparison in group]

    def passes(self, columns: dict[str, Any]) -> Any:
        """Return a mask of the rows that pass, on the device that holds the columns.

        Raise if no row passes, or if a cell cannot be read and the row's result depends on it.
        """
        outcomes = {test: test.apply(columns[test.column]) for group in self._alternatives for test in group}
        passing = self._combine({test: outcome.passes for test, outcome in outcomes.items()})
        if any(outcome.unreadable is not False for outcome in outcomes.values()):
            may_pass = self._combine({test: passes | unread for test, (passes, unread) in outcomes.items()})
            for test, outcome in outcomes.items():
                if (deciding := may_pass & ~passing & outcome.unreadable).any():
                    test.refuse_cell(columns[test.column], int(deciding.argmax()))
        if len(passing) and not bool(passing.any()):
            ranges = dict.fromkeys(test.describe_column(columns[test.column]) for test in outcomes)
            raise InputError(printable(f"no row passes where=: {'; '.join(ranges)}"))
        return passing

    def surely_passes(self, columns: dict[str, Any]) -> Any:
        """Like `passes`, but never raise: a cell that cannot be read fails its comparison."""
        tests = (test for group in self._alternatives for test in group)
        return self._combine({test: test.apply(columns[test.column]).passes for test in tests})

    def _combine(self, masks: dict[Comparison, Any]) -> Any:
        groups = [reduce(operator.and_, (masks[test] for test in group)) for group in self._alternatives]
        return reduce(operator.or_, groups)


def _value(text: str) -> str | int | float:
    if text[:1] in ("'", '"', "`"):
        return text[1:-1]
    if re.fullmatch(r"[+-]?[0-9]{1,18}", text):
        return int(text)
    return float(text) if NUMBER.fullmatch(text) else text
