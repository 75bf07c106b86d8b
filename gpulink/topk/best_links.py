"""Finds the best links of one graph, as node ids: by an index, by any function, or among scored pairs."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gpulink.device import Array, Device
from gpulink.errors import InputError
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.bounds import Bounds, bounds_of, ceilings_of
from gpulink.indexes.scorer import ScoreColumn, Scorer, feature_column, score_columns
from gpulink.indexes.ties import TOLERANCE
from gpulink.topk.search import SearchKey, candidates_for, search
from gpulink.topk.selection import Allowed, Links, Selection
from gpulink.topk.shortlist import shortlist_for, shortlist_of

BLOCKS_PER_WORKER = 4  # Several, because workers differ in speed and a lost block has to be run again.
PROBED_SOURCES = 16  # The number of hubs whose pairs are tried first, to see if an index crosses sides.


def best_links(batch: GraphBatch, index: Any, selection: Selection, client: Any = None) -> Links:
    """Return the exact best links by one index or sub-ranking. Memory is linear in graph and list."""
    scorer = one_ranking(index)
    _require_cross_scores(batch, scorer)
    if client is not None:
        return _on_cluster(client, batch, scorer, selection)
    allowed = Allowed(batch, selection)
    return search(allowed, _keys(batch, scorer), allowed.sources).final()


def best_scored(
    batch: GraphBatch, score: Callable[[Array, Array], Array], selection: Selection, reach: int | None = None
) -> Links:
    """Return the best links by `score(a, b)`, which gets all allowed pairs within `reach` links, in tiles.

    On a directed graph the pairs are arcs from `a` to `b`, and a link of either direction counts for reach.
    """
    allowed = Allowed(batch, selection)
    key = SearchKey(
        lambda tile: score(tile.a, tile.b) if tile.size else batch.device.xp.empty(0),
        bounds=Bounds(reach) if reach else None,
    )
    return search(allowed, [key], allowed.sources).final()


def best_among(batch: GraphBatch, a: Array, b: Array, score: Array, selection: Selection) -> Links:
    """Return the best of these scored pairs. Each must be given once.

    On a directed graph a pair is the arc from `a` to `b`. Otherwise either end may come first.
    """
    xp, allowed = batch.device.xp, Allowed(batch, selection)
    links = Links(a, b, (score,))
    if not batch.directed:
        links = Links.join(batch.device, [links, Links(b, a, (score,))], 1)
    is_source = xp.zeros(batch.n_nodes, dtype=np.bool_)
    is_source[allowed.sources] = True
    links = links.take(xp.flatnonzero(is_source.take(links.a)))
    links = links.take(allowed.rows(links.a, links.b))
    return shortlist_of(batch.device, selection, [TOLERANCE], links).final()


def search_cost(batch: GraphBatch, index: Any, selection: Selection) -> float:
    """Estimate the nanoseconds that `best_links` takes on one core, if its bounds skip nothing."""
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


def _score(batch: GraphBatch, column: ScoreColumn, tile: Links) -> Array:
    known = {"cn": tile.score} if tile.keys else {}  # The search may have counted these already.
    return score_columns({0: column}, batch, tile.a, tile.b, known)[0]


def _keys(batch: GraphBatch, scorer: Scorer) -> list[SearchKey]:
    return [search_key(batch, column) for column in ranking_columns(scorer)]


def search_key(batch: GraphBatch, column: ScoreColumn) -> SearchKey:
    column = column.on(batch)
    spec = column.spec
    spec.require_column(batch)
    if spec.check_graph:  # An unsuitable graph is refused before any estimate of the time is shown.
        spec.check_graph(batch, **column.parameters)
    score = partial(_score, batch, column)
    if column.own and column.feature:
        # A user's function promises its lowest score to the pairs that lack its feature. They are left out.
        marker = feature_column(column.feature)
        return SearchKey(
            score,
            listable=lambda tile: _score(batch, marker, Links(tile.a, tile.b, ())) != 0,
            bounds=Bounds(marker.reach) if marker.reach else None,
        )
    if spec.lists_zeros:
        return SearchKey(score, tolerance=column.tolerance)
    bounds = bounds_of(batch, spec, column.parameters, column.reach)
    reads_per_pass = 0 if column.reach else 2.0 * batch.n_links
    return SearchKey(
        score,
        listable=lambda tile: tile.score != 0,
        bounds=bounds,
        ceilings=None if bounds else ceilings_of(batch, spec, column.parameters),
        tolerance=column.tolerance,
        ordered=spec.ordered,
        only_linked=column.reach == 1,
        degrees_only=spec.degrees_only,
        end_product=spec.end_product and spec.end_product(batch, **column.parameters),
        scaled_inverse=spec.scaled_inverse and partial(spec.scaled_inverse, batch, **column.parameters),
        score_matrix=spec.score_matrix and partial(spec.score_matrix, batch, **column.parameters),
        work_per_source=spec.cost.passes_per_source * reads_per_pass,
        work_per_target=spec.cost.passes_per_target * reads_per_pass,
    )


def _require_cross_scores(batch: GraphBatch, scorer: Scorer) -> None:
    columns = ranking_columns(scorer)
    if batch.members[0].first_side and all(column.crosses_sides is False for column in columns):
        raise _cannot_cross(scorer)


def require_own_cross_scores(batch: GraphBatch, scorer: Scorer, selection: Selection, links: Links) -> None:
    """Raise if an index that does not declare whether it crosses sides is 0 on all pairs across them.

    If `links` hold no other score, try the pairs of a few hubs, and then all pairs that were asked for.
    """
    first_side, columns = batch.members[0].first_side, ranking_columns(scorer)
    is_declared = all(column.crosses_sides is not None for column in columns)
    if not first_side or is_declared or any(key.any() for key in links.keys):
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
    if all(column.spec.requires == "node features" for column in ranking_columns(scorer)):
        return InputError(
            f"{scorer.rankings[0].name} is 0 for every pair across the two sides, whose features have "
            "nothing in common: give their columns the same names, or use FeatureCosine(hops=1) or auto"
        )
    return InputError(
        f"{scorer.rankings[0].name} is 0 for every pair across the two sides of a bipartite graph, "
        "which only paths of odd length join: use L3"
    )


def _on_cluster(client: Any, batch: GraphBatch, scorer: Scorer, selection: Selection) -> Links:
    from gpulink.cluster import count_workers, share_out

    device, n_blocks = batch.device, BLOCKS_PER_WORKER * count_workers(client)
    work = partial(best_of_block, scorer, selection.map_arrays(device.to_host), n_blocks)
    parts = (part for _, part in share_out(client, work, batch, range(n_blocks), "predicting"))
    return merge_blocks(device, scorer, selection, parts)


def best_of_block(
    scorer: Scorer, selection: Selection, n_blocks: int, batch: GraphBatch, block: int
) -> Links:
    """Search every `n_blocks`-th source, which evens out the work. It takes and returns host arrays."""
    device = batch.device
    allowed = Allowed(batch, selection.map_arrays(device.asarray))
    shortlist = search(allowed, _keys(batch, scorer), allowed.sources[block::n_blocks].copy())
    return shortlist.unordered().map_arrays(device.to_host)


def merge_blocks(device: Device, scorer: Scorer, selection: Selection, parts: Iterable[Links]) -> Links:
    """Merge the blocks' shortlists, in any order, into the result of one search over all sources."""
    shortlist = shortlist_for(device, selection, [column.tolerance for column in ranking_columns(scorer)])
    for part in parts:
        shortlist.add(part.map_arrays(device.asarray))
    return shortlist.final()
