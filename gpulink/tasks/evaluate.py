"""`evaluate`: how well each index finds hidden links, beside the most that its feature allows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from gpulink.errors import InputError
from gpulink.evaluation.given_split import GivenSplit
from gpulink.experiments.evaluation_result import (
    Evaluation,
    give_split_notices,
    repeatable_settings,
    run_details,
)
from gpulink.experiments.evaluation_tables import means_table, runs_table
from gpulink.experiments.experiment import Experiment
from gpulink.graph import as_graph, pair_ids
from gpulink.graph.keywords import require_keywords
from gpulink.resources.guard import within_limits


@within_limits()
def evaluate(
    g: Any,
    indexes: Any = None,
    hidden: float = 0.2,
    train_share: float | None = None,
    negatives: str = "auto",
    keep_connected: bool = False,
    metrics: str | Iterable[str] = ("auc",),
    classifier: Any = None,
    repeats: int = 20,
    seed: int = 0,
    *,
    tune: bool = False,
    test: Any = None,
    test_negatives: Any = None,
    unknown: str = "error",
    name: str | int = "",
    **graph_options: Any,
) -> Evaluation:
    """Hide links, rank them among unlinked pairs by each index, and measure the rankings.

    Each of the `repeats` hides the share `hidden` of the links. `negatives` is "uniform", "degree",
    "all", or "auto": uniform for AUC alone, otherwise all. `keep_connected` hides no link that would split a
    component. `metrics` are auc, precision, precision@K, auc_mroc, average_precision, hits@K and mrr.

    By default, every metric but AUC ranks every hidden link among all the negatives, and a `classifier`
    learns from the training graph alone. AUC follows Ran et al., who set half of the hidden links and of the
    negatives aside for a classifier. A `train_share` sets that share aside for every metric.

    With `test` links (and `test_negatives`, if you have them), nothing is hidden and those are ranked;
    `unknown="skip"` leaves out the pairs whose nodes the graph lacks. `name` gives the splits that `study`
    makes for a network of that name. Other keywords, such as `device`, are those of `Graph`.

    >>> table = evaluate("les-miserables", ["RA", "PA"]).table
    >>> bool(table.loc["PA", "auc"] < table.loc["RA", "auc"] <= table.loc["RA", "auc_upper"])
    True
    """
    require_keywords(evaluate, graph_options)
    experiment = Experiment(
        indexes,
        repeats,
        seed,
        hidden=hidden,
        train_share=train_share,
        negatives=negatives,
        keep_connected=keep_connected,
        metrics=metrics,
        classifier=classifier,
        tune=tune,
    )
    if test is None and test_negatives is not None:
        raise InputError("test_negatives needs the test links that they go with: give test too")
    graph = as_graph(g, **graph_options)
    batch, mapping = graph.batch, experiment.mapping(graph.backend)
    settings = repeatable_settings(experiment.settings, graph, graph_options, name)
    if test is None:
        measured = experiment.run(batch, [name])
    else:
        test, test_negatives = _reusable(test), _reusable(test_negatives)
        given_negatives = (
            None if test_negatives is None else pair_ids(graph, test_negatives, unknown, what="test negative")
        )
        given = GivenSplit(batch, pair_ids(graph, test, unknown, what="test link"), given_negatives)
        measured = experiment.run_given(batch, name, given)
        settings |= {"test": test, "test_negatives": test_negatives, "unknown": unknown}

    source = experiment.options.negatives if test_negatives is None else "given"
    details = run_details(graph, measured, measured["p1"].shape[2], source)
    if mapping is not None:
        details["classifier"] = mapping.settings
    if test is not None:
        details["n_unlinked"] -= given.n_links
        del details["n_hidden"], details["hidden_share"]
    give_split_notices(graph, hidden, details, sides_settled=graph_options.get("bipartite") is not None)
    table = means_table(experiment, measured, [name]).drop(columns="network")
    runs = runs_table(experiment, measured, [name]).drop(columns="network")
    return Evaluation(table.set_index("index"), runs, settings, details)


def _reusable(pairs: Any) -> Any:
    """Turn a generator of pairs into a list, so that the result's settings can use them again."""
    return list(pairs) if isinstance(pairs, Iterator) and not hasattr(pairs, "read") else pairs
