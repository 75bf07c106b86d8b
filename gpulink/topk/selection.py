"""Which links a prediction asks for, which pairs that allows, and the links that it gets."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gpulink.device import Array, Device, Rows
from gpulink.device.segments import segment_of_item
from gpulink.graph.batch import GraphBatch

SOURCE, TARGET = 1, 2  # TargetFilter::Role in kernels/topk/path_step.cuh


@dataclass(frozen=True, eq=False)
class Selection:
    """Asks for the best `top` pairs, the best `per_node` for each source, or with neither, all pairs.

    Only pairs that reach `min_score` are listed. `sources` and `targets` are ascending, distinct int32 ids.
    """

    top: int | None = None
    per_node: int | None = None
    min_score: float | None = None
    sources: Array | None = None
    targets: Array | None = None
    exclude: tuple[Array, Array] | None = None
    # Whether the links may have int64 ids. No kernel takes those, but a frame can without a copy.
    wide_ids: bool = False
    # `capped_links` applies these two, and the searches do not know them. The links of `uncounted` are listed
    # where the cap allows, but use up no place, either of a node or of the list.
    max_per_node: int | None = None
    uncounted: GraphBatch | None = None

    @property
    def limit(self) -> int | None:
        """The length of one list."""
        return self.per_node or self.top

    def is_reversed(self, first_side: int) -> bool:
        """Whether the pairs asked for lead from the second side of a bipartite graph to the first."""
        if self.sources is not None and self.sources.size and int(self.sources[0]) >= first_side:
            return True
        return self.targets is not None and self.targets.size > 0 and int(self.targets[-1]) < first_side

    def map_arrays(self, function: Any) -> Selection:
        sources, targets = (ids if ids is None else function(ids) for ids in (self.sources, self.targets))
        exclude = self.exclude and (function(self.exclude[0]), function(self.exclude[1]))
        return Selection(self.top, self.per_node, self.min_score, sources, targets, exclude)


class Links(NamedTuple):
    """Pairs and their keys: the score, then any that break its ties."""

    a: Array
    b: Array
    keys: tuple[Array, ...]
    ranks: Array | None = None  # They count from 1. Only lists per node in their final order have them.

    @property
    def score(self) -> Array:
        return self.keys[0]

    @property
    def size(self) -> int:
        return int(self.a.size)

    def take(self, rows: Array) -> Links:
        return Links(self.a.take(rows), self.b.take(rows), tuple(key.take(rows) for key in self.keys))

    def map_arrays(self, function: Any) -> Links:
        ranks = self.ranks if self.ranks is None else function(self.ranks)
        return Links(function(self.a), function(self.b), tuple(map(function, self.keys)), ranks)

    @staticmethod
    def join(device: Device, parts: Sequence[Links], n_keys: int) -> Links:
        xp = device.xp
        parts = [part for part in parts if part.size] or parts[:1]
        if len(parts) == 1:
            return parts[0]
        if not parts:
            a, b, ranks = (xp.empty(0, dtype=dtype) for dtype in (np.int32, np.int32, np.int64))
            return Links(a, b, tuple(xp.empty(0) for _ in range(n_keys)), ranks)
        a, b, keys, ranks = zip(*parts, strict=True)
        return Links(
            xp.concatenate(a),
            xp.concatenate(b),
            tuple(map(xp.concatenate, zip(*keys, strict=True))),
            None if any(rank is None for rank in ranks) else xp.concatenate(ranks),
        )


class Allowed:
    """The pairs (source, target) that a selection may list on one graph.

    On an undirected graph, a list for the whole graph has each pair once. If either end could be the source,
    the lower id is. On a directed graph a pair is an arc, so the reverse of a known arc is allowed, and
    an exclusion leaves its reverse allowed.
    """

    def __init__(self, batch: GraphBatch, selection: Selection) -> None:
        self.batch, self.device, self.selection = batch, batch.device, selection
        self.one_list = not selection.per_node
        self.each_pair_once = self.one_list and not batch.directed
        self.has_reversed_arcs = batch.directed  # Whether some allowed pairs are linked, the other way.
        split = batch.members[0].first_side
        sides = [(0, split or batch.n_nodes), (split, batch.n_nodes)]
        source_side, self.target_side = sides[::-1] if split and selection.is_reversed(split) else sides
        self.sources = self._within(selection.sources, *source_side)
        self._any_target = selection.targets is None and not split
        self.excluded = selection.exclude and GraphBatch.from_links(
            batch.device, batch.members, *selection.exclude, directed=batch.directed
        )

    def only_unlinked(self) -> Allowed:
        """Return the allowed pairs that have no arc either way."""
        unlinked = copy.copy(self)
        unlinked.has_reversed_arcs = False
        return unlinked

    @property
    def known(self) -> Rows:
        """For each source, the targets that the graph's own links rule out."""
        return self.batch.out if self.has_reversed_arcs else self.batch.pattern

    @property
    def ruled_out(self) -> list[Rows]:
        """The known links, and then the exclusions if there are any."""
        return [self.known, self.excluded.out] if self.excluded else [self.known]

    def _is_known(self, a: Array, b: Array) -> Array:
        return self.batch.has_arc(a, b) if self.has_reversed_arcs else self.batch.has_link(a, b)

    def _within(self, ids: Array | None, first: int, stop: int) -> Array:
        if ids is None:
            return self.device.xp.arange(first, stop, dtype=np.int32)
        return ids if stop - first == self.batch.n_nodes else ids[(ids >= first) & (ids < stop)]

    @cached_property
    def targets(self) -> Array:
        return self._within(self.selection.targets, *self.target_side)

    @property
    def n_targets(self) -> int:
        return self.batch.n_nodes if self._any_target else int(self.targets.size)

    @cached_property
    def roles(self) -> Array | None:
        """Each node's SOURCE and TARGET bits, or None if they would rule out no pair."""
        if self._any_target and (self.selection.sources is None or not self.each_pair_once):
            return None
        roles = self.device.xp.zeros(self.batch.n_nodes, dtype=np.uint8)
        roles[self.targets] = TARGET
        roles[self.sources] |= SOURCE
        return roles

    def have_roles(self, a: Array, b: Array) -> Array:
        """Return whether `a` may be the source of a pair with `b`, ignoring links and exclusions."""
        if self.roles is None:
            return a < b if self.each_pair_once else a != b
        of_a, of_b = self.roles.take(a), self.roles.take(b)
        fits = (of_a & SOURCE > 0) & (of_b >= TARGET) & (a != b)
        return fits & ((a < b) | (of_b & SOURCE == 0) | (of_a < TARGET)) if self.each_pair_once else fits

    def rows(self, a: Array, b: Array) -> Array:
        """Return the positions of the allowed pairs. Every node in `a` must be a source."""
        rows = self.device.xp.flatnonzero(self.have_roles(a, b))
        a, b = a.take(rows), b.take(rows)
        known = self._is_known(a, b)
        if self.excluded:
            known |= self.excluded.has_arc(a, b)
        return rows[~known]

    def count(self) -> int:
        """Return the number of allowed pairs."""
        xp = self.device.xp
        both = int(xp.isin(self.sources, self.targets).sum())
        pairs = self.sources.size * self.n_targets - (both * (both + 1) // 2 if self.each_pair_once else both)
        for is_exclusion, rows in enumerate(self.ruled_out):
            a, b = segment_of_item(self.device, rows.start, rows.neighbors.size), rows.neighbors
            taken = self.have_roles(a, b) & xp.isin(a, self.sources)
            pairs -= int((taken & ~self._is_known(a, b) if is_exclusion else taken).sum())
        return int(pairs)
