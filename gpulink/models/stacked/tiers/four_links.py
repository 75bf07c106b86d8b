"""Inputs from longer paths, for a sparse graph, many of whose missing links are that far apart."""

from __future__ import annotations

from gpulink.counts.nodes import float_degree, two_step_volume
from gpulink.graph.batch import GraphBatch
from gpulink.models.stacked.tier import CHEAP, MOST_READS, Input, Proposer, Tier, as_measured, sampled_share
from gpulink.models.stacked.tiers.three_links import inner_links

DENSE_DEGREE = 40  # Above this mean degree, paths of four links are slow to count and add little.


def _affordable(graph: GraphBatch, leeway: float) -> bool:
    walks = float((two_step_volume(graph) * float_degree(graph)).sum())
    return sampled_share(graph) * min(walks, 2.0 * graph.n_links * graph.n_nodes) <= leeway * MOST_READS / 50


INPUTS = [
    *as_measured("RSS"),
    Input("CH3-L3 over L3", lambda view: view.ratio(view["CH3-L3"], view["L3"])),
    inner_links(3),
]
TIER = Tier(
    "four links",
    INPUTS,
    indexes=("RSS", "CH2-L3", "CH3-L3"),
    affordable=_affordable,
    worthwhile=lambda graph: 2 * graph.n_links <= DENSE_DEGREE * graph.n_nodes,
    proposers=lambda graph: [Proposer("LP", CHEAP, for_each_node=True)],
)
