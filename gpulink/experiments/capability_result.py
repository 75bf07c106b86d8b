"""The result of `capability`."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from gpulink.experiments.split_words import hidden_in_words, new_links_notes
from gpulink.experiments.text_tables import notebook_html
from gpulink.pickling import PlainPickle
from gpulink.text import counted, printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

AUC_BOUNDS = ["auc_lower", "auc_upper", "auc_upper_supervised", "lift"]


@dataclass(frozen=True, eq=False, repr=False)
class Capability(PlainPickle):
    table: pd.DataFrame  # a row per feature
    measured: pd.DataFrame  # a row per index
    headline: str  # where to start
    protocol: str  # how the judging metric was measured, in a sentence
    clustering: float
    p1_prime: float  # the share of links that lie in a triangle
    p2_prime: float  # the share of unlinked pairs with a common neighbour
    p2_prime_exact: bool  # false where it is from a sample of the nodes
    settings: dict[str, Any]  # `capability(g, **settings)` gives this result again
    details: dict[str, Any] | None = None  # the cut and the new links, if the split was not random

    @property
    def advice(self) -> str:
        """The advice in plain words: where to start, followed by a line per feature."""
        return "\n".join(
            [self.headline, *(f"{name}: {words}" for name, words in self.table["advice"].items())]
        )

    @property
    def summary(self) -> pd.DataFrame:
        """The columns of `table` that the advice rests on."""
        metric = self.settings["metric"]
        judged = ["auc", *AUC_BOUNDS] if metric == "auc" else [metric, f"{metric}_upper", "auc", "auc_upper"]
        return self.table[[*(["motif"] if self._directed else []), "p1", "p2", "index", *judged, "verdict"]]

    @property
    def _directed(self) -> bool:
        return "motif" in self.table

    def notes(self) -> list[str]:
        sampled = "" if self.p2_prime_exact else " (from a sample of nodes)"
        undirected, links = ("; these three ignore direction", "arcs") if self._directed else ("", "links")
        hidden = f"{self.settings['hidden']:.0%} of {links} hidden"
        if self.details:
            hidden = hidden_in_words(self.details)
        return [
            f"clustering {self.clustering:.3f}; p1' {self.p1_prime:.3f} of links lie in a triangle; "
            f"p2' {self.p2_prime:.3g} of unlinked pairs share a neighbour{sampled}{undirected}",
            self.protocol,
            *new_links_notes(self.details or {}),
            f"{hidden}, 1 uniform negative per positive for AUC; "
            f"{counted(self.settings['repeats'], 'repeat')}, seed {self.settings['seed']}; "
            f"device: {self.settings['device']}",
        ]

    def plot(self, metric: str | None = None) -> Figure:
        """Draw each index within its feature's bounds, by the judging metric or by "auc"."""
        from gpulink.reports.bands import plot_bands

        return plot_bands(self.measured, metric or self.settings["metric"])

    def _printable_summary(self) -> pd.DataFrame:
        return self.summary.assign(index=self.table["index"].map(printable))

    def text(self) -> str:
        table = self._printable_summary().to_string(float_format="%.3f", index_names=False)
        lines = (
            textwrap.fill(printable(line), 100, subsequent_indent="    ") for line in self.advice.split("\n")
        )
        return "\n".join([table, "", *lines])

    def __repr__(self) -> str:
        return "\n".join([self.text(), "", *self.notes()])

    def _repr_html_(self) -> str:
        table = self._printable_summary().to_html(float_format="{:.3f}".format, border=0)
        return notebook_html(table, [*self.advice.split("\n"), *self.notes()], separator="</p><p>")
