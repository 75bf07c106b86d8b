"""The tiers of the model's inputs, a module for each. To add one, write its module and list it in TIERS."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from gpulink.graph.batch import GraphBatch
from gpulink.models.stacked.tier import Tier
from gpulink.models.stacked.tiers import (
    directed,
    extra,
    factorised,
    far,
    feature_columns,
    four_links,
    local,
    node_features,
    solved,
    three_links,
    timed,
    weight_scales,
    weighted,
)

TIERS = (
    local.TIER,
    three_links.TIER,
    four_links.TIER,
    solved.TIER,
    far.DISTANCE_TIER,
    far.TIER,
    far.LONG_TIER,
    factorised.EASE_TIER,
    factorised.RECENT_TIER,
    *factorised.SVD_TIERS,
    directed.TIER,
    directed.LONG_TIER,
    weighted.TIER,
    weighted.LONG_TIER,
    weighted.ARC_TIER,
    weight_scales.TIER,
    timed.TIER,
    timed.LONG_TIER,
    timed.ARC_TIER,
    node_features.TIER,
    node_features.WORDS_TIER,
    node_features.WALKS_TIER,
    feature_columns.TIER,
    extra.TIER,
)


def tiers_to_fit(graph: GraphBatch) -> list[Tier]:
    """Return the tiers that apply to this graph and are worth their cost, each with all its inputs."""
    return [
        replace(tier, inputs=[*tier.inputs, *tier.further_inputs(graph)])
        for tier in TIERS
        if not tier.lacking(graph) and tier.affordable(graph, 1) and tier.worthwhile(graph)
    ]


def tiers_with(names: Sequence[str]) -> list[Tier]:
    """Return the tiers that have inputs of these names, each with only those inputs."""
    tiers = []
    for tier in TIERS:
        listed = {one.name: one for one in tier.inputs}
        if inputs := [one for name in names if (one := listed.get(name) or tier.input_named(name))]:
            tiers.append(replace(tier, inputs=inputs))
    return tiers
