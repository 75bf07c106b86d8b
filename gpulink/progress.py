"""One progress bar per call, on stderr, however deeply the work nests."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

QUIET_SECONDS = 1.0

_innermost: ContextVar[Progress | None] = ContextVar("progress", default=None)


class Progress:
    """`with progress("scoring", total) as bar: bar.advance(n)`.

    The outermost one draws a bar once the work has proved long. One that is opened inside another's
    `step` fills that step; opened anywhere else inside another, it shows nothing.
    """

    def __init__(self, label: str, total: float) -> None:
        self._label = label
        self._total = total or 1
        self._done = 0.0
        self._step = 0.0
        self._bar: Any = None

    def __enter__(self) -> Progress:
        self._outer = _innermost.get()
        self._token = _innermost.set(self)
        self._started = time.monotonic()
        return self

    def __exit__(self, *error: object) -> None:
        _innermost.reset(self._token)
        if self._bar is not None:
            self._bar.close()

    def advance(self, amount: float = 1) -> None:
        self._done += amount
        self._report(self._done)

    @contextmanager
    def step(self, amount: float = 1) -> Iterator[None]:
        self._step = amount
        try:
            yield
        finally:
            self._step = 0
        self.advance(amount)

    def _report(self, done: float) -> None:
        share = min(done / self._total, 1.0)
        if self._outer is not None:
            self._outer._report(self._outer._done + share * self._outer._step)
        elif self._bar is not None:
            self._bar.update(max(share - self._bar.n, 0))
        elif share < 1 and time.monotonic() - self._started > QUIET_SECONDS:
            self._open_bar(share)

    def _open_bar(self, share: float) -> None:
        from tqdm import tqdm

        self._bar = tqdm(
            desc=self._label,
            total=1.0,
            bar_format="{desc} {percentage:3.0f}%|{bar}| {elapsed} done, {remaining} left",
            leave=False,
            miniters=0,
            smoothing=0,  # the mean rate since the start: steps differ too much for a recent one to predict
            disable=False if "ipykernel" in sys.modules else None,  # None: not into a file or pipe
        )
        if not self._bar.disable:
            self._bar.start_t -= time.monotonic() - self._started
            self._bar.update(share)


progress = Progress
