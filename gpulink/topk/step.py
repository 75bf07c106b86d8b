"""What the top-k kernels sum: one more link on the paths from some sources.

    S[a, b] = sum over u of combine(L[a, u], R[u, b]) * factor[u]

For a plain index, L and R are both the graph. Weights and decays are their values, and direction is their
choice. For paths of more than two links, L is the result of the step before.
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
from gpulink.counts.steps import Combine
from gpulink.device import Array, Device
from gpulink.device.rows import Rows
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.spec import Divisor
from gpulink.topk.hubs import Hubs
from gpulink.topk.selection import Allowed, Links

COMBINES = ("product", "sum", "min")  # RowTerms::Combine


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
    """The paths that a step extends: some sources, and their rows of L."""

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


class NodeFactors(NamedTuple):
    values: Array = None
    by_degree: bool = False
    falling: bool = False
    least: float = math.inf  # The least positive factor, or infinity if no term needs rounding.


class StepRows(NamedTuple):
    """The matrices and factors of a step."""

    first: Rows  # L, where the paths have one link so far.
    last: Rows  # R. If it has values, so has L, and the sums are floats.
    factors: NodeFactors
    least_term: float  # No term that needs rounding is smaller.
    sizes: tuple[Array | None, Array | None] = (None, None)  # A divisor takes these in place of the degrees.
    # The last three are for links with values.
    greatest: Array | None = None  # The greatest value in each row of R.
    combine: Combine = "product"
    least_sum: float = 0  # A lower sum counts as 0.


class Step(NamedTuple):
    batch: GraphBatch
    factor: NodeFactor | None  # None gives every node a factor of 1.
    hubs: Hubs
    filter: TargetFilter
    uses_via_sums: bool  # Otherwise each entry of L counts as 1.
    precise: bool  # Whether a list fails unless its sums are within the tie tolerance.
    rows: StepRows | None = None  # These take the place of the graph's pattern and of `factor`.
    known: Rows | None = None  # The source's neighbours that `filter` means, if not those of the pattern.
    divisor: Divisor | None = None  # With one, `sums_above` compares and lists ratios in place of counts.

    def kernel_argument(self, via: SumLists | None) -> SimpleNamespace:
        """Return the kernels' PathStep."""
        rows, pattern = self.rows, self.batch.pattern
        if rows is None:
            factors = NodeFactors() if self.factor is None else _node_factors(self.batch, self.factor)
            rows = StepRows(pattern, pattern, factors, factors.least ** (2 if via else 1))
        return SimpleNamespace(
            graph=rows.last,
            first=rows.first,
            known=self.known or pattern,
            is_undirected=self.rows is None,
            values=SimpleNamespace(
                greatest=rows.greatest, combine=COMBINES.index(rows.combine), least_sum=rows.least_sum
            ),
            n_nodes=self.batch.n_nodes,
            max_degree=self.batch.max_degree,
            via=via if via is None or self.uses_via_sums else via._replace(sums=None),
            factors=rows.factors,
            least_term=rows.least_term if self.precise else math.inf,
            hubs=self.hubs,
            filter=self.filter,
            divisor=self.divisor or Divisor(),
            source_sizes=rows.sizes[0],
            target_sizes=rows.sizes[1],
        )

    @property
    def has_values(self) -> bool:
        return self.rows is not None and self.rows.last.values is not None


def rounding_error(batch: GraphBatch, factor: NodeFactor, reach: int) -> float:
    """Return a bound on the relative error of sums that need not be precise.

    A term is rounded to a unit that suits the greatest total, which harms the least term most.
    """
    factors = _node_factors(batch, factor)
    spread = batch.max_degree * float(factors.values.max()) / factors.least
    return min(2.0**-60 * spread ** (reach - 1) + 1e-13, 1)


@cached
def _node_factors(batch: GraphBatch, factor: NodeFactor) -> NodeFactors:
    return tabulated(batch, factor(batch), batch.degree)


def tabulated(batch: GraphBatch, values: Array, degrees: Array) -> NodeFactors:
    """Tabulate the factors by degree where that is possible, since so small a table stays in the cache."""
    xp = batch.device.xp
    table = xp.zeros(batch.max_degree + 1)
    table[degrees] = values
    least = float(xp.where(values > 0, values, math.inf).min())
    if not bool((table.take(degrees) == values).all()):
        return NodeFactors(values, least=least)
    falling = bool((xp.diff(table[table > 0]) <= 0).all())
    return NodeFactors(table, by_degree=True, falling=falling, least=least)
