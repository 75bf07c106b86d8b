"""The negatives of a split: how many there are, and which go to the test set and which to training."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property

import numpy as np

from gpulink.counts.members import cached_member
from gpulink.errors import InputError
from gpulink.evaluation.pairs import Pairs
from gpulink.evaluation.unlinked import (
    UnlinkedShare,
    Weighted,
    count_unlinked,
    sample_unlinked,
    stream_unlinked,
)
from gpulink.graph.batch import GraphBatch

NEGATIVES = ("uniform", "all", "degree", "matched")

# With negatives="all", a classifier learns from a uniform sample of its training negatives. Sampling changes
# only its prior, which does not affect the ranking.
MOST_TRAINING_NEGATIVES = 100_000


def share_of(share: float, counts: np.ndarray) -> np.ndarray:
    """Return ⌊share · count⌋ without rounding errors: 0.29 of 100 is 29, though 0.29 * 100 is 28.999..."""
    exact = Fraction(float(share)).limit_denominator(10**9)
    distinct, position = np.unique(counts, return_inverse=True)
    return np.array([math.floor(exact * count) for count in distinct.tolist()], dtype=np.int64)[position]


class Negatives:
    """Distinct unlinked pairs for each copy of a network.

    Each copy's unlinked pairs are put in one random order. The test set takes the first of them and the
    training set the next, so the two never overlap. "matched" draws their ends from those of `links`.
    """

    def __init__(
        self,
        networks: GraphBatch,
        network_of: np.ndarray,
        streams: np.ndarray,
        kind: str,
        n_test_links: np.ndarray,
        n_training_links: np.ndarray,
        train_share: float,
        links: Pairs | None = None,
    ) -> None:
        self._kind = kind
        self._copies = networks, network_of, streams
        self._weighted = Weighted(networks, network_of) if kind == "degree" else None
        if kind == "matched":
            assert links is not None
            self._weighted = Weighted.matched(networks, network_of, links)
        available = self._weighted.available if self._weighted else count_unlinked(networks)[network_of]
        if kind == "matched" and available.min() == 0:
            raise InputError("there are no matched negatives: every two ends of the hidden links are linked")
        if available.min() == 0:
            raise InputError(
                "there are no negatives to compare links with: every pair that could be one is linked"
            )
        takes_all = (available < n_test_links + n_training_links) | (kind == "all")
        n_training = np.where(takes_all, share_of(train_share, available), n_training_links)
        self.n_test = np.where(takes_all, available - n_training, n_test_links)
        self.n_training = np.minimum(n_training, np.maximum(n_training_links, MOST_TRAINING_NEGATIVES))

    def test(self, piece: int) -> Iterator[Pairs]:
        """Yield the test negatives: a sample in one piece, and all pairs in pieces of about `piece`."""
        if self._kind == "all":
            yield from stream_unlinked(*self._copies, self.n_test, piece)
        else:
            yield self._sample(0, self.n_test)

    @property
    def unlisted(self) -> Negatives | None:
        return self if self._kind == "all" else None

    def test_share(self, member: int) -> UnlinkedShare:
        """Return one copy's test negatives, in the ids of its network."""
        networks, network_of, streams = self._copies
        network = cached_member(networks, int(network_of[member]))
        return UnlinkedShare(network, streams[member : member + 1], int(self.n_test[member]))

    def training(self) -> Pairs:
        return self._sample(self.n_test, self.n_training)

    def _sample(self, first: np.ndarray | int, counts: np.ndarray) -> Pairs:
        if self._weighted:
            return self._weighted_sample.part(first, counts)
        return sample_unlinked(*self._copies, counts, first)

    @cached_property
    def _weighted_sample(self) -> Pairs:
        assert self._weighted is not None
        return self._weighted.sample(self._copies[2], self.n_test + self.n_training)


class FixedNegatives:
    """Negatives that were given by the user, or have been drawn already.

    Without `in_pieces`, `test` yields all the test pairs at once, as `Negatives` does for a sample.
    """

    def __init__(self, test: Pairs, training: Pairs | None = None, in_pieces: bool = True) -> None:
        self.test_pairs, self._in_pieces = test, in_pieces
        self.unlisted: Negatives | None = None
        self._training = test.between(0, 0) if training is None else training
        self.n_test, self.n_training = test.counts, self._training.counts

    def test(self, piece: int) -> Iterator[Pairs]:
        if not self._in_pieces or len(self.test_pairs) <= piece:
            yield self.test_pairs
            return
        for begin in range(0, len(self.test_pairs), piece):
            yield self.test_pairs.between(begin, begin + piece)

    def training(self) -> Pairs:
        return self._training
