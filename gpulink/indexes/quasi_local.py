"""Quasi-local indexes, which look a few links away: local paths, local naive Bayes and short random walks."""

from __future__ import annotations

from functools import partial
from operator import itemgetter

import numpy as np

from gpulink.caching import cached
from gpulink.counts.common import register_neighbor_sum
from gpulink.counts.members import score_by_member
from gpulink.counts.nodes import inverse_degree
from gpulink.counts.pairs import PairCounts
from gpulink.counts.triangles import triangles
from gpulink.counts.walks import count_walks
from gpulink.device import Array
from gpulink.errors import require_choice, require_number
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.arithmetic import ratio
from gpulink.indexes.registry import family
from gpulink.indexes.spec import Cost, Explanation, PathSum, WalkSum
from gpulink.solvers.random_walks import walk_flows

MOST_STEPS = 1000
COUNTED_STEPS = 4  # The walk kernel's reach. Longer walks are followed through the whole graph.


def _evidence(batch: GraphBatch) -> Array:
    """Return ln s + ln R_u for each node u. In a complete graph s is 0, so it is left out there."""
    xp = batch.device.xp
    n_nodes, n_links = np.diff(batch.node_start).astype(np.float64), np.maximum(np.diff(batch.link_start), 1)
    odds = (n_nodes * (n_nodes - 1) / 2 - n_links) / n_links
    member = batch.member_of(xp.arange(batch.n_nodes, dtype=np.int32))
    prior = batch.device.asarray(np.where(odds > 0, odds, 1))[member]
    closed, degree = triangles(batch), batch.degree.astype(np.int64)
    return xp.log(prior * (closed + 1) / (degree * (degree - 1) // 2 - closed + 1))


def _shared_evidence(batch: GraphBatch) -> Array:
    return _evidence(batch) * inverse_degree(batch)


def _step_shares(steps: int, restart: float) -> np.ndarray:
    """Return two rows: the weight of each step's flow in LRW, and in SRW."""
    step = np.arange(1, steps + 1)
    # A walker is found t steps from its start if it has not restarted at all, or did so t steps ago.
    going_on = (1 - restart) ** step
    return np.stack(
        [going_on * np.where(step < steps, restart, 1), going_on * (1 + restart * (steps - step))]
    )


@cached
def _flows(counts: PairCounts, steps: int, restart: float) -> Array:
    """Return two rows: k_a·π_ab at the last step, and its sum over the steps. Both are symmetric."""
    step_shares = _step_shares(steps, restart)
    if steps > COUNTED_STEPS:
        return score_by_member(counts, lambda graph, a, b: walk_flows(graph, a, b, step_shares), (2,))
    by_step = [counts.linked]
    if steps == 2:
        by_step.append(counts["ra"])
    elif steps > 2:
        by_step.extend(count_walks(counts, steps, simple=False, factor=inverse_degree).sums)  # type: ignore[arg-type]
    return counts.xp.stack(
        [sum(share * flow for share, flow in zip(row, by_step, strict=True)) for row in step_shares.tolist()]
    )


def _random_walk(counts: PairCounts, steps: int, restart: float, weight: str, superposed: bool) -> Array:
    flow = _flows(counts, steps, restart)[int(superposed)]
    if weight == "degree":
        return ratio(counts, flow, counts.n_links)
    return ratio(counts, flow * (counts.degree_a + counts.degree_b), counts.degree_a * counts.degree_b)


def _random_walk_sum(graph: GraphBatch, steps: int, restart: float, weight: str, superposed: bool) -> WalkSum:
    shares = _step_shares(steps, restart)[int(superposed), 1:].tolist() or [0.0]
    if weight == "degree":
        return WalkSum(tuple(share / max(graph.n_links, 1) for share in shares), inverse_degree)
    return WalkSum(tuple(shares), inverse_degree, ends="sum")


def _walk_crosses_sides(steps: int, restart: float, weight: str, superposed: bool) -> bool:
    """Only walks of 3, 5, ... steps join an unlinked pair across the sides. A restart shortens a walk."""
    includes_shorter_walks = superposed or restart > 0
    return steps >= 3 and restart < 1 and (steps % 2 == 1 or includes_shorter_walks)


def _check_walk(steps: int, restart: float, weight: str) -> None:
    require_number("a random walk's steps", steps, 1, MOST_STEPS)
    require_number("a random walk's restart", restart, 0, 1)
    require_choice("a random walk's weight", weight, ("degree", "none"))


_register = family()
_register_walk = family(
    parameters={"steps": 3, "restart": 0.0, "weight": "degree"},
    check=_check_walk,
    reach_of=lambda steps, **_: max(steps, 2) if steps <= COUNTED_STEPS else None,
    cost=Cost(passes_per_source=20),
)

_register(
    "LP3",
    lambda counts, epsilon: counts["cn"] + epsilon * counts["a3"],
    "A² + εA³",
    "Lü, Jin & Zhou 2009",
    needs=("cn", "a3"),
    reach=3,
    parameters={"epsilon": 1e-4},
    check=lambda epsilon: require_number("LP3: epsilon", epsilon, 0, 1e6),
    walk_sum=lambda graph, epsilon: WalkSum((1, epsilon)),
    crosses_sides=lambda epsilon: epsilon > 0,
)
for _name, _count, _factor, _terms in (
    ("LNBCN", "lnbcn", _evidence, "ln s + ln R_u"),
    ("LNBRA", "lnbra", _shared_evidence, "(ln s + ln R_u)/k_u"),
):
    register_neighbor_sum(_count, _factor)
    _register(
        _name,
        itemgetter(_count),
        f"the sum over common neighbours u of {_terms}: s is the odds against a link, "
        "R_u the odds that two of u's neighbours are linked",
        "Liu, Zhang, Lü & Zhou 2011",
        needs=(_count,),
        reach=2,
        path_sum=PathSum(_factor),
        explanation=Explanation(factor=_factor),
    )
_register_walk(
    "LRW",
    partial(_random_walk, superposed=False),
    "(k_a π_ab + k_b π_ba)/2M, where π_ab is the chance that a walk from a is at b after `steps`",
    "Liu & Lü 2010",
    walk_sum=partial(_random_walk_sum, superposed=False),
    crosses_sides=partial(_walk_crosses_sides, superposed=False),
)
_register_walk(
    "SRW",
    partial(_random_walk, superposed=True),
    "the sum of LRW over 1 to `steps` steps",
    "Liu & Lü 2010",
    walk_sum=partial(_random_walk_sum, superposed=True),
    crosses_sides=partial(_walk_crosses_sides, superposed=True),
)
