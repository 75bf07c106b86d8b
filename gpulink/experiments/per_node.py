"""`per_node=True`: each source's candidates are ranked alone, and the metrics are means over the sources.

A metric with a K depends only on the top of each list, which the search of `predict` finds without scoring
every pair. A list is searched deeper only if a test link ties with its last pair, so ties count exactly.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpulink.caching import one_call
from gpulink.device import Array
from gpulink.device.segments import running_total, spread
from gpulink.evaluation.metrics import Metric, mean_of_lists
from gpulink.evaluation.node_rankings import NodeRankings
from gpulink.evaluation.node_split import NewNodesPairs
from gpulink.evaluation.split import NegativeSets, Split
from gpulink.experiments.measure import LEAST_SECONDS_PER_PAIR, bytes_per_pair
from gpulink.experiments.ranking_keys import Columns, RankingKey, mapped_keys, ranking_key
from gpulink.graph.batch import GraphBatch
from gpulink.graph.csr import ordered_keys
from gpulink.indexes.scorer import Ranking, ScoreColumn, Scorer, score_columns
from gpulink.indexes.ties import band
from gpulink.models.auto_index import AUTO, model_of
from gpulink.models.auto_links import candidate_lists, scores_every_pair
from gpulink.models.predictor import given_model
from gpulink.progress import progress, set_up
from gpulink.topk.best_links import search_key
from gpulink.topk.search import search
from gpulink.topk.selection import Allowed, Links, Selection

LEAST_PAIRS_SEARCHED = 20_000  # With fewer pairs, scoring them all is quicker than setting up a search.
FIRST_DEPTH = 256  # This is for metrics that have no K.
DEEPENING = 8
BYTES_PER_LISTED = 100


@one_call()
def measure_per_node(
    split: Split,
    scorer: Scorer,
    metrics: Sequence[Metric],
    graph: GraphBatch | None = None,
    bounds: bool = True,
    mapping: Any = None,
) -> dict[str, np.ndarray]:
    """Like `measure`, for a split whose test negatives are all its unlinked pairs.

    The bounds are NaN: they would need every pair that holds a feature, which the search does not visit.
    """
    graph, negatives = split.graph if graph is None else graph, split.negatives
    hides_nodes = isinstance(negatives, NewNodesPairs)
    links, n_rankings, values, sizes = split.test_links, len(scorer.rankings), [], []
    with progress("measuring", graph.n_members + (mapping is not None), independent=True) as bar:
        with bar.step(mapping is not None), set_up():
            mapped = [] if mapping is None else mapped_keys(split, scorer, mapping)
        for member in range(graph.n_members):
            own, first = slice(*links.start[member : member + 2]), np.int32(graph.node_start[member])
            whole, is_later = _whole_graph(negatives, member), np.arange(graph.n_members + 1) > member
            with bar.step():
                lists = NodeRankings(
                    graph.member(member), whole, links.a[own] - first, links.b[own] - first, hides_nodes
                )
                on_member = [_on_member(key, is_later) for key in mapped]
                values.append(mean_of_lists(_Member(lists, scorer, metrics).measure(on_member)))
            sizes.append(len(lists))
    shape = n_rankings, graph.n_members
    counts = {
        "n_positives": links.counts,
        "n_negatives": split.negatives.n_test,
        "n_sources": np.array(sizes),
    }
    results = {name: np.broadcast_to(count, shape) for name, count in counts.items()}
    for metric, by_key in zip(metrics, np.transpose(values, (2, 1, 0)), strict=True):
        results[metric.name] = by_key[:n_rankings]
        if mapping is not None:
            results[f"{metric.name}_supervised"] = by_key[n_rankings:]
    limits = ["p1", "p2", *(f"{metric.name}_{bound}" for metric in metrics for bound in metric.bounds)]
    return results | {name: np.full(shape, np.nan) for name in limits if bounds}


def _whole_graph(negatives: NegativeSets, member: int) -> GraphBatch:
    if isinstance(negatives, NewNodesPairs):
        return negatives.wholes[member]
    assert negatives.unlisted is not None
    return negatives.unlisted.test_share(member).network


def _on_member(key: RankingKey, is_later: np.ndarray) -> RankingKey:
    """Turn a key of a whole batch into a key of one member's pairs."""
    return key._replace(scores=lambda columns, start: key.scores(columns, start[-1] * is_later))


class _Member:
    """Measures the rankings of one graph. Each method returns a value for each metric and source."""

    def __init__(self, lists: NodeRankings, scorer: Scorer, metrics: Sequence[Metric]) -> None:
        self._lists, self._scorer, self._metrics = lists, scorer, metrics
        self._graph, self._device = lists.graph, lists.device
        # How far down a list the metrics look, or None if one looks at all of it.
        self._k = max(metric.k for metric in metrics) if all(metric.k for metric in metrics) else None

    def measure(self, mapped: Sequence[RankingKey]) -> np.ndarray:
        """Return an array of keys x metrics x sources: the rankings, and then the `mapped` keys."""
        lists, scorer, rankings = self._lists, self._scorer, self._scorer.rankings
        values, streamed = {}, {}
        with progress("measuring", 2 * len(rankings) + len(mapped)) as bar:
            with bar.step(len(rankings)), set_up():
                of_links = score_columns(dict(enumerate(scorer.columns)), self._graph, lists.a, lists.b)
            for row, ranking in enumerate(rankings):
                key = ranking_key(self._device, scorer, ranking, of_links, np.array([0, len(lists.a)]))
                scores = self._scores(key, of_links)
                if (model := self._large_graphs_model(ranking)) is not None:
                    with bar.step():
                        values[row] = self._from_candidates(model, key, scores)
                elif self._is_searched(ranking):
                    with bar.step():
                        values[row] = self._from_search(ranking, key, scores)
                else:
                    streamed[row] = key, scores, ranking
            for row, (key, ranking) in enumerate(zip(mapped, rankings, strict=False), start=len(rankings)):
                streamed[row] = key, self._scores(key, of_links), ranking
            if streamed:
                with bar.step(len(streamed)):
                    values |= dict(zip(streamed, self._from_all_pairs([*streamed.values()]), strict=True))
        return np.stack([values[row] for row in sorted(values)])

    def _scores(self, key: RankingKey, columns: Columns) -> Array:
        size = len(next(iter(columns.values())))
        if size == 0:
            return self._device.xp.empty(0)
        return self._device.asarray(key.scores(columns, np.array([0, size])), np.float64)

    def _columns(self, ranking: Ranking) -> dict[int, ScoreColumn]:
        return {at: self._scorer.columns[at] for at in ranking.keys}

    def _from_all_pairs(self, keys: Sequence[tuple[RankingKey, Array, Ranking]]) -> np.ndarray:
        """Score every negative. Each key comes with its scores of the test links."""
        lists, columns = self._lists, {at: one for *_, its in keys for at, one in self._columns(its).items()}
        values = np.empty((len(keys), len(self._metrics), len(lists)))
        seconds = len(lists) * lists.n_targets * LEAST_SECONDS_PER_PAIR / self._device.threads
        quicker = "only metrics that have a K, and no classifier"
        with progress("measuring", len(lists), least_seconds=seconds, quicker=quicker) as bar:
            for part in self._device.batches(len(lists), lists.n_targets * bytes_per_pair(self._scorer)):
                rows = np.arange(part.start, part.stop)
                with bar.step(len(rows)):
                    a, b = lists.negatives_of(rows)
                    scored, start = score_columns(columns, self._graph, a, b), lists.starts_in(a, rows)
                    for at, (key, of_links, _) in enumerate(keys):
                        scores = of_links, self._scores(key, scored)
                        values[at, :, part] = lists.measure(
                            self._metrics, rows, *scores, start, key.tolerance
                        )
        return values

    def _is_searched(self, ranking: Ranking) -> bool:
        columns = self._columns(ranking).values()
        return (
            len(self._lists) * self._lists.n_targets >= LEAST_PAIRS_SEARCHED
            and not any(column.own or column.spec is AUTO for column in columns)
            and (self._k is not None or all(column.reach for column in columns))
        )

    def _from_search(self, ranking: Ranking, key: RankingKey, of_links: Array) -> np.ndarray:
        """Search for each source's best negatives. Those that an unfilled list lacks score 0."""
        lists, xp, columns = self._lists, self._device.xp, self._columns(ranking)
        zero = float(self._scores(key, dict.fromkeys(columns, xp.zeros(1)))[0])
        lists_zeros = any(column.spec.lists_zeros for column in columns.values())
        values = np.empty((len(self._metrics), len(lists)))
        depth = first_depth = min(self._k or FIRST_DEPTH, lists.n_targets)
        waiting = np.arange(len(lists))
        with progress("measuring", len(lists)) as bar:
            while waiting.size:
                depth, deeper = min(depth, lists.n_targets), []
                for part in self._device.batches(len(waiting), depth * BYTES_PER_LISTED):
                    rows = waiting[part]
                    # Most of the work is in the first round, so the bar follows that.
                    with bar.step(len(rows) if depth <= first_depth else 0):
                        best = self._best_negatives(columns, rows, depth)
                    scores = self._scores(key, dict(zip(columns, best.keys, strict=True)))
                    start = lists.starts_in(best.a, rows)
                    is_cut = (np.diff(start) == depth) & (depth < lists.n_negatives[rows])
                    rest = self._device.asarray(np.where(is_cut, -np.inf, zero))
                    values[:, rows] = lists.measure(
                        self._metrics, rows, of_links, scores, start, key.tolerance, rest
                    )
                    cut, ends = rows[is_cut], start[1:][is_cut]
                    last = scores[self._device.asarray(ends - 1)]
                    # The pairs that score 0 are not listed, though they outrank those that score less.
                    last = last if lists_zeros else xp.maximum(last, zero)
                    kth = None
                    if self._k and cut.size:
                        kth = scores[self._device.asarray(ends - depth + self._k - 1)]
                    deeper.append(cut[self._is_unsettled(cut, of_links, last, kth, key.tolerance)])
                waiting, depth = np.concatenate(deeper), depth * DEEPENING
        return values

    def _best_negatives(self, columns: dict[int, ScoreColumn], rows: np.ndarray, depth: int) -> Links:
        if self._lists.first_target and all(column.crosses_sides is False for column in columns.values()):
            return Links.join(self._device, [], len(columns))
        allowed = Allowed(self._graph, Selection(per_node=depth, sources=self._lists.sources_at(rows)))
        allowed.excluded = self._lists.hidden
        keys = [search_key(self._graph, column) for column in columns.values()]
        return search(allowed, keys, allowed.sources).final()

    def _is_unsettled(
        self, rows: np.ndarray, of_links: Array, highest_unlisted: Array, kth: Array | None, tolerance: float
    ) -> np.ndarray:
        """Return which sources have a test link that may be in the best K and tie with an unlisted pair."""
        if rows.size == 0:
            return np.zeros(0, dtype=np.bool_)
        device, (links, start) = self._device, self._lists.links_of(rows)
        scores, source = of_links[links], spread(device, np.arange(len(rows)), start)
        in_doubt = band(scores, tolerance)[0] <= highest_unlisted[source]
        if kth is not None:
            in_doubt &= scores >= band(kth, tolerance)[0][source]
        return np.diff(device.to_host(running_total(device.xp, in_doubt)[device.asarray(start)])) > 0

    def _allowed(self) -> Allowed:
        return Allowed(self._graph, Selection(per_node=self._k, sources=self._lists.sources))

    def _large_graphs_model(self, ranking: Ranking) -> Any:
        """Return the ranking's stacked model, if `predict` would give that only some candidates to rank."""
        column, *others = self._columns(ranking).values()
        if others or self._k is None or not (column.spec is AUTO or given_model(column)):
            return None
        if scores_every_pair(self._allowed()):
            return None
        model = given_model(column) or model_of(self._graph, **column.parameters)
        return None if model.fallback else model

    def _from_candidates(self, model: Any, key: RankingKey, of_links: Array) -> np.ndarray:
        """Rank the candidates of `predict`. All other pairs tie below them, even if they are test links."""
        lists, xp, values = self._lists, self._device.xp, []
        link_keys, found = ordered_keys(lists.a, lists.b), xp.full(len(of_links), -np.inf)
        for block, listed in candidate_lists(self._allowed(), model, kept=lists.n_targets):
            rows, keys = np.arange(block.start, block.stop), ordered_keys(listed.a, listed.b)
            link = xp.minimum(xp.searchsorted(link_keys, keys), len(link_keys) - 1)
            is_link = link_keys[link] == keys
            found[link[is_link]] = listed.score[is_link]
            listed = listed.take(xp.flatnonzero(~lists.hidden.has_arc(listed.a, listed.b)))
            start, rest = lists.starts_in(listed.a, rows), xp.full(len(rows), -np.inf)
            values.append(lists.measure(self._metrics, rows, found, listed.score, start, key.tolerance, rest))
        return np.concatenate(values, axis=1)
