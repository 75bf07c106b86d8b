"""The features of one graph's nodes."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gpulink.caching import Caching, cached
from gpulink.text import counted, printable

MOST_NAMES_SHOWN = 6


def standardised(numbers: np.ndarray) -> np.ndarray:
    """Return a copy in which each column has a mean of 0 and a variance of 1, and each gap is 0."""
    gaps = np.isnan(numbers)
    values, counts = np.where(gaps, 0, numbers), np.maximum(len(numbers) - gaps.sum(axis=0), 1)
    largest = np.maximum(values.max(axis=0, initial=0), -values.min(axis=0, initial=0))
    values /= np.where(largest > 0, largest, 1)  # Now no square overflows, and a constant column is exact.
    values -= (values.sum(axis=0, dtype=np.float64) / counts).astype(values.dtype)
    values[gaps] = 0
    spread = np.sqrt(np.einsum("ij,ij->j", values, values, dtype=np.float64) / counts)
    values /= np.where(spread > 0, spread, 1).astype(values.dtype)
    return values


class NodeFeatures(Caching):
    """Columns of numbers and of labels, on the host, with a row for each node in node order.

    A graph's `Member` refers to this object. So all the folds, splits and repeats of a graph share one copy,
    and share whatever is cached on it.

    numbers: a matrix of floats, with NaN for a gap. `number_names` names its columns.
    labels: for each other column, a SciPy CSR array with a column per label. A user's sparse matrix is one.
    """

    def __init__(self, number_names: Sequence[str], numbers: np.ndarray, labels: Mapping[str, Any]) -> None:
        super().__init__()
        self.number_names, self.numbers, self.labels = list(number_names), numbers, dict(labels)

    def __len__(self) -> int:
        return len(self.numbers)

    def __reduce__(self) -> tuple[Any, ...]:
        return NodeFeatures, (self.number_names, self.numbers, self.labels)

    @property
    def names(self) -> list[str]:
        return [*self.labels, *self.number_names]

    @property
    @cached
    def known(self) -> np.ndarray:
        """A mask of the nodes that have any feature."""
        known = np.asarray(~np.isnan(self.numbers).all(axis=1))
        for matrix in self.labels.values():
            known |= np.diff(matrix.indptr) > 0
        return known

    def matrix(self) -> Any:
        """Return all the features as a new matrix of float64, which is sparse if there are labels."""
        from scipy.sparse import csr_array, hstack

        if not self.labels:
            return np.nan_to_num(self.numbers.astype(np.float64), copy=False)
        # Labels are 0 or 1, so numbers in their own units would drown them.
        numbers = csr_array(standardised(self.numbers.astype(np.float64)))
        return csr_array(hstack([*self.labels.values(), numbers], format="csr"), copy=True)

    def take(self, nodes: np.ndarray) -> NodeFeatures:
        labels = {name: matrix[nodes] for name, matrix in self.labels.items()}
        return NodeFeatures(self.number_names, self.numbers[nodes], labels)

    def placed(self, new_ids: np.ndarray, n_nodes: int) -> NodeFeatures:
        """Return the features of a larger graph, in which each node has its new id. The others have none."""
        from scipy.sparse import csr_array, vstack

        rows = np.full(n_nodes, len(self))
        rows[new_ids] = np.arange(len(self))
        numbers = np.pad(self.numbers, ((0, 1), (0, 0)), constant_values=np.nan)
        labels = {
            name: vstack([matrix, csr_array((1, matrix.shape[1]), dtype=matrix.dtype)], format="csr")
            for name, matrix in self.labels.items()
        }
        return NodeFeatures(self.number_names, numbers, labels).take(rows)

    def plain(self) -> dict[str, Any]:
        """Return the features as NumPy arrays and plain values, for `from_plain`."""
        labels = {name: (one.data, one.indices, one.indptr, one.shape) for name, one in self.labels.items()}
        return {"number_names": self.number_names, "numbers": self.numbers, "labels": labels}

    @classmethod
    def from_plain(cls, state: dict[str, Any]) -> NodeFeatures:
        from scipy.sparse import csr_array

        labels = {name: csr_array(parts[:3], shape=parts[3]) for name, parts in state["labels"].items()}
        return cls(state["number_names"], state["numbers"], labels)

    def digest(self) -> bytes:
        digest = hashlib.blake2b(ascii(self.names).encode(), digest_size=16)
        digest.update(np.ascontiguousarray(self.numbers).reshape(-1).data)
        for matrix in self.labels.values():
            for array in (matrix.data, matrix.indices, matrix.indptr):
                digest.update(array.astype(np.float64))
        return digest.digest()

    def describe(self) -> str:
        names = self.names
        shown = ", ".join(f"{name:.40}" for name in names[:MOST_NAMES_SHOWN])
        more = ", ..." if len(names) > MOST_NAMES_SHOWN else ""
        nodes = counted(int(self.known.sum()), "node")
        return printable(f"{counted(len(names), 'column')} ({shown}{more}) for {nodes}")
