"""The result of `evaluate`, and how it shows itself on a terminal and in a notebook."""

from __future__ import annotations

import html
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from gpulink.evaluation.metrics import parse_metrics, spelled_as_column
from gpulink.text import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NEGATIVES = {
    "uniform": "drawn uniformly",
    "degree": "drawn by degree",
    "all": "from all unlinked pairs",
    "given": "as given",
}


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    table: pd.DataFrame  # a row per index: means over the repeats
    runs: pd.DataFrame  # a row per index and repeat
    settings: dict[str, Any]  # `evaluate(g, **settings)` gives this result again
    details: dict[str, Any]  # what ran, on which device, and how many pairs were hidden and ranked

    @property
    def device(self) -> str:
        return str(self.settings["device"])

    def notes(self) -> list[str]:
        """What was measured and where, in a few lines."""
        details, repeats = self.details, self.details["repeats"]
        split = (
            f"{details['hidden_share']:.1%} hidden" if "hidden_share" in details else "your own test links"
        )
        lines = [
            f"{details['nodes']:,} nodes, {details['links']:,} links; {split}; "
            f"{repeats} repeat{'s' * (repeats > 1)}, seed {self.settings['seed']}",
            self._what_was_ranked(),
            *([f"for auc, {self._what_was_ranked('auc')}"] if "auc_n_positives" in details else []),
            f"device: {details['device']}",
        ]
        if details["classifier"] is not None:
            lines.append(", ".join(f"{key}: {value}" for key, value in details["classifier"].items()))
        return lines

    def _what_was_ranked(self, metric: str | None = None) -> str:
        details = self.details
        positives, negatives = (
            details.get(f"{metric}_{size}", details[size]) for size in ("n_positives", "n_negatives")
        )
        links, source = f"{positives:,} test links", _NEGATIVES[details["negatives"]]
        if positives < details.get("n_hidden", 0):
            links += f" (of {details['n_hidden']:,} hidden)"
        if details["negatives"] == "all" and negatives < details["n_unlinked"]:
            source = f"drawn from the {details['n_unlinked']:,} unlinked pairs"
        return f"{links} among {negatives:,} negatives {source} ({negatives / positives:,.1f} per positive)"

    def plot(self, metric: str | None = None) -> Figure:
        """Each index within its feature's bounds, by the first metric or this one. Save it with `savefig`."""
        from gpulink.reports.bands import plot_bands

        shown = spelled_as_column(metric or self.settings["metrics"][0])
        return plot_bands(self.table, metric, self._what_was_ranked(shown))

    def text(self) -> str:
        return grouped_text(self.table, self.settings["metrics"])

    def __repr__(self) -> str:
        return "\n".join([self.text(), "", *map(printable, self.notes())])

    def _repr_html_(self) -> str:
        return grouped_html(self.table, self.settings["metrics"], self.notes())


def grouped_text(table: pd.DataFrame, metrics: list[str]) -> str:
    """A block per metric: the indexes by feature, each feature's shares and bounds on its first line."""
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
    # These classes keep a notebook from reading $ in a name as mathematics.
    lines = "<br>".join(map(html.escape, notes))
    return f'<div class="tex2jax_ignore mathjax_ignore">{tables}<p>{lines}</p></div>'


def _cells(table: pd.DataFrame, metric: str) -> dict[str, list[str]]:
    """The columns to show, as text."""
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
    own = "top_" if metric != "auc" and "top_p1" in values else ""  # the shares of this metric's test set
    limits = {"p1": f"{own}p1", "p2": f"{own}p2", **bounds}
    cells |= {title: list(map(_number, values[name])) for title, name in limits.items()}
    # What belongs to the feature is shown once.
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
