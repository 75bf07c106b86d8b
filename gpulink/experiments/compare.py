"""Compares one index of a study with the others, network by network."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from gpulink.errors import InputError, notice
from gpulink.evaluation.metrics import spelled_as_column
from gpulink.experiments.studies.tables import StudyTables
from gpulink.indexes.scorer import Scorer, listed_indexes
from gpulink.indexes.ties import tied

CONFIDENCE = 0.95
ACROSS_GROUPS = "(across groups)"
NO_GROUP = "(not given)"


def compare(
    study: StudyTables,
    index: str,
    against: str | Sequence[str] | None = None,
    by: str | Mapping[Any, Any] | pd.Series | None = None,
    facts: pd.DataFrame | str | os.PathLike[str] | None = None,
    metric: str | None = None,
) -> pd.DataFrame:
    """Return paired differences: `index` minus each index of `against` (default: all the others).

    Columns: `n` networks; the mean `difference`, with its 95% t interval from `low` to `high`; and the
    networks on which `index` `wins`, `ties` and `losses`.

    `by` groups the networks: a column of `facts` (a table or file with a row per network) or of
    `study.networks`, or a mapping from network to group. Each group gets a row. In a last row,
    "(across groups)", each group counts once, so many near copies of one network cannot carry the result.
    """
    table = study.table
    if table.empty:
        raise InputError("the study has no results to compare")
    values = table.pivot(
        index="network", columns="index", values=_metric_column(table, spelled_as_column(metric))
    )
    known = list(dict.fromkeys(table["index"]))
    index = _index_named(index, known)
    asked = known if against is None else listed_indexes(against)
    rivals = [name for name in dict.fromkeys(_index_named(name, known) for name in asked) if name != index]
    if not rivals:
        raise InputError(f"there is no other index to compare {index} with")
    if by is None:
        if facts is not None:
            raise InputError("facts are only used to group the networks: name one of their columns in `by`")
        rows = {rival: _summary(values[index], values[rival]) for rival in rivals}
        return pd.DataFrame(rows.values(), pd.Index(rows, name="against"))

    groups = _groups(values.index, by, study.networks if facts is None else facts)
    grouped = {}
    for rival in rivals:
        pairs = values[[index, rival]].dropna().groupby(groups)
        for group, members in pairs:
            grouped[rival, group] = _summary(members[index], members[rival])
        means = pairs.mean().drop(NO_GROUP, errors="ignore")
        grouped[rival, ACROSS_GROUPS] = _summary(means[index], means[rival])
    names = ["against", by if isinstance(by, str) else "group"]
    return pd.DataFrame(grouped.values(), pd.MultiIndex.from_tuples(list(grouped), names=names))


def _summary(ours: pd.Series, theirs: pd.Series) -> dict[str, Any]:
    from scipy.special import stdtrit

    difference = (ours - theirs).mask(tied(ours, theirs), 0.0).dropna()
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
    }


def _metric_column(table: pd.DataFrame, metric: str | None) -> str:
    measured = [name for name in table.columns if f"{name}_std" in table.columns]
    numeric = [name for name in table.select_dtypes("number").columns if name != "network"]
    if metric is not None and metric not in numeric:
        raise InputError(f"the study has no metric {metric!r}; it has {', '.join(measured or numeric)}")
    return metric or (measured or numeric)[0]


def _index_named(name: Any, known: list[str]) -> str:
    """Return the study's name for an index, which may be a gl.Index or be spelled in any usual way."""
    name = str(getattr(name, "name", name)).strip()
    matches = [name] if name in known else [other for other in known if other.casefold() == name.casefold()]
    with suppress(InputError):
        usual = ",".join(ranking.name for ranking in Scorer(name).rankings)
        matches += [usual] if usual in known else []
    if not matches:
        raise InputError(f"the study has no index {name!r}; it has {', '.join(known)}")
    return matches[0]


def _groups(networks: pd.Index, by: Any, facts: Any) -> pd.Series:
    """Return each network's group, as text."""
    names = _as_text(networks)
    if isinstance(by, str):
        facts = facts if isinstance(facts, pd.DataFrame) else _read_facts(facts)
        if by not in facts.columns:
            columns = ", ".join(map(str, facts.columns))
            raise InputError(
                f"there is no column {by!r} to group by, only {columns}; give a table of `facts`"
            )
        by = facts[by].set_axis(_naming_column(facts, names))
    elif not isinstance(by, Mapping | pd.Series):
        raise InputError(f"by must be a column's name, or a mapping from network to group; got {by!r}")
    given = pd.Series(by)
    given = given.set_axis(_as_text(given.index))
    given = given[given.index.isin(names)]
    if given.index.has_duplicates:
        raise InputError(f"the facts name the network {given.index[given.index.duplicated()][0]} twice")
    groups = given.astype(object).reindex(names).set_axis(networks)
    missing = groups.isna() | (groups == "")
    if missing.all():
        raise InputError(f"the facts give no group for any network of the study, such as {names[0]}")
    if missing.any():
        notice(f"{missing.sum()} of the {len(names)} networks have no group; they are under {NO_GROUP}")
    return groups.mask(missing, NO_GROUP).astype(str)


def _naming_column(facts: pd.DataFrame, names: pd.Index) -> pd.Index:
    """Return the column of `facts` that names the networks: `network`, or else the one that names most."""
    if "network" in facts.columns:
        return _as_text(facts["network"])
    columns = {name: _as_text(column) for name, column in facts.items()}
    has_row_labels = facts.index.name is not None or not isinstance(facts.index, pd.RangeIndex)
    if has_row_labels:
        columns["the row labels"] = _as_text(facts.index)
    named = {name: int(names.isin(column).sum()) for name, column in columns.items()}
    best = [name for name in columns if named[name] == max(named.values())]
    if named[best[0]] and any(not columns[name].equals(columns[best[0]]) for name in best):
        raise InputError(
            f"{best[0]} and {best[1]} could each name the networks: call the right one `network`"
        )
    return columns[best[0]]


def _as_text(values: Any) -> pd.Index:
    """Return the values as text, with 7.0 as "7": one empty cell makes pandas read ids as floats."""
    return pd.Index([str(int(v) if isinstance(v, float) and v.is_integer() else v).strip() for v in values])


def _read_facts(path: Any) -> pd.DataFrame:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"facts must be a pandas table or a file, not {type(path).__name__}")
    suffix = os.path.splitext(path)[1].lower()
    try:
        with open(os.path.expanduser(path), "rb") as file:
            if suffix == ".parquet":
                return pd.read_parquet(file)
            as_typed = {"dtype": str, "keep_default_na": False}  # "007" and "NA" are names
            if suffix == ".xlsx":
                return pd.read_excel(file, **as_typed)
            separator = {".tsv": "\t"}.get(suffix)  # With None, pandas detects the separator.
            return pd.read_csv(file, sep=separator, engine="python", encoding="utf-8-sig", **as_typed)
    except Exception as error:  # each reader has error types of its own
        raise InputError(
            f"cannot read the facts in {path}: {getattr(error, 'strerror', None) or error}"
        ) from error
