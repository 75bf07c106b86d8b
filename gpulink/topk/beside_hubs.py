"""Lists by sums over walks of up to 3 links, without reading a hub's row for each node near it.

Every neighbour of a hub reaches all the others, so their whole rows take time quadratic in its degree. Call
the nodes that are linked to the same hubs a class. The score of a pair (a, b) has three parts:

    the walks whose first inner node is a hub,   which depend only on a's class and on b;
    the walks a-u-h-b where only h is a hub,     which depend only on a and on b's class;
    the walks that pass through no hub,          which reach few targets.

So the sources of one class all rank the targets of another class alike, but for the third part. A list needs
only the head of each such ranking, and the targets that the third part reaches.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpulink.counts.nodes import float_degree, neighbor_sums
from gpulink.device import Array
from gpulink.device.segments import ranges
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.bounds import Bounds
from gpulink.indexes.ties import TOLERANCE, band
from gpulink.topk.candidates import PAIR_WORK, Thresholds, slices_up_to
from gpulink.topk.order import places_in_node_order
from gpulink.topk.path_sums import no_thresholds
from gpulink.topk.rows import WholeRows
from gpulink.topk.selection import Allowed, Links, Selection
from gpulink.topk.shortlist import shortlist_for

MOST_CLASSES = 256
BYTES_PER_CLASS_AND_NODE = 16  # Each class keeps one score for each node, and so does each hub.
MOST_KNOWN = 128  # A source with more links and exclusions than this would need too long a head.
CLASS_WORK = 10  # The work of finding how many targets a source needs from one class.


class _Classes(NamedTuple):
    hubs: list[int]
    of_node: Array
    of_hub: list[Array]  # For each hub, the classes that are linked to it.
    size: int  # The number of classes.


class _Ranking(NamedTuple):
    """The first part of the scores, for the sources of one class."""

    scores: Array  # For each node.
    heads: Links  # The best targets of each class in order, with their class in place of a source.
    start: Array  # Where each class's head starts, and then their total length.


class _AvoidingHubs(WholeRows):
    """Whole rows of the walks through no hub. `factors` is 0 for the hubs."""

    def __init__(self, rows: WholeRows, factors: Array) -> None:
        walk_sum = replace(rows.sum, factor=lambda _: factors, is_count=False)
        super().__init__(rows.allowed, Bounds(3, walk_sum=walk_sum), None, False)

    @cached_property
    def walks(self) -> list[Array]:
        batch, passable = self.allowed.batch, self.factors > 0
        two = neighbor_sums(batch, passable * float_degree(batch))
        return [two, neighbor_sums(batch, passable * two)]


class BesideHubs(WholeRows):
    """Takes the sources by class where that is quicker than their whole rows. Ties must go by node order."""

    def __init__(self, allowed: Allowed, bounds: Bounds, limit: int) -> None:
        super().__init__(allowed, bounds, limit, ties_by_order=True)
        self._length = min(limit, allowed.batch.n_nodes)
        self._rankings: dict[int, _Ranking] = {}

    @staticmethod
    def applies(batch: GraphBatch, bounds: Bounds) -> bool:
        walk_sum = bounds.walk_sum
        splits = walk_sum and walk_sum.longest == 3 and not walk_sum.ends and not walk_sum.shortest_only
        return bool(splits) and batch.max_degree >= batch.device.tuning.rows.least_hub_degree

    def work(self, sources: Array) -> Array:
        whole = super().work(sources)
        if self._by_class is None:
            return whole
        return self.allowed.device.xp.where(self._by_class.take(sources), self._split_work(sources), whole)

    def tiles(self, sources: Array, thresholds: Thresholds) -> Iterator[Links]:
        xp, by_class = self.allowed.device.xp, self._by_class
        yield from super().tiles(
            sources if by_class is None else sources[~by_class.take(sources)], thresholds
        )
        if by_class is None:
            return
        sources = xp.sort(sources[by_class.take(sources)])
        own = self._classes.of_node.take(sources)
        for number in self.allowed.device.to_host(xp.unique(own)).tolist():
            alike = sources[own == number]
            pairs = self._local.row_lengths(alike) + self._classes.size * self._needed(alike)
            for block in slices_up_to(xp, pairs, self.pairs_per_tile):
                yield self._tile(alike[block], self._ranking(number), thresholds(alike[block]))

    @cached_property
    def _by_class(self) -> Array | None:
        """A mask of the nodes to take by class, or None if the job is too small to repay that."""
        batch, xp, sources = self.allowed.batch, self.allowed.device.xp, self.allowed.sources
        tuning = batch.device.tuning.rows
        whole, ranking_work = super().work(sources), tuning.ranking_work * (batch.n_links + batch.n_nodes)
        if float(whole.sum()) <= 4 * ranking_work * int((batch.degree >= tuning.least_hub_degree).sum()):
            return None
        saved = whole - tuning.split_work * self._split_work(sources)
        pays = (saved > 0) & (self._needed(sources) <= self._length + MOST_KNOWN)
        own = self._classes.of_node.take(sources)
        pays &= xp.bincount(own, weights=saved * pays).take(own) > ranking_work
        by_class = xp.zeros(batch.n_nodes, dtype=np.bool_)
        by_class[sources] = pays
        return by_class

    def _split_work(self, sources: Array) -> Array:
        pairs = self._local.row_lengths(sources) + self._needed(sources)
        return self._local.work(sources) + PAIR_WORK * pairs + CLASS_WORK * self._classes.size

    def _needed(self, sources: Array) -> Array:
        """Return how many targets fill a list even if they include the source and its known links."""
        graphs = filter(None, (self.allowed.batch, self.allowed.excluded))
        return sum(graph.degree.take(sources).astype(np.int64) for graph in graphs) + self._length + 1

    @cached_property
    def _classes(self) -> _Classes:
        """Split the nodes by one hub after another, the greatest first, while the classes stay few."""
        batch, device, xp = self.allowed.batch, self.allowed.device, self.allowed.device.xp
        most = min(MOST_CLASSES, device.memory_budget // (BYTES_PER_CLASS_AND_NODE * batch.n_nodes))
        hubs = xp.flatnonzero(batch.degree >= device.tuning.rows.least_hub_degree)
        hubs = hubs.take(xp.argsort(-batch.degree.take(hubs), kind="stable"))[:most]
        of_node, count, taken = xp.zeros(batch.n_nodes, dtype=np.int32), 1, []
        for hub in device.to_host(hubs).tolist():
            split = 2 * of_node
            split[_neighbors_of(batch, hub)] += 1
            numbers = xp.cumsum(xp.bincount(split) > 0, dtype=np.int32)
            if int(numbers[-1]) > most:
                break
            of_node, count = numbers.take(split) - 1, int(numbers[-1])
            taken.append(hub)
        of_hub = [xp.unique(of_node.take(_neighbors_of(batch, hub))) for hub in taken]
        return _Classes(taken, of_node, of_hub, count)

    @cached_property
    def _local(self) -> _AvoidingHubs:
        factors = self.factors.copy()
        factors[self.allowed.device.asarray(self._classes.hubs, np.int64)] = 0
        return _AvoidingHubs(self, factors)

    def _terms_around(self, hubs: list[int]) -> Array:
        """Return for each node the sum of the factors of those of these hubs that it is linked to."""
        batch = self.allowed.batch
        terms = batch.device.xp.zeros(batch.n_nodes)
        for hub in hubs:
            terms[_neighbors_of(batch, hub)] += self.factors[hub]
        return terms

    @cached_property
    def _walks_to_hub(self) -> list[Array]:
        """For each hub, the second part of each source's score with a target that is linked to that hub."""
        batch, weighted = self.allowed.batch, self.sum.weights[1] * self._local.factors
        return [
            neighbor_sums(batch, weighted * self._terms_around([hub]), same_bits=True)
            for hub in self._classes.hubs
        ]

    @cached_property
    def _targets_by_class(self) -> Array:
        targets = self.allowed.targets
        return targets.take(
            self.allowed.device.xp.argsort(self._classes.of_node.take(targets), kind="stable")
        )

    def _ranking(self, number: int) -> _Ranking:
        if number not in self._rankings:
            batch, device, classes = self.allowed.batch, self.allowed.device, self._classes
            linked = zip(classes.hubs, classes.of_hub, strict=True)
            two = self._terms_around([hub for hub, of_hub in linked if bool((of_hub == number).any())])
            three = neighbor_sums(batch, self.factors * two, same_bits=True)
            scores = self.sum.weights[0] * two + self.sum.weights[1] * three
            targets = self._targets_by_class
            links = Links(classes.of_node.take(targets), targets, (scores.take(targets),))
            shortlist = shortlist_for(device, Selection(per_node=self._length + MOST_KNOWN), [TOLERANCE])
            shortlist.add(links.take(shortlist.sift(links.a, links.b, links.score)))
            heads = shortlist.final()
            start = device.xp.searchsorted(heads.a, device.xp.arange(classes.size + 1))
            self._rankings[number] = _Ranking(scores, heads, start)
        return self._rankings[number]

    def _tile(self, sources: Array, ranking: _Ranking, least: Array | None) -> Links:
        """Return the candidates of some ascending sources of one class."""
        device, xp, classes = self.allowed.device, self.allowed.device.xp, self._classes
        second = xp.zeros((classes.size, sources.size))
        for of_hub, walks in zip(classes.of_hub, self._walks_to_hub, strict=True):
            second[of_hub] += walks.take(sources)
        from_heads, least = self._from_heads(sources, ranking, second, least)

        local = Links.join(device, list(self._local.tiles(sources, no_thresholds)), 1)
        column = xp.searchsorted(sources, local.a)
        cell = classes.of_node.take(local.b).astype(np.int64) * sources.size + column
        scores = ranking.scores.take(local.b) + second.reshape(-1).take(cell) + local.score
        local = Links(local.a, local.b, (scores,)).take(xp.flatnonzero(scores >= least.take(column)))

        # A pair that is in both keeps its whole score, which comes first.
        both = Links.join(device, [local, from_heads], 1)
        _, first = xp.unique(places_in_node_order(both), return_index=True)
        return self.with_score_type(both.take(first))

    def _from_heads(
        self, sources: Array, ranking: _Ranking, second: Array, least: Array | None
    ) -> tuple[Links, Array]:
        """Return the pairs that the first two parts could list, and each source's threshold."""
        xp, heads, needed = self.allowed.device.xp, ranking.heads, self._needed(sources)
        present = xp.flatnonzero(xp.diff(ranking.start))
        first, sizes = ranking.start.take(present), xp.diff(ranking.start).take(present)
        second, taken = second[present], xp.minimum(sizes[:, None], needed)
        # Any head that fills a list by itself sets a threshold for the others.
        last_scores = (heads.score.take(first[:, None] + taken - 1) + second) * (taken == needed)
        floors = xp.maximum(band(last_scores.max(axis=0))[0], np.finfo(float).tiny)
        floors = floors if least is None else xp.maximum(floors, least)

        cell = xp.flatnonzero((heads.score.take(first)[:, None] + second >= band(floors)[0]).reshape(-1))
        length = taken.reshape(-1).take(cell)
        place = ranges(xp, first.take(cell // sources.size), length)
        column = xp.repeat(cell % sources.size, length)
        scores = heads.score.take(place) + xp.repeat(second.reshape(-1).take(cell), length)
        links = Links(sources.take(column), heads.b.take(place), (scores,))
        links = links.take(xp.flatnonzero(scores >= floors.take(column)))
        return links.take(self.allowed.rows(links.a, links.b)), floors


def _neighbors_of(batch: GraphBatch, node: int) -> Array:
    return batch.neighbors[int(batch.row_start[node]) : int(batch.row_start[node + 1])]
