"""A batch of simple graphs as one block-diagonal CSR adjacency on a device."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gpulink.caching import Caching, cached
from gpulink.device import Array, Device, Rows
from gpulink.device.segments import run_starts, segment_of_item, segment_sums
from gpulink.graph.arcs import arc_entries, arcs_of_inward_entries, arcs_of_records, copied_records
from gpulink.graph.columns import NO_COLUMNS, GraphColumns
from gpulink.graph.csr import require_size, sorted_rows
from gpulink.graph.features import NodeFeatures
from gpulink.graph.names import subset
from gpulink.graph.node_names import NodeNames
from gpulink.graph.records import LinkRecords, make_records
from gpulink.progress import set_up


class Member(NamedTuple):
    """One graph of a batch."""

    n_nodes: int
    first_side: int = 0  # If above 0, the graph is declared bipartite, and lower ids are its first side.
    names: Any = None
    features: NodeFeatures | None = None


class GraphBatch(Caching):
    """Graphs that share kernel launches. A single graph is a batch of one. A batch never changes.

    Node ids run through the whole batch, member after member, each in node order. The adjacency is
    symmetric, with sorted rows, no self-loops and no repeated links. Kernels rely on that without checking.
    Direction, times and weights are in `records`, from which `out`, `into` and `link_weights` are derived.

    Only this package calls the constructor. Make a new graph with `from_links`, and make a graph from another
    with `derive` or the methods built on it, so that the link and node columns come along.
    """

    def __init__(
        self,
        device: Device,
        members: Sequence[Member],
        row_start: Array,
        neighbors: Array,
        columns: GraphColumns = NO_COLUMNS,
    ) -> None:
        super().__init__()
        self.device = device
        self.members = tuple(members)
        self.row_start = row_start
        self.neighbors = neighbors
        self.columns = columns
        self.n_members = len(self.members)
        self.n_nodes: int = row_start.size - 1
        self.n_links: int = neighbors.size // 2

    def __reduce__(self) -> tuple[Any, ...]:
        # This is for sending a batch to a worker, without its caches. Users' pickles go through `Graph`.
        return GraphBatch, (self.device, self.members, self.row_start, self.neighbors, self.columns)

    def _filling_cache(self) -> AbstractContextManager[None]:
        # What is kept on a graph is computed once, so estimates of the time left must not extrapolate it.
        return set_up()

    @classmethod
    def from_links(
        cls,
        device: Device,
        members: Sequence[Member],
        a: Array,
        b: Array,
        *,
        directed: bool = False,
        times: Array | None = None,
        weights: Array | None = None,
        dated: bool = False,
    ) -> GraphBatch:
        """Build a batch from links in any order. The ids must be in range, and the weights above 0.

        Self-loops are dropped. `make_records` says what becomes of repeated links.
        """
        n_nodes = sum(member.n_nodes for member in members)
        if not directed and times is None and weights is None:
            return cls(device, members, *sorted_rows(device, n_nodes, a, b))
        require_size(n_nodes, len(a))
        records, a, b = make_records(device, a, b, directed, times, weights, dated)
        return cls(device, members, *sorted_rows(device, n_nodes, a, b), GraphColumns(records, {}))

    @classmethod
    def concatenate(cls, batches: Sequence[GraphBatch]) -> GraphBatch:
        """Join batches that are on one device and have the same columns."""
        if len(batches) == 1:
            return batches[0]
        device, xp = batches[0].device, batches[0].device.xp
        require_size(sum(batch.n_nodes for batch in batches), sum(batch.n_links for batch in batches))
        row_starts, neighbors = [xp.zeros(1, dtype=np.int32)], []
        nodes = entries = 0
        for batch in batches:
            row_starts.append(batch.row_start[1:] + entries)
            neighbors.append(batch.neighbors + nodes)
            nodes, entries = nodes + batch.n_nodes, entries + 2 * batch.n_links
        members = [member for batch in batches for member in batch.members]
        columns = GraphColumns.concatenate(
            xp, [batch.columns for batch in batches], [batch.n_links for batch in batches]
        )
        return cls(device, members, xp.concatenate(row_starts), xp.concatenate(neighbors), columns)

    def derive(
        self,
        row_start: Array,
        neighbors: Array,
        *,
        members: Sequence[Member] | None = None,
        origin: Callable[[], Array] | None = None,
        node_start: np.ndarray | None = None,
        link_start: np.ndarray | None = None,
        records: LinkRecords | None = None,
        device: Device | None = None,
    ) -> GraphBatch:
        """Return a batch with the given adjacency, and with this batch's columns carried over to it.

        A node takes the values of the node that it comes from. A link takes those of the link between the
        nodes that its ends come from. If there is no such link, as when noise adds one, it copies another.

        row_start, neighbors: an adjacency as the class describes it, on this batch's device.
        members: the new members, if they differ.
        origin: returns, for each new node, the id of the node that it comes from. It is called only if there
            are columns. Without it, every node keeps its id.
        node_start, link_start, records: the new batch's properties of those names, if the caller has them.
        device: the device to move the result to.
        """
        members = self.members if members is None else members
        columns = self.columns
        if columns and (origin is not None or neighbors is not self.neighbors):
            bare = GraphBatch(self.device, members, row_start, neighbors)
            nodes = self.device.xp.arange(self.n_nodes, dtype=np.int32) if origin is None else origin()
            if len(nodes) != bare.n_nodes:
                raise ValueError(f"a graph of {bare.n_nodes:,} nodes was given origins for {len(nodes):,}")
            columns = columns.carried(self, bare.links, nodes, records)
        target = device or self.device
        if target is not self.device:

            def move(array: Array) -> Array:
                return target.asarray(self.device.to_host(array))

            row_start, neighbors, columns = move(row_start), move(neighbors), columns.map_arrays(move)
        derived = GraphBatch(target, members, row_start, neighbors, columns)
        if node_start is not None:
            derived.node_start = node_start
        if link_start is not None:
            derived.link_start = link_start
        return derived

    def to(self, device: Device) -> GraphBatch:
        """Return a new batch on `device`, with empty caches. On the same device it shares the arrays."""
        return self.derive(self.row_start, self.neighbors, device=device)

    def with_links(self, a: Array, b: Array) -> GraphBatch:
        """Return the same nodes with the given links, which are cleaned as in `from_links`."""
        return self.derive(*sorted_rows(self.device, self.n_nodes, a, b))

    def with_added_arcs(self, a: Array, b: Array) -> GraphBatch:
        """Return the graph with these arcs too. Each new one takes the times and weights of another arc."""
        a, b = (self.device.xp.concatenate(ends) for ends in zip(self.arcs(), (a, b), strict=True))
        if not self.directed:
            return self.with_links(a, b)
        records, a, b = copied_records(self, a, b)
        return self._with_rows(Rows(*sorted_rows(self.device, self.n_nodes, a, b)), records)

    def with_columns(
        self, *, records: LinkRecords | None = None, nodes: Mapping[str, Array] | None = None
    ) -> GraphBatch:
        """Return the same graphs with exactly these columns. With no arguments, the result has none."""
        columns = GraphColumns(records, dict(nodes or {}))
        columns.require_lengths(self.n_nodes)
        return GraphBatch(self.device, self.members, self.row_start, self.neighbors, columns)

    def keep_links(self, keep: Array) -> GraphBatch:
        """Return the same nodes, with only those of `links()` for which `keep` is true."""
        if self.records:
            return self.keep_records(keep.take(self.records.link))
        return self._with_rows(self._kept_entries(keep[self.link_of_entry]), None)

    def keep_records(self, keep: Array) -> GraphBatch:
        """Return the same nodes, with only some rows of `records`. A link that loses all of them is gone."""
        assert self.records is not None
        xp = self.device.xp
        kept = self.records.take(xp.flatnonzero(keep))
        has_records = xp.zeros(self.n_links, dtype=np.bool_)
        has_records[kept.link] = True
        new_link, entries = xp.cumsum(has_records, dtype=np.int32) - 1, has_records.take(self.link_of_entry)
        rest = self._with_rows(self._kept_entries(entries), replace(kept, link=new_link.take(kept.link)))
        rest._remember(
            new_link.take(self.link_of_entry.take(xp.flatnonzero(entries))), GraphBatch.link_of_entry
        )
        return rest

    def keep_arcs(self, keep: Array) -> GraphBatch:
        """Return the same nodes, with only those of `arcs()` for which `keep` is true."""
        if not self.directed:
            return self.keep_links(keep)
        rest = self.keep_records(keep.take(self.arc_of_record))
        rest._remember(self._kept_entries(keep, self.out), GraphBatch._arc_rows, True)
        return rest

    def share_arc_rows(self, copies: GraphBatch, kept: Array) -> None:
        """Give copies of this one directed graph their `out` and `into`, which is quicker than their own way.

        `kept` has a row for each copy, with a flag for each of `arcs()` that the copy has.
        """
        copy = self.device.xp.arange(len(kept), dtype=np.int32)[:, None]
        for outward in (True, False):
            rows = self._arc_rows(outward)
            if len(kept) > 1:
                ends = (rows.start[1:] + copy * self.n_arcs).reshape(-1)
                start = self.device.xp.concatenate([rows.start[:1], ends])
                rows = Rows(start, (rows.neighbors + copy * self.n_nodes).reshape(-1))
            entries = kept if outward else kept.take(arcs_of_inward_entries(self), axis=1)
            copies._remember(self._kept_entries(entries.reshape(-1), rows), GraphBatch._arc_rows, outward)

    def keep_nodes(self, keep: Array) -> GraphBatch:
        """Return one graph with only some of its nodes, renumbered in order, and the links among them."""
        xp, (member,) = self.device.xp, self.members
        origin = xp.flatnonzero(keep).astype(np.int32)
        first_side, names = int(keep[: member.first_side].sum()), member.names
        if names is not None:
            ids = [origin[:first_side], origin[first_side:] - member.first_side][-len(names.sides) :]
            sides = (subset(side, some, self.device) for side, some in zip(names.sides, ids, strict=True))
            # Sides that shared a name must still be told apart, even if those nodes are gone.
            names = NodeNames(*sides, disjoint=names.disjoint if member.first_side else None)
        features = member.features and member.features.take(self.device.to_host(origin))
        rows = self._kept_entries(keep.take(self.neighbors) & keep.take(self.row_of_entry()))
        return self.derive(
            xp.concatenate([rows.start.take(origin), rows.start[-1:]]),
            (xp.cumsum(keep, dtype=np.int32) - 1).take(rows.neighbors),
            members=[Member(origin.size, first_side, names, features)],
            origin=lambda: origin,
        )

    def _kept_entries(self, kept: Array, rows: Rows | None = None) -> Rows:
        """Return `rows`, or else `pattern`, with only the entries for which `kept` is true."""
        xp, rows = self.device.xp, rows or self.pattern
        kept_before = xp.zeros(kept.size + 1, dtype=np.int32)
        xp.cumsum(kept, dtype=np.int32, out=kept_before[1:])
        return Rows(kept_before[rows.start], rows.neighbors.take(xp.flatnonzero(kept)))

    def _with_rows(self, rows: Rows, records: LinkRecords | None) -> GraphBatch:
        columns = replace(self.columns, records=records) if self.records else self.columns
        return GraphBatch(self.device, self.members, rows.start, rows.neighbors, columns)

    def repeat(self, times: int) -> GraphBatch:
        """Return `times` copies of the whole batch, one after another."""
        if times == 1:
            return self
        xp = self.device.xp
        require_size(times * self.n_nodes, times * self.n_links)
        copy = xp.arange(times, dtype=np.int32)[:, None]
        row_ends = (self.row_start[1:] + copy * (2 * self.n_links)).reshape(-1)
        return self.derive(
            xp.concatenate([xp.zeros(1, dtype=np.int32), row_ends]),
            (self.neighbors + copy * self.n_nodes).reshape(-1),
            members=self.members * times,
            origin=lambda: xp.arange(times * self.n_nodes, dtype=np.int32) % self.n_nodes,
        )

    def member(self, position: int) -> GraphBatch:
        """Return one member as a batch of its own, with ids from 0."""
        if self.n_members == 1:
            return self
        first, last = (int(node) for node in self.node_start[position : position + 2])
        begin, end = (2 * int(link) for link in self.link_start[position : position + 2])
        member = self.derive(
            self.row_start[first : last + 1] - begin,
            self.neighbors[begin:end] - first,
            members=[self.members[position]],
            origin=lambda: self.device.xp.arange(first, last, dtype=np.int32),
        )
        self._hand_down(member, position)
        return member

    @cached_property
    def node_start(self) -> Any:
        """On the host, each member's first id, followed by the number of nodes."""
        return np.cumsum([0, *(member.n_nodes for member in self.members)])

    @cached_property
    def link_start(self) -> Any:
        """On the host, each member's first position in `links()`, followed by the number of links."""
        return self.device.to_host(self.row_start[self.node_start_on_device]).astype(np.int64) // 2

    @property
    @cached
    def node_start_on_device(self) -> Array:
        return self.device.asarray(self.node_start, np.int32)

    @property
    @cached
    def largest_member(self) -> int:
        """The number of nodes of the largest member."""
        return int(np.diff(self.node_start).max())

    @property
    @cached
    def degree(self) -> Array:
        return self.row_start[1:] - self.row_start[:-1]

    @property
    @cached
    def max_degree(self) -> int:
        return int(self.degree.max()) if self.n_nodes else 0

    @property
    def pattern(self) -> Rows:
        """The symmetric 0/1 adjacency, as kernels take it."""
        return Rows(self.row_start, self.neighbors)

    @property
    @cached
    def adjacency(self) -> Any:
        """A SciPy or CuPy sparse array of ones, which shares this batch's index arrays."""
        ones = self.device.xp.ones(self.neighbors.size, dtype=np.float64)
        shape = (self.n_nodes, self.n_nodes)
        return self.device.sparse.csr_array((ones, self.neighbors, self.row_start), shape=shape)

    @property
    @cached
    def link_of_entry(self) -> Array:
        """For each entry of `neighbors`, its link's position in `links()`."""
        xp = self.device.xp
        mirror = xp.empty_like(self.neighbors)
        self.device.launch("mirror_entries", self.n_nodes, lanes=8, graph=self.pattern, mirror=mirror)
        entry = xp.arange(mirror.size, dtype=np.int32)
        return xp.cumsum(entry < mirror, dtype=np.int32)[xp.minimum(entry, mirror)] - 1

    def row_of_entry(self) -> Array:
        """Return, for each entry of `neighbors`, the node whose row holds it."""
        return segment_of_item(self.device, self.row_start, self.neighbors.size)

    def links(self) -> tuple[Array, Array]:
        """Return each link once, as a < b, sorted by a and then by b."""
        rows = self.row_of_entry()
        upper = self.device.xp.flatnonzero(rows < self.neighbors)
        return rows[upper], self.neighbors[upper]

    def has_link(self, a: Array, b: Array) -> Array:
        """Return a mask of the pairs that are linked, in either direction."""
        return self._find(self.pattern, True, a, b)

    def has_arc(self, a: Array, b: Array) -> Array:
        """Return a mask of the pairs with an arc from `a` to `b`, or with a link if there is no direction."""
        return self._find(self.out, not self.directed, a, b)

    def _find(self, rows: Rows, symmetric: bool, a: Array, b: Array) -> Array:
        linked = self.device.xp.empty(len(a), dtype=np.bool_)
        self.device.launch(
            "find_links", len(a), lanes=1, graph=rows, symmetric=symmetric, a=a, b=b, linked=linked
        )
        return linked

    def member_of(self, nodes: Array) -> Array:
        """Return the position of each node's member."""
        return self.device.xp.searchsorted(self.node_start_on_device, nodes, side="right") - 1

    @property
    def records(self) -> LinkRecords | None:
        return self.columns.records

    @property
    def directed(self) -> bool:
        return self.records is not None and self.records.backward is not None

    @property
    def has_time(self) -> bool:
        return self.records is not None and self.records.time is not None

    @property
    def has_weights(self) -> bool:
        return self.records is not None and self.records.weight is not None

    def record_ends(self) -> tuple[Array, Array]:
        """Return the source and the target of each row of `records`. Without direction, a < b."""
        assert self.records is not None
        xp, backward = self.device.xp, self.records.backward
        low, high = (end.take(self.records.link) for end in self.links())
        if backward is None:
            return low, high
        return xp.where(backward, high, low), xp.where(backward, low, high)

    @property
    def out(self) -> Rows:
        """Each node's successors. Without direction this is `pattern`."""
        return self._arc_rows(True) if self.directed else self.pattern

    @property
    def into(self) -> Rows:
        """Each node's predecessors. Without direction this is `pattern`."""
        return self._arc_rows(False) if self.directed else self.pattern

    @cached
    def _arc_rows(self, outward: bool) -> Rows:
        return self._kept_entries(arc_entries(self, outward))

    @property
    def n_arcs(self) -> int:
        """The number of `arcs()`."""
        return int(self.out.neighbors.size) if self.directed else self.n_links

    @cached_property
    def arc_start(self) -> Any:
        """On the host, each member's first position in `arcs()`, followed by the number of arcs."""
        if not self.directed:
            return self.link_start
        return self.device.to_host(self.out.start[self.node_start_on_device]).astype(np.int64)

    def arcs(self) -> tuple[Array, Array]:
        """Return each arc, sorted by source and then by target. Without direction these are `links()`."""
        if not self.directed:
            return self.links()
        return segment_of_item(self.device, self.out.start, self.n_arcs), self.out.neighbors

    @property
    @cached
    def arc_of_record(self) -> Array:
        """For each row of `records`, its position in `arcs()`."""
        assert self.records is not None
        return arcs_of_records(self) if self.directed else self.records.link

    @property
    @cached
    def link_weights(self) -> Array:
        """The weight of each of `links()`, which is the sum over its arcs and events."""
        assert self.records is not None and self.records.weight is not None
        if self.records.link.size == self.n_links:
            return self.records.weight
        return segment_sums(self.device, run_starts(self.device.xp, self.records.link), self.records.weight)

    def with_values(self, per_link: Array) -> Rows:
        """Return `pattern` with a float64 value for each of `links()`, in both of its entries."""
        return Rows(self.row_start, self.neighbors, per_link.take(self.link_of_entry))

    def node_sums(self, per_link: Array) -> Array:
        """Return, for each node, the sum of a float64 value over its links."""
        return segment_sums(self.device, self.row_start, per_link.take(self.link_of_entry))
