"""Working through the sources in rounds, the most promising first, and skipping those that cannot matter."""

from __future__ import annotations

import math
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
# progress bar. They are in reads for each thread.
FIRST_ROUND, GROWTH, LONGEST_ROUND = 1 << 13, 8, 1 << 29
GPU_FIRST_ROUND, GPU_GROWTH = 1 << 22, 32  # there a round costs milliseconds, however little it holds
FIRST_ROUND_PER_LINK = 64
ORDERING_PAYS_FROM = 64  # reads for each source
LONGEST_SCORED_ROUND = 1 << 26  # estimates of other code's work are rougher

READS_A_SECOND = 1e9  # for each thread
LONG_SECONDS = 3600
TRIAL_SECONDS = 2  # of work, before its pace is believed


def tiles_in_rounds(candidates: Candidates, sources: Array, shortlist: Shortlist) -> Iterator[Links]:
    """The caller adds each tile to the shortlist before it takes the next."""
    device, xp, top = candidates.allowed.device, candidates.allowed.device.xp, shortlist.selection.top
    longest = device.threads * (LONGEST_ROUND if candidates.scores_itself else LONGEST_SCORED_ROUND)
    quota = (
        min(
            max(
                device.threads * (FIRST_ROUND if device.lanes == 1 else GPU_FIRST_ROUND),
                FIRST_ROUND_PER_LINK * top,
            ),
            longest,
        )
        if top
        else longest
    )
    if sources.size == 0:
        return
    total = candidates.total_work(sources)
    if total <= quota or total <= min(ORDERING_PAYS_FROM * sources.size, longest):
        first = sources.size if total <= quota else sources.size // GROWTH  # these set a bar for the rest
        for block in (sources[:first], sources[first:]):
            yield from candidates.tiles(block, shortlist.bars) if block.size else ()
        return
    ceilings = candidates.ceilings if top or shortlist.least > -math.inf else None
    if ceilings is not None:
        sources = _highest_first(sources, ceilings)

    def with_a_chance(sources: Array) -> Array:
        bars = None if ceilings is None else shortlist.bars(sources)
        return sources if ceilings is None or bars is None else sources[ceilings.take(sources) >= bars]

    fewest, growth = (device.threads, GROWTH) if device.lanes == 1 else (1, GPU_GROWTH)
    clock = Clock(device, None if ceilings is not None or candidates.scores_itself else total)
    with progress("predicting", total) as bar:
        work = xp.cumsum(candidates.work(sources))
        before = 0.0
        while sources.size:
            count = max(int(xp.searchsorted(work, xp.full(1, before + quota))[0]), min(fewest, sources.size))
            reached = float(work[count - 1])
            left, block = float(work[-1]) - before, with_a_chance(sources[:count])
            bar.advance(total - left)
            if quota == longest:
                clock.check(left)
            with bar.step(reached - before), clock.timing(reached - before):
                # A GPU starts with the hubs; in node order, the CPU finds more in its cache.
                yield from (
                    candidates.tiles(block if device.lanes > 1 else xp.sort(block), shortlist.bars)
                    if block.size
                    else ()
                )
            sources, work, total, before = sources[count:], work[count:], left - (reached - before), reached
            quota = min(growth * quota, longest)
            # This takes a pass over all that are left, which short rounds do not repay.
            if ceilings is not None and (quota == longest or block.size < count):
                sources = with_a_chance(sources)
                work, before = xp.cumsum(candidates.work(sources)), 0.0


def _highest_first(sources: Array, ceilings: Array) -> Array:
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
