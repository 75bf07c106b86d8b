"""Inputs from paths of three links, local communities, and each end's best candidates."""

from __future__ import annotations

from gpulink.counts.nodes import float_degree
from gpulink.counts.surroundings import DEGREE_LIMIT, HUB_DEGREE, OF_NODE, OF_PAIR, surroundings
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch
from gpulink.models.stacked.measures import Measures
from gpulink.models.stacked.tier import (
    MOST_READS,
    Input,
    PairView,
    Tier,
    as_measured,
    of_each_end,
    sampled_share,
)

HUB_DISCOUNT = 10  # Walks through hubs are this many times cheaper, since they are looked up in a table.


def _affordable(graph: GraphBatch, leeway: float) -> bool:
    degree = float_degree(graph)
    reads = float((degree**2 / graph.device.xp.where(degree < HUB_DEGREE, 1, HUB_DISCOUNT)).sum())
    return sampled_share(graph) * reads <= leeway * MOST_READS and graph.max_degree < DEGREE_LIMIT


def _measure(measures: Measures) -> None:
    near = surroundings(measures.graph, *measures.ends)
    measures.of_node.update({name: near[name] for name in OF_NODE})
    measures.of_end.update({name: near[name] for name in OF_PAIR})


def _over_best(index: str) -> Input:
    def value(view: PairView) -> Array:
        return view.xp.minimum(view.ratio(view[index], view.own(f"best {index}")), 1)

    return Input(f"{index} over the end's best", value, True)


def inner_links(length: int) -> Input:
    def value(view: PairView) -> Array:
        return view.xp.maximum(view.ratio(view[f"CH2-L{length}"], view[f"CH3-L{length}"]) - 1, 0)

    return Input(f"CH2-L{length} over CH3-L{length}", value)


def _square_clustering(view: PairView) -> Array:
    degree = view.own("degree")
    return view.ratio(view.own("squares"), degree * (degree - 1) * (view.own("neighbour degree") - 1))


INPUTS = [
    *as_measured("A3", "L3"),
    *as_measured("CH3-L2"),
    inner_links(2),
    Input("A3 over PA", lambda view: view.ratio(view["A3"], view["PA"])),
    Input("three-step walk", lambda view: (view.own("flow") + view.other("flow")) / 2),
    Input(
        "mean likeness to the other's neighbours",
        lambda view: view.ratio(view.own("likeness"), view.other("degree")),
        True,
    ),
    Input("greatest likeness to the other's neighbours", lambda view: view.own("likest"), True),
    Input(
        "CN with the common neighbours",
        lambda view: view.ratio(view.own("shared"), view["CN"]),
        True,
    ),
    Input("square clustering", _square_clustering, True),
    Input("greatest likeness to any node", lambda view: view.own("twin"), True),
    Input("nodes two links away", lambda view: view.own("candidates"), True),
    *of_each_end("best RA", "best Jaccard"),
    *map(_over_best, ("RA", "Jaccard")),
]
TIER = Tier(
    "three links", INPUTS, indexes=("A3", "L3", "CH2-L2", "CH3-L2"), measure=_measure, affordable=_affordable
)
