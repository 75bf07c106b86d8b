"""Working through the sources in rounds, the most promising first, and skipping those that cannot matter."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import nullcontext

import numpy as np

from gpulink.device import Array
from gpulink.device.kernel import round_up
from gpulink.indexes.ties import band
from gpulink.progress import progress, set_up
from gpulink.topk.candidates import Candidates
from gpulink.topk.selection import Links
from gpulink.topk.shortlist import Shortlist

READS_A_SECOND = 1e9  # For each thread.
UNORDERED_SHRINK = 4  # Where no ceiling tells the sources apart, the first round is this many times shorter.
FLOOR_GROWTH = 256  # With a threshold from the start, the first round is this many times longer.
QUICKER = "fewer nodes or targets"  # The advice in a notice that a prediction will take long.


def tiles_in_rounds(candidates: Candidates, sources: Array, shortlist: Shortlist) -> Iterator[Links]:
    """Yield the sources' tiles. The caller must add each to the shortlist before it takes the next."""
    if sources.size == 0:
        return
    device, tuning = candidates.allowed.device, candidates.allowed.device.tuning.topk
    longest = device.threads * (
        tuning.longest_round if candidates.kernel_scores else tuning.longest_scored_round
    )
    first = longest
    if top := shortlist.selection.top:
        first = min(max(device.threads * tuning.first_round, tuning.first_round_per_link * top), longest)
        if (floor := candidates.floor(sources)) > 0:
            shortlist.threshold = max(shortlist.threshold, band(floor)[0])
            first = min(FLOOR_GROWTH * first, longest)
            if candidates.ceilings is not None:
                sources = sources[candidates.ceilings.take(sources) >= shortlist.threshold]
    total = candidates.total_work(sources)
    if total <= first:
        yield from candidates.tiles(sources, shortlist.thresholds)
    elif total <= min(tuning.ordering_pays_from * sources.size, longest):
        # Sorting would cost more than it saves, but an eighth of the sources sets a threshold for the rest.
        for block in (sources[: sources.size // 8], sources[sources.size // 8 :]):
            if block.size:
                yield from candidates.tiles(block, shortlist.thresholds)
    else:
        yield from _growing_rounds(candidates, sources, shortlist, total, first, longest)


def _growing_rounds(
    candidates: Candidates, sources: Array, shortlist: Shortlist, total: float, quota: float, longest: float
) -> Iterator[Links]:
    """`total` is the work of all the sources. A round takes `quota` of it, which grows to `longest`."""
    device, xp = candidates.allowed.device, candidates.allowed.device.xp
    tuning = device.tuning.topk
    ceilings = candidates.ceilings if shortlist.selection.top or shortlist.threshold > -math.inf else None
    first_quota, growth, best_possible = quota, tuning.round_growth, math.inf
    if ceilings is not None:
        priority = ceilings.take(sources)
        if bool((priority == priority[0]).all()):  # Then the quickest sources set a threshold at least cost.
            best_possible, priority = float(priority[0]), 1 / (candidates.work(sources) + 1)
            quota = first_quota = quota / UNORDERED_SHRINK
            growth = tuning.unordered_round_growth
        sources = _highest_first(sources, priority)

    def with_a_chance(sources: Array) -> Array:
        if ceilings is None or (thresholds := shortlist.thresholds(sources)) is None:
            return sources
        return sources[ceilings.take(sources) >= thresholds]

    fewest = max(tuning.least_sources_per_thread * device.threads, 1) * candidates.sources_together
    may_skip = ceilings is not None or candidates.kernel_scores
    least_seconds = 0.0 if may_skip else total / READS_A_SECOND / device.threads
    with progress("predicting", total, least_seconds=least_seconds, quicker=QUICKER) as bar:
        work = xp.cumsum(candidates.work(sources))
        done = 0.0  # The part of `work` in earlier rounds.
        while sources.size:
            count = max(int(xp.searchsorted(work, xp.full(1, done + quota))[0]), min(fewest, sources.size))
            count = min(round_up(count, candidates.sources_together), sources.size)
            block, reached = with_a_chance(sources[:count]), float(work[count - 1])
            left = float(work[-1]) - done
            bar.advance(total - left)  # This is the work of the sources that were dropped.
            # A round that is still growing is mostly overhead, so its time does not predict the later ones.
            with bar.step(reached - done), set_up() if quota < longest else nullcontext():
                if block.size:
                    block = xp.sort(block) if tuning.rounds_in_node_order else block
                    yield from candidates.tiles(block, shortlist.thresholds)
            sources, work = sources[count:], work[count:]
            total, done = left - (reached - done), reached
            quota = min(growth * quota, longest)
            if shortlist.threshold >= band(best_possible)[0]:
                # Only node order can still win a place, so the first few nodes may settle the list.
                sources, quota, best_possible = xp.sort(with_a_chance(sources)), first_quota, math.inf
            elif ceilings is not None and (quota == longest or block.size < count):
                # Dropping sources takes a pass over all that are left, which a short round does not repay.
                sources = with_a_chance(sources)
            else:
                continue
            work, done = xp.cumsum(candidates.work_left(sources, shortlist.thresholds)), 0.0


def _highest_first(sources: Array, priority: Array) -> Array:
    """Sort the sources by falling priority, then by id. A rough order will do, so both fit one 64-bit key."""
    rounded = priority.clip(0, 1e38).astype(np.float32).view(np.int32)
    keys = -rounded.astype(np.int64) << 32 | sources
    keys.sort()
    return keys.astype(np.int32)
