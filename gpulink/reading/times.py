"""Moments and durations as people write them, in the units of a graph's times."""

from __future__ import annotations

import datetime
import re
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


def moment(name: str, value: Any, dated: bool) -> float:
    """Return the option `name` as a time. If the graph is `dated`, that is in seconds since 1970 UTC."""
    if not dated:
        return _number(name, value)
    import pyarrow as pa

    text = str(value).strip()
    text = f"{text}-01" if re.fullmatch("[0-9]{4}", text) else text  # A year stands for its first day.
    try:
        return float(seconds_of(pa.chunked_array([[text.encode(errors="replace").decode()]]))[0])
    except BadCell:
        raise InputError(
            f"the graph's times are dates, so {name} must be a date that can be read in only one way, "
            f"such as 2024-01-31; got {value!r:.100}"
        ) from None


def duration(name: str, value: Any, dated: bool) -> float:
    """Return the option `name` as a length of time. If the graph is `dated`, that is in seconds."""
    if not dated:
        return _number(name, value)
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    text = str(value).strip().lower()  # NumPy writes its timedelta64 as "30 days".
    amounts = _AMOUNT.findall(text)
    if not amounts or _AMOUNT.sub("", text) or any(unit not in _SECONDS_IN for _, unit in amounts):
        raise InputError(
            f"the graph's times are dates, so {name} must be a length of time with its unit "
            f"(s, min, h, d, w, mo or y), such as 30d; got {value!r:.100}"
        )
    return sum(float(number) * _SECONDS_IN[unit] for number, unit in amounts)


def _number(name: str, value: Any) -> float:
    try:
        if not isinstance(value, bool | np.timedelta64 | np.datetime64):
            return float(value)
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(
        f"the graph's times are plain numbers, so {name} must be a number in their units; got {value!r:.100}"
    )
