"""The scores of all pairs of one graph, kept as factors that give single entries and whole blocks."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpulink.device import Array, Device
from gpulink.device.dense import blas_threads
from gpulink.solvers import without_tiny
from gpulink.solvers.sparse import SparseMatrix

# Eigenvectors have an absolute error, so scores made of them are rounded to multiples of this share of the
# matrix's largest entry. Otherwise the error would rank the pairs that truly tie, as those that score 0 do.
RESOLUTION = 2.0**-32
# Plain sums round differently from device to device, so scores up to 1 are rounded to multiples of this.
FINE_RESOLUTION = 2.0**-40
BLOCK_SPEEDUP = 16  # An entry of a block takes about this many times less than an entry by itself.


class Factors(ABC):
    """A matrix. Rows and columns are int32 arrays, and in a block they are ascending and distinct."""

    nbytes: int

    @abstractmethod
    def entries(self, rows: Array, columns: Array) -> Array: ...

    @abstractmethod
    def block(self, rows: Array, columns: Array) -> Array:
        """Return a new array of the entries at all these rows and columns."""

    def norms(self) -> tuple[Array, Array] | None:
        """Return numbers for the rows and the columns whose products bound the entries, if any are known."""
        return None


def on_grid(device: Device, scores: Array, resolution: float) -> Array:
    return device.xp.rint(scores / resolution) * resolution + 0.0


def some_of(array: Array, chosen: Array, axis: int = 0) -> Array:
    """Take ascending, distinct rows or columns, with no copy if they are all."""
    return array if chosen.size == array.shape[axis] else array.take(chosen, axis=axis)


class LowRank(Factors):
    """left·rightᵀ."""

    def __init__(self, device: Device, left: Array, right: Array) -> None:
        self._device, self.left, self.right = device, device.asarray(left), device.asarray(right)
        self.nbytes = left.nbytes + right.nbytes

    def entries(self, rows: Array, columns: Array) -> Array:
        xp = self._device.xp
        step = self._device.tuning.solvers.block_bytes // (64 * self.left.shape[1] + 8) + 1
        entries = xp.empty(rows.size)
        for first in range(0, rows.size, step):
            part = slice(first, first + step)
            left, right = self.left.take(rows[part], axis=0), self.right.take(columns[part], axis=0)
            entries[part] = xp.einsum("ij,ij->i", left, right)
        return entries

    def block(self, rows: Array, columns: Array) -> Array:
        with blas_threads(self._device, columns.size):
            return some_of(self.left, rows) @ some_of(self.right, columns).T

    @cached_property
    def single_precision(self) -> list[Array]:
        """Negligible entries become 0, because products that underflow are slow."""
        return [(part * (abs(part) > 1e-18)).astype(np.float32) for part in (self.left, self.right)]

    def norms(self) -> tuple[Array, Array]:
        # Each column's weight is split evenly between the factors, which makes the bounds tightest.
        xp = self._device.xp
        left, right = self.left**2, self.right**2
        balance = xp.sqrt(left.sum(axis=0) / right.sum(axis=0)).clip(1e-100, None)
        return xp.sqrt(left @ (1 / balance)), xp.sqrt(right @ balance)


class Dense(Factors):
    def __init__(self, matrix: Array) -> None:
        self._matrix, self.nbytes = matrix, matrix.nbytes

    def entries(self, rows: Array, columns: Array) -> Array:
        return self._matrix.reshape(-1).take(rows.astype(np.int64) * self._matrix.shape[1] + columns)

    def block(self, rows: Array, columns: Array) -> Array:
        return some_of(self._matrix.take(rows, axis=0), columns, axis=1)


@dataclass(frozen=True, eq=False)
class ScoreMatrix:
    """The entry (a, b) is that of `factors`, plus that of `on_links`, which has entries only for links."""

    device: Device
    factors: Factors
    # If above 0, the rows are the first side, the columns the second, and a pair within one side scores 0.
    first_side: int = 0
    on_links: SparseMatrix | None = None
    adds_transpose: bool = False
    resolution: float = 0  # If above 0, scores are rounded to its multiples.

    @property
    def nbytes(self) -> int:
        return self.factors.nbytes

    def entries(self, a: Array, b: Array) -> Array:
        """Return the scores of any pairs, linked or not."""
        xp, side = self.device.xp, self.first_side
        if side:
            scores, across = xp.zeros(a.size), xp.flatnonzero((a < side) != (b < side))
            scores[across] = self._entries(
                xp.minimum(a, b).take(across), xp.maximum(a, b).take(across) - side
            )
        else:
            scores = self._entries(a, b)
            if self.adds_transpose:
                scores += self._entries(b, a)
        return self.rounded(scores)

    def unlinked_block(self, sources: Array, targets: Array) -> Array:
        """Return the scores of all pairs of ascending nodes, before `rounded`. Those of links are not valid.

        On two sides, the sources must lie on one and the targets on the other.
        """
        if side := self.first_side:
            if int(sources[0]) < side:
                return self.factors.block(sources, targets - side)
            return self.factors.block(targets, sources - side).T
        block = self.factors.block(sources, targets)
        if self.adds_transpose:
            block += self.factors.block(targets, sources).T
        return block

    def rough_blocks(self, targets: Array) -> tuple[Callable[[Array], Array], float]:
        """Return a quick form of `unlinked_block`, and its error relative to the product of two `norms`."""
        factors, side = self.factors, self.first_side
        # Any other resolution comes from weights, whose scale may not suit single precision.
        if not isinstance(factors, LowRank) or self.resolution not in (RESOLUTION, FINE_RESOLUTION):
            return lambda sources: self.unlinked_block(sources, targets), 0.0
        sides = [(factors.single_precision[0], 0), (factors.single_precision[1], side)]
        (left, first_source), (right, first_target) = sides[::-1] if int(targets[0]) < side else sides
        right = right.take(targets - first_target, axis=0)
        error = (left.shape[1] + 4) * 2.0**-24
        return lambda sources: left.take(sources - first_source, axis=0) @ right.T, error

    def rounded(self, scores: Array) -> Array:
        if not self.resolution:
            return without_tiny(scores) + 0.0  # Adding 0 turns -0 into 0.
        return on_grid(self.device, scores, self.resolution)

    def norms(self) -> Array | None:
        """Return a number for each node, such that no pair's score exceeds the product of its ends'."""
        if (norms := self.factors.norms()) is None:
            return None
        xp = self.device.xp
        return (xp.concatenate(norms) if self.first_side else xp.maximum(*norms)) * (1 + 1e-9)

    def _entries(self, rows: Array, columns: Array) -> Array:
        entries = self._by_blocks(rows, columns)
        if entries is None:
            entries = self.factors.entries(rows, columns)
        return entries if self.on_links is None else entries + self.on_links.entries(rows, columns)

    def _by_blocks(self, rows: Array, columns: Array) -> Array | None:
        """Take the entries from one block, if they fill enough of it, as a stream of all pairs does."""
        xp = self.device.xp
        if rows.size == 0 or isinstance(self.factors, Dense):
            return None
        (top, height), (left, width) = (
            (int(at.min()), int(at.max() - at.min()) + 1) for at in (rows, columns)
        )
        if height * width > BLOCK_SPEEDUP * rows.size:
            return None
        spans = (
            xp.arange(first, first + size, dtype=np.int32) for first, size in ((top, height), (left, width))
        )
        return self.factors.block(*spans)[rows - top, columns - left]


def resolution_for(matrix: SparseMatrix) -> float:
    values = matrix.rows.values
    return RESOLUTION * (1.0 if values is None else 2.0 ** np.ceil(np.log2(float(abs(values).max()))))
