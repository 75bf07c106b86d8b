"""Ways to generate the pairs that a source might list, in tiles that fit the memory budget."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from gpulink.caching import cached
from gpulink.counts.nodes import two_step_volume
from gpulink.device import Array, Rows
from gpulink.device.segments import ranges
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.ties import band
from gpulink.topk.score_counts import NO_COUNTS, ScoreCounts
from gpulink.topk.selection import Allowed, Links

# Gives the least score that a pair of each of these sources needs at present, or None if any will do.
Thresholds = Callable[[Array], Array | None]

BYTES_PER_PAIR = 256  # The memory that it takes to score a pair and compare it with its threshold.

# Work is counted in reads of an adjacency entry, about a nanosecond each on one core.
PAIR_WORK = 60  # The work of scoring one pair with array operations.


class Candidates(ABC):
    """A tile is a `Links` with all the candidates of some sources. It has scores if finding them gave any."""

    allowed: Allowed
    kernel_scores = False  # Whether the top-k kernels compute the scores, so no pair is scored by itself.
    # The kernels may add a pair's score to these counts, in place of putting the pair in a tile.
    # That needs `kernel_scores`, and no limit or threshold.
    counted: ScoreCounts = NO_COUNTS
    ceilings_bound_targets = True  # Whether a target's ceiling bounds a pair too, and not only its source's.
    sources_together = 1  # A thread does this many sources in the time of one.

    @abstractmethod
    def work(self, sources: Array) -> Array:
        """Return each source's work if none of it could be skipped."""

    @abstractmethod
    def tiles(self, sources: Array, thresholds: Thresholds) -> Iterator[Links]: ...

    def work_left(self, sources: Array, thresholds: Thresholds) -> Array:
        """Return each source's work, less what the thresholds are sure to save."""
        return self.work(sources)

    def total_work(self, sources: Array) -> float:
        return float(self.work(sources).sum())

    @cached_property
    def ceilings(self) -> Array | None:
        """For each node, a score that none of its pairs exceeds."""
        return None

    def floor(self, sources: Array) -> float:
        """Return a score that a whole list of these sources' pairs reaches, or 0 if none is quick to find."""
        return 0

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

    def tiles(self, sources: Array, thresholds: Thresholds) -> Iterator[Links]:
        xp, targets = self.allowed.device.xp, self.allowed.targets
        step = self.pairs_per_tile // max(targets.size, 1)
        for first in range(0, sources.size, step):
            block = sources[first : first + step]
            yield self._allowed_tile(xp.repeat(block, targets.size), xp.tile(targets, block.size))


class ReversedArcs(Candidates):
    """The allowed pairs that are linked: on a directed graph, the reverses of its one-way arcs.

    `reach` is that of the score, which tells how much it takes to score one pair.
    """

    def __init__(self, allowed: Allowed, reach: int = 1) -> None:
        self.allowed, self._reach = allowed, reach

    def work(self, sources: Array) -> Array:
        batch = self.allowed.batch
        n_pairs = batch.degree.take(sources) - batch.device.xp.diff(batch.out.start).take(sources)
        work = n_pairs * (float(PAIR_WORK) + batch.degree.take(sources) * (self._reach > 1)) + 1
        # A source's pairs share its paths of two links.
        return work + two_step_volume(batch).take(sources) * (n_pairs > 0) if self._reach > 2 else work

    def tiles(self, sources: Array, thresholds: Thresholds) -> Iterator[Links]:
        batch, xp = self.allowed.batch, self.allowed.device.xp
        for part in slices_up_to(xp, batch.degree.take(sources), self.pairs_per_tile):
            b, lengths = rows_of(xp, batch.into, sources[part])
            yield self._allowed_tile(xp.repeat(sources[part], lengths), b)


class ByDegree(Candidates):
    """The candidates of a score that depends on the two degrees alone.

    The nodes of one degree form a class. Targets of one class tie, so a list takes the first few of the best
    few classes. M links give at most 2√M classes, so a table of all their scores has at most 4M entries.

    `limit` is the length of a list. `ties_by_order` says that no other key breaks this score's ties.
    """

    def __init__(
        self, allowed: Allowed, score: Callable[[Array, Array], Array], limit: int | None, ties_by_order: bool
    ) -> None:
        xp, batch = allowed.device.xp, allowed.batch
        self.allowed, self._ties_by_order = allowed, ties_by_order
        degrees, examples, self._class_of = degree_classes(batch)
        table = score(xp.repeat(examples, degrees.size), xp.tile(examples, degrees.size))
        self._table = table.astype(np.float64).reshape(degrees.size, degrees.size)
        if allowed.selection.targets is None:
            self._targets, self._start = _side_by_class(batch, *allowed.target_side)
        else:
            self._targets, self._start = _by_class(batch, allowed.targets)
        # So many targets fill a list even if the source, its neighbours and its exclusions are among them.
        self._needed = degrees.astype(np.int64) + min(limit or batch.n_nodes, batch.n_nodes) + 1
        if allowed.excluded:
            most = xp.zeros(degrees.size, dtype=np.int32)
            xp.maximum.at(most, self._class_of, allowed.excluded.degree)
            self._needed += most

    @cached_property
    def ceilings(self) -> Array:
        return self._table.max(axis=1).take(self._class_of)

    def work(self, sources: Array) -> Array:
        needed = self._needed.take(self._class_of.take(sources))
        return float(PAIR_WORK) * self.allowed.device.xp.minimum(needed, self._targets.size)

    def work_left(self, sources: Array, thresholds: Thresholds) -> Array:
        # A hub keeps its neighbours' ceilings high, so they are never dropped, even if no target is left.
        if sources.size == 0 or (least := thresholds(sources)) is None:
            return self.work(sources)
        classes = self.allowed.device.xp.arange(self._table.shape[0])
        taken = self._taken(classes, float(least.min())).sum(axis=1).take(self._class_of.take(sources))
        return self.allowed.device.xp.minimum(float(PAIR_WORK) * (taken + 1), self.work(sources))

    def tiles(self, sources: Array, thresholds: Thresholds) -> Iterator[Links]:
        xp = self.allowed.device.xp
        classes, own = xp.unique(self._class_of.take(sources), return_inverse=True)
        least = thresholds(sources)
        taken = self._taken(classes, 0 if least is None else float(least.min()))
        # All sources of one class have the same targets, so list those once for each class.
        class_targets = self._targets.take(
            ranges(xp, xp.tile(self._start[:-1], classes.size), taken.reshape(-1))
        )
        lengths = taken.sum(axis=1)
        first, length = (xp.cumsum(lengths) - lengths).take(own), lengths.take(own)
        for block in slices_up_to(xp, length, self.pairs_per_tile):
            b = class_targets.take(ranges(xp, first[block], length[block]))
            yield self._allowed_tile(xp.repeat(sources[block], length[block]), b)

    def _taken(self, classes: Array, least: float) -> Array:
        """Return how many targets of each class a source of each of these classes needs."""
        xp, sizes = self.allowed.device.xp, self.allowed.device.xp.diff(self._start)
        scores, needed = self._table[classes], self._needed.take(classes)[:, None]
        best_first = xp.argsort(-scores, axis=1)
        last = (xp.cumsum(sizes.take(best_first), axis=1) < needed).sum(axis=1, keepdims=True)
        last = xp.take_along_axis(best_first, xp.minimum(last, sizes.size - 1), axis=1)
        floor = band(xp.take_along_axis(scores, last, axis=1))[0]
        wanted = (scores > 0) & (scores >= xp.maximum(floor, least))
        return wanted * (xp.minimum(sizes, needed) if self._ties_by_order else sizes)


@cached
def degree_classes(batch: GraphBatch) -> tuple[Array, Array, Array]:
    """Return the distinct degrees, a node of each, and each node's position among them."""
    degrees, examples, class_of = batch.device.xp.unique(batch.degree, return_index=True, return_inverse=True)
    return degrees, examples.astype(np.int32), class_of


def _by_class(batch: GraphBatch, nodes: Array) -> tuple[Array, Array]:
    """Return the nodes sorted by degree, and where each class starts among them."""
    xp = batch.device.xp
    degrees, _, class_of = degree_classes(batch)
    nodes = nodes.take(xp.argsort(class_of.take(nodes), kind="stable"))
    return nodes, xp.searchsorted(class_of.take(nodes), xp.arange(degrees.size + 1))


@cached
def _side_by_class(batch: GraphBatch, first: int, stop: int) -> tuple[Array, Array]:
    return _by_class(batch, batch.device.xp.arange(first, stop, dtype=np.int32))


def slices_up_to(xp: Any, sizes: Array, most: float) -> Iterator[slice]:
    """Cut the items into runs whose sizes add up to at most `most`. A larger item is a run by itself."""
    ends, done = xp.cumsum(sizes), 0
    while done < sizes.size:
        limit = ends[done : done + 1] - sizes[done] + int(most)
        stop = max(int(xp.searchsorted(ends, limit, side="right")[0]), done + 1)
        yield slice(done, stop)
        done = stop


def rows_of(xp: Any, rows: Rows, nodes: Array) -> tuple[Array, Array]:
    """Return the neighbours in these nodes' rows, one row after another, and the rows' lengths."""
    first = rows.start.take(nodes)
    lengths = rows.start.take(nodes + 1) - first
    return rows.neighbors.take(ranges(xp, first, lengths)), lengths
