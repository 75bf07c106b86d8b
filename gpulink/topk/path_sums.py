"""The entry points of the top-k kernels: each source's best k sums, and all its sums above a threshold.

They yield finished lists, in batches that fit the memory budget. step.py defines the sums.
"""

from __future__ import annotations

from collections.abc import Iterator
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from gpulink.device import Array
from gpulink.indexes.ties import TOLERANCE
from gpulink.topk.candidates import Thresholds
from gpulink.topk.launching import OUTPUT_FULL, UNDECIDED, SearchKernel, empty_lists, run_search
from gpulink.topk.order import choose
from gpulink.topk.score_counts import NO_COUNTS, ScoreCounts
from gpulink.topk.selection import Links, Selection
from gpulink.topk.step import Paths, Step, SumLists, empty_links

SPARE = 1.03  # The margin on a guess of the lists' total length.


class FoundLists(NamedTuple):
    lists: SumLists
    # The rare sources that have no list here, because 63 bits are too coarse for their sums or because their
    # ties form a chain. A step that is not `precise` has none in `sums_above`.
    undecided: Array


def no_thresholds(sources: Array) -> None:
    return None


def best_sums(
    step: Step, paths: Paths, k: int, thresholds: Thresholds = no_thresholds
) -> Iterator[FoundLists]:
    """Yield each source's best k targets in order, of those that reach its threshold.

    k must be at most LONGEST_LIST.
    """
    device, xp = step.batch.device, step.batch.device.xp
    kernel = SearchKernel(
        "best_sums",
        k,
        outputs=lambda sources: {"lists": empty_lists(xp, sources, k * sources.size)},
        merge=lambda pieces: choose(xp, pieces, Selection(per_node=k), [TOLERANCE]),
    )
    for part in device.batches(paths.sources.size, bytes_per_item=12 * k + 32):
        block = paths.select(part)
        lists = run_search(kernel, step, block, thresholds(block.sources))
        yield FoundLists(lists, block.sources[lists.count == UNDECIDED])


def ranked_sums(
    step: Step, paths: Paths, k: int, thresholds: Thresholds, wide_ids: bool
) -> Iterator[tuple[Links, Array]]:
    """Yield the lists of `best_sums` as ranked links, and with them the undecided sources.

    Each launch fills a stretch of the same columns, so that the kernel's own lists stay in the cache.
    """
    device, xp = step.batch.device, step.batch.device.xp
    per_launch = max(device.tuning.topk.places_per_launch * device.threads // k, 1)
    for part in device.batches(paths.sources.size, bytes_per_item=44 * k + 32):
        block = paths.select(part)
        columns, size, done, undecided = empty_links(device, 0, True, wide_ids), 0, 0, []
        for first in range(0, block.sources.size, per_launch):
            for found in best_sums(step, block.select(slice(first, first + per_launch)), k, thresholds):
                done += found.lists.sources.size
                needed = size + int(xp.maximum(found.lists.count, 0).sum())
                if needed > columns.size:
                    # Guess that later lists are as long as the first. Failing that, allow for full lists.
                    each = k if size else min(SPARE * needed / done, k)
                    capacity = needed + int(each * (block.sources.size - done))
                    columns = _copied(columns, size, empty_links(device, capacity, True, wide_ids))
                found.lists.links(device, into=columns.map_arrays(itemgetter(slice(size, None))))
                size = needed
                undecided.append(found.undecided)
        links = columns.map_arrays(itemgetter(slice(size)))
        # A view would keep all of the columns allocated.
        yield links.map_arrays(xp.copy) if 4 * size < columns.size else links, xp.concatenate(undecided)


def _columns(links: Links) -> tuple[Array, ...]:
    return links.a, links.b, links.score, links.ranks


def _copied(old: Links, size: int, new: Links) -> Links:
    for source, copy in zip(_columns(old), _columns(new), strict=True):
        copy[:size] = source[:size]
    return new


def sums_above(
    step: Step,
    paths: Paths,
    capacity: int,
    thresholds: Thresholds = no_thresholds,
    enough: int = 0,
    counted: ScoreCounts = NO_COUNTS,
) -> Iterator[FoundLists]:
    """Yield each source's targets that reach its threshold, in no order. Empty lists are left out.

    A batch holds about `capacity` targets, which must be at least the number of nodes. `thresholds` is asked
    again for each batch. While it gives None, a list may be cut to a few targets that include the best
    `enough`, unless that is 0. For `counted`, see `Candidates`.
    """
    xp = step.batch.device.xp

    def outputs(sources: Array) -> dict[str, Any]:
        claimed = xp.zeros(1, dtype=np.int64)
        lists = empty_lists(xp, sources, capacity)
        return {"lists": lists, "capacity": capacity, "claimed": claimed, "counted": counted}

    # The lengths of the lists are not known beforehand, so those that did not fit wait for the next batch.
    waiting, batch_size = xp.arange(paths.sources.size), paths.sources.size
    while waiting.size:
        taken, waiting = waiting[:batch_size], waiting[batch_size:]
        block = paths.select(taken)
        least = thresholds(block.sources)
        kernel = SearchKernel("sums_above", enough if least is None else 0, outputs, lambda pieces: pieces)
        lists = run_search(kernel, step, block, least)
        undecided, unfitted = block.sources[:0], taken[:0]
        if int(lists.count.min()) < 0:
            undecided, unfitted = block.sources[lists.count == UNDECIDED], taken[lists.count == OUTPUT_FULL]
            waiting = xp.concatenate([unfitted, waiting])
        yield FoundLists(lists.select(xp.flatnonzero(lists.count > 0)), undecided)
        batch_size = max(taken.size - unfitted.size, 1) if unfitted.size else 2 * taken.size
