"""A second model, for the pairs of a *newcomer*: a node that has features and no link.

Hiding single links leaves hardly a node without any, so the main model knows little about such pairs. This
one learns from folds that hide all the links of some nodes.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpulink.device import Array
from gpulink.evaluation.link_order import cached_arcs
from gpulink.evaluation.random import random_bits, random_uniform, streams, substream
from gpulink.features.joined import N_JOINED, described_nodes
from gpulink.features.nearest import N_NEAREST, alike_nodes
from gpulink.graph.batch import GraphBatch
from gpulink.graph.csr import distinct_pairs
from gpulink.models.stacked.accuracy import accuracy_on, as_report
from gpulink.models.stacked.calibration import fit_odds
from gpulink.models.stacked.examples import N_GROUPS, Examples
from gpulink.models.stacked.fitting import importances, learn
from gpulink.models.stacked.inputs import input_table, inputs_of, row_names
from gpulink.models.stacked.measures import Measures
from gpulink.models.stacked.model import Model
from gpulink.models.stacked.tier import Tier
from gpulink.progress import progress

N_FOLDS = 10
ENOUGH_POSITIVES, MOST_POSITIVES = 3000, 8000
DRAWS_PER_POSITIVE, LEAST_DRAWS = 4, 8000
LEAST_OF_A_CLASS = 2  # Each group of examples needs this many links, and as many unlinked pairs.
# A newcomer would be expected to have as many links as any node. Its scores count this share of them, so
# that newcomers do not crowd the other nodes out of a list of the whole graph.
SHARE_COUNTED = 0.1
SHARED_FACTS = ("nodes", "links", "bipartite", "classifier", "feature_columns")


def fit_newcomers(graph: GraphBatch, main: Model, classifier: str, seed: int) -> Model | None:
    """Return the model of newcomers' pairs, or None if too few nodes have both features and links."""
    device, stream = graph.device, streams(seed, "newcomers")
    tiers = [tier for tier in main.tiers if tier.for_newcomers]
    with progress("fitting newcomers", 2) as bar:
        with bar.step():
            examples = _examples(graph, tiers, stream)
        if examples is None:
            return None
        with bar.step():
            (stack, left_out, split_gains, _), scales = learn(examples, device, classifier, stream)
    slope, shift = fit_odds(left_out, examples)
    inputs, summary = inputs_of(tiers), main.summary()
    facts: dict[str, Any] = {name: summary[name] for name in SHARED_FACTS}
    facts["importances"] = importances(row_names(inputs), split_gains)
    facts |= as_report(1 / N_FOLDS, N_FOLDS, accuracy_on(examples, left_out, inputs, device))
    stack = stack.rescaled(slope, shift + np.log(SHARE_COUNTED))
    return Model(facts, [one.name for one in inputs], scales, stack, tiers)


def _examples(graph: GraphBatch, tiers: Sequence[Tier], stream: np.ndarray) -> Examples | None:
    xp = graph.device.xp
    nodes = xp.flatnonzero(described_nodes(graph) & (graph.degree > 0)).astype(np.int32)
    nodes = nodes.take(xp.argsort(random_bits(stream[0], nodes)))
    if nodes.size < N_FOLDS:
        return None
    per_fold = float(graph.degree.take(nodes).sum()) * graph.n_arcs / graph.n_links / N_FOLDS
    n_folds = min(int(np.ceil(ENOUGH_POSITIVES / per_fold)), N_FOLDS)
    kept_share = min(MOST_POSITIVES / per_fold, 1)
    n_draws = int(max(DRAWS_PER_POSITIVE * kept_share * per_fold, LEAST_DRAWS / n_folds))
    parts = []
    with progress("measuring folds", n_folds, independent=True) as bar:
        for fold in range(n_folds):
            with bar.step():
                hidden = nodes[fold::N_FOLDS]
                parts.append(
                    _of_fold(graph, hidden, fold, tiers, kept_share, n_draws, substream(stream, fold))
                )
    examples = Examples.join(graph.device, parts)
    counts = np.bincount(2 * examples.group + examples.linked, minlength=2 * N_GROUPS)
    return examples if counts.min() >= LEAST_OF_A_CLASS else None


def _of_fold(
    graph: GraphBatch,
    hidden: Array,
    fold: int,
    tiers: Sequence[Tier],
    kept_share: float,
    n_draws: int,
    stream: np.ndarray,
) -> Examples:
    device, xp = graph.device, graph.device.xp
    place = xp.full(graph.n_nodes, -1, dtype=np.int32)
    place[hidden] = xp.arange(hidden.size, dtype=np.int32)
    a, b = cached_arcs(graph)
    touches = xp.maximum(place.take(a), place.take(b)) >= 0
    rest = graph.keep_arcs(~touches)
    kept = xp.flatnonzero(touches & (random_uniform(stream[0], xp.arange(a.size)) < kept_share))
    draws = _Draws(rest, hidden, place >= 0, n_draws)
    drawn = draws.unlinked_in(graph, substream(stream, "draws"))
    a, b = (xp.concatenate([ends.take(kept), more]) for ends, more in zip((a, b), drawn, strict=True))
    table = input_table(Measures(rest, a, b, tiers), inputs_of(tiers), slice(0, a.size))
    # All the pairs of a hidden node are left out by the same learner, which so has never seen that node.
    group = device.to_host(xp.maximum(place.take(a), place.take(b)) + fold) % N_GROUPS
    chance = device.to_host(draws.chance(a, b)) / kept_share
    return Examples(
        table, np.arange(a.size) < kept.size, chance, group.astype(np.int8), np.ones(a.size, bool)
    )


class _Draws:
    """Pairs of a hidden node and another, which is drawn in one of four ways.

    Those are uniformly, by degree, among the hidden node's likest nodes, and among their neighbours.
    """

    def __init__(self, rest: GraphBatch, hidden: Array, is_hidden: Array, n_draws: int) -> None:
        self._rest, self._hidden, self._is_hidden, self._each = rest, hidden, is_hidden, n_draws // 4
        self._alike = alike_nodes(rest).nodes

    def unlinked_in(self, whole: GraphBatch, stream: np.ndarray) -> tuple[Array, Array]:
        rest, xp, side = self._rest, self._rest.device.xp, self._rest.members[0].first_side
        numbers = random_uniform(stream[0], xp.arange(16 * self._each)).reshape(4, 4, -1)

        def below(bound: Array | int, drawn: Array) -> Array:
            return (drawn * bound).astype(np.int32)

        a = self._hidden.take(below(self._hidden.size, numbers[0]))
        # The last entry stands for no node, where there is no link to follow.
        neighbors = xp.concatenate([rest.neighbors, xp.full(1, -1, dtype=np.int32)])
        via = self._alike[a[3], below(N_JOINED, numbers[1, 3])]
        entry = rest.row_start[via] + below(rest.degree[via], numbers[2, 3])
        others = [
            below(rest.n_nodes, numbers[1, 0]),
            neighbors.take(below(rest.neighbors.size, numbers[1, 1])),
            self._alike[a[2], below(N_NEAREST, numbers[1, 2])],
            neighbors.take(xp.where((via >= 0) & (rest.degree[via] > 0), entry, rest.neighbors.size)),
        ]
        a, b = a.reshape(-1), xp.concatenate(others)
        if whole.directed:
            turned = numbers[3].reshape(-1) < 0.5
            a, b = xp.where(turned, b, a), xp.where(turned, a, b)
        found = (a >= 0) & (b >= 0)
        a, b = distinct_pairs(xp, a[found], b[found], ordered=whole.directed)
        possible = ((a < side) != (b < side) if side else a != b) & ~whole.has_arc(a, b)
        return a[possible], b[possible]

    def chance(self, a: Array, b: Array) -> Array:
        """Return each pair's chance of being drawn at least once."""
        expected = (self._of_one_draw(a, b) + self._of_one_draw(b, a)) * (self._each / self._hidden.size)
        return -self._rest.device.xp.expm1(-expected / (1 + self._rest.directed))

    def _of_one_draw(self, node: Array, other: Array) -> Array:
        """Add up over the four ways the chance of drawing `other`, once `node` has been drawn."""
        rest, alike = self._rest, self._alike.take(node, axis=0)
        chance = 1 / rest.n_nodes + rest.degree.take(other) / max(rest.neighbors.size, 1)
        chance += (alike == other[:, None]).any(axis=1) / N_NEAREST
        for rank in range(N_JOINED):
            via = alike[:, rank].clip(0, None)
            leads_there = rest.has_link(via, other) & (alike[:, rank] >= 0)
            chance += leads_there / (N_JOINED * rest.degree.take(via).clip(1, None))
        return chance * self._is_hidden.take(node)
