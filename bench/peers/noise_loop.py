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


def swaps(training, links, n_nodes, count, rng):
    """The training links with those swapped first, and the links that replace those."""
    taken = set((links[:, 0] * n_nodes + links[:, 1]).tolist())
    left, gone, new = training, [], []
    while len(new) < count:
        left = rng.permuted(rng.permutation(left), axis=1)
        swapped = np.zeros(len(left), dtype=bool)
        for place, (a, b, c, d) in enumerate(left[: len(left) // 2 * 2].reshape(-1, 4).tolist()):
            one, other = min(a, d) * n_nodes + max(a, d), min(b, c) * n_nodes + max(b, c)
            if a != d and b != c and one not in taken and other not in taken:
                taken.update((one, other))
                new += one, other
                swapped[2 * place : 2 * place + 2] = True
                if len(new) >= count:
                    break
        gone.append(left[swapped])
        left = left[~swapped]
    return np.concatenate([*gone, left]), np.stack(np.divmod(new, n_nodes), axis=1)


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
        old, new = swaps(training, links, n_nodes, counts[-1], rng)
        graphs = [
            [removal[count:] for count in counts],
            [np.concatenate([training, added[:count]]) for count in counts],
            [np.concatenate([old[count // 2 * 2 :], new[: count // 2 * 2]]) for count in counts],
        ]
        clean.append(aucs(training, n_nodes, *test))
        noisy.append([[aucs(graph, n_nodes, *test) for graph in kind] for kind in graphs])
    without = np.mean(clean, axis=0)
    return np.column_stack([without, *np.mean(noisy, axis=(0, 2)) / without])
