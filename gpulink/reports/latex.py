"""Writes a result as a LaTeX table that is fit for a paper."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from gpulink.errors import InputError
from gpulink.experiments.studies.tables import StudyTables
from gpulink.reports.latex_layout import Column, laid_out
from gpulink.text import printable

DIGITS, MISSING = 3, "--"
P_VALUES = ("p", "p_holm")
RANKS = ("rank", "rank_against")
HEADINGS = {
    "auc": "AUC",
    "auc_mroc": "AUC-mROC",
    "auc_precision": "AUC-precision",
    "mrr": "MRR",
    "mcc": "MCC",
    "ndcg": "NDCG",
    "n": "$n$",
    "p": "$p$",
    "p1": "$p_1$",
    "p2": "$p_2$",
    "p_holm": "$p$\n(Holm)",
    "rank_against": "Other's\nrank",
    "average_precision": "Average\nprecision",
}  # A line break in a heading is kept.
SUFFIXES = {"_lower": "floor", "_upper": "ceiling", "_supervised": "with a classifier"}
COMPARED = ("low", "high", "wins", "ties", "losses", "p")  # These columns of `compare` are joined or dropped.
# pandas' own escaping leaves <, > and |, which LaTeX's default fonts print as other signs, as in "CN>L3".
# It also leaves [ and *, which at the start of a row would be read as options of the \\ before it.
_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "#$%&_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*`"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def to_latex(result: Any, notes: Sequence[str] = ()) -> str:
    """Return a `tabular` for the `booktabs` package. `notes` become comments above it.

    `result` is a frame, such as those of `compare`, `ranks`, `means` and `predict`, or the result of
    `evaluate`, `robustness`, `capability` or `study`. Names are escaped. A table of means shows each metric
    as mean ± standard deviation with the best in bold, beside its ceiling, and leaves out the other numbers.
    A table too wide for the page is set in small type, and one that still does not fit is divided.

    >>> print(to_latex(pd.DataFrame({"index": ["my_index"], "auc": [0.91234]})).splitlines()[5])
    my\\_index & 0.912 \\\\
    """
    table = result.means() if isinstance(result, StudyTables) else result
    table = table if isinstance(table, pd.DataFrame) else getattr(table, "table", None)
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"to_latex takes a pandas frame or a task's result, not {type(result).__name__}")
    labels = [name for name in table.index.names if name is not None]
    table, titles = table.reset_index(drop=not labels), None
    if table.columns.empty or table.columns.has_duplicates:
        raise InputError("to_latex needs a table with at least one column, and a different name for each")
    metrics = [name for name in table if f"{name}_std" in table]
    groups = pd.Series(0, table.index)
    if len(labels) > 1:
        groups = table.pop(labels.pop(0))
        titles = [f"{_heading(str(groups.name))}: {_escaped(group)}" for group in groups]
        if metrics and "n" in table:
            titles = [f"{title} ($n = {n}$)" for title, n in zip(titles, table["n"], strict=True)]
    if metrics:
        columns = _means_columns(table, labels, metrics, groups)
    elif set(COMPARED) <= set(table):
        columns = _comparison_columns(table)
    else:
        columns = [_column(table[name]) for name in table]
    n_labels = max(len(labels), 1)
    comments = [f"% {printable(note)}" for note in (*notes, r"This table needs \usepackage{booktabs}.")]
    return "\n".join([*comments, *laid_out(columns[:n_labels], columns[n_labels:], titles), ""])


def _column(values: pd.Series) -> Column:
    return Column(_heading(str(values.name)), _cells(values), values.dtype.kind in "iuf")


def _means_columns(
    table: pd.DataFrame, labels: list[Any], metrics: list[str], groups: pd.Series
) -> list[Column]:
    """Return the labels, and each metric with its ceiling if any row has one."""
    columns = [
        _column(table[name]) for name in table if name in labels or table[name].dtype.kind not in "iuf"
    ]
    for metric in metrics:
        columns.append(Column(_heading(metric), _with_spread(table, metric, groups), True))
        if f"{metric}_upper" in table and table[f"{metric}_upper"].notna().any():
            columns.append(Column("Ceiling", _cells(table[f"{metric}_upper"]), True, follows=True))
    return columns


def _comparison_columns(table: pd.DataFrame) -> list[Column]:
    """Return a table of `compare` in fewer columns, and with only the corrected p-value."""
    cells = {name: _cells(table[name]) for name in COMPARED}
    intervals = [
        low if low == MISSING else f"{{[}}{low}, {high}]"
        for low, high in zip(cells["low"], cells["high"], strict=True)
    ]
    counts = list(map("/".join, zip(cells["wins"], cells["ties"], cells["losses"], strict=True)))
    joined = {
        "low": Column(r"95\% interval", intervals, True, follows=True),
        "wins": Column("Wins/ties/\nlosses", counts, True),
    }
    shown = [name for name in table if name in joined or name not in COMPARED]
    return [joined.get(name) or _column(table[name]) for name in shown]


def _escaped(text: Any) -> str:
    return re.sub("-(?=-)", "-{}", printable(text).translate(_ESCAPES))  # Two hyphens would make a dash.


def _heading(name: str) -> str:
    for suffix, words in SUFFIXES.items():
        if name.endswith(suffix):
            return f"{_heading(name.removesuffix(suffix))}\n{words}"
    kind, at, length = name.partition("@")
    words = kind.replace("_", " ")
    return HEADINGS.get(kind, _escaped(words[:1].upper() + words[1:])) + _escaped(at + length)


def _cells(column: pd.Series) -> list[str]:
    def cell(value: Any) -> str:
        if pd.api.types.is_scalar(value) and pd.isna(value):
            return MISSING
        return _number(value, str(column.name)) if isinstance(value, float) else _escaped(value)

    return [cell(value) for value in column.tolist()]


def _number(value: float, column: str) -> str:
    if np.isinf(value):
        return r"$\infty$" if value > 0 else r"$-\infty$"
    if column in P_VALUES and value < 10**-DIGITS:
        return f"$<{10**-DIGITS:g}$"
    if column == "score" and 0 < abs(value) < 10 ** (1 - DIGITS):  # A list's scores may all be this small.
        digits, power = f"{value:.{DIGITS - 1}e}".split("e")
        return f"${digits} \\times 10^{{{int(power)}}}$"
    return f"{value:.{2 if column in RANKS else DIGITS}f}".replace("-", "$-$")


def _with_spread(table: pd.DataFrame, metric: str, groups: pd.Series) -> list[str]:
    """Return the cells of a metric. Means that print as the best of their group does are all bold."""
    is_best = table[metric].round(DIGITS) == table[metric].groupby(groups).transform("max").round(DIGITS)
    means = [
        f"\\textbf{{{mean}}}" if best else mean
        for mean, best in zip(_cells(table[metric]), is_best, strict=True)
    ]
    spreads = _cells(table[f"{metric}_std"])
    return [
        mean if spread == MISSING else f"{mean} $\\pm$ {spread}"
        for mean, spread in zip(means, spreads, strict=True)
    ]
