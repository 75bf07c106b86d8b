"""What the tiers count or solve for a list of pairs and their ends."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpulink.caching import cached
from gpulink.counts.nodes import float_degree, neighbor_sums
from gpulink.counts.pairs import PairCounts
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch
from gpulink.indexes import find_index
from gpulink.models.stacked.tier import Tier
from gpulink.progress import progress


def neighbor_degree(graph: GraphBatch) -> Array:
    """Return the mean degree of each node's neighbours."""
    degree = float_degree(graph)
    return neighbor_sums(graph, degree) / graph.device.xp.maximum(degree, 1)


@cached
def _node_order(graph: GraphBatch) -> Array:
    """Return a key that orders the nodes by degree, and then by their neighbours' mean degree."""
    return graph.degree.astype(np.int64) << 32 | neighbor_degree(graph).astype(np.float32).view(np.int32)


def oriented(graph: GraphBatch, a: Array, b: Array) -> tuple[Array, Array]:
    """Order each pair's ends, so that its inputs are the same whichever way it was given.

    The first end is the one on the first side of a bipartite graph, and otherwise the one of lower degree.
    The ends of an arc stay as they are.
    """
    if graph.directed:
        return a, b
    xp = graph.device.xp
    low, high = xp.minimum(a, b), xp.maximum(a, b)
    if graph.members[0].first_side:
        return low, high
    turned = _node_order(graph).take(low) > _node_order(graph).take(high)
    return xp.where(turned, high, low), xp.where(turned, low, high)


class Measures:
    """Float32 arrays by name: `of_pair`, `of_node`, and `of_end`, which has a row for each end."""

    BYTES_PER_PAIR = 400

    def __init__(self, graph: GraphBatch, a: Array, b: Array, tiers: Sequence[Tier]) -> None:
        self.graph = graph
        self.xp: Any = graph.device.xp
        self.ends = a, b = oriented(graph, a, b)
        self.of_pair: dict[str, Array] = {}
        self.of_node: dict[str, Array] = {}
        self.of_end: dict[str, Array] = {}
        self.done: set[tuple[Any, ...]] = set()  # See `PairView.measure_once`.
        indexes = {name: find_index(name) for tier in tiers for name in tier.indexes}
        self.counts = counts = PairCounts(
            graph, a, b, {need for spec, _ in indexes.values() for need in spec.needs}
        )
        with progress("measuring", 2 * len(tiers)) as bar:
            with bar.step(len(tiers)):
                counts.count_all()
                for name, (spec, given) in indexes.items():
                    self.of_pair[name] = spec.formula(counts, **{**spec.parameters, **given}).astype(
                        np.float32
                    )
            for tier in tiers:
                with bar.step():
                    tier.measure(self)
        for arrays in (self.of_pair, self.of_node):
            arrays.update({name: values.astype(np.float32, copy=False) for name, values in arrays.items()})
