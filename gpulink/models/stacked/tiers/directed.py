"""Inputs from the direction of the links. A pair's first end is the arc's source."""

from __future__ import annotations

import numpy as np

from gpulink.caching import cached
from gpulink.counts.nodes import float_degree
from gpulink.device import Array, Rows
from gpulink.device.segments import segment_sums
from gpulink.graph.batch import GraphBatch
from gpulink.models.stacked.measures import Measures
from gpulink.models.stacked.tier import (
    EXPENSIVE,
    Input,
    PairView,
    Proposer,
    Tier,
    as_measured,
    of_each_end,
)
from gpulink.models.stacked.tiers import three_links

PATHS = ("oo", "oi", "io", "ii")
DEGREES = {"o": "out-degree", "i": "in-degree"}
DRA, DCN = ([f"{index}(path={path})" for path in PATHS] for index in ("DRA", "DCN"))


def lacks_direction(graph: GraphBatch) -> str | None:
    return None if graph.directed else "direction (directed=True, --directed)"


@cached
def _node_measures(graph: GraphBatch) -> dict[str, Array]:
    xp = graph.device.xp
    out, into = (xp.diff(rows.start).astype(np.float64) for rows in (graph.out, graph.into))
    mutual = out + into - float_degree(graph)
    # A node with few arcs is taken to be like the rest of the graph.
    usual = 2 * (1 - graph.n_links / max(graph.n_arcs, 1))

    def mean_over(rows: Rows, values: Array) -> Array:
        sums = segment_sums(graph.device, rows.start, values.take(rows.neighbors))
        return sums / xp.maximum(xp.diff(rows.start), 1)

    measures = {
        "out-degree": out,
        "in-degree": into,
        "share of its out-arcs that are returned": (mutual + usual) / (out + 1),
        "share of its in-arcs that it returns": (mutual + usual) / (into + 1),
        "in-degree of its successors": mean_over(graph.out, into),
        "out-degree of its predecessors": mean_over(graph.into, out),
    }
    return {name: values.astype(np.float32) for name, values in measures.items()}


def _measure(measures: Measures) -> None:
    measures.of_node.update(_node_measures(measures.graph))


def _dpa(view: PairView) -> Array:
    return view.own("out-degree") * view.other("in-degree")


def _returned(view: PairView) -> Array:
    """Return how readily this source returns an arc, and this target's arcs are returned, if it has one."""
    shares = view.own("share of its in-arcs that it returns") * view.other(
        "share of its out-arcs that are returned"
    )
    return view["Reciprocal"] * shares


def _cosine(path: str) -> Input:
    def value(view: PairView) -> Array:
        last = "i" if path[1] == "o" else "o"
        sizes = view.own(DEGREES[path[0]]) * view.other(DEGREES[last])
        return view.ratio(view[f"DCN(path={path})"], view.xp.sqrt(sizes))

    return Input(f"DCN(path={path}) over the ends' degrees", value)


PROPOSERS = [
    Proposer("Reciprocal"),
    Proposer("DPA"),
    Proposer(DRA[0], for_each_node=True, replaces=("CN",)),
    Proposer("Bifan", EXPENSIVE, for_each_node=True, replaces=("L3", "TL3")),
]
INPUTS = [
    *as_measured("Reciprocal", *DRA),
    *map(_cosine, PATHS),
    Input("DPA", _dpa),
    Input("readiness to return the arc", _returned),
    *of_each_end(
        "out-degree",
        "in-degree",
        "share of its out-arcs that are returned",
        "share of its in-arcs that it returns",
        "in-degree of its successors",
        "out-degree of its predecessors",
    ),
    Input("no out-arc", lambda view: view.own("out-degree") == 0, True),
    Input("no in-arc", lambda view: view.own("in-degree") == 0, True),
]
TIER = Tier(
    "directed",
    INPUTS,
    indexes=("Reciprocal", *DRA, *DCN),
    measure=_measure,
    lacking=lacks_direction,
    proposers=lambda graph: PROPOSERS,
    for_newcomers=True,
)
LONG_TIER = Tier(
    "three arcs",
    [
        *as_measured("Bifan"),
        Input(
            "Bifan over the ends' degrees", lambda view: view.ratio(view["Bifan"], view.xp.sqrt(_dpa(view)))
        ),
        Input("Bifan over DPA", lambda view: view.ratio(view["Bifan"], _dpa(view))),
    ],
    indexes=("Bifan",),
    lacking=lacks_direction,
    affordable=three_links.TIER.affordable,
)
