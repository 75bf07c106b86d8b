"""The kinds of split that `split=`, `cut=` and `later=` choose among.

To add a kind, write a `Splits` class, or a function that returns `FixedSplits`, and list it in `KINDS`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gpulink.device import Device
from gpulink.device.segments import starts
from gpulink.errors import InputError, require_choice
from gpulink.evaluation import random
from gpulink.evaluation.held_out import HeldOut
from gpulink.evaluation.inner_split import with_inner_training_set, with_training_set
from gpulink.evaluation.later import Later
from gpulink.evaluation.negatives import Negatives
from gpulink.evaluation.node_split import count_hidden, split_by_nodes
from gpulink.evaluation.pairs import Pairs
from gpulink.evaluation.split import Split, SplitOptions, make_split
from gpulink.evaluation.time_split import earlier_split, split_by_time
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.scorer import Scorer

# Copies of a training graph share their launches, which pays up to about this many links or events.
MOST_ROWS_COPIED = 10_000


class Splits(ABC):
    """Makes the splits of a batch of networks."""

    networks: GraphBatch  # These have every training and test link, with the ids of the training graphs.
    is_fixed = False  # Whether every repeat has the same training graph and the same test links.
    n_test: int  # If it has, the number of those links in all the networks.
    sets_aside = True  # Whether a classifier's training links are a share of the hidden ones.

    @abstractmethod
    def make(
        self,
        streams: np.ndarray,
        options: SplitOptions,
        fold: np.ndarray | None = None,
        most_links: int | None = None,
    ) -> Split:
        """Return a split with a member for each of `streams`, an array of networks x repeats.

        It has a training set if `options.train_share` is above 0. `fold` has each member's fold. With
        `most_links`, the test set and the training set are samples of at most that many links.
        """

    @property
    def device(self) -> Device:
        return self.networks.device

    @abstractmethod
    def to(self, device: Device) -> Splits:
        """Return what makes the same splits on another device, for a worker of a cluster."""

    def facts(self) -> dict[str, list[Any]]:
        """Return what a result reports about these splits, with a value for each network."""
        return {}

    def one_at_a_time(self, scorer: Scorer) -> bool:
        """Say whether repeats are quickest alone, because they can then share one training graph."""
        return False


class RandomSplits(Splits):
    """Each repeat hides other links, drawn uniformly."""

    def __init__(self, networks: GraphBatch) -> None:
        self.networks = networks

    def to(self, device: Device) -> Splits:
        return RandomSplits(self.networks.to(device))

    def make(
        self,
        streams: np.ndarray,
        options: SplitOptions,
        fold: np.ndarray | None = None,
        most_links: int | None = None,
    ) -> Split:
        network_of = networks_of(streams)
        split = make_split(self.networks, network_of, streams.ravel(), options, fold)
        if most_links is None:
            return split
        test, training = (_at_most(links, most_links) for links in (split.test_links, split.training_links))
        copies = self.networks, network_of, split.streams
        negatives = Negatives(
            *copies, options.negatives, test.counts, training.counts, options.train_share, test
        )
        return replace(split, test_links=test, training_links=training, negatives=negatives)


class FixedSplits(Splits):
    """Each network has one set of test links, all of which are tested. Repeats differ in their negatives.

    A classifier learns from the training graph alone: from an earlier cut if it has times, and otherwise from
    links that are hidden from it at random.
    """

    is_fixed, sets_aside = True, False

    def __init__(self, parts: Sequence[HeldOut], hidden: float) -> None:
        self.parts, self._hidden, self.n_test = parts, hidden, sum(part.n_test for part in parts)
        self.networks = GraphBatch.concatenate([part.whole for part in parts])
        self._graphs = GraphBatch.concatenate([part.graph for part in parts])

    def to(self, device: Device) -> Splits:
        return FixedSplits([part.to(device) for part in self.parts], self._hidden)

    @cached_property
    def _earlier(self) -> FixedSplits:
        return earlier_splits([part.graph for part in self.parts], self._hidden)

    def make(
        self,
        streams: np.ndarray,
        options: SplitOptions,
        fold: np.ndarray | None = None,
        most_links: int | None = None,
    ) -> Split:
        graph, links = self._copies(streams, most_links)
        network_of, none = networks_of(streams), np.zeros_like(links.counts)
        drawn = Negatives(
            self.networks, network_of, streams.ravel(), options.negatives, links.counts, none, 0, links
        )
        split = Split(graph, links, graph, links.part(0, none), drawn, streams.ravel())
        if options.train_share == 0:
            return split
        if not graph.has_time:
            most = (most_links or np.inf) / (options.train_share * self._graphs.n_arcs)
            return with_inner_training_set(split, replace(options, hidden=min(options.hidden, most)))
        return self._earlier.as_training_set(split, options, most_links)

    def as_training_set(self, split: Split, options: SplitOptions, most_links: int | None = None) -> Split:
        """Return the test set of `split`, with these splits' links and negatives as its training set."""
        streams = random.substream(split.streams, "inner split").reshape(len(self.parts), -1)
        graph, links = self._copies(streams, most_links)
        copies = self.networks, networks_of(streams), streams.ravel()
        drawn = Negatives(
            *copies, options.negatives, 0 * links.counts, links.counts, train_share=1, links=links
        )
        return with_training_set(split, graph, links, drawn)

    def _copies(self, streams: np.ndarray, most_links: int | None) -> tuple[GraphBatch, Pairs]:
        """Return a training graph and its test links for each stream."""
        graph, n_repeats = self._graphs, streams.shape[1]
        if n_repeats > 1:
            graph = GraphBatch.concatenate([part.graph.repeat(n_repeats) for part in self.parts])
        xp, ends = graph.device.xp, []
        for network, stream, first in zip(networks_of(streams), streams.flat, graph.node_start, strict=False):
            a, b = self.parts[network].a, self.parts[network].b
            if most_links is not None and a.size > most_links:
                sample = xp.argsort(random.random_bits(stream, xp.arange(a.size)))[:most_links]
                a, b = a[sample], b[sample]
            ends.append((a + np.int32(first), b + np.int32(first)))
        a, b = (xp.concatenate(end) for end in zip(*ends, strict=True))
        return graph, Pairs(graph.device, a, b, starts([end.size for end, _ in ends]))

    def facts(self) -> dict[str, list[Any]]:
        each = [part.facts() for part in self.parts]
        return {name: [facts[name] for facts in each] for name in each[0]}

    def one_at_a_time(self, scorer: Scorer) -> bool:
        # A model or a factorisation is kept on the graph, and each copy would need its own.
        n_rows = self._graphs.records.link.size if self._graphs.records else self._graphs.n_links
        return n_rows > MOST_ROWS_COPIED or not all(column.spec.is_counted for column in scorer.columns)


def earlier_splits(graphs: Sequence[GraphBatch], hidden: float) -> FixedSplits:
    """Split training graphs that have times once more, for a classifier to learn from."""
    return FixedSplits([earlier_split(graph, hidden) for graph in graphs], hidden)


class NodeSplits(Splits):
    """Each repeat hides all the links of other nodes. The negatives are unlinked pairs of those nodes."""

    sets_aside = False

    def __init__(self, networks: GraphBatch, hidden: float) -> None:
        self.networks, self._graphs = networks, list(map(networks.member, range(networks.n_members)))
        self._hidden, self._n_hidden = hidden, [count_hidden(graph, hidden) for graph in self._graphs]

    def to(self, device: Device) -> Splits:
        return NodeSplits(self.networks.to(device), self._hidden)

    def make(
        self,
        streams: np.ndarray,
        options: SplitOptions,
        fold: np.ndarray | None = None,
        most_links: int | None = None,
    ) -> Split:
        return split_by_nodes([self._graphs[at] for at in networks_of(streams)], streams.ravel(), options)

    def facts(self) -> dict[str, list[Any]]:
        return {"hidden_nodes": self._n_hidden}

    def one_at_a_time(self, scorer: Scorer) -> bool:
        return True  # Each repeat spreads its own features, which take more memory than its links.


def networks_of(streams: np.ndarray) -> np.ndarray:
    """Return the network of each member of the split that `Splits.make` makes of these streams."""
    return np.repeat(np.arange(len(streams)), streams.shape[1])


def _at_most(links: Pairs, most: int) -> Pairs:
    return links.part(0, np.minimum(links.counts, most))


def _by_time(networks: GraphBatch, hidden: float, cut: Any) -> Splits:
    members = map(networks.member, range(networks.n_members))
    return FixedSplits([split_by_time(member, hidden, cut) for member in members], hidden)


# Each takes the networks, `hidden` and `cut`.
KINDS: dict[str, Callable[[GraphBatch, float, Any], Splits]] = {
    "random": lambda networks, hidden, cut: RandomSplits(networks),
    "time": _by_time,
    "nodes": lambda networks, hidden, cut: NodeSplits(networks, hidden),
}


@dataclass(frozen=True, eq=False)
class SplitChoice:
    """The options `split`, `cut` and `later` of a call, checked. It holds no graph."""

    kind: str = "auto"
    cut: Any = None
    later: Later | None = None
    hidden_given: bool = False  # Whether the user chose the share `hidden`.
    random_only: Sequence[str] = ()  # The options that the user gave, and that only a random split takes.
    timed: bool = False  # Whether the graph has times. `settled` sets this.
    may_hide_nodes: bool = False

    def __post_init__(self) -> None:
        require_choice("split", self.kind, ("auto", *KINDS))
        if self.kind == "nodes" and not self.may_hide_nodes:
            raise InputError('split="nodes" leaves nodes without links, so only evaluate and study take it')
        if self.later is not None and (self.kind != "auto" or self.cut is not None):
            raise InputError("later gives the test links, so the graph is not split: leave out split and cut")
        if self.cut is not None and self.kind not in ("auto", "time"):
            raise InputError(f'cut is where a split by time falls, so it cannot go with split="{self.kind}"')
        if self.cut is not None and self.hidden_given:
            raise InputError("give hidden or cut, not both: each says where the split by time falls")
        for option in self.random_only:
            if self.later is not None:
                raise InputError(f"{option} applies to links that are hidden at random, and later hides none")
            if self.kind == "nodes":
                raise InputError(f"{option} applies to links that are hidden singly, and not to whole nodes")
            if self.kind == "time":
                raise InputError(
                    f"{option} applies to links that are hidden at random, and this split is by time: "
                    'leave it out, or give split="random" (--split random)'
                )

    def settled(self, networks: Sequence[GraphBatch]) -> SplitChoice:
        """Return this choice with the kind that "auto" means for these networks."""
        n_timed, kind = sum(network.has_time for network in networks), self.kind
        if kind == "auto" and self.later is None:
            if 0 < n_timed < len(networks) and self.cut is None:
                raise InputError(
                    f"{n_timed:,} of the {len(networks):,} networks have times, and results of two kinds of "
                    'split cannot be compared: give split="random", or study those apart'
                )
            kind = "time" if n_timed or self.cut is not None else "random"
        return replace(self, kind=kind, timed=n_timed > 0)

    @property
    def is_random(self) -> bool:
        return self.later is None and self.kind in ("auto", "random")

    @property
    def settings(self) -> dict[str, Any]:
        """The keywords that repeat this choice. The random split of a graph without times needs none."""
        if self.later is not None:
            return {"later": self.later.data}
        if self.is_random and not self.timed:
            return {}
        return {"split": self.kind, "cut": self.cut}

    def splits(self, networks: GraphBatch, hidden: float) -> Splits:
        if self.later is not None:
            return FixedSplits([self.later.held_out(networks)], hidden)
        return KINDS[self.settled([networks]).kind](networks, hidden, self.cut)
