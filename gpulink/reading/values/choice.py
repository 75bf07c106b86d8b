"""Finds the column or attribute that `weight=True` or `time=True` stands for."""

from __future__ import annotations

import re
from collections.abc import Sequence

from gpulink.errors import InputError
from gpulink.reading import headers

# Seconds or finer since 1970, from 1973 on, or a date.
_LIKE_A_TIME = re.compile(
    r"[0-9]{9,19}(?:\.[0-9]*)?|[0-9]{1,4}([-/.])[0-9]{1,2}\1[0-9]{2}.*|.*[0-9]:[0-9]{2}.*"
    r"|.*\b[A-Za-z]{3,9}\b.*\b(?:19|20)[0-9]{2}"
)


def looks_like_times(cells: Sequence[str]) -> bool:
    return bool(cells) and all(_LIKE_A_TIME.fullmatch(cell[:100]) for cell in cells[:20])


def own_name(names: Sequence[str], option: str, noun: str) -> str | None:
    """Return the one name that speaks of a weight or a time, or None if there is none."""
    exact = [name for name in names if name.lower() == option]
    tests = (
        (headers.is_weight, headers.is_strength) if option == "weight" else (headers.is_time, "start".__eq__)
    )
    likely = next(filter(None, ([name for name in names if test(name)] for test in tests)), [])
    # A column named "time" beside one named "date" holds only the time of day.
    if exact and (option == "weight" or not any("date" in headers.words(name) for name in likely)):
        return exact[0]
    if len(likely) > 1:
        raise several_could_be_meant(likely, option, noun)
    return likely[0] if likely else None


def several_could_be_meant(names: Sequence[str], option: str, noun: str) -> InputError:
    return InputError(
        f"{option}=True could mean the {noun} {' or '.join(names[:10]):.300}: "
        f'name one, as in {option}="{names[0]:.60}" (--{option} {names[0]:.60})'
    )
