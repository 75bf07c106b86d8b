"""`robustness`: how much of its accuracy each index keeps when the network is noisy."""

from __future__ import annotations

import html
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

import gpulink
from gpulink.errors import notice
from gpulink.evaluation.noise import NOISE
from gpulink.evaluation.unlinked import count_unlinked
from gpulink.experiments.evaluation_result import Evaluation
from gpulink.experiments.experiment import split_sizes
from gpulink.experiments.noise_experiment import LEVELS, NoiseExperiment
from gpulink.experiments.noise_tables import NoiseTables
from gpulink.graph import as_graph
from gpulink.graph.batch import GraphBatch
from gpulink.graph.keywords import require_keywords
from gpulink.resources.guard import within_limits
from gpulink.tasks.evaluate import point_out
from gpulink.text import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Robustness(Evaluation):
    """`table` has a row per index, and `runs` one per index, noise, level and repeat."""

    curves: pd.DataFrame  # a row per index, noise and level: means over the repeats

    def plot(self, figure: str = "both", metric: str | None = None) -> Figure:  # type: ignore[override]
        """The metric against noise ("curves"), R against the metric ("accuracy"), or "both"."""
        from gpulink.reports.noise_figures import plot_robustness

        return plot_robustness(self.table, self.curves, self.settings, figure, metric)

    def notes(self) -> list[str]:
        levels = ", ".join(f"{100 * level:g}%" for level in self.settings["levels"])
        lines = [f"R: the mean of metric(q) / metric(0), where q = {levels} of the training links change"]
        if self.settings["folds"] is not None:
            lines.append(f"each repeat is a {self.settings['folds']}-fold cross-validation")
        return lines + super().notes()

    def text(self) -> str:
        table = self.table.rename(index=printable).rename_axis(index=None, columns="index")
        return str(table.to_string(float_format="{:.3f}".format, na_rep="n/a"))

    def _repr_html_(self) -> str:
        table = self.table.reset_index().to_html(
            index=False, border=0, float_format="{:.3f}".format, na_rep="n/a"
        )
        notes = "<br>".join(map(html.escape, self.notes()))
        return f'<div class="tex2jax_ignore mathjax_ignore">{table}<p>{notes}</p></div>'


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
    name: str | int = "",
    **graph_options: Any,
) -> Robustness:
    """Hides test links, adds noise to the rest, and measures each index at each level (Zhang et al. 2016).

    `noise` is any of "missing", "spurious" and "swapped", and `levels` are the shares of the training links
    that change. R is the mean over the levels of metric(level)/metric(0); it is NaN, with a notice, where
    the graph does not allow that much noise.

    Each of the `repeats` hides the share `hidden` (0.1) of the links, and none that would split a component
    unless `keep_connected=False`; with `folds=10`, each is a ten-fold cross-validation. `metrics`,
    `negatives`, `name` and other keywords are as for `evaluate`.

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
    )
    graph = as_graph(g, **graph_options)
    runs = experiment.run(graph.batch, [name])
    details = {
        "version": gpulink.__version__,
        "device": f"{graph.device} ({graph.backend.description})",
        "nodes": graph.n_nodes,
        "links": graph.n_links,
        "bipartite": graph.bipartite,
        "repeats": experiment.clean.repeats,
        "negatives": experiment.options.negatives,
        **{key: values.item() for key, values in split_sizes(runs.sizes, graph.batch).items()},
        "n_unlinked": int(count_unlinked(graph.batch)[0]),
        "classifier": None,
    }
    if folds is not None:
        del details["n_hidden"]  # the folds differ by one, and none can fall short
    point_out(graph, experiment.clean, details, sides_settled=graph_options.get("bipartite") is not None)
    tables = NoiseTables(experiment, runs, [name])
    for sentence in tables.shortfalls(0):
        notice(sentence)
    table, every_run, curves = (
        frame.drop(columns="network") for frame in (tables.table(), tables.runs(), tables.curves())
    )
    if (idle := curves.loc[curves["changed"] == 0, "level"].max()) > 0:
        notice(f"the graph is so small that a level of {idle:g} rounds down to no change, which flatters R")
    settings = {**experiment.settings, **graph_options, "device": graph.device}
    if name != "":
        settings["name"] = name
    return Robustness(table.set_index("index"), every_run, settings, details, curves)


class RobustnessJob(NoiseExperiment):
    """What a study of robustness does with each group of networks."""

    def __call__(self, networks: GraphBatch, names: Sequence[Any]) -> dict[str, pd.DataFrame]:
        runs = self.run(networks, names)
        tables = NoiseTables(self, runs, names)
        facts = {
            "network": list(names),
            **split_sizes(runs.sizes, networks),
            "shortfall": ["; ".join(tables.shortfalls(network)) for network in range(len(names))],
        }
        return {"table": tables.table(), "curves": tables.curves(), "networks": pd.DataFrame(facts)}
