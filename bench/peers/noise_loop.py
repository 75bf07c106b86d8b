"""A test of robustness as it is usually written: a loop over repeats and levels, on SciPy's sparse arrays."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import minimum_spanning_tree

from bench.peers.scipy_loop import auc, unlinked_pairs

INDEXES = ["CN", "Jaccard", "RA"]
LEVELS = (0.1, 0.2, 0.3, 0.4)


def in_removal_order(links, n_nodes, rng):
    """Shuffled, with a random spanning forest last."""
    links = rng.permutation(links)
    weights = np.arange(len(links), 0, -1.0)
    forest = minimum_spanning_tree(sp.csr_array((weights, links.T), shape=(n_nodes, n_nodes)))
    in_forest = np.zeros(len(links), dtype=bool)
    in_forest[len(links) - forest.data.astype(int)] = True
    return np.concatenate([links[~in_forest], links[in_forest]])


def swapped(training, links, n_nodes, counts, rng):
    """The training links after each of `counts` changes, two to a swap."""
    taken = set((links[:, 0] * n_nodes + links[:, 1]).tolist())
    (low, high), made = training.T.tolist(), 0
    for count in counts:
        while made < count // 2:
            for i, j, turned in rng.integers([len(low), len(low), 2], size=(count // 2 - made, 3)).tolist():
                a, b, c, d = (
                    (low[i], high[i], high[j], low[j]) if turned else (low[i], high[i], low[j], high[j])
                )
                a, d = (a, d) if a < d else (d, a)
                c, b = (c, b) if c < b else (b, c)
                if a != d and b != c and a * n_nodes + d not in taken and c * n_nodes + b not in taken:
                    taken -= {low[i] * n_nodes + high[i], low[j] * n_nodes + high[j]}
                    taken |= {a * n_nodes + d, c * n_nodes + b}
                    low[i], high[i], low[j], high[j], made = a, d, c, b, made + 1
        yield np.array([low, high]).T


def aucs(links, n_nodes, positives, negatives):
    adjacency = sp.csr_array((np.ones(len(links)), links.T), shape=(n_nodes, n_nodes))
    adjacency = adjacency + adjacency.T
    a, b = np.concatenate([positives, negatives[adjacency[tuple(negatives.T)] == 0]]).T
    degree, common = adjacency.sum(axis=1), adjacency[a].multiply(adjacency[b])
    count = common.sum(axis=1)
    scores = count, count / np.maximum(degree[a] + degree[b] - count, 1), common @ (1 / np.maximum(degree, 1))
    return [auc(column, len(positives)) for column in scores]


def robustness(links, n_nodes, repeats, levels=LEVELS):
    """A row per index: its AUC, and its R under missing, spurious and swapped links."""
    rng, n_test, clean, noisy = np.random.default_rng(0), len(links) // 10, [], []
    for _ in range(repeats):
        positives, training = np.split(in_removal_order(links, n_nodes, rng), [n_test])
        test = positives, unlinked_pairs(links, n_nodes, n_test, rng)
        counts = [int(level * len(training)) for level in levels]
        removal = in_removal_order(training, n_nodes, rng)
        added = unlinked_pairs(links, n_nodes, counts[-1], rng)
        graphs = [
            [removal[count:] for count in counts],
            [np.concatenate([training, added[:count]]) for count in counts],
            swapped(training, links, n_nodes, counts, rng),
        ]
        clean.append(aucs(training, n_nodes, *test))
        noisy.append([[aucs(graph, n_nodes, *test) for graph in kind] for kind in graphs])
    without = np.mean(clean, axis=0)
    return np.column_stack([without, *np.mean(noisy, axis=(0, 2)) / without])
