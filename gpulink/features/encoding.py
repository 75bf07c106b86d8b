"""Prepares a graph's features for `auto`, once and on the host. Nothing here depends on the links.

Labels, and numbers that are mostly 0, become *words*: sparse, and weighted by their rarity (TF-IDF). The
other numbers are standardised. Both together are reduced to a short vector by their principal components.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse
from threadpoolctl import threadpool_limits

from gpulink.caching import cached
from gpulink.graph.features import NodeFeatures, standardised
from gpulink.progress import progress

WIDTHS = (32, 128)  # The vectors' possible numbers of columns, as in kernels/features/nearest_vectors.cu.
MOST_NONZERO_SHARE = 0.25  # A column of numbers with more entries than this is no word.
MOST_WORDS = 128  # A node keeps this many of its weightiest words, which bounds the cost of a pair.
MOST_DEVIATIONS = 5  # Standardised numbers are clipped here, so that no outlier decides a cosine.
# A constant column of this value makes the cosine of a few numbers follow their distance, and not only their
# direction from the mean. Beside many numbers it hardly counts.
LIFT = 2.0
SPARE_COMPONENTS, POWER_STEPS = 16, 3
MOST_FITTED_ROWS = 20_000  # The principal components are those of a sample of at most this many nodes.


@cached
def _is_word(features: NodeFeatures) -> np.ndarray:
    numbers = features.numbers
    is_rare = (numbers > 0).sum(axis=0) <= MOST_NONZERO_SHARE * (~np.isnan(numbers)).sum(axis=0)
    return np.asarray(is_rare & ~(numbers < 0).any(axis=0))


def has_words(features: NodeFeatures) -> bool:
    return bool(features.labels) or bool(_is_word(features).any())


def has_only_words(features: NodeFeatures) -> bool:
    return bool(_is_word(features).all())


def _unit_rows(matrix: Any) -> Any:
    lengths = np.sqrt(matrix.multiply(matrix).sum(axis=1))
    matrix.data /= np.repeat(np.where(lengths > 0, lengths, 1), np.diff(matrix.indptr))
    return matrix


def _by_rarity(matrix: Any) -> Any:
    """Return unit rows of TF-IDF, without the words that only one node has, since no pair shares those."""
    used, places, counts = np.unique(matrix.indices, return_inverse=True, return_counts=True)
    n_nodes = np.count_nonzero(np.diff(matrix.indptr))
    rarity = np.log((n_nodes + 1) / np.maximum(counts, 1))
    values = matrix.data / abs(matrix.data).max(initial=1e-300) * rarity[places]
    weighted = scipy.sparse.csr_array((values, places, matrix.indptr), shape=(matrix.shape[0], used.size))
    return _unit_rows(weighted[:, np.flatnonzero(counts > 1)])


def _word_blocks(features: NodeFeatures) -> list[Any]:
    """Return a matrix for each column of labels, and one for all the numbers that are words."""
    blocks, is_word = list(features.labels.values()), _is_word(features)
    if not has_words(features):
        # A model's words, such as a rare flag, may be more common in a later graph or before a cut in time.
        is_word = np.asarray(np.isin(np.nan_to_num(features.numbers), (0, 1)).all(axis=0))
    if is_word.any() or not blocks:
        numbers = np.nan_to_num(features.numbers[:, is_word], copy=False)
        blocks.append(scipy.sparse.csr_array(numbers, dtype=np.float64))
    return list(map(_by_rarity, blocks))


@cached
def words_of(features: NodeFeatures, column: str | None) -> Any:
    """Return the words of one column of labels, or of all columns, as a CSR array with rows of length 1."""
    blocks = _word_blocks(features) if column is None else [_by_rarity(features.labels[column])]
    words = scipy.sparse.csr_array(scipy.sparse.hstack(blocks, format="csr"))
    lengths = np.diff(words.indptr)
    if lengths.max() > MOST_WORDS:
        order = np.lexsort((words.indices, -abs(words.data), np.repeat(np.arange(lengths.size), lengths)))
        words.data[order[np.arange(order.size) - np.repeat(words.indptr[:-1], lengths) >= MOST_WORDS]] = 0
        words.eliminate_zeros()
    return _unit_rows(words)


def short_vectors(features: NodeFeatures) -> np.ndarray:
    """Return a row of float32 for each node, of one of the `WIDTHS`. Each column of a table counts alike."""
    with progress("preparing features", 2) as bar, threadpool_limits(1, "blas"):  # Threads round differently.
        with bar.step():
            numbers, words = _scaled_numbers(features), scipy.sparse.csr_array((len(features), 0))
            if has_words(features):
                n_columns = len(features.labels) + int(_is_word(features).sum())
                words = words_of(features, None) * np.sqrt(n_columns)
            words = words.astype(np.float32)
        with bar.step():
            if numbers.shape[1] + words.shape[1] > WIDTHS[-1]:
                return _principal_components(numbers, words)
    vectors = np.hstack([numbers, words.toarray()])
    width = next(width for width in WIDTHS if width >= vectors.shape[1])
    return np.pad(vectors, ((0, 0), (0, width - vectors.shape[1])))


def _scaled_numbers(features: NodeFeatures) -> np.ndarray:
    is_word = _is_word(features)
    given = features.numbers[:, ~is_word] if is_word.any() else features.numbers
    numbers = standardised(given).astype(np.float32, copy=False)
    numbers.clip(-MOST_DEVIATIONS, MOST_DEVIATIONS, out=numbers)
    if not 0 < numbers.shape[1] < WIDTHS[0]:
        return numbers
    return np.column_stack([numbers, np.float32(LIFT) * ~np.isnan(given).all(axis=1)])


def _principal_components(numbers: np.ndarray, words: Any) -> np.ndarray:
    """Project the rows on their leading singular vectors, found by subspace iteration from a fixed start."""
    split = numbers.shape[1]
    sample = slice(None, None, -(-len(numbers) // MOST_FITTED_ROWS))
    some_numbers, some_words = np.ascontiguousarray(numbers[sample]), words[sample]

    def back(rows: np.ndarray) -> np.ndarray:
        return np.concatenate([some_numbers.T @ rows, some_words.T @ rows])

    def orthonormal(block: np.ndarray) -> np.ndarray:
        values, axes = np.linalg.eigh((block.T @ block).astype(np.float64))
        scales = np.where(values > 1e-6 * values[-1], values, np.inf) ** -0.5
        return np.asarray(block @ (axes * scales).astype(np.float32))

    shape = len(some_numbers), WIDTHS[-1] + SPARE_COMPONENTS
    rows = np.random.default_rng(0).random(shape, np.float32) - np.float32(0.5)
    for _ in range(POWER_STEPS):
        basis = orthonormal(back(orthonormal(rows)))
        rows = some_numbers @ basis[:split] + some_words @ basis[split:]
    axes = np.linalg.eigh((rows.T @ rows).astype(np.float64))[1][:, -WIDTHS[-1] :]
    basis = basis @ axes.astype(np.float32)
    vectors = words @ basis[split:]
    if split:
        vectors += numbers @ basis[:split]
    return np.asarray(vectors)
