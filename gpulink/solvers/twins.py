"""Twins: rows of a sparse matrix that are equal, such as those of one node's leaves.

Real networks have many, and a factorisation needs only one of each class. Twins then tie exactly, too.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from gpulink.device import Array
from gpulink.device.random import random_bits
from gpulink.solvers.sparse import SparseMatrix


class Twins(NamedTuple):
    first: Array  # The first row of each class.
    size: Array  # The number of rows in each class.
    class_of: Array

    @staticmethod
    def by(xp: Any, keys: Array) -> Twins:
        """Put the rows that have equal keys in one class."""
        _, first, class_of, size = xp.unique(keys, return_index=True, return_inverse=True, return_counts=True)
        return Twins(first.astype(np.int32), size, class_of).in_order(xp, xp.argsort(first))

    def in_order(self, xp: Any, order: Array) -> Twins:
        class_of = xp.argsort(order).astype(np.int32).take(self.class_of)
        return Twins(self.first.take(order), self.size.take(order), class_of)

    @staticmethod
    def of(*matrices: SparseMatrix) -> Twins:
        """Find the rows that are equal in each of the matrices."""
        keys = sum(row_hashes(matrix) * np.uint64(2 * place + 1) for place, matrix in enumerate(matrices))
        return Twins.by(matrices[0].device.xp, keys)


def entry_hashes(columns: Array, values: Array | None = None) -> Array:
    hashes = random_bits(np.uint64(0), columns)
    return hashes if values is None else random_bits(hashes, values.view(np.uint64))


def row_hashes(matrix: SparseMatrix) -> Array:
    """Return each row's sum of `entry_hashes`. Two unequal rows share one with a chance of 2⁻⁶⁴."""
    xp, (start, columns, values) = matrix.device.xp, matrix.rows
    before = xp.zeros(columns.size + 1, dtype=np.uint64)
    xp.cumsum(entry_hashes(columns, values), out=before[1:])
    return xp.diff(before.take(start))
