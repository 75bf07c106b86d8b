"""Runs units of work side by side, so that what they do between kernels uses every core too."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import TypeVar

import numpy as np

from gpulink.device import using_threads
from gpulink.progress import Progress, listening

Unit = TypeVar("Unit")
Result = TypeVar("Result")

_LOOK_EVERY_SECONDS = 0.25


class _UnitCancelled(BaseException):
    """Unwinds a thread whose work is no longer wanted."""


def on_threads(
    work: Callable[[Unit], Result], units: Sequence[Unit], sizes: Sequence[int], threads: int, bar: Progress
) -> Iterator[Result]:
    """Yield the results as they come. Each unit advances the progress `bar` by its size while it runs."""
    stop = threading.Event()
    running: set[Future[Result]] = set()
    shares = np.zeros(len(units))

    def watched(position: int) -> Result:
        def report_progress(share: float) -> None:
            shares[position] = share
            if stop.is_set():
                raise _UnitCancelled

        with using_threads(1), listening(report_progress):
            return work(units[position])

    waiting, shown = iter(range(len(units))), 0.0
    with ThreadPoolExecutor(threads) as pool:
        try:
            while running := running | {
                pool.submit(watched, position) for position in islice(waiting, 2 * threads - len(running))
            }:
                finished, running = wait(running, _LOOK_EVERY_SECONDS, FIRST_COMPLETED)
                yield from (future.result() for future in finished)
                reached = float((shares * sizes).sum())
                bar.advance(reached - shown)
                shown = reached
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
