"""Test links that were not drawn at random: the links that a graph gains later."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gpulink.device import Array
from gpulink.device.segments import run_starts
from gpulink.graph.batch import GraphBatch
from gpulink.graph.csr import distinct_pairs


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One training graph, and the new links between its nodes. On a directed graph, they are arcs."""

    graph: GraphBatch
    a: Array  # The test links are sorted, and have the ids of `graph`.
    b: Array
    n_new: int  # All the new links, including those that touch a node which `graph` lacks.

    @property
    def n_test(self) -> int:
        return int(self.a.size)

    @property
    def unseen_share(self) -> float:
        """The share of the new links that touch an unseen node, and so cannot be predicted."""
        return (self.n_new - self.n_test) / max(self.n_new, 1)

    @cached_property
    def whole(self) -> GraphBatch:
        """The training graph and the test links, with no times or weights. Negatives are what it lacks."""
        return graph_of(self.graph, self.graph.arcs(), (self.a, self.b))

    def facts(self) -> dict[str, Any]:
        """Return what a result reports about this split."""
        return {"new_links": self.n_new, "unseen_share": self.unseen_share}


def graph_of(graph: GraphBatch, *links: tuple[Array, Array]) -> GraphBatch:
    """Return the nodes of `graph` with all these links, which are arcs if it is directed."""
    a, b = (graph.device.xp.concatenate(ends) for ends in zip(*links, strict=True))
    return GraphBatch.from_links(graph.device, graph.members, a, b, directed=graph.directed)


def distinct_links(graph: GraphBatch, a: Array, b: Array) -> tuple[Array, Array]:
    """Return each pair once, sorted. Its two directions are two pairs only if `graph` is directed."""
    xp = graph.device.xp
    if not graph.directed:
        return distinct_pairs(xp, a, b)
    keys = xp.sort(a.astype(np.int64) << 32 | b)
    keys = keys.take(run_starts(xp, keys)[:-1])
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)
