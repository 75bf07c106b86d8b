"""Pairs member by member, for work that takes one graph at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from gpulink.counts.pairs import PairCounts
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch
from gpulink.progress import progress


def pairs_by_member(counts: PairCounts) -> Iterator[tuple[Array, GraphBatch, Array, Array]]:
    """(rows among the pairs, graph, a, b) for each member that has pairs, with that member's own ids."""
    batch, xp = counts.batch, counts.xp
    if batch.n_members == 1 and counts.size:
        yield slice(None), batch, counts.a, counts.b
        return
    order = xp.argsort(counts.member, kind="stable")
    start = batch.device.to_host(xp.searchsorted(counts.member[order], xp.arange(batch.n_members + 1)))
    for member in np.flatnonzero(np.diff(start)).tolist():
        rows, first = order[start[member] : start[member + 1]], int(batch.node_start[member])
        graph = batch.cached(("member", member), lambda: batch.member(member))  # noqa: B023
        yield rows, graph, counts.a[rows] - first, counts.b[rows] - first


def score_by_member(
    counts: PairCounts, score: Callable[[GraphBatch, Array, Array], Array], shape: tuple[int, ...] = ()
) -> Array:
    """`score(graph, a, b)` on each member: a value per pair, or an array of them with this `shape` before."""
    scores = counts.xp.empty((*shape, counts.size), dtype=np.float64)
    members = counts.cached(pairs_by_member, lambda: list(pairs_by_member(counts)))
    # A lone graph's set-up serves its later calls too, but each of several graphs needs its own.
    with progress("scoring", counts.size, independent=len(members) > 1) as bar:
        for rows, graph, a, b in members:
            with bar.step(a.size):
                scores[..., rows] = score(graph, a, b)
    return scores
