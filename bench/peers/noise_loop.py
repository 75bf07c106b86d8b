"""A test of robustness in NumPy and SciPy: a loop over repeats and levels, with no loop over links."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import minimum_spanning_tree

from bench.peers.rows import cheaper_end_first, looked_up
from bench.peers.scipy_loop import auc, link_table, unlinked_pairs

INDEXES = ["CN", "Jaccard", "RA"]
LEVELS = (0.1, 0.2, 0.3, 0.4)


def in_removal_order(links: np.ndarray, n_nodes: int, rng: np.random.Generator) -> np.ndarray:
    """Shuffle the links, and put a random spanning forest last."""
    links = links.take(rng.permutation(len(links)), axis=0)
    costs = np.arange(len(links), 0, -1.0)
    forest = minimum_spanning_tree(sp.csr_array((costs, links.T), shape=(n_nodes, n_nodes)), overwrite=True)
    in_forest = np.zeros(len(links), dtype=bool)
    in_forest[len(links) - forest.data.astype(int)] = True
    return np.concatenate([links[~in_forest], links[in_forest]])


def swapped(
    training: np.ndarray, linked: np.ndarray, counts: Sequence[int], rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Yield the training links after each of `counts` changes, two to a swap.

    Each round tries many swaps at once, on distinct links. It drops those that would make a loop, a link that
    is already there, or the same link as another swap.
    """
    n_nodes, taken, made = len(linked), linked.flatten(), 0
    keys = training[:, 0] * n_nodes + training[:, 1]
    for count in counts:
        while made < count // 2:
            chosen = rng.choice(len(keys), (2, min(count // 2 - made, len(keys) // 2)), replace=False)
            (a, c), (b, d) = np.divmod(keys[chosen], n_nodes)
            turned = rng.random(len(a)) < 0.5
            ends = np.array([a, b]), np.where(turned, [c, d], [d, c])
            new = np.minimum(*ends) * n_nodes + np.maximum(*ends)
            _, which, times = np.unique(new, return_inverse=True, return_counts=True)
            allowed = ((ends[0] != ends[1]) & ~taken[new] & (times[which].reshape(2, -1) == 1)).all(axis=0)
            chosen, new = chosen[:, allowed], new[:, allowed]
            taken[keys[chosen]], taken[new] = False, True
            keys[chosen], made = new, made + int(allowed.sum())
        yield np.stack(np.divmod(keys, n_nodes), axis=1)


def aucs(links: np.ndarray, n_nodes: int, positives: np.ndarray, negatives: np.ndarray) -> list[float]:
    """Look up each pair's shorter row in a dense table of the links, once for all three indexes."""
    linked, degree = link_table(links, n_nodes), np.bincount(links.ravel(), minlength=n_nodes)
    # The table's cells are in the order of a CSR's entries, so nothing needs sorting.
    row_start = np.concatenate([[0], degree.cumsum()])
    neighbors = np.flatnonzero(linked) - np.repeat(np.arange(n_nodes) * n_nodes, degree)
    adjacency = sp.csr_array((np.ones(len(neighbors), bool), neighbors, row_start), shape=linked.shape)
    a, b = cheaper_end_first(np.concatenate([positives, negatives[~linked[*negatives.T]]]), degree)
    factors = np.column_stack([np.ones(n_nodes), 1 / np.maximum(degree, 1)])
    count, allocation = (looked_up(adjacency[a], linked, b) @ factors).T
    scores = count, count / np.maximum(degree[a] + degree[b] - count, 1), allocation
    return [auc(column, len(positives)) for column in scores]


def robustness(links: np.ndarray, n_nodes: int, repeats: int, levels: Sequence[float] = LEVELS) -> np.ndarray:
    """Return a row per index: its AUC, and its R under missing, spurious and swapped links."""
    rng, n_test, clean, noisy = np.random.default_rng(0), len(links) // 10, [], []
    linked = link_table(links, n_nodes)
    for _ in range(repeats):
        positives, training = np.split(in_removal_order(links, n_nodes, rng), [n_test])
        test = positives, unlinked_pairs(linked, len(links), n_test, rng)
        counts = [int(level * len(training)) for level in levels]
        removal = in_removal_order(training, n_nodes, rng)
        added = unlinked_pairs(linked, len(links), counts[-1], rng)
        graphs = [
            [removal[count:] for count in counts],
            [np.concatenate([training, added[:count]]) for count in counts],
            swapped(training, linked, counts, rng),
        ]
        clean.append(aucs(training, n_nodes, *test))
        noisy.append([[aucs(graph, n_nodes, *test) for graph in kind] for kind in graphs])
    without = np.mean(clean, axis=0)
    return np.column_stack([without, *np.mean(noisy, axis=(0, 2)) / without])
