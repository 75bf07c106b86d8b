"""Average precision among all unlinked pairs, by SciPy's sparse product and a sort."""

from __future__ import annotations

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

    ends = np.flatnonzero(np.append(positives[1:] * (1 - TOLERANCE) > positives[:-1], True))
    sizes = np.diff(ends, prepend=-1)
    low, high = positives[ends - sizes + 1] * (1 - TOLERANCE), positives[ends] / (1 - TOLERANCE)
    above, from_low = np.zeros((2, len(ends)))
    for first, stop in pairwise(np.linspace(0, n_nodes, n_blocks + 1).astype(int)):
        block = left[first:stop] @ (right[:, first:] if first else right)
        row = np.repeat(np.arange(stop - first, dtype=np.int32), np.diff(block.indptr))
        negatives = np.sort(block.data[(block.indices > row) & (block.data > 0)])
        above += len(negatives) - np.searchsorted(negatives, high, side="right")
        from_low += len(negatives) - np.searchsorted(negatives, low)
    from_low[low == 0] = n_nodes * (n_nodes - 1) // 2 - len(links)

    found = len(positives) - 1 - ends
    rank, length = found + above, sizes + from_low - above
    rate = sizes / length
    harmonic = digamma(rank + length + 1) - digamma(rank + 1)
    return float((rate * (sizes + (found - rate * rank) * harmonic)).sum() / len(positives))
