"""Reads a column of times: numbers, or dates and date-times as people write them."""

from __future__ import annotations

import math
import re
from typing import Any, NamedTuple

import numpy as np

from gpulink.reading.columns import cudf_numbers, is_array, library_of, on_host
from gpulink.reading.values.cells import BadCell, Place, Spellings, cast, plain_cells
from gpulink.reading.values.days import read_day
from gpulink.reading.values.numbers import as_numbers, is_number

_CLOCK = (
    r"(?s)^(?P<before>.*?)(?:(?:^|[\s,t:_])(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})"
    r"(?::(?P<second>[0-9]{2}(?:[.,][0-9]+)?))?\s*(?:(?P<half>[ap])\.?m\b\.?)?(?P<after>.*))?$"
)
_BLOCK = 1 << 15  # It stays in the cache, with its temporaries.
_NOT_A_DATE = "cannot be read as a date: write it like 2024-01-31, or 2024-01-31 09:15:00+01:00"
_SAY_ORDER = "pass dayfirst=True or dayfirst=False (--dayfirst, --no-dayfirst), or write dates as 2024-01-31"


class Times(NamedTuple):
    values: Any  # float64
    dated: bool  # Whether they are seconds since 1970 UTC, and not numbers in the user's units.


def times_of(column: Any, place: Place, dayfirst: bool | None = None) -> Times:
    """Read a column of any library. Numbers, and cuDF's dates, stay on the device that holds them."""
    if library_of(column) == "cudf" and column.dtype.kind == "M" and not column.null_count:
        unit = re.search(r"\[(s|ms|us|ns)\b", str(column.dtype))
        if unit is not None:
            return Times(_seconds(cudf_numbers(column.astype(np.int64)), unit[1]), True)
    try:
        cells = plain_cells(column)
        if _holds_dates(cells):
            return Times(seconds_of(cells, dayfirst), True)
        values = as_numbers(cells)
        if not len(values):
            return Times(values, False)
        least, most = float(values.min()), float(values.max())
        if not math.isfinite(most - least):
            row = int(np.isfinite(on_host(values)).argmin())
            raise BadCell(row, float(values[row]), "is not finite")
    except BadCell as bad:
        raise bad.error("time", place) from None
    dates = _compact_dates(on_host(values)) if least >= 1900_01_01 and most <= 2100_12_31 else None
    return Times(values, False) if dates is None else Times(dates, True)


def _holds_dates(cells: Any) -> bool:
    import pyarrow as pa

    if is_array(cells) or not len(cells) or pa.types.is_duration(cells.type):
        return False
    return pa.types.is_temporal(cells.type) or not is_number(cells[:1])


def _compact_dates(numbers: Any) -> Any:
    """Return numbers such as 20240131 as seconds, or None unless every one is a date."""
    distinct, of_row = np.unique(numbers, return_inverse=True)
    if (distinct % 1).any() or (distinct % 100 > 31).any():
        return None
    starts = np.array([read_day(f"{number:.0f}", "").day_first for number in distinct])
    return None if np.isnan(starts).any() else starts.take(of_row)


def seconds_of(cells: Any, dayfirst: bool | None = None) -> Any:
    """Return a chunked Arrow array of dates, typed or as text, in seconds since 1970. No zone means UTC."""
    import pyarrow as pa

    if pa.types.is_date(cells.type):
        cells = cells.cast(pa.timestamp("ms"))
    elif pa.types.is_time(cells.type):
        raise BadCell(0, str(cells[0]), _NOT_A_DATE)
    elif not pa.types.is_timestamp(cells.type):
        iso = (cast(cells, pa.timestamp("us", zone)) for zone in (None, "UTC"))
        parsed = next((one for one in iso if one is not None), None)
        if parsed is None:
            return _written_dates(Spellings(cells), dayfirst)
        cells = parsed
    ticks = cells.cast(pa.int64()).to_numpy()
    seconds = np.empty(len(ticks))
    for start in range(0, len(ticks), _BLOCK):
        seconds[start : start + _BLOCK] = _seconds(ticks[start : start + _BLOCK], cells.type.unit)
    return seconds


def _seconds(ticks: Any, unit: str) -> Any:
    """Split off whole seconds first, so that a moment gives the same float in every unit and spelling."""
    ticks_per_second = 1000 ** ("s", "ms", "us", "ns").index(unit)
    whole = ticks // ticks_per_second
    return whole + (ticks - whole * ticks_per_second) / ticks_per_second


def _written_dates(spellings: Spellings, dayfirst: bool | None) -> Any:
    """Split off the clock times with Arrow. Few distinct days are left, and Python reads those."""
    import pyarrow as pa
    import pyarrow.compute as pc

    parts = pc.extract_regex(pc.ascii_lower(spellings.distinct.cast(pa.string())), _CLOCK)
    days = Spellings(pc.binary_join_element_wise(parts.field("before"), parts.field("after"), "\0"))
    read = np.array([read_day(*text[:200].partition("\0")[::2]) for text in days.distinct.to_pylist()])
    day_first, month_first, offset, year_may_lead = (column.take(days.of_row) for column in read.T)
    clock, has_clock = _clock_seconds(parts)
    if (unreadable := np.isnan(np.fmin(day_first, month_first) + clock)).any():
        raise spellings.fault(int(unreadable.argmax()), _NOT_A_DATE)
    if dayfirst is None and year_may_lead.any():
        fault = f"may start or end with its year: if the year is last, {_SAY_ORDER}"
        raise spellings.fault(int(year_may_lead.argmax()), fault)
    start = _settled_order(spellings, day_first, month_first, dayfirst)
    unzoned, offset = np.isnan(offset) & has_clock, np.nan_to_num(offset)
    if unzoned.any() and offset.any():
        zoned = spellings.distinct[int(offset.nonzero()[0][0])].as_py()
        raise spellings.fault(int(unzoned.argmax()), f"has no zone, though {zoned!r:.60} has: add one")
    return (start - offset + clock).take(spellings.of_row)


def _clock_seconds(parts: Any) -> tuple[Any, Any]:
    """Return the seconds since midnight, or NaN for an impossible time, and a mask of the cells with one."""
    import pyarrow.compute as pc

    def numbers(name: str) -> Any:
        written = Spellings(parts.field(name))
        digits = pc.replace_substring(pc.utf8_lpad(written.distinct, 1, "0"), ",", ".")
        return digits.cast("float64").to_numpy().take(written.of_row)

    def holds(name: str, text: str) -> Any:
        return pc.equal(parts.field(name), text).to_numpy(zero_copy_only=False)

    hour, minute, second = map(numbers, ("hour", "minute", "second"))
    has_half = ~holds("half", "")
    possible = (minute < 60) & (second < 61) & ~(has_half & (hour > 12))  # A leap second is number 60.
    seconds = 3600 * np.where(has_half, hour % 12 + 12 * holds("half", "p"), hour) + 60 * minute + second
    possible &= (hour < 24) | (seconds == 24 * 3600)
    return np.where(possible, seconds, np.nan), ~holds("hour", "")


def _settled_order(spellings: Spellings, day_first: Any, month_first: Any, dayfirst: bool | None) -> Any:
    """Return the one of the two readings that makes a date of every cell."""
    if dayfirst is not None:
        chosen = day_first if dayfirst else month_first
        if (wrong := np.isnan(chosen)).any():
            raise spellings.fault(int(wrong.argmax()), f"is no date with dayfirst={dayfirst}")
        return chosen
    faults = [np.isnan(day_first), np.isnan(month_first)]
    if all(fault.any() for fault in faults):
        earlier, later = sorted(int(fault.argmax()) for fault in faults)
        other = spellings.distinct[earlier].as_py()
        raise spellings.fault(
            later, f"has day and month in another order than {other!r:.60}: write them alike"
        )
    if not any(fault.any() for fault in faults) and (differs := day_first != month_first).any():
        raise spellings.fault(int(differs.argmax()), f"may have its day or its month first: {_SAY_ORDER}")
    return month_first if faults[0].any() else day_first
