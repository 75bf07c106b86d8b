"""`evaluate`: how well each index finds hidden links, beside the most that its feature allows."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from gpulink.errors import InputError, require_choice
from gpulink.evaluation.given_pairs import read_given
from gpulink.evaluation.given_split import GivenSplit
from gpulink.evaluation.later import Later, reusable
from gpulink.evaluation.split_kinds import RandomSplits, Splits
from gpulink.experiments.evaluation_result import (
    Evaluation,
    give_split_notices,
    repeatable_settings,
    run_details,
)
from gpulink.experiments.evaluation_tables import means_table, runs_table
from gpulink.experiments.experiment import Experiment
from gpulink.graph import as_graph
from gpulink.graph.isolated import with_isolated
from gpulink.graph.keywords import require_keywords
from gpulink.graph.unknown import UNKNOWN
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
    split: str = "auto",
    cut: Any = None,
    later: Any = None,
    test: Any = None,
    test_negatives: Any = None,
    unknown: str = "error",
    ties: str = "expected",
    per_node: bool = False,
    name: str | int = "",
    client: Any = None,
    **graph_options: Any,
) -> Evaluation:
    """Hide links, rank them among unlinked pairs by each index, and measure the rankings.

    Each of the `repeats` hides the share `hidden` of the links. `negatives` is "uniform", "degree", "matched"
    (with the ends of hidden links), "all", or "auto": uniform for AUC alone, otherwise all. `keep_connected`
    hides no link that would split a component.

    `metrics` are auc, precision, precision@K, recall@K, auc_mroc, average_precision (or aupr),
    auc_precision, ndcg, ndcg@K, mcc, hits@K and mrr. `per_node=True` ranks each source's pairs alone, as a
    recommender does, and gives means over the sources that have a test link.

    By default, every metric but AUC ranks every hidden link among all the negatives, and a `classifier`
    learns from the training graph alone. AUC follows Ran et al., who set half of the hidden links and of the
    negatives aside for a classifier. A `train_share` sets that share aside for every metric.

    A graph with times is split by time, unless `split="random"`: the links that first appear in the last
    `hidden` of the events, or from `cut` on, are ranked on what came before. With `later`, a later snapshot
    or screen, its links that the graph lacks are ranked. Both leave out the new links that touch a node not
    seen before, and give their share in `details["unseen_share"]`. A classifier learns from an earlier cut.

    `split="nodes"` hides all the links of the share `hidden` of the nodes, and ranks them among the unlinked
    pairs of those nodes. The default indexes are then `auto` and `FeatureCosine`, which need node features.

    With `test` links (and `test_negatives`, if you have them), nothing is hidden and those are ranked. An
    (m, k, 2) array of negatives ranks each link among its own k. For nodes that the graph lacks,
    `unknown="isolated"` adds them without links, and "skip" leaves their pairs out. `ties="ogb"` counts ties
    in hits@K and mrr as the OGB and HeaRT benchmarks do, and takes their pairs as they are.

    `name` gives the splits that `study` makes for a network of that name. Other keywords, such as `device`,
    are those of `Graph`.

    With a Dask `client`, its workers share out the repeats, and the results are the same.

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
        split=split,
        cut=cut,
        later=Later.of(later, g, graph_options),
        ties=ties,
        per_node=per_node,
    )
    if require_choice("unknown", unknown, UNKNOWN) == "isolated" and test is None and later is None:
        raise InputError('unknown="isolated" adds the nodes that test or later name: give one of those')
    if per_node and test_negatives is not None:
        raise InputError("per_node ranks all of each node's pairs: leave out test_negatives")
    if test is None and test_negatives is not None:
        raise InputError("test_negatives needs the test links that they go with: give test too")
    if test is not None and (split != "auto" or cut is not None or later is not None):
        raise InputError(
            "test gives the test links, so the graph is not split: leave out split, cut and later"
        )
    graph = as_graph(g, **graph_options)
    n_nodes, own_split = graph.n_nodes, {}
    if test is not None:
        test, test_negatives = reusable(test), reusable(test_negatives)
        pairs = read_given(graph, test, test_negatives, unknown, as_published=ties == "ogb")
        graph, given = pairs.graph, GivenSplit(pairs, as_published=ties == "ogb")
        own_split = {"test": test, "test_negatives": test_negatives, "unknown": unknown}
    elif unknown == "isolated" and experiment.choice.later is not None:
        graph, own_split = with_isolated(graph, [experiment.choice.later.ends(graph)]), {"unknown": unknown}
    batch = graph.batch
    experiment.choose_indexes([batch])
    splits: Splits = RandomSplits(batch)
    if test is None:
        experiment.choose_split([batch])
        splits = experiment.splits_of(batch)
        measured = experiment.run(splits, [name], client)
    else:
        measured = experiment.run_given(given, name, client)

    settings = repeatable_settings(experiment.settings, graph, graph_options, name) | own_split
    source = experiment.options.negatives if test_negatives is None else "given"
    details = run_details(graph, splits, measured, measured["p1"].shape[2], source)
    if classifier is not None:
        details["classifier"] = experiment.classifier_settings(graph.backend, client)
    if unknown == "isolated":
        details["added_nodes"] = graph.n_nodes - n_nodes
    if test is not None:
        details |= given.facts | ({} if pairs.list_start is None else {"negatives": "lists"})
        details["n_unlinked"] -= given.n_links
        del details["n_hidden"], details["hidden_share"]
    give_split_notices(graph, hidden, details, sides_settled=graph_options.get("bipartite") is not None)
    table = means_table(experiment, measured, [name]).drop(columns="network")
    runs = runs_table(experiment, measured, [name]).drop(columns="network")
    return Evaluation(table.set_index("index"), runs, settings, details)
