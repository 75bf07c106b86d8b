"""`evaluate`: how well each index finds hidden links, beside the most that its feature allows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

import gpulink
from gpulink.errors import InputError, notice
from gpulink.evaluation.given_split import GivenSplit
from gpulink.evaluation.negatives import share_of
from gpulink.evaluation.unlinked import count_unlinked
from gpulink.experiments.evaluation_result import Evaluation
from gpulink.experiments.experiment import Experiment, split_sizes
from gpulink.graph import Graph, as_graph, pair_ids
from gpulink.graph.keywords import require_keywords
from gpulink.graph.undeclared_sides import point_out_sides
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
    """Hides links, ranks them among unlinked pairs by each index, and measures the rankings.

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
    settings = {**experiment.settings, **graph_options, "device": graph.device} | (
        {"name": name} if name != "" else {}
    )
    if test is None:
        measured = experiment.run(batch, [name])
    else:
        test, test_negatives = _kept(test), _kept(test_negatives)
        given_negatives = (
            None if test_negatives is None else pair_ids(graph, test_negatives, unknown, what="test negative")
        )
        given = GivenSplit(batch, pair_ids(graph, test, unknown, what="test link"), given_negatives)
        measured = experiment.run_given(batch, name, given)
        settings |= {"test": test, "test_negatives": test_negatives, "unknown": unknown}

    details = {
        "version": gpulink.__version__,
        "device": f"{graph.device} ({graph.backend.description})",
        "nodes": batch.n_nodes,
        "links": batch.n_links,
        "bipartite": batch.members[0].first_side > 0,
        "repeats": measured["p1"].shape[2],
        "negatives": "given" if test_negatives is not None else experiment.options.negatives,
        **{key: values.item() for key, values in split_sizes(measured, batch).items()},
        "n_unlinked": int(count_unlinked(batch)[0]) - (0 if test is None else given.n_links),
        "classifier": None if mapping is None else mapping.settings,
    }
    if test is not None:
        del details["n_hidden"], details["hidden_share"]
    point_out(graph, experiment, details, sides_settled=graph_options.get("bipartite") is not None)
    table, runs = (
        frame.drop(columns="network")
        for frame in (experiment.table(measured, [name]), experiment.runs(measured, [name]))
    )
    return Evaluation(table.set_index("index"), runs, settings, details)


def _kept(pairs: Any) -> Any:
    """A generator's pairs as a list, so that the settings can use them again."""
    return list(pairs) if isinstance(pairs, Iterator) and not hasattr(pairs, "read") else pairs


def point_out(graph: Graph, experiment: Experiment, details: dict[str, Any], sides_settled: bool) -> None:
    asked = share_of(experiment.options.hidden, np.array([details["links"]]))[0]
    if details.get("n_hidden", asked) < asked:
        notice(
            f"keep_connected can hide only {details['n_hidden']:,} of the {asked:,} links asked for: "
            f"a share of {details['hidden_share']:.3g}"
        )
    if details["negatives"] == "given":
        return
    if details["negatives"] != "all" and details["n_negatives"] < details["n_positives"]:
        notice("the graph has fewer unlinked pairs than hidden links, so all were used as negatives")
    if not sides_settled:
        point_out_sides(graph)
