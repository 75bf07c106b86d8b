"""Checks that a study which resumes would still give the results that its folder holds.

The settings cannot show that a user's index or estimator was edited, since it may depend on any code or data.
So a part of the finished work is run again. A user's code is run on every finished network, because an edit
may change the results of only some.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from itertools import chain

import numpy as np
import pandas as pd

from gpulink.experiments.studies.folder import StudyFolder
from gpulink.experiments.studies.units import UnitOutcome, Work
from gpulink.indexes.scorer import Scorer

SHARE_OF_REPEATS = 0.05
# One repeat of a small network ranks so few pairs that an edit may not show in it.
MOST_SMALL_LINKS, LEAST_SMALL_REPEATS = 10_000, 10
TOLERANCE = 1e-9

ROW_KEYS = ("network", "index", "repeat")


def require_same_results(
    folder: StudyFolder, finished: Work, run: Callable[[Work], Generator[UnitOutcome]], briefly: bool
) -> None:
    """Raise unless `run` gives the saved results again, for a part of the `finished` work.

    Built-in indexes are rerun only on the smallest network if `briefly` is set, or if the study saved only
    means, so that every repeat must be run.
    """
    has_runs = "runs" in folder.tables()
    table = "runs" if has_runs else "table"
    saved = _by_row(folder.read(table))
    reruns = list(_own_code_and_one_network(finished)) if briefly or not has_runs else [finished]
    for rerun in chain.from_iterable(map(_first_repeats, reruns)) if has_runs else reruns:
        if not rerun.networks:
            continue
        with closing(run(rerun)) as outcomes:
            for outcome in outcomes:
                for name, error in outcome.failures.items():
                    folder.refuse(
                        f"another version of an index or classifier (network {name!r} now fails: {error})"
                    )
                for tables in outcome.parts:
                    _compare(_by_row(tables[table]), saved, folder)


def _first_repeats(finished: Work) -> Iterator[Work]:
    """Rerun only the first few repeats, whose results do not depend on how many follow them."""
    few = math.ceil(SHARE_OF_REPEATS * finished.repeats)
    small = [one for one in finished.networks if one.batch.n_links <= MOST_SMALL_LINKS]
    large = [one for one in finished.networks if one.batch.n_links > MOST_SMALL_LINKS]
    yield Work(small, finished.indexes, min(max(few, LEAST_SMALL_REPEATS), finished.repeats))
    yield Work(large, finished.indexes, few)


def _own_code_and_one_network(finished: Work) -> Iterator[Work]:
    by_size = sorted(finished.networks, key=lambda one: one.batch.n_links)
    own = [column.own for column in Scorer(finished.indexes).columns if column.own]
    yield Work(by_size[:1], finished.indexes, finished.repeats)
    yield Work(by_size[1:] if own else [], own, finished.repeats)


def _by_row(table: pd.DataFrame) -> pd.DataFrame:
    return table.set_index([key for key in ROW_KEYS if key in table]).select_dtypes("number")


def _compare(now: pd.DataFrame, saved: pd.DataFrame, folder: StudyFolder) -> None:
    then = saved.reindex(index=now.index, columns=now.columns)
    same = np.isclose(now, then, rtol=0, atol=TOLERANCE, equal_nan=True)
    for row, column in np.argwhere(~same):
        name, index = now.index.tolist()[row][:2]
        folder.refuse(
            f"another version of {index} or of what it uses, or with randomness that is not seeded "
            f"(its {now.columns[column]} on network {name!r} was {then.iat[row, column]:.9g}, "
            f"and is now {now.iat[row, column]:.9g})"
        )
