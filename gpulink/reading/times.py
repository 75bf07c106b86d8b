"""Moments and durations as people write them, in the units of a graph's times."""

from __future__ import annotations

import datetime
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from gpulink.errors import InputError
from gpulink.reading.values.cells import BadCell
from gpulink.reading.values.dates import seconds_of
from gpulink.reading.values.days import SECONDS_PER_DAY

_DAYS_PER_YEAR = 365.25
# "m" is left out, since it may stand for minutes or for months.
_UNITS = {
    "ms millisecond": 1e-3,
    "s sec second": 1,
    "min minute": 60,
    "h hr hour": 3600,
    "d day": SECONDS_PER_DAY,
    "w wk week": 7 * SECONDS_PER_DAY,
    "mo month": _DAYS_PER_YEAR / 12 * SECONDS_PER_DAY,
    "y yr year": _DAYS_PER_YEAR * SECONDS_PER_DAY,
}
_SECONDS_IN = {
    name + end: length for names, length in _UNITS.items() for name in names.split() for end in ("", "s")
}
_AMOUNT = re.compile(r"\s*+([0-9]++\.?[0-9]*+|\.[0-9]++)\s*+([a-z]++),?")
# Unix times from 1979 to 2103, in seconds. Smaller numbers are more often counted from the start of a log.
_LEAST_UNIX, _MOST_UNIX = 3e8, 4.2e9


def unix_ticks(first: float, last: float) -> int | None:
    """Return how many of these numbers make a second, if they may be Unix times in s, ms, µs or ns."""
    units = (1, 10**3, 10**6, 10**9)
    return next((ticks for ticks in units if _LEAST_UNIX <= first / ticks <= last / ticks < _MOST_UNIX), None)


def moment(name: str, value: Any, dated: bool, ticks: int | None = None) -> float:
    """Return the option `name` in the units of a graph's times, which are seconds if it is `dated`.

    Times that are numbers take a number. They also take a date if `ticks` of them make a Unix second.
    """
    written = "a date that can be read in only one way, such as 2024-01-31"
    return _in_units(name, value, dated, ticks, _date_in_seconds, written)


def duration(name: str, value: Any, dated: bool, ticks: int | None = None) -> float:
    """Like `moment`, for a length of time."""
    written = "a length of time with its unit (s, min, h, d, w, mo or y), such as 30d"
    return _in_units(name, value, dated, ticks, _length_in_seconds, written)


def _in_units(
    name: str, value: Any, dated: bool, ticks: int | None, parse: Callable[[Any], float | None], written: str
) -> float:
    if not dated and (number := _number(value)) is not None:
        return number
    seconds, ticks = parse(value), 1 if dated else ticks
    if seconds is not None and ticks:
        return seconds * ticks
    forms = written if dated else "a number in their units" + (f", or {written}" if ticks else "")
    if seconds is not None and parse is _length_in_seconds:
        forms += f", such as {seconds:.15g} if those are seconds, or {seconds / SECONDS_PER_DAY:g} if days"
    kind = "dates" if dated else "plain numbers"
    raise InputError(f"the graph's times are {kind}, so {name} must be {forms}; got {value!r:.100}")


def _date_in_seconds(value: Any) -> float | None:
    import pyarrow as pa

    text = str(value).strip()
    text = f"{text}-01" if re.fullmatch("[0-9]{4}", text) else text  # A year stands for its first day.
    try:
        return float(seconds_of(pa.chunked_array([[text.encode(errors="replace").decode()]]))[0])
    except BadCell:
        return None


def _length_in_seconds(value: Any) -> float | None:
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    text = str(value).strip().lower()  # NumPy writes its timedelta64 as "30 days".
    amounts = _AMOUNT.findall(text)
    if not amounts or _AMOUNT.sub("", text) or any(unit not in _SECONDS_IN for _, unit in amounts):
        return None
    return sum(float(number) * _SECONDS_IN[unit] for number, unit in amounts)


def _number(value: Any) -> float | None:
    try:
        return None if isinstance(value, bool | np.timedelta64 | np.datetime64) else float(value)
    except (TypeError, ValueError, OverflowError):
        return None
