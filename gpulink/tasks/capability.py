"""`capability`: the most that each topological feature can do on a graph, and what to do about it."""

from __future__ import annotations

import html
import math
import textwrap
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gpulink.errors import InputError, require_int
from gpulink.evaluation.closure import closure
from gpulink.evaluation.metrics import Metric, parse_metrics
from gpulink.evaluation.negatives import share_of
from gpulink.evaluation.split import SplitOptions
from gpulink.evaluation.unlinked import count_unlinked
from gpulink.experiments.advice import PrecisionAdviser
from gpulink.experiments.auc_advice import AucAdviser
from gpulink.experiments.survey import ENOUGH_LINKS, Survey
from gpulink.graph import as_graph
from gpulink.graph.keywords import require_keywords
from gpulink.graph.undeclared_sides import point_out_sides
from gpulink.indexes import FEATURES, default_indexes
from gpulink.indexes.scorer import Scorer, listed_indexes
from gpulink.progress import progress
from gpulink.resources.guard import within_limits
from gpulink.text import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

USUAL_REPEATS = 20
AUC_BOUNDS = ["auc_lower", "auc_upper", "auc_upper_supervised", "lift"]


@dataclass(frozen=True, eq=False, repr=False)
class Capability:
    table: pd.DataFrame  # a row per feature
    measured: pd.DataFrame  # a row per index
    headline: str  # where to start
    protocol: str  # how the judging metric was measured, in a sentence
    clustering: float
    p1_prime: float  # the share of links that lie in a triangle
    p2_prime: float  # the share of unlinked pairs with a common neighbour
    p2_prime_exact: bool  # false where it is from a sample of the nodes
    settings: dict[str, Any]  # `capability(g, **settings)` gives this result again

    @property
    def advice(self) -> str:
        """In plain words: where to start, then a line per feature."""
        return "\n".join(
            [self.headline, *(f"{name}: {words}" for name, words in self.table["advice"].items())]
        )

    @property
    def summary(self) -> pd.DataFrame:
        """The columns of `table` that the advice rests on."""
        metric = self.settings["metric"]
        judged = ["auc", *AUC_BOUNDS] if metric == "auc" else [metric, f"{metric}_upper", "auc", "auc_upper"]
        return self.table[["p1", "p2", "index", *judged, "verdict"]]

    def notes(self) -> list[str]:
        repeats, sampled = (
            self.settings["repeats"],
            "" if self.p2_prime_exact else " (from a sample of nodes)",
        )
        return [
            f"clustering {self.clustering:.3f}; p1' {self.p1_prime:.3f} of links lie in a triangle; "
            f"p2' {self.p2_prime:.3g} of unlinked pairs share a neighbour{sampled}",
            self.protocol,
            f"{self.settings['hidden']:.0%} of links hidden, 1 uniform negative per positive for AUC; "
            f"{repeats} repeat{'s' * (repeats > 1)}, seed {self.settings['seed']}; "
            f"device: {self.settings['device']}",
        ]

    def plot(self, metric: str | None = None) -> Figure:
        """Draw each index within its feature's bounds, by the judging metric or by "auc"."""
        from gpulink.reports.bands import plot_bands

        return plot_bands(self.measured, metric or self.settings["metric"])

    def _printable_summary(self) -> pd.DataFrame:
        return self.summary.assign(index=self.table["index"].map(printable))

    def text(self) -> str:
        table = self._printable_summary().to_string(float_format="%.3f", index_names=False)
        lines = (
            textwrap.fill(printable(line), 100, subsequent_indent="    ") for line in self.advice.split("\n")
        )
        return "\n".join([table, "", *lines])

    def __repr__(self) -> str:
        return "\n".join([self.text(), "", *self.notes()])

    def _repr_html_(self) -> str:
        table = self._printable_summary().to_html(float_format="{:.3f}".format, border=0)
        lines = "".join(f"<p>{html.escape(line)}</p>" for line in [*self.advice.split("\n"), *self.notes()])
        return f'<div class="tex2jax_ignore mathjax_ignore">{table}{lines}</div>'


@within_limits()
def capability(
    g: Any,
    indexes: Any = None,
    hidden: float = 0.2,
    repeats: int | None = None,
    seed: int = 0,
    *,
    metric: str = "precision",
    **graph_options: Any,
) -> Capability:
    """Measure every index of each feature beside that feature's ceiling, and say which to use.

    Links are hidden as in `evaluate`. The advice goes by `metric`. "precision" ranks the hidden links among
    all unlinked pairs, and looks at as many of the best as links were hidden; "precision@K" looks at the
    best K. "auc" gives the advice of Ran et al., against uniform negatives. AUC is shown in every case.

    Name the `indexes` that you use now, and the advice is about them. By default there are 20 `repeats`,
    or fewer on a large graph. Other keywords, such as `device`, are those of `Graph`.

    >>> capability("les-miserables").table.loc["common-neighbor", "verdict"]
    'keep'
    """
    require_keywords(capability, graph_options)
    SplitOptions(hidden)  # refuses a bad share before the graph is read
    judge, seed = judging_metric(metric), require_int("seed", seed)
    if repeats is not None:
        require_int("repeats", repeats, least=1)
    in_use = [] if indexes is None else listed_indexes(indexes)
    scorer = Scorer([*in_use, *default_indexes()])
    for ranking in scorer.rankings:
        if ranking.feature is None:
            raise InputError(f"{ranking.name} is of no single feature, so it has no bounds: use evaluate")
    graph = as_graph(g, **graph_options)
    batch = graph.batch
    if repeats is None:
        repeats = min(USUAL_REPEATS, math.ceil(ENOUGH_LINKS / max(batch.n_links * hidden / 2, 1)))

    survey, by_precision = Survey(batch, scorer, hidden, seed, repeats), judge.kind == "precision"
    with progress("finding capability", 2 + by_precision) as bar:
        with bar.step():
            measured = survey.auc()
        if by_precision:
            with bar.step():
                measured = survey.precision(judge).join(measured)
        with bar.step():
            statistics = {name: values.item() for name, values in closure(batch).items()}
    if graph_options.get("bipartite") is None:
        point_out_sides(graph)
    measured.insert(0, "feature", [ranking.feature for ranking in scorer.rankings])

    # The advice on a feature is about its first row: the user's index if there is one, or else the best.
    n_in_use = len(Scorer(in_use).rankings) if in_use else 0
    others = measured.iloc[n_in_use:].sort_values(judge.name, ascending=False, kind="stable")
    ordered = pd.concat([measured.iloc[:n_in_use], others])
    adviser: AucAdviser | PrecisionAdviser = AucAdviser(ordered)
    protocol = "judged by AUC, which says little about the top of a list"
    if by_precision:
        n_hidden, n_unlinked = int(share_of(hidden, np.array([batch.n_links]))[0]), count_unlinked(batch)[0]
        length = judge.k or n_hidden
        # Repeats list the same pairs again, so past the point where each link was hidden they add little.
        n_listed = round((judge.k or min(n_hidden, ENOUGH_LINKS)) * min(repeats, 1 / hidden))
        adviser = PrecisionAdviser(ordered, judge.name, n_hidden / (n_hidden + n_unlinked), n_listed)
        protocol = (
            f"precision is the share of the top {length:,} pairs that are hidden links, with {n_hidden:,} "
            f"of those ranked among all {n_unlinked:,} unlinked pairs"
            + (" (estimated from a weighted sample)" if survey.samples_pairs(judge) else "")
        )
    settings = {
        "indexes": in_use or None,
        "hidden": hidden,
        "repeats": repeats,
        "seed": seed,
        "metric": judge.name,
        **graph_options,
        "device": graph.device,
    }
    table = _by_feature(ordered, adviser)
    return Capability(table, measured, adviser.headline(), protocol, **statistics, settings=settings)


def judging_metric(name: str) -> Metric:
    judge, *others = parse_metrics(name)
    if others or judge.kind not in ("precision", "auc"):
        raise InputError(f"the advice goes by one metric: precision, precision@K or auc; got {name!r}")
    return judge


def _by_feature(ordered: pd.DataFrame, adviser: AucAdviser | PrecisionAdviser) -> pd.DataFrame:
    first_rows = ordered.reset_index().drop_duplicates("feature").set_index("feature").loc[list(FEATURES)]
    table = first_rows.loc[:, ~first_rows.columns.str.endswith("_std")]
    verdicts, words = zip(*map(adviser.advise, FEATURES), strict=True)
    return table.assign(verdict=verdicts, advice=words)
