"""Runs the analyses of a report, each as far as the graph's size allows."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

import gpulink
from gpulink.errors import InputError, LimitError, held_notices, notice
from gpulink.evaluation.held_out import HeldOut
from gpulink.evaluation.validation import Validation
from gpulink.graph import Graph, pair_ids
from gpulink.indexes import default_indexes
from gpulink.indexes.scorer import Scorer
from gpulink.models.predictor import LinkPredictor
from gpulink.progress import progress
from gpulink.reports.precision_curves import PrecisionCurves
from gpulink.topk.best_links import one_ranking, search_cost
from gpulink.topk.selection import Links, Selection

# For each step, the most links and two-link paths at which it takes about a minute on two cores. The limits
# are sizes and not times, so that a report comes out the same on any machine.
LIMITS = {"long paths": (5_000_000, 1e10), "robustness": (500_000, 2e8), "auto": (60_000, 2e7)}
USUAL_REPEATS = 20
LONGER = 10  # The curves of precision reach this many times the list's length,
LONGEST_CURVE = 2_000  # but they stop here unless the list itself is longer.
RIVALS = 3  # This many plain indexes get a curve.
MOST_RIVAL_COST = 2e9  # The nanoseconds that the search for one of them may take.


@dataclass
class Findings:
    """The results that a report shows. Each dict is keyed by the name of a public function."""

    graph: Graph
    seed: int
    full: bool  # Whether to run every step, however large the graph is.
    metric: str  # The metric that the advice is based on.
    split: dict[str, Any]  # Those of the keywords `split`, `cut` and `later` that the user gave.
    results: dict[str, Any] = field(default_factory=dict)
    calls: dict[str, dict[str, Any]] = field(default_factory=dict)  # The keywords of each call.
    left_out: dict[str, str] = field(default_factory=dict)  # What was left out, and why.
    # The list's `precision` and that of a guess, `chance`, with the other facts of the test that gave them.
    outcome: dict[str, Any] = field(default_factory=dict)
    curves: pd.DataFrame = field(default_factory=pd.DataFrame)  # The precision by length and ranking.

    def gather(self, index: Any, listing: dict[str, Any]) -> None:
        """`listing` has the keywords of `predict` that shape the list."""
        # A later snapshot that cannot be used is an error, and not a part to leave out.
        later = self.split["later"].held_out(self.graph.batch) if "later" in self.split else None
        with progress("reporting", 10) as bar:
            with bar.step(1):
                self._run("capability", "The advice", metric=self.metric, **self.split)
            with bar.step(2):
                self._evaluate()
            with bar.step(2):
                self._test_robustness()
            with bar.step(2):
                self._predict(index, listing)
            with bar.step(3):
                if len(self.results.get("predict", ())) and (later is not None or "evaluate" in self.results):
                    self._test_list(later)

    def _run(self, function: str, part: str, **keywords: Any) -> None:
        """Call a public function. If the graph does not allow it, record why this `part` is left out."""
        keywords["seed"] = self.seed
        try:
            self.results[function] = getattr(gpulink, function)(self.graph, **keywords)
        except (InputError, LimitError) as error:
            self.left_out[function] = f"{part} had to be left out: {error}."
        else:
            self.calls[function] = keywords

    def _too_large(self, step: str) -> str:
        """Return why the graph is too large for this step, or "" if it is not."""
        degree = self.graph.batch.degree.astype(np.int64)
        sizes = self.graph.n_links, int((degree * (degree - 1) // 2).sum())
        for size, most, what in zip(sizes, LIMITS[step], ("links", "two-link paths"), strict=True):
            if size > most and not self.full:
                return f"the network has {size:,} {what}, and the limit is {most:,.0f} without --full"
        return ""

    def _repeats(self, links_in_all: int, least: int) -> int:
        """Choose the number of repeats. A graph with more links needs fewer for an equally steady mean."""
        return int(np.clip(links_in_all // max(self.graph.n_links, 1), least, USUAL_REPEATS))

    def _evaluate(self) -> None:
        # The same repeats give the same splits as those of the advice.
        advised = self.results.get("capability")
        keywords: dict[str, Any] = {"repeats": advised.settings["repeats"] if advised else 2}
        if why := self._too_large("long paths"):
            columns = Scorer(default_indexes(self.graph.batch)).columns
            near = [
                one for one in columns if one.reach in (1, 2) or one.spec.degrees_only or one.spec.end_product
            ]
            keywords["indexes"] = [one.name for one in near if not one.spec.cost.per_pair]
            if self.metric != "auc" or not advised:  # Otherwise the page shows the AUCs of the advice.
                self.left_out["evaluate"] = f"The AUC of the path and CH indexes is left out: {why}."
        self._run("evaluate", "The comparison of indexes", **keywords, **self.split)

    def _test_robustness(self) -> None:
        if why := self._too_large("robustness"):
            self.left_out["robustness"] = f"Robustness is left out: {why}."
        elif "capability" not in self.results:
            self.left_out["robustness"] = "Robustness is left out, since no index could be evaluated."
        else:
            best = self.results["capability"].table["index"].tolist()
            # A tree has no link that can be hidden without splitting it, and a sparse network has few.
            sparse = {"keep_connected": False} if self.graph.n_links < 2 * self.graph.n_nodes else {}
            self._run(
                "robustness",
                "Robustness",
                indexes=best,
                repeats=self._repeats(300_000, 2),
                **sparse,
                **self.split,
            )

    def _predict(self, index: Any, listing: dict[str, Any]) -> None:
        why = self._too_large("auto")
        if index is None and why:
            index = self._plain_index()
            self.left_out["predict"] = f"The links are ranked by {index}, not by the model auto: {why}."
        index = "auto" if index is None else index
        later = {"later": self.split["later"]} if "later" in self.split else {}
        self._run("predict", "The list of links", index=index, **listing, explain=True, **later)

    def _test_list(self, later: HeldOut | None) -> None:
        """Find out how much of the list is right, and of shorter and longer lists by several rankings."""
        links, call, batch = self.results["predict"], self.calls["predict"], self.graph.batch
        own, cap = one_ranking(call["index"]), call["max_per_node"]
        why = self._too_large("auto")
        scorers = [own, *([] if why else [Scorer("auto")]), *self._rivals(own)]
        longest = Selection(max(len(links), min(LONGER * len(links), LONGEST_CURVE)), max_per_node=cap)
        at_random = later is None and "cut" not in self.results["evaluate"].details
        curves = PrecisionCurves(scorers, longest, self.seed, at_random)
        if later is not None:
            a, b = pair_ids(self.graph, links[["source", "target"]])
            curves.measure(batch, later.whole, Links(a, b, ()))
            self.outcome = links.attrs["later"]
        else:
            self._validate(own, curves, at_random)
        if not self.outcome:
            return
        self.curves = curves.table(self.outcome.get("missing"))
        if why and "predict" not in self.left_out and "auto" not in self.curves:
            self.left_out["curves"] = f"The model auto is left out of the curves: {why}."

    def _validate(self, own: Scorer, curves: PrecisionCurves, at_random: bool) -> None:
        """Do what `predict(validate=True)` would, and measure the curves on the same trials."""
        links, call, batch = self.results["predict"], self.calls["predict"], self.graph.batch
        # Each repeat of auto is a whole fit, so its curve allows fewer. A backtest keeps its usual cuts.
        links_in_all = 10**7 if self._too_large("auto") else 30_000
        repeats = min(self._repeats(links_in_all, 1), 5) if at_random else None
        split, cut = self.split.get("split", "auto"), self.split.get("cut")
        validation = Validation(None, repeats, self.seed, split, cut)
        predictor = LinkPredictor(own, None, self.seed, None)
        selection = Selection(max_per_node=call["max_per_node"])
        try:
            validation.prepare(batch, predictor.by_model)
            listable = predictor.listable(batch, selection)
            found = validation.run(predictor.training_links, selection, listable, len(links), curves.measure)
        except (InputError, LimitError):  # A graph may allow a list but not its validation.
            return
        links.attrs |= {"validation": found, "precision": found["precision"]}
        call |= {"validate": True, "repeats": repeats, **self.split}
        if found["precision"] is not None:
            self.outcome = _plausible(found["by_missing"], found["hidden"]) if at_random else found

    def _rivals(self, own: Scorer) -> Iterator[Scorer]:
        """Yield an index of each of the best few features: its best one that is quick to search."""
        if "capability" not in self.results:
            return
        measured = self.results["capability"].measured.sort_values(
            self.metric, ascending=False, kind="stable"
        )
        shown: set[str] = set()
        for name, feature in measured["feature"].items():
            if len(shown) == RIVALS:
                return
            if feature in shown or name == own.rankings[0].name:
                continue
            if search_cost(self.graph.batch, name, Selection(LONGEST_CURVE)) <= MOST_RIVAL_COST:
                shown.add(feature)
                yield Scorer(name)

    def _plain_index(self) -> str:
        """Return the best of RA, L3 and their relatives that use the graph's weights, direction or times.

        These are quick to search on any graph, and are often the best of all.
        """
        if "capability" not in self.results or self.graph.bipartite:
            return "L3" if self.graph.bipartite else "RA"
        columns = Scorer(default_indexes(self.graph.batch)).columns
        quick = ["RA", "L3", *(column.name for column in columns if column.spec.step_score)]
        return str(self.results["capability"].measured.loc[quick, self.metric].idxmax())


def _plausible(by_missing: list[dict[str, Any]], usual: float) -> dict[str, Any]:
    """Return the estimate for the usual share of missing links, or for a smaller one if that passes 100%.

    An estimate above 100% shows that so many links cannot be missing at random.
    """
    rows = [row for row in by_missing if row["missing"] <= usual and not row["capped"]]
    return rows[-1] if rows else by_missing[0]


@contextmanager
def noted_once() -> Iterator[list[str]]:
    """Collect the notices of a block for the page, and then give each of them once."""
    with held_notices() as notices:
        yield notices
    notices[:] = dict.fromkeys(notices)
    for text in notices:
        notice(text)
