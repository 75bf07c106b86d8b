"""Registers `auto` and saved models as indexes. `auto` is fitted anew to each graph that it scores."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from gpulink.caching import cached
from gpulink.counts.members import score_by_member
from gpulink.counts.pairs import PairCounts
from gpulink.device import Array
from gpulink.errors import notice, require_choice, require_int
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.registry import register
from gpulink.indexes.scorer import Index, as_index
from gpulink.indexes.spec import IndexSpec
from gpulink.progress import progress

if TYPE_CHECKING:
    from gpulink.models.stacked.model import Model


@cached
def _fitted_model(graph: GraphBatch, classifier: str, seed: int) -> Model:
    from gpulink.models.stacked.fitting import fit_model

    return fit_model(graph, classifier, seed)


@cached
def _accuracy(graph: GraphBatch, classifier: str, seed: int) -> dict[str, Any]:
    from gpulink.models.stacked.validation import cross_validate

    return cross_validate(graph, classifier, seed)


def check_options(classifier: str | None, seed: int) -> tuple[str, int]:
    """Return auto's options in the form that `model_of` and `validated_model_of` take."""
    from gpulink.models.stacked.learners import LEARNERS

    chosen = "gradient-boosting" if classifier is None else classifier
    return require_choice("auto's classifier", chosen, LEARNERS), require_int("seed", seed)


def model_of(graph: GraphBatch, classifier: str, seed: int) -> Model:
    """Return the model of this graph. It is fitted once, and cached on the graph."""
    from gpulink.models.stacked.cuts import HORIZONS, LEAST_NEW, windows_of
    from gpulink.models.stacked.fitting import LEAST_LINKS, LEAST_UNLINKED

    model = _fitted_model(graph, classifier, seed)
    if model.fallback:
        notice(
            f"auto needs at least {LEAST_LINKS} links and {LEAST_UNLINKED} unlinked pairs to learn from, "
            f"so it ranks by {model.fallback}"
        )
    elif graph.has_time and not windows_of(graph):
        notice(
            f"auto needs at least {LEAST_NEW} new links between known nodes in the last {HORIZONS[-1]:.0%} "
            "of the events to learn a forecast, so it ignores the times and learns from random folds"
        )
    return model


def validated_model_of(graph: GraphBatch, classifier: str, seed: int) -> Model:
    """Return the same model. On a small graph, replace its own estimate of accuracy by a cross-validation.

    A model that learnt from cuts in time needs none, since its own estimate is a backtest.
    """
    from gpulink.models.stacked.cuts import windows_of
    from gpulink.models.stacked.validation import MOST_LINKS

    if graph.n_arcs > MOST_LINKS or windows_of(graph):
        return model_of(graph, classifier, seed)
    with progress("fitting", 2) as bar:
        with bar.step():
            model = model_of(graph, classifier, seed)
        if model.fallback:
            return model
        with bar.step():
            return model.reporting(_accuracy(graph, classifier, seed))


def _auto(counts: PairCounts, classifier: str, seed: int) -> Array:
    def score(graph: GraphBatch, a: Array, b: Array) -> Array:
        with progress("auto", 4) as bar:
            with bar.step(3):
                model = model_of(graph, classifier, seed)
            with bar.step():
                return model.chances(graph, a, b)

    return score_by_member(counts, score)


AUTO = register(
    IndexSpec(
        "auto",
        None,
        (),
        _auto,
        "a stacked model over indexes and measures of nodes, fitted to folds of the graph's links",
        "",
        parameters={"classifier": "gradient-boosting", "seed": 0},
        check=check_options,
        lists_zeros=True,
    ),
    listed=False,
)


@as_index.register(os.PathLike)
def _saved_model(path: os.PathLike[str]) -> Index:
    from gpulink.models.stacked.model import Model

    return Index(Model.load(path))
