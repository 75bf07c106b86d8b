"""The user's own split: a graph, its test links, and perhaps their negatives."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from gpulink.device import Array
from gpulink.errors import InputError, notice
from gpulink.evaluation.held_out import graph_of
from gpulink.evaluation.negatives import FixedNegatives, Negatives, share_of
from gpulink.evaluation.pairs import Pairs
from gpulink.evaluation.split import NegativeSets, Split, SplitOptions, hide_links
from gpulink.evaluation.unlinked import count_unlinked
from gpulink.graph.batch import GraphBatch
from gpulink.graph.csr import distinct_pairs
from gpulink.progress import set_up

Ends = tuple[Array, Array]

OVERLAP_ADVICE = "; for a later snapshot, which may overlap the graph, give later= (--later) in place of test"


class GivenSplit:
    """Test pairs are scored on the whole graph. A classifier learns from links hidden from that graph."""

    def __init__(self, graph: GraphBatch, links: Ends, negatives: Ends | None) -> None:
        self._graph = graph
        self._links = self._distinct(links, "test link")
        self._refuse(
            graph.has_arc(*self._links), self._links, "test link", "also in the graph", OVERLAP_ADVICE
        )
        self._negatives = None
        self._known = [graph.arcs(), self._links]
        if negatives is not None:
            self._negatives = self._distinct(negatives, "test negative")
            for linked, why in (
                (graph, "a link of the graph"),
                (graph_of(graph, self._links), "a test link"),
            ):
                self._refuse(
                    linked.has_arc(*self._negatives), self._negatives, "test negative", f"also {why}"
                )
            self._known.append(self._negatives)
        self.n_links = len(self._links[0])
        self.n_negatives = None if self._negatives is None else len(self._negatives[0])

    def repeated(self, streams: np.ndarray, options: SplitOptions, trains: bool) -> Split:
        """Return a split with a member per stream. Only their drawn negatives and training links differ."""
        copies = self._graph, np.zeros(len(streams), dtype=np.int64), streams
        none = np.zeros_like(copies[1])
        graph, links = self._graph.repeat(len(streams)), self._for_each(self._links, len(streams))
        training_graph, training_links = graph, links.part(0, none)
        if trains:
            n_training = share_of(options.train_share, share_of(options.hidden, none + self._graph.n_arcs))
            training_graph, training_links = hide_links(*copies, none, n_training, options.keep_connected)

        def drawn(n_test: np.ndarray, most_share: float) -> Negatives:
            """Draw negatives from the pairs that the user did not name."""
            known = self._known_graph
            share = min(training_links.counts[0] / max(count_unlinked(known)[0], 1), most_share)
            kind = "uniform" if options.negatives == "all" and not n_test.any() else options.negatives
            return Negatives(known, *copies[1:], kind, n_test, training_links.counts, share)

        negatives: NegativeSets
        if self._negatives is None:
            negatives = drawn(links.counts, 0.5)
        else:
            given = self._for_each(self._negatives, len(streams))
            negatives = FixedNegatives(given, drawn(none, 1).training() if trains else None)
        return Split(graph, links, training_graph, training_links, negatives, streams)

    @cached_property
    def _known_graph(self) -> GraphBatch:
        """A graph that links every pair which the user named, so that none of them can be drawn."""
        with set_up():
            return graph_of(self._graph, *self._known)

    def _distinct(self, pairs: Ends, what: str) -> Ends:
        """Return each pair once, in node order. `what` names the pairs in messages."""
        a, b = distinct_pairs(self._graph.device.xp, *pairs, ordered=self._graph.directed)
        if len(a) == 0:
            raise InputError(f"no {what} was given between nodes of the graph")
        if side := self._graph.members[0].first_side:
            self._refuse((a < side) == (b < side), (a, b), what, "within one side of this bipartite graph")
        if len(a) < len(pairs[0]):
            repeated = "repeated" if self._graph.directed else "repeated or reversed"
            notice(f"dropped {len(pairs[0]) - len(a):,} {repeated} {what}s")
        return a, b

    def _refuse(self, wrong: Array, pairs: Ends, what: str, why: str, advice: str = "") -> None:
        found = self._graph.device.xp.flatnonzero(wrong)
        if len(found):
            a, b = (self._graph.members[0].names.label(int(end[found[0]])) for end in pairs)
            more = f" (as are {len(found) - 1:,} more)" if len(found) > 1 else ""
            raise InputError(f"the {what} ({a!r}, {b!r}) is {why}{more}{advice}")

    def _for_each(self, pairs: Ends, n_members: int) -> Pairs:
        """Repeat the pairs for each of `n_members` copies of the graph."""
        device = self._graph.device
        shift = device.xp.arange(n_members, dtype=np.int32)[:, None] * self._graph.n_nodes
        a, b = ((end + shift).reshape(-1) for end in pairs)
        return Pairs(device, a, b, np.arange(n_members + 1) * len(pairs[0]))
