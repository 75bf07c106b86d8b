"""Ways to come by the pairs that a source might list, a budget's worth at a time."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from gpulink.device import Array
from gpulink.indexes.ties import band
from gpulink.topk.selection import Allowed, Links

Bars = Callable[[Array], Array | None]  # the least score that each of some sources needs, as things now stand

BYTES_PER_PAIR = 256  # scoring a pair, and sifting it

# Work is counted in reads of an adjacency entry, about a nanosecond each on one core.
PAIR_WORK = 60  # for a pair that is scored through arrays


class Candidates(ABC):
    """Tiles are `Links`, with a score if that came for free. One holds all the pairs of its sources."""

    allowed: Allowed
    scores_itself = False

    @abstractmethod
    def work(self, sources: Array) -> Array:
        """Each source's, if none could be skipped."""

    @abstractmethod
    def tiles(self, sources: Array, bars: Bars) -> Iterator[Links]: ...

    def total_work(self, sources: Array) -> float:
        return float(self.work(sources).sum())

    @cached_property
    def ceilings(self) -> Array | None:
        """For each node, a score that none of its pairs exceeds."""
        return None

    @property
    def pairs_per_tile(self) -> int:
        return max(self.allowed.device.memory_budget // BYTES_PER_PAIR, self.allowed.batch.n_nodes)

    def _allowed_tile(self, a: Array, b: Array) -> Links:
        return Links(a, b, ()).take(self.allowed.rows(a, b))


class AllPairs(Candidates):
    def __init__(self, allowed: Allowed, work_per_source: float = 0) -> None:
        self.allowed = allowed
        self._work = work_per_source + PAIR_WORK * float(allowed.n_targets)

    def work(self, sources: Array) -> Array:
        return self.allowed.device.xp.full(sources.size, self._work)

    def tiles(self, sources: Array, bars: Bars) -> Iterator[Links]:
        xp, targets = self.allowed.device.xp, self.allowed.targets
        step = self.pairs_per_tile // max(targets.size, 1)
        for first in range(0, sources.size, step):
            block = sources[first : first + step]
            yield self._allowed_tile(xp.repeat(block, targets.size), xp.tile(targets, block.size))


class ByDegree(Candidates):
    """For a score of the two degrees alone. Targets of one degree tie, so a list takes the first few of the
    best few degrees. M links give at most 2√M degrees, so a table of all their scores has 4M entries.

    `limit` is the length of a list; `ties_by_order` says that no other key breaks this score's ties.
    """

    def __init__(
        self, allowed: Allowed, score: Callable[[Array, Array], Array], limit: int | None, ties_by_order: bool
    ) -> None:
        xp, batch = allowed.device.xp, allowed.batch
        self.allowed, self._ties_by_order = allowed, ties_by_order
        degrees, examples, self._kind = batch.cached(
            ByDegree, lambda: xp.unique(batch.degree, return_index=True, return_inverse=True)
        )
        examples = examples.astype(np.int32)
        table = score(xp.repeat(examples, degrees.size), xp.tile(examples, degrees.size))
        self._table = table.astype(np.float64).reshape(degrees.size, degrees.size)

        def by_kind() -> tuple[Array, Array]:
            targets = allowed.targets.take(xp.argsort(self._kind.take(allowed.targets), kind="stable"))
            return targets, xp.searchsorted(self._kind.take(targets), xp.arange(degrees.size + 1))

        usual = allowed.selection.targets is None
        self._targets, self._start = batch.cached((ByDegree, "targets"), by_kind) if usual else by_kind()
        # Enough targets for a full list even if the source, its neighbours and its exclusions are among them.
        self._needed = degrees.astype(np.int64) + min(limit or batch.n_nodes, batch.n_nodes) + 1
        if allowed.excluded:
            most = xp.zeros(degrees.size, dtype=np.int32)
            xp.maximum.at(most, self._kind, allowed.excluded.degree)
            self._needed += most

    @cached_property
    def ceilings(self) -> Array:
        return self._table.max(axis=1).take(self._kind)

    def work(self, sources: Array) -> Array:
        needed = self._needed.take(self._kind.take(sources))
        return float(PAIR_WORK) * self.allowed.device.xp.minimum(needed, self._targets.size)

    def tiles(self, sources: Array, bars: Bars) -> Iterator[Links]:
        xp = self.allowed.device.xp
        kinds, own = xp.unique(self._kind.take(sources), return_inverse=True)
        least = bars(sources)
        taken = self._taken(kinds, 0 if least is None else float(least.min()))
        templates = self._targets.take(_ranges(xp, xp.tile(self._start[:-1], kinds.size), taken.reshape(-1)))
        lengths = taken.sum(axis=1)
        first, length = (xp.cumsum(lengths) - lengths).take(own), lengths.take(own)
        ends, done, before = xp.cumsum(length), 0, 0
        while done < sources.size:
            block = slice(done, int((ends <= before + self.pairs_per_tile).sum()))
            b = templates.take(_ranges(xp, first[block], length[block]))
            yield self._allowed_tile(xp.repeat(sources[block], length[block]), b)
            done, before = block.stop, before + b.size

    def _taken(self, kinds: Array, least: float) -> Array:
        """For sources of these kinds, how many targets of each kind."""
        xp, sizes = self.allowed.device.xp, self.allowed.device.xp.diff(self._start)
        scores, needed = self._table[kinds], self._needed.take(kinds)[:, None]
        best_first = xp.argsort(-scores, axis=1)
        last = (xp.cumsum(sizes.take(best_first), axis=1) < needed).sum(axis=1, keepdims=True)
        last = xp.take_along_axis(best_first, xp.minimum(last, sizes.size - 1), axis=1)
        floor = band(xp.take_along_axis(scores, last, axis=1))[0]
        wanted = (scores > 0) & (scores >= xp.maximum(floor, least))
        return wanted * (xp.minimum(sizes, needed) if self._ties_by_order else sizes)


def _ranges(xp: Any, first: Array, length: Array) -> Array:
    """first[0], first[0] + 1, ... for length[0] numbers, then likewise for the others."""
    offsets = xp.repeat(first - (xp.cumsum(length) - length), length)
    return offsets + xp.arange(offsets.size)
