"""Splits pairs by the member of the batch that they lie in, for methods that take one graph at a time."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from gpulink.caching import cached
from gpulink.counts.pairs import PairCounts
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch
from gpulink.progress import progress


@cached
def cached_member(batch: GraphBatch, position: int) -> GraphBatch:
    """Keep the member's own batch, so that what is cached on it serves later calls."""
    return batch.member(position)


@cached
def pairs_by_member(counts: PairCounts) -> list[tuple[Array, GraphBatch, Array, Array]]:
    """Return (positions of the pairs, graph, a, b) for each member that has pairs, in its own node ids."""
    batch, xp = counts.batch, counts.xp
    if batch.n_members == 1 and counts.size:
        return [(slice(None), batch, counts.a, counts.b)]
    order = xp.argsort(counts.member, kind="stable")
    start = batch.device.to_host(xp.searchsorted(counts.member[order], xp.arange(batch.n_members + 1)))
    members = []
    for member in np.flatnonzero(np.diff(start)).tolist():
        rows, first = order[start[member] : start[member + 1]], int(batch.node_start[member])
        members.append((rows, cached_member(batch, member), counts.a[rows] - first, counts.b[rows] - first))
    return members


def score_by_member(
    counts: PairCounts, score: Callable[[GraphBatch, Array, Array], Array], shape: tuple[int, ...] = ()
) -> Array:
    """Call `score(graph, a, b)` on each member. Its values have the axes of `shape` before the pairs'."""
    scores = counts.xp.empty((*shape, counts.size), dtype=np.float64)
    members = pairs_by_member(counts)
    # A lone graph's set-up serves its later calls too, but each of several graphs needs its own.
    with progress("scoring", counts.size, independent=len(members) > 1) as bar:
        for rows, graph, a, b in members:
            with bar.step(a.size):
                scores[..., rows] = score(graph, a, b)
    return scores
