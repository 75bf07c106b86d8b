"""Making `predict`'s list by whatever it was given: an index, auto, or a model that was fitted before."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gpulink.errors import InputError, notice
from gpulink.features.joined import described_nodes
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.scorer import ScoreColumn, Scorer
from gpulink.indexes.ties import TOLERANCE
from gpulink.models.auto_index import AUTO, check_options, model_of, validated_model_of
from gpulink.models.auto_links import model_links, scores_every_pair
from gpulink.models.stacked.in_words import describe
from gpulink.models.stacked.model import Model
from gpulink.progress import progress
from gpulink.topk.best_links import best_links, one_ranking, ranking_columns, require_own_cross_scores
from gpulink.topk.capped import Ranking, capped_links
from gpulink.topk.order import choose
from gpulink.topk.selection import Allowed, Links, Selection

# The first and the greatest depth of the rounds under a cap. For a model, a deep round costs no more if all
# pairs are scored anyway, but otherwise it needs more candidates.
DEPTHS = (2_000, 250_000)
DEPTHS_AMONG_ALL_PAIRS, DEPTHS_AMONG_CANDIDATES = (50_000, 250_000), (2_000, 30_000)


class LinkPredictor:
    """Lists the best links by one ranking. A Dask `client` shares out the searches."""

    def __init__(self, scorer: Scorer, classifier: str | None, seed: int, client: Any) -> None:
        self._scorer, self._client = scorer, client
        first, *tie_breakers = ranking_columns(scorer)
        # A model that is only one part of a sub-ranking is searched like any other index.
        is_auto = first.spec is AUTO and not tie_breakers
        self._given = None if tie_breakers else given_model(first)
        self.by_model = is_auto or self._given is not None
        if is_auto:
            classifier = first.parameters["classifier"] if classifier is None else classifier
            seed = first.parameters["seed"] or seed
        elif classifier is not None:
            raise InputError(f"classifier is auto's learner; {scorer.rankings[0].name} takes none")
        elif self._given is not None:
            facts = self._given.summary()
            classifier, seed = facts.get("classifier"), facts.get("seed", 0)
        if self.by_model:
            self._options = check_options(classifier, seed)

    def links(self, batch: GraphBatch, selection: Selection) -> tuple[Links, dict[str, Any]]:
        """Return the best links of the user's graph, and what the result's `attrs` say about the model."""
        selection = self.listable(batch, selection)
        if not self.by_model:
            links = self._best(batch, None, selection)
            require_own_cross_scores(batch, self._scorer, selection, links)
            return links, {}
        with progress("predicting", 2) as bar:
            with bar.step(self._given is None):
                model = self._given or validated_model_of(batch, *self._options)
            if self._given and model.fallback:
                notice(describe(model.summary())[0])
            with bar.step(1 + (self._given is not None)):
                links = self._best(batch, model, selection)
        exact = bool(model.fallback) or scores_every_pair(Allowed(batch, selection))
        candidates = "all pairs" if exact else "several indexes' best"
        return links, {"model": model.summary(), "candidates": candidates}

    def training_links(self, batch: GraphBatch, selection: Selection) -> Links:
        """Return the best links of a training graph, from which validation has hidden some links.

        A given model may have seen the hidden links, so it is fitted again, unless it fell back on an index
        and learnt nothing. A list of zeros is no error here: the hidden links may have held all the scores.
        """
        selection = self.listable(batch, selection)
        if not self.by_model:
            return self._best(batch, None, selection)
        model = self._given
        if model is None or not model.fallback:
            model = model_of(batch, *self._options, model.extra if model else ())
        return self._best(batch, model, selection)

    def _best(self, batch: GraphBatch, model: Model | None, selection: Selection) -> Links:
        """Return the best links by the model, or without one by the index, under the selection's cap."""
        best = partial(model_links, batch, model) if model else partial(best_links, batch, self._scorer)
        best = partial(best, client=self._client)
        if selection.max_per_node is None:
            return best(selection)
        if model is None or model.fallback:
            scorer = one_ranking(model.fallback) if model else self._scorer
            tolerances = [column.tolerance for column in ranking_columns(scorer)]
            return capped_links(batch, Ranking(best, tolerances, DEPTHS), selection)
        if scores_every_pair(Allowed(batch, selection)):
            return capped_links(batch, Ranking(best, [TOLERANCE], DEPTHS_AMONG_ALL_PAIRS), selection)
        # A later round has other candidates, which may outrank those of an earlier one.
        links = capped_links(batch, Ranking(best, [TOLERANCE], DEPTHS_AMONG_CANDIDATES), selection)
        return choose(batch.device.xp, links, Selection(), [TOLERANCE])

    def listable(self, batch: GraphBatch, selection: Selection) -> Selection:
        """If a model takes part in the ranking, leave out the nodes with no link that were not named.

        The model knows nothing about such a node, yet scores it highly: in training, a node is mostly left
        without links because its only link was hidden. A node with features has a model of its own.
        """
        if not any(column.spec is AUTO or given_model(column) for column in ranking_columns(self._scorer)):
            return selection
        is_known = batch.degree > 0
        if batch.members[0].features and (self._given is None or self._given.lists_newcomers):
            is_known |= described_nodes(batch)
        linked = batch.device.xp.flatnonzero(is_known).astype(np.int32)
        if linked.size == batch.n_nodes:
            return selection
        sources = linked if selection.sources is None else selection.sources
        targets = linked if selection.targets is None else selection.targets
        return replace(selection, sources=sources, targets=targets)


def given_model(column: ScoreColumn) -> Model | None:
    function = None if column.own is None else column.own.function
    return function if isinstance(function, Model) else None
