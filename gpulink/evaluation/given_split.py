"""The user's own split: a graph, its test links, and perhaps their negatives."""

from __future__ import annotations

from copy import copy
from functools import cached_property

import numpy as np

from gpulink.device import Array, Device
from gpulink.device.segments import starts
from gpulink.errors import InputError, notice
from gpulink.evaluation.given_pairs import Ends, GivenPairs
from gpulink.evaluation.held_out import graph_of
from gpulink.evaluation.negatives import FixedNegatives, Negatives, share_of
from gpulink.evaluation.pairs import Pairs
from gpulink.evaluation.split import NegativeSets, Split, SplitOptions, hide_links
from gpulink.evaluation.unlinked import count_unlinked
from gpulink.graph.batch import GraphBatch
from gpulink.graph.csr import distinct_pairs, ordered_keys
from gpulink.progress import set_up

PUBLISHED_ADVICE = '; ties="ogb" (--ties ogb) counts a benchmark\'s negatives as they are'
OVERLAP_ADVICE = "; for a later snapshot, which may overlap the graph, give later= (--later) in place of test"


class GivenSplit:
    """Test pairs are scored on the whole graph. A classifier learns from links hidden from that graph."""

    def __init__(self, given: GivenPairs, as_published: bool = False) -> None:
        """Pairs that are in lists, or taken `as_published`, count as often as they were given.

        Their negatives may then be self-loops or links too, since a benchmark's figures count those.
        """
        self.graph = graph = given.graph.batch
        self._list_start, self.facts = given.list_start, dict(given.facts)
        self._as_given = as_published or given.list_start is not None
        self._links = self._checked(given.links, "test link")
        self._refuse(
            graph.has_arc(*self._links), self._links, "test link", "also in the graph", OVERLAP_ADVICE
        )
        self._negatives = None
        self._known = [graph.arcs(), distinct_pairs(graph.device.xp, *self._links, ordered=True)]
        if self._as_given:
            self.facts["repeated_links"] = len(self._links[0]) - len(self._known[1][0])
        if given.negatives is not None:
            self._negatives = self._checked(given.negatives, "test negative")
            (self._count_oddities if self._as_given else self._refuse_links)(self._negatives)
            self._known.append(self._negatives)
        self.n_links = len(self._links[0])
        self.n_negatives = None if self._negatives is None else len(self._negatives[0])

    @property
    def device(self) -> Device:
        return self.graph.device

    def to(self, device: Device) -> GivenSplit:
        """Return the same split on another device, for a worker of a cluster."""

        def moved(pairs: Ends) -> Ends:
            a, b = (device.asarray(self.device.to_host(end)) for end in pairs)
            return a, b

        other = copy(self)
        vars(other).pop("_known_graph", None)
        other.graph, other._links = self.graph.to(device), moved(self._links)
        other._negatives = self._negatives and moved(self._negatives)
        other._known = [moved(pairs) for pairs in self._known]
        return other

    def _refuse_links(self, negatives: Ends) -> None:
        graph = self.graph
        for linked, why in ((graph, "a link of the graph"), (graph_of(graph, self._links), "a test link")):
            self._refuse(
                linked.has_arc(*negatives), negatives, "test negative", f"also {why}", PUBLISHED_ADVICE
            )

    def _count_oddities(self, negatives: Ends) -> None:
        """Record how many of the pairs that are kept as given would otherwise be dropped or refused."""
        xp, n_nodes = self.graph.device.xp, self.graph.n_nodes

        def sorted_keys(a: Array, b: Array) -> Array:
            # Keys of 32 bits sort twice as fast.
            keys = (
                a.astype(np.uint32) * n_nodes + b.astype(np.uint32)
                if n_nodes < 1 << 16
                else ordered_keys(a, b)
            )
            keys.sort()
            return keys

        def among_negatives(wanted: Array) -> int:
            first = xp.minimum(xp.searchsorted(keys, wanted), len(keys) - 1)
            found = xp.flatnonzero(keys[first] == wanted)
            return int((xp.searchsorted(keys, wanted[found], side="right") - first[found]).sum())

        keys = sorted_keys(*negatives)
        self.facts |= {
            "repeated_negatives": int(xp.count_nonzero(keys[1:] == keys[:-1])),
            "self_loop_negatives": int(xp.count_nonzero(negatives[0] == negatives[1])),
            "negatives_in_graph": among_negatives(sorted_keys(*self._known[0])),
            "negatives_in_test": among_negatives(sorted_keys(*self._known[1])),
        }

    def repeated(self, streams: np.ndarray, options: SplitOptions, trains: bool) -> Split:
        """Return a split with a member per stream. Only their drawn negatives and training links differ."""
        copies = self.graph, np.zeros(len(streams), dtype=np.int64), streams
        none = np.zeros_like(copies[1])
        graph, links = self.graph.repeat(len(streams)), self._for_each(self._links, len(streams))
        training_graph, training_links = graph, links.part(0, none)
        if trains:
            n_training = share_of(options.train_share, share_of(options.hidden, none + self.graph.n_arcs))
            training_graph, training_links = hide_links(*copies, none, n_training, options.keep_connected)

        def drawn(n_test: np.ndarray, most_share: float) -> Negatives:
            """Draw negatives from the pairs that the user did not name."""
            known = self._known_graph
            share = min(training_links.counts[0] / max(count_unlinked(known)[0], 1), most_share)
            kind = "uniform" if options.negatives == "all" and not n_test.any() else options.negatives
            matched = links if n_test.any() else training_links
            return Negatives(known, *copies[1:], kind, n_test, training_links.counts, share, matched)

        negatives: NegativeSets
        if self._negatives is None:
            negatives = drawn(links.counts, 0.5)
        else:
            given = self._for_each(self._negatives, len(streams))
            negatives = FixedNegatives(given, drawn(none, 1).training() if trains else None)
        lists = None if self._list_start is None else starts(np.tile(np.diff(self._list_start), len(streams)))
        has_loops = bool(self.facts.get("self_loop_negatives"))
        return Split(graph, links, training_graph, training_links, negatives, streams, lists, has_loops)

    @cached_property
    def _known_graph(self) -> GraphBatch:
        """A graph that links every pair which the user named, so that none of them can be drawn."""
        with set_up():
            return graph_of(self.graph, *self._known)

    def _checked(self, pairs: Ends, what: str) -> Ends:
        """Return the pairs as `Pairs` holds them, each once unless kept as given. `what` names them."""
        xp, directed = self.graph.device.xp, self.graph.directed
        if len(pairs[0]) == 0:
            raise InputError(f"no {what} was given between nodes of the graph")
        if self._as_given:
            a, b = pairs if directed else (xp.minimum(*pairs), xp.maximum(*pairs))
        else:
            a, b = distinct_pairs(xp, *pairs, ordered=directed)
        if side := self.graph.members[0].first_side:
            self._refuse((a < side) == (b < side), (a, b), what, "within one side of this bipartite graph")
        if len(a) < len(pairs[0]):
            notice(f"dropped {len(pairs[0]) - len(a):,} repeated {'' if directed else 'or reversed '}{what}s")
        return a, b

    def _refuse(self, wrong: Array, pairs: Ends, what: str, why: str, advice: str = "") -> None:
        found = self.graph.device.xp.flatnonzero(wrong)
        if len(found):
            a, b = (self.graph.members[0].names.label(int(end[found[0]])) for end in pairs)
            more = f" (as are {len(found) - 1:,} more)" if len(found) > 1 else ""
            raise InputError(f"the {what} ({a!r}, {b!r}) is {why}{more}{advice}")

    def _for_each(self, pairs: Ends, n_members: int) -> Pairs:
        """Repeat the pairs for each of `n_members` copies of the graph."""
        device = self.graph.device
        shift = device.xp.arange(n_members, dtype=np.int32)[:, None] * self.graph.n_nodes
        a, b = ((end + shift).reshape(-1) for end in pairs)
        return Pairs(device, a, b, np.arange(n_members + 1) * len(pairs[0]))
