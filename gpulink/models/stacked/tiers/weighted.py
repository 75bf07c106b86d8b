"""Inputs from the links' weights. They use roots of the weights, so that a few heavy links do not decide all.

No input depends on the weights' unit.
"""

from __future__ import annotations

import numpy as np

from gpulink.caching import cached
from gpulink.counts.link_values import ValuedLinks, valued_links
from gpulink.counts.nodes import neighbor_sums
from gpulink.counts.steps import StepSum, sums_of
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch
from gpulink.models.stacked.measures import Measures
from gpulink.models.stacked.tier import CHEAP, Input, PairView, Proposer, Tier, as_measured, of_each_end
from gpulink.models.stacked.tiers import three_links
from gpulink.models.stacked.tiers.directed import lacks_direction
from gpulink.models.stacked.valued_paths import (
    of_reverse_arc,
    over_both_ends,
    sent_and_received,
    valued_l3,
    valued_ra,
)

WIDEST = 1e12  # A weight counts as at most this factor away from the median, so that no input overflows.


def lacks_weights(graph: GraphBatch) -> str | None:
    return None if graph.has_weights else "weights (weight=, --weight)"


@cached
def _median(graph: GraphBatch) -> float:
    weights = graph.link_weights
    return (
        float(graph.device.xp.partition(weights, weights.size // 2)[weights.size // 2]) if weights.size else 1
    )


def root_weights(graph: GraphBatch, weights: Array) -> Array:
    """Return the square roots of these weights, as multiples of the graph's median weight."""
    median = _median(graph)
    return graph.device.xp.sqrt(weights.clip(median / WIDEST, median * WIDEST) / median)


@cached
def root_links(graph: GraphBatch) -> tuple[ValuedLinks, ValuedLinks]:
    """Return the links with the square roots of their weights, and with the fourth roots."""
    roots = root_weights(graph, graph.link_weights)
    return valued_links(graph, roots), valued_links(graph, graph.device.xp.sqrt(roots))


def usual_weight(graph: GraphBatch) -> Array:
    """Return the mean of the fourth roots of each node's weights."""
    return root_links(graph)[1].strength / graph.device.xp.maximum(graph.degree, 1)


def _extremes(graph: GraphBatch, values: Array) -> tuple[Array, Array]:
    """Return the least and the greatest of each row's positive values, or 0 for an empty row."""
    xp, rows = graph.device.xp, graph.row_of_entry()
    bits = values.astype(np.float32).view(np.int32)  # These sort as the values do, and need no float atomics.
    greatest = xp.zeros(graph.n_nodes, dtype=np.int32)
    xp.maximum.at(greatest, rows, bits)
    least = greatest.copy()
    xp.minimum.at(least, rows, bits)
    return least.view(np.float32), greatest.view(np.float32)


@cached
def _node_measures(graph: GraphBatch) -> dict[str, Array]:
    xp, (roots, fourth_roots) = graph.device.xp, root_links(graph)
    degree = xp.maximum(graph.degree, 1)
    usual, (weakest, strongest) = usual_weight(graph), _extremes(graph, fourth_roots.rows.values)
    measures = {
        "strength": roots.strength,
        "total weight": xp.sqrt(roots.norm),
        "weakest link": weakest,
        "strongest link": strongest,
        "usual weight": usual,
        "spread of weights": xp.maximum(
            roots.strength / degree / xp.maximum(usual * usual, 1 / WIDEST) - 1, 0
        ),
        "neighbours' usual weight": neighbor_sums(graph, usual, same_bits=True) / degree,
    }
    return {name: values.astype(np.float32) for name, values in measures.items()}


def _measure(measures: Measures) -> None:
    roots, fourth_roots = root_links(measures.graph)
    measures.of_node.update(_node_measures(measures.graph))
    measures.of_pair["weighted RA"] = valued_ra(measures, roots)
    measures.of_pair["lightly weighted RA"] = valued_ra(measures, fourth_roots)
    measures.of_pair["shared weight"] = sums_of(measures.counts, StepSum((roots.step,) * 2, combine="min"))


def _measure_long(measures: Measures) -> None:
    measures.of_pair["weighted L3"] = valued_l3(measures, root_links(measures.graph)[0])


@cached
def _directed_strengths(graph: GraphBatch) -> dict[str, Array]:
    assert graph.records is not None
    sums = sent_and_received(graph, root_weights(graph, graph.records.weight))
    return {
        name: values.astype(np.float32)
        for name, values in zip(("out-strength", "in-strength"), sums, strict=True)
    }


def _measure_arcs(measures: Measures) -> None:
    graph = measures.graph
    measures.of_node.update(_directed_strengths(graph))
    measures.of_pair["weight of the reverse arc"] = (
        root_weights(graph, of_reverse_arc(measures, graph.link_weights)) * measures.of_pair["Reciprocal"]
    )


def _jaccard(view: PairView) -> Array:
    shared, total = view["shared weight"], view.own("strength") + view.other("strength")
    return view.ratio(shared, total - shared)


def _gravity(view: PairView) -> Array:
    return view.own("total weight") * view.other("total weight")


def _gravity_over_weakest(view: PairView) -> Array:
    """A link is likelier if the weight that the ends' totals suggest is above the least that they have."""
    weakest = view.xp.maximum(view.own("weakest link"), view.other("weakest link"))
    return view.xp.sqrt(view.ratio(_gravity(view), weakest))


def over_strength(measure: str) -> Input:
    return Input(
        f"{measure} over the end's strength",
        lambda view: view.ratio(view[measure], view.own("strength")),
        True,
    )


INPUTS = [
    *as_measured("weighted RA", "lightly weighted RA"),
    Input("weighted RA over RA", lambda view: view.ratio(view["weighted RA"], view["RA"])),
    Input("weighted Jaccard", _jaccard),
    *map(over_strength, ("weighted RA", "shared weight")),
    *of_each_end("strength", "usual weight", "spread of weights", "neighbours' usual weight"),
    *of_each_end("total weight", "weakest link", "strongest link"),
    Input("product of the total weights", _gravity),
    Input("product of the total weights over the weakest link", _gravity_over_weakest),
]
TIER = Tier(
    "weighted",
    INPUTS,
    measure=_measure,
    lacking=lacks_weights,
    proposers=lambda graph: [
        Proposer("WL3(alpha=0.25)" if graph.members[0].first_side else "WRA(alpha=0.25)", CHEAP)
    ],
)
LONG_TIER = Tier(
    "three weighted links",
    [
        *as_measured("weighted L3"),
        Input("weighted L3 over L3", lambda view: view.ratio(view["weighted L3"], view["L3"])),
        over_both_ends("weighted L3", "strength"),
    ],
    measure=_measure_long,
    lacking=lacks_weights,
    affordable=three_links.TIER.affordable,
)
ARC_TIER = Tier(
    "weighted arcs",
    [*as_measured("weight of the reverse arc"), *of_each_end("out-strength", "in-strength")],
    measure=_measure_arcs,
    lacking=lambda graph: lacks_weights(graph) or lacks_direction(graph),
)
