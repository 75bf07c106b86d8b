"""Calls a user's index so that neither the order of the pairs nor their batching can affect a result."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from gpulink.caching import cached
from gpulink.device import Array
from gpulink.errors import InputError
from gpulink.graph import Graph
from gpulink.graph.batch import GraphBatch
from gpulink.reading.columns import plain_numbers

# The number of pairs that are scored a second time, to check that their scores stay the same. With fewer,
# an index that returns seeded random numbers could keep their order by chance.
LEAST_PROBED, MOST_PROBED = 10, 32
# Single precision can round differently from batch to batch, so scores may move by this share of their range.
ROUNDING = 1e-3


class _Probe(NamedTuple):
    """Some pairs from the first call on a graph, leaving out the best ones, and their scores on the host."""

    pairs: Array
    scores: np.ndarray


@cached
def _as_graph(batch: GraphBatch) -> Graph:
    """Return the `Graph` that a user's function gets. It is the same object in every call on this batch."""
    # A cached value must not refer to its owner, so this wraps a new batch that shares the arrays.
    return Graph.from_batch(batch.to(batch.device))


class OwnFunction:
    """Scores pairs by a user's function. Its second call on a graph also checks the first call's scores."""

    def __init__(self, function: Callable[[Any, Array], Any], name: str) -> None:
        self._function, self._name = function, name
        self._probes: WeakKeyDictionary[GraphBatch, _Probe | None] = WeakKeyDictionary()

    def __call__(self, graph: GraphBatch, a: Array, b: Array) -> Array:
        xp = graph.device.xp
        # A split lists its links before its negatives, so unsorted pairs would reveal their labels.
        order = xp.argsort(a.astype(np.int64) * graph.n_nodes + b, kind="stable")
        a, b = a[order], b[order]
        in_order = self._scores(graph, xp.stack([a, b], 1))
        scores = xp.empty_like(in_order)
        scores[order] = in_order
        if graph not in self._probes:
            self._probes[graph] = _probe(graph, a, b, in_order)
        elif (probe := self._probes[graph]) is not None:
            self._require_independent_scores(graph, probe)
            self._probes[graph] = None
        return scores

    def _scores(self, graph: GraphBatch, pairs: Array) -> Array:
        size = len(pairs)
        returned = self._function(_as_graph(graph), pairs)
        try:
            scores = graph.device.asarray(plain_numbers(returned), np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"index {self._name} must return numbers: {error}") from None
        if scores.shape not in ((size,), (size, 1), (1, size)):
            raise InputError(f"index {self._name} returned shape {scores.shape} for {size} pairs")
        if not graph.device.xp.isfinite(scores).all():
            raise InputError(f"index {self._name} returned NaN or an infinite score")
        return scores.reshape(-1)

    def _require_independent_scores(self, graph: GraphBatch, probe: _Probe) -> None:
        """Raise if a pair's score depends on which other pairs are in the same call.

        Scores that were ranked or scaled over a call change but keep their order. Random scores, which are
        allowed, do not keep it.
        """

        def again() -> np.ndarray:
            return graph.device.to_host(self._scores(graph, probe.pairs.copy()))

        def same(x: np.ndarray, y: np.ndarray) -> bool:
            return bool(np.allclose(x, y, rtol=0, atol=ROUNDING * np.ptp(x)))

        before, now = probe.scores, again()
        keeps_order = np.less.outer(now, now)[np.less.outer(before, before)].all()
        if keeps_order and not same(before, now) and same(now, again()):
            raise InputError(
                f"index {self._name} gives a pair another score among other pairs, so its calls cannot be "
                "compared: return raw scores, not ones ranked or scaled over the pairs of a call"
            )


def _probe(graph: GraphBatch, a: Array, b: Array, scores: Array) -> _Probe | None:
    xp, lowest = graph.device.xp, scores.min()
    between = xp.flatnonzero((scores > lowest) & (scores < scores.max()))[: MOST_PROBED // 2]
    rows = xp.sort(xp.concatenate([between, xp.flatnonzero(scores == lowest)[: MOST_PROBED // 2]]))
    if len(between) == 0 or len(rows) < LEAST_PROBED:
        return None
    return _Probe(xp.stack([a[rows], b[rows]], 1), graph.device.to_host(scores[rows]))
