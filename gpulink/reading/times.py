"""Moments and durations as people write them, in the units of a graph's times."""

from __future__ import annotations

from numbers import Real
from typing import Any

from gpulink.errors import InputError


def moment(name: str, value: Any, dated: bool) -> float:
    """Return the option `name` as a time. If the graph is `dated`, that is in seconds since 1970 UTC."""
    if not dated:
        return _number(name, value)
    import pandas as pd

    try:
        return float(pd.Timestamp(value).timestamp())
    except ValueError:
        raise InputError(f"{name} must be a date such as 2024-01-31; got {value!r}") from None


def duration(name: str, value: Any, dated: bool) -> float:
    """Return the option `name` as a length of time. If the graph is `dated`, that is in seconds."""
    if not dated:
        return _number(name, value)
    import pandas as pd

    try:
        if not isinstance(value, Real):
            return float(
                pd.Timedelta(value.replace("d", "D") if isinstance(value, str) else value).value / 1e9
            )
    except ValueError:
        pass
    raise InputError(f"{name} must be a length of time with its unit, such as 30d or 12h; got {value!r}")


def _number(name: str, value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        raise InputError(
            f"the graph's times are plain numbers, so {name} must be a number in their units; got {value!r}"
        ) from None
