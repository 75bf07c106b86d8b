"""Ranks many short lists of scored targets at once, with kernels/topk/rank_lists.cu."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from gpulink.device import Array, Device
from gpulink.indexes.ties import band
from gpulink.topk.launching import empty_lists
from gpulink.topk.selection import Links
from gpulink.topk.step import SumLists
from gpulink.topk.teams import PACK, workspace_length

LANES = 32


class Cut(NamedTuple):
    """For each list, a place in the order by falling score and then by node: a tie band and its last node."""

    low: Array
    high: Array
    last_node: Array

    @staticmethod
    def after(xp: Any, ranked: SumLists, k: int, tolerance: float) -> Cut:
        """Return the cut after each list's k-th entry. That of a shorter list keeps all scores above 0."""
        is_full = ranked.count == k
        last = (ranked.start + (k - 1)) * is_full
        low, high = band(xp.where(is_full, ranked.sums.take(last), 0.0), tolerance)
        return Cut(low, high, ranked.targets.take(last))

    def keeps(self, pairs: Links) -> Array:
        """Return whether each pair lies before the cut of list number `a`."""
        wins_tie = (pairs.score >= self.low.take(pairs.a)) & (pairs.b <= self.last_node.take(pairs.a))
        return wins_tie | (pairs.score > self.high.take(pairs.a))


def ranked_lists(
    device: Device, lists: SumLists, k: int, tolerance: float, least: Array | None = None
) -> SumLists:
    """Return the best k of each list in order, of those that reach its `least`. No score may be negative."""
    best = with_space(device.xp, lists.sources, lists.count.clip(None, k))
    longest = (int(lists.count.max()) if lists.count.size else 0) + PACK * LANES
    device.launch(
        "rank_lists",
        lists.sources.size,
        lanes=LANES,
        lists=lists,
        thresholds=least,
        k=k,
        tolerance=tolerance,
        best=best,
        nodes=longest,
        scores=longest,
        workspace=workspace_length(k, LANES),
    )
    return best


def with_space(xp: Any, sources: Array, lengths: Array) -> SumLists:
    """Return empty lists that can grow to these lengths."""
    ends = xp.cumsum(lengths, dtype=np.int64)
    lists = empty_lists(xp, sources, int(ends[-1]) if ends.size else 0)
    return lists._replace(start=ends - lengths, count=xp.zeros_like(lists.count))


def end_to_end(xp: Any, sources: Array, lengths: Array, pairs: Links) -> SumLists:
    """Return as lists these scored pairs, which come source by source."""
    lists = with_space(xp, sources, lengths)
    lists.count[:], lists.targets[: pairs.size], lists.sums[: pairs.size] = lengths, pairs.b, pairs.score
    return lists
