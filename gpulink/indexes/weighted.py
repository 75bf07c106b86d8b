"""Indexes of a graph with weights. w is a link's weight to the power of alpha, and s a node's sum of them."""

from __future__ import annotations

from gpulink.counts.link_values import ValuedLinks, weighted
from gpulink.counts.steps import StepSum
from gpulink.device import Array
from gpulink.errors import require_number
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.spec import Divisor, Explanation, StepScore
from gpulink.indexes.step_scores import StepFamily


def check_alpha(alpha: float) -> None:
    require_number("alpha", alpha, -100, 100)


def normalised_three_steps(links: ValuedLinks) -> StepScore:
    """Return L3 with the links' values, and strengths in place of degrees."""
    return StepScore(StepSum((links.step,) * 3, (links.inverse_root_strength,) * 2))


_family = StepFamily(
    requires="weight",
    feature="common-neighbor",
    parameters={"alpha": 1.0},
    check=check_alpha,
    check_graph=lambda graph, alpha: weighted(graph, alpha),
)


def _register_added(name: str, factor: str | None, definition: str) -> None:
    """`factor` names an attribute of `ValuedLinks`."""

    def score(graph: GraphBatch, alpha: float) -> StepScore:
        links = weighted(graph, alpha)
        return StepScore(StepSum((links.step,) * 2, (factor and getattr(links, factor),), "sum"))

    _family.two_steps(name, score, definition, "Lü & Zhou 2010")


def _register_overlap(name: str, divisor: Divisor, below: str) -> None:
    def score(graph: GraphBatch, alpha: float) -> StepScore:
        links = weighted(graph, alpha)
        return StepScore(StepSum((links.step,) * 2, combine="min"), divisor, (links.strength,) * 2)

    _family.two_steps(name, score, f"m / {below}, where m = Σ min(w_au, w_ub)", "")


def _cosine(graph: GraphBatch, alpha: float) -> StepScore:
    links = weighted(graph, alpha)
    return StepScore(StepSum((links.step,) * 2), Divisor(product=1), (links.norm,) * 2)


def _strengths(graph: GraphBatch, alpha: float) -> tuple[Array, Array]:
    strength = weighted(graph, alpha).strength
    return strength, strength


_register_added("WCN", None, "Σ (w_au + w_ub) over common neighbours u")
_register_added("WAA", "inverse_log_strength", "Σ (w_au + w_ub)/ln(1 + s_u) over common neighbours u")
_register_added("WRA", "inverse_strength", "Σ (w_au + w_ub)/s_u over common neighbours u")
_register_overlap("WJaccard", Divisor(lower=1, higher=1, common=-1), "(s_a + s_b − m)")
_register_overlap("WSI", Divisor(lower=0.5, higher=0.5), "((s_a + s_b)/2)")
_register_overlap("WHPI", Divisor(lower=1), "min(s_a, s_b)")
_register_overlap("WHDI", Divisor(higher=1), "max(s_a, s_b)")
_family.two_steps("WSalton", _cosine, "the cosine of a's and b's rows of weights", "Salton & McGill 1983")
_family.end_product(
    "WPA", _strengths, "s_a s_b", "", feature="degree", explanation=Explanation(ends="strengths {} and {}")
)
_family.three_steps(
    "WL3",
    lambda graph, alpha: normalised_three_steps(weighted(graph, alpha)),
    "Σ w_au w_uv w_vb/√(s_u s_v) over paths a-u-v-b",
    "",
    feature="path-3",
)
