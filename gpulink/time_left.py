"""How long a piece of work has left, estimated from its pace so far.

Most work begins with set-up that it will not do again, such as an import or a factorisation. Three rules keep
that time from being extrapolated. Time that is declared as set-up is not counted. The first step is not
counted either, unless every step does its own set-up. And the pace is taken from the later part of the work.
"""

from __future__ import annotations

from time import monotonic
from typing import NamedTuple

from gpulink.text import counted

TRIAL_SECONDS = 2.0  # A pace is trusted only once it has been measured for this long.


def now() -> float:
    """Return the time in seconds. All estimates use this clock, so that a test can replace it."""
    return monotonic()


class _Mark(NamedTuple):
    """How much of the work was done after this many seconds of it."""

    seconds: float
    done: float


class Pace:
    """Times the steps of one piece of work, whose size is `total` in any unit.

    `independent` says that the steps are alike and share no set-up, as the repeats of an evaluation are.
    `least_seconds` is a lower bound on the time of all the work. It is used until a pace has been measured.
    """

    def __init__(self, total: float, independent: bool = False, least_seconds: float = 0.0) -> None:
        self.independent = independent
        self._total, self.least_seconds = total, least_seconds
        self._origin = now()  # Each set-up moves this forward, so that its time is not counted.
        self._open_set_ups, self._set_up_since = 0, 0.0
        self._step_since = 0.0
        self._last = _Mark(0.0, 0.0)
        # The pace is measured from the older mark, which is replaced whenever the time worked has doubled.
        self._older = self._newer = self._last if independent else None

    def begin_set_up(self) -> None:
        if self._open_set_ups == 0:
            self._set_up_since = now()
        self._open_set_ups += 1

    def end_set_up(self) -> None:
        self._open_set_ups -= 1
        if self._open_set_ups == 0:
            self._origin += now() - self._set_up_since

    def begin_step(self) -> None:
        self._step_since = self._seconds_worked()

    def record(self, done: float) -> None:
        """Record that this much of the total is done by now."""
        if done <= self._last.done:
            return
        self._last = _Mark(self._seconds_worked(), done)
        if self._newer is None:
            self._older = self._newer = self._last
        elif self._last.seconds - self._newer.seconds >= max(TRIAL_SECONDS, self._newer.seconds):
            self._older, self._newer = self._newer, self._last

    def seconds_left(self, step: float, left_in_step: float) -> float:
        """Estimate the time left. The estimate may be 0 while no pace has been measured.

        `step` is the size of the step in progress, and `left_in_step` is the estimate of the work inside it.
        """
        in_step = self._seconds_worked() - self._step_since if step else 0.0
        rate = self._seconds_per_unit()
        if rate is None:
            rate = self.least_seconds / self._total
            if self.independent and step and in_step + left_in_step >= TRIAL_SECONDS:
                rate = max(rate, (in_step + left_in_step) / step)
        return max(left_in_step, rate * step - in_step) + rate * max(self._total - self._last.done - step, 0)

    def _seconds_per_unit(self) -> float | None:
        if self._older is None or (seconds := self._last.seconds - self._older.seconds) < TRIAL_SECONDS:
            return None
        return seconds / (self._last.done - self._older.done)

    def _seconds_worked(self) -> float:
        return (self._set_up_since if self._open_set_ups else now()) - self._origin


def duration_in_words(seconds: float) -> str:
    """Return the time as a whole number of days, hours, minutes or seconds."""
    units = (("day", 86_400, 2), ("hour", 3600, 1), ("minute", 60, 2), ("second", 1, 0))
    unit, count = next(
        (unit, round(seconds / size)) for unit, size, least in units if seconds >= least * size
    )
    return counted(count, unit)
