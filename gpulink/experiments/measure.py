"""Scores a split and measures every index on every member of it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpulink.caching import one_call
from gpulink.device import Array, Device
from gpulink.evaluation.claims import FeatureClaim
from gpulink.evaluation.metrics import Metric, Ranked, mean_of_lists, measure_bounds
from gpulink.evaluation.negatives import Negatives
from gpulink.evaluation.pairs import Pairs
from gpulink.evaluation.split import Split
from gpulink.evaluation.unlisted import UnlistedNegatives
from gpulink.experiments.passes import Count, Pass, count_unlisted, plan_passes
from gpulink.experiments.ranking_keys import Columns, RankingKey, column_key, mapped_keys, ranking_key
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.scorer import ScoreColumn, Scorer, feature_column, score_columns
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
    a `mapping`, each metric is also measured on a classifier's scores, as `<metric>_supervised`. If each
    test link has its own list of negatives, the results are means over the lists.
    """
    if split.list_start is not None:
        metrics = [metric.in_own_list for metric in metrics]
    device, links, n_rankings = split.graph.device, split.test_links, len(scorer.rankings)
    scoring = _Scoring(scorer, split.graph if graph is None else graph, bounds, split.has_self_loops)
    reads = [ranking.keys for ranking in scorer.rankings] * (1 if mapping is None else 2)
    reads += [(position,) for position in scoring.indicators]
    unlisted = split.negatives.unlisted
    passes = plan_passes(scoring.graph, scoring.columns, reads) if unlisted else []
    # Passes take one graph at a time. Small graphs gain more from sharing the launches of one stream.
    if not unlisted or unlisted.n_test.mean() < len(passes) * device.tuning.general.least_unlisted_pairs:
        unlisted, passes = None, [Pass(list(range(len(reads))), dict(enumerate(scoring.columns)), None)]
    limited = [one for one in passes if one.reach is not None]
    streamed = next((one for one in passes if one.reach is None), Pass([], {}, None))

    n_training = 0 if mapping is None else len(split.training_links) + split.negatives.n_training.sum()
    n_streamed = split.negatives.n_test.sum() if streamed.rows else 0
    n_pairs = n_training + len(links) + n_streamed
    least_seconds = n_pairs * LEAST_SECONDS_PER_PAIR / device.threads
    quicker = "only indexes of limited reach, such as RA or L3" if unlisted and streamed.rows else ""
    # The passes estimate their own time. This only gives them most of the bar, unless there is a stream too.
    pass_work = 10 * (n_training + len(links)) if limited else 0
    tallies: list[_Tally] = []
    with progress("measuring", n_pairs + pass_work, least_seconds=least_seconds, quicker=quicker) as bar:
        # Training pairs and test links lie all over the graph, so each costs far more than a streamed pair.
        with bar.step(n_training), set_up():
            mapped = [] if mapping is None else mapped_keys(split, scorer, mapping)
        pieces = _test_negatives(split, graph, device.memory_budget // bytes_per_pair(scorer))
        first, n_drawn = next(pieces) if streamed.rows else (links.between(0, 0), 0)
        # Links and negatives are scored in one call, so that they share the walks from common nodes.
        with bar.step(len(links) + n_drawn), set_up():
            of_links, of_first = scoring.score(streamed.columns, [links, first])
            rest = {at: column for at, column in enumerate(scoring.columns) if at not in of_links}
            of_links |= score_columns(rest, scoring.graph, links.a, links.b) if rest else {}
        keys = [ranking_key(device, scorer, ranking, of_links, links.start) for ranking in scorer.rankings]
        keys += [*mapped, *map(column_key, scoring.indicators)]
        # Streamed negatives come by only once, so all indexes must be ranked together. Otherwise we rank a
        # few at a time, so that they stay in the cache.
        at_once = device.memory_budget // (8 * BYTES_PER_RANKED_POSITIVE * len(links))
        at_once = len(keys) if n_drawn < n_streamed else max(at_once, 1)
        for begin in range(0, len(streamed.rows), at_once):
            counter = _Counter(
                keys, streamed.rows[begin : begin + at_once], of_links, links, split.list_start
            )
            counter.add(of_first, first.start, first.multiplicity)
            for piece, n_drawn in pieces:
                with bar.step(n_drawn):
                    counter.add(scoring.score(streamed.columns, [piece])[0], piece.start, piece.multiplicity)
            tallies.append(counter.tally(metrics))
        if unlisted and limited:
            with bar.step(pass_work):
                counters = [_Counter(keys, one.rows, of_links, links) for one in limited]
                _count_by_member(unlisted, scoring.graph, graph is not None, limited, counters)
                tallies += [counter.tally(metrics) for counter in counters]
    scoring.check_claims()

    rows, *by_tally, (sizes, *_) = zip(*tallies, strict=True)
    in_order = device.asarray(np.argsort(np.concatenate(rows)))
    values, *holders = (device.xp.concatenate(arrays)[in_order] for arrays in by_tally)
    results = {name: np.broadcast_to(size, (n_rankings, len(size))) for name, size in sizes.items()}
    for metric, by_key in zip(metrics, device.to_host(values).swapaxes(0, 1), strict=True):
        results[metric.name] = by_key[:n_rankings]
        if mapping is not None:
            results[f"{metric.name}_supervised"] = by_key[n_rankings : 2 * n_rankings]
    if bounds:
        results |= _bounds(device, metrics, holders, scoring.holder_rows(n_rankings + len(mapped)), **sizes)
    if split.list_start is not None:
        by_member = {name: one.reshape(n_rankings, len(links.counts), -1) for name, one in results.items()}
        return {name: one.sum(2) if name in sizes else mean_of_lists(one) for name, one in by_member.items()}
    return results


def _test_negatives(split: Split, graph: GraphBatch | None, piece: int) -> Iterator[tuple[Pairs, int]]:
    """Yield each piece without the pairs that `graph` links, and the piece's original size."""
    for pairs in split.negatives.test(max(piece, 1)):
        yield pairs if graph is None else pairs.keep(~graph.has_arc(pairs.a, pairs.b)), len(pairs)


class _Tally(NamedTuple):
    """The results of some keys. Each array has a row for each of those."""

    rows: list[int]
    values: Array
    positives_above_zero: Array
    negatives_above_zero: Array
    sizes: dict[str, np.ndarray]


class _Counter:
    """Counts negatives against the test links, by the keys in some `rows` of `keys`."""

    def __init__(
        self,
        keys: Sequence[RankingKey],
        rows: list[int],
        of_links: Columns,
        links: Pairs,
        list_start: np.ndarray | None = None,
    ) -> None:
        self._device, self._rows, self._keys = links.device, rows, [keys[row] for row in rows]
        tolerances = [key.tolerance for key in self._keys]
        start = links.start if list_start is None else np.arange(len(list_start))
        self._ranked = Ranked(links.device, self._scores(of_links, links.start), start, tolerances)
        self._list_start = list_start  # It is counted from the first negative that is still to come.

    def add(self, columns: Columns, start: np.ndarray, multiplicity: Array | None) -> None:
        if start[-1] == 0:
            return
        scores = self._scores(columns, start)
        if (lists := self._list_start) is not None:
            start, self._list_start = np.clip(lists, 0, start[-1]), lists - start[-1]
        self._ranked.add_negatives(scores, start, multiplicity)

    def of_member(self, member: int) -> Count:
        def add(columns: Columns, size: int, multiplicity: Array | None) -> None:
            self.add(columns, size * (np.arange(len(self._ranked.n_positives) + 1) > member), multiplicity)

        is_plain = len(self._keys) == 1 and self._keys[0].is_column
        return Count(add, self._ranked if is_plain else None, member)

    def tally(self, metrics: Sequence[Metric]) -> _Tally:
        ranked = self._ranked
        values = ranked.measure(metrics).swapaxes(0, 1)
        sizes = {"n_positives": ranked.n_positives, "n_negatives": ranked.n_negatives}
        return _Tally(self._rows, values, ranked.positives_above_zero, ranked.negatives_above_zero, sizes)

    def _scores(self, columns: Columns, start: np.ndarray) -> Array:
        """Return the pairs' scores, with a row for each key."""
        if len(self._keys) == 1:
            return self._device.asarray(self._keys[0].scores(columns, start), np.float64).reshape(1, -1)
        rows = self._device.xp.empty((len(self._keys), start[-1]), dtype=np.float64)
        for row, key in enumerate(self._keys):
            rows[row] = key.scores(columns, start)
        return rows


def _count_by_member(
    unlisted: Negatives, graph: GraphBatch, is_noisy: bool, passes: list[Pass], counters: list[_Counter]
) -> None:
    with progress("measuring", graph.n_members, independent=True) as bar:
        for member in range(graph.n_members):
            with bar.step():
                negatives = UnlistedNegatives(unlisted.test_share(member), graph.member(member), is_noisy)
                count_unlisted(negatives, passes, [each.of_member(member) for each in counters])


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

    def __init__(self, scorer: Scorer, graph: GraphBatch, with_holders: bool, has_loops: bool) -> None:
        self._scorer, self.graph, self._has_loops = scorer, graph, has_loops
        self._indicated = {
            row: ranking.feature
            for row, ranking in enumerate(scorer.rankings if with_holders else ())
            if ranking.feature and (len(ranking.keys) > 1 or scorer.columns[ranking.keys[0]].own)
        }
        self._features = list(dict.fromkeys(self._indicated.values()))
        self.columns = [*scorer.columns, *map(feature_column, self._features)]
        self.indicators = range(len(scorer.columns), len(self.columns))  # Their positions among the columns.
        self._claims = [
            (
                position,
                self.indicators[self._features.index(column.feature)],
                FeatureClaim(graph, column.name, column.feature),
            )
            for position, column in enumerate(scorer.columns)
            if column.own and column.feature and column.feature in self._features
        ]

    def score(self, columns: Mapping[int, ScoreColumn], parts: Sequence[Pairs]) -> list[Columns]:
        """Score each part by these columns, which must include every index of the user's."""
        if not self._has_loops:
            return self._score(columns, parts)
        scored = self._score(columns, [part.keep(part.a != part.b) for part in parts])
        return [self._with_loops(columns, part, own) for part, own in zip(parts, scored, strict=True)]

    def _with_loops(self, columns: Mapping[int, ScoreColumn], pairs: Pairs, of_others: Columns) -> Columns:
        """Add the scores of the pairs of a node with itself.

        In benchmarks' code a node shares all its neighbours with itself. So it does here, for formulas of
        common neighbours and degrees. No other index is defined for such a pair, which then scores 0.
        """
        xp, is_loop = self.graph.device.xp, pairs.a == pairs.b
        defined = {
            at: column
            for at, column in columns.items()
            if column.spec.degrees_only or set() < set(column.spec.needs) <= {"cn", "aa", "ra"}
        }
        of_loops = score_columns(defined, self.graph, pairs.a[is_loop], pairs.a[is_loop])
        scores = {at: xp.zeros(len(pairs)) for at in columns}
        for at, column in scores.items():
            column[~is_loop], column[is_loop] = of_others[at], of_loops.get(at, 0)
        return scores

    def _score(self, columns: Mapping[int, ScoreColumn], parts: Sequence[Pairs]) -> list[Columns]:
        if not columns:
            return [{} for _ in parts]
        xp = self.graph.device.xp
        a, b = xp.concatenate([part.a for part in parts]), xp.concatenate([part.b for part in parts])
        indicators = {indicator: self.columns[indicator] for _, indicator, _ in self._claims}
        scores = score_columns({**columns, **indicators}, self.graph, a, b)
        by_part, first = [], 0
        for part in parts:
            own = {at: column[first : first + len(part)] for at, column in scores.items()}
            for position, indicator, claim in self._claims:
                claim.add(own[position], own[indicator] > 0, part.start)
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
