"""Lays out a small drawing of the paths that join the two ends of a predicted link."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy.sparse

from gpulink.graph.batch import GraphBatch

MOST_PATHS, MOST_COMMON = 6, 4  # Common neighbours leave some of the paths to longer ones, if there are any.
# These are in the drawing's own units, which are about pixels. The ends are at the top, left and right.
WIDTH, MARGIN, TOP, FIRST_ROW, ROW = 340, 10, 34, 74, 36
COLUMNS = {1: (170,), 2: (105, 235), 3: (68, 170, 272)}  # By the number of a path's inner nodes.
# A line stops this far from a node's centre, to leave its arrowhead in sight. Many arrows meet at an end.
GAP, GAP_AT_AN_END = 7, 30


class Dot(NamedTuple):
    node: int
    x: int
    y: int


class Line(NamedTuple):
    path: str  # In SVG's notation.
    head_at_start: bool
    head_at_end: bool


@dataclass(frozen=True)
class Neighbourhood:
    ends: tuple[Dot, Dot]
    inner: list[Dot]
    lines: list[Line]
    predicted: Line
    is_reversed_arc: bool  # Whether the graph has the arc from the target to the source.
    degrees: tuple[int, int]
    n_common: int
    n_paths_of_three: int
    width: int
    height: int


class Neighbourhoods:
    """Makes the drawings of one graph, from a copy of its links on the host."""

    def __init__(self, batch: GraphBatch) -> None:
        self._batch = batch
        start, neighbors = map(batch.device.to_host, (batch.row_start, batch.neighbors))
        shape = batch.n_nodes, batch.n_nodes
        self._links = scipy.sparse.csr_array((np.ones(neighbors.size, np.bool_), neighbors, start), shape)
        self._degree = np.diff(start)

    def of(self, a: int, b: int, explaining: list[tuple[int, ...]]) -> Neighbourhood:
        """Draw the `explaining` paths, given by their inner nodes, and then other short ones."""
        near_a, near_b = (self._by_degree(np.setdiff1d(self._links[[end]].indices, [a, b])) for end in (a, b))
        common, between = near_a[np.isin(near_a, near_b)], self._links[near_a][:, near_b].tocoo()
        first, second = near_a[between.row], near_b[between.col]
        apart = ~np.isin(first, common) & ~np.isin(second, common)  # A detour would only crowd the drawing.
        longer = self._best_paths_of_three(first[apart], second[apart])
        shorter = [(node,) for node in common[:MOST_PATHS].tolist()]
        paths = list(dict.fromkeys([*explaining, *shorter[:MOST_COMMON], *longer, *shorter]))[:MOST_PATHS]

        dots, y = {a: Dot(a, MARGIN, TOP), b: Dot(b, WIDTH - MARGIN, TOP)}, FIRST_ROW
        for path in sorted(paths, key=len):
            new = [
                Dot(node, x, y) for node, x in zip(path, COLUMNS[len(path)], strict=True) if node not in dots
            ]
            dots |= {dot.node: dot for dot in new}
            y += ROW * bool(new)
        steps = sorted({tuple(sorted(step)) for path in paths for step in pairwise((a, *path, b))})
        return Neighbourhood(
            ends=(dots[a], dots[b]),
            inner=list(dots.values())[2:],
            lines=[_line(dots[u], dots[v], self._is_arc(v, u), self._is_arc(u, v)) for u, v in steps],
            predicted=_line(dots[a], dots[b], False, self._batch.directed),
            is_reversed_arc=self._is_arc(b, a),
            degrees=(int(self._degree[a]), int(self._degree[b])),
            n_common=common.size,
            n_paths_of_three=between.nnz,
            width=WIDTH,
            height=y - ROW // 3,
        )

    def _by_degree(self, nodes: np.ndarray) -> np.ndarray:
        """Put the nodes with few links first, since a path through them is the stronger evidence."""
        return nodes[np.argsort(self._degree[nodes], kind="stable")]

    def _best_paths_of_three(self, first: np.ndarray, second: np.ndarray) -> list[tuple[int, ...]]:
        order = np.lexsort((second, first, self._degree[first] * self._degree[second].astype(np.int64)))
        return [(int(first[row]), int(second[row])) for row in order[:MOST_PATHS]]

    def _is_arc(self, tail: int, head: int) -> bool:
        batch = self._batch
        ends = (batch.device.asarray(np.array([end], np.int32)) for end in (tail, head))
        return batch.directed and bool(batch.has_arc(*ends)[0])


def _line(start: Dot, end: Dot, head_at_start: bool, head_at_end: bool) -> Line:
    """Join two dots. Within a column the line bends, so that it passes beside the dots between them."""
    bend = ROW if start.x == end.x and abs(start.y - end.y) > ROW else 0
    middle = (start.x + end.x) / 2 + bend, (start.y + end.y) / 2

    def short_of(dot: Dot) -> str:
        gap = GAP_AT_AN_END if (head_at_start or head_at_end) and dot.y == TOP != middle[1] else GAP
        share = gap / math.dist(middle, dot[1:])
        return f"{dot.x + share * (middle[0] - dot.x):.1f} {dot.y + share * (middle[1] - dot.y):.1f}"

    return Line(f"M{short_of(start)}Q{middle[0]:g} {middle[1]:g} {short_of(end)}", head_at_start, head_at_end)
