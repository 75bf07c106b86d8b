"""Training examples: each fold's hidden links and a sample of unlinked pairs, measured without those links.

Nearly all unlinked pairs are easy, so the sample leans towards those that look like links: the ends of
short random walks, and hubs. Each pair's chance of being drawn is known, and learners correct for it.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from gpulink.counts.surroundings import HUB_DEGREE
from gpulink.device import Array
from gpulink.evaluation.link_order import cached_links, link_positions
from gpulink.evaluation.random import random_uniform, substream
from gpulink.graph.batch import GraphBatch
from gpulink.models.stacked.features import features_of, input_table
from gpulink.models.stacked.measures import Measures
from gpulink.progress import progress

N_FOLDS = 20
N_GROUPS = 4  # of folds; each is left out of one learner
MOST_POSITIVES = 40_000
LEAST_DRAWS = 16_000
DRAWS_PER_POSITIVE = 6


class Examples(NamedTuple):
    """On the host."""

    table: np.ndarray  # a row per input, a column per example
    linked: np.ndarray
    # That an unlinked pair like this is drawn, over the chance that a hidden link is.
    chance: np.ndarray
    group: np.ndarray

    def take(self, wanted: np.ndarray) -> Examples:
        return Examples(*(column[..., wanted] for column in self))


def gather_examples(
    graph: GraphBatch, tiers: Collection[str], stream: np.ndarray, most_folds: int = N_FOLDS
) -> Examples:
    """A large graph has links enough in fewer folds, or in part of each."""
    per_fold, wanted = graph.n_links / N_FOLDS, MOST_POSITIVES * most_folds / N_FOLDS
    n_folds = int(np.clip(wanted / per_fold // N_GROUPS * N_GROUPS, N_GROUPS, most_folds))
    folds = Folds(graph, tiers, stream, N_FOLDS, min(per_fold, wanted / n_folds), LEAST_DRAWS / N_FOLDS)
    parts = []
    with progress("measuring folds", n_folds) as bar:
        for fold in range(n_folds):
            with bar.step():
                parts.append(folds.examples(fold)[1])
    return Examples(*(np.concatenate(columns, axis=-1) for columns in zip(*parts, strict=True)))


class Folds:
    """A graph's links dealt into folds, each of which gives about `n_positives` of its own as examples."""

    def __init__(
        self,
        graph: GraphBatch,
        tiers: Collection[str],
        stream: np.ndarray,
        n_folds: int,
        n_positives: float,
        least_draws: float,
    ) -> None:
        self._graph, self._tiers, self._stream, self._n_folds = graph, tiers, stream, n_folds
        self._kept_share = n_positives * n_folds / graph.n_links
        self._n_draws = int(max(least_draws, DRAWS_PER_POSITIVE * n_positives))
        self._position = link_positions(graph, stream, keep_connected=False)[0]

    def examples(self, fold: int) -> tuple[GraphBatch, Examples]:
        """The graph without this fold's links, and the examples as measured on it."""
        graph, tiers, xp = self._graph, self._tiers, self._graph.device.xp
        hidden = self._position % self._n_folds == fold
        kept = xp.flatnonzero(hidden & (self._position < self._kept_share * graph.n_links))
        rest = graph.keep_links(~hidden)
        draws = _Draws(rest, self._n_draws, "three links" in tiers, substream(self._stream, fold))
        a, b = (
            xp.concatenate([linked[kept], unlinked])
            for linked, unlinked in zip(cached_links(graph), draws.unlinked_in(graph), strict=True)
        )
        measures = Measures(rest, a, b, tiers)
        table = graph.device.to_host(input_table(measures, features_of(tiers), slice(0, a.size)))
        linked, chance = np.arange(a.size) < kept.size, draws.chance(measures) / self._kept_share
        return rest, Examples(table, linked, chance, np.full(a.size, fold % N_GROUPS))


class _Draws:
    """Pairs drawn with replacement: uniformly, by degree, and by walks of two and of three steps."""

    def __init__(self, graph: GraphBatch, n_draws: int, three_steps: bool, stream: np.ndarray) -> None:
        self._graph, self._n_used = graph, 0
        self._first_side = graph.members[0].first_side
        # Walks often end on a link or where they began, so they get more than their share.
        self._uniform, self._by_degree = n_draws // 3, n_draws // 6
        self._two_step = 0 if self._first_side else n_draws // 3
        self._three_step = (n_draws // 3 + n_draws // 3 - self._two_step) * three_steps
        n_numbers = 2 * (self._uniform + self._by_degree) + 3 * self._two_step + 4 * self._three_step
        self._numbers = random_uniform(stream[0], graph.device.xp.arange(n_numbers))

    def unlinked_in(self, whole: GraphBatch) -> tuple[Array, Array]:
        """The distinct pairs drawn that `whole` could gain."""
        graph, xp, side = self._graph, self._graph.device.xp, self._first_side
        pairs = [
            (
                self._below(side or graph.n_nodes, self._uniform),
                side + self._below(graph.n_nodes - side, self._uniform),
            ),
            (self._link_end(self._by_degree), self._link_end(self._by_degree)),
        ]
        for length, count in ((2, self._two_step), (3, self._three_step)):
            walk = [self._link_end(count)]
            for _ in range(length):
                step = self._below(graph.degree[walk[-1]], count)
                walk.append(graph.neighbors[graph.row_start[walk[-1]] + step])
            # The chance of a longer walk is measured only where its first step is to no hub.
            measured = xp.flatnonzero((graph.degree[walk[1]] < HUB_DEGREE) | (length == 2))
            pairs.append((walk[0][measured], walk[-1][measured]))
        a, b = (xp.concatenate(ends) for ends in zip(*pairs, strict=True))
        distinct = xp.unique(xp.minimum(a, b).astype(np.int64) << 32 | xp.maximum(a, b))
        a, b = (distinct >> 32).astype(np.int32), distinct.astype(np.int32)
        possible = ((a < side) & (b >= side) if side else a != b) & ~whole.has_link(a, b)
        return a[possible], b[possible]

    def chance(self, measures: Measures) -> np.ndarray:
        """Of each measured pair being drawn at least once, either way round."""
        graph, side = self._graph, self._first_side
        n, m = graph.n_nodes, graph.n_links

        def on_host(values: Array) -> np.ndarray:
            return np.asarray(graph.device.to_host(values), dtype=np.float64)

        expected = self._uniform / (side * (n - side) if side else n * n / 2)
        expected += self._by_degree * on_host(measures.of_pair["PA"]) / (2 * m * m)
        expected += self._two_step * on_host(measures.of_pair["RA"]) / m
        if self._three_step:
            expected += self._three_step * on_host(measures.of_end["flow"]).mean(axis=0) / m
        return -np.expm1(-expected)

    def _link_end(self, count: int) -> Array:
        return self._graph.neighbors[self._below(2 * self._graph.n_links, count)]

    def _below(self, bound: Array | int, count: int) -> Array:
        self._n_used += count
        return (self._numbers[self._n_used - count : self._n_used] * bound).astype(np.int32)
