"""Shows one progress bar and one estimate of the time left on stderr, however deeply the work is nested."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from gpulink import time_left
from gpulink.errors import GpulinkNotice

QUIET_SECONDS = 1.0  # No bar is drawn until the work has taken this long.
LONG_SECONDS = 3600  # A job with this much time left gives a notice.
SETTLING_SECONDS = 10  # A measured pace can cause that notice only after this long.
GROWTH_FOR_NEW_NOTICE = 3  # The notice is given again if the estimate grows by this factor.

_innermost: ContextVar[Progress | None] = ContextVar("progress", default=None)


class Progress:
    """One level of nested work, used as in `with progress("scoring", total) as bar: bar.advance(n)`.

    The outermost level draws a bar after a second, and gives a notice if an hour or more is left. A level
    that is opened inside another's `step` moves the bar through that step. Any other inner level does not
    move the bar.

    Each level estimates its own time left, and adds that of the level inside it. `independent` and
    `least_seconds` are as for `Pace`. Set `may_end_early` if `total` is only a limit, from which no time can
    be estimated. `quicker` names what would shorten this work, as in "fewer repeats", for the notice.
    """

    def __init__(
        self,
        label: str,
        total: float,
        *,
        independent: bool = False,
        least_seconds: float = 0.0,
        may_end_early: bool = False,
        quicker: str = "",
    ) -> None:
        self._label, self._quicker = label, quicker
        self._total = total or 1
        self._pace = time_left.Pace(self._total, independent, least_seconds)
        self._may_end_early = may_end_early
        self._done = self._step = 0.0
        self._notice_from_seconds: float = LONG_SECONDS
        self._inner: Progress | None = None
        self._bar: Any = None

    def __enter__(self) -> Progress:
        self._outer = _innermost.get()
        self._token = _innermost.set(self)
        self._started = time_left.now()
        if self._outer is not None:
            self._outer._inner = self
        if self._pace.least_seconds >= time_left.TRIAL_SECONDS:
            try:
                [*self._outwards()][-1]._give_notice_if_long()
            except BaseException:  # If warnings are set to raise, nothing else would close this level.
                self.__exit__()
                raise
        return self

    def __exit__(self, *error: object) -> None:
        _innermost.reset(self._token)
        if self._outer is not None:
            self._outer._inner = None
        if self._bar is not None:
            self._bar.close()

    def advance(self, amount: float = 1) -> None:
        self._done += amount
        self._pace.record(self._done)
        self._report(self._done)

    @contextmanager
    def step(self, amount: float = 1) -> Iterator[None]:
        self._step = amount
        self._pace.begin_step()
        try:
            yield
        finally:
            self._step = 0
        self.advance(amount)

    def seconds_left(self) -> float:
        """Return the time left, leaving out any part of the work whose pace is not known yet."""
        inside = 0.0 if self._inner is None else self._inner.seconds_left()
        return inside if self._may_end_early else self._pace.seconds_left(self._step, inside)

    def _outwards(self) -> Iterator[Progress]:
        level: Progress | None = self
        while level is not None:
            yield level
            level = level._outer

    def _report(self, done: float) -> None:
        share = min(done / self._total, 1.0)
        if self._outer is not None:
            self._outer._report(self._outer._done + share * self._outer._step)
            return
        elapsed = time_left.now() - self._started
        if self._bar is not None:
            self._draw(share)
        elif share < 1 and elapsed > QUIET_SECONDS:
            self._open_bar(share)
        if elapsed >= SETTLING_SECONDS:
            self._give_notice_if_long()

    def _give_notice_if_long(self) -> None:
        seconds = self.seconds_left()
        if seconds < self._notice_from_seconds:
            return
        self._notice_from_seconds = GROWTH_FOR_NEW_NOTICE * seconds
        levels = (_innermost.get() or self)._outwards()
        ways = ", or ".join(dict.fromkeys(level._quicker for level in levels if level._quicker))
        text = f"this job may take about {time_left.duration_in_words(seconds)} more"
        # This bypasses `held_notices`, which would keep it back until the job was over.
        warnings.warn(
            f"{text}; it would be quicker with {ways}" if ways else text, GpulinkNotice, stacklevel=2
        )

    def _open_bar(self, share: float) -> None:
        from tqdm import tqdm

        self._bar = tqdm(
            desc=self._label,
            total=1.0,
            bar_format="{desc} {percentage:3.0f}%|{bar}| {elapsed} done{postfix}",
            leave=False,
            miniters=0,
            disable=False if "ipykernel" in sys.modules else None,  # With None, only a terminal gets a bar.
        )
        if not self._bar.disable:
            self._bar.start_t -= time_left.now() - self._started
            self._draw(share)

    def _draw(self, share: float) -> None:
        if not self._bar.disable:
            seconds = self.seconds_left()
            left = f"about {time_left.duration_in_words(seconds)} left" if seconds >= 1 else ""
            self._bar.set_postfix_str(left, refresh=False)
            self._bar.update(max(share - self._bar.n, 0))


progress = Progress


@contextmanager
def set_up(per_process: bool = False) -> Iterator[None]:
    """Mark work that later steps will not do again, so that its time is not extrapolated to them.

    Independent steps each do their own set-up, so there it does count, unless it is done once `per_process`.
    """
    paces = []
    for level in innermost._outwards() if (innermost := _innermost.get()) else ():
        if level._pace.independent and not per_process:
            break
        paces.append(level._pace)
        level._pace.begin_set_up()
    try:
        yield
    finally:
        for pace in paces:
            pace.end_set_up()


class _Listener(Progress):
    def __init__(self, on_progress: Callable[[float], None]) -> None:
        super().__init__("", 1)
        self._on_progress = on_progress

    def _report(self, done: float) -> None:
        self._on_progress(min(done, 1.0))

    def _give_notice_if_long(self) -> None:
        """Give no notice: the caller of `listening` gives one for all the work."""


@contextmanager
def listening(on_progress: Callable[[float], None]) -> Iterator[None]:
    """Draw no bar for the work in this block, and call `on_progress` with the share that is done."""
    with _Listener(on_progress) as listener, listener.step():
        yield
