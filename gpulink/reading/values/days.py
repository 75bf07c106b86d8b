"""Reads what stands around the clock time in a written date: the day, and the zone.

A parser that looks at one cell at a time must guess at 01/02/2024. Here each cell gives all its readings,
so that the whole column can settle it.
"""

from __future__ import annotations

import re
from datetime import UTC, date, datetime
from typing import NamedTuple

SECONDS_PER_DAY = 86400
_EPOCH = date(1970, 1, 1).toordinal()

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), start=1)
    for length in range(3, len(name) + 1)
}
# Days of the week, and the small words of "the 3rd of May at", add nothing to a date.
_FILLER = re.compile(
    r"\b(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?|the|of|at)\b|(?<=[0-9])(?:st|nd|rd|th)\b"
)
# The zones of RFC 2822, and the others whose usual abbreviation has one meaning, in hours east of UTC.
_ZONES = {"z": 0, "ut": 0, "utc": 0, "gmt": 0, "est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7}
_ZONES |= {"mdt": -6, "pst": -8, "pdt": -7, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2, "eet": 2}
_ZONES |= {"eest": 3, "msk": 3, "hkt": 8, "sgt": 8, "jst": 9, "kst": 9, "aest": 10, "aedt": 11}
_AFTER_CLOCK = re.compile(
    r"\s*(?P<zone>[a-z]{1,4}\b|(?:utc|gmt)(?=[+-]))?\s*"
    r"(?:(?P<sign>[+-])(?P<hours>[01]?[0-9]):?(?P<minutes>[0-5][0-9])?(?![0-9]))?(?P<rest>.*)"
)
_REMARK = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|(?<=[0-9]{4}) [a-z]{3,4}$")  # as in "+0100 (CET)"


class Day(NamedTuple):
    """The start of a day, in seconds since 1970 UTC, for each order. It is NaN if that makes no date."""

    day_first: float
    month_first: float
    offset: float  # The zone's seconds east of UTC, or NaN if there is no zone.
    year_may_lead: bool = False  # 24-01-02 may also start with its year.


NO_DAY = Day(float("nan"), float("nan"), float("nan"))


def read_day(before: str, after: str) -> Day:
    """Read the lower-case text before and after a clock time. Without a clock time, all is `before`."""
    offset = NO_DAY.offset
    if before.strip() or not after:
        found = _AFTER_CLOCK.match(_REMARK.sub("", after))
        assert found is not None
        if found["zone"] and found["zone"] not in _ZONES:
            return NO_DAY
        if found["sign"]:
            offset = int(f"{found['sign']}1") * (3600 * int(found["hours"]) + 60 * int(found["minutes"] or 0))
        elif found["zone"]:
            offset = 3600 * _ZONES[found["zone"]]
        after = found["rest"]
    text = f"{before} {after}".strip()
    if re.match(r"[0-9]{8}(?:t|$)|[0-9]{4}-?w[0-9]|[0-9-]{10}t[0-9]", text):
        return _compact_iso(text, offset)
    words = re.findall(r"[0-9]+|[^\s0-9,./年月日-]+", _FILLER.sub(" ", text))
    numbers = [word for word in words if word.isascii() and word.isdigit() and len(word) <= 4]
    months = [_MONTHS[word] for word in words if word in _MONTHS]
    if len(numbers) + len(months) != len(words) or len(months) > 1 or len(words) not in (2, 3):
        return NO_DAY
    if len(words) == 2:  # A month stands for its first day.
        numbers.sort(key=len, reverse=True)
        if len(numbers[0]) != 4:
            return NO_DAY
        numbers.append("1")
    if len(numbers[0]) > 2 or int(numbers[0]) > 31:
        start = _start(numbers[0], *months, *numbers[1:])
    elif months:
        start = _start(numbers[1], months[0], numbers[0])
    else:
        first, second, year = numbers
        year_may_lead = len(year) == 2 and "-" in text
        return Day(_start(year, second, first), _start(year, first, second), offset, year_may_lead)
    return Day(start, start, offset)


def _start(year: str, month: str | int, day: str | int) -> float:
    if len(year) not in (2, 4):
        return NO_DAY.day_first
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000  # This is POSIX's rule.
    try:
        return float(SECONDS_PER_DAY * (date(century + int(year), int(month), int(day)).toordinal() - _EPOCH))
    except ValueError:
        return NO_DAY.day_first


def _compact_iso(text: str, offset: float) -> Day:
    """Read the forms of ISO 8601 that have no colon, such as 20240131T0915Z and 2024-W05."""
    try:
        moment = datetime.fromisoformat(text.upper())
    except ValueError:
        return NO_DAY
    start, zone = moment.replace(tzinfo=UTC).timestamp(), moment.utcoffset()
    return Day(start, start, offset if zone is None else zone.total_seconds())
