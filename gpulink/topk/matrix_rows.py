"""The candidates of an index whose scores come in dense blocks: the best few of each source's row."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from gpulink.device import Array
from gpulink.device.dense import blas_threads
from gpulink.indexes.ties import band
from gpulink.solvers import TOLERANCE
from gpulink.solvers.blocks import TILE
from gpulink.solvers.score_matrix import ScoreMatrix
from gpulink.topk.candidates import Candidates, Thresholds, rows_of
from gpulink.topk.selection import Allowed, Links

ENTRY_WORK = 3  # The work of computing one entry of a row and comparing it with the others.
COPIES = 6  # The memory for a block and its temporary arrays, in blocks.
LEAST_ROWS = 4 * TILE  # With fewer rows in a block, reading the factors would take most of the time.
GROUPS_PER_PLACE = 8  # A row is cut into this many groups for each place in its list, or more.
LEAST_GROUPS = 128
PROBED_SHARE = 16  # One target in this many is scored first, where norms can then rule out others.


class MatrixRows(Candidates):
    """Yields with their scores only the pairs that can be among the best `limit`."""

    sources_together = TILE

    def __init__(self, allowed: Allowed, matrix: ScoreMatrix, limit: int | None) -> None:
        self.allowed, self._matrix, self._limit, self._xp = allowed, matrix, limit, allowed.device.xp
        self._norms = matrix.norms()

    @cached_property
    def ceilings(self) -> Array | None:
        if self._norms is None:
            return None
        return self._norms * self._norms.max() + self._matrix.resolution

    def work(self, sources: Array) -> Array:
        return self._xp.full(sources.size, ENTRY_WORK * float(self.allowed.n_targets))

    def tiles(self, sources: Array, thresholds: Thresholds) -> Iterator[Links]:
        xp, targets = self._xp, self.allowed.targets
        if targets.size == 0 or sources.size == 0:
            return
        least = xp.full(sources.size, -math.inf) if (given := thresholds(sources)) is None else given
        if self._norms is None:
            yield from self._leading(sources, targets, least, thresholds)
            return
        # A score is at most the product of its ends' norms, so a source needs only the targets of high norm.
        by_norm = targets.take(xp.argsort(-self._norms.take(targets)))
        probed = targets.size // PROBED_SHARE
        if self._limit and probed >= 4 * self._limit and sources.size >= LEAST_ROWS:
            sources, least = self._ascending(sources, least)
            blocks = self._blocks(sources, xp.sort(by_norm[:probed]))
            least = xp.maximum(
                least, xp.concatenate([self._floors(block, error) for _, block, error in blocks])
            )
        least_norm = (least - self._matrix.resolution) / xp.maximum(self._norms.take(sources), 1e-100)
        needed = xp.searchsorted(-self._norms.take(by_norm), -least_norm, side="right")
        # Sources that need about as many targets go together.
        halvings = xp.floor(xp.log2(targets.size / xp.maximum(needed, LEAST_GROUPS).clip(None, targets.size)))
        for level in self.allowed.device.to_host(xp.unique(halvings)).tolist():
            part = xp.flatnonzero(halvings == level)
            if count := int(needed.take(part).max()):
                chosen = xp.sort(by_norm[:count])
                yield from self._leading(sources.take(part), chosen, least.take(part), thresholds)

    def _ascending(self, sources: Array, least: Array) -> tuple[Array, Array]:
        order = self._xp.argsort(sources)
        return sources.take(order), least.take(order)

    def _blocks(self, sources: Array, targets: Array) -> Iterator[tuple[slice, Array, Array]]:
        """Yield the scores of some sources at a time, and a bound on each row's error.

        A pair that is not allowed either way gets -inf.
        """
        xp, device, row_bytes = self._xp, self.allowed.device, 8 * targets.size
        # With an odd number of tiles in a row, the rows of a transposed block spread over the whole cache.
        step = max(device.tuning.solvers.block_bytes // row_bytes // TILE * TILE, LEAST_ROWS) | TILE
        step = max(min(step, device.memory_budget // (COPIES * row_bytes)), 1)
        block_of, share = self._matrix.rough_blocks(targets)
        errors = xp.zeros(sources.size)
        if self._norms is not None:
            errors += share * self._norms.take(targets).max() * self._norms.take(sources)
        column_of = xp.full(self.allowed.batch.n_nodes, -1, dtype=np.int32)
        column_of[targets] = xp.arange(targets.size, dtype=np.int32)
        for first in range(0, sources.size, step):
            part = sources[first : first + step]
            with blas_threads(device, targets.size):
                block, row = block_of(part), xp.arange(part.size)
            known = (rows_of(xp, rows, part) for rows in self.allowed.ruled_out)
            for rows, nodes in [(row, part), *((xp.repeat(row, count), nodes) for nodes, count in known)]:
                found = xp.flatnonzero((column := column_of.take(nodes)) >= 0)
                block[rows.take(found), column.take(found)] = -math.inf
            yield slice(first, first + step), block, errors[first : first + step]

    def _floors(self, block: Array, error: Array) -> Array:
        """Return for each row a score that every listed pair reaches.

        The k-th greatest of the maxima of groups of entries is one, and takes a single quick pass to find.
        """
        xp, (n_rows, width), k = self._xp, block.shape, self._limit or 0
        groups = min(
            max(GROUPS_PER_PLACE * k // (n_rows if self.allowed.one_list else 1), LEAST_GROUPS), width
        )
        maxima = block[:, : width - width % groups].reshape(n_rows, -1, groups).max(axis=1) - error[:, None]
        if self.allowed.one_list:  # The block may hold a pair from both its ends.
            maxima, k = maxima.reshape(1, -1), 2 * k
        if not 0 < k <= maxima.shape[1]:
            return xp.full(n_rows, -math.inf)
        last = self._matrix.rounded(xp.partition(maxima, -k, axis=1)[:, -k].clip(0, None))
        # Pairs that score 0 are not listed, so a row that has too few above 0 needs its negative scores.
        return xp.where(last > 0, band(last, 2 * TOLERANCE)[0], -math.inf) + xp.zeros(n_rows)

    def _leading(
        self, sources: Array, targets: Array, least: Array, thresholds: Thresholds
    ) -> Iterator[Links]:
        xp, resolution = self._xp, self._matrix.resolution
        sources, least = self._ascending(sources, least)
        found: list[Links] = []
        for part, block, error in self._blocks(sources, targets):
            floors = xp.maximum(least[part], self._floors(block, error))
            # Rounding to the block's precision keeps the order of numbers, so it loses no pair.
            lowest = xp.maximum(floors - resolution - error, float(np.finfo(block.dtype).min))
            kept = block >= lowest.astype(block.dtype)[:, None]
            if bool((lowest <= 0).any()):
                kept &= abs(block) > (0.49 * resolution - error).astype(block.dtype)[:, None]
            row, column = xp.divmod(xp.flatnonzero(kept), targets.size)
            a, b = sources[part].take(row), targets.take(column)
            is_exact = block.dtype == np.float64
            scores = self._matrix.rounded(block[row, column]) if is_exact else self._matrix.entries(a, b)
            listed = self.allowed.have_roles(a, b) & (scores != 0)
            found.append(Links(a, b, (scores,)).take(xp.flatnonzero(listed)))
            if part.stop >= sources.size or sum(links.size for links in found) > block.size // COPIES:
                yield Links.join(self.allowed.device, found, 1)
                found = []
                if (raised := thresholds(sources)) is not None:
                    least = xp.maximum(least, raised)
