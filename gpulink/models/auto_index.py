"""Registers `auto` and saved models as indexes. `auto` is fitted anew to each graph that it scores."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from gpulink.caching import cached
from gpulink.counts.members import score_by_member
from gpulink.counts.pairs import PairCounts
from gpulink.device import Array
from gpulink.errors import notice, require_choice, require_int
from gpulink.features.joined import newcomers_of
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.registry import register
from gpulink.indexes.scorer import Index, as_index
from gpulink.indexes.spec import IndexSpec
from gpulink.progress import progress

if TYPE_CHECKING:
    from gpulink.models.stacked.model import Model

Result = TypeVar("Result")
Extra = tuple[Index | str, ...]


def _kept_unless_extra(function: Callable[..., Result]) -> Callable[..., Result]:
    """Cache `function(graph, ..., extra)` only without extra indexes, since a user's function can change."""
    kept = cached(function)
    return lambda graph, *options: (function if options[-1] else kept)(graph, *options)


@_kept_unless_extra
def _fitted_model(graph: GraphBatch, classifier: str, seed: int, extra: Extra) -> Model:
    from gpulink.models.stacked.fitting import fit_model

    return fit_model(graph, classifier, seed, extra)


@_kept_unless_extra
def _with_newcomers(graph: GraphBatch, classifier: str, seed: int, extra: Extra) -> Model:
    from gpulink.models.stacked.newcomers import fit_newcomers

    model = _fitted_model(graph, classifier, seed, extra)
    return model if model.fallback else model.reporting({}, fit_newcomers(graph, model, classifier, seed))


@_kept_unless_extra
def _accuracy(graph: GraphBatch, classifier: str, seed: int, extra: Extra) -> dict[str, Any]:
    from gpulink.models.stacked.validation import cross_validate

    return cross_validate(graph, classifier, seed, extra)


def check_options(classifier: str | None, seed: int) -> tuple[str, int]:
    """Return auto's options in the form that `model_of` and `validated_model_of` take."""
    from gpulink.models.stacked.learners import LEARNERS

    chosen = "gradient-boosting" if classifier is None else classifier
    return require_choice("auto's classifier", chosen, LEARNERS), require_int("seed", seed)


def model_of(
    graph: GraphBatch, classifier: str, seed: int, extra: Extra = (), for_later: bool = False
) -> Model:
    """Return the model of this graph. It is fitted once, and cached on the graph.

    It gets a model for newcomers if the graph has any, or has features and the model is `for_later` use.
    """
    from gpulink.models.stacked.cuts import HORIZONS, LEAST_NEW, windows_of
    from gpulink.models.stacked.fitting import LEAST_LINKS, LEAST_UNLINKED

    has_newcomers = graph.members[0].features and (for_later or bool(newcomers_of(graph).any()))
    model = (_with_newcomers if has_newcomers else _fitted_model)(graph, classifier, seed, extra)
    if model.fallback:
        notice(
            f"auto needs at least {LEAST_LINKS} links and {LEAST_UNLINKED} unlinked pairs to learn from, "
            f"so it ranks by {model.fallback}"
        )
    elif graph.has_time and not windows_of(graph):
        notice(
            f"auto needs at least {LEAST_NEW} new links between known nodes in the last {HORIZONS[-1]:.0%} "
            "of the events, and as many unlinked pairs, to learn a forecast. So it ignores the times, "
            "and learns from random folds"
        )
    return model


def validated_model_of(
    graph: GraphBatch, classifier: str, seed: int, extra: Extra = (), for_later: bool = False
) -> Model:
    """Return the same model. On a small graph, replace its own estimate of accuracy by a cross-validation.

    A model that learnt from cuts in time needs none, since its own estimate is a backtest.
    """
    from gpulink.models.stacked.cuts import windows_of
    from gpulink.models.stacked.validation import is_small

    if not is_small(graph) or windows_of(graph):
        return model_of(graph, classifier, seed, extra, for_later)
    with progress("fitting", 2) as bar:
        with bar.step():
            model = model_of(graph, classifier, seed, extra, for_later)
        if model.fallback:
            return model
        with bar.step():
            return model.reporting(_accuracy(graph, classifier, seed, extra))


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
