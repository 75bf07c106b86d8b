"""Training examples: each fold's hidden links and a sample of unlinked pairs, measured without those links.

The sample leans towards pairs that look like links. Learners correct for each one's chance of being drawn.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpulink.device import Array, Device
from gpulink.evaluation.link_order import cached_arcs, link_positions
from gpulink.evaluation.random import substream
from gpulink.evaluation.weighted_sample import PairDraws
from gpulink.graph.batch import GraphBatch
from gpulink.models.stacked.inputs import input_table, inputs_of
from gpulink.models.stacked.measures import Measures
from gpulink.models.stacked.tier import Tier
from gpulink.progress import progress

N_FOLDS = 20
N_GROUPS = 4  # The folds are dealt into groups, and each learner leaves out one group.
MOST_POSITIVES = 40_000
SOLVED_SHARE = 0.4  # This share of those is taken where each fold needs several matrix inverses.
LEAST_DRAWS = 16_000
DRAWS_PER_POSITIVE = 6


class Examples(NamedTuple):
    """Labelled pairs. The table of their inputs is on the graph's device, and the rest is on the host."""

    table: Array  # a row per input, a column per example
    linked: np.ndarray
    # The chance that an unlinked pair like this one is drawn, divided by the chance that a hidden link is.
    chance: np.ndarray
    fold: np.ndarray  # With time there are no folds, and this is the group.
    ends_have_links: np.ndarray  # in the whole graph
    forecast: bool = False  # Whether the links formed after a cut in time, and were not hidden at random.

    @property
    def group(self) -> np.ndarray:
        return self.fold % N_GROUPS

    @property
    def n_folds(self) -> int:
        return int(self.fold[-1]) + 1

    @staticmethod
    def join(device: Device, parts: Sequence[Examples]) -> Examples:
        tables, *columns, _ = zip(*parts, strict=True)
        table, (linked, chance, fold, have_links) = (
            device.xp.concatenate(tables, axis=1),
            map(np.concatenate, columns),
        )
        return Examples(table, linked, chance, fold, have_links, parts[0].forecast)

    def take(self, device: Device, chosen: np.ndarray) -> Examples:
        columns = {
            name: getattr(self, name)[chosen] for name in ("linked", "chance", "fold", "ends_have_links")
        }
        return self._replace(table=self.table.take(device.asarray(chosen), axis=1), **columns)


def gather_examples(
    graph: GraphBatch, tiers: Sequence[Tier], stream: np.ndarray, most_folds: int = N_FOLDS
) -> Examples:
    """Return the examples of up to `most_folds` folds. A large graph needs fewer, or only part of each."""
    most = MOST_POSITIVES * (SOLVED_SHARE if _has(tiers, "solved") else 1)
    per_fold, wanted = graph.n_arcs / N_FOLDS, most * most_folds / N_FOLDS
    n_folds = int(np.clip(wanted / per_fold // N_GROUPS * N_GROUPS, N_GROUPS, most_folds))
    folds = Folds(graph, tiers, stream, N_FOLDS, min(per_fold, wanted / n_folds), LEAST_DRAWS / N_FOLDS)
    parts = []
    with progress("measuring folds", n_folds, independent=True) as bar:
        for fold in range(n_folds):
            with bar.step():
                parts.append(folds.examples(fold)[1])
    return Examples.join(graph.device, parts)


def sample_unlinked(
    graph: GraphBatch, tiers: Sequence[Tier], stream: np.ndarray, kind: type[PairDraws] = PairDraws
) -> tuple[Array, np.ndarray]:
    """Sample the unlinked pairs of nodes that have links, with nothing hidden.

    Return their table of inputs, and the number of pairs that each one stands for.
    """
    n_draws = max(LEAST_DRAWS, min(DRAWS_PER_POSITIVE * graph.n_arcs, MOST_POSITIVES))
    draws = kind(graph, n_draws, walks_three_steps(tiers), stream)
    a, b = draws.unlinked_in(graph)
    table, chance = inputs_and_chances(graph, a, b, tiers, draws)
    return table, graph.device.to_host(_have_links(graph, a, b)) / chance


def _has(tiers: Sequence[Tier], name: str) -> bool:
    return any(tier.name == name for tier in tiers)


def walks_three_steps(tiers: Sequence[Tier]) -> bool:
    """Return whether the tiers measure the chance that a walk of three steps draws a pair."""
    return _has(tiers, "three links")


def _have_links(graph: GraphBatch, a: Array, b: Array) -> Array:
    return (graph.degree[a] > 0) & (graph.degree[b] > 0)


def inputs_and_chances(
    graph: GraphBatch, a: Array, b: Array, tiers: Sequence[Tier], draws: PairDraws
) -> tuple[Array, np.ndarray]:
    """Return the pairs' table of inputs and, on the host, each one's chance of being drawn."""
    measures = Measures(graph, a, b, tiers)
    table = input_table(measures, inputs_of(tiers), slice(0, a.size))
    chance = draws.chance(a, b, measures.of_pair["PA"], measures.of_pair["RA"], measures.of_end.get("flow"))
    return table, graph.device.to_host(chance)


class Folds:
    """A graph's links dealt into folds, each of which gives about `n_positives` links as examples."""

    def __init__(
        self,
        graph: GraphBatch,
        tiers: Sequence[Tier],
        stream: np.ndarray,
        n_folds: int,
        n_positives: float,
        least_draws: float,
    ) -> None:
        self._graph, self._tiers, self._stream, self._n_folds = graph, tiers, stream, n_folds
        self._kept_share = n_positives * n_folds / graph.n_arcs
        self._n_draws = int(max(least_draws, DRAWS_PER_POSITIVE * n_positives))
        self._position = link_positions(graph, stream, keep_connected=False)[0]

    def examples(self, fold: int) -> tuple[GraphBatch, Examples]:
        """Return the graph without this fold's links, and the examples as measured on it."""
        graph, tiers, xp = self._graph, self._tiers, self._graph.device.xp
        hidden = self._position % self._n_folds == fold
        kept = xp.flatnonzero(hidden & (self._position < self._kept_share * graph.n_arcs))
        rest = graph.keep_arcs(~hidden)
        draws = PairDraws(rest, self._n_draws, walks_three_steps(tiers), substream(self._stream, fold))
        a, b = draws.unlinked_in(graph)
        a, b = (
            xp.concatenate([linked[kept], unlinked])
            for linked, unlinked in zip(cached_arcs(graph), (a, b), strict=True)
        )
        table, chance = inputs_and_chances(rest, a, b, tiers, draws)
        linked, chance = np.arange(a.size) < kept.size, chance / self._kept_share
        ends_have_links = graph.device.to_host(_have_links(graph, a, b))
        return rest, Examples(table, linked, chance, np.full(a.size, fold, np.int8), ends_have_links)
