"""A weighted sample of the unlinked pairs, which stands in for all of them where they are too many to score.

Nearly all unlinked pairs score low by every index, so a uniform sample says little about the top of a list.
This one leans towards pairs that look like links: hubs, and the ends of short random walks. Each pair's
chance of being drawn is known, so it can count for the inverse of that chance (a Horvitz-Thompson estimate).
"""

from __future__ import annotations

import numpy as np

from gpulink.counts.pairs import PairCounts
from gpulink.counts.surroundings import HUB_DEGREE, surroundings
from gpulink.device import Array
from gpulink.evaluation.link_order import cached_arcs
from gpulink.evaluation.negatives import FixedNegatives
from gpulink.evaluation.pairs import Pairs
from gpulink.evaluation.random import random_uniform
from gpulink.features.nearest import N_NEAREST, alike_nodes
from gpulink.graph.batch import GraphBatch
from gpulink.graph.csr import distinct_pairs

FEW_DRAWS = 1500  # Up to this many draws, as many again go to pairs with like features, which are hard.


class PairDraws:
    """Pairs drawn with replacement: uniformly, by degree, and by walks of two and of three steps.

    On a directed graph, each of those is given a random direction. The reverses of known arcs are likely
    links, so they get draws of their own. So do the pairs of nodes with like features.
    """

    def __init__(self, graph: GraphBatch, n_draws: int, three_steps: bool, stream: np.ndarray) -> None:
        self._graph, self._n_used = graph, 0
        self._first_side = graph.members[0].first_side
        # Walks often end on a link or where they began, so they get more than their share.
        self._uniform, self._by_degree = n_draws // 3, n_draws // 6
        self._two_step = 0 if self._first_side else n_draws // 3
        self._three_step = (n_draws // 3 + n_draws // 3 - self._two_step) * three_steps
        n_numbers = 2 * (self._uniform + self._by_degree) + 3 * self._two_step + 4 * self._three_step
        self._reversed = n_draws // 6 if graph.directed else 0
        has_alike = graph.members[0].features is not None and not self._first_side
        self._alike = max(n_draws // 3, min(n_draws, FEW_DRAWS)) * has_alike
        n_numbers += 2 * self._alike
        n_directions = self._uniform + self._by_degree + self._two_step + self._three_step + self._alike
        n_numbers += self._reversed + n_directions * graph.directed
        self._numbers = random_uniform(stream[0], graph.device.xp.arange(n_numbers))

    def unlinked_in(self, whole: GraphBatch) -> tuple[Array, Array]:
        """Return the distinct pairs drawn that could become links of `whole`."""
        graph, xp, side = self._graph, self._graph.device.xp, self._first_side
        pairs = [
            (
                self._below(side or graph.n_nodes, self._uniform),
                side + self._below(graph.n_nodes - side, self._uniform),
            ),
            (self._link_end(self._by_degree), self._link_end(self._by_degree)),
        ]
        for length, count in ((2, self._two_step), (3, self._three_step)):
            walk = [self._link_end(count)]
            for _ in range(length):
                step = self._below(graph.degree[walk[-1]], count)
                walk.append(graph.neighbors[graph.row_start[walk[-1]] + step])
            # The chance of a three-step walk is computed only if its first step is not to a hub, so the other
            # walks are dropped.
            measured = xp.flatnonzero((graph.degree[walk[1]] < HUB_DEGREE) | (length == 2))
            pairs.append((walk[0][measured], walk[-1][measured]))
        if self._alike:
            nodes = self._below(graph.n_nodes, self._alike)
            alike = alike_nodes(graph).nodes[nodes, self._below(N_NEAREST, self._alike)]
            pairs.append((nodes, xp.where(alike < 0, nodes, alike)))
        a, b = (xp.concatenate(ends) for ends in zip(*pairs, strict=True))
        if graph.directed:
            a, b = self._with_directions(a, b)
        a, b = distinct_pairs(xp, a, b, ordered=graph.directed)
        possible = ((a < side) != (b < side) if side else a != b) & ~whole.has_arc(a, b)
        return a[possible], b[possible]

    def _with_directions(self, a: Array, b: Array) -> tuple[Array, Array]:
        graph, xp = self._graph, self._graph.device.xp
        turned, apart = self._below(2, a.size) > 0, ~graph.has_link(a, b)
        a, b = xp.where(turned, b, a)[apart], xp.where(turned, a, b)[apart]
        (sources, targets), drawn = cached_arcs(graph), self._below(graph.n_arcs, self._reversed)
        return xp.concatenate([a, targets[drawn]]), xp.concatenate([b, sources[drawn]])

    def chance(self, a: Array, b: Array, pa: Array, ra: Array, flow: Array | None) -> Array:
        """Return each pair's chance of being drawn at least once.

        `pa` and `ra` are the pairs' PA and RA. `flow` is from `surroundings`, and is needed only if walks of
        three steps were drawn.
        """
        side, n, m = self._first_side, self._graph.n_nodes, self._graph.n_links
        expected = self._uniform / (side * (n - side) if side else n * n / 2)
        expected += self._by_degree * pa.astype(np.float64) / (2 * m * m)
        expected += self._two_step * ra.astype(np.float64) / m
        if flow is not None:
            expected += self._three_step * flow.astype(np.float64).mean(axis=0) / m
        xp = self._graph.device.xp
        for node, other in ((a, b), (b, a)) if self._alike else ():
            is_alike = (alike_nodes(self._graph).nodes[node] == other[:, None]).any(axis=1)
            expected += is_alike * (self._alike / (n * N_NEAREST))
        if self._graph.directed:
            expected = xp.where(self._graph.has_link(a, b), self._reversed / self._graph.n_arcs, expected / 2)
        return -xp.expm1(-expected)

    def _link_end(self, count: int) -> Array:
        """Draw nodes in proportion to their degrees."""
        return self._graph.neighbors[self._below(2 * self._graph.n_links, count)]

    def _below(self, bound: Array | int, count: int) -> Array:
        """Use the next `count` random numbers to draw whole numbers below `bound`."""
        self._n_used += count
        return (self._numbers[self._n_used - count : self._n_used] * bound).astype(np.int32)


def whole_copies(multiplicity: Array) -> Array:
    """Round to whole numbers, carrying each remainder on to the next value so that sums stay unbiased."""
    running = multiplicity.cumsum().round().astype(np.int64)
    running[1:] = running[1:] - running[:-1]
    return running


def weighted_negatives(
    whole: GraphBatch, rest: GraphBatch, n_draws: int, share: float, stream: np.ndarray
) -> FixedNegatives:
    """Return the test negatives of one repeat, as a sample in which each pair counts for several.

    The pairs are drawn on `rest`, the graph without its hidden links. They stand for a `share` of the
    unlinked pairs. That should be the share of the hidden links which are tested, so that precision keeps its
    scale.
    """
    draws = PairDraws(rest, n_draws, True, stream)
    a, b = draws.unlinked_in(whole)
    counts, flow = PairCounts(rest, a, b), surroundings(rest, a, b)["flow"]
    chance = draws.chance(a, b, counts.degree_a * counts.degree_b, counts["ra"], flow)
    multiplicity = whole_copies(share / chance)
    return FixedNegatives(
        Pairs(rest.device, a, b, np.array([0, a.size]), multiplicity).keep(multiplicity > 0)
    )
