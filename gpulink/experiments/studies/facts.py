"""Facts about a study's networks, such as their domain, by which its results can be grouped."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import Any, TypeAlias

import pandas as pd

from gpulink.errors import InputError, notice

NO_GROUP = "(not given)"

By: TypeAlias = str | Mapping[Any, Any] | pd.Series
Facts: TypeAlias = pd.DataFrame | str | os.PathLike[str]


def facts_of(names: pd.Index, facts: Facts) -> pd.DataFrame:
    """Return the row of `facts` for each of the named networks. It is empty for one that they lack."""
    table = _as_frame(facts)
    return _rows_for(names, table.set_axis(_naming_column(table, _as_text(names))))


def as_recorded(names: list[Any], facts: Facts) -> dict[str, list[Any]]:
    """Return the facts of these networks as a manifest holds them: a list for each column."""
    rows = facts_of(pd.Index(names), facts)
    if rows.isna().all(axis=None):
        raise InputError(f"the facts name no network of the study, such as {names[0]}")
    rows = rows.rename(columns=str).reset_index(drop=True)
    columns = json.loads(rows.to_json(date_format="iso", double_precision=15, default_handler=str))
    return {name: list(cells.values()) for name, cells in columns.items()} | {"network": names}


def groups_of(networks: pd.Index, by: By, facts: Facts) -> pd.Series:
    """Return each network's group, as text. `by` is a column of `facts`, or maps networks to groups."""
    if isinstance(by, str):
        facts = _as_frame(facts)
        if by not in facts.columns:
            columns = ", ".join(map(str, facts.columns))
            raise InputError(
                f"there is no column {by!r} to group by, only {columns}; give a table of `facts`"
            )
        groups = facts_of(networks, facts)[by]
    elif isinstance(by, Mapping | pd.Series):
        groups = _rows_for(networks, pd.Series(by).to_frame()).iloc[:, 0]
    else:
        raise InputError(f"by must be a column's name, or a mapping from network to group; got {by!r}")
    missing = groups.isna() | (groups == "")
    if missing.all():
        raise InputError(f"the facts give no group for any network of the study, such as {networks[0]}")
    if missing.any():
        notice(f"{missing.sum()} of the {len(networks)} networks have no group; they are under {NO_GROUP}")
    return groups.mask(missing, NO_GROUP).astype(str).rename(by if isinstance(by, str) else "group")


def _rows_for(networks: pd.Index, given: pd.DataFrame) -> pd.DataFrame:
    names, given = _as_text(networks), given.set_axis(_as_text(given.index))
    given = given[given.index.isin(names)]
    if given.index.has_duplicates:
        raise InputError(f"the facts name the network {given.index[given.index.duplicated()][0]} twice")
    return given.astype(object).reindex(names).set_axis(networks)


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


def _as_frame(facts: Facts) -> pd.DataFrame:
    return facts if isinstance(facts, pd.DataFrame) else _read_facts(facts)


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
