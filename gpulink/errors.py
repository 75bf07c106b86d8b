"""gpulink's exceptions and notices, and the checks of options that many calls share."""

from __future__ import annotations

import difflib
import numbers
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any


class GpulinkError(Exception):
    """The base of all gpulink's errors. The message names the cause."""


class InputError(GpulinkError, ValueError):
    """A file, graph, pair, index or option that cannot be used as given."""


class DeviceError(GpulinkError):
    """The device asked for is absent or does not work."""


class LimitError(GpulinkError):
    """A job exceeds a stated limit, or needs more memory than there is."""


class GpulinkNotice(UserWarning):
    """Something that gpulink did, or left out, which the user should know of."""


_held_notices: ContextVar[list[str] | None] = ContextVar("notices", default=None)


def notice(text: str) -> None:
    if (held := _held_notices.get()) is not None:
        held.append(text)
    else:
        warnings.warn(text, GpulinkNotice, stacklevel=3)


@contextmanager
def held_notices() -> Iterator[list[str]]:
    """Collect this thread's notices instead of warning, where the user would not see them."""
    held: list[str] = []
    token = _held_notices.set(held)
    try:
        yield held
    finally:
        _held_notices.reset(token)


def require_int(name: str, value: object, least: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, at least {least}; got {value!r}")
    return int(value)


def require_number(name: str, value: object, least: float, most: float) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not least <= float(value) <= most:
        raise InputError(f"{name} must be a number from {least:g} to {most:g}; got {value!r}")
    return float(value)


def require_choice(name: str, value: object, choices: Iterable[str]) -> str:
    choices = list(choices)
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}; got {value!r}")
    return value


def as_list(option: Any) -> list[Any]:
    """Return the values of an option that takes one value or several. A string is one value."""
    return list(option) if isinstance(option, Iterable) and not isinstance(option, str) else [option]


def nearest(word: str, known: Iterable[str]) -> list[str]:
    """Return up to three of the known names that look most like `word`, whatever their case."""
    by_folded = {name.casefold(): name for name in known}
    return [by_folded[name] for name in difflib.get_close_matches(word.casefold(), by_folded, cutoff=0.4)]


def bytes_in_words(size: float) -> str:
    for unit, scale in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6)):
        if size >= scale:
            return f"{size / scale:,.1f} {unit}"
    return f"{size / 1e3:.1f} kB"
