"""Data on a graph's links and nodes, and how it follows them into a derived graph."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from gpulink.device import Array
from gpulink.device.segments import starts
from gpulink.graph.csr import ordered_keys
from gpulink.graph.records import LinkRecords

if TYPE_CHECKING:
    from gpulink.graph.batch import GraphBatch

Ends = tuple[Array, Array]


@dataclass(frozen=True)
class GraphColumns:
    """Arrays on the graph's device. A node column has a value, or a row of values, for each node."""

    records: LinkRecords | None
    nodes: Mapping[str, Array]

    def __bool__(self) -> bool:
        return bool(self.records or self.nodes)

    def require_lengths(self, n_nodes: int) -> None:
        for name, values in self.nodes.items():
            if len(values) != n_nodes:
                raise ValueError(f"column {name} has {len(values):,} values for {n_nodes:,} nodes")

    def map_arrays(self, function: Callable[[Array], Array]) -> GraphColumns:
        nodes = {name: function(values) for name, values in self.nodes.items()}
        return GraphColumns(self.records and self.records.map_arrays(function), nodes)

    def carried(
        self, old: GraphBatch, new_links: Callable[[], Ends], origin: Array, records: LinkRecords | None
    ) -> GraphColumns:
        """Return the columns of a derived graph, whose node i comes from node `origin[i]` of the old one.

        `records` are the derived graph's, if they are known already.
        """
        if self.records and not records:
            a, b = (origin.take(end) for end in new_links())
            low, high = old.device.xp.minimum(a, b), old.device.xp.maximum(a, b)
            copied = links_to_copy(old, old.links(), old.link_start, low, high)
            records = self.records.of_links(old.device, copied, turned=a > b)
        return GraphColumns(records, {name: values[origin] for name, values in self.nodes.items()})

    @staticmethod
    def concatenate(xp: Any, parts: Sequence[GraphColumns], n_links: Sequence[int]) -> GraphColumns:
        if not any(parts):
            return NO_COLUMNS
        if any(part.layout != parts[0].layout for part in parts):
            raise ValueError("the graphs of one batch must have the same columns")
        tables = [part.records for part in parts if part.records]
        nodes = {name: xp.concatenate([part.nodes[name] for part in parts]) for name in parts[0].nodes}
        return GraphColumns(LinkRecords.concatenate(xp, tables, starts(n_links)) if tables else None, nodes)

    @property
    def layout(self) -> tuple[Any, ...]:
        """What the columns of two graphs must share for them to be in one batch."""
        return self.records and self.records.layout, frozenset(self.nodes)


NO_COLUMNS = GraphColumns(None, {})


def links_to_copy(graph: GraphBatch, links: Ends, start: np.ndarray, a: Array, b: Array) -> Array:
    """Return, for each pair, the position of the one of `links` whose records it takes.

    That is its own link if it has one. A pair that noise has linked takes another link of the same member,
    chosen by a hash of its ends, so that the added links weigh and are timed as the others are. If the member
    has no link, the position is the number of links. `links` are the graph's links or its arcs, and `start`
    says where each member's begin.
    """
    xp, wanted = graph.device.xp, ordered_keys(a, b)
    # The last key is above every pair's, so each search ends inside the array.
    known = xp.concatenate([ordered_keys(*links), xp.full(1, np.iinfo(np.int64).max, dtype=np.int64)])
    position = xp.searchsorted(known, wanted)
    added = xp.flatnonzero(known.take(position) != wanted)
    if added.size:
        a, b, link_start = a.take(added), b.take(added), graph.device.asarray(start)
        member = graph.member_of(a)
        first_node, n_links = graph.node_start_on_device[member], link_start[member + 1] - link_start[member]
        hashed = ordered_keys(a - first_node, b - first_node).view(np.uint64)
        for _ in range(2):
            hashed = (hashed ^ hashed >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
        chosen = (hashed >> np.uint64(32)).astype(np.int64) % xp.maximum(n_links, 1)
        position[added] = xp.where(n_links > 0, link_start[member] + chosen, int(start[-1]))
    return position
