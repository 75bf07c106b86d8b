"""The best links so far, and the score threshold that they set. Memory grows only with the answer."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from gpulink.counts.grouping import run_starts
from gpulink.device import Array, Device
from gpulink.indexes.ties import TOLERANCE, band
from gpulink.topk.order import choose, cut_tie, thin
from gpulink.topk.selection import Links, Selection
from gpulink.topk.teams import LONGEST_LIST, workspace_length

SORTING_BYTES_PER_LINK = 120  # This covers the links and the temporary arrays that sort them.
NO_FLOOR = -1e308  # -kGreatest of kernels/topk/shortlist.cuh


class Shortlist:
    """Keeps all links that reach `min_score`. Its subclasses handle `top` and `per_node`."""

    def __init__(self, device: Device, selection: Selection, tolerances: Sequence[float]) -> None:
        self.device, self.xp, self.selection, self.tolerances = device, device.xp, selection, tolerances
        least = selection.min_score
        self.threshold = -math.inf if least is None else float(band(least, tolerances[0])[0])
        self._parts: list[Links] = []
        self._size = 0

    def thresholds(self, sources: Array) -> Array | None:
        """Return the least score that a pair of each source needs, or None while any score will do."""
        return None if self.threshold == -math.inf else self.xp.full(sources.size, self.threshold)

    def sift(self, a: Array, b: Array, score: Array) -> Array:
        """Return the positions of the pairs that may be listed. Pairs must come grouped by source."""
        return self.xp.flatnonzero(score >= self.threshold)

    def add(self, links: Links) -> None:
        self._parts.append(links)
        self._size += links.size
        self.device.require_memory(
            SORTING_BYTES_PER_LINK * self._size, f"a list of {self._size:,} links or more (ask for fewer)"
        )

    def unordered(self) -> Links:
        """Return every link that the final lists can need, even after merging with other shortlists."""
        return Links.join(self.device, self._parts, len(self.tolerances))

    def final(self) -> Links:
        return choose(self.xp, self.unordered(), self.selection, self.tolerances)


class OneList(Shortlist):
    """Keeps the best `top` links of the whole graph."""

    def __init__(self, device: Device, selection: Selection, tolerances: Sequence[float]) -> None:
        super().__init__(device, selection, tolerances)
        self._top = selection.top or 0
        self._size_when_raised = 0
        # The last source that can still win a tie, and the higher threshold of the sources after it.
        self._past_ties: tuple[Array, float] | None = None

    def thresholds(self, sources: Array) -> Array | None:
        if self._past_ties is None:
            return super().thresholds(sources)
        last_source, above = self._past_ties
        return self.xp.where(sources > last_source, above, self.threshold)

    def sift(self, a: Array, b: Array, score: Array) -> Array:
        rows = self.xp.flatnonzero(
            score >= (self.threshold if self._past_ties is None else self.thresholds(a))
        )
        if rows.size > 2 * self._top:
            score = score.take(rows)
            rows = rows[score >= band(self._kth(score), self.tolerances[0])[0]]
        return rows

    def add(self, links: Links) -> None:
        super().add(links)
        if self._size >= self._top and self._size - self._size_when_raised > self._top // 8:
            self._raise_threshold()

    def _kth(self, score: Array) -> float:
        return float(self.xp.partition(score, score.size - self._top)[score.size - self._top])

    def _raise_threshold(self) -> None:
        xp, links = self.xp, self.unordered()
        kth = self._kth(links.score)
        low, high = band(kth, self.tolerances[0])
        links = links.take(xp.flatnonzero(links.score >= low))
        if links.size > 2 * self._top and len(links.keys) == 1:
            links = cut_tie(xp, links, kth, self._top)
        if links.size > 2 * self._top:
            links = thin(xp, links, self._top, self.tolerances)
        self._parts, self._size, self._size_when_raised = [links], links.size, links.size
        self.threshold = max(low, self.threshold)
        # Counted scores tie exactly or lie far apart, so a later source's tie is sure to lose.
        if list(self.tolerances) == [TOLERANCE]:
            tying = links.a[links.score <= high]
            places = max(self._top - (links.size - tying.size), 1)
            self._past_ties = xp.sort(tying)[places - 1], max(math.nextafter(high, math.inf), self.threshold)


class ListPerNode(Shortlist):
    """Keeps the best `per_node` links of each source. One `add` must bring all the pairs of a source."""

    def sift(self, a: Array, b: Array, score: Array) -> Array:
        xp, k = self.xp, self.selection.per_node or 0
        if k > LONGEST_LIST or a.size == 0:
            return super().sift(a, b, score)
        start = run_starts(xp, a)
        floors, last_nodes = xp.empty(start.size - 1), xp.empty(start.size - 1)
        lanes = 32 if a.size < 4096 * floors.size else 256
        self.device.launch(
            "list_floors",
            floors.size,
            lanes=lanes,
            workspace=workspace_length(k, lanes),
            list_start=start,
            nodes=b,
            scores=score.astype(np.float64, copy=False),
            k=k,
            floors=floors,
            last_nodes=last_nodes,
        )
        floors = xp.where(floors > NO_FLOOR, floors, -math.inf)  # A user's scores can be lower still.
        least = xp.maximum(band(floors, self.tolerances[0])[0], self.threshold)
        rows = xp.flatnonzero(score >= xp.repeat(least, xp.diff(start)))
        if len(self.tolerances) > 1:
            return rows
        list_of_row = xp.searchsorted(start, rows, side="right") - 1
        return rows[
            (score.take(rows) > floors.take(list_of_row)) | (b.take(rows) <= last_nodes.take(list_of_row))
        ]

    def add(self, links: Links) -> None:
        is_final = links.ranks is not None
        super().add(links if is_final else choose(self.xp, links, self.selection, self.tolerances))

    def final(self) -> Links:
        links = self.unordered()
        if len(self._parts) > 1 and bool((links.a[1:] < links.a[:-1]).any()):
            rows = self.xp.argsort(links.a, kind="stable")
            return links.map_arrays(lambda column: column.take(rows))
        return links


def shortlist_for(device: Device, selection: Selection, tolerances: Sequence[float]) -> Shortlist:
    kind = ListPerNode if selection.per_node else OneList if selection.top else Shortlist
    return kind(device, selection, tolerances)


def shortlist_of(
    device: Device, selection: Selection, tolerances: Sequence[float], links: Links
) -> Shortlist:
    """Return the shortlist of these distinct pairs, which may come in any order."""
    shortlist = shortlist_for(device, selection, tolerances)
    if selection.per_node:
        links = links.take(device.xp.argsort(links.a, kind="stable"))
    shortlist.add(links.take(shortlist.sift(links.a, links.b, links.score)))
    return shortlist
