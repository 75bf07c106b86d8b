"""Working through the sources in rounds, the most promising first, and skipping those that cannot matter."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import nullcontext

import numpy as np

from gpulink.device import Array
from gpulink.progress import progress, set_up
from gpulink.topk.candidates import Candidates
from gpulink.topk.selection import Links
from gpulink.topk.shortlist import Shortlist

# Rounds for one list grow, so that early ones set a bar for the rest; then they stay short enough to move a
# progress bar. They are in reads for each thread.
FIRST_ROUND, GROWTH, LONGEST_ROUND = 1 << 13, 8, 1 << 29
GPU_FIRST_ROUND, GPU_GROWTH = 1 << 22, 32  # there a round costs milliseconds, however little it holds
FIRST_ROUND_PER_LINK = 64
ORDERING_PAYS_FROM = 64  # reads for each source
LONGEST_SCORED_ROUND = 1 << 26  # estimates of other code's work are rougher

READS_A_SECOND = 1e9  # for each thread
QUICKER = "fewer nodes or targets"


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
    may_skip = ceilings is not None or candidates.scores_itself
    least_seconds = 0.0 if may_skip else total / READS_A_SECOND / device.threads
    with progress("predicting", total, least_seconds=least_seconds, quicker=QUICKER) as bar:
        work = xp.cumsum(candidates.work(sources))
        before = 0.0
        while sources.size:
            count = max(int(xp.searchsorted(work, xp.full(1, before + quota))[0]), min(fewest, sources.size))
            reached = float(work[count - 1])
            left, block = float(work[-1]) - before, with_a_chance(sources[:count])
            bar.advance(total - left)
            # A round that is still growing is mostly overhead, which says nothing of the later ones.
            with bar.step(reached - before), set_up() if quota < longest else nullcontext():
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
