"""An evaluation on SciPy's sparse arrays, which multiplies only the rows of the test pairs.

The repeats of a network are the blocks of one block-diagonal matrix, so they share the cost of SciPy's calls.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from bench.peers.rows import symmetric_ones

INDEXES = ["CN", "RA", "L3", "LP"]


def auc(scores: np.ndarray, n_positives: int) -> float:
    """The positives come first in `scores`, and a tie counts as half."""
    positives, negatives = np.sort(scores[:n_positives]), np.sort(scores[n_positives:])
    beaten = negatives.searchsorted(positives, "left") + negatives.searchsorted(positives, "right")
    return beaten.sum() / (2 * n_positives * len(negatives))


def auc_error(n_links: int, repeats: int) -> float:
    """Estimate the largest standard error of a mean AUC, when each repeat tests a tenth of the links."""
    return 0.35 / np.sqrt(n_links / 10 * repeats)


def link_table(links: np.ndarray, n_nodes: int) -> np.ndarray:
    """Return a dense symmetric table of which pairs are linked."""
    linked = np.zeros((n_nodes, n_nodes), dtype=bool)
    linked[links[:, 0], links[:, 1]] = linked[links[:, 1], links[:, 0]] = True
    return linked


def unlinked_pairs(linked: np.ndarray, n_links: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw `count` distinct unlinked pairs a < b in random order, or all of them if there are fewer."""
    n_nodes, found = len(linked), np.empty(0, dtype=np.int64)
    count = min(count, n_nodes * (n_nodes - 1) // 2 - n_links)
    while len(found) < count:
        a, b = rng.integers(n_nodes, size=(2, count + count // 4 + 8))
        keys = np.minimum(a, b) * n_nodes + np.maximum(a, b)
        found = np.sort(np.concatenate([found, keys[(a != b) & ~linked.take(keys)]]))
        found = found[np.diff(found, prepend=-1) > 0]
    return np.stack(np.divmod(rng.permutation(found)[:count], n_nodes), axis=1)


def scores(links: np.ndarray, n_nodes: int, pairs: np.ndarray) -> list[np.ndarray]:
    """Return CN, RA, L3 and A² + 0.02 A³ + 0.0004 A⁴ of the pairs.

    The last stands in for LP. It counts walks, which is less work than LP's simple paths.
    """
    adjacency = symmetric_ones(links, n_nodes, float)
    inverse = 1 / np.maximum(np.diff(adjacency.indptr), 1)
    root, ones = np.sqrt(inverse), np.ones(n_nodes)
    near_a, near_b = adjacency[pairs[:, 0]], adjacency[pairs[:, 1]]
    common = near_a * near_b
    far_b = near_b @ adjacency
    # The real parts count walks and the imaginary parts weigh them for L3, so one product serves both.
    near_a.data = 1 + 1j * root[near_a.indices]
    far_a = near_a @ adjacency
    three_links = far_a * near_b
    a2, a3, a4 = common @ ones, three_links.real @ ones, far_a.real * far_b @ ones
    return [a2, common @ inverse, three_links.imag @ root, a2 + 0.02 * a3 + 0.0004 * a4]


def repeats_of(links: np.ndarray, repeats: int, rng: np.random.Generator) -> np.ndarray:
    """Return a row for each repeat, with the AUC of each index on Ran's main split."""
    n_nodes, n_hidden = links.max() + 1, len(links) // 5
    n_test, linked, kept, tested = (n_hidden + 1) // 2, link_table(links, n_nodes), [], []
    for offset in range(0, repeats * n_nodes, n_nodes):
        shuffled = links.take(rng.permutation(len(links)), axis=0) + offset
        kept.append(shuffled[n_hidden:])
        tested += [shuffled[:n_test], unlinked_pairs(linked, len(links), n_test, rng) + offset]
    columns = scores(np.concatenate(kept), repeats * n_nodes, np.concatenate(tested))
    return np.array([[auc(row, n_test) for row in column.reshape(repeats, -1)] for column in columns]).T


def mean_aucs(networks: Sequence[np.ndarray], repeats: int) -> np.ndarray:
    """Return the mean AUCs over all repeats and networks. A network is an (m, 2) array of links a < b."""
    rng = np.random.default_rng(0)
    return np.concatenate([repeats_of(links, repeats, rng) for links in networks]).mean(axis=0)
