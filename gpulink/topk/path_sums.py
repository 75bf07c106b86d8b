"""Sums of node weights over the paths from some sources to their targets: the Python side of that kernel."""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from gpulink.counts.nodes import NodeFactor
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.ties import TOLERANCE
from gpulink.topk.order import choose
from gpulink.topk.selection import Allowed, Links, Selection
from gpulink.topk.shortcuts import Shortcuts
from gpulink.topk.teams import PACK, teams_for

UNDECIDED, NO_ROOM = -1, -2  # in place of a list's length; see kernels/topk/path_sums.cu
DEGREE_PER_PIECE, MOST_PIECES = 256, 64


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


class Weights(NamedTuple):
    values: Array | None = None
    by_degree: bool = False  # where that is possible: such a table stays in the cache
    fall: bool = False  # as the degree rises
    least: float = math.inf  # of those that need rounding


def _weights(batch: GraphBatch, weight: NodeFactor | None) -> Weights:
    def make() -> Weights:
        if weight is None:
            return Weights()
        xp, values = batch.device.xp, weight(batch)
        table = xp.zeros(batch.max_degree + 1)
        table[batch.degree] = values
        least = float(xp.where(values > 0, values, math.inf).min())
        if not bool((table.take(batch.degree) == values).all()):
            return Weights(values, least=least)
        return Weights(table, True, bool((xp.diff(table[table > 0]) <= 0).all()), least)

    return batch.cached((Weights, weight), make)


def rough_error(batch: GraphBatch, weight: NodeFactor, reach: int) -> float:
    """The most by which a rough sum errs, relatively: a unit of the greatest total, in the least term."""
    weights = _weights(batch, weight)
    assert weights.values is not None
    return min(
        2.0**-60 * (batch.max_degree * float(weights.values.max()) / weights.least) ** (reach - 1) + 1e-13, 1
    )


@dataclass(frozen=True)
class PathSums:
    """Each source's targets that reach its bar, a step beyond its neighbours or beyond its list in `via`.

    With a `capacity`, lists are unordered and those that do not fit are marked NO_ROOM; a `k` then only thins
    them. Without, they hold the best `k`, in order.
    """

    allowed: Allowed
    weight: NodeFactor | None
    shortcuts: Shortcuts
    via_weighs: bool  # the sums in `via` are factors of their nodes' weights
    rough: bool  # the sums need not be within the tie tolerance
    links: OwnLinks = OwnLinks.BARRED
    k: int = 0
    capacity: int | None = None

    def of(self, sources: Array, via: Lists | None = None, bars: Array | None = None) -> Lists:
        device, batch = self.allowed.device, self.allowed.batch
        xp, teams = device.xp, teams_for(device, batch.n_nodes, self.k)
        small = [team for team in teams if not team["variant"]]
        lists, left = self._launch(small, sources, via, bars)
        if len(small) == len(teams) or left.size == 0:
            return lists
        # Hubs are shared out: each team takes a piece of the targets.
        n_pieces = (batch.degree.take(sources.take(left)) // DEGREE_PER_PIECE).clip(1, MOST_PIECES)
        owner, first_piece = xp.repeat(xp.arange(left.size), n_pieces), xp.cumsum(n_pieces) - n_pieces
        number, rows = xp.arange(owner.size) - first_piece.take(owner), left.take(owner)
        edges = xp.stack([number, number + 1], axis=1) * batch.n_nodes // n_pieces.take(owner)[:, None]
        pieces, _ = self._launch(
            teams[len(small) :],
            sources.take(rows),
            via and via.of(rows),
            None if bars is None else bars.take(rows),
            edges.astype(np.int32),
        )
        failure = xp.zeros(left.size, dtype=np.int32)
        xp.minimum.at(failure, owner, pieces.count)
        pieces = pieces._replace(
            sources=owner.astype(np.int32), count=pieces.count * (failure.take(owner) == 0)
        )
        return self._with_pieces(lists, left, failure, as_links(self.allowed, pieces))

    def _with_pieces(self, lists: Lists, positions: Array, failure: Array, found: Links) -> Lists:
        """`found` has, in place of sources, their numbers among `positions`."""
        xp = self.allowed.device.xp
        if lists.start is None:
            found = choose(xp, found, Selection(per_node=self.k), [TOLERANCE])
            places = positions.take(found.a) * self.k + found.ranks - 1
            lists.targets[places], lists.sums[places] = found.b, found.score
        start = xp.searchsorted(found.a, xp.arange(positions.size + 1))
        if lists.start is not None:
            used = int(xp.maximum(lists.count, 0).sum())
            lists.start[positions] = used + start[:-1]
            targets, sums = (lists.targets[:used], found.b), (lists.sums[:used], found.score)
            lists = lists._replace(targets=xp.concatenate(targets), sums=xp.concatenate(sums))
        lists.count[positions] = (xp.diff(start) + failure).astype(np.int32)
        return lists

    def _launch(
        self,
        teams: list[dict[str, Any]],
        sources: Array,
        via: Lists | None,
        bars: Array,
        pieces: Array = None,
    ) -> tuple[Lists, Array]:
        """Each team in turn takes what those before it left. Also returns the positions left over."""
        allowed, batch, xp = self.allowed, self.allowed.batch, self.allowed.device.xp
        ranked, last_step = self.capacity is None, self.links is OwnLinks.BARRED
        size = sources.size * self.k if self.capacity is None else self.capacity
        start, claimed = (
            None if ranked else xp.zeros(length, dtype=np.int64) for length in (sources.size, 1)
        )
        count = xp.full(sources.size, UNDECIDED, dtype=np.int32)
        lists = Lists(
            sources, count, start, self.k, xp.empty(size + PACK, dtype=np.int32), xp.empty(size + PACK)
        )
        excluded = allowed.excluded if last_step else None
        weights = _weights(batch, self.weight)
        left: Array = None if teams and pieces is None else xp.arange(sources.size)
        for team in teams:
            if left is not None:  # the largest first, so that none is left running alone at the end
                left = left.take(xp.argsort(-batch.degree.take(sources.take(left)))).astype(np.int32)
            batch.device.launch(
                "path_sums",
                sources.size if left is None else left.size,
                interruptible=True,
                **team,
                graph=batch.pattern,
                **self.shortcuts._asdict(),
                n_nodes=batch.n_nodes,
                tasks=left,
                sources=sources,
                pieces=pieces,
                via_start=via and via.start,
                via_count=via and via.count,
                via=via and via.targets,
                via_weights=via.sums if via and self.via_weighs else None,
                weights=weights.values,
                by_degree=int(weights.by_degree),
                weights_fall=int(weights.fall),
                least_weight=math.inf if self.rough else weights.least ** (2 if via else 1),
                max_degree=batch.max_degree,
                links=self.links,
                excluded=excluded and excluded.pattern,
                roles=allowed.roles if last_step else None,
                once=int(last_step and allowed.once),
                bars=bars,
                k=self.k,
                tolerance=TOLERANCE,
                claimed=claimed,
                capacity=size,
                start=start,
                count=count,
                targets=lists.targets,
                sums=lists.sums,
            )
            if batch.device.lanes == 1 or (left := xp.flatnonzero(count == UNDECIDED)).size == 0:
                break
        return lists, left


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
