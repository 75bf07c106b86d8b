"""The indexes that factorise the adjacency, from their definitions, with dense NumPy."""

import numpy as np


def svd(matrix, rank):
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    kept = values > (values[rank] if rank < len(values) else 0) + 1e-7
    return left[:, kept] * values[kept] @ right[kept]


def ease(matrix, l2, history=None):
    inverse = np.linalg.inv(matrix.T @ matrix + l2 * np.eye(matrix.shape[1]))
    weights = -inverse / inverse.diagonal()
    np.fill_diagonal(weights, 0)
    return (matrix if history is None else history) @ weights


def lo(adjacency, alpha):
    square = adjacency @ adjacency
    return alpha * adjacency @ np.linalg.solve(alpha * square + np.eye(len(square)), square)


def on_two_sides(scores):
    """Spread the scores of an incidence matrix over all nodes."""
    n, m = scores.shape
    return np.block([[np.zeros((n, n)), scores], [scores.T, np.zeros((m, m))]])


def spm(n, links, masks, rank=0):
    """Each mask says which links one repeat sets aside."""
    total = np.zeros((n, n))
    for aside in masks:
        rest, change = np.zeros((2, n, n))
        rest[tuple(links[~aside].T)] = change[tuple(links[aside].T)] = 1
        change += change.T
        values, vectors = np.linalg.eigh(rest + rest.T)
        if rank:
            kept = abs(values) > np.sort(abs(values))[::-1][rank] + 1e-7
            values, vectors = values[kept], vectors[:, kept]
        for same in np.split(np.arange(values.size), np.flatnonzero(np.diff(values) > 1e-8) + 1):
            if same.size > 1:
                space = vectors[:, same]
                vectors[:, same] = space @ np.linalg.eigh(space.T @ change @ space)[1]
        total += vectors * (values + (vectors * (change @ vectors)).sum(axis=0)) @ vectors.T
    return total / len(masks)
