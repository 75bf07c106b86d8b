"""A ranking for each source node: its test links among its own candidates."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gpulink.device import Array
from gpulink.device.segments import run_starts, spread, starts
from gpulink.evaluation.held_out import graph_of
from gpulink.evaluation.metrics import Metric, Ranked
from gpulink.graph.batch import GraphBatch
from gpulink.graph.csr import distinct_pairs


class NodeRankings:
    """The sources of one graph that have a test link. Methods name them by `rows`, their places on the host.

    A source is an arc's tail, or a node of the first side. Otherwise a link counts for both its ends.
    A source's negatives are its pairs that neither `graph` nor `whole`, which has the test links, links.
    With `only_new`, the sources are those that have no link in `graph`, if there are any.
    """

    def __init__(
        self, graph: GraphBatch, whole: GraphBatch, a: Array, b: Array, only_new: bool = False
    ) -> None:
        self.graph, self.device, xp = graph, graph.device, graph.device.xp
        self.first_target = graph.members[0].first_side
        if not (graph.directed or self.first_target):
            a, b = xp.concatenate([a, b]), xp.concatenate([b, a])
        if only_new and bool((is_new := graph.degree.take(a) == 0).any()):
            a, b = a[is_new], b[is_new]
        self.a, self.b = distinct_pairs(xp, a, b, ordered=True)
        start = run_starts(xp, self.a)
        self.sources, self._start = self.a[start[:-1]], self.device.to_host(start).astype(np.int64)
        a, b = whole.arcs()
        lacking = xp.flatnonzero(~graph.has_arc(a, b))
        self.hidden = graph_of(graph, (a[lacking], b[lacking]))  # The test links, and any that noise removed.
        self.n_targets = graph.n_nodes - self.first_target
        n_linked = (xp.diff(graph.out.start) + xp.diff(self.hidden.out.start))[self.sources]
        self.n_negatives = (
            self.n_targets - (not self.first_target) - self.device.to_host(n_linked).astype(np.int64)
        )

    def __len__(self) -> int:
        return len(self.sources)

    def sources_at(self, rows: np.ndarray) -> Array:
        return self.sources[self.device.asarray(rows)]

    def links_of(self, rows: np.ndarray) -> tuple[Array, np.ndarray]:
        """Return the positions in `a` and `b` of these sources' test links, and where each source's begin."""
        start = starts(self._start[rows + 1] - self._start[rows])
        return self.device.xp.arange(start[-1]) + spread(
            self.device, self._start[rows] - start[:-1], start
        ), start

    def negatives_of(self, rows: np.ndarray) -> tuple[Array, Array]:
        """Return all the negatives of these sources, source by source."""
        xp = self.device.xp
        a = xp.repeat(self.sources_at(rows), self.n_targets)
        b = xp.tile(xp.arange(self.first_target, self.graph.n_nodes, dtype=np.int32), len(rows))
        kept = xp.flatnonzero((a != b) & ~self.graph.has_arc(a, b) & ~self.hidden.has_arc(a, b))
        return a[kept], b[kept]

    def starts_in(self, a: Array, rows: np.ndarray) -> np.ndarray:
        """Return where each of these sources begins in `a`, which is sorted, followed by its length."""
        return np.append(self.device.to_host(self.device.xp.searchsorted(a, self.sources_at(rows))), len(a))

    def measure(
        self,
        metrics: Sequence[Metric],
        rows: np.ndarray,
        of_links: Array,
        of_negatives: Array,
        start: np.ndarray,
        tolerance: float,
        of_rest: Array | None = None,
    ) -> np.ndarray:
        """Return an array of metrics x rows, on the host.

        `of_links` has the scores of all the test links, and `start` cuts `of_negatives` by source. A source's
        negatives that are not among those all have its score in `of_rest`.
        """
        links, link_start = self.links_of(rows)
        ranked = Ranked(self.device, of_links[links], link_start, tolerance)
        ranked.add_negatives(of_negatives, start)
        if of_rest is not None:
            ranked.add_negatives(of_rest, np.arange(len(rows) + 1), self.n_negatives[rows] - np.diff(start))
        return np.asarray(self.device.to_host(ranked.measure_any(metrics))[:, 0])
