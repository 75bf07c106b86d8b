"""SVD, EASE, LO and SPM with SciPy and NumPy."""

import numpy as np
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg
import scipy.stats

ROWS_AT_ONCE = 256


def adjacency_of(links, n):
    upper = scipy.sparse.csr_array((np.ones(len(links)), links.T), shape=(n, n))
    return upper + upper.T


def svd_rows(adjacency, rank, solver):
    """Return a function that gives some rows of the scores."""
    if solver == "ARPACK":
        values, left = scipy.sparse.linalg.eigsh(adjacency, rank)
        right = np.ascontiguousarray(left.T)
    else:
        left, values, right = scipy.sparse.linalg.svds(adjacency, rank, solver="propack", random_state=0)
    left = left * values
    return lambda rows: left[rows] @ right


def ease_rows(adjacency, l2):
    """The Gram matrix is a sparse product, and is inverted by Cholesky's method in place."""
    gram = (adjacency @ adjacency).toarray()
    gram[np.diag_indices_from(gram)] += l2
    factor = scipy.linalg.lapack.dpotrf(gram.T, overwrite_a=True)[0]
    weights = scipy.linalg.lapack.dpotri(factor, overwrite_c=True)[0].T
    weights += np.tril(weights, -1).T
    weights /= -weights.diagonal()
    np.fill_diagonal(weights, 0)
    scores = adjacency @ weights
    return lambda rows: scores[rows] + scores[:, rows].T


def best_per_node(adjacency, rows_of_scores, k):
    """Return each node's k best targets and their scores, in order."""
    n, targets, scores = adjacency.shape[0], [], []
    for first in range(0, n, ROWS_AT_ONCE):
        rows = slice(first, first + ROWS_AT_ONCE)
        block = rows_of_scores(rows)
        block[adjacency[rows].nonzero()] = -np.inf
        np.fill_diagonal(block[:, rows], -np.inf)
        best = np.argpartition(block, -k, axis=1)[:, -k:]
        best = np.take_along_axis(best, np.argsort(-np.take_along_axis(block, best, 1), axis=1), 1)
        targets.append(best)
        scores.append(np.take_along_axis(block, best, 1))
    return np.concatenate(targets), np.concatenate(scores)


def lo(adjacency, rng, alpha=0.001):
    square = adjacency @ adjacency
    return alpha * adjacency @ np.linalg.solve(alpha * square + np.eye(len(square)), square)


def spm(adjacency, rng, share=0.1, repeats=10):
    links, total = np.argwhere(np.triu(adjacency)), np.zeros_like(adjacency)
    for _ in range(repeats):
        change = adjacency_of(
            rng.permutation(links)[: max(round(share * len(links)), 1)], len(total)
        ).toarray()
        values, vectors = np.linalg.eigh(adjacency - change)
        changed = change @ vectors
        shifts = (vectors * changed).sum(axis=0)
        ends = np.flatnonzero(np.diff(values, prepend=-np.inf, append=np.inf) > 1e-8)
        for same in map(slice, ends[:-1], ends[1:]):
            if same.stop - same.start > 1:
                shifts[same], rotation = np.linalg.eigh(vectors[:, same].T @ changed[:, same])
                vectors[:, same] = vectors[:, same] @ rotation
        total += vectors * (values + shifts) @ vectors.T
    return (total / repeats).round(10)


def mean_auc(networks, scores_of, repeats):
    """Hide a fifth of each network's links, and rank half of those among as many unlinked pairs."""
    rng, aucs = np.random.default_rng(0), []
    for links in networks:
        n = links.max() + 1
        linked = adjacency_of(links, n).toarray() + np.eye(n) > 0
        for _ in range(repeats):
            hidden, seen = np.split(rng.permutation(links), [len(links) // 5])
            tested, drawn = hidden[len(hidden) // 2 :], rng.integers(0, n, (4 * len(hidden) + 20, 2))
            negatives = drawn[~linked[tuple(drawn.T)]][: len(tested)]
            scores = scores_of(adjacency_of(seen, n).toarray(), rng)[tuple(np.r_[tested, negatives].T)]
            above = scipy.stats.rankdata(scores)[: len(tested)].mean() - (len(tested) + 1) / 2
            aucs.append(above / len(negatives))
    return np.mean(aucs)
