"""The best links of one graph, as ids: by an index, by any score of pairs, or among pairs already scored."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from gpulink.counts.pairs import PairCounts
from gpulink.device import Array, Device, get_device
from gpulink.errors import InputError
from gpulink.graph.batch import GraphBatch, Member
from gpulink.indexes import FEATURES, INDEXES
from gpulink.indexes.bounds import Bounds, bounds_of
from gpulink.indexes.scorer import ScoreColumn, Scorer
from gpulink.indexes.ties import TOLERANCE
from gpulink.solvers import laplacian
from gpulink.topk.candidates import BYTES_PER_PAIR
from gpulink.topk.search import SearchKey, candidates_for, search
from gpulink.topk.selection import Allowed, Links, Selection
from gpulink.topk.shortlist import shortlist_for

BLOCKS_PER_WORKER = 4  # a lost block is run again, and workers differ in speed
PROBED_SOURCES = 16
SOLVE_PASSES = 20  # over the links, for each source of a solved index


def best_links(batch: GraphBatch, index: Any, selection: Selection, client: Any = None) -> Links:
    """Exact, in memory that follows the graph and the answer. `index` is whatever `Scorer` takes one of."""
    scorer = one_ranking(index)
    _require_cross_scores(batch, scorer)
    if client is not None:
        return _on_cluster(client, batch, scorer, selection)
    allowed = Allowed(batch, selection)
    return search(allowed, _keys(batch, scorer), allowed.sources).final()


def best_scored(
    batch: GraphBatch, score: Callable[[Array, Array], Array], selection: Selection, reach: int | None = None
) -> Links:
    """`score(a, b)` is called on tiles of every allowed pair, or of those within `reach` links."""
    allowed = Allowed(batch, selection)
    key = SearchKey(
        lambda tile: score(tile.a, tile.b) if tile.size else batch.device.xp.empty(0),
        bounds=Bounds(reach) if reach else None,
    )
    return search(allowed, [key], allowed.sources).final()


def best_among(batch: GraphBatch, a: Array, b: Array, score: Array, selection: Selection) -> Links:
    """The selection's lists, out of pairs that each come once, either way round."""
    xp, allowed = batch.device.xp, Allowed(batch, selection)
    links = Links(xp.concatenate([a, b]), xp.concatenate([b, a]), (xp.concatenate([score, score]),))
    if selection.per_node:
        is_source = xp.zeros(batch.n_nodes, dtype=np.bool_)
        is_source[allowed.sources] = True
        rows = xp.flatnonzero(is_source.take(links.a))
        links = links.take(rows.take(xp.argsort(links.a.take(rows), kind="stable")))
    links = links.take(allowed.rows(links.a, links.b))
    shortlist = shortlist_for(batch.device, selection, [TOLERANCE])
    shortlist.add(links.take(shortlist.sift(links.a, links.b, links.score)))
    return shortlist.final()


def search_cost(batch: GraphBatch, index: Any, selection: Selection) -> float:
    """About how many nanoseconds of one core `best_links` takes if its bounds skip nothing."""
    allowed = Allowed(batch, selection)
    keys = _keys(batch, one_ranking(index))
    return candidates_for(allowed, keys, allowed.sources, selection.limit).total_work(allowed.sources)


def one_ranking(index: Any) -> Scorer:
    scorer = index if isinstance(index, Scorer) else Scorer("auto" if index is None else index)
    if len(scorer.rankings) > 1:
        names = [ranking.name for ranking in scorer.rankings]
        raise InputError(
            f"predict ranks by one index; to break one's ties by another, write {'>'.join(names[:2])!r}"
        )
    return scorer


def ranking_columns(scorer: Scorer) -> list[ScoreColumn]:
    return [scorer.columns[position] for position in dict.fromkeys(scorer.rankings[0].keys)]


class _KnownCounts(PairCounts):
    """Of a tile whose common neighbours were counted when it was made."""

    def __init__(self, batch: GraphBatch, tile: Links, needs: Iterable[str]) -> None:
        super().__init__(batch, tile.a, tile.b, needs)
        if tile.keys:
            self._made["cn"] = tile.score


def _score(batch: GraphBatch, column: ScoreColumn, tile: Links) -> Array:
    def score(part: slice) -> Array:
        counts = _KnownCounts(batch, tile.map_arrays(lambda array: array[part]), column.spec.needs)
        return column.spec.formula(counts, **column.parameters)

    parts = [scores for _, scores in batch.device.map_batches(score, tile.size, BYTES_PER_PAIR / 2)]
    return parts[0] if len(parts) == 1 else batch.device.xp.concatenate(parts or [batch.device.xp.empty(0)])


def _is_built_in(column: ScoreColumn) -> bool:
    return INDEXES.get(column.spec.name) is column.spec


def _witness(column: ScoreColumn) -> ScoreColumn | None:
    """The built-in index that is 0 on just those pairs that lack this one's feature."""
    if _is_built_in(column):
        return column
    return Scorer(FEATURES[column.feature]).columns[0] if column.feature else None


def _keys(batch: GraphBatch, scorer: Scorer) -> list[SearchKey]:
    return [_key(batch, column) for column in ranking_columns(scorer)]


def _key(batch: GraphBatch, column: ScoreColumn) -> SearchKey:
    if column.spec.check_graph:  # so that a refusal comes before the estimate of the work
        column.spec.check_graph(batch, **column.parameters)
    score, witness = partial(_score, batch, column), _witness(column)
    if witness is None:
        return SearchKey(score)
    if witness is not column:
        return SearchKey(
            score,
            lambda tile: _score(batch, witness, Links(tile.a, tile.b, ())) != 0,
            Bounds(witness.reach) if witness.reach else None,
        )
    solve = 0 if column.reach else SOLVE_PASSES * 2.0 * batch.n_links
    return SearchKey(
        score,
        lambda tile: tile.score != 0,
        bounds_of(batch, column.spec.name, column.parameters, column.reach),
        column.tolerance,
        of_degrees=column.feature in ("degree", "heterogeneity"),
        work_per_source=solve,
        work_per_target=solve if set(column.spec.needs) & set(laplacian.NAMES) else 0,  # for L⁺'s diagonal
    )


def _require_cross_scores(batch: GraphBatch, scorer: Scorer) -> None:
    witnesses = map(_witness, ranking_columns(scorer))
    if batch.members[0].first_side and all(witness and _is_blind(witness.name) for witness in witnesses):
        raise _cannot_cross(scorer)


def require_own_cross_scores(batch: GraphBatch, scorer: Scorer, selection: Selection, links: Links) -> None:
    """Only its scores tell whether a user's index crosses a bipartite graph. Where `links` show none that
    is not 0, look among the best-linked sources' pairs, and then among all that were asked for."""
    first_side, columns = batch.members[0].first_side, ranking_columns(scorer)
    if not first_side or all(map(_witness, columns)) or any(key.any() for key in links.keys):
        return

    def magnitude(a: Array, b: Array) -> Array:
        return sum(abs(_score(batch, column, Links(a, b, ()))) for column in columns)

    xp, scored = batch.device.xp, 0
    hubs = xp.sort(xp.argsort(batch.degree[:first_side])[-PROBED_SOURCES:]).astype(np.int32)
    for among in (Selection(sources=hubs), selection):
        best = best_scored(batch, magnitude, replace(among, top=1, per_node=None, min_score=None))
        if best.score.any():
            return
        scored += best.size
    if scored:
        raise _cannot_cross(scorer)


def _cannot_cross(scorer: Scorer) -> InputError:
    return InputError(
        f"{scorer.rankings[0].name} is 0 for every pair across the two sides of a bipartite graph, "
        "which only paths of odd length join: use L3"
    )


@lru_cache(maxsize=256)
def _is_blind(name: str) -> bool:
    """Whether a built-in index is 0 on all the unlinked cross pairs of a small bipartite tree."""
    a, b = np.array([[0, 3], [0, 4], [1, 4], [1, 5], [1, 6], [2, 6]], dtype=np.int32).T
    tree = GraphBatch.from_links(get_device("cpu"), [Member(7, 3)], a, b)
    pairs = np.array([[0, 0, 1, 2, 2], [5, 6, 3, 3, 4]], dtype=np.int32)
    try:
        return not Scorer(name).score(tree, *pairs)[0].any()
    except InputError:  # a parameter that does not suit this tree
        return False


def _on_cluster(client: Any, batch: GraphBatch, scorer: Scorer, selection: Selection) -> Links:
    from gpulink.cluster import count_workers, share_out

    device, n_blocks = batch.device, BLOCKS_PER_WORKER * count_workers(client)
    work = partial(best_of_block, scorer, selection.map_arrays(device.to_host), n_blocks)
    parts = (part for _, part in share_out(client, work, batch, range(n_blocks), "predicting"))
    return merge_blocks(device, scorer, selection, parts)


def best_of_block(
    scorer: Scorer, selection: Selection, n_blocks: int, batch: GraphBatch, block: int
) -> Links:
    """The shortlist of every `n_blocks`-th source, which evens out the work. Host arrays in and out."""
    device = batch.device
    allowed = Allowed(batch, selection.map_arrays(device.asarray))
    shortlist = search(allowed, _keys(batch, scorer), allowed.sources[block::n_blocks].copy())
    return shortlist.unordered().map_arrays(device.to_host)


def merge_blocks(device: Device, scorer: Scorer, selection: Selection, parts: Iterable[Links]) -> Links:
    """In any order, they give what one search of all the sources does."""
    shortlist = shortlist_for(device, selection, [column.tolerance for column in ranking_columns(scorer)])
    for part in parts:
        shortlist.add(part.map_arrays(device.asarray))
    return shortlist.final()
