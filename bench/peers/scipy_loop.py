"""An evaluation as it is usually written: a loop over repeats, with SciPy's sparse products."""

import numpy as np
import scipy.sparse as sp
from scipy.stats import rankdata

INDEXES = ["CN", "RA", "L3", "LP"]


def auc(scores, n_positives):
    ranks = rankdata(scores)[:n_positives]
    return (ranks.mean() - (n_positives + 1) / 2) / (len(scores) - n_positives)


def auc_error(n_links, repeats):
    """About the largest standard error of a mean AUC, when each repeat tests a tenth of the links."""
    return 0.35 / np.sqrt(n_links / 10 * repeats)


def unlinked_pairs(links, n_nodes, count, rng):
    linked, found = links[:, 0] * n_nodes + links[:, 1], np.empty(0, dtype=np.int64)
    count = min(count, n_nodes * (n_nodes - 1) // 2 - len(links))
    while len(found) < count:
        a, b = np.sort(rng.integers(n_nodes, size=(2, 2 * count)), axis=0)
        found = np.union1d(found, np.setdiff1d((a * n_nodes + b)[a < b], linked))
    return np.stack(np.divmod(rng.permutation(found)[:count], n_nodes), axis=1)


def one_repeat(links, n_nodes, rng):
    """The AUCs of CN, RA, L3 and A² + 0.02 A³ + 0.0004 A⁴, on Ran's main split."""
    shuffled, n_hidden = rng.permutation(links), len(links) // 5
    n_test, kept = (n_hidden + 1) // 2, shuffled[n_hidden:]
    a, b = np.concatenate([shuffled[:n_test], unlinked_pairs(links, n_nodes, n_test, rng)]).T
    adjacency = sp.csr_array((np.ones(len(kept)), kept.T), shape=(n_nodes, n_nodes))
    adjacency = adjacency + adjacency.T
    inverse = 1 / np.maximum(adjacency.sum(axis=1), 1)
    halved = adjacency @ sp.diags_array(np.sqrt(inverse))
    a2 = adjacency @ adjacency
    a3 = a2 @ adjacency
    scores = [
        a2[a, b],
        (adjacency @ sp.diags_array(inverse) @ adjacency)[a, b],
        (halved @ adjacency @ halved.T)[a, b],
        a2[a, b] + 0.02 * a3[a, b] + 0.0004 * (a3 @ adjacency)[a, b],
    ]
    return [auc(column, n_test) for column in scores]


def mean_aucs(networks, repeats):
    """Over the repeats of all the networks, each an (m, 2) array of links a < b."""
    rng = np.random.default_rng(0)
    runs = [one_repeat(links, links.max() + 1, rng) for links in networks for _ in range(repeats)]
    return np.mean(runs, axis=0)
