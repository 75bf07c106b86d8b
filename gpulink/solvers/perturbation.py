"""SPM, the structural perturbation method.

Some links ΔA are set aside, and the eigenvalues of the rest are corrected for them to first order. Within a
repeated eigenvalue λ the method takes the eigenvectors that diagonalise ΔA. Their terms add up to
λP + P·ΔA·P, where P projects onto that eigenspace. That needs no second decomposition, and no special basis.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from gpulink.device import Array
from gpulink.device.dense import blas_threads, inversion_seconds
from gpulink.device.random import random_bits, stream_named
from gpulink.graph.batch import GraphBatch
from gpulink.progress import progress
from gpulink.solvers.eigenpairs import all_eigenpairs
from gpulink.solvers.score_matrix import RESOLUTION, Dense, Factors, LowRank, ScoreMatrix, on_grid
from gpulink.solvers.sparse import SparseMatrix
from gpulink.solvers.truncated import REPEATED, leading_eigenpairs, svd_size

DENSE_COPIES = 7  # The sum, the adjacency, its eigenvectors twice over, and the eigensolver's workspace.
INVERSIONS_PER_REPEAT = 2  # A repeat takes at least as long as this many inversions.
PANEL = 256  # The rows of the symmetric sum that are added at once, up to the diagonal.


def perturbation_size(graph: GraphBatch, repeats: int, rank: int) -> int:
    """Return a bound on the bytes that `structural_perturbation` takes."""
    n = graph.n_nodes
    if not rank:
        return DENSE_COPIES * 8 * n * n
    return 2 * svd_size(graph, rank) + 4 * 8 * n * min(rank, n) * repeats


def perturbing_links(graph: GraphBatch, share: float, seed: int, repeat: int) -> Array:
    """Return a mask of the links that one repeat sets aside. There is at least one."""
    xp = graph.device.xp
    order = xp.argsort(random_bits(stream_named(f"SPM:{seed}:{repeat}"), xp.arange(graph.n_links)))
    mask = xp.zeros(graph.n_links, dtype=np.bool_)
    mask[order[: max(round(share * graph.n_links), 1)]] = True
    return mask


def structural_perturbation(
    graph: GraphBatch, share: float, repeats: int, rank: int, seed: int
) -> ScoreMatrix:
    device, xp, n, side = graph.device, graph.device.xp, graph.n_nodes, graph.members[0].first_side
    terms = _terms(graph, share, repeats, rank, seed)
    factors: Factors
    if rank:
        left, right = (xp.concatenate(parts, axis=1) for parts in zip(*terms, strict=True))
        factors = LowRank(device, left[: side or n], right[side:])
        return ScoreMatrix(device, factors, side, resolution=RESOLUTION)
    total = xp.zeros((side or n, n - side))
    panels = [slice(first, min(first + PANEL, len(total))) for first in range(0, len(total), PANEL)]
    with blas_threads(device, n):
        for left, right in terms:
            for rows in panels:
                columns = slice(side, n if side else rows.stop)
                total[rows, : columns.stop - side] += left[rows] @ right[columns].T
            del left, right
    for rows in [] if side else panels:
        total[: rows.start, rows] = total[rows, : rows.start].T
    return ScoreMatrix(device, Dense(total), side, resolution=RESOLUTION)


def perturbed_entries(graph: GraphBatch, a: Array, b: Array, **parameters: Any) -> Array:
    """Return the scores of a few pairs without making the whole matrix, which takes a third of the time."""
    device = graph.device
    with blas_threads(device, graph.n_nodes):
        scores = sum(LowRank(device, *term).entries(a, b) for term in _terms(graph, **parameters))
    return on_grid(device, scores, RESOLUTION)


def _terms(
    graph: GraphBatch, share: float, repeats: int, rank: int, seed: int
) -> Iterator[tuple[Array, Array]]:
    """Yield for each repeat the factors of its part of the mean, which is left·rightᵀ."""
    device, n = graph.device, graph.n_nodes
    graph = GraphBatch.from_links(device, graph.members, *graph.links())  # Only the pattern is needed.
    seconds = 0 if rank else repeats * INVERSIONS_PER_REPEAT * inversion_seconds(device, n) / device.threads
    with progress("perturbing", repeats, least_seconds=seconds, quicker="SPM(rank=64)") as bar:
        for repeat in range(repeats):
            with bar.step():
                aside = perturbing_links(graph, share, seed, repeat)
                yield _corrected(graph.keep_links(~aside), graph.keep_links(aside), rank, 1 / repeats)


def _corrected(rest: GraphBatch, aside: GraphBatch, rank: int, weight: float) -> tuple[Array, Array]:
    device, xp = rest.device, rest.device.xp
    matrix, change = (SparseMatrix(device, part.pattern, part.n_nodes, True) for part in (rest, aside))
    values, vectors = leading_eigenpairs(matrix, rank) if rank else all_eigenpairs(rest)
    vectors = device.asarray(vectors)
    changed, on_host = change.times(vectors), device.to_host(values)
    left = vectors * (weight * (values + xp.einsum("ij,ij->j", vectors, changed)))
    ends = np.flatnonzero(np.diff(on_host, append=np.inf) > REPEATED * abs(on_host).max(initial=0)) + 1
    firsts = np.concatenate([[0], ends])[:-1]
    # Only the nodes of the links that were set aside count in a product with ΔA.
    touched = xp.flatnonzero(aside.degree)
    for first, end in np.c_[firsts, ends][ends - firsts > 1].tolist():
        space = vectors[:, first:end]
        within = space[touched].T @ changed[touched, first:end] + xp.diag(values[first:end])
        left[:, first:end] = space @ (weight * within)
    return left, vectors
