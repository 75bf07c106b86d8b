"""Tells the user which networks of a study failed, or need a second look."""

from __future__ import annotations

import pandas as pd

from gpulink.errors import notice
from gpulink.evaluation.negatives import share_of
from gpulink.experiments.studies.tables import StudyTables
from gpulink.graph.undeclared_sides import SAME_SIDE_ADVICE

MOST_FAILURES_SHOWN = 10


def give_study_notices(result: StudyTables, sides_settled: bool) -> None:
    for name, error in result.failures.head(MOST_FAILURES_SHOWN).itertuples(index=False):
        notice(f"network {name} was left out: {error}")
    if (more := len(result.failures) - MOST_FAILURES_SHOWN) > 0:
        notice(f"{more:,} more networks were left out: see .failures, or the manifest")
    facts = result.networks

    def count(which: pd.Series, what: str) -> None:
        if which.any():
            notice(f"{which.sum():,} of the {len(which):,} networks {what}")

    count(facts["note"] != "", "gave a notice when read: see the note column of the networks table")
    if not sides_settled:
        count(
            facts["bipartite"] & ~facts["declared_bipartite"],
            f"are bipartite but not declared so: {SAME_SIDE_ADVICE}",
        )
    if "shortfall" in facts:
        count(
            facts["shortfall"] != "",
            "lack an R or have a doubtful one: see the shortfall column of the networks table",
        )
    if "n_hidden" in facts and "new_links" not in facts and result.settings["hidden"] is not None:
        asked = share_of(result.settings["hidden"], facts["links"].to_numpy())
        count(
            facts["n_hidden"] < asked, "allow fewer links to be hidden than were asked for: see hidden_share"
        )
