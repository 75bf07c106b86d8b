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
