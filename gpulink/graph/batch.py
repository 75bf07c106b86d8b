"""A batch of simple graphs as one block-diagonal CSR adjacency on a device."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np

from gpulink.caching import Caching
from gpulink.device import Array, Device, Rows
from gpulink.device.segments import segment_of_item
from gpulink.errors import LimitError
from gpulink.progress import set_up

# Positions are int32, as in CuPy's sparse arrays, with room for a kernel to step past the end of a row.
MOST_LINKS = 1_070_000_000
MOST_NODES = 2_000_000_000


class Member(NamedTuple):
    n_nodes: int
    first_side: int = 0  # above 0: declared bipartite, and the ids below this are the first side
    names: Any = None


def _require_size(n_nodes: int, n_links: int) -> None:
    if n_nodes > MOST_NODES or n_links > MOST_LINKS:
        raise LimitError(
            f"{n_nodes:,} nodes and {n_links:,} links: the limits are {MOST_NODES:,} and {MOST_LINKS:,}"
        )


class GraphBatch(Caching):
    """Graphs that share launches; one graph is a batch of one. Never changed once made.

    Node ids run through the whole batch, member after member, each in node order. The adjacency is
    symmetric, with sorted rows, no loops and no repeats. Kernels trust that, and the constructor does
    not check it: `from_links` is the way in for anything else.
    """

    def __init__(self, device: Device, members: Sequence[Member], row_start: Array, neighbors: Array) -> None:
        super().__init__()
        self.device = device
        self.members = tuple(members)
        self.row_start = row_start
        self.neighbors = neighbors
        self.n_members = len(self.members)
        self.n_nodes: int = row_start.size - 1
        self.n_links: int = neighbors.size // 2

    def __reduce__(self) -> tuple[Any, ...]:
        return GraphBatch, (self.device, self.members, self.row_start, self.neighbors)

    def _filling_cache(self) -> AbstractContextManager[None]:
        # What is kept on a graph is computed once, so estimates of the time left must not extrapolate it.
        return set_up()

    @classmethod
    def from_links(cls, device: Device, members: Sequence[Member], a: Array, b: Array) -> GraphBatch:
        """From links in any order and direction, less loops and repeats. The ids must be in range."""
        xp = device.xp
        n_nodes, rows = sum(member.n_nodes for member in members), len(a)
        _require_size(n_nodes, rows)
        # An entry is (row << 32) + column, written by halves to spare temporaries of this size.
        halves = xp.empty((2 * rows, 2), dtype=np.int32)
        halves[:rows, 0] = halves[rows:, 1] = device.asarray(a)
        halves[:rows, 1] = halves[rows:, 0] = device.asarray(b)
        entries = halves.view(np.int64).reshape(-1)
        entries.sort()
        keep = halves[:, 0] != halves[:, 1]
        keep[1:] &= entries[1:] != entries[:-1]
        row_start = xp.searchsorted(entries, xp.arange(n_nodes + 1, dtype=np.int64) << 32)
        neighbors = entries.astype(np.int32)
        del halves, entries
        if not keep.all():
            row_start -= xp.searchsorted(xp.flatnonzero(~keep), row_start)
            neighbors = neighbors[keep]
        return cls(device, members, row_start.astype(np.int32), neighbors)

    @classmethod
    def concatenate(cls, batches: Sequence[GraphBatch]) -> GraphBatch:
        if len(batches) == 1:
            return batches[0]
        xp = batches[0].device.xp
        _require_size(sum(batch.n_nodes for batch in batches), sum(batch.n_links for batch in batches))
        row_starts, neighbors = [xp.zeros(1, dtype=np.int32)], []
        nodes = entries = 0
        for batch in batches:
            row_starts.append(batch.row_start[1:] + entries)
            neighbors.append(batch.neighbors + nodes)
            nodes, entries = nodes + batch.n_nodes, entries + 2 * batch.n_links
        members = [member for batch in batches for member in batch.members]
        return cls(batches[0].device, members, xp.concatenate(row_starts), xp.concatenate(neighbors))

    def repeat(self, times: int) -> GraphBatch:
        """The whole batch, `times` over."""
        if times == 1:
            return self
        xp = self.device.xp
        _require_size(times * self.n_nodes, times * self.n_links)
        copy = xp.arange(times, dtype=np.int32)[:, None]
        row_ends = (self.row_start[1:] + copy * (2 * self.n_links)).reshape(-1)
        row_start = xp.concatenate([xp.zeros(1, dtype=np.int32), row_ends])
        neighbors = (self.neighbors + copy * self.n_nodes).reshape(-1)
        return GraphBatch(self.device, self.members * times, row_start, neighbors)

    def keep_links(self, keep: Array) -> GraphBatch:
        """The same nodes, with only those of `links()` for which `keep` is true."""
        xp = self.device.xp
        kept = keep[self.link_of_entry]
        kept_before = xp.zeros(kept.size + 1, dtype=np.int32)
        xp.cumsum(kept, dtype=np.int32, out=kept_before[1:])
        return GraphBatch(self.device, self.members, kept_before[self.row_start], self.neighbors[kept])

    def member(self, position: int) -> GraphBatch:
        """One member, with ids from 0."""
        if self.n_members == 1:
            return self
        first, last = (int(node) for node in self.node_start[position : position + 2])
        begin, end = (2 * int(link) for link in self.link_start[position : position + 2])
        row_start, neighbors = self.row_start[first : last + 1] - begin, self.neighbors[begin:end] - first
        return GraphBatch(self.device, [self.members[position]], row_start, neighbors)

    @property
    def degree(self) -> Array:
        return self.cached("degree", lambda: self.row_start[1:] - self.row_start[:-1])

    @property
    def max_degree(self) -> int:
        return self.cached("max_degree", lambda: int(self.degree.max()) if self.n_nodes else 0)

    @property
    def node_start(self) -> Any:
        """On the host: each member's first id, and the number of nodes last."""
        return self.cached("node_start", lambda: np.cumsum([0, *(member.n_nodes for member in self.members)]))

    @property
    def node_start_on_device(self) -> Array:
        return self.cached("node_start_on_device", lambda: self.device.asarray(self.node_start, np.int32))

    @property
    def link_start(self) -> Any:
        """On the host: each member's first position in `links()`, and the number of links last."""
        return self.cached(
            "link_start",
            lambda: self.device.to_host(self.row_start[self.node_start_on_device]).astype(np.int64) // 2,
        )

    @property
    def largest_member(self) -> int:
        """Its number of nodes."""
        return self.cached("largest_member", lambda: int(np.diff(self.node_start).max()))

    @property
    def adjacency(self) -> Any:
        """A SciPy or CuPy sparse array of ones over this batch's own index arrays."""

        def make() -> Any:
            ones = self.device.xp.ones(self.neighbors.size, dtype=np.float64)
            shape = (self.n_nodes, self.n_nodes)
            return self.device.sparse.csr_array((ones, self.neighbors, self.row_start), shape=shape)

        return self.cached("adjacency", make)

    def row_of_entry(self) -> Array:
        """The node whose row holds each entry of `neighbors`."""
        return segment_of_item(self.device, self.row_start, self.neighbors.size)

    def links(self) -> tuple[Array, Array]:
        """Each link once, as a < b, sorted by a and then b."""
        rows = self.row_of_entry()
        upper = self.device.xp.flatnonzero(rows < self.neighbors)
        return rows[upper], self.neighbors[upper]

    @property
    def link_of_entry(self) -> Array:
        """For each entry of `neighbors`, its link's position in `links()`."""

        def make() -> Array:
            xp = self.device.xp
            mirror = xp.empty_like(self.neighbors)
            self.device.launch("mirror_entries", self.n_nodes, lanes=8, graph=self.pattern, mirror=mirror)
            entry = xp.arange(mirror.size, dtype=np.int32)
            return xp.cumsum(entry < mirror, dtype=np.int32)[xp.minimum(entry, mirror)] - 1

        return self.cached("link_of_entry", make)

    @property
    def pattern(self) -> Rows:
        """The symmetric 0/1 adjacency, as kernels take it."""
        return Rows(self.row_start, self.neighbors)

    def has_link(self, a: Array, b: Array) -> Array:
        linked = self.device.xp.empty(len(a), dtype=np.bool_)
        self.device.launch("find_links", len(a), lanes=1, graph=self.pattern, a=a, b=b, linked=linked)
        return linked

    def member_of(self, nodes: Array) -> Array:
        return self.device.xp.searchsorted(self.node_start_on_device, nodes, side="right") - 1
