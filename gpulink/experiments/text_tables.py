"""Formats tables of metrics and bounds for a terminal and for a notebook."""

from __future__ import annotations

import html

import pandas as pd

from gpulink.evaluation.metrics import parse_metrics
from gpulink.text import printable


def grouped_text(table: pd.DataFrame, metrics: list[str]) -> str:
    """Return a table per metric, grouped by feature, with a feature's shares and bounds on its first line."""
    blocks = []
    for metric in metrics:
        columns = []
        for name, cells in _cells(table, metric).items():
            pad = str.ljust if name in ("feature", "index") else str.rjust
            width = max(map(len, [name, *cells]))
            columns.append([pad(cell, width) for cell in (name, *cells)])
        blocks.append("\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True)))
    return "\n\n".join(blocks)


def grouped_html(table: pd.DataFrame, metrics: list[str], notes: list[str]) -> str:
    tables = "".join(pd.DataFrame(_cells(table, name)).to_html(index=False, border=0) for name in metrics)
    return notebook_html(tables, notes)


def notebook_html(tables: str, lines: list[str], separator: str = "<br>") -> str:
    """Return the HTML `tables`, followed by lines of plain text."""
    text = separator.join(map(html.escape, lines))
    # These classes keep a notebook from reading $ in a name as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{tables}<p>{text}</p></div>'


def holder_share_columns(table: pd.DataFrame, metric: str) -> tuple[str, str]:
    """Return the columns with the p1 and p2 from which this metric's bounds follow."""
    return ("top_p1", "top_p2") if metric != "auc" and "top_p1" in table else ("p1", "p2")


def _cells(table: pd.DataFrame, metric: str) -> dict[str, list[str]]:
    """Return the columns to show, as text."""
    features = table["feature"].fillna("(none)").tolist()
    order = sorted(range(len(table)), key=lambda row: features.index(features[row]))
    values = {name: [column[row] for row in order] for name, column in table.to_dict("list").items()}
    cells = {
        "feature": [features[row] for row in order],
        "index": [printable(table.index[row]) for row in order],
        metric: list(map(_with_spread, values[metric], values[f"{metric}_std"])),
    }
    if (mapped := f"{metric}_supervised") in values:
        cells["supervised"] = list(map(_with_spread, values[mapped], values[f"{mapped}_std"]))
        cells["best repeat"] = list(map(_number, values[f"{mapped}_best"]))
    bounds = {bound.replace("_", " "): f"{metric}_{bound}" for bound in parse_metrics(metric)[0].bounds}
    p1, p2 = holder_share_columns(table, metric)
    limits = {"p1": p1, "p2": p2, **bounds}
    if table["feature"].notna().any() and table[p1].isna().all():  # Rankings per node have no bounds.
        limits = {}
    cells |= {title: list(map(_number, values[name])) for title, name in limits.items()}
    # The columns that describe a feature are shown only on its first row.
    shared = [cells[title] for title in ("feature", *limits)]
    for row in reversed(range(1, len(table))):
        if all(column[row] == column[row - 1] for column in shared):
            for column in shared:
                column[row] = ""
    return cells


def _number(value: float) -> str:
    return "" if pd.isna(value) else f"{value:.1e}" if 0 < value < 0.0005 else f"{value:.3f}"


def _with_spread(value: float, spread: float) -> str:
    shown = _number(value)
    return shown if pd.isna(spread) else f"{shown} ± {spread:{'.1e' if 'e' in shown else '.3f'}}"
