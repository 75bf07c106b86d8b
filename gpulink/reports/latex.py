"""Writes a result as a LaTeX table that is fit for a paper."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from gpulink.errors import InputError
from gpulink.experiments.studies.tables import StudyTables
from gpulink.text import printable

DIGITS = 3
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
    "p_holm": "$p$ (Holm)",
    "low": r"95\% from",
    "high": "to",
    "rank_against": "Its rank",
}
SUFFIXES = {"_upper": "ceiling", "_supervised": "with a classifier"}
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

    >>> print(to_latex(pd.DataFrame({"index": ["my_index"], "auc": [0.91234]})).splitlines()[5])
    my\\_index & 0.912 \\\\
    """
    table = result.means() if isinstance(result, StudyTables) else result
    table = table if isinstance(table, pd.DataFrame) else getattr(table, "table", None)
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"to_latex takes a pandas frame or a task's result, not {type(result).__name__}")
    labels = [name for name in table.index.names if name is not None]
    table = table.reset_index(drop=not labels)
    groups = table[labels[0]] if len(labels) > 1 else pd.Series(0, table.index)
    metrics = [name for name in table if f"{name}_std" in table]
    ceilings = [f"{name}_upper" for name in metrics]
    is_number = {name: table[name].dtype.kind in "iuf" and name not in labels for name in table}
    shown = [
        name for name in table if not (metrics and is_number[name]) or name in (*metrics, *ceilings, "n")
    ]
    cells = pd.DataFrame(
        {
            name: _with_spread(table, name, groups) if name in metrics else _cells(table[name])
            for name in shown
        }
    )
    starts_group = groups != groups.shift()
    if len(labels) > 1:
        cells[labels[0]] = cells[labels[0]].where(starts_group, "")
    lines = [f"% {printable(note)}" for note in (*notes, r"This table needs \usepackage{booktabs}.")]
    alignment = "".join("r" if is_number[name] else "l" for name in shown)
    lines += [
        f"\\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        _row([_heading(str(name)) for name in shown]),
    ]
    for row, is_first in zip(cells.to_numpy().tolist(), starts_group, strict=True):
        lines += [r"\midrule"] * is_first + [_row(row)]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _escaped(text: Any) -> str:
    return re.sub("-(?=-)", "-{}", printable(text).translate(_ESCAPES))  # Two hyphens would make a dash.


def _heading(name: str) -> str:
    for suffix, words in SUFFIXES.items():
        if name.endswith(suffix):
            return f"{_heading(name.removesuffix(suffix))} {words}"
    kind, at, length = name.partition("@")
    words = kind.replace("_", " ")
    return HEADINGS.get(kind, _escaped(words[:1].upper() + words[1:])) + _escaped(at + length)


def _cells(column: pd.Series) -> list[str]:
    def cell(value: Any) -> str:
        if pd.api.types.is_scalar(value) and pd.isna(value):
            return "--"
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
        mean if spread == "--" else f"{mean} $\\pm$ {spread}"
        for mean, spread in zip(means, spreads, strict=True)
    ]
