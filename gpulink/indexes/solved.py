"""The global indexes, which depend on a pair's whole component."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from gpulink.counts.distances import distances
from gpulink.counts.link_values import row_sums, weighted
from gpulink.counts.members import score_by_member
from gpulink.counts.pairs import PairCounts
from gpulink.counts.steps import StepSum, arc_step
from gpulink.device import Array
from gpulink.errors import InputError, require_number
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.arithmetic import ratio
from gpulink.indexes.registry import family
from gpulink.indexes.spec import Cost, Explanation, Formula
from gpulink.indexes.weighted import check_alpha
from gpulink.solvers import TOLERANCE, laplacian
from gpulink.solvers.directed_walk import directed_walk, shares_of_time
from gpulink.solvers.even_walks import even_walks, require_even_walks_memory
from gpulink.solvers.inverse import Inverse, ScaledInverse
from gpulink.solvers.keeping import solve_by_member
from gpulink.solvers.simrank import require_simrank_memory, simrank
from gpulink.solvers.spectrum import converges, largest_eigenvalue

# How near a damping factor may come to an end of its range. Any nearer, rounding would exceed the tolerance.
MARGIN = 1e-6

# An iterative solve takes about 20 passes over the links. L⁺'s diagonal takes one more solve for each target.
SOLVE = Cost(passes_per_source=20)
SOLVE_WITH_DIAGONAL = Cost(passes_per_source=20, passes_per_target=20)


def _on_each_graph(score: Callable[..., Array]) -> Formula:
    """Make a formula from `score(graph, a, b, **parameters)`. In a graph without links, all pairs score 0."""

    def formula(counts: PairCounts, **parameters: Any) -> Array:
        def on_one(graph: GraphBatch, a: Array, b: Array) -> Array:
            return score(graph, a, b, **parameters) if graph.n_links else counts.xp.zeros(a.size)

        return solve_by_member(counts, on_one)

    return formula


def _within(index: str, least: float, most: float) -> Callable[..., None]:
    def check(**parameters: float | None) -> None:
        for name, value in parameters.items():
            if value is not None:
                require_number(f"{index}: {name}", value, least, most)

    return check


def _damped_walks(graph: GraphBatch, damping: float) -> Inverse:
    return Inverse(graph, ("walks", damping), graph.device.xp.ones(graph.n_nodes), damping)


def _require_convergence(graph: GraphBatch, beta: float | None) -> None:
    if beta is not None and not converges(graph, beta):
        raise InputError(
            f"Katz-full: beta must be below 1/λ = {1 / largest_eigenvalue(graph):.6g} on this graph, "
            f"or its series diverges; got {beta:g}"
        )


def _katz(graph: GraphBatch, beta: float | None) -> ScaledInverse:
    _require_convergence(graph, beta)
    if beta is None:
        # λ is at most the highest degree, which often settles the default.
        beta = 0.01 if graph.max_degree <= 50 else min(0.01, 0.5 / largest_eigenvalue(graph))
    return ScaledInverse(_damped_walks(graph, beta))


def _leicht_holme_newman(graph: GraphBatch, phi: float) -> ScaledInverse:
    eigenvalue, degree = largest_eigenvalue(graph), graph.device.xp.maximum(graph.degree, 1.0)
    factor = (2 * graph.n_links * eigenvalue) ** 0.5 / degree
    return ScaledInverse(_damped_walks(graph, phi / eigenvalue), factor)


def _restarted_walk(graph: GraphBatch, restart: float) -> ScaledInverse:
    # q_ab = restart·k_b·(D - (1 - restart)A)⁻¹_ab, so one symmetric inverse gives both directions.
    degree = graph.device.xp.maximum(graph.degree, 1.0)
    inverse = Inverse(graph, ("restart", restart), degree, 1 - restart)
    return ScaledInverse(inverse, restart * degree, adds_factors=True)


def _weighted_walk(graph: GraphBatch, restart: float, alpha: float) -> ScaledInverse:
    # Only the weights' ratios matter. With the least at 1, the solvers' numbers stay in their usual range.
    links = weighted(graph, alpha)
    least = links.rows.values.min()
    strength = graph.device.xp.maximum(links.strength / least, 1.0)
    inverse = Inverse(graph, ("restart", restart, alpha), strength, 1 - restart, links.rows.values / least)
    return ScaledInverse(inverse, restart * strength, adds_factors=True)


def _steps_by_weight(graph: GraphBatch, length: int, restart: float, alpha: float) -> StepSum:
    """A path weighs as much as the chance that the walk takes it, times the strength of its first node."""
    links = weighted(graph, alpha)
    return StepSum((links.step,) * length, (links.inverse_strength,) * (length - 1))


def _steps_along_arcs(graph: GraphBatch, length: int, restart: float) -> StepSum:
    """A path weighs as much as the chance that the walk takes it, times the out-degree of its first node."""
    chance = 1 / row_sums(graph, graph.out).clip(1, None)
    return StepSum((arc_step(graph, "o"),) * length, (chance,) * (length - 1))


def _check_weighted_walk(restart: float, alpha: float) -> None:
    _within("WRWR", MARGIN, 1 - MARGIN)(restart=restart)
    check_alpha(alpha)


def _matrix_forest(graph: GraphBatch) -> ScaledInverse:
    return ScaledInverse(Inverse(graph, "forest", graph.degree + 1.0, 1.0))


@_on_each_graph
def _transferred_neighbors(graph: GraphBatch, a: Array, b: Array, epsilon: float | None) -> Array:
    return even_walks(graph, a, b, 0.5 / largest_eigenvalue(graph) ** 2 if epsilon is None else epsilon)


def _centrality(counts: PairCounts, alpha: float) -> Array:
    if alpha == 1:
        return counts["cn"] * 1.0
    closeness = ratio(counts, counts.n_nodes, score_by_member(counts, distances))
    return alpha * counts["cn"] + (1 - alpha) * closeness


_register = family(tolerance=TOLERANCE, cost=SOLVE, crosses_sides=True)


def _register_inverse(name: str, scaled: Callable[..., ScaledInverse], *texts: str, **fields: Any) -> None:
    def score(graph: GraphBatch, a: Array, b: Array, **parameters: Any) -> Array:
        return scaled(graph, **parameters).scores(a, b)

    _register(name, _on_each_graph(score), *texts, scaled_inverse=scaled, **fields)


_register_inverse(
    "Katz-full",
    _katz,
    "(I − βA)⁻¹ − I: walks of every length; by default β = min(0.01, 0.5/λ)",
    "Katz 1953",
    parameters={"beta": None},
    check=_within("Katz-full", 1e-12, 1),
    check_graph=_require_convergence,
)
_register_inverse(
    "LHN-II",
    _leicht_holme_newman,
    "2Mλ·D⁻¹(I − φA/λ)⁻¹D⁻¹",
    "Leicht, Holme & Newman 2006",
    parameters={"phi": 0.1},
    aliases=("LHN2",),
    check=_within("LHN-II", MARGIN, 1 - MARGIN),
)
_register(
    "ACT",
    lambda counts: ratio(counts, 1.0, counts["resistance"]),
    "1/(l⁺_aa + l⁺_bb − 2l⁺_ab): the inverse of the commute time, up to 2M",
    "Klein & Randić 1993",
    needs=laplacian.NAMES[:1],
    aliases=("average-commute-time",),
    cost=SOLVE_WITH_DIAGONAL,
)
_register(
    "CosPlus",
    lambda counts: ratio(counts, counts["l_plus"], counts.xp.sqrt(counts["l_plus_a"] * counts["l_plus_b"])),
    "l⁺_ab/√(l⁺_aa l⁺_bb)",
    "Fouss, Pirotte, Renders & Saerens 2007",
    needs=laplacian.NAMES[1:],
    aliases=("Cos+",),
    cost=SOLVE_WITH_DIAGONAL,
)
_register_inverse(
    "RWR",
    _restarted_walk,
    "q_ab + q_ba, where q_ab is the share of its time that a walk restarting at a spends at b",
    "Brin & Page 1998",
    parameters={"restart": 0.15},
    aliases=("random-walk-with-restart", "rooted-pagerank"),
    check=_within("RWR", MARGIN, 1 - MARGIN),
)
_register_inverse(
    "WRWR",
    _weighted_walk,
    "RWR, with steps in proportion to weight",
    "",
    requires="weight",
    parameters={"restart": 0.15, "alpha": 1.0},
    check=_check_weighted_walk,
    explanation=Explanation((2, 3), steps=_steps_by_weight),
)
_register(
    "DRWR",
    _on_each_graph(directed_walk),
    "the personalised PageRank of b from a; a dead end restarts the walk",
    "Brin & Page 1998",
    requires="direction",
    ordered=True,
    explanation=Explanation((2, 3), steps=_steps_along_arcs),
    parameters={"restart": 0.15},
    check=_within("DRWR", MARGIN, 1 - MARGIN),
    cost=Cost(passes_per_source=80),
    scaled_inverse=shares_of_time,
)
_register_inverse("MFI", _matrix_forest, "(I + L)⁻¹", "Chebotarev & Shamis 2006", aliases=("matrix-forest",))
_register(
    "TSCN",
    _transferred_neighbors,
    "(I − εA²)⁻¹A²; by default ε = 0.5/λ²",
    "Sun et al. 2009",
    parameters={"epsilon": None},
    check=_within("TSCN", 1e-15, 1e3),
    crosses_sides=False,
    check_graph=require_even_walks_memory,
)
_register(
    "SimRank",
    _on_each_graph(simrank),
    "decay times the mean SimRank of a's neighbours with b's; a node's with itself is 1",
    "Jeh & Widom 2002",
    parameters={"decay": 0.9},
    check=_within("SimRank", MARGIN, 0.999),
    crosses_sides=False,
    check_graph=require_simrank_memory,
)
_register(
    "CCPA",
    _centrality,
    "α·CN + (1 − α)·N/d, with d the distance; 0 across components",
    "Ahmad, Akhtar, Noor & Shahnaz 2020",
    needs=("cn",),
    parameters={"alpha": 0.8},
    aliases=("common-neighbor-centrality",),
    tolerance=None,  # Distances are exact.
    check=_within("CCPA", 0, 1),
    crosses_sides=lambda alpha: alpha < 1,
)
