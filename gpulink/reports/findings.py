"""Runs the analyses of a report, each as far as the graph's size allows."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import gpulink
from gpulink.errors import InputError, LimitError, held_notices, notice
from gpulink.evaluation.held_out import HeldOut
from gpulink.graph import Graph, pair_ids
from gpulink.indexes import default_indexes
from gpulink.indexes.scorer import Scorer
from gpulink.progress import progress

# For each step, the most links and two-link paths at which it takes about a minute on two cores. The limits
# are sizes and not times, so that a report comes out the same on any machine.
LIMITS = {"long paths": (5_000_000, 1e10), "robustness": (500_000, 2e8), "auto": (60_000, 2e7)}
USUAL_REPEATS = 20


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

    def gather(self, top: int, index: Any) -> None:
        # A later snapshot that cannot be used is an error, and not a part to leave out.
        later = self.split["later"].held_out(self.graph.batch) if "later" in self.split else None
        with progress("reporting", 10) as bar:
            with bar.step(1):
                self._run("capability", "The advice", metric=self.metric, **self.split)
            with bar.step(2):
                self._evaluate()
            with bar.step(2):
                self._test_robustness()
            with bar.step(5):
                self._predict(top, index, validate=later is None and "evaluate" in self.results)
        if later is not None and "predict" in self.results:
            self._check_list(later)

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
        # The same repeats give the same splits, and so the AUCs that the advice shows.
        advised = self.results.get("capability")
        keywords: dict[str, Any] = {"repeats": advised.settings["repeats"] if advised else 2}
        if why := self._too_large("long paths"):
            columns = Scorer(default_indexes(self.graph.batch)).columns
            near = [
                one for one in columns if one.reach in (1, 2) or one.spec.degrees_only or one.spec.end_product
            ]
            keywords["indexes"] = [one.name for one in near if not one.spec.cost.per_pair]
            self.left_out["evaluate"] = f"The path and CH indexes are left out of the figure of AUC: {why}."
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

    def _predict(self, top: int, index: Any, validate: bool) -> None:
        if index is None:
            index = "auto"
            if why := self._too_large("auto"):
                index = self._plain_index()
                self.left_out["predict"] = f"The links are ranked by {index}, not by the model auto: {why}."
        validation = {"validate": True, **self.split} if validate else {}
        if validate and "cut" not in self.results["evaluate"].details:  # A backtest keeps its usual cuts.
            validation["repeats"] = min(self._repeats(30_000 if index == "auto" else 10**7, 1), 5)
        self._run("predict", "The list of links", index=index, top=top, explain=True, **validation)
        if validation and "predict" not in self.results:  # A graph may allow a list but not its validation.
            del self.left_out["predict"]
            self._run("predict", "The list of links", index=index, top=top, explain=True)

    def _check_list(self, later: HeldOut) -> None:
        """Mark the listed links that the later snapshot has."""
        links = self.results["predict"]
        found = np.zeros(0, dtype=np.bool_)
        if len(links):
            ends = pair_ids(self.graph, links[["source", "target"]])
            found = self.graph.backend.to_host(later.whole.has_arc(*ends))
        links["in_later"] = found

    def _plain_index(self) -> str:
        """Return the best of RA, L3 and their relatives that use the graph's weights, direction or times.

        These are quick to search on any graph, and are often the best of all.
        """
        if "capability" not in self.results or self.graph.bipartite:
            return "L3" if self.graph.bipartite else "RA"
        columns = Scorer(default_indexes(self.graph.batch)).columns
        quick = ["RA", "L3", *(column.name for column in columns if column.spec.step_score)]
        return str(self.results["capability"].measured.loc[quick, self.metric].idxmax())


@contextmanager
def noted_once() -> Iterator[list[str]]:
    """Collect the notices of a block for the page, and then give each of them once."""
    with held_notices() as notices:
        yield notices
    notices[:] = dict.fromkeys(notices)
    for text in notices:
        notice(text)
