"""The leading singular vectors of a sparse matrix, and its best approximation of a given rank.

They are eigenvectors of XᵀX, on the side with fewer distinct lines. A large matrix gets subspace iteration
with Chebyshev filters, which needs only products with blocks of vectors. Unlike Lanczos's method, it finds
every copy of a repeated value.
"""

from __future__ import annotations

import math

import numpy as np

from gpulink.device import Array, Rows
from gpulink.device.dense import blas_threads
from gpulink.device.kernel import round_up
from gpulink.device.random import random_uniform
from gpulink.errors import LimitError
from gpulink.graph.batch import GraphBatch
from gpulink.progress import progress
from gpulink.solvers.blocks import TILE, aligned
from gpulink.solvers.score_matrix import LowRank, ScoreMatrix, resolution_for
from gpulink.solvers.sparse import SparseMatrix
from gpulink.solvers.twins import Twins

DENSE_UP_TO_WIDTHS = 6  # Up to this many times the block's width, a whole eigendecomposition is quicker.
REPEATED = 1e-9  # Eigenvalues that agree this closely are one.
ACCURACY = 1e-11  # The residual allowed, as a share of the last eigenvalue that is wanted.
ROUNDING = 1e-13  # This share of the largest eigenvalue cannot be told from 0.
MOST_GROWTH = 1e4  # A filter may blow a vector's error up to this many times the vector itself.
MOST_DEGREE = 250
MOST_ROUNDS = 200
COPIES = 4
ROUGH_ROUNDS = 3


def svd(graph: GraphBatch, rank: int, rows: Rows | None = None, ordered: bool = False) -> ScoreMatrix:
    """Return the best approximation of the adjacency, or on two sides of the incidence matrix.

    `rows` takes the place of the graph's pattern, and may be asymmetric if it is `ordered`.
    """
    matrix = SparseMatrix.of(graph, rows, not ordered)
    if matrix.is_symmetric:
        values, vectors = leading_eigenpairs(matrix, rank)
        left, right = vectors * values, vectors
    elif matrix.n_columns <= matrix.n_rows:
        right = leading_vectors(matrix, rank)
        left = matrix.times(right)
    else:
        transposed = matrix.transposed()
        left = leading_vectors(transposed, rank)
        right = transposed.times(left)
    factors = LowRank(graph.device, left, right)
    return ScoreMatrix(graph.device, factors, graph.members[0].first_side, resolution=resolution_for(matrix))


def rough_svd(graph: GraphBatch, rank: int) -> ScoreMatrix:
    """Like `svd`, but after a fixed number of products, so that its cost is known on any graph.

    It projects the matrix on a random block that has been multiplied by XᵀX a few times.
    """
    device, xp, matrix = graph.device, graph.device.xp, SparseMatrix.of(graph)
    device.require_memory(svd_size(graph, rank), f"finding {rank} vectors over {graph.n_nodes:,} nodes")
    transposed, n = matrix.transposed(), matrix.n_columns
    block = random_uniform(np.uint64(0), xp.arange(n * rank)).reshape(n, rank) - 0.5
    with (
        blas_threads(device, n // DENSE_UP_TO_WIDTHS),
        progress("finding singular vectors", ROUGH_ROUNDS) as bar,
    ):
        for _ in range(ROUGH_ROUNDS):
            block = transposed.times(matrix.times(block))
            weights, axes = np.linalg.eigh(device.to_host(block.T @ block))
            kept = weights > ROUNDING * weights[-1]  # A matrix of lower rank leaves fewer directions.
            block = block @ device.asarray(axes[:, kept] / np.sqrt(weights[kept]))
            bar.advance()
        left = matrix.times(block)
        if matrix.is_symmetric:
            left = block @ (block.T @ left)
    factors = LowRank(device, left, block)
    return ScoreMatrix(device, factors, graph.members[0].first_side, resolution=resolution_for(matrix))


def svd_size(graph: GraphBatch, rank: int) -> int:
    """Return a bound on the bytes that `svd` takes."""
    side = graph.members[0].first_side
    n, width = min(side, graph.n_nodes - side) or graph.n_nodes, _width(rank)
    dense = n * n if n <= DENSE_UP_TO_WIDTHS * width else 0
    return 8 * COPIES * (graph.n_nodes * min(width, n) + dense)


def leading_eigenpairs(matrix: SparseMatrix, rank: int) -> tuple[Array, Array]:
    """Return a symmetric matrix's eigenvalues of greatest magnitude, ascending, and their vectors."""
    vectors = leading_vectors(matrix, rank)
    if vectors.shape[1] == 0:
        return matrix.device.xp.zeros(0), vectors
    with blas_threads(matrix.device, vectors.shape[1]):
        values, rotation = matrix.device.xp.linalg.eigh(vectors.T @ matrix.times(vectors))
        return values, vectors @ rotation


def leading_vectors(matrix: SparseMatrix, rank: int) -> Array:
    """Return the right singular vectors of the `rank` largest singular values, as columns.

    Those of 0 are left out. So are all those of a repeated value that the rank would split, since any choice
    among them would depend on the order of the nodes.
    """
    device, xp, transposed = matrix.device, matrix.device.xp, matrix.transposed()
    twins, width = Twins.of(transposed), _width(rank)
    n, roots = twins.first.size, xp.sqrt(twins.size.astype(np.float64))
    lines = transposed.only_rows(twins.first, roots) if n < transposed.n_rows else transposed
    across = lines.transposed()
    if n <= DENSE_UP_TO_WIDTHS * width:
        with blas_threads(device, n):
            values, vectors = xp.linalg.eigh(lines.times_sparse(across))
        values, vectors = device.to_host(values)[::-1], vectors[:, ::-1]
    else:
        with blas_threads(device, n // DENSE_UP_TO_WIDTHS):
            values, vectors = _filtered_iteration(lines, across, rank, width)
    first_dropped = max(values[rank], 0) if rank < n else 0
    kept = np.count_nonzero(values[:rank] > first_dropped * (1 + REPEATED) + ROUNDING * values[0])
    return (vectors[:, :kept] / roots[:, None]).take(twins.class_of, axis=0)


def _width(rank: int) -> int:
    """The spare vectors widen the gap that decides how fast the wanted ones converge."""
    return round_up(rank + max(rank // 3, 8), TILE)


def _filtered_iteration(
    lines: SparseMatrix, across: SparseMatrix, rank: int, width: int
) -> tuple[np.ndarray, Array]:
    """Return falling eigenvalues of lines·across, and vectors. The first rank + 1 have converged."""
    device, xp, n = lines.device, lines.device.xp, lines.n_rows
    starts = range(0, width, TILE)
    block = xp.empty((n, width))
    for first in starts:
        noise = random_uniform(np.uint64(first), xp.arange(n * TILE)).reshape(n, TILE) - 0.5
        block[:, first : first + TILE] = lines.times(across.times(noise))
    degree, digits, shown = 1, -math.log10(ACCURACY), 0.0
    with progress("finding singular vectors", digits) as bar:
        for _ in range(MOST_ROUNDS):
            values, block, condition = _ritz_pairs(across, block)
            # The filter damps all below the cut. That must stay clear of a value that outlasts the block.
            cut = max(min(values[-1], values[rank] * (1 - 2 / (degree + 2) ** 2)), 1e3 * ROUNDING * values[0])
            tiles = aligned(xp.empty, (len(starts), n, TILE))
            tiles[:] = block.reshape(n, -1, TILE).transpose(1, 0, 2)
            images = [lines.times(across.times(tile)) for tile in tiles]
            on_device = device.asarray(values).reshape(-1, TILE)
            misses = (image - tile * own for tile, image, own in zip(tiles, images, on_device, strict=True))
            residuals = device.to_host(xp.concatenate([xp.einsum("ij,ij->j", x, x) for x in misses])) ** 0.5
            excess = residuals[: rank + 1] / (ACCURACY * values[rank] + ROUNDING * values[0])
            if excess.max() <= 1 and condition < 1e3:
                return values, block
            reached = max(digits - math.log10(max(excess.max(), 1)), shown)
            bar.advance(reached - shown)
            shown = reached
            degrees = _degrees(values, residuals, excess, cut, condition, most=min(3 * degree, MOST_DEGREE))
            degree = max(*degrees, 1)
            for first, tile, image, own_degree in zip(starts, tiles, images, degrees, strict=True):
                if own_degree:
                    block[:, first : first + TILE] = _filtered(lines, across, tile, image, cut, own_degree)
            del tiles, images
    raise LimitError(
        f"the {rank} largest singular values did not converge: the next ones lie too close to them, as on a "
        "very long and thin graph"
    )


def _degrees(
    values: np.ndarray, residuals: np.ndarray, excess: np.ndarray, cut: float, condition: float, most: int
) -> list[int]:
    """Choose the degree of the filter for each tile of vectors."""

    def rate(at: np.ndarray) -> np.ndarray:
        """The logarithm of what each degree multiplies the part of an eigenvalue by."""
        return np.arccosh(np.maximum(2 * at / cut - 1, 1 + 1e-9))

    error = np.maximum(residuals / np.maximum(values, cut), 1e-16 * condition)
    safe = (np.log(MOST_GROWTH / np.minimum(error, 1)) / rate(values + residuals)).min()
    enough = (np.log(8 * np.maximum(excess, 1)) / rate(values[: excess.size]))[excess > 1].max(initial=0) + 1
    # The leading vectors are refined to the last digit, because their errors limit the others' filters.
    useful = np.log(np.maximum(error / 1e-14, 1)) / rate(values)
    by_tile = np.ceil(useful.reshape(-1, TILE).max(axis=1)) * (error.reshape(-1, TILE).max(axis=1) > ROUNDING)
    return np.minimum(by_tile, max(min(safe, enough, most), 1)).astype(int).tolist()


def _filtered(
    lines: SparseMatrix, across: SparseMatrix, tile: Array, image: Array, cut: float, degree: int
) -> Array:
    """Apply the Chebyshev polynomial that is small from 0 to `cut`. It overwrites the tile and its image."""
    image *= 2 / cut
    image -= tile
    before, now = tile, image
    for _ in range(degree - 1):
        lines.add_product(before, across.times(now), 4 / cut, now, -2.0, -1.0)
        before, now = now, before
    return now


def _ritz_pairs(across: SparseMatrix, block: Array) -> tuple[np.ndarray, Array, float]:
    """Return the best eigenpairs within the block's span, and the condition of its inner products."""
    device, xp = across.device, across.device.xp
    overlaps = device.to_host(block.T @ block)
    scale = np.maximum(overlaps.diagonal(), np.finfo(np.float64).tiny) ** -0.5
    weights, axes = np.linalg.eigh(overlaps * scale * scale[:, None])
    if weights[0] < 1e-12 * weights[-1]:
        # Householder's method is slower, but also completes a block whose vectors are not independent.
        return _ritz_pairs(across, device.asarray(xp.linalg.qr(block * device.asarray(scale))[0]))
    orthonormal = scale[:, None] * axes / np.sqrt(weights)
    image = across.times(block)
    values, rotation = np.linalg.eigh(orthonormal.T @ device.to_host(image.T @ image) @ orthonormal)
    vectors = aligned(xp.empty, block.shape)
    xp.matmul(block, device.asarray(orthonormal @ rotation[:, ::-1]), out=vectors)
    return values[::-1].clip(0, None), vectors, weights[-1] / weights[0]
