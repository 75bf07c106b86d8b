"""Runs a survey of all features, and turns it into the advice of `capability`."""

from __future__ import annotations

from typing import Any

import pandas as pd

from gpulink.errors import InputError
from gpulink.evaluation.closure import closure
from gpulink.evaluation.metrics import Metric, parse_metrics
from gpulink.evaluation.unlinked import count_unlinked
from gpulink.experiments.advice import PrecisionAdviser
from gpulink.experiments.auc_advice import AucAdviser
from gpulink.experiments.capability_result import Capability
from gpulink.experiments.motif_advice import motif_headline, with_motifs
from gpulink.experiments.survey import ENOUGH_LINKS, Survey
from gpulink.indexes import FEATURES
from gpulink.progress import progress


def assess(survey: Survey, judge: Metric, n_in_use: int, settings: dict[str, Any]) -> Capability:
    """Measure every index, and advise by the metric `judge`. The first `n_in_use` indexes are the user's."""
    by_precision = judge.kind == "precision"
    with progress("finding capability", 2 + by_precision) as bar:
        with bar.step():
            measured = survey.auc()
        if by_precision:
            with bar.step():
                measured = survey.precision(judge).join(measured)
        with bar.step():
            statistics = {name: values.item() for name, values in closure(survey.graph).items()}
    measured.insert(0, "feature", [ranking.feature for ranking in survey.scorer.rankings])

    # The advice on a feature is about its first row: the user's index if there is one, or else the best.
    others = measured.iloc[n_in_use:].sort_values(judge.name, ascending=False, kind="stable")
    ordered = pd.concat([measured.iloc[:n_in_use], others])
    adviser: AucAdviser | PrecisionAdviser = AucAdviser(ordered)
    protocol = "judged by AUC, which says little about the top of a list"
    if by_precision:
        adviser, protocol = _precision_adviser(survey, judge, ordered)
    table, headline = _by_feature(ordered, adviser), adviser.headline()
    if survey.graph.directed:
        table = with_motifs(table, adviser.predicts)
        headline += f" {motif_headline(table, measured, judge.name)}"
    details = {name: value for name, (value,) in survey.splits.facts().items()} or None
    return Capability(table, measured, headline, protocol, **statistics, settings=settings, details=details)


def judging_metric(name: str) -> Metric:
    judge, *others = parse_metrics(name)
    if others or judge.kind not in ("precision", "auc"):
        raise InputError(f"the advice goes by one metric: precision, precision@K or auc; got {name!r}")
    return judge


def _by_feature(ordered: pd.DataFrame, adviser: AucAdviser | PrecisionAdviser) -> pd.DataFrame:
    first_rows = ordered.reset_index().drop_duplicates("feature").set_index("feature")
    features = [feature for feature in FEATURES if feature in first_rows.index]
    table = first_rows.loc[features, ~first_rows.columns.str.endswith("_std")]
    verdicts, words = zip(*map(adviser.advise, features), strict=True)
    return table.assign(verdict=verdicts, advice=words)


def _precision_adviser(survey: Survey, judge: Metric, ordered: pd.DataFrame) -> tuple[PrecisionAdviser, str]:
    """Return the adviser, and a sentence on how the precision was measured."""
    n_hidden, n_unlinked = survey.n_hidden, count_unlinked(survey.splits.networks)[0]
    # Once every link has been hidden, further repeats list the same pairs again and add little evidence.
    n_lists = 1 if survey.splits.is_fixed else min(survey.repeats, 1 / survey.hidden)
    n_listed = round((judge.k or min(n_hidden, ENOUGH_LINKS)) * n_lists)
    protocol = (
        f"precision is the share of the top {judge.k or n_hidden:,} pairs that are hidden links, with "
        f"{n_hidden:,} of those ranked among all {n_unlinked:,} unlinked pairs"
    )
    if survey.graph.directed:
        protocol += ", which are ordered and include the reverses of known arcs"
    if survey.samples_pairs(judge):
        protocol += " (estimated from a weighted sample)"
    return PrecisionAdviser(ordered, judge.name, n_hidden / (n_hidden + n_unlinked), n_listed), protocol
