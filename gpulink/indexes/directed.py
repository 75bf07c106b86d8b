"""Indexes of the arc a→b in a directed graph. A path spells its steps from a: o along an arc, i against."""

from __future__ import annotations

from gpulink.caching import cached
from gpulink.counts.link_values import row_sums
from gpulink.counts.nodes import degree_table, inverse_root
from gpulink.counts.steps import Step, StepSum, arc_step
from gpulink.device import Array
from gpulink.errors import require_choice
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.spec import Divisor, Explanation, StepScore
from gpulink.indexes.step_scores import StepFamily

# Each path of two steps, and its feature.
PATHS = {"oo": "feed-forward", "oi": "shared-target", "io": "shared-source", "ii": "cycle"}
OPPOSITE = {"o": "i", "i": "o"}


@cached
def arc_degree(graph: GraphBatch, way: str) -> Array:
    """Return the out-degrees for "o", and the in-degrees for "i", as float64."""
    return row_sums(graph, arc_step(graph, way).forward)


@cached
def _inverse_degree(graph: GraphBatch, way: str) -> Array:
    return 1 / graph.device.xp.maximum(arc_degree(graph, way), 1)


@cached
def _inverse_root_degree(graph: GraphBatch, way: str) -> Array:
    return degree_table(graph, inverse_root).take(arc_degree(graph, way).astype(int))


def _steps(graph: GraphBatch, path: str) -> tuple[Step, ...]:
    return tuple(arc_step(graph, way) for way in path)


def _overlap(graph: GraphBatch, path: str) -> StepScore:
    sizes = arc_degree(graph, path[0]), arc_degree(graph, OPPOSITE[path[1]])
    return StepScore(StepSum(_steps(graph, path)), Divisor(lower=1, higher=1, common=-1), sizes)


def _bifan(graph: GraphBatch) -> StepScore:
    factors = _inverse_root_degree(graph, "i"), _inverse_root_degree(graph, "o")
    return StepScore(StepSum(_steps(graph, "oio"), factors))


_family = StepFamily(requires="direction", ordered=True)
_by_path = {
    "parameters": {"path": "oo"},
    "check": lambda path: require_choice("path", path, PATHS),
    "feature": PATHS["oo"],
    "feature_by": ("path", PATHS),
}

_family.two_steps(
    "DCN",
    lambda graph, path: StepScore(StepSum(_steps(graph, path))),
    "the number of nodes u on the path: oo is a→u→b, oi is a→u←b, io is a←u→b, and ii is a←u←b",
    "",
    **_by_path,
)
_family.two_steps(
    "DRA",
    lambda graph, path: StepScore(StepSum(_steps(graph, path), (_inverse_degree(graph, path[1]),))),
    "Σ 1/k_y(u) over the nodes that DCN counts, where y is the path's second step",
    "",
    **_by_path,
)
_family.two_steps(
    "DJaccard", _overlap, "DCN over the size of the union of the two sets that it intersects", "", **_by_path
)
_family.three_steps("Bifan", _bifan, "Σ 1/√(k_i(u) k_o(v)) over simple paths a→u←v→b", "", feature="bi-fan")
_family.end_product(
    "DPA",
    lambda graph: (arc_degree(graph, "o"), arc_degree(graph, "i")),
    "k_o(a) k_i(b)",
    "",
    explanation=Explanation(ends="out-degree {} and in-degree {}"),
    feature="directed-degree",
)
_family.register(
    "Reciprocal",
    lambda counts: counts.batch.has_arc(counts.b, counts.a).astype(int),
    "1 if b→a is an arc",
    "",
    feature="reciprocity",
    reach=1,
    crosses_sides=True,
)
