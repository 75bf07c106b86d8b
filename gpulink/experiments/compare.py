"""Compares the indexes of a study with one another, network by network."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from gpulink.errors import InputError
from gpulink.evaluation.metrics import spelled_as_column
from gpulink.experiments import rank_tests
from gpulink.experiments.studies.facts import NO_GROUP, By, Facts
from gpulink.experiments.studies.tables import StudyTables
from gpulink.indexes import default_indexes
from gpulink.indexes.scorer import Scorer, as_index, listed_indexes, with_default_set

CONFIDENCE = 0.95
ACROSS_GROUPS = "(across groups)"


def compare(
    study: StudyTables,
    index: str,
    against: str | Sequence[str] | None = None,
    by: By | None = None,
    facts: Facts | None = None,
    metric: str | None = None,
) -> pd.DataFrame:
    """Return paired differences: `index` minus each index of `against` (default: all the others).

    Columns: `n` networks; the mean `difference`, with its 95% t interval from `low` to `high`; the networks
    on which `index` `wins`, `ties` and `losses`; `p` of Wilcoxon's signed-rank test, and `p_holm`, which is
    corrected for the number of indexes in `against`; and the two mean ranks among all the compared indexes,
    `rank` and `rank_against`. `attrs["friedman"]` has Friedman's test of them all.

    `by` groups the networks: a column of `facts` (a table or file with a row per network) or of
    `study.networks`, or a mapping from network to group. Each group gets a row. In a last row,
    "(across groups)", each group counts once, so many near copies of one network cannot carry the result.
    """
    values = paired_values(study, metric, index, against)
    groups = study.groups(by, facts)
    if groups is None:
        table = _compared(values)
    else:
        by_group = values.groupby(groups)
        parts = {group: _compared(members) for group, members in by_group}
        parts[ACROSS_GROUPS] = _compared(values, groups)
        table = pd.concat(parts, names=[groups.name]).swaplevel()
        table = table.loc[[(rival, group) for rival in values.columns[1:] for group in parts]]
    table.attrs = {"metric": values.columns.name, "friedman": rank_tests.friedman(values)}
    return table


def mean_ranks(
    study: StudyTables, indexes: str | Sequence[str] | None = None, metric: str | None = None
) -> pd.DataFrame:
    """Return a row per index, best first: its `mean`, its mean `rank`, and on how many networks it is `best`.

    Rank 1 is the best, and ties share their mean rank. Only the `n` networks that have a value for every one
    of the `indexes` count. `attrs["friedman"]` has Friedman's test of whether the indexes rank alike.
    """
    values = ranked_values(study, metric, indexes)
    places = rank_tests.ranks(values)
    is_best = places.eq(places.min(axis=1), axis=0)
    columns = {"n": len(values), "mean": values.mean(), "rank": places.mean(), "best": is_best.sum()}
    table = pd.DataFrame(columns).rename_axis("index")
    table.attrs = {"metric": values.columns.name, "friedman": rank_tests.friedman(values)}
    return table


def ranked_values(study: StudyTables, metric: str | None, indexes: Any = None) -> pd.DataFrame:
    """Return the values on the networks that have them all, with the indexes in order of mean rank."""
    values = _values(study, metric)
    values = values[_named(indexes, values)].dropna()
    if values.shape[1] < 2:
        raise InputError("ranks need at least two indexes")
    if values.empty:
        raise InputError(f"no network has a value of {values.columns.name} for all these indexes: name fewer")
    return values[rank_tests.ranks(values).mean().sort_values(kind="stable").index].rename_axis(
        columns=values.columns.name
    )


def paired_values(study: StudyTables, metric: str | None, index: Any, against: Any) -> pd.DataFrame:
    """Return the values of `index`, followed by those of the indexes that it is compared with."""
    values = _values(study, metric)
    index = _index_named(index, list(values))
    rivals = [name for name in _named(against, values) if name != index]
    if not rivals:
        raise InputError(f"there is no other index to compare {index} with")
    return values[[index, *rivals]]


def _values(study: StudyTables, metric: str | None) -> pd.DataFrame:
    """Return a row per network and a column per index. The columns' axis is named after the metric."""
    table = study.table
    if table.empty:
        raise InputError("the study has no results to compare")
    metric = _metric_column(table, spelled_as_column(metric))
    values = table.pivot(index="network", columns="index", values=metric)
    return values[list(dict.fromkeys(table["index"]))].rename_axis(columns=metric)


def _named(indexes: Any, values: pd.DataFrame) -> list[str]:
    asked = list(values) if indexes is None else with_default_set(listed_indexes(indexes), default_indexes())
    return list(dict.fromkeys(_index_named(name, list(values)) for name in asked))


def _compared(values: pd.DataFrame, groups: pd.Series | None = None) -> pd.DataFrame:
    """Compare the first column with each other one. With `groups`, compare the groups' means."""

    def cases(columns: pd.DataFrame) -> pd.DataFrame:
        complete = columns.dropna()
        return complete if groups is None else complete.groupby(groups).mean().drop(NO_GROUP, errors="ignore")

    index, *rivals = values.columns
    pairs = [cases(values[[index, rival]]) for rival in rivals]
    rows = [_summary(rank_tests.differences(pair.iloc[:, 0], pair.iloc[:, 1])) for pair in pairs]
    table = pd.DataFrame(rows, pd.Index(rivals, name="against"))
    places = rank_tests.ranks(cases(values)).mean()
    return table.assign(p_holm=rank_tests.holm(table["p"]), rank=places[index], rank_against=places[rivals])


def _summary(difference: pd.Series) -> dict[str, Any]:
    from scipy.special import stdtrit

    n, mean = len(difference), difference.mean()
    margin = stdtrit(n - 1, (1 + CONFIDENCE) / 2) * difference.sem() if n > 1 else np.nan
    return {
        "n": n,
        "difference": mean,
        "low": mean - margin,
        "high": mean + margin,
        "wins": int((difference > 0).sum()),
        "ties": int((difference == 0).sum()),
        "losses": int((difference < 0).sum()),
        "p": rank_tests.wilcoxon(difference),
    }


def _metric_column(table: pd.DataFrame, metric: str | None) -> str:
    measured = [name for name in table.columns if f"{name}_std" in table.columns]
    numeric = [name for name in table.select_dtypes("number").columns if name != "network"]
    if metric is not None and metric not in numeric:
        raise InputError(f"the study has no metric {metric!r}; it has {', '.join(measured or numeric)}")
    return metric or (measured or numeric)[0]


def _index_named(name: Any, known: list[str]) -> str:
    """Return the study's name for an index, which may be given in any way that `study` takes."""
    name = str(as_index(name).name if callable(name) else getattr(name, "name", name)).strip()
    if name not in known and (function := name.rpartition(":")[2]) in known:  # as in my_module:my_function
        return function
    matches = [name] if name in known else [other for other in known if other.casefold() == name.casefold()]
    with suppress(InputError):
        usual = ",".join(ranking.name for ranking in Scorer(name).rankings)
        matches += [usual] if usual in known else []
    if not matches:
        raise InputError(f"the study has no index {name!r}; it has {', '.join(known)}")
    return matches[0]
