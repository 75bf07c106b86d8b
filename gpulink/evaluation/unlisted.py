"""Counts the test negatives of one graph without listing them, as a whole or by the degrees of their ends."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from gpulink.device import Array
from gpulink.evaluation.link_order import cached_links
from gpulink.evaluation.unlinked import UnlinkedShare
from gpulink.graph.batch import GraphBatch
from gpulink.topk.candidates import degree_classes


class UnlistedNegatives:
    """The pairs of `share` that `graph` does not link. `graph` is the one on which they are scored.

    Unless it `is_noisy`, all its links must be links of the share's network.
    """

    def __init__(self, share: UnlinkedShare, graph: GraphBatch, is_noisy: bool) -> None:
        self.share, self.graph, self._xp = share, graph, graph.device.xp
        self._added = (self._xp.empty(0, dtype=np.int32),) * 2
        if is_noisy:
            a, b = graph.links()
            added = self._xp.flatnonzero(~share.network.has_link(a, b))
            added = added[share.contains(a[added], b[added])]
            self._added = a[added], b[added]
        self.size = share.size - len(self._added[0])

    def by_degrees(self) -> Array:
        """Return a new table: entry (i, j) counts the pairs a < b with a in class i and b in class j.

        A class is the nodes of one degree. M links give at most 2√M classes. Only the sum of entries (i, j)
        and (j, i) is exact, which is all that a symmetric score needs.
        """
        return self._table.copy()

    def table_of(self, a: Array, b: Array) -> Array:
        """Return the table of these pairs."""
        examples, class_of = self._classes
        n = examples.size
        if a.size == 0:
            return self._xp.zeros((n, n), dtype=np.int64)
        return self._xp.bincount(class_of.take(a) * np.int64(n) + class_of.take(b), minlength=n * n).reshape(
            n, n
        )

    def examples(self, table: Array) -> tuple[Array, Array, Array]:
        """Return a pair of nodes for each two degrees that the table counts, and how many it stands for."""
        xp, examples = self._xp, self._classes[0]
        folded = xp.triu(table) + xp.triu(table.T, 1)
        i, j = xp.nonzero(folded)
        return examples.take(i), examples.take(j), folded[i, j]

    @cached_property
    def _classes(self) -> tuple[Array, Array]:
        """A node of each class, and each node's class."""
        _, examples, class_of = degree_classes(self.graph)
        return examples, class_of.astype(np.int32)

    @cached_property
    def _table(self) -> Array:
        xp, (examples, class_of) = self._xp, self._classes
        if not self.share.is_whole:
            return self.share.count_by_class(class_of, class_of, (examples.size,) * 2) - self.table_of(
                *self._added
            )
        side = self.graph.members[0].first_side
        sizes = xp.bincount(class_of[side:], minlength=examples.size)
        if side:
            table = xp.outer(xp.bincount(class_of[:side], minlength=examples.size), sizes)
        else:
            table = xp.triu(xp.outer(sizes, sizes), 1) + xp.diag(sizes * (sizes - 1) // 2)
        return table - self.table_of(*cached_links(self.share.network)) - self.table_of(*self._added)
