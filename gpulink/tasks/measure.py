"""Scores a split and measures every index on every member of it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gpulink.device import Array, Device
from gpulink.evaluation.claims import FeatureClaim
from gpulink.evaluation.metrics import Metric, Ranked, measure_bounds
from gpulink.evaluation.pairs import Pairs
from gpulink.evaluation.split import Split
from gpulink.graph.batch import GraphBatch
from gpulink.indexes import FEATURES
from gpulink.progress import progress
from gpulink.tasks.ranking_keys import Columns, Key, column_key, mapped_keys, ranking_key
from gpulink.tasks.scorer import Scorer


def bytes_per_pair(scorer: Scorer) -> int:
    """While it is scored and counted."""
    return int(scorer.bytes_per_pair + 8 * len(scorer.rankings))


def measure(
    split: Split,
    scorer: Scorer,
    metrics: Sequence[Metric],
    graph: GraphBatch | None = None,
    bounds: bool = True,
    mapping: Any = None,
) -> dict[str, np.ndarray]:
    """Each metric, with its bounds, p1 and p2, as rankings x members on the host. NaN: no feature, no bound.

    `graph` stands in for the split's, with the same nodes; test negatives that it links are left out.
    With a `mapping`, each metric is also measured on a classifier's scores, as `<metric>_supervised`.
    """
    device, links, n_rankings = split.graph.device, split.test_links, len(scorer.rankings)
    scoring = _Scoring(scorer, split.graph if graph is None else graph, with_holders=bounds)
    n_training = 0 if mapping is None else len(split.training_links) + split.negatives.n_training.sum()
    ranked = None
    with progress("measuring", n_training + len(links) + split.negatives.n_test.sum()) as bar:
        with bar.step(n_training):
            mapped = [] if mapping is None else mapped_keys(split, scorer, mapping)
        for negatives in _test_negatives(split, graph, device.memory_budget // bytes_per_pair(scorer)):
            # The positives share a call with the first negatives, and so the walks from nodes in common.
            parts = [links, negatives] if ranked is None else [negatives]
            with bar.step(sum(map(len, parts))):
                columns = scoring.columns(parts)
                if ranked is None:
                    keys = [
                        ranking_key(device, scorer, one, columns[0], links.start) for one in scorer.rankings
                    ]
                    keys += [*mapped, *scoring.witness_keys]
                    tolerances = [key.tolerance for key in keys]
                    ranked = Ranked(
                        device, _rows(device, keys, columns.pop(0), links), links.start, tolerances
                    )
                ranked.add_negatives(_rows(device, keys, columns.pop(), negatives), negatives.start)
    assert ranked is not None
    scoring.check_claims()

    results = {}
    for metric, values in zip(metrics, device.to_host(ranked.measure(metrics)), strict=True):
        results[metric.name] = values[:n_rankings]
        if mapping is not None:
            results[f"{metric.name}_supervised"] = values[n_rankings : 2 * n_rankings]
    if bounds:
        results |= _bounds(ranked, metrics, scoring.holder_rows(first_witness=n_rankings + len(mapped)))
    for name, count in (("n_positives", ranked.n_positives), ("n_negatives", ranked.n_negatives)):
        results[name] = np.broadcast_to(count, (n_rankings, len(count)))
    return results


def _test_negatives(split: Split, graph: GraphBatch | None, piece: int) -> Iterator[Pairs]:
    for pairs in split.test_negatives(max(piece, 1)):
        yield pairs if graph is None else pairs.keep(~graph.has_link(pairs.a, pairs.b))


def _rows(device: Device, keys: Sequence[Key], columns: Columns, pairs: Pairs) -> Array:
    rows = device.xp.empty((len(keys), len(pairs)), dtype=np.float64)
    for row, key in enumerate(keys if len(pairs) else ()):
        rows[row] = key.scores(columns, pairs.start)
    return rows


def _bounds(
    ranked: Ranked, metrics: Sequence[Metric], holder_rows: list[int | None]
) -> dict[str, np.ndarray]:
    device = ranked.device
    rows = sorted({row for row in holder_rows if row is not None})
    at = device.asarray(rows, np.int64)
    positives, negatives = ranked.positives_above_zero[at], ranked.negatives_above_zero[at]
    by_row = {
        "p1": device.to_host(positives) / ranked.n_positives,
        "p2": device.to_host(negatives) / ranked.n_negatives,
        **measure_bounds(device, metrics, positives, negatives, ranked.n_positives, ranked.n_negatives),
    }
    place = [len(rows) if row is None else rows.index(row) for row in holder_rows]
    no_bound = np.full((1, len(ranked.n_positives)), np.nan)
    return {name: np.concatenate([value, no_bound])[place] for name, value in by_row.items()}


class _Scoring:
    """A scorer's columns, followed by those that tell which pairs hold a feature.

    A built-in index is above 0 on its feature's holders. A sub-ranking or a user's index need not be, so
    one built-in index of that feature is scored as a witness, and the user's is checked against it.
    """

    def __init__(self, scorer: Scorer, graph: GraphBatch, with_holders: bool) -> None:
        self._scorer, self._graph = scorer, graph
        self._witnessed = {
            row: ranking.feature
            for row, ranking in enumerate(scorer.rankings if with_holders else ())
            if ranking.feature and (len(ranking.keys) > 1 or scorer.columns[ranking.keys[0]].own)
        }
        self._features = list(dict.fromkeys(self._witnessed.values()))
        self._witnesses = (
            Scorer([FEATURES[feature] for feature in self._features]) if self._features else None
        )
        self.witness_keys = [column_key(len(scorer.columns) + place) for place in range(len(self._features))]
        self._claims = [
            (position, self._features.index(column.feature), FeatureClaim(graph, column.name, column.feature))
            for position, column in enumerate(scorer.columns)
            if column.own and column.feature and column.feature in self._features
        ]

    def columns(self, parts: Sequence[Pairs]) -> list[Columns]:
        xp = self._graph.device.xp
        a, b = xp.concatenate([part.a for part in parts]), xp.concatenate([part.b for part in parts])
        columns = self._scorer.score(self._graph, a, b)
        if self._witnesses is not None:
            columns = [*columns, *self._witnesses.score(self._graph, a, b)]
        by_part, first = [], 0
        for part in parts:
            own = [column[first : first + len(part)] for column in columns]
            for position, witness, claim in self._claims:
                claim.add(own[position], own[len(self._scorer.columns) + witness] > 0, part.start)
            by_part.append(own)
            first += len(part)
        return by_part

    def check_claims(self) -> None:
        for _, _, claim in self._claims:
            claim.check()

    def holder_rows(self, first_witness: int) -> list[int | None]:
        """For each ranking, the row of scores that is above 0 on its feature's holders."""
        rows = [row if ranking.feature else None for row, ranking in enumerate(self._scorer.rankings)]
        for row, feature in self._witnessed.items():
            rows[row] = first_witness + self._features.index(feature)
        return rows
