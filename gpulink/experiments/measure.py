"""Scores a split and measures every index on every member of it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gpulink.caching import one_call
from gpulink.device import Array, Device
from gpulink.evaluation.claims import FeatureClaim
from gpulink.evaluation.metrics import Metric, Ranked, measure_bounds
from gpulink.evaluation.pairs import Pairs
from gpulink.evaluation.split import Split
from gpulink.experiments.ranking_keys import Columns, RankingKey, column_key, mapped_keys, ranking_key
from gpulink.graph.batch import GraphBatch
from gpulink.indexes import FEATURES
from gpulink.indexes.scorer import Scorer
from gpulink.progress import progress, set_up

# The memory of one positive for one index: its score, its tie group, that group's counts, and a sort buffer.
BYTES_PER_RANKED_POSITIVE = 64
LEAST_SECONDS_PER_PAIR = 60e-9  # The time to draw, score and count a pair, on a core or a multiprocessor.


def bytes_per_pair(scorer: Scorer) -> int:
    """Return the memory that a pair takes while it is scored and counted."""
    return int(scorer.bytes_per_pair + 8 * len(scorer.rankings))


@one_call()  # A study's threads come here outside the public call.
def measure(
    split: Split,
    scorer: Scorer,
    metrics: Sequence[Metric],
    graph: GraphBatch | None = None,
    bounds: bool = True,
    mapping: Any = None,
) -> dict[str, np.ndarray]:
    """Return each metric with its bounds, p1 and p2, as host arrays of rankings x members.

    An index that has no feature gets NaN for its bounds. If `graph` is given, pairs are scored on it in place
    of the split's graph, and the test negatives that it links are left out. It must have the same nodes. With
    a `mapping`, each metric is also measured on a classifier's scores, as `<metric>_supervised`.
    """
    device, links, n_rankings = split.graph.device, split.test_links, len(scorer.rankings)
    scoring = _Scoring(scorer, split.graph if graph is None else graph, with_holders=bounds)
    n_training = 0 if mapping is None else len(split.training_links) + split.negatives.n_training.sum()
    n_negatives = split.negatives.n_test.sum()
    pieces = _test_negatives(split, graph, device.memory_budget // bytes_per_pair(scorer))
    tallies = []
    n_pairs = n_training + len(links) + n_negatives
    least_seconds = n_pairs * LEAST_SECONDS_PER_PAIR / device.threads
    quicker = (
        "capability, which estimates precision from a sample of the pairs" if n_negatives > len(links) else ""
    )
    with progress("measuring", n_pairs, least_seconds=least_seconds, quicker=quicker) as bar:
        # Training pairs and test links lie all over the graph, so each costs far more than a streamed pair.
        with bar.step(n_training), set_up():
            mapped = [] if mapping is None else mapped_keys(split, scorer, mapping)
        first, n_drawn = next(pieces)
        # Links and negatives are scored in one call, so that they share the walks from common nodes.
        with bar.step(len(links) + n_drawn), set_up():
            of_links, of_first = scoring.columns([links, first])
        keys = [ranking_key(device, scorer, ranking, of_links, links.start) for ranking in scorer.rankings]
        keys += [*mapped, *scoring.indicator_keys]
        # Streamed negatives come by only once, so all indexes must be ranked together. Otherwise we rank a
        # few at a time, so that they stay in the cache.
        at_once = device.memory_budget // (8 * BYTES_PER_RANKED_POSITIVE * len(links))
        at_once = len(keys) if n_drawn < n_negatives else max(at_once, 1)
        for some in (keys[begin : begin + at_once] for begin in range(0, len(keys), at_once)):
            ranked = Ranked(
                device, _rows(device, some, of_links, links), links.start, [key.tolerance for key in some]
            )
            ranked.add_negatives(_rows(device, some, of_first, first), first.start, first.multiplicity)
            for piece, n_drawn in pieces:
                with bar.step(n_drawn):
                    scores = _rows(device, some, scoring.columns([piece])[0], piece)
                    ranked.add_negatives(scores, piece.start, piece.multiplicity)
            values = ranked.measure(metrics).swapaxes(0, 1)
            tallies.append((values, ranked.positives_above_zero, ranked.negatives_above_zero))
            sizes = {"n_positives": ranked.n_positives, "n_negatives": ranked.n_negatives}
    scoring.check_claims()

    values, *holders = (device.xp.concatenate(arrays) for arrays in zip(*tallies, strict=True))
    results = {name: np.broadcast_to(size, (n_rankings, len(size))) for name, size in sizes.items()}
    for metric, by_key in zip(metrics, device.to_host(values).swapaxes(0, 1), strict=True):
        results[metric.name] = by_key[:n_rankings]
        if mapping is not None:
            results[f"{metric.name}_supervised"] = by_key[n_rankings : 2 * n_rankings]
    if bounds:
        results |= _bounds(device, metrics, holders, scoring.holder_rows(n_rankings + len(mapped)), **sizes)
    return results


def _test_negatives(split: Split, graph: GraphBatch | None, piece: int) -> Iterator[tuple[Pairs, int]]:
    """Yield each piece without the pairs that `graph` links, and the piece's original size."""
    for pairs in split.negatives.test(max(piece, 1)):
        yield pairs if graph is None else pairs.keep(~graph.has_link(pairs.a, pairs.b)), len(pairs)


def _rows(device: Device, keys: Sequence[RankingKey], columns: Columns, pairs: Pairs) -> Array:
    """Return the pairs' scores, with a row for each key."""
    rows = device.xp.empty((len(keys), len(pairs)), dtype=np.float64)
    for row, key in enumerate(keys if len(pairs) else ()):
        rows[row] = key.scores(columns, pairs.start)
    return rows


def _bounds(
    device: Device,
    metrics: Sequence[Metric],
    above_zero: Sequence[Array],
    holder_rows: list[int | None],
    n_positives: np.ndarray,
    n_negatives: np.ndarray,
) -> dict[str, np.ndarray]:
    rows = sorted({row for row in holder_rows if row is not None})
    positives, negatives = (counts[device.asarray(rows, np.int64)] for counts in above_zero)
    by_row = {
        "p1": device.to_host(positives) / n_positives,
        "p2": device.to_host(negatives) / n_negatives,
        **measure_bounds(device, metrics, positives, negatives, n_positives, n_negatives),
    }
    place = [len(rows) if row is None else rows.index(row) for row in holder_rows]
    no_bound = np.full((1, len(n_positives)), np.nan)
    return {name: np.concatenate([value, no_bound])[place] for name, value in by_row.items()}


class _Scoring:
    """Computes a scorer's columns, followed by indicator columns that tell which pairs hold a feature.

    A built-in index is above 0 exactly on the pairs that hold its feature. A sub-ranking or a user's index
    need not be. For those, a built-in index of the same feature is scored as the indicator, and a user's
    index is checked against it.
    """

    def __init__(self, scorer: Scorer, graph: GraphBatch, with_holders: bool) -> None:
        self._scorer, self._graph = scorer, graph
        self._indicated = {
            row: ranking.feature
            for row, ranking in enumerate(scorer.rankings if with_holders else ())
            if ranking.feature and (len(ranking.keys) > 1 or scorer.columns[ranking.keys[0]].own)
        }
        self._features = list(dict.fromkeys(self._indicated.values()))
        self._indicators = (
            Scorer([FEATURES[feature] for feature in self._features]) if self._features else None
        )
        self.indicator_keys = [
            column_key(len(scorer.columns) + place) for place in range(len(self._features))
        ]
        self._claims = [
            (position, self._features.index(column.feature), FeatureClaim(graph, column.name, column.feature))
            for position, column in enumerate(scorer.columns)
            if column.own and column.feature and column.feature in self._features
        ]

    def columns(self, parts: Sequence[Pairs]) -> list[Columns]:
        xp = self._graph.device.xp
        a, b = xp.concatenate([part.a for part in parts]), xp.concatenate([part.b for part in parts])
        columns = self._scorer.score(self._graph, a, b)
        if self._indicators is not None:
            columns = [*columns, *self._indicators.score(self._graph, a, b)]
        by_part, first = [], 0
        for part in parts:
            own = [column[first : first + len(part)] for column in columns]
            for position, indicator, claim in self._claims:
                claim.add(own[position], own[len(self._scorer.columns) + indicator] > 0, part.start)
            by_part.append(own)
            first += len(part)
        return by_part

    def check_claims(self) -> None:
        for _, _, claim in self._claims:
            claim.check()

    def holder_rows(self, first_indicator: int) -> list[int | None]:
        """Return, for each ranking, the row of scores that is above 0 on the pairs that hold its feature."""
        rows = [row if ranking.feature else None for row, ranking in enumerate(self._scorer.rankings)]
        for row, feature in self._indicated.items():
            rows[row] = first_indicator + self._features.index(feature)
        return rows
