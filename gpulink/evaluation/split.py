"""Splits: hidden links, negatives and the graphs that are left, for many repeats of many networks at once."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from gpulink.device.segments import spread, starts
from gpulink.errors import InputError, require_choice, require_int, require_number
from gpulink.evaluation import random
from gpulink.evaluation.link_order import cached_arcs, copies_without, copy_starts, removal_order
from gpulink.evaluation.negatives import NEGATIVES, Negatives, share_of
from gpulink.evaluation.pairs import Pairs
from gpulink.graph.batch import GraphBatch


@dataclass(frozen=True)
class SplitOptions:
    hidden: float = 0.2
    train_share: float = 0.5
    negatives: str = "uniform"
    keep_connected: bool = False
    folds: int | None = None  # If set, one of this many disjoint shares is hidden, in place of `hidden`.

    def __post_init__(self) -> None:
        if require_number("hidden", self.hidden, 0, 1) in (0, 1):
            raise InputError(f"hidden must be above 0 and below 1; got {self.hidden!r}")
        if require_number("train_share", self.train_share, 0, 1) == 1:
            raise InputError("train_share must be below 1, or no hidden link is left to test on")
        require_choice("negatives", self.negatives, NEGATIVES)
        if not isinstance(self.keep_connected, bool | np.bool_):
            raise InputError(f"keep_connected must be True or False; got {self.keep_connected!r}")
        if self.folds is not None:
            require_int("folds", self.folds, least=2)
            if self.keep_connected:
                raise InputError("folds hide every link in turn, so they cannot keep the graph connected")


class NegativeSets(Protocol):
    """The test and training negatives of a split, with their number for each member."""

    n_test: np.ndarray
    n_training: np.ndarray

    @property
    def unlisted(self) -> Negatives | None:
        """The draw of the test negatives, if they are a share of all unlinked pairs and not a short list."""

    def test(self, piece: int) -> Iterator[Pairs]: ...

    def training(self) -> Pairs: ...


@dataclass(frozen=True)
class Split:
    """A split for each member. Test pairs are scored on `graph`, and training pairs on `training_graph`."""

    graph: GraphBatch
    test_links: Pairs
    training_graph: GraphBatch  # This is `graph` itself, unless the training links were hidden from that.
    training_links: Pairs
    negatives: NegativeSets
    streams: np.ndarray
    # If each test link has its own list: where that starts among the test negatives, followed by their total.
    list_start: np.ndarray | None = None
    has_self_loops: bool = False  # Whether a test negative may pair a node with itself, as a benchmark's may.


def split_graph(
    graph: GraphBatch, options: SplitOptions, seed: int, repeats: Any = 1, name: str = ""
) -> Split:
    """Split one graph once per repeat. `repeats` is their count or their numbers."""
    streams = random.streams(seed, name, repeats)
    return make_split(graph, np.zeros(len(streams), dtype=np.int64), streams, options)


def make_split(
    networks: GraphBatch,
    network_of: np.ndarray,
    streams: np.ndarray,
    options: SplitOptions,
    fold: np.ndarray | None = None,
) -> Split:
    """Split copies of networks. Member i is a copy of network `network_of[i]`.

    Its split depends only on `streams[i]`, and on `fold[i]` if there are folds.
    """
    n_links = np.diff(networks.arc_start)[network_of]
    require_splittable(n_links, options)
    if fold is None or options.folds is None:
        first, n_hidden = np.zeros_like(n_links), share_of(options.hidden, n_links)
        graph, hidden = hide_links(networks, network_of, streams, first, n_hidden, options.keep_connected)
    else:
        first, last = (n_links * (fold + step) // options.folds for step in (0, 1))
        graph, hidden = hide_links(networks, network_of, streams, first, last - first, False)
        streams = random.substream(streams, fold)
    n_training = share_of(options.train_share, hidden.counts)
    n_test = hidden.counts - n_training
    negatives = Negatives(
        networks, network_of, streams, options.negatives, n_test, n_training, options.train_share, hidden
    )
    return Split(graph, hidden.part(0, n_test), graph, hidden.part(n_test, n_training), negatives, streams)


def require_splittable(n_links: np.ndarray, options: SplitOptions) -> None:
    fewest = n_links.min(keepdims=True)
    if options.folds is not None and fewest[0] < options.folds:
        raise InputError(
            f"the graph is too small to split: {fewest[0]} links do not fill {options.folds} folds"
        )
    if options.folds is None and share_of(options.hidden, fewest)[0] == 0:
        raise InputError(
            f"the graph is too small to split: hidden={options.hidden:g} of {fewest[0]} links is under one"
        )


def hide_links(
    networks: GraphBatch,
    network_of: np.ndarray,
    streams: np.ndarray,
    first: np.ndarray,
    counts: np.ndarray,
    keep_connected: bool,
) -> tuple[GraphBatch, Pairs]:
    """Hide `counts` links of each copy, starting at position `first` of its removal order.

    Return the graphs that are left, and the hidden links.
    """
    device, xp = networks.device, networks.device.xp
    order, n_removable = removal_order(networks, network_of, streams, first + counts, keep_connected)
    if keep_connected and n_removable.min() == 0:
        raise InputError(
            "no link can be hidden with keep_connected: the graph has no cycle, so each is a bridge"
        )
    order_start, start = starts(first + counts), starts(np.minimum(counts, n_removable))
    if start[-1] < order_start[-1]:
        order = order[xp.arange(start[-1]) + spread(device, order_start[:-1] + first - start[:-1], start)]

    link_start = copy_starts(networks.arc_start, network_of)
    dropped = xp.zeros(link_start[-1], dtype=np.bool_)
    dropped[order + spread(device, link_start[:-1], start)] = True
    graph = copies_without(networks, network_of, dropped, np.diff(start))

    link = order + spread(device, networks.arc_start[network_of], start)
    shift = spread(device, (graph.node_start[:-1] - networks.node_start[network_of]).astype(np.int32), start)
    a, b = cached_arcs(networks)
    return graph, Pairs(device, a[link] + shift, b[link] + shift, start)
