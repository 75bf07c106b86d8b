"""Indexes of a graph with times. w is the decay of a link's last event, and s a node's sum of them."""

from __future__ import annotations

from typing import Any

from gpulink.caching import cached
from gpulink.counts.link_values import decayed
from gpulink.counts.steps import StepSum
from gpulink.device import Array
from gpulink.graph import events
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.spec import Explanation, StepScore
from gpulink.indexes.step_scores import StepFamily
from gpulink.indexes.weighted import normalised_three_steps

# What a half-life means depends on whether the times are dates, so only the graph can check it.
_family = StepFamily(
    requires="time",
    feature="common-neighbor",
    parameters={"half_life": None},
    text_parameters=("half_life",),
    check_graph=events.half_lives,
)


def _recent_neighbors(graph: GraphBatch, half_life: Any) -> StepScore:
    return StepScore(StepSum((decayed(graph, half_life).step,) * 2))


def _recent_resources(graph: GraphBatch, half_life: Any) -> StepScore:
    links = decayed(graph, half_life)
    return StepScore(StepSum((links.step,) * 2, (links.inverse_strength,)))


@cached
def _activity(graph: GraphBatch, half_life: Any) -> Array:
    return events.activity(graph, events.half_lives(graph, half_life))


_family.two_steps("TCN", _recent_neighbors, "Σ w_au w_ub over common neighbours u", "")
_family.two_steps("TRA", _recent_resources, "Σ w_au w_ub/s_u over common neighbours u", "")
_family.three_steps(
    "TL3",
    lambda graph, half_life: normalised_three_steps(decayed(graph, half_life)),
    "Σ w_au w_uv w_vb/√(s_u s_v) over paths a-u-v-b",
    "",
    feature="path-3",
)
_family.end_product(
    "TPA",
    lambda graph, half_life: (_activity(graph, half_life),) * 2,
    "the product of the two ends' activity, which is the sum of the decays of a node's events",
    "",
    explanation=Explanation(ends="activity {} and {}"),
    feature="degree",
)
