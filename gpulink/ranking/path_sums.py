"""Sums of node weights over the paths from some sources to their targets: the Python side of that kernel."""

from __future__ import annotations

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from gpulink.counts.nodes import NodeWeight
from gpulink.device import Array
from gpulink.ranking.selection import Allowed, Links
from gpulink.ranking.teams import teams_for
from gpulink.ranking.ties import TOLERANCE

UNDECIDED, NO_ROOM = -1, -2  # in place of a list's length; see kernels/path_search.cuh


class OwnLinks(IntEnum):
    """What becomes of a source's neighbours. Only the last step of a path heeds the selection."""

    BARRED = 0
    SUMMED = 1
    INCLUDED = 2  # listed even if no path leads to them


class Lists(NamedTuple):
    """A list per source, at `start` or else at position times `stride`, among `targets` and `sums`."""

    sources: Array
    count: Array
    start: Array | None
    stride: int
    targets: Array
    sums: Array

    def of(self, positions: Array) -> Lists:
        assert self.start is not None
        sources, count, start = (array.take(positions) for array in (self.sources, self.count, self.start))
        return self._replace(sources=sources, count=count, start=start)


def sum_paths(
    allowed: Allowed,
    sources: Array,
    weight: NodeWeight | None,
    *,
    via: Lists | None = None,
    via_weighs: bool = False,
    links: OwnLinks = OwnLinks.BARRED,
    bars: Array | None = None,
    k: int = 0,
    capacity: int | None = None,
) -> Lists:
    """Each source's targets that reach its bar, a step beyond its neighbours or beyond its list in `via`.

    With a `capacity`, lists are unordered and those that do not fit are marked NO_ROOM; a `k` then only thins
    them. Without, they hold the best `k`, in order.
    """
    batch, device, xp = allowed.batch, allowed.device, allowed.device.xp
    size = sources.size * k if capacity is None else capacity
    start = None if capacity is None else xp.zeros(sources.size, dtype=np.int64)
    lists = Lists(
        sources,
        xp.empty(sources.size, dtype=np.int32),
        start,
        k,
        xp.empty(size, dtype=np.int32),
        xp.empty(size),
    )
    last_step = links is OwnLinks.BARRED
    excluded = allowed.excluded if last_step else None
    least_weight = (
        batch.cached((sum_paths, weight), lambda: float(weight(batch).min())) if weight else math.inf
    )
    claimed = None if capacity is None else xp.zeros(1, dtype=np.int64)
    tasks: Array = None
    teams = teams_for(device, batch.n_nodes, k)
    for team in teams:
        device.launch(
            "path_sums",
            sources.size if tasks is None else tasks.size,
            interruptible=True,
            **team,
            **batch.csr,
            n_nodes=batch.n_nodes,
            tasks=tasks,
            sources=sources,
            via_start=via and via.start,
            via_count=via and via.count,
            via=via and via.targets,
            via_weights=via.sums if via and via_weighs else None,
            weights=weight and weight(batch),
            least_weight=least_weight**2 if via else least_weight,
            links=links,
            excluded_start=excluded and excluded.row_start,
            excluded=excluded and excluded.neighbors,
            roles=allowed.roles if last_step else None,
            once=int(last_step and allowed.once),
            bars=bars,
            k=k,
            tolerance=TOLERANCE,
            claimed=claimed,
            capacity=size,
            start=start,
            count=lists.count,
            targets=lists.targets,
            sums=lists.sums,
        )
        if team is teams[-1] or (tasks := xp.flatnonzero(lists.count == UNDECIDED)).size == 0:
            break
        # The largest first, so that no hub is left running alone at the end.
        tasks = tasks.take(xp.argsort(-batch.degree.take(sources.take(tasks)))).astype(np.int32)
    return lists


def as_links(allowed: Allowed, lists: Lists) -> Links:
    """The finished lists, one after another."""
    device, xp = allowed.device, allowed.device.xp
    row_end = xp.cumsum(xp.maximum(lists.count, 0), dtype=np.int64)
    size = int(row_end[-1]) if row_end.size else 0
    a, b, scores = xp.empty(size, dtype=np.int32), xp.empty(size, dtype=np.int32), xp.empty(size)
    ranks = xp.empty(size, dtype=np.int64) if lists.start is None else None
    lanes = 8 if size < 64 * row_end.size else 256
    device.launch(
        "join_lists",
        row_end.size,
        lanes=lanes,
        **lists._asdict(),
        row_end=row_end,
        a=a,
        b=b,
        scores=scores,
        ranks=ranks,
    )
    return Links(a, b, (scores,), ranks)
