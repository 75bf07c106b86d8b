"""`capability`: the most that each topological feature can do on a graph, and what to do about it."""

from __future__ import annotations

import html
import math
import textwrap
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from gpulink.errors import InputError, require_int
from gpulink.evaluation.closure import closure
from gpulink.evaluation.metrics import parse_metrics
from gpulink.evaluation.negatives import Negatives
from gpulink.evaluation.split import SplitOptions, split_graph
from gpulink.graph import as_graph
from gpulink.graph.batch import GraphBatch
from gpulink.indexes import FEATURES, INDEXES
from gpulink.models.mapping import Mapping
from gpulink.progress import progress
from gpulink.tasks.advice import advise, headline, is_loose
from gpulink.tasks.evaluate import point_out_sides
from gpulink.tasks.keywords import require_keywords
from gpulink.tasks.measure import measure
from gpulink.tasks.scorer import Scorer, listed_indexes
from gpulink.text import printable

# One cheap index per feature. LP takes the same counts as SPL, and ranks far better.
FIRST_INDEXES = {**FEATURES, "path": "LP"}
USUAL_REPEATS = 20
ENOUGH_LINKS = 20_000  # test links, which settle p1 and p2 to ±0.004
BYTES_PER_LINK = 1000  # of a repeat, with all the indexes and their forests
NUMBERS = ["p1", "p2", "auc_lower", "auc_upper", "auc_upper_supervised", "lift"]


@dataclass(frozen=True, eq=False, repr=False)
class Capability:
    table: pd.DataFrame  # a row per feature
    measured: pd.DataFrame  # a row per index that was tried: its AUC alone, and with a forest
    clustering: float
    p1_prime: float  # the share of links that lie in a triangle
    p2_prime: float  # the share of unlinked pairs with a common neighbour
    p2_prime_exact: bool  # false where it is from a sample of the nodes
    settings: dict[str, Any]  # `capability(g, **settings)` gives this result again

    @property
    def headline(self) -> str:
        return headline(self.measured)

    @property
    def advice(self) -> str:
        """In plain words: where to start, then a line per feature."""
        return "\n".join(
            [self.headline, *(f"{name}: {words}" for name, words in self.table["advice"].items())]
        )

    def notes(self) -> list[str]:
        repeats, sampled = (
            self.settings["repeats"],
            "" if self.p2_prime_exact else " (from a sample of nodes)",
        )
        return [
            f"clustering {self.clustering:.3f}; p1' {self.p1_prime:.3f} of links lie in a triangle; "
            f"p2' {self.p2_prime:.3g} of unlinked pairs share a neighbour{sampled}",
            f"{self.settings['hidden']:.0%} of links hidden, 1 uniform negative per positive; {repeats} "
            f"repeat{'s' * (repeats > 1)}, seed {self.settings['seed']}; device: {self.settings['device']}",
        ]

    def text(self) -> str:
        table = self.table[[*NUMBERS, "verdict"]].to_string(float_format="%.3f", index_names=False)
        lines = (
            textwrap.fill(printable(line), 100, subsequent_indent="    ") for line in self.advice.split("\n")
        )
        return "\n".join([table, "", *lines])

    def __repr__(self) -> str:
        return "\n".join([self.text(), "", *self.notes()])

    def _repr_html_(self) -> str:
        table = self.table[[*NUMBERS, "verdict"]].to_html(float_format="{:.3f}".format, border=0)
        lines = "".join(f"<p>{html.escape(line)}</p>" for line in [*self.advice.split("\n"), *self.notes()])
        return f'<div class="tex2jax_ignore mathjax_ignore">{table}{lines}</div>'


def capability(
    g: Any,
    indexes: Any = None,
    hidden: float = 0.2,
    repeats: int | None = None,
    seed: int = 0,
    **graph_options: Any,
) -> Capability:
    """For each feature: who holds it (p1, p2), the bounds on AUC that follow, and advice.

    One cheap index per feature gives p1 and p2, on the splits of `evaluate`. Only where most pairs hold
    a feature (p1·p2 > 0.5), so that its bounds say little, are its other indexes measured too.
    Name the `indexes` that you use now, and the advice is about them. By default there are 20 `repeats`,
    or fewer on a large graph. Other keywords, such as `device`, are those of `Graph`.

    >>> capability("les-miserables").table.loc["heterogeneity", "verdict"]
    'drop'
    """
    require_keywords(capability, graph_options)
    options, seed = SplitOptions(hidden), require_int("seed", seed)
    if repeats is not None:
        require_int("repeats", repeats, least=1)
    in_use = [] if indexes is None else listed_indexes(indexes)
    scorer = Scorer([*in_use, *FIRST_INDEXES.values()])
    for ranking in scorer.rankings:
        if ranking.feature is None:
            raise InputError(f"{ranking.name} is of no single feature, so it has no bounds: use evaluate")
    graph = as_graph(g, **graph_options)
    batch = graph.batch
    if repeats is None:
        repeats = min(USUAL_REPEATS, math.ceil(ENOUGH_LINKS / max(batch.n_links * hidden / 2, 1)))

    with progress("finding capability", 3) as bar:
        with bar.step():
            measured = _measure(batch, scorer, options, seed, repeats)
        loose = {row["feature"] for _, row in measured.iterrows() if is_loose(row)}
        others = [
            name for name, spec in INDEXES.items() if spec.feature in loose and name not in measured.index
        ]
        with bar.step():
            if others:
                measured = pd.concat([measured, _measure(batch, Scorer(others), options, seed, repeats)])
        with bar.step():
            statistics = {name: values.item() for name, values in closure(batch).items()}
    if graph_options.get("bipartite") is None:
        point_out_sides(graph)

    rows = [_feature_row(measured, feature) for feature in FEATURES]
    settings = {
        "indexes": in_use or None,
        "hidden": hidden,
        "repeats": repeats,
        "seed": seed,
        **graph_options,
        "device": graph.device,
    }
    table = pd.DataFrame(rows, pd.Index(FEATURES, name="feature"))
    return Capability(table, measured[["feature", "auc", "auc_supervised"]], **statistics, settings=settings)


def _feature_row(measured: pd.DataFrame, feature: str) -> dict[str, Any]:
    row = measured[measured["feature"] == feature].iloc[0]
    verdict, words = advise(measured, feature)
    return {
        **row[NUMBERS],
        "index": row.name,
        **row[["auc", "auc_supervised"]],
        "verdict": verdict,
        "advice": words,
    }


def _measure(
    batch: GraphBatch, scorer: Scorer, options: SplitOptions, seed: int, repeats: int
) -> pd.DataFrame:
    """Means over the repeats, a row per index. A large graph is tested on a sample of its hidden links."""
    mapping, metrics = Mapping("batched-forest", batch.device), parse_metrics("auc")

    def work(part: slice) -> dict[str, np.ndarray]:
        with bar.step(part.stop - part.start):
            split = split_graph(batch, options, seed, np.arange(part.start, part.stop))
            n_test, n_training = (
                np.minimum(links.counts, ENOUGH_LINKS) for links in (split.test_links, split.training_links)
            )
            copies = batch, np.zeros_like(n_test), split.streams
            sample = replace(
                split,
                test_links=split.test_links.part(0, n_test),
                training_links=split.training_links.part(0, n_training),
                negatives=Negatives(*copies, options.negatives, n_test, n_training, options.train_share),
            )
            return measure(sample, scorer, metrics, mapping=mapping)

    with progress("measuring", repeats) as bar:
        parts = [
            columns for _, columns in batch.device.map_batches(work, repeats, BYTES_PER_LINK * batch.n_links)
        ]
    means = {name: np.concatenate([part[name] for part in parts], axis=1).mean(axis=1) for name in parts[0]}
    measured = pd.DataFrame(means, pd.Index([ranking.name for ranking in scorer.rankings], name="index"))
    measured["feature"] = [ranking.feature for ranking in scorer.rankings]
    measured["lift"] = (measured["auc_upper_supervised"] - measured["auc_upper"]).clip(lower=0)
    return measured
