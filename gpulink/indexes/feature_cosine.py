"""The index that compares the two ends' features."""

from __future__ import annotations

from gpulink.counts.pairs import PairCounts
from gpulink.device import Array
from gpulink.errors import InputError, require_int
from gpulink.features.vectors import features_of
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.registry import register
from gpulink.indexes.spec import IndexSpec
from gpulink.solvers import TOLERANCE
from gpulink.solvers.keeping import keep, solve_by_member
from gpulink.solvers.score_matrix import ScoreMatrix

MOST_HOPS = 32


def _cosines(graph: GraphBatch, hops: int) -> ScoreMatrix:
    from gpulink.features.cosine import feature_cosines

    size = 8 * features_of(graph).numbers.size
    return keep(graph, ("FeatureCosine", hops), size, lambda: feature_cosines(graph, hops))


def _formula(counts: PairCounts, hops: int) -> Array:
    def score(graph: GraphBatch, a: Array, b: Array) -> Array:
        return _cosines(graph, hops).entries(a, b)

    return solve_by_member(counts, score)


def _check(hops: int) -> None:
    if require_int("FeatureCosine: hops", hops) > MOST_HOPS:
        raise InputError(f"FeatureCosine: hops must be at most {MOST_HOPS}; got {hops}")


register(
    IndexSpec(
        "FeatureCosine",
        None,
        (),
        _formula,
        "the cosine of rows a and b of SʰX, where X holds the node features, h is `hops`, and S is A + I "
        "normalised by √degree on both sides",
        "",
        parameters={"hops": 0},
        tolerance=TOLERANCE,
        requires="node features",
        check=_check,
        score_matrix=_cosines,
    )
)
