"""Working through the sources in rounds, the most promising first, and skipping those that cannot matter."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from gpulink.device import Array, Device
from gpulink.errors import notice
from gpulink.progress import progress
from gpulink.ranking.candidates import Candidates
from gpulink.ranking.selection import Links
from gpulink.ranking.shortlist import Shortlist

# Rounds for one list grow, so that early ones set a bar for the rest; then they stay short enough to move a
# progress bar. All are in reads for each thread.
FIRST_ROUND, GROWTH, LONGEST_ROUND = 1 << 17, 8, 1 << 29
LONGEST_SCORED_ROUND = 1 << 26  # estimates of other code's work are rougher

READS_A_SECOND = 1e9  # for each thread
LONG_SECONDS = 3600
TRIAL_SECONDS = 2  # of work, before its pace is believed


def tiles_in_rounds(candidates: Candidates, sources: Array, shortlist: Shortlist) -> Iterator[Links]:
    """The caller adds each tile to the shortlist before it takes the next."""
    device, xp = candidates.allowed.device, candidates.allowed.device.xp
    longest = device.threads * (LONGEST_ROUND if candidates.scores_itself else LONGEST_SCORED_ROUND)
    quota = device.threads * FIRST_ROUND if shortlist.selection.top else longest
    total = candidates.total_work(sources) if sources.size else 0
    if total <= GROWTH * quota and total <= longest:
        yield from candidates.tiles(sources, shortlist.bars) if sources.size else ()
        return
    ceilings = (
        candidates.ceilings if shortlist.selection.top or shortlist.bars(sources[:1]) is not None else None
    )
    if ceilings is not None:
        sources = _highest_first(device, sources, ceilings)
    clock = Clock(device, None if ceilings is not None or candidates.scores_itself else total)
    with progress("predicting", total) as bar:
        while True:
            if ceilings is not None and (bars := shortlist.bars(sources)) is not None:
                sources = sources[ceilings.take(sources) >= bars]
            if sources.size == 0:
                return
            work = xp.cumsum(candidates.work(sources))
            count = max(int((work <= quota).sum()), min(device.threads, sources.size))
            left, now = float(work[-1]), float(work[count - 1])
            bar.advance(total - left)
            clock.check(left)
            block = sources[:count] if ceilings is None or device.lanes > 1 else xp.sort(sources[:count])
            with bar.step(now), clock.timing(now):
                yield from candidates.tiles(block, shortlist.bars)
            sources, total, quota = sources[count:], left - now, min(GROWTH * quota, longest)


def _highest_first(device: Device, sources: Array, ceilings: Array) -> Array:
    """Ties in node order. The order need only be rough, so one 64-bit sort will do."""
    keys = (
        -ceilings.take(sources).clip(0, 1e38).astype(np.float32).view(np.int32).astype(np.int64) << 32
        | sources
    )
    keys.sort()
    return keys.astype(np.int32)


class Clock:
    """Says once that a job will take hours: at once where its work is known, or else by its first pace."""

    def __init__(self, device: Device, known_work: float | None) -> None:
        self._seconds = self._work = 0.0
        self._said = False
        if known_work:
            self._say_if_long(known_work / READS_A_SECOND / device.threads)

    @contextmanager
    def timing(self, work: float) -> Iterator[None]:
        started = time.monotonic()
        yield
        self._seconds += time.monotonic() - started
        self._work += work

    def check(self, work_left: float) -> None:
        if self._seconds >= TRIAL_SECONDS:
            self._say_if_long(work_left * self._seconds / self._work)

    def _say_if_long(self, seconds: float) -> None:
        if seconds >= LONG_SECONDS and not self._said:
            self._said = True
            notice(
                f"this prediction may take about {seconds / 3600:,.0f} hour{'s' * (seconds >= 5400)}; "
                "fewer nodes or targets, or an index such as RA, would be quicker"
            )
