"""`robustness`: how much of its accuracy each index keeps when the network is noisy."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from gpulink.errors import notice
from gpulink.evaluation.later import Later
from gpulink.evaluation.noise import NOISE
from gpulink.experiments.evaluation_result import give_split_notices, repeatable_settings, run_details
from gpulink.experiments.noise_experiment import LEVELS, NoiseExperiment
from gpulink.experiments.noise_tables import NoiseTables
from gpulink.experiments.robustness_result import Robustness
from gpulink.graph import as_graph
from gpulink.graph.keywords import require_keywords
from gpulink.resources.guard import within_limits


@within_limits()
def robustness(
    g: Any,
    indexes: Any = None,
    noise: str | Iterable[str] = tuple(NOISE),
    levels: float | Iterable[float] = LEVELS,
    metrics: str | Iterable[str] = ("auc",),
    hidden: float | None = None,
    folds: int | None = None,
    repeats: int = 20,
    seed: int = 0,
    *,
    negatives: str = "auto",
    keep_connected: bool | None = None,
    split: str = "auto",
    cut: Any = None,
    later: Any = None,
    ties: str = "expected",
    per_node: bool = False,
    name: str | int = "",
    client: Any = None,
    **graph_options: Any,
) -> Robustness:
    """Hide test links, add noise to the rest, and measure each index at each level (Zhang et al. 2016).

    `noise` is any of "missing", "spurious" and "swapped", and `levels` are the shares of the training links
    that change. R is the mean over the levels of metric(level)/metric(0); it is NaN, with a notice, where
    the graph does not allow that much noise.

    Each of the `repeats` hides the share `hidden` (0.1) of the links, and none that would split a component
    unless `keep_connected=False`; with `folds=10`, each is a ten-fold cross-validation. A graph with
    times is split by time, and its repeats differ in their noise. `metrics`, `negatives`, `split`, `cut`,
    `later`, `ties`, `per_node`, `name`, `client` and other keywords are as for `evaluate`.

    >>> table = robustness("les-miserables", ["RA", "PA"]).table
    >>> bool(table.loc["RA", "r_swapped"] < table.loc["PA", "r_swapped"])  # swaps keep every degree
    True
    """
    require_keywords(robustness, graph_options)
    experiment = NoiseExperiment(
        indexes,
        repeats,
        seed,
        noise=noise,
        levels=levels,
        metrics=metrics,
        hidden=hidden,
        folds=folds,
        negatives=negatives,
        keep_connected=keep_connected,
        split=split,
        cut=cut,
        ties=ties,
        per_node=per_node,
        later=Later.of(later, g, graph_options),
    )
    graph = as_graph(g, **graph_options)
    experiment.choose_indexes([graph.batch])
    experiment.choose_split([graph.batch])
    splits = experiment.splits_of(graph.batch)
    runs = experiment.run(splits, [name], client)
    details = run_details(graph, splits, runs.sizes, experiment.clean.repeats, experiment.options.negatives)
    if folds is not None:
        del details["n_hidden"]  # Folds always hide their full share, so there is no shortfall to report.
    sides_settled = graph_options.get("bipartite") is not None
    give_split_notices(graph, experiment.options.hidden, details, sides_settled)
    tables = NoiseTables(experiment, runs, [name])
    for sentence in tables.shortfalls(0):
        notice(sentence)
    table, every_run, curves = (
        frame.drop(columns="network") for frame in (tables.table(), tables.runs(), tables.curves())
    )
    settings = repeatable_settings(experiment.settings, graph, graph_options, name)
    return Robustness(table.set_index("index"), every_run, settings, details, curves)
