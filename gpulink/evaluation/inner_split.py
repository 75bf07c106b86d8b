"""A training set for a classifier that is drawn from the training graph alone.

It takes nothing away from the test set, so every hidden link can be ranked among every unlinked pair. The
classifier learns as it would in real use: its links are hidden from the training graph in a second round,
and its negatives are pairs that the training graph does not link. A test link may be among those negatives,
since nothing in the training graph tells it apart from them.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gpulink.evaluation import random
from gpulink.evaluation.negatives import Negatives, share_of
from gpulink.evaluation.pairs import Pairs
from gpulink.evaluation.split import NegativeSets, Split, SplitOptions, hide_links
from gpulink.graph.batch import GraphBatch


def with_inner_training_set(split: Split, options: SplitOptions) -> Split:
    """Return the same test set, with training links from a second round that hides half as many."""
    graph = split.graph
    copies = graph, np.arange(graph.n_members), random.substream(split.streams, "inner split")
    none = np.zeros_like(copies[1])
    n_links = share_of(options.train_share, share_of(options.hidden, np.diff(graph.arc_start)))
    # With keep_connected, the first round may have left only bridges. So this round may hide any link.
    training_graph, links = hide_links(*copies, none, np.maximum(n_links, 1), keep_connected=False)
    drawn = Negatives(*copies, options.negatives, none, links.counts, train_share=1, links=links)
    return with_training_set(split, training_graph, links, drawn)


def with_training_set(split: Split, graph: GraphBatch, links: Pairs, negatives: NegativeSets) -> Split:
    """Return the same test set, with training links and negatives that are scored on another graph."""
    negatives = _SeparateNegatives(split.negatives, negatives)
    return replace(split, training_graph=graph, training_links=links, negatives=negatives)


class _SeparateNegatives:
    """The test negatives of one draw, and the training negatives of another."""

    def __init__(self, test: NegativeSets, training: NegativeSets) -> None:
        self._test, self._training = test, training
        self.n_test, self.n_training = test.n_test, training.n_training
        self.unlisted = test.unlisted

    def test(self, piece: int) -> Iterator[Pairs]:
        return self._test.test(piece)

    def training(self) -> Pairs:
        return self._training.training()
