"""Progress for steps whose own reports do not tell the time."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from gpulink.progress import Progress


class _Listener(Progress):
    def __init__(self, hear: Callable[[float], None]) -> None:
        super().__init__("", 1)
        self._hear = hear

    def _report(self, done: float) -> None:
        self._hear(min(done, 1.0))


@contextmanager
def listening(hear: Callable[[float], None]) -> Iterator[None]:
    """The work in this block draws no bar, and calls `hear` with its share done."""
    with _Listener(hear) as listener, listener.step():
        yield


class Pacer:
    """Moves a bar through equal pieces of work at the speed of those already done.

    How long each kernel takes within a repeat varies a hundredfold from graph to graph, but repeats take
    equally long. So the bar gives no estimate during the first, and a true one from then on.
    """

    def __init__(self, bar: Progress) -> None:
        self._bar = bar
        self._seconds = self._done = 0.0

    @contextmanager
    def step(self, amount: float) -> Iterator[None]:
        started, shown = time.monotonic(), 0.0

        def tick(_: float) -> None:
            nonlocal shown
            speed = self._done / self._seconds if self._seconds else 0.0
            reached = min((time.monotonic() - started) * speed, 0.99 * amount)
            self._bar.advance(reached - shown)
            shown = reached

        with listening(tick):
            yield
        self._bar.advance(amount - shown)
        self._seconds += time.monotonic() - started
        self._done += amount
