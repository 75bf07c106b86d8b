"""Benchmarks' protocols and metrics of scores, in NumPy and SciPy. Each builds its own matrices."""

from itertools import pairwise

import numpy as np
import scipy.sparse

ROWS_AT_ONCE, PAIRS_AT_ONCE = 1024, 20_000


def _adjacency(links, n_nodes):
    a, b = np.concatenate([links, links[:, ::-1]]).T
    return scipy.sparse.csr_array((np.ones(len(a)), (a, b)), shape=(n_nodes, n_nodes))


def _with_inverse_degrees(links, n_nodes):
    rows = _adjacency(links, n_nodes)
    scaled = rows.copy()
    scaled.data /= np.diff(rows.indptr)[rows.indices]
    return rows, scaled


def mrr_in_lists(train, test, lists, n_nodes):
    """RA by products of rows, as benchmarks' heuristics compute it, and OGB's MRR."""
    rows, scaled = _with_inverse_degrees(train, n_nodes)
    pairs = np.concatenate([test[:, None], lists], axis=1).reshape(-1, 2)
    parts = np.array_split(pairs, -(-len(pairs) // PAIRS_AT_ONCE))
    scores = np.concatenate([rows[part[:, 0]].multiply(scaled[part[:, 1]]).sum(axis=1) for part in parts])
    scores = scores.astype(np.float32).reshape(len(test), -1)
    above, tied_or_above = (
        beats(scores[:, 1:], scores[:, :1]).sum(1) for beats in (np.greater, np.greater_equal)
    )
    return np.mean(1 / (1 + (above + tied_or_above) / 2))


def recall_and_ndcg_per_node(train, test, n_nodes, k):
    """RA by sparse products, and each row's best k by a partition. Ties fall as they may."""
    rows, scaled = _with_inverse_degrees(train, n_nodes)
    hidden, known = _adjacency(test, n_nodes), rows + scipy.sparse.eye_array(n_nodes, format="csr")
    n_hidden = np.diff(hidden.indptr)
    sources = np.flatnonzero(n_hidden)
    best = np.repeat(sources[:, None], k, axis=1)
    for first in range(0, len(sources), ROWS_AT_ONCE):
        block = sources[first : first + ROWS_AT_ONCE]
        scores = scaled[block] @ rows - 1e9 * known[block]
        for row, (begin, end) in enumerate(pairwise(scores.indptr.tolist()), start=first):
            own = scores.data[begin:end]
            top = own.argpartition(-k)[-k:] if len(own) > k else np.arange(len(own))
            best[row, : len(top)] = scores.indices[begin + top[own[top].argsort()[::-1]]]
    found = hidden[np.repeat(sources, k), best.ravel()].reshape(-1, k)
    gain, n_hidden = 1 / np.log2(np.arange(2, k + 2)), n_hidden[sources]
    ideal = gain.cumsum()[np.minimum(n_hidden, k) - 1]
    return [np.mean(found.sum(axis=1) / n_hidden), np.mean(found @ gain / ideal)]


def metrics_of_scores(scores, labels, k):
    """NDCG, MCC, AUC-precision and recall@k from one sort of the scores alone. It supposes no ties."""
    ranks = len(scores) - np.searchsorted(np.sort(scores), np.sort(scores[labels]))[::-1]
    n1, n2 = len(ranks), len(scores) - len(ranks)
    first = np.arange(1, n1 + 1)
    found = np.searchsorted(ranks, first, side="right")
    ndcg = (1 / np.log2(1 + ranks)).sum() / (1 / np.log2(1 + first)).sum()
    return [ndcg, found[-1] / n1 - (n1 - found[-1]) / n2, np.mean(found / first), np.mean(ranks <= k)]


def metrics_by_scikit_learn(scores, labels, k):
    """The same four metrics. scikit-learn's NDCG is told that there are no ties, which is quicker."""
    from sklearn.metrics import matthews_corrcoef, ndcg_score

    n1 = labels.sum()
    best = np.argpartition(-scores, max(n1, k))[: max(n1, k)]
    best = best[np.argsort(-scores[best])]
    found = labels[best].cumsum()
    return [
        ndcg_score(labels[None], scores[None], ignore_ties=True),
        matthews_corrcoef(labels, scores >= scores[best[n1 - 1]]),
        np.mean(found[:n1] / np.arange(1, n1 + 1)),
        found[k - 1] / n1,
    ]
