"""Hiding all the links of some nodes, to measure how well the links of new nodes are predicted."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from gpulink.device import Array
from gpulink.device.segments import starts
from gpulink.errors import InputError
from gpulink.evaluation import random
from gpulink.evaluation.link_order import cached_arcs
from gpulink.evaluation.negatives import MOST_TRAINING_NEGATIVES, FixedNegatives, share_of
from gpulink.evaluation.pairs import Pairs
from gpulink.evaluation.split import NegativeSets, Split, SplitOptions
from gpulink.features.joined import described_nodes
from gpulink.graph.batch import GraphBatch
from gpulink.graph.csr import ordered_keys

Ends = tuple[Array, Array]

MOST_ROUNDS = 20  # Of drawing negatives. Only a nearly complete graph needs more than two.
ALL_LISTED_UP_TO = 8  # If there are no more than this many pairs for each that is wanted, all are listed.


def hideable_nodes(graph: GraphBatch) -> Array:
    """Return the nodes that have links. If the graph has features, they must have those too."""
    hideable = graph.degree > 0
    if graph.members[0].features:
        hideable &= described_nodes(graph)
    return graph.device.xp.flatnonzero(hideable).astype(np.int32)


def count_hidden(graph: GraphBatch, hidden: float) -> int:
    n_nodes = int(hideable_nodes(graph).size)
    if (count := int(share_of(hidden, np.array([n_nodes]))[0])) == 0:
        raise InputError(
            f"the graph is too small to split: hidden={hidden:g} of {n_nodes} nodes is under one"
        )
    return count


class HiddenNodes:
    """One graph without the links of some nodes. The pairs that touch those nodes are numbered from 0."""

    def __init__(self, whole: GraphBatch, hidden: float, stream: np.uint64) -> None:
        xp, side, nodes = whole.device.xp, whole.members[0].first_side, hideable_nodes(whole)
        order = xp.argsort(random.random_bits(stream, nodes))
        self.whole, self._stream = whole, stream
        self._nodes = xp.sort(nodes.take(order[: count_hidden(whole, hidden)]))
        self._is_hidden = xp.zeros(whole.n_nodes, dtype=np.bool_)
        self._is_hidden[self._nodes] = True
        a, b = cached_arcs(whole)
        touches = self._is_hidden.take(a) | self._is_hidden.take(b)
        self.graph, self.links = whole.keep_arcs(~touches), (a[touches], b[touches])
        # Each hidden node is paired with every node, or with every node of the other side.
        on_first = self._nodes < side
        self._first_partner = on_first * side
        n_partners = xp.where(on_first, whole.n_nodes - side, side or whole.n_nodes).astype(np.int64)
        self._start = xp.concatenate([xp.zeros(1, dtype=np.int64), n_partners.cumsum()])
        self._n_ways = 1 + whole.directed
        self._n_numbers = int(self._start[-1]) * self._n_ways
        n_hidden, n_first = self._nodes.size, int(on_first.sum())
        twice = n_first * (n_hidden - n_first) if side else n_hidden * (n_hidden + 1) // 2
        self.n_unlinked = self._n_numbers - twice * self._n_ways - self.links[0].size

    def _numbered(self, numbers: Array) -> Ends:
        xp, (place, way) = self.whole.device.xp, divmod(numbers, self._n_ways)
        row = xp.searchsorted(self._start, place, side="right") - 1
        partners = (place - self._start.take(row) + self._first_partner.take(row)).astype(np.int32)
        return self._unlinked(self._nodes.take(row), partners, way > 0)

    def _unlinked(self, nodes: Array, partners: Array, turned: Array) -> Ends:
        """Return those that are negatives. A pair of two hidden nodes counts only from its lower end."""
        whole, xp, side = self.whole, self.whole.device.xp, self.whole.members[0].first_side
        turned = turned if whole.directed else partners < nodes
        a, b = xp.where(turned, partners, nodes), xp.where(turned, nodes, partners)
        kept = ((nodes < partners) | ~self._is_hidden.take(partners)) & ~whole.has_arc(a, b)
        if side:
            kept &= (a < side) != (b < side)
        return a[kept], b[kept]

    def all_unlinked(self, piece: int) -> Iterator[Ends]:
        for first in range(0, self._n_numbers, piece):
            yield self._numbered(self.whole.device.xp.arange(first, min(first + piece, self._n_numbers)))

    def sample(self, count: int, kind: str) -> Ends:
        """Draw up to `count` distinct negatives.

        They are drawn uniformly, or each end by its "degree", or each end from the test links ("matched").
        """
        whole, xp = self.whole, self.whole.device.xp
        stream = random.substream(np.atleast_1d(self._stream), "negatives")
        if kind not in ("degree", "matched") and self._n_numbers <= ALL_LISTED_UP_TO * count:
            a, b = next(self.all_unlinked(self._n_numbers))
            chosen = xp.argsort(random.random_bits(stream[0], xp.arange(a.size)))[:count]
            return a.take(chosen), b.take(chosen)
        keys, link_ends = xp.zeros(0, dtype=np.int64), whole.neighbors[self._is_hidden.take(whole.neighbors)]
        pool = whole.neighbors
        if kind == "matched":
            pool = pool[self._is_hidden.take(whole.row_of_entry())]
        for turn in range(MOST_ROUNDS):
            drawn = random.random_uniform(random.substream(stream, turn)[0], xp.arange(6 * count)).reshape(
                3, -1
            )
            if kind in ("degree", "matched"):
                ends = zip((link_ends, pool), drawn, strict=False)
                nodes, partners = (some.take((share * some.size).astype(np.int64)) for some, share in ends)
                a, b = self._unlinked(nodes, partners, drawn[2] < 0.5)
            else:
                a, b = self._numbered((drawn[0] * self._n_numbers).astype(np.int64))
            keys = xp.concatenate([keys, ordered_keys(a, b)])
            keys = keys.take(xp.sort(xp.unique(keys, return_index=True)[1])[:count])
            if keys.size == count:
                break
        return (keys >> 32).astype(np.int32), keys.astype(np.int32)


class _Copies:
    """The members of a split, each with its own hidden nodes."""

    def __init__(self, graphs: Sequence[GraphBatch], streams: np.ndarray, hidden: float) -> None:
        self.parts = [
            HiddenNodes(graph, hidden, stream) for graph, stream in zip(graphs, streams, strict=True)
        ]
        self.graph = GraphBatch.concatenate([part.graph for part in self.parts])
        if min(part.n_unlinked for part in self.parts) == 0:
            raise InputError("there are no negatives: the hidden nodes are linked to all the others")

    def pairs(self, ends: Sequence[Ends], first_member: int = 0) -> Pairs:
        """Join the pairs of some consecutive members."""
        counts, xp = np.zeros(len(self.parts), np.int64), self.graph.device.xp
        counts[first_member : first_member + len(ends)] = [a.size for a, _ in ends]
        firsts = self.graph.node_start[first_member:].astype(np.int32)
        a, b = (
            xp.concatenate([end + first for end, first in zip(of_end, firsts, strict=False)])
            for of_end in zip(*ends, strict=True)
        )
        return Pairs(self.graph.device, a, b, starts(counts))

    @cached_property
    def links(self) -> Pairs:
        return self.pairs([part.links for part in self.parts])

    def sample(self, kind: str) -> Pairs:
        counts = (
            self.links.counts if kind != "all" else np.maximum(self.links.counts, MOST_TRAINING_NEGATIVES)
        )
        drawn = [part.sample(int(n), kind) for part, n in zip(self.parts, counts, strict=True)]
        if not all(a.size for a, _ in drawn):
            raise InputError("there are no negatives among the nodes that have links")
        return self.pairs(drawn)


class NewNodesPairs:
    """Every unlinked pair that touches a hidden node."""

    unlisted = None

    def __init__(self, copies: _Copies, training: Pairs) -> None:
        self.wholes = [part.whole for part in copies.parts]
        self._copies, self.n_test = copies, np.array([part.n_unlinked for part in copies.parts])
        self._training, self.n_training = training, training.counts

    def test(self, piece: int) -> Iterator[Pairs]:
        for member, part in enumerate(self._copies.parts):
            yield from (
                self._copies.pairs([ends], member) for ends in part.all_unlinked(piece) if ends[0].size
            )

    def training(self) -> Pairs:
        return self._training


def split_by_nodes(graphs: Sequence[GraphBatch], streams: np.ndarray, options: SplitOptions) -> Split:
    """Return a split with a member for each graph. A classifier learns from hiding further nodes."""
    copies = inner = _Copies(graphs, streams, options.hidden)
    training_links = training = copies.links.between(0, 0)
    if options.train_share:
        inner = _Copies(
            [part.graph for part in copies.parts], random.substream(streams, "inner"), options.hidden
        )
        training_links, training = inner.links, inner.sample(options.negatives)
    negatives: NegativeSets = NewNodesPairs(copies, training)
    if options.negatives != "all":
        negatives = FixedNegatives(copies.sample(options.negatives), training, in_pieces=False)
    return Split(copies.graph, copies.links, inner.graph, training_links, negatives, streams)
