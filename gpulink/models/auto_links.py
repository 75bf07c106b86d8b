"""The best links by the stacked model: of all pairs where they are few, else of several indexes' best."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gpulink.device import Array
from gpulink.errors import InputError, notice
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.scorer import ScoreColumn, Scorer
from gpulink.models.auto_index import AUTO, model_of, validated_model_of
from gpulink.models.stacked.model import Model, describe
from gpulink.progress import progress
from gpulink.topk.best_links import best_among, best_links, best_scored, ranking_columns, search_cost
from gpulink.topk.rounds import QUICKER
from gpulink.topk.selection import Allowed, Links, Selection

MOST_PAIRS_SCORED = 3_200_000  # every pair of 2,500 nodes: some seconds

# The indexes that propose candidates, each with the most that its search may cost, in nanoseconds of a
# core before any bound skips work. One of RA and L3 is nearly always the best single index.
CHEAP, DEAR = 10e9, 400e9
PROPOSERS = {"RA": np.inf, "L3": DEAR, "CN": CHEAP, "Jaccard": CHEAP, "CH2-L2": CHEAP, "PA": np.inf}
BIPARTITE_PROPOSERS = {"L3": np.inf, "A3": CHEAP, "PA": np.inf}

# What each index proposes: this many times the list's length, and no fewer than the least.
SURPLUS = 3
LEAST_OVERALL = 100_000
LEAST_PER_NODE = 20
# Beside its best overall, each node's best few: an index's scale differs from one region to the next.
FEW_PER_NODE = 5
MOST_FROM_NODES = 250_000
PROPOSED_AT_ONCE = 500_000  # by one index, for lists per node


class ModelPredictor:
    """`predict` by auto, or by a model that was fitted before."""

    def __init__(self, given: Model | None, classifier: str | None, seed: int) -> None:
        from gpulink.models.stacked.fitting import check_options

        self._given, self._options = given, check_options(classifier, seed)

    @classmethod
    def for_index(cls, scorer: Scorer, classifier: str | None, seed: int) -> ModelPredictor | None:
        """None for any other index, and where auto is only a part of a sub-ranking."""
        column, *others = ranking_columns(scorer)
        if column.spec is AUTO and not others:
            named = column.parameters
            return cls(None, named["classifier"] if classifier is None else classifier, named["seed"] or seed)
        if classifier is not None:
            raise InputError(f"classifier is auto's learner; {scorer.rankings[0].name} takes none")
        if (model := _fitted_model(column)) and not others:
            facts = model.summary()
            return cls(model, facts.get("classifier"), facts.get("seed", 0))
        return None

    def links(self, batch: GraphBatch, selection: Selection, client: Any) -> tuple[Links, dict[str, Any]]:
        """And what the frame's `attrs` say of them."""
        with progress("predicting", 2) as bar:
            with bar.step(self._given is None):
                model = self._given or validated_model_of(batch, *self._options)
            if self._given and model.fallback:
                notice(describe(model.summary())[0])
            with bar.step(1 + (self._given is not None)):
                links = model_links(batch, model, selection, client)
        exact = bool(model.fallback) or _scores_every_pair(Allowed(batch, selection))
        return links, {
            "model": model.summary(),
            "candidates": "all pairs" if exact else "several indexes' best",
        }

    def refitted_links(self, batch: GraphBatch, selection: Selection, client: Any) -> Links:
        """For a training graph. A model that was given may have seen its hidden links, so it will not do.

        One that fell back has learnt nothing, and its list is its index's, which auto's need not resemble.
        """
        model = self._given if self._given and self._given.fallback else model_of(batch, *self._options)
        return model_links(batch, model, selection, client)


def _fitted_model(column: ScoreColumn) -> Model | None:
    function = None if column.own is None else column.own.function
    return function if isinstance(function, Model) else None


def without_isolated_nodes(batch: GraphBatch, scorer: Scorer, selection: Selection) -> Selection:
    """If the model takes part in the ranking, leave out the nodes with no link that were not named.

    The model knows nothing about such a node, yet scores it highly: in training, a node is mostly left
    without links because its only link was hidden.
    """
    if not any(column.spec is AUTO or _fitted_model(column) for column in ranking_columns(scorer)):
        return selection
    linked = batch.device.xp.flatnonzero(batch.degree).astype(np.int32)
    if linked.size == batch.n_nodes:
        return selection
    sources, targets = (
        linked if named is None else named for named in (selection.sources, selection.targets)
    )
    return replace(selection, sources=sources, targets=targets)


def model_links(batch: GraphBatch, model: Model, selection: Selection, client: Any = None) -> Links:
    """A Dask `client` shares out the searches for candidates."""
    model.require_usable(batch)
    if model.fallback:
        return best_links(batch, model.fallback, selection, client)
    allowed = Allowed(batch, selection)
    if _scores_every_pair(allowed):
        return best_scored(batch, partial(model.chances, batch), selection)
    if selection.per_node:
        return _lists_per_node(allowed, model, client)
    if selection.top is None:
        notice("on a graph this large, auto applies min_score to the candidates that several indexes propose")
    overall = replace(selection, top=max(SURPLUS * (selection.top or 0), LEAST_OVERALL), min_score=None)
    searches = _searches(batch, model, overall)
    if few := min(FEW_PER_NODE, MOST_FROM_NODES // allowed.sources.size):
        searches += _searches(batch, model, replace(overall, top=None, per_node=few), extra=True)
    return _reranked(batch, model, searches, selection, client)


def _scores_every_pair(allowed: Allowed) -> bool:
    return allowed.count() <= MOST_PAIRS_SCORED


def _lists_per_node(allowed: Allowed, model: Model, client: Any) -> Links:
    batch, selection, sources = allowed.batch, allowed.selection, allowed.sources
    length = max(SURPLUS * (selection.per_node or 0), LEAST_PER_NODE)
    searches = _searches(batch, model, replace(selection, per_node=length, min_score=None))
    step, parts = max(PROPOSED_AT_ONCE // length, 1), []
    with progress("predicting", sources.size, quicker=QUICKER) as bar:
        for first in range(0, sources.size, step):
            block = sources[first : first + step]
            with bar.step(block.size):
                of_block = [(index, replace(asked, sources=block)) for index, asked in searches]
                parts.append(_reranked(batch, model, of_block, replace(selection, sources=block), client))
    return Links.join(batch.device, parts, 1)


def _searches(
    batch: GraphBatch, model: Model, asked: Selection, extra: bool = False
) -> list[tuple[str, Selection]]:
    proposers = dict(BIPARTITE_PROPOSERS if batch.members[0].first_side else PROPOSERS)
    if "four links" in model.tiers:  # a sparse graph, many of whose missing links are that far apart
        proposers["LP"] = CHEAP
    return [
        (index, asked)
        for index, most in proposers.items()
        if search_cost(batch, index, asked) <= (CHEAP if extra else most)
    ]


def _reranked(
    batch: GraphBatch, model: Model, searches: list[tuple[str, Selection]], selection: Selection, client: Any
) -> Links:
    xp, proposed = batch.device.xp, []
    with progress("predicting", 2 * len(searches)) as bar:
        for index, asked in searches:
            with bar.step():
                proposed.append(_packed(xp, best_links(batch, index, asked, client)))
        distinct = xp.unique(xp.concatenate(proposed))
        a, b = (distinct >> 32).astype(np.int32), distinct.astype(np.int32)
        with bar.step(len(searches)):
            return best_among(batch, a, b, model.chances(batch, a, b), selection)


def _packed(xp: Array, links: Links) -> Array:
    return xp.minimum(links.a, links.b).astype(np.int64) << 32 | xp.maximum(links.a, links.b)
