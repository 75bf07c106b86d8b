"""The candidates of a score that is a number of the source times a number of the target."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from gpulink.device import Array
from gpulink.device.segments import ranges, run_starts
from gpulink.indexes.ties import TOLERANCE, band
from gpulink.topk.candidates import PAIR_WORK, Candidates, Thresholds, slices_up_to
from gpulink.topk.selection import Allowed, Links


class ByProduct(Candidates):
    """Every source ranks the targets alike, so each takes only the first few. No number may be negative.

    `limit` is the length of a list. `ties_by_order` says that no other key breaks this score's ties.
    """

    ceilings_bound_targets = False

    def __init__(
        self, allowed: Allowed, ends: tuple[Array, Array], limit: int | None, ties_by_order: bool
    ) -> None:
        xp, (self._of_source, of_target) = allowed.device.xp, ends
        self.allowed = allowed
        targets = allowed.targets[of_target.take(allowed.targets) > 0]
        targets = targets.take(xp.argsort(-of_target.take(targets), kind="stable"))
        self._values = values = of_target.take(targets)
        # A run holds the targets whose scores may tie. A list may need all of the last run it reaches.
        starts_run = xp.zeros(targets.size, dtype=np.bool_)
        starts_run[1:] = values[1:] < band(values[:-1], 2 * TOLERANCE)[0]
        run = xp.cumsum(starts_run)
        start = run_starts(xp, run)
        first, stop = start.take(run), start.take(run + 1)
        self._targets = targets.take(xp.argsort(run << 32 | targets))
        self._run_values = values.take(first)
        # But if all of a run is sure to tie, node order decides, and the list needs nothing beyond its place.
        all_tie = values.take(stop - 1) >= band(self._run_values, TOLERANCE / 2)[0]
        stop = xp.where(all_tie & ties_by_order, xp.arange(1, targets.size + 1), stop)
        # So many targets fill a list even if the source, its links and its exclusions are among them.
        needed = sum(xp.diff(rows.start).astype(np.int64) for rows in allowed.ruled_out) + 1
        needed = xp.minimum(needed + min(limit or targets.size, targets.size), targets.size)
        self._taken = xp.concatenate([xp.zeros(1, dtype=np.int64), stop]).take(needed) * (self._of_source > 0)

    @cached_property
    def ceilings(self) -> Array:
        return self._of_source * (self._values[0] if self._values.size else 0.0)

    def work(self, sources: Array) -> Array:
        return float(PAIR_WORK) * (self._taken.take(sources) + 1)

    def tiles(self, sources: Array, thresholds: Thresholds) -> Iterator[Links]:
        xp = self.allowed.device.xp
        for part in slices_up_to(xp, self._taken.take(sources), self.pairs_per_tile):
            block = sources[part]
            taken = self._taken.take(block)
            if (least := thresholds(block)) is not None:
                own = self._of_source.take(block)
                with np.errstate(over="ignore"):
                    least_value = band(least.clip(0, None), TOLERANCE)[0] / xp.where(own > 0, own, 1.0)
                taken = xp.minimum(taken, xp.searchsorted(-self._run_values, -least_value, side="right"))
            b = self._targets.take(ranges(xp, xp.zeros_like(taken), taken))
            yield self._allowed_tile(xp.repeat(block, taken), b)
