"""Turns a scorer's columns into one score per ranking: an index, a sub-ranking or a classifier's score."""

from __future__ import annotations

from collections.abc import Callable
from itertools import groupby, islice
from typing import Any, NamedTuple

import numpy as np

from gpulink.device import Array, Device
from gpulink.device.segments import pieces_at_once, spread
from gpulink.errors import InputError
from gpulink.evaluation.split import Split
from gpulink.evaluation.tie_groups import SubRanking
from gpulink.indexes.scorer import Ranking, Scorer
from gpulink.indexes.ties import TOLERANCE
from gpulink.progress import progress

Columns = dict[int, Array]  # Scores, by the position of their column in the scorer.
SomeColumns = Columns | list[Array]  # A list has them all.

BYTES_PER_TRAINING_SCORE = 128  # This covers a score's tie group, a sort buffer, and its part of a forest.


class RankingKey(NamedTuple):
    """What pairs are ranked by. `scores` takes the pairs' columns, and where each member's pairs start."""

    scores: Callable[[SomeColumns, np.ndarray], Array]
    tolerance: float
    is_column: bool = False  # Whether the scores are those of one column, unchanged.


def column_key(position: int, tolerance: float = TOLERANCE) -> RankingKey:
    return RankingKey(lambda columns, start: columns[position], tolerance, is_column=True)


def ranking_key(
    device: Device, scorer: Scorer, ranking: Ranking, reference: SomeColumns, start: np.ndarray
) -> RankingKey:
    """Return a key by which any pair compares with the `reference` pairs as it does in the ranking."""
    tolerances = [scorer.columns[key].tolerance for key in ranking.keys]
    if len(ranking.keys) == 1:
        return column_key(ranking.keys[0], tolerances[0])
    joint = SubRanking(device, [reference[key] for key in ranking.keys], start, tolerances)
    return RankingKey(lambda columns, start: joint.score([columns[key] for key in ranking.keys], start), 0.0)


def mapped_keys(split: Split, scorer: Scorer, mapping: Any) -> list[RankingKey]:
    """Fit a classifier for each ranking, and return its scores as keys. The fit sees no test pair."""
    device = split.graph.device
    a, b, labels, start = _training_set(split)

    def scores(key: RankingKey, columns: SomeColumns, start: np.ndarray) -> Array:
        return device.asarray(key.scores(columns, start), np.float64)

    def fitted_key(key: RankingKey, fitted: Any) -> RankingKey:
        return RankingKey(lambda columns, start: fitted.apply(scores(key, columns, start), start), TOLERANCE)

    mapped: list[RankingKey] = []
    at_once = pieces_at_once(device, labels.size, BYTES_PER_TRAINING_SCORE * labels.size)
    with progress("training", 2 * len(scorer.rankings)) as bar:
        with bar.step(len(scorer.rankings)):
            training = scorer.score(split.training_graph, a, b)
        keys = (ranking_key(device, scorer, ranking, training, start) for ranking in scorer.rankings)
        for tolerance, alike in groupby(keys, lambda key: key.tolerance):
            while some := list(islice(alike, at_once)):
                with bar.step(len(some)):
                    rows = [scores(key, training, start) for key in some]
                    fitted = mapping.fit_each(rows, labels, start, split.streams, tolerance)
                    mapped += map(fitted_key, some, fitted)
    training.clear()
    return mapped


def _training_set(split: Split) -> tuple[Array, Array, Array, np.ndarray]:
    """Return a, b, labels and the members' starts. Each member has its links first, then its negatives."""
    device, xp = split.graph.device, split.graph.device.xp
    links, negatives = split.training_links, split.negatives.training()
    if links.counts.min() == 0 or negatives.counts.min() == 0:
        raise InputError(
            "the graph is too small to train a classifier: the training share of the hidden links, or of "
            "the negatives, is empty"
        )
    start = links.start + negatives.start
    labels = xp.arange(start[-1]) < spread(device, start[:-1] + links.counts, start)
    a, b = (xp.empty(start[-1], dtype=np.int32) for _ in range(2))
    for pairs, at in ((links, xp.flatnonzero(labels)), (negatives, xp.flatnonzero(~labels))):
        a[at], b[at] = pairs.a, pairs.b
    return a, b, labels, start
