"""Zhang's 22 indexes of given unlinked pairs in NumPy and SciPy, with the work shared between indexes.

The local indexes and the walks read only the pairs' rows. Each global index is written in terms of the
inverse of a symmetric positive definite matrix, which a Cholesky factor gives in a third of a general
inverse's work.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.linalg import lapack
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import eigsh

from bench.peers.pair_scores import degree_formulas, node_factors
from bench.peers.rows import cheaper_end_first, looked_up

INDEXES = [
    *("CN", "Jaccard", "RA", "AA", "Salton", "SI", "HDI", "HPI", "LHN-I", "PA", "LP3"),
    *("Katz-full", "LNBCN", "LNBRA", "LHN-II", "ACT", "CosPlus", "RWR", "LRW", "SRW", "MFI", "TSCN"),
]
# These are gpulink's default parameters.
LP3_EPSILON, KATZ_BETA, LHN_PHI, RESTART = 1e-4, 0.01, 0.1, 0.15

Columns = dict[str, np.ndarray]


class Shared(NamedTuple):
    """The forms of the graph that both the local and the global indexes read."""

    adjacency: sp.csr_array
    dense: np.ndarray
    square: np.ndarray  # A², dense
    degree: np.ndarray


def scores(adjacency: sp.csr_array, pairs: np.ndarray) -> Columns:
    """Return each index's scores, up to a positive factor that is the same for all pairs."""
    degree = np.diff(adjacency.indptr).astype(float)
    a, b = cheaper_end_first(pairs, degree)
    dense = adjacency.astype(np.float32).toarray()  # single precision holds these counts exactly
    shared = Shared(adjacency, dense, dense @ dense.T, degree)
    return _local(shared, a, b) | _global(shared, a, b)


def _local(shared: Shared, a: np.ndarray, b: np.ndarray) -> Columns:
    adjacency, dense, square, k = shared
    n_nodes, ones, near, factors = len(k), np.ones(len(k)), adjacency[a], node_factors(k)
    triangles = looked_up(adjacency, square, np.arange(n_nodes)) @ ones / 2
    odds = n_nodes * (n_nodes - 1) / k.sum() - 1
    role = np.log(odds or 1) + np.log((triangles + 1) / (k * (k - 1) / 2 - triangles + 1))
    of_node = factors | {"CN": ones, "LNBCN": role, "LNBRA": role * factors["RA"]}
    sums = looked_up(near, dense, b) @ np.column_stack(list(of_node.values()))
    found = dict(zip(of_node, sums.T, strict=True))
    # A walk of three steps gives both ends the same flow: the sum of 1/(k_u k_v) over the paths a-u-v-b.
    two_steps = (adjacency * factors["RA"] @ adjacency).toarray()
    three_steps = looked_up(near, two_steps, b) @ factors["RA"]
    return {
        **found,
        **degree_formulas(np, found["CN"], k[a], k[b]),
        "PA": k[a] * k[b],
        "LP3": found["CN"] + LP3_EPSILON * (looked_up(near, square, b) @ ones),
        "LRW": three_steps,
        "SRW": found["RA"] + three_steps,
    }


def _global(shared: Shared, a: np.ndarray, b: np.ndarray) -> Columns:
    adjacency, dense, square, k = shared
    largest = eigsh(adjacency, 1, which="LA", v0=k + 1, return_eigenvectors=False)[0]
    component = connected_components(adjacency, directed=False)[1]
    joined, share = component[a] == component[b], 1 / np.bincount(component)[component]
    at_least_one, upper = np.maximum(k, 1), (np.minimum(a, b), np.maximum(a, b))

    def inverse(diagonal: np.ndarray | float, factor: float, matrix: np.ndarray) -> np.ndarray:
        """Return the upper triangle of the inverse of diag(diagonal) - factor * matrix, made in place."""
        system = np.multiply(matrix, -factor, dtype=float)
        system[np.diag_indices(len(k))] += diagonal
        cholesky, status = lapack.dpotrf(system.T, overwrite_a=True, clean=False)
        assert status == 0, "The matrix is not positive definite."
        return lapack.dpotri(cholesky, overwrite_c=True)[0]

    # ACT and CosPlus share the pseudo-inverse of the Laplacian.
    shifted = inverse(k, 1, dense - (component[:, None] == component) * share)
    own, between = shifted.diagonal() - share, shifted[upper] - share[a]
    return {
        "Katz-full": inverse(1, min(KATZ_BETA, 0.5 / largest), dense)[upper],
        "LHN-II": inverse(1, LHN_PHI / largest, dense)[upper] / (at_least_one[a] * at_least_one[b]),
        "ACT": joined / np.where(joined, own[a] + own[b] - 2 * between, 1),
        "CosPlus": joined * between / np.sqrt(np.where(joined, own[a] * own[b], 1)),
        "RWR": inverse(at_least_one, 1 - RESTART, dense)[upper] * (k[a] + k[b]),
        "MFI": inverse(k + 1, 1, dense)[upper],
        "TSCN": inverse(1, 0.5 / largest**2, square)[upper],
    }
