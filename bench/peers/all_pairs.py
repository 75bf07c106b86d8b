"""Average precision among all unlinked pairs, by SciPy's sparse product and a sort."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
import scipy.sparse as sp
from scipy.special import digamma

from bench.peers.rows import symmetric_ones

BLOCKS = (
    8  # A block of rows needs only the columns from its first row on, which saves almost half the product.
)
PATHS_PER_BLOCK = 2e7  # Larger products are cut into more blocks, to bound their memory.
TOLERANCE = 1e-12


def average_precision(links: np.ndarray, is_hidden: np.ndarray, n_nodes: int, index: str) -> float:
    """Rank the hidden links among all unlinked pairs by "RA" or "L3", with expected counts in each tie."""
    rest, hidden = symmetric_ones(links[~is_hidden], n_nodes, np.float64), links[is_hidden]
    degree = np.diff(rest.indptr)
    factor = np.maximum(degree, 1) ** (-1.0 if index == "RA" else -0.5)
    scaled = sp.csr_array((factor[rest.indices], rest.indices, rest.indptr), shape=rest.shape)
    left = scaled if index == "RA" else scaled @ scaled
    positives = np.sort(left[hidden[:, 0]].multiply(rest[hidden[:, 1]]).sum(axis=1))

    # The product also adds a huge negative number to every link, which is cheaper than removing them.
    left = sp.hstack([left, sp.eye_array(n_nodes, format="csr")], format="csr")
    linked = sp.csr_array((np.full(len(links), -1e300), tuple(links.T.astype(np.int32))), shape=rest.shape)
    right = sp.vstack([rest, linked], format="csr")
    paths = degree[left.indices[left.indices < n_nodes]].sum()
    n_blocks = int(np.clip(paths // 1e6, 1, max(BLOCKS, paths // PATHS_PER_BLOCK)))

    def negatives() -> Iterator[np.ndarray]:
        for first, stop in pairwise(np.linspace(0, n_nodes, n_blocks + 1).astype(int)):
            block = left[first:stop] @ (right[:, first:] if first else right)
            row = np.repeat(np.arange(stop - first, dtype=np.int32), np.diff(block.indptr))
            yield block.data[(block.indices > row) & (block.data > 0)]

    return _among(positives, negatives(), n_nodes * (n_nodes - 1) // 2 - len(links))


def directed_average_precision(arcs: np.ndarray, is_hidden: np.ndarray, n_nodes: int, index: str) -> float:
    """Rank the hidden arcs among all ordered pairs without an arc, by "DRA" or "Bifan"."""
    shape, arcs = (n_nodes, n_nodes), arcs.astype(np.int32)
    rest = sp.csr_array((np.ones((~is_hidden).sum()), tuple(arcs[~is_hidden].T)), shape=shape)
    into, hidden = rest.T.tocsr(), arcs[is_hidden]

    def scaled(rows: sp.csr_array, by: sp.csr_array, power: float) -> sp.csr_array:
        factor = np.maximum(np.diff(by.indptr), 1) ** power
        return sp.csr_array((factor[rows.indices], rows.indices, rows.indptr), shape=shape)

    left = scaled(rest, rest, -1.0) if index == "DRA" else scaled(rest, into, -0.5) @ scaled(into, rest, -0.5)
    positives = np.sort(left[hidden[:, 0]].multiply(into[hidden[:, 1]]).sum(axis=1))
    n_blocks = int(np.diff(rest.indptr)[left.indices].sum() // PATHS_PER_BLOCK) + 1
    identity = sp.eye_array(n_nodes, format="csr")
    taken = sp.csr_array((np.ones(len(arcs)), tuple(arcs.T)), shape=shape) + identity
    left, right = sp.hstack([left, identity], format="csr"), sp.vstack([rest, -1e300 * taken], format="csr")
    blocks = pairwise(np.linspace(0, n_nodes, n_blocks + 1).astype(int))
    scores = ((left[first:stop] @ right).data for first, stop in blocks)
    return _among(positives, (some[some > 0] for some in scores), n_nodes * (n_nodes - 1) - len(arcs))


def _among(positives: np.ndarray, blocks: Iterable[np.ndarray], n_negatives: int) -> float:
    """Return the average precision of sorted positives. The blocks have the negatives that are above 0."""
    ends = np.flatnonzero(np.append(positives[1:] * (1 - TOLERANCE) > positives[:-1], True))
    sizes = np.diff(ends, prepend=-1)
    low, high = positives[ends - sizes + 1] * (1 - TOLERANCE), positives[ends] / (1 - TOLERANCE)
    above, from_low = np.zeros((2, len(ends)))
    for negatives in map(np.sort, blocks):
        above += len(negatives) - np.searchsorted(negatives, high, side="right")
        from_low += len(negatives) - np.searchsorted(negatives, low)
    from_low[low == 0] = n_negatives

    found = len(positives) - 1 - ends
    rank, length = found + above, sizes + from_low - above
    rate = sizes / length
    harmonic = digamma(rank + length + 1) - digamma(rank + 1)
    return float((rate * (sizes + (found - rate * rank) * harmonic)).sum() / len(positives))
