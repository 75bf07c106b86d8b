"""Tests that compare indexes by their ranks over networks, as Demšar (2006) recommends.

Each function takes a table of values with a row for each network and a column for each index.
"""

from __future__ import annotations

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from gpulink.indexes.ties import tied

LEVEL = 0.05


def differences(ours: pd.Series, theirs: pd.Series) -> pd.Series:
    """Return the differences on the networks that have both values. A difference within a tie is 0."""
    return (ours - theirs).mask(tied(ours, theirs), 0.0).dropna()


def wilcoxon(difference: pd.Series) -> float:
    """Return the two-sided p-value of Wilcoxon's signed-rank test, which leaves out the ties."""
    from scipy import stats

    if not difference.any():
        return 1.0 if len(difference) else np.nan
    return float(stats.wilcoxon(difference[difference != 0]).pvalue)


def holm(p_values: pd.Series) -> pd.Series:
    """Return the p-values adjusted by Holm's step-down method. A missing one is not counted as a test."""
    ascending = p_values.dropna().sort_values()
    adjusted = (ascending * np.arange(len(ascending), 0, -1)).cummax().clip(upper=1)
    return adjusted.reindex(p_values.index)


def ranks(values: pd.DataFrame) -> pd.DataFrame:
    """Rank the indexes on each network that has them all, from 1 for the best. Ties share their mean rank."""
    complete = values.dropna()
    own, other = complete.to_numpy()[:, :, None], complete.to_numpy()[:, None, :]
    ties = tied(own, other)
    places = ((other > own) & ~ties).sum(axis=2) + (ties.sum(axis=2) + 1) / 2
    return pd.DataFrame(places, complete.index, complete.columns)


def friedman(values: pd.DataFrame) -> dict[str, Any] | None:
    """Test whether all the indexes rank alike. It needs three indexes and two networks, or gives None."""
    from scipy import stats

    places = ranks(values)
    n_networks, n_indexes = places.shape
    if n_indexes < 3 or n_networks < 2:
        return None
    all_tie = bool((places.nunique(axis=1) == 1).all())  # SciPy would divide 0 by 0.
    statistic, p = (0, 1) if all_tie else stats.friedmanchisquare(*places.to_numpy().T)
    return {"statistic": float(statistic), "p": float(p), "indexes": n_indexes, "networks": n_networks}


def friedman_sentence(test: dict[str, Any]) -> str:
    return (
        f"Friedman's test of {test['indexes']} indexes on {test['networks']:,} networks: "
        f"χ² = {test['statistic']:.1f}, " + ("p < 1e-300" if test["p"] < 1e-300 else f"p = {test['p']:.2g}")
    )


def alike_runs(values: pd.DataFrame) -> list[tuple[int, int]]:
    """Return the first and last column of each longest run of columns of which no two differ.

    Two differ if Wilcoxon's test says so at `LEVEL`, with Holm's correction over all pairs of columns.
    """
    n_indexes = values.shape[1]
    pairs = list(combinations(range(n_indexes), 2))
    tested = pd.Series([wilcoxon(differences(values.iloc[:, i], values.iloc[:, j])) for i, j in pairs])
    differ = np.zeros((n_indexes, n_indexes), dtype=np.bool_)
    differ[tuple(np.transpose(pairs))] = holm(tested) < LEVEL
    runs: list[tuple[int, int]] = []
    for first in range(n_indexes):
        last = max(
            end for end in range(first, n_indexes) if not differ[first : end + 1, first : end + 1].any()
        )
        if last > first and (not runs or last > runs[-1][1]):
            runs.append((first, last))
    return runs
