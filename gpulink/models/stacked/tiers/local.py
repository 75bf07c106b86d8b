"""Inputs from the common neighbours and the ends' own neighbourhoods. Every model has them."""

from __future__ import annotations

import numpy as np

from gpulink.caching import cached
from gpulink.counts.common import count_common
from gpulink.counts.components import components
from gpulink.counts.nodes import float_degree, inverse_degree, neighbor_sums, sum_around
from gpulink.counts.triangles import triangles
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch
from gpulink.models.stacked.measures import Measures, neighbor_degree
from gpulink.models.stacked.tier import (
    CHEAP,
    EXPENSIVE,
    Input,
    PairView,
    Proposer,
    Tier,
    as_measured,
    of_each_end,
)


def _clustering(graph: GraphBatch) -> Array:
    degree = float_degree(graph)
    return 2 * triangles(graph) / graph.device.xp.maximum(degree * (degree - 1), 1)


@cached
def node_measures(graph: GraphBatch) -> dict[str, Array]:
    xp, degree = graph.device.xp, float_degree(graph)

    def around(values: Array) -> Array:
        return neighbor_sums(graph, values) / xp.maximum(degree, 1)

    rows, their_degree = graph.row_of_entry(), graph.degree[graph.neighbors]
    greatest, least = xp.zeros_like(graph.degree), xp.where(degree > 0, graph.max_degree, 0).astype(np.int32)
    xp.maximum.at(greatest, rows, their_degree)
    xp.minimum.at(least, rows, their_degree)
    label, clustering, mean_degree = components(graph), _clustering(graph), neighbor_degree(graph)
    measures = {
        "degree": degree,
        "clustering": clustering,
        "neighbour degree": mean_degree,
        "greatest neighbour degree": greatest,
        "least neighbour degree": least,
        "typical neighbour degree": xp.expm1(around(xp.log1p(degree))),
        "degree two links away": around(mean_degree),
        "neighbour clustering": around(clustering),
        "share of its neighbours' links": sum_around(graph, inverse_degree),
        "component size": xp.bincount(label)[label],
    }
    return {name: values.astype(np.float32) for name, values in measures.items()}


def _measure(measures: Measures) -> None:
    graph, (a, b) = measures.graph, measures.ends
    measures.of_node.update(node_measures(graph))
    measures.of_pair["common clustering"] = count_common(graph, a, b, [_clustering])[1][0]
    measures.of_pair["same component"] = components(graph).take(a) == components(graph).take(b)


def _proposers(graph: GraphBatch) -> list[Proposer]:
    """One of RA and L3 is nearly always the best single index. Their scales differ across a graph."""
    if graph.members[0].first_side:
        return [Proposer("L3", for_each_node=True), Proposer("A3", CHEAP), Proposer("PA")]
    return [
        Proposer("RA", for_each_node=True),
        Proposer("L3", EXPENSIVE, for_each_node=True),
        Proposer("CN", CHEAP),
        Proposer("Jaccard", CHEAP),
        Proposer("PA"),
    ]


def _gap(view: PairView, first: Array, second: Array) -> Array:
    return (view.xp.maximum(first, second) + 1) / (view.xp.minimum(first, second) + 1) - 1


def _degree_misfit(view: PairView) -> Array:
    return _gap(view, view.own("degree"), view.other("typical neighbour degree")) * (view.other("degree") > 0)


INPUTS = [
    *as_measured("CN", "RA", "Salton", "Jaccard", "HPI", "HDI", "PA", "same component"),
    Input(
        "clustering of the common neighbours",
        lambda view: view.ratio(view["common clustering"], view["CN"]),
    ),
    Input("degree gap", lambda view: _gap(view, view.own("degree"), view.other("degree"))),
    *of_each_end(
        "degree",
        "clustering",
        "component size",
        "neighbour degree",
        "greatest neighbour degree",
        "least neighbour degree",
        "degree two links away",
        "neighbour clustering",
        "share of its neighbours' links",
    ),
    Input("isolated", lambda view: view.own("degree") == 0, True),
    Input("degree unlike the other's neighbours", _degree_misfit, True),
]
TIER = Tier(
    "local",
    INPUTS,
    indexes=("CN", "RA", "Salton", "Jaccard", "HPI", "HDI", "PA"),
    measure=_measure,
    proposers=_proposers,
    for_newcomers=True,
)
