"""The indexes that rebuild the adjacency from a factorisation, and score a pair by its entry."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from gpulink.caching import cached
from gpulink.counts.members import score_by_member
from gpulink.counts.pairs import PairCounts
from gpulink.device import Array
from gpulink.errors import notice, require_int, require_number
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.registry import family
from gpulink.solvers import TOLERANCE
from gpulink.solvers.keeping import keep, kept_on, solve_by_member
from gpulink.solvers.perturbation import perturbation_size, perturbed_entries, structural_perturbation
from gpulink.solvers.ridge import Ridge
from gpulink.solvers.score_matrix import LowRank, ScoreMatrix
from gpulink.solvers.truncated import svd, svd_size

FEW_PAIRS = 0.02  # As a share of the entries of a graph's matrix.

_register_one = family(tolerance=TOLERANCE, crosses_sides=True)


def _register(
    name: str,
    solve: Callable[..., ScoreMatrix],
    needs: Callable[..., tuple[int, str]],
    *texts: str,
    score_few: Callable[..., Array] | None = None,
    **fields: Any,
) -> None:
    """Both functions take a graph and the parameters. `needs` gives the bytes, and says what takes them.

    `score_few(graph, a, b, **parameters)` is a quicker way to score a few pairs once.
    """

    def key(parameters: dict[str, Any]) -> tuple[Any, ...]:
        return name, *parameters.values()

    def check_graph(graph: GraphBatch, **parameters: Any) -> None:
        if graph.n_links and key(parameters) not in kept_on(graph):
            size, why = needs(graph, **parameters)
            graph.device.require_memory(size, f"{name}, which {why},")

    def matrix(graph: GraphBatch, **parameters: Any) -> ScoreMatrix:
        check_graph(graph, **parameters)
        return keep(graph, key(parameters), needs(graph, **parameters)[0], lambda: solve(graph, **parameters))

    def formula(counts: PairCounts, **parameters: Any) -> Array:
        def on_one(graph: GraphBatch, a: Array, b: Array) -> Array:
            if not graph.n_links:
                return counts.xp.zeros(a.size)
            # The members of a batch are training graphs, which are seldom asked for a few pairs twice.
            is_once = counts.batch.n_members > 1 and key(parameters) not in kept_on(graph)
            if score_few and is_once and a.size < FEW_PAIRS * graph.n_nodes**2:
                check_graph(graph, **parameters)
                return score_few(graph, a, b, **parameters)
            return matrix(graph, **parameters).entries(a, b)

        # A stream of all pairs comes back to each member, so their matrices are kept if they all fit.
        all_fit = 8 * counts.batch.n_nodes * counts.batch.largest_member <= counts.device.memory_budget
        return (score_by_member if all_fit else solve_by_member)(counts, on_one)

    _register_one(name, formula, *texts, score_matrix=matrix, check_graph=check_graph, **fields)


@cached
def _ridge(graph: GraphBatch) -> Ridge:
    return Ridge(graph)


def _ridge_needs(graph: GraphBatch, **_: float) -> tuple[int, str]:
    return _ridge(graph).size, f"inverts a dense matrix of {_ridge(graph).n_inverted:,} rows"


def _svd(graph: GraphBatch, rank: int) -> ScoreMatrix:
    matrix = svd(graph, rank)
    assert isinstance(matrix.factors, LowRank)
    # The factors' columns are orthogonal, so their norms give the approximation's sum of squares.
    left, right = matrix.factors.left, matrix.factors.right
    squares = float(((left * left).sum(axis=0) * (right * right).sum(axis=0)).sum())
    if squares > (1 if matrix.first_side else 2) * graph.n_links * (1 - 1e-12):
        notice(f"SVD reproduces a graph exactly at rank={rank}, so unlinked pairs score 0: lower the rank")
    return matrix


def _svd_needs(graph: GraphBatch, rank: int) -> tuple[int, str]:
    return svd_size(graph, rank), f"finds {rank:,} vectors over {graph.n_nodes:,} nodes"


def _spm_needs(graph: GraphBatch, repeats: int, rank: int, **_: float) -> tuple[int, str]:
    vectors = f"{rank:,}" if rank else "all the"
    size = perturbation_size(graph, repeats, rank)
    return size, f"finds {vectors} eigenvectors over {graph.n_nodes:,} nodes"


def _check_spm(share: float, repeats: int, rank: int, seed: int) -> None:
    require_number("SPM: share", share, 1e-6, 0.9)
    for name, value, least in (("repeats", repeats, 1), ("rank", rank, 0), ("seed", seed, 0)):
        require_int(f"SPM: {name}", value, least)


_register(
    "SVD",
    _svd,
    _svd_needs,
    "the best approximation of A of this rank; on two sides, of the incidence matrix",
    "Eckart & Young 1936",
    parameters={"rank": 64},
    aliases=("PureSVD", "truncated-SVD"),
    check=lambda rank: require_int("SVD: rank", rank, 1),
)
_register(
    "EASE",
    lambda graph, l2: _ridge(graph).ease(l2),
    _ridge_needs,
    "A·B plus its transpose, with P = (AᵀA + l2·I)⁻¹, B_ij = −P_ij/P_jj and B_jj = 0; on two sides, A·B for "
    "the incidence matrix",
    "Steck 2019",
    parameters={"l2": 500.0},
    check=lambda l2: require_number("EASE: l2", l2, 1e-2, 1e7),
)
_register(
    "LO",
    lambda graph, alpha: _ridge(graph).linear_optimization(alpha),
    _ridge_needs,
    "αA(αA² + I)⁻¹A²",
    "Pech, Hao, Lee, Yuan & Zhou 2019",
    parameters={"alpha": 0.001},
    aliases=("linear-optimization",),
    check=lambda alpha: require_number("LO: alpha", alpha, 1e-7, 1e2),
)
_register(
    "SPM",
    structural_perturbation,
    _spm_needs,
    "the mean of Σ (λ_j + x_jᵀΔA x_j) x_j x_jᵀ, where ΔA is a random share of the links, and (λ_j, x_j) are "
    "the eigenpairs of the rest: all, or with a rank above 0 the leading ones",
    "Lü, Pan, Zhou, Zhang & Stanley 2015",
    parameters={"share": 0.1, "repeats": 10, "rank": 0, "seed": 0},
    aliases=("structural-perturbation",),
    check=_check_spm,
    score_few=perturbed_entries,
)
