"""Test links that were not drawn at random: the links that a graph gains later."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gpulink.device import Array, Device
from gpulink.graph.batch import GraphBatch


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

    def to(self, device: Device) -> HeldOut:
        """Return the graph and the test links on another device."""
        a, b = (device.asarray(self.graph.device.to_host(end)) for end in (self.a, self.b))
        return HeldOut(self.graph.to(device), a, b, self.n_new)

    def facts(self) -> dict[str, Any]:
        """Return what a result reports about this split."""
        return {"new_links": self.n_new, "unseen_share": self.unseen_share}


def graph_of(graph: GraphBatch, *links: tuple[Array, Array]) -> GraphBatch:
    """Return the nodes of `graph` with all these links, which are arcs if it is directed."""
    a, b = (graph.device.xp.concatenate(ends) for ends in zip(*links, strict=True))
    return GraphBatch.from_links(graph.device, graph.members, a, b, directed=graph.directed)
