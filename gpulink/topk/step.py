"""What the top-k kernels sum: one more link on the paths from some sources.

    S[a, b] = sum over u of V[a, u] * factor[u] * A[u, b]

A is the graph. V is A for paths of two links, and the result of the step before for longer paths.
kernels/topk/path_step.cuh declares the same structs.
"""

from __future__ import annotations

import math
from enum import IntEnum
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from gpulink.caching import cached
from gpulink.counts.nodes import NodeFactor
from gpulink.device import Array, Device
from gpulink.device.rows import Rows
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.spec import Divisor
from gpulink.topk.hubs import Hubs
from gpulink.topk.selection import Allowed, Links


class SumLists(NamedTuple):
    """For each source, `count` targets and their sums, which begin at `start`."""

    sources: Array
    start: Array
    count: Array  # A list that failed has a negative count.
    targets: Array
    sums: Array

    def select(self, lists: Array | slice) -> SumLists:
        return self._replace(sources=self.sources[lists], start=self.start[lists], count=self.count[lists])

    def links(self, device: Device, ranked: bool = False, into: Links | None = None) -> Links:
        """Return the lists one after another. With `ranked`, give each link its position in its list.

        If `into` is given, they are written to its first rows.
        """
        xp = device.xp
        row_end = xp.cumsum(xp.maximum(self.count, 0), dtype=np.int64)
        size = int(row_end[-1]) if row_end.size else 0
        links = (
            empty_links(device, size, ranked) if into is None else into.map_arrays(lambda rows: rows[:size])
        )
        lanes = 8 if size < 64 * row_end.size else 256
        columns = {
            "a": None,
            "b": None,
            "wide_a": None,
            "wide_b": None,
            "scores": links.score,
            "ranks": links.ranks,
        }
        columns |= (
            {"a": links.a, "b": links.b} if links.a.itemsize == 4 else {"wide_a": links.a, "wide_b": links.b}
        )
        device.launch("join_lists", row_end.size, lanes=lanes, lists=self, row_end=row_end, **columns)
        return links


def empty_links(device: Device, size: int, ranked: bool, wide_ids: bool = False) -> Links:
    xp = device.xp
    a, b = (xp.empty(size, dtype=np.int64 if wide_ids else np.int32) for _ in range(2))
    return Links(a, b, (xp.empty(size),), xp.empty(size, dtype=np.int64) if ranked else None)


class Paths(NamedTuple):
    """The paths that a step extends: some sources, and their rows of V."""

    sources: Array
    via: SumLists | None = None  # None stands for the sources' own links.

    def select(self, positions: Array | slice) -> Paths:
        return Paths(self.sources[positions], self.via and self.via.select(positions))


class OwnNeighbors(IntEnum):
    """Whether a source's neighbours are in its list."""

    EXCLUDED = 0
    IF_REACHED = 1
    ALWAYS = 2


class TargetFilter(NamedTuple):
    """Which targets a source may list. A source never lists itself."""

    neighbors: OwnNeighbors
    excluded: Rows | None = None
    roles: Array | None = None
    each_pair_once: bool = False

    @staticmethod
    def of(allowed: Allowed) -> TargetFilter:
        excluded = allowed.excluded.out if allowed.excluded else None
        return TargetFilter(OwnNeighbors.EXCLUDED, excluded, allowed.roles, allowed.each_pair_once)


class Step(NamedTuple):
    batch: GraphBatch
    factor: NodeFactor | None  # None gives every node a factor of 1.
    hubs: Hubs
    filter: TargetFilter
    uses_via_sums: bool  # Otherwise each entry of V counts as 1.
    precise: bool  # Whether a list fails unless its sums are within the tie tolerance.
    divisor: Divisor | None = None  # With one, `sums_above` compares and lists ratios in place of counts.

    def kernel_argument(self, via: SumLists | None) -> SimpleNamespace:
        """Return the kernels' PathStep."""
        factors = _NodeFactors() if self.factor is None else _node_factors(self.batch, self.factor)
        return SimpleNamespace(
            graph=self.batch.pattern,
            n_nodes=self.batch.n_nodes,
            max_degree=self.batch.max_degree,
            via=via if via is None or self.uses_via_sums else via._replace(sums=None),
            factors=factors,
            least_term=factors.least ** (2 if via else 1) if self.precise else math.inf,
            hubs=self.hubs,
            filter=self.filter,
            divisor=self.divisor or Divisor(),
        )


def rounding_error(batch: GraphBatch, factor: NodeFactor, reach: int) -> float:
    """Return a bound on the relative error of sums that need not be precise.

    A term is rounded to a unit that suits the greatest total, which harms the least term most.
    """
    factors = _node_factors(batch, factor)
    spread = batch.max_degree * float(factors.values.max()) / factors.least
    return min(2.0**-60 * spread ** (reach - 1) + 1e-13, 1)


class _NodeFactors(NamedTuple):
    values: Array = None
    by_degree: bool = False
    falling: bool = False
    least: float = math.inf  # The least positive factor, or infinity if no term needs rounding.


@cached
def _node_factors(batch: GraphBatch, factor: NodeFactor) -> _NodeFactors:
    """Tabulate the factors by degree where that is possible, since so small a table stays in the cache."""
    xp, values = batch.device.xp, factor(batch)
    table = xp.zeros(batch.max_degree + 1)
    table[batch.degree] = values
    least = float(xp.where(values > 0, values, math.inf).min())
    if not bool((table.take(batch.degree) == values).all()):
        return _NodeFactors(values, least=least)
    falling = bool((xp.diff(table[table > 0]) <= 0).all())
    return _NodeFactors(table, by_degree=True, falling=falling, least=least)
