"""One index's test scores before and after a classifier maps them (Fig. S28 of Ran et al.)."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpulink.errors import InputError
from gpulink.evaluation.random import streams
from gpulink.experiments.experiment import Experiment
from gpulink.experiments.ranking_keys import mapped_keys
from gpulink.experiments.studies.networks import read_all
from gpulink.experiments.studies.tables import StudyTables
from gpulink.graph import Graph, as_graph
from gpulink.graph.keywords import require_keywords
from gpulink.indexes import INDEXES
from gpulink.metrics import auc
from gpulink.models.mapping import CLASSIFIERS
from gpulink.reports import canvas
from gpulink.reports.canvas import Figure, label
from gpulink.resources.guard import within_limits

BINS = 20


@within_limits()
def plot_mapping(
    g: Any,
    index: Any = "Salton",
    classifier: Any = "batched-forest",
    seed: int = 0,
    *,
    name: Any = "",
    **split: Any,
) -> Figure:
    """Draw histograms of an index's test scores, before and after a classifier maps them.

    The split is the first repeat of `evaluate`. Other keywords are that function's options for the split.
    """
    require_keywords(plot_mapping, split, Experiment)
    experiment = Experiment(index, seed=seed, classifier=classifier, **split)
    scorer = experiment.scorer
    if classifier is None or len(scorer.columns) != 1 or experiment.options.negatives == "all":
        raise InputError("this figure needs one index, a classifier and sampled negatives")
    graph = as_graph(g)
    device = graph.backend
    parts = experiment.splits_of(graph.batch).make(streams(seed, name)[None], experiment.options)
    (mapped,) = mapped_keys(parts, scorer, experiment.mapping(device))
    before, after = [], []
    for pairs in (parts.test_links, *parts.negatives.test(1)):
        columns = scorer.score(parts.graph, pairs.a, pairs.b)
        before.append(device.to_host(columns[0]).astype(float))
        after.append(device.to_host(mapped.scores(columns, pairs.start)))
    is_link = np.repeat([True, False], [len(scores) for scores in before])
    holds = np.concatenate(before) != 0

    index_name = label(scorer.rankings[0].name)
    with canvas.drawing(8, 3.8) as figure:
        panels = zip(
            figure.subplots(1, 2), (before, after), (index_name, "the classifier's score"), strict=True
        )
        for axes, both, words in panels:
            scores = np.concatenate(both)
            kinds = [scores[holds & is_link], scores[holds & ~is_link]]
            bins = np.histogram_bin_edges(scores, BINS)
            axes.hist(
                kinds, bins, color=[canvas.BLUE, canvas.ORANGE], label=["hidden links", "unlinked pairs"]
            )
            if not holds.all():
                tie = f"the {(~holds).sum():,} pairs of either kind that score 0"
                axes.axvline(scores[~holds][0], color=canvas.INK, linestyle="--", linewidth=1.2, label=tie)
            axes.set(xlabel=words, ylabel="test pairs", title=f"AUC {auc(scores, is_link):.3f}")
            axes.locator_params(axis="x", nbins=5)
            axes.locator_params(axis="y", integer=True)
        figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
        where = f" on network {label(name)}" if name != "" else ""
        figure.suptitle(f"{index_name}{where}, before and after the mapping")
    return figure


def plot_study_mapping(study: StudyTables, networks: Any, network: str = "network", **reading: Any) -> Figure:
    """Call `plot_mapping` on the network and index of a study that show the effect best.

    That is where the classifier gained much, and the figure's three groups of pairs are all large.
    """
    table, settings = study.table, study.settings
    if "auc_supervised" not in table:
        raise InputError("this figure needs a study of AUC with a classifier")
    if networks is None:
        raise InputError("this figure needs the study's networks, which its folder does not hold")
    learner = settings["classifier"]
    table = table[table["index"].isin(INDEXES)]
    if table.empty or learner["classifier"] not in CLASSIFIERS:
        raise InputError("a study does not hold your own index or estimator: call plot_mapping with it")
    p1, p2, n_links = (
        table["p1"],
        table["p2"],
        table["network"].map(study.networks.set_index("network")["links"]),
    )
    smallest_group = (np.minimum(np.minimum(p1, p2), 2 - p1 - p2) * n_links).fillna(0)
    # A gain past the index's own ceiling can only come from moving the pairs that score 0.
    gain = table["auc_supervised"] - table["auc_upper"].fillna(table["auc"])
    interest = gain * (1 + smallest_group)
    name, index = table.loc[interest.idxmax(), ["network", "index"]]
    found = [one for one in read_all(networks, network, reading)[0] if one.name == name]
    if not found or found[0].fingerprint() != study.fingerprints[name]:
        raise InputError(f"these are not the study's networks: {name} is missing or differs")
    options = ("hidden", "train_share", "keep_connected", "split", "cut")
    split = {option: settings[option] for option in options if option in settings}
    negatives = "uniform" if settings["negatives"] == "all" else settings["negatives"]
    graph = Graph.from_batch(found[0].batch)
    return plot_mapping(
        graph,
        index,
        learner["classifier"],
        settings["seed"],
        name=name,
        tune=learner["tune"],
        negatives=negatives,
        **split,
    )
