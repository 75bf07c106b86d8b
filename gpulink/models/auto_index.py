"""`auto` as an index. It is fitted to each graph that it scores, and sees no other."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gpulink.counts.members import score_by_member
from gpulink.counts.pairs import PairCounts
from gpulink.device import Array
from gpulink.errors import notice
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.registry import IndexSpec, register
from gpulink.progress import progress

if TYPE_CHECKING:
    from gpulink.models.stacked.model import Model


def model_of(graph: GraphBatch, classifier: str | None, seed: int) -> Model:
    """Fitted once, and kept for as long as the graph is."""
    from gpulink.models.stacked.fitting import LEAST_LINKS, LEAST_UNLINKED, check_options, fit_model

    options = check_options(classifier, seed)
    model = graph.cached(("auto", *options), lambda: fit_model(graph, *options))
    if model.fallback:
        notice(
            f"auto needs at least {LEAST_LINKS} links and {LEAST_UNLINKED} unlinked pairs to learn from, "
            f"so it ranks by {model.fallback}"
        )
    return model


def validated_model_of(graph: GraphBatch, classifier: str | None, seed: int) -> Model:
    """The same model, with its accuracy, which takes about as long again."""
    from gpulink.models.stacked.fitting import check_options
    from gpulink.models.stacked.validation import cross_validate

    options = check_options(classifier, seed)
    with progress("fitting", 2) as bar:
        with bar.step():
            model = model_of(graph, *options)
        if model.fallback:
            return model
        with bar.step():
            return model.reporting(
                graph.cached(("accuracy", *options), lambda: cross_validate(graph, *options))
            )


def _check(classifier: str, seed: int) -> None:
    from gpulink.models.stacked.fitting import check_options

    check_options(classifier, seed)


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
        "a stacked model over indexes and node features, fitted to folds of the graph's links",
        "",
        parameters={"classifier": "gradient-boosting", "seed": 0},
        check=_check,
    ),
    listed=False,
)
