"""Sorts many lists of scores into groups of ties in one launch, and places other scores among them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np

from gpulink.device import Array, Device
from gpulink.device.base import CACHE_LINE
from gpulink.device.kernel import round_up
from gpulink.device.segments import Pieces, lanes_for
from gpulink.indexes.ties import TOLERANCE
from gpulink.topk.score_counts import ScoreCounts

# The pieces of a segment get counts of their own from this many scores each for every count.
OWN_COUNTS_FROM = 2
LOWEST_COUNTS = 2048  # Otherwise each piece keeps this many, of the lowest groups, on-chip.
# Guides (kernels/evaluation/group_guide.cuh) pay from this many placed scores, and that many more for each
# score in the groups.
LEAST_GUIDED, GUIDED_FROM = 8192, 4
GUIDE_PADDING = 8


class TieGroups:
    """The tie groups of each segment of each row of `scores`, best first.

    `start` (on the host) cuts every row alike, and `tolerance` is one number or one per row. `high`, `low`
    and `through` (how many scores are in this group or a better one) have a row for each row of scores, in
    which segment s has its groups from `group_start[s]`; `n_groups[row, s]` of them are valid.
    """

    def __init__(self, device: Device, scores: Array, start: np.ndarray, tolerance: Any = TOLERANCE) -> None:
        xp = device.xp
        scores = _as_rows(device, scores)
        self.device = device
        self.n_rows, self.n_segments, self.width = len(scores), len(start) - 1, int(start[-1] - start[0])
        self.lanes, self.pieces = lanes_for(device, start), Pieces(device, start, self.n_rows)
        self.tolerance = device.asarray(np.full(self.n_rows, tolerance, dtype=np.float64))
        self._start, self._n_placed = start - start[0], 0
        self.group_start = device.asarray(self._start, np.int64)
        self.high = xp.empty((self.n_rows, self.width), dtype=np.float64)
        self.low = xp.empty_like(self.high)
        self.through = xp.empty(self.high.shape, dtype=np.int64)
        self.n_groups = xp.zeros((self.n_rows, self.n_segments), dtype=np.int64)
        self.above_zero = xp.zeros_like(self.n_groups)
        segments = self._segments(scores, start)
        work = self._sorted(segments) if self.pieces.are_cut else xp.empty(2 * self.high.size, np.float64)
        self.pieces.count_and_launch(
            "tie_groups",
            **segments,
            **self._fields("tolerance", "high", "low", "n_groups", "through", "above_zero"),
            work=work,
        )

    def _sorted(self, segments: dict[str, Any]) -> Array:
        """Sort each piece of the segments, and merge runs of 1, 2, 4 and more pieces."""
        earlier, result = (self.device.xp.empty_like(self.high) for _ in range(2))
        for run in (0, *(1 << step for step in range((self.pieces.per_segment - 1).bit_length()))):
            earlier, result = result, earlier
            self.pieces.launch("sort_pieces", **segments, run_pieces=run, earlier=earlier, sorted=result)
        return result

    def new_counts(self) -> tuple[Array, Array]:
        """Return the zeroed `counts` and `above_zero` that `add_counts` adds to."""
        xp = self.device.xp
        return xp.zeros((*self.high.shape, 2), dtype=np.int64), xp.zeros_like(self.n_groups)

    def add_counts(
        self,
        scores: Array,
        start: np.ndarray,
        counts: Array,
        above_zero: Array,
        multiplicity: Array | None = None,
    ) -> None:
        """Count other scores against the groups, each once or as often as its `multiplicity` says.

        `counts[..., 0]` gains those that lie between a group and the next better one, `counts[..., 1]` those
        that tie with the group, and `above_zero` those that are positive.
        """
        xp, scores = self.device.xp, _as_rows(self.device, scores)
        in_use = np.flatnonzero(np.diff(start))
        if in_use.size == 0:
            return
        groups = slice(int(self._start[in_use[0]]), int(self._start[in_use[-1] + 1]))
        n_scores, n_counted = start[-1] - start[0], groups.stop - groups.start
        self._n_placed += n_scores
        pays = multiplicity is None and self._n_placed >= LEAST_GUIDED + GUIDED_FROM * n_counted
        given: dict[str, Any] = {"guides": self._guides if pays else None, "multiplicity": multiplicity}
        pieces = Pieces(self.device, start, self.n_rows, finer=True)
        if not pieces.are_cut or n_scores < OWN_COUNTS_FROM * pieces.per_segment * 2 * n_counted:
            pieces = Pieces(self.device, start, self.n_rows)
            given["lowest_counts"] = LOWEST_COUNTS if pieces.are_cut else 0
            return self._place(pieces, scores, start, counts=counts, above_zero=above_zero, **given)
        shapes = counts[:, groups].shape, above_zero.shape
        parts = [xp.zeros((pieces.per_segment, *shape), dtype=np.int64) for shape in shapes]
        span = {"first_counted": groups.start, "n_counted": n_counted}
        self._place(pieces, scores, start, counts=parts[0], above_zero=parts[1], **span, **given)
        counts[:, groups] += parts[0].sum(axis=0)
        above_zero += parts[1].sum(axis=0)

    def kernel_counts(self, segment: int, most_scores: int) -> ScoreCounts | None:
        """Return counts by the first row's groups for about so many scores, or None if they do not pay."""
        device = self.device
        if not device.tuning.general.counts_in_search:
            return None
        first, n_groups = int(self._start[segment]), int(self.n_groups[0, segment])
        stride = round_up(2 * n_groups + 1, CACHE_LINE // 8)
        n_teams = min(device.threads, most_scores // stride, device.memory_budget // (4 * 8 * stride))
        # The guides cannot tell whether an infinite score ties with a group.
        if n_teams == 0 or n_groups == 0 or float(self.high[0, first]) == np.inf:
            return None
        offset = 2 * first + GUIDE_PADDING * segment
        guides = SimpleNamespace(**{name: table[offset:] for name, table in vars(self._guides).items()})
        counts = device.xp.zeros((n_teams, stride), dtype=np.int64)
        return ScoreCounts(guides, n_groups, int(self._start[segment + 1]) - first, counts, stride, n_teams)

    def add_kernel_counts(self, segment: int, found: ScoreCounts, counts: Array, above_zero: Array) -> int:
        """Add what a kernel has `found`, as `add_counts` would. Return the number of scores, all above 0."""
        first, by_place = int(self._start[segment]), found.counts.sum(axis=0)
        counts[0, first : first + found.n_groups] += by_place[: 2 * found.n_groups].reshape(-1, 2)
        total = int(by_place.sum())
        above_zero[0, segment] += total
        return total

    def count(self, scores: Array, start: np.ndarray) -> tuple[Array, Array]:
        """Return how many of these other scores lie just above each group, and how many tie with it."""
        counts, above_zero = self.new_counts()
        self.add_counts(scores, start, counts, above_zero)
        return counts[..., 0], counts[..., 1]

    def places(self, scores: Array, start: np.ndarray) -> Array:
        """Return 2 g + 1 for each score that ties with group g, and 2 g for one just above that group."""
        rows = _as_rows(self.device, scores)
        places = self.device.xp.zeros(rows.shape, dtype=np.int64)
        self._place(Pieces(self.device, start, self.n_rows), rows, start, places=places)
        return places.reshape(scores.shape)

    def _place(self, pieces: Pieces, scores: Array, start: np.ndarray, **given: Any) -> None:
        unused = dict.fromkeys(("guides", "multiplicity", "counts", "above_zero", "places"))
        pieces.launch(
            "place_in_groups",
            **self._segments(scores, start),
            **self._fields("tolerance", "high", "low", "n_groups", "n_rows", "width", "group_start"),
            **{**unused, "first_counted": 0, "n_counted": self.width, "lowest_counts": 0, **given},
        )

    @cached_property
    def _guides(self) -> SimpleNamespace:
        xp, size = self.device.xp, 2 * self.high.size + GUIDE_PADDING * self.n_groups.size
        guides = SimpleNamespace(
            edges=xp.empty(size, dtype=np.float64), first_edge=xp.empty(size, dtype=np.int32)
        )
        fields = self._fields("high", "low", "width", "group_start", "n_groups", "n_segments", "tolerance")
        self.pieces.count_and_launch("group_guides", guides=guides, **fields)
        return guides

    def _fields(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names}

    def _segments(self, scores: Array, start: np.ndarray) -> dict[str, Any]:
        if len(scores) != self.n_rows or len(start) != self.n_segments + 1 or start[-1] > scores.shape[1]:
            raise ValueError("the scores and their segments do not match these groups")
        return {
            "scores": scores,
            "row_length": scores.shape[1],
            "start": self.device.asarray(start, np.int64),
            "n_segments": self.n_segments,
        }


class SubRanking:
    """Combines the keys of a sub-ranking such as "CN>L3" into one exact score.

    Any pair compares with a reference pair by this score as it does by the first key, then by the second, and
    so on. Each key is replaced by its place among the reference's tie groups, so the tie rule holds for every
    key.
    """

    def __init__(
        self, device: Device, reference: Sequence[Array], start: np.ndarray, tolerances: Sequence[float]
    ) -> None:
        self._n_places = 2.0 * int(np.diff(start).max()) + 1
        self._steps: list[tuple[TieGroups, TieGroups]] = []
        joint, tolerance = reference[0], tolerances[0]
        for key, key_tolerance in zip(reference[1:], tolerances[1:], strict=True):
            step = TieGroups(device, joint, start, tolerance), TieGroups(device, key, start, key_tolerance)
            self._steps.append(step)
            joint, tolerance = self._joined(step, joint, key, start), 0.0

    def score(self, keys: Sequence[Array], start: np.ndarray) -> Array:
        """Return the combined scores. They are whole numbers, and must be compared with no tolerance."""
        joint = keys[0]
        for step, key in zip(self._steps, keys[1:], strict=True):
            joint = self._joined(step, joint, key, start)
        return joint

    def _joined(
        self, step: tuple[TieGroups, TieGroups], first: Array, second: Array, start: np.ndarray
    ) -> Array:
        return -(step[0].places(first, start) * self._n_places + step[1].places(second, start))


def _as_rows(device: Device, scores: Array) -> Array:
    return device.asarray(scores[None, :] if scores.ndim == 1 else scores, np.float64)
