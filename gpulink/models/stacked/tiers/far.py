"""Inputs that say how far apart two nodes are: exact distances, and on a large graph a diffusion."""

from __future__ import annotations

from collections.abc import Callable

from gpulink.caching import cached
from gpulink.counts.distances import distances
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch
from gpulink.models.stacked.measures import Measures
from gpulink.models.stacked.tier import Input, PairView, Tier
from gpulink.models.stacked.tiers import solved
from gpulink.solvers.diffusion import gaps, positions

# Exact distances take a search from each node, so they are limited by the product of nodes and links.
MOST_SEARCHED = 60e6
SPARSE_DEGREE = 8  # Above this mean degree, few missing links are far enough apart to need a long diffusion.
LEAST_GAP = 0.01  # Smaller gaps are mostly noise.


def _can_search(graph: GraphBatch, leeway: float) -> bool:
    """A later graph may have `leeway` times the nodes and as many times the links."""
    return solved.TIER.affordable(graph, leeway) or graph.n_nodes * graph.n_links <= leeway**2 * MOST_SEARCHED


def _measure_distance(measures: Measures) -> None:
    measures.of_pair["distance"] = distances(measures.graph, *measures.ends)


def _nearness(view: PairView) -> Array:
    return view.ratio(view["same component"], view.xp.maximum(view["distance"] - 1, 1))


@cached
def _positions(graph: GraphBatch, stages: tuple[int, ...]) -> list[Array]:
    return positions(graph, stages)


def _inputs_of_gap(gap: str, n_products: int) -> list[Input]:
    """Return a nearness and a gap. On the inputs' logarithmic scale, each resolves only its small values."""

    def nearness(view: PairView) -> Array:
        return view["same component"] * view.xp.maximum(2 - view[gap], 0) / (view[gap] + LEAST_GAP)

    return [
        Input(f"nearness by diffusion ({n_products})", nearness),
        Input(gap, lambda view: view["same component"] * view[gap]),
    ]


def _diffusion_tier(name: str, stages: tuple[int, ...], suits: Callable[[GraphBatch], bool]) -> Tier:
    names = [f"gap by diffusion ({n_products})" for n_products in stages]

    def measure(measures: Measures) -> None:
        for gap, position in zip(names, _positions(measures.graph, stages), strict=True):
            measures.of_pair[gap] = gaps(measures.graph, position, *measures.ends)

    return Tier(
        name,
        [one for of_stage in map(_inputs_of_gap, names, stages) for one in of_stage],
        measure=measure,
        worthwhile=lambda graph: not solved.TIER.affordable(graph, 1) and suits(graph),
    )


DISTANCE_TIER = Tier(
    "distance",
    [Input("distance", _nearness), Input("odd distance", lambda view: view["distance"] % 2)],
    measure=_measure_distance,
    affordable=_can_search,
)
TIER = _diffusion_tier("diffusion", (4, 8), lambda graph: True)
LONG_TIER = _diffusion_tier(
    "long diffusion", (16, 32), lambda graph: 2 * graph.n_links <= SPARSE_DEGREE * graph.n_nodes
)
