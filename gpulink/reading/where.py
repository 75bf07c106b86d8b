"""`where=`: comparisons of a column with a value, joined by `and` and `or`. Parsed, never evaluated."""

from __future__ import annotations

import operator
import re
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from gpulink.errors import InputError
from gpulink.reading.columns import is_device_array, library_of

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

# What tables hold in place of a number. Such a row passes no comparison.
NO_VALUE = ("", "-", "na", "n/a", "#n/a", "nan", "null", "none")


@dataclass(frozen=True)
class Comparison:
    column: str
    sign: str
    value: str | int | float

    def passes(self, values: Any) -> Any:
        compare = _OPERATORS[self.sign]
        if library_of(values) == "cudf":
            numeric = values.dtype.kind in "biuf"
            if numeric and isinstance(self.value, str):
                self._refuse_text()
            if not numeric:
                values = values.astype("str" if isinstance(self.value, str) else "float64")
            return (compare(values, self.value) & values.notna()).fillna(False).to_cupy()
        if is_device_array(values):
            if isinstance(self.value, str):
                self._refuse_text()
        else:
            values = self._on_host(values)
        return compare(values, self.value) & (values == values)

    def _refuse_text(self) -> None:
        raise InputError(f"where=: column {self.column!r} holds numbers, and {self.value!r} is not one")

    def _on_host(self, values: Any) -> Any:
        import pandas as pd

        series = values.to_pandas() if library_of(values) == "pyarrow" else pd.Series(values)
        if str(self.value).lower() in ("true", "false"):  # R and Excel write TRUE, pandas True
            folded = series.astype("str").str.strip().str.lower()
            if folded.isin(("true", "false")).any():
                return np.where(folded == str(self.value).lower(), self.value, "")
        if series.dtype.kind in "biuf":
            if isinstance(self.value, str):
                self._refuse_text()
            return series.to_numpy(np.float64, na_value=np.nan) if series.hasnans else series.to_numpy()
        text = series.astype("str").fillna("").str.strip()
        if not isinstance(self.value, str):
            return self._numbers(text)
        if self.sign[0] in "<>":
            dated = _DATE.fullmatch(self.value)
            text = text.mask(text.str.lower().isin(NO_VALUE if dated else [""]))
            if dated and (wrong := text.notna() & ~text.str.match(_DATE.pattern)).any():
                raise InputError(
                    f"where=: column {self.column!r} holds {text[wrong].iloc[0]!r:.60}; "
                    "dates can be compared only if they are written as 2020-01-31"
                )
        return text.array

    def _numbers(self, text: Any) -> Any:
        import pyarrow as pa

        for dtype in (pa.int64(), pa.float64()):
            try:
                return np.asarray(pa.array(text).cast(dtype))
            except pa.ArrowInvalid:
                continue
        text = text.mask(text.str.lower().isin(NO_VALUE), "nan")
        # 0,75 has a decimal comma; 1,250 might as well be a thousand and more.
        if (text.str.fullmatch(r"-?\d+,\d+") & ~text.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}")).any():
            text = text.str.replace(r"^(-?\d+),(\d+)$", r"\1.\2", regex=True)
        wrong = ~text.str.fullmatch(rf"{NUMBER.pattern}|nan|[+-]?inf(inity)?", case=False)
        if wrong.any():
            raise InputError(
                f"where=: column {self.column!r} holds {text[wrong].iloc[0]!r:.60}, which is not a plain "
                "number; correct it, or quote the value to compare as text"
            )
        return np.asarray(pa.array(text).cast(pa.float64()))


class Where:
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
        """A mask over the rows, on the device that holds the columns."""
        groups = [
            reduce(operator.and_, (test.passes(columns[test.column]) for test in group))
            for group in self._alternatives
        ]
        return reduce(operator.or_, groups)


def _value(text: str) -> str | int | float:
    if text[:1] in ("'", '"', "`"):
        return text[1:-1]
    if re.fullmatch(r"[+-]?[0-9]{1,18}", text):
        return int(text)
    return float(text) if NUMBER.fullmatch(text) else text
