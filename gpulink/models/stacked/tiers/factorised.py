"""Inputs from EASE and SVD, for dense graphs and for those of users and items.

There most pairs are joined by many short paths, and counting them says little. A factorisation discounts the
paths that only repeat each other's evidence.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from gpulink.caching import cached
from gpulink.counts.nodes import float_degree
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch
from gpulink.models.stacked.event_clock import link_ages
from gpulink.models.stacked.measures import Measures
from gpulink.models.stacked.tier import MOST_READS, Proposer, Tier, as_measured
from gpulink.models.stacked.tiers import three_links, timed
from gpulink.models.stacked.tiers.four_links import DENSE_DEGREE
from gpulink.progress import set_up
from gpulink.solvers import TOLERANCE
from gpulink.solvers.ridge import Ridge
from gpulink.solvers.score_matrix import ScoreMatrix
from gpulink.solvers.truncated import rough_svd
from gpulink.topk.search import SearchKey, search
from gpulink.topk.selection import Allowed, Selection

LEAST_LINKS = 5000  # With fewer, the matrix inverses of the tier "solved" say as much.
MOST_INVERTED = 2000  # EASE inverts a matrix with a row for each node of the smaller side.
PENALTY_PER_DEGREE = 4
VERY_DENSE_DEGREE = 100  # Above this mean degree, SVD takes less time than the paths of three links.
MOST_IN_VECTORS = 32e6  # The number of nodes times the rank.
FADING_ITEMS = 10  # An item counts a quarter as much once its user has had this many later ones.

Solver = Callable[[GraphBatch], ScoreMatrix]


def _smaller_side(graph: GraphBatch) -> slice:
    """Return the nodes of the smaller side, or all of them if there is one side."""
    side = graph.members[0].first_side
    return slice(0, side) if 0 < 2 * side <= graph.n_nodes else slice(side, graph.n_nodes)


def _mean_degree(graph: GraphBatch) -> float:
    """Return the mean degree of the smaller side."""
    return float(float_degree(graph)[_smaller_side(graph)].mean())


def _can_invert(graph: GraphBatch, leeway: float) -> bool:
    side, squares = _smaller_side(graph), float_degree(graph) ** 2
    # The matrix counts walks of two links. On two sides, those are only the walks through the larger one.
    walks = float(squares.sum() - (squares[side].sum() if graph.members[0].first_side else 0))
    return (side.stop - side.start) ** 3 <= leeway * MOST_INVERTED**3 and walks <= leeway * MOST_READS


def _suits_ease(graph: GraphBatch) -> bool:
    if graph.n_links < LEAST_LINKS:
        return False
    return graph.members[0].first_side > 0 or _mean_degree(graph) > DENSE_DEGREE


def _suits_svd(graph: GraphBatch) -> bool:
    """SVD stands in for EASE on a very dense graph, and for paths of three links where they cost too much."""
    if not _suits_ease(graph) or _can_invert(graph, 1):
        return False
    return _mean_degree(graph) > VERY_DENSE_DEGREE or not three_links.TIER.affordable(graph, 1)


def _ease(graph: GraphBatch, history: Callable[[GraphBatch], Array] | None = None) -> ScoreMatrix:
    ridge = Ridge(graph, history=graph.with_values(history(graph)) if history else None)
    graph.device.require_memory(ridge.size, f"auto, which inverts a matrix of {ridge.n_inverted:,} rows,")
    return ridge.ease(PENALTY_PER_DEGREE * max(_mean_degree(graph), 1))


def _recency(graph: GraphBatch) -> Array:
    """Return for each link a weight that falls with the number of later links of its end on the first side.

    Links whose last events share a time get the mean of their places.
    """
    xp, user = graph.device.xp, graph.links()[0]
    # Sorted, the keys hold each user's links from the latest back, starting where the user's row does.
    keys = user.astype(np.int64) << 32 | link_ages(graph)[0]
    ordered = xp.sort(keys)
    place = (xp.searchsorted(ordered, keys) + xp.searchsorted(ordered, keys, side="right") - 1) / 2
    n_later = place - graph.pattern.start.take(user)
    root = 1 + n_later / FADING_ITEMS
    return 1 / (root * root)


@cached
def _matrix(graph: GraphBatch, solve: Solver) -> ScoreMatrix:
    with set_up():
        return solve(graph)


def _tier(name: str, solve: Solver, **fields: Any) -> Tier:
    def entries(graph: GraphBatch, a: Array, b: Array) -> Array:
        return _matrix(graph, solve).entries(a, b) if graph.n_links else graph.device.xp.zeros(a.size)

    def measure(measures: Measures) -> None:
        measures.of_pair[name] = entries(measures.graph, *measures.ends)

    def propose(graph: GraphBatch, selection: Selection) -> tuple[Array, Array]:
        allowed = Allowed(graph, selection)
        key = SearchKey(
            lambda tile: entries(graph, tile.a, tile.b),
            listable=lambda tile: tile.score != 0,
            tolerance=TOLERANCE,
            score_matrix=partial(_matrix, graph, solve),
        )
        links = search(allowed, [key], allowed.sources).final()
        return links.a, links.b

    return Tier(
        name,
        as_measured(name, signed=True),
        measure=measure,
        proposers=lambda graph: [Proposer(propose, for_each_node=True)] if graph.n_links else [],
        **fields,
    )


def _svd_tier(rank: int) -> Tier:
    return _tier(
        f"SVD of rank {rank}",
        partial(rough_svd, rank=rank),
        affordable=lambda graph, leeway: graph.n_nodes * rank <= leeway * MOST_IN_VECTORS,
        worthwhile=_suits_svd,
    )


EASE_TIER = _tier("EASE", _ease, affordable=_can_invert, worthwhile=_suits_ease)
RECENT_TIER = _tier(
    "EASE of the latest items",
    partial(_ease, history=_recency),
    lacking=timed.TIER.lacking,
    affordable=_can_invert,
    worthwhile=lambda graph: (
        graph.members[0].first_side > 0 and _suits_ease(graph) and timed.TIER.worthwhile(graph)
    ),
)
SVD_TIERS = (_svd_tier(64), _svd_tier(128))
