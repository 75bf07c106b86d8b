"""Counts the test negatives of one graph without listing them, as a whole or by the degrees of their ends."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from gpulink.device import Array
from gpulink.evaluation.link_order import cached_arcs
from gpulink.evaluation.unlinked import UnlinkedShare
from gpulink.graph.batch import GraphBatch


class UnlistedNegatives:
    """The pairs of `share` that `graph` does not link. `graph` is the one on which they are scored.

    Unless it `is_noisy`, all its links must be links of the share's network.
    """

    def __init__(self, share: UnlinkedShare, graph: GraphBatch, is_noisy: bool) -> None:
        self.share, self.graph, self._xp, self._is_noisy = share, graph, graph.device.xp, is_noisy
        self.added = (self._xp.empty(0, dtype=np.int32),) * 2  # The share's pairs that noise has linked.
        if is_noisy:
            a, b = graph.arcs()
            added = self._xp.flatnonzero(~share.network.has_arc(a, b))
            added = added[share.contains(a[added], b[added])]
            self.added = a[added], b[added]
        self.size = share.size - len(self.added[0])

    @cached_property
    def linked(self) -> GraphBatch:
        """An undirected graph of the pairs that a search for negatives has to leave out."""
        network = self.share.network
        if not network.directed:
            return network
        bare = network.with_columns()
        return bare.with_added_arcs(*self.graph.arcs()) if self._is_noisy else bare

    @cached_property
    def reversed_arcs(self) -> tuple[Array, Array]:
        """The negatives of a directed graph that `linked` holds, since they have an arc the other way."""
        a, b = self.linked.row_of_entry(), self.linked.neighbors
        rows = self._xp.flatnonzero(~self.share.network.has_arc(a, b) & ~self.graph.has_arc(a, b))
        if not self.share.is_whole:
            rows = rows[self.share.contains(a[rows], b[rows])]
        return a[rows], b[rows]

    @cached_property
    def by_degrees(self) -> NegativesByEnds:
        """M links give at most 2√M distinct degrees, so this has at most 4M classes of pairs."""
        return NegativesByEnds(self, self.graph.degree, self.graph.degree)


class NegativesByEnds:
    """Counts negatives (a, b) by the values `of_a[a]` and `of_b[b]`. The nodes of one value form a class.

    Entry (i, j) of a table counts the pairs with a in class i and b in class j. Without direction the two
    arrays must be equal, and only the sum of entries (i, j) and (j, i) is exact, which is all that a
    symmetric score needs.
    """

    def __init__(self, negatives: UnlistedNegatives, of_a: Array, of_b: Array) -> None:
        self._graph, self._xp = negatives.graph, negatives.graph.device.xp
        self._share, self._added = negatives.share, negatives.added
        self._example_a, self._class_a = by_a = self._classes(of_a)
        self._example_b, self._class_b = by_a if of_b is of_a else self._classes(of_b)
        self._shape = self._example_a.size, self._example_b.size

    def _classes(self, values: Array) -> tuple[Array, Array]:
        """Return a node of each class, and each node's class."""
        _, examples, class_of = self._xp.unique(values, return_index=True, return_inverse=True)
        return examples.astype(np.int32), class_of.astype(np.int32)

    def table_of(self, a: Array, b: Array) -> Array:
        """Return the table of these pairs."""
        if a.size == 0:
            return self._xp.zeros(self._shape, dtype=np.int64)
        cell = self._class_a.take(a) * np.int64(self._shape[1]) + self._class_b.take(b)
        return self._xp.bincount(cell, minlength=self._shape[0] * self._shape[1]).reshape(self._shape)

    def examples(self, table: Array) -> tuple[Array, Array, Array]:
        """Return a pair of nodes for each two classes that the table counts, and how many it stands for."""
        xp = self._xp
        if not self._graph.directed:
            table = xp.triu(table) + xp.triu(table.T, 1)
        i, j = xp.nonzero(table)
        return self._example_a.take(i), self._example_b.take(j), table[i, j]

    @cached_property
    def table(self) -> Array:
        """The table of all the negatives."""
        if self._share.is_whole:
            table = self._all_pairs() - self.table_of(*cached_arcs(self._share.network))
        else:
            table = self._share.count_by_class(self._class_a, self._class_b, self._shape)
        return table - self.table_of(*self._added)

    def _all_pairs(self) -> Array:
        xp, graph, side = self._xp, self._graph, self._graph.members[0].first_side

        def between(sources: slice, targets: slice) -> Array:
            n_sources = xp.bincount(self._class_a[sources], minlength=self._shape[0])
            return xp.outer(n_sources, xp.bincount(self._class_b[targets], minlength=self._shape[1]))

        if side:
            first, second = slice(side), slice(side, None)
            return between(first, second) + (between(second, first) if graph.directed else 0)
        nodes = xp.arange(graph.n_nodes)
        ordered = between(slice(None), slice(None)) - self.table_of(nodes, nodes)
        return ordered if graph.directed else xp.triu(ordered, 1) + xp.diag(xp.diag(ordered) // 2)
