"""Unlinked pairs of copies of networks: sampled uniformly or by degree, or all of them in pieces.

On a network declared bipartite, only pairs that join the two sides count. On a directed one, pairs are
ordered, and (a, b) is unlinked unless it is an arc itself. So the reverse of an arc may be an unlinked pair.
"""

from __future__ import annotations

from collections.abc import Iterator
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from gpulink.caching import cached
from gpulink.device import Array, Rows
from gpulink.device.segments import running_total, segment_of_item, spread, starts
from gpulink.evaluation.link_order import cached_arcs, copies_without, copy_starts
from gpulink.evaluation.pairs import Pairs
from gpulink.evaluation.random import substream
from gpulink.graph.batch import GraphBatch
from gpulink.progress import progress

Factors = tuple[Array, Array]

_TILE = 512
_BYTES_PER_DRAW = 96  # The memory that one draw takes while duplicates are removed.


class _Partners(NamedTuple):
    """Node a pairs with the nodes from `first[a]` up to `end[a]`, except those in its row of `taken`."""

    first: Array
    end: Array
    taken: Rows
    first_later: Array  # The entry of `taken` from which a node's row lies in its range.


def _partners(networks: GraphBatch) -> _Partners:
    """This is the one place that says which pairs count, on each kind of network."""
    device, xp, start = networks.device, networks.device.xp, networks.node_start
    nodes, (a, b) = xp.arange(networks.n_nodes + 1, dtype=np.int32), cached_arcs(networks)
    first_side = np.array([member.first_side for member in networks.members])
    end = spread(device, start[1:].astype(np.int32), start)
    second_side = spread(device, np.where(first_side > 0, start[:-1] + first_side, 0), start)
    one_sided, on_first_side = second_side == 0, nodes[:-1] < second_side
    if not networks.directed:
        # Each pair is listed from its lower end, so a node pairs only with nodes that follow it.
        first = xp.where(one_sided, nodes[1:], xp.where(on_first_side, second_side, end))
        first_later = networks.row_start[1:] - xp.diff(xp.searchsorted(a, nodes))
        return _Partners(first, end, networks.pattern, first_later)
    first = xp.where(on_first_side, second_side, spread(device, start[:-1], start))
    end = xp.where(one_sided | on_first_side, end, second_side)
    # A node that lies in its own range is put in its own row, so that it is never paired with itself.
    loops_before = running_total(xp, one_sided).astype(np.int32)
    row_start = networks.out.start + loops_before
    taken = segment_of_item(device, row_start, int(row_start[-1]))
    taken[xp.arange(a.size) + loops_before[a + (b > a)]] = b
    return _Partners(first, end, Rows(row_start, taken), row_start[:-1])


class _Numbering:
    """Numbers the unlinked pairs of each network, so that drawing a number draws a pair.

    With two `factors` per node, pair (a, b) owns factors[0][a] * factors[1][b] numbers, and so is that much
    likelier to be drawn. kernels/evaluation/unlinked_pairs.cu turns numbers into pairs.
    """

    def __init__(self, networks: GraphBatch, factors: Factors | None) -> None:
        device, xp = networks.device, networks.device.xp
        first_partner, end, taken, first_later = _partners(networks)
        row_end = taken.start[1:]
        source_factor = factor_before = neighbors_before = None
        if factors is None:
            numbers = end - first_partner - (row_end - first_later)
        else:
            source_factor, factor_before = factors[0].astype(np.int32), running_total(xp, factors[1])
            neighbors_before = running_total(xp, factors[1][taken.neighbors])
            linked = neighbors_before[row_end] - neighbors_before[first_later]
            numbers = source_factor * (factor_before[end] - factor_before[first_partner] - linked)
        numbers_before = running_total(xp, numbers)
        self.totals = np.diff(device.to_host(numbers_before[networks.node_start_on_device]))
        self.tables = {
            "graph": taken,
            "numbers_before": numbers_before,
            "first_partner": first_partner.astype(np.int32),
            "first_later": first_later.astype(np.int32),
            "source_factor": source_factor,
            "factor_before": factor_before,
            "neighbors_before": neighbors_before,
        }


def end_degrees(networks: GraphBatch) -> tuple[Array, Array]:
    """Return each node's out-degree and in-degree. Without direction, both are its degree."""
    return networks.device.xp.diff(networks.out.start), networks.device.xp.diff(networks.into.start)


@cached
def _numbering(networks: GraphBatch, by_degree: bool) -> _Numbering:
    return _Numbering(networks, end_degrees(networks) if by_degree else None)


@cached
def _count_without_isolated_nodes(networks: GraphBatch) -> np.ndarray:
    out_degree, in_degree = end_degrees(networks)
    return _Numbering(networks, (out_degree > 0, in_degree > 0)).totals


def count_unlinked(networks: GraphBatch, by_degree: bool = False) -> np.ndarray:
    """Count each network's pairs that can be drawn. By degree, a pair with an isolated node cannot."""
    return _count_without_isolated_nodes(networks) if by_degree else _numbering(networks, False).totals


def sample_unlinked(
    networks: GraphBatch,
    network_of: np.ndarray,
    streams: np.ndarray,
    counts: np.ndarray,
    first: np.ndarray | int = 0,
) -> Pairs:
    """Return `counts` unlinked pairs of each copy, from position `first` of a uniformly random order."""
    return _pairs(networks, network_of, streams, first, counts)


def stream_unlinked(
    networks: GraphBatch, network_of: np.ndarray, streams: np.ndarray, counts: np.ndarray, piece: int
) -> Iterator[Pairs]:
    """Yield the pairs that `sample_unlinked` returns, but in node order and about `piece` at a time."""
    start = starts(count_unlinked(networks)[network_of])
    whole = counts.sum() == start[-1]
    step = piece if whole else piece * min(int(start[-1] // counts.sum()), 8)
    for begin in range(0, start[-1], step):
        first = np.clip(begin - start[:-1], 0, None)
        pairs = _pairs(
            networks, network_of, streams, first, np.diff(np.clip(start, begin, begin + step)), counts
        )
        yield pairs if whole else pairs.keep(pairs.a >= 0)


class UnlinkedShare:
    """The pairs that `sample_unlinked` returns for one copy of one network, known without being listed."""

    def __init__(self, network: GraphBatch, stream: np.ndarray, size: int) -> None:
        self.network, self._stream, self.size = network, stream, size
        self.n_unlinked = int(count_unlinked(network)[0])
        self.is_whole = size == self.n_unlinked

    def contains(self, a: Array, b: Array) -> Array:
        """Return a mask of the pairs in the share. Each must be a pair as it could be drawn."""
        device = self.network.device
        inside = device.xp.empty(len(a), dtype=np.bool_)
        pairs = {"a": a, "b": b, "n_pairs": len(a), "inside": inside}
        device.launch("pairs_in_share", -(-len(a) // _TILE), tile=_TILE, share=self._argument(), **pairs)
        return inside

    def count_by_class(self, class_of_a: Array, class_of_b: Array, shape: tuple[int, int]) -> Array:
        """Count the pairs by the classes of a (rows) and b (columns). It tries every pair."""
        device, xp = self.network.device, self.network.device.xp
        numbers_before = _numbering(self.network, False).tables["numbers_before"]
        table, n_classes = xp.zeros(shape, dtype=np.int64), shape[1]
        with progress("counting", self.n_unlinked) as bar:
            # A byte is charged for each partner, so that the parts are short enough to show progress.
            for part in device.batches(self.network.n_nodes, 8 * n_classes + self.network.n_nodes):
                counts = xp.zeros((part.stop - part.start, n_classes), dtype=np.uint64)
                device.launch(
                    "share_by_class",
                    len(counts),
                    lanes=256,
                    share=self._argument(),
                    first_source=part.start,
                    class_of=class_of_b,
                    n_classes=n_classes,
                    tile=2 * _TILE,
                    counts=counts,
                )
                xp.add.at(table.view(np.uint64), class_of_a[part], counts)
                bar.advance(int(numbers_before[part.stop] - numbers_before[part.start]))
        return table

    def _argument(self) -> SimpleNamespace:
        """Return the struct of kernels/evaluation/unlinked_share.cuh."""
        network, tables = self.network, _numbering(self.network, False).tables
        return SimpleNamespace(
            n_nodes=network.n_nodes,
            **{name: tables[name] for name in ("graph", "numbers_before", "first_partner", "first_later")},
            stream=network.device.asarray(substream(self._stream, "unlinked")),
            size=self.size,
        )


class Weighted:
    """Unlinked pairs whose ends are drawn in proportion to their degrees, or to other whole `factors`.

    A pair's source is drawn by the first factor, such as the out-degree, and its target by the second.
    """

    def __init__(self, networks: GraphBatch, network_of: np.ndarray, factors: Factors | None = None) -> None:
        self._networks, self._network_of = networks, network_of
        if factors is None:
            self._numbering, counts = _numbering(networks, True), count_unlinked(networks, True)
        else:
            self._numbering = _Numbering(networks, factors)
            counts = _Numbering(networks, (factors[0] > 0, factors[1] > 0)).totals
        self.available = counts[network_of]  # For each copy, the number of pairs that can be drawn.

    @classmethod
    def matched(cls, networks: GraphBatch, network_of: np.ndarray, links: Pairs) -> Weighted:
        """Return the pairs whose ends are drawn from the ends of each copy's `links`."""
        xp, n_arcs = networks.device.xp, copy_starts(networks.arc_start, network_of)[-1]
        copies = copies_without(networks, network_of, xp.zeros(n_arcs, dtype=np.bool_), 0 * network_of)
        of_a, of_b = (xp.bincount(end, minlength=copies.n_nodes) for end in (links.a, links.b))
        factors = (of_a, of_b) if networks.directed else (of_a + of_b, of_a + of_b)
        return cls(copies, np.arange(len(network_of)), factors)

    def sample(self, streams: np.ndarray, counts: np.ndarray) -> Pairs:
        """Return `counts` distinct pairs of each copy, or all that are available."""
        counts = np.minimum(counts, self.available)
        return _distinct_draws(self._networks, self._network_of, streams, counts, self._numbering)


def _distinct_draws(
    networks: GraphBatch,
    network_of: np.ndarray,
    streams: np.ndarray,
    counts: np.ndarray,
    numbering: _Numbering,
) -> Pairs:
    device, xp = networks.device, networks.device.xp
    n_numbers = numbering.totals[network_of]
    node_start = device.asarray(copy_starts(networks.node_start, network_of))
    most = max(device.memory_budget // _BYTES_PER_DRAW // len(counts), 1)
    drawn = np.zeros_like(counts)
    found = _pairs(networks, network_of, streams, 0, drawn, numbering=numbering)
    while (short := found.counts < counts).any():
        draws = (
            np.minimum(np.maximum(counts + counts // 4, np.minimum(drawn, most)), n_numbers - drawn) * short
        )
        new = _pairs(networks, network_of, streams, drawn, draws, numbering=numbering)
        drawn += draws
        a, b = xp.concatenate([found.a, new.a]), xp.concatenate([found.b, new.b])
        _, first_seen = xp.unique((a.astype(np.int64) << 32) + b, return_index=True)
        copy = xp.searchsorted(node_start, a[first_seen].astype(np.int64), side="right") - 1
        in_order = xp.sort(copy * len(a) + first_seen) % len(a)
        start = device.to_host(xp.searchsorted(copy, xp.arange(len(counts) + 1)))
        found = Pairs(device, a[in_order], b[in_order], start).part(0, np.minimum(np.diff(start), counts))
    return found


def _pairs(
    networks: GraphBatch,
    network_of: np.ndarray,
    streams: np.ndarray,
    first: np.ndarray | int,
    counts: np.ndarray,
    share: np.ndarray | None = None,
    numbering: _Numbering | None = None,
) -> Pairs:
    device, numbering = networks.device, numbering or _numbering(networks, False)
    # The kernel's shuffle might loop forever on a position beyond its last number.
    if ((first + counts > numbering.totals[network_of]) & (counts > 0)).any():
        raise ValueError("more unlinked pairs were asked for than there are")
    start = starts(counts)
    a, b = (device.xp.empty(start[-1], dtype=np.int32) for _ in range(2))
    device.launch(
        "unlinked_pairs",
        -(-len(a) // _TILE),
        tile=_TILE,
        **numbering.tables,
        node_start=networks.node_start_on_device,
        network_of=device.asarray(network_of, np.int64),
        copy_node_start=device.asarray(copy_starts(networks.node_start, network_of)),
        stream=device.asarray(substream(streams, "unlinked")),
        first_draw=device.asarray(np.full(len(counts), first, dtype=np.int64)),
        share=None if share is None else device.asarray(share, np.int64),
        start=device.asarray(start),
        n_copies=len(counts),
        a=a,
        b=b,
    )
    return Pairs(device, a, b, start)
