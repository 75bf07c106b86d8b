"""The result of `evaluate`, and the settings, details and notices that `robustness` shares with it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

import gpulink
from gpulink.errors import notice
from gpulink.evaluation.metrics import spelled_as_column
from gpulink.evaluation.negatives import share_of
from gpulink.evaluation.split_kinds import Splits
from gpulink.evaluation.unlinked import count_unlinked
from gpulink.experiments.choices import choice_notes
from gpulink.experiments.evaluation_tables import split_facts
from gpulink.experiments.repeats import Measured
from gpulink.experiments.split_words import hidden_in_words, new_links_notes, protocol_notes
from gpulink.experiments.text_tables import grouped_html, grouped_text
from gpulink.graph import Graph
from gpulink.graph.undeclared_sides import point_out_sides
from gpulink.pickling import PlainPickle
from gpulink.text import counted, printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SAME_TEST_LINKS = (
    "every repeat has the same test links, so the spread between repeats does not show how much other "
    "test links would change the result"
)
_NEGATIVES = {
    "uniform": "drawn uniformly",
    "degree": "drawn by degree",
    "matched": "drawn from the ends of the hidden links",
    "all": "from all unlinked pairs",
    "given": "as given",
    "lists": "in a list for each link",
}


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(PlainPickle):
    table: pd.DataFrame  # a row per index: means over the repeats
    runs: pd.DataFrame  # a row per index and repeat
    settings: dict[str, Any]  # `evaluate(g, **settings)` gives this result again
    details: dict[str, Any]  # what ran, on which device, and how many pairs were hidden and ranked

    @property
    def device(self) -> str:
        return str(self.settings["device"])

    @property
    def _links(self) -> str:
        return "arcs" if self.details.get("directed") else "links"

    def notes(self) -> list[str]:
        """Return a few lines on what was measured, and on which device."""
        details = self.details
        lines = [
            f"{details['nodes']:,} nodes, {details['links']:,} {self._links}; {hidden_in_words(details)}; "
            f"{counted(details['repeats'], 'repeat')}, seed {self.settings['seed']}",
            *new_links_notes(details),
            *protocol_notes(self.settings, details),
            self._what_was_ranked(),
            *([f"for auc, {self._what_was_ranked('auc')}"] if "auc_n_positives" in details else []),
            *choice_notes(self.runs, "repeat"),
            f"device: {details['device']}",
        ]
        if "new_links" in details and details["repeats"] > 1:
            lines.insert(-1, SAME_TEST_LINKS)
        if details["classifier"] is not None:
            lines.append(", ".join(f"{key}: {value}" for key, value in details["classifier"].items()))
        return lines

    def _what_was_ranked(self, metric: str | None = None) -> str:
        details = self.details
        positives, negatives = (
            details.get(f"{metric}_{size}", details[size]) for size in ("n_positives", "n_negatives")
        )
        links, source = f"{positives:,} test {self._links}", _NEGATIVES[details["negatives"]]
        if positives < details.get("n_hidden", 0):
            links += f" (of {details['n_hidden']:,} hidden)"
        if "hidden_nodes" in details:
            source = "that touch a hidden node"
        elif details["negatives"] == "all" and negatives < details["n_unlinked"]:
            source = f"drawn from the {details['n_unlinked']:,} unlinked pairs"
        return f"{links} among {negatives:,} negatives {source} ({negatives / positives:,.1f} per positive)"

    def plot(self, metric: str | None = None) -> Figure:
        """Draw each index within its feature's bounds, by `metric` or else by the first metric.

        Save the figure with `savefig`.
        """
        from gpulink.reports.bands import plot_bands

        shown = spelled_as_column(metric or self.settings["metrics"][0])
        return plot_bands(self.table, metric, self._what_was_ranked(shown))

    def text(self) -> str:
        return grouped_text(self.table, self.settings["metrics"])

    def __repr__(self) -> str:
        return "\n".join([self.text(), "", *map(printable, self.notes())])

    def _repr_html_(self) -> str:
        return grouped_html(self.table, self.settings["metrics"], self.notes())


def repeatable_settings(
    settings: dict[str, Any], graph: Graph, graph_options: dict[str, Any], name: str | int = ""
) -> dict[str, Any]:
    """Return an experiment's settings, with the other keywords that are needed to repeat the call."""
    named = {} if name == "" else {"name": name}
    return {**settings, **graph_options, "device": graph.device, **named}


def run_details(
    graph: Graph, splits: Splits, measured: Measured, repeats: int, negatives: str
) -> dict[str, Any]:
    """Return the `details` of a result for which links were hidden and no classifier was used."""
    return {
        "version": gpulink.__version__,
        "device": f"{graph.device} ({graph.backend.description})",
        "nodes": graph.n_nodes,
        "links": graph.n_links,
        **({"directed": True} if graph.directed else {}),
        "bipartite": graph.bipartite,
        "repeats": repeats,
        "negatives": negatives,
        **{key: values.item() for key, values in split_facts(measured, splits).items()},
        "n_unlinked": int(count_unlinked(splits.networks)[0]),
        "classifier": None,
    }


def give_split_notices(graph: Graph, hidden: float, details: dict[str, Any], sides_settled: bool) -> None:
    """Tell the user if the split fell short of what was asked for, or may flatter some indexes."""
    asked = share_of(hidden, np.array([details["links"]]))[0]
    if details.get("n_hidden", asked) < asked and "new_links" not in details:
        notice(
            f"keep_connected can hide only {details['n_hidden']:,} of the {asked:,} links asked for: "
            f"a share of {details['hidden_share']:.3g}"
        )
    if details["negatives"] in ("given", "lists"):
        return
    if details["negatives"] != "all" and details["n_negatives"] < details["n_positives"]:
        notice("the graph has fewer unlinked pairs than hidden links, so all were used as negatives")
    if not sides_settled:
        point_out_sides(graph)
