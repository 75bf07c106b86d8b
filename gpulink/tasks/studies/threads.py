"""Runs units of work side by side, so that what they do between kernels uses every core too."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import TypeVar

from gpulink.device import using_threads
from gpulink.progress import Progress

Unit = TypeVar("Unit")
Outcome = TypeVar("Outcome")

_LOOK_EVERY_SECONDS = 0.25


class _Stopped(BaseException):
    """Unwinds a thread whose work is no longer wanted."""


class _Watch(Progress):
    """A thread's outermost progress. It draws nothing, and is where the thread learns that it must stop."""

    def __init__(self, stop: threading.Event) -> None:
        super().__init__("", 1)
        self.share = 0.0
        self._stop = stop

    def _report(self, done: float) -> None:
        self.share = min(done, 1.0)
        if self._stop.is_set():
            raise _Stopped


def on_threads(
    work: Callable[[Unit], Outcome], units: Sequence[Unit], sizes: Sequence[int], threads: int, bar: Progress
) -> Iterator[Outcome]:
    """Yields the outcomes as they come, and advances `bar` by each unit's size as it goes."""
    stop = threading.Event()
    running: dict[Future[Outcome], tuple[_Watch, int]] = {}

    def watched(unit: Unit, watch: _Watch) -> Outcome:
        with using_threads(1), watch, watch.step():
            return work(unit)

    waiting = list(zip(units, sizes, strict=True))[::-1]
    finished = shown = 0.0
    with ThreadPoolExecutor(threads) as pool:
        try:
            while waiting or running:
                while waiting and len(running) < 2 * threads:
                    (unit, size), watch = waiting.pop(), _Watch(stop)
                    running[pool.submit(watched, unit, watch)] = watch, size
                for future in wait(running, _LOOK_EVERY_SECONDS, FIRST_COMPLETED).done:
                    finished += running.pop(future)[1]
                    yield future.result()
                reached = finished + sum(watch.share * size for watch, size in running.values())
                bar.advance(reached - shown)
                shown = reached
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
