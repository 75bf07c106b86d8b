"""Data on a graph's links and nodes, and how it follows them into a derived graph."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpulink.device import Array
from gpulink.graph.csr import pair_keys

Ends = tuple[Array, Array]


class LinkColumn(NamedTuple):
    values: Array  # There is one for each link, in the order of `GraphBatch.links()`.
    default: float  # This is the value of a link that a derived graph adds, as noise does.


@dataclass(frozen=True)
class GraphColumns:
    """Named arrays on the graph's device. A node column has a value, or a row of values, for each node."""

    links: Mapping[str, LinkColumn]
    nodes: Mapping[str, Array]

    def __bool__(self) -> bool:
        return bool(self.links or self.nodes)

    def require_lengths(self, n_links: int, n_nodes: int) -> None:
        for name, column in self.links.items():
            if len(column.values) != n_links:
                raise ValueError(f"column {name} has {len(column.values):,} values for {n_links:,} links")
        for name, values in self.nodes.items():
            if len(values) != n_nodes:
                raise ValueError(f"column {name} has {len(values):,} values for {n_nodes:,} nodes")

    def map_arrays(self, function: Callable[[Array], Array]) -> GraphColumns:
        links = {
            name: LinkColumn(function(values), default) for name, (values, default) in self.links.items()
        }
        return GraphColumns(links, {name: function(values) for name, values in self.nodes.items()})

    def carried(self, xp: Any, old_links: Ends, new_links: Ends, origin: Array) -> GraphColumns:
        """Return the columns of a derived graph, whose node i comes from node `origin[i]` of the old one."""
        links = {}
        if self.links:
            position = _positions(xp, old_links, (origin[new_links[0]], origin[new_links[1]]))
            for name, (values, default) in self.links.items():
                padded = xp.concatenate([values, xp.full(1, default, dtype=values.dtype)])
                links[name] = LinkColumn(padded[position], default)
        return GraphColumns(links, {name: values[origin] for name, values in self.nodes.items()})

    @staticmethod
    def concatenate(xp: Any, parts: Sequence[GraphColumns]) -> GraphColumns:
        if not any(parts):
            return NO_COLUMNS
        first = parts[0]
        if any(part._layout() != first._layout() for part in parts):
            raise ValueError("the graphs of one batch must have the same columns, with the same defaults")
        links = {
            name: LinkColumn(xp.concatenate([part.links[name].values for part in parts]), column.default)
            for name, column in first.links.items()
        }
        nodes = {name: xp.concatenate([part.nodes[name] for part in parts]) for name in first.nodes}
        return GraphColumns(links, nodes)

    def _layout(self) -> tuple[dict[str, str], set[str]]:
        # The defaults are compared as text so that NaN equals NaN.
        return {name: str(float(column.default)) for name, column in self.links.items()}, set(self.nodes)


NO_COLUMNS = GraphColumns({}, {})


def _positions(xp: Any, links: Ends, pairs: Ends) -> Array:
    """Return each pair's position among the sorted links, or the number of links if it is not one of them."""
    # The last key is above every pair's, so each search ends inside the array.
    known = xp.concatenate([pair_keys(xp, *links), xp.full(1, np.iinfo(np.int64).max, dtype=np.int64)])
    wanted = pair_keys(xp, *pairs)
    position = xp.searchsorted(known, wanted)
    return xp.where(known[position] == wanted, position, len(known) - 1)
