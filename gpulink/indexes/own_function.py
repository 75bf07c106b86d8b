"""Calls a user's index so that neither the order of the pairs nor their batching can bend a result."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from gpulink.device import Array
from gpulink.errors import InputError
from gpulink.graph.batch import GraphBatch

# With fewer pairs, a seeded random index could keep their order by chance.
LEAST_PROBED, MOST_PROBED = 10, 32
ROUNDING = 1e-3  # of the scores' range; single precision can round differently from batch to batch


class _Probe(NamedTuple):
    """Some pairs of a graph's first call, without its best, and their scores on the host."""

    pairs: Array
    scores: np.ndarray


class OwnFunction:
    def __init__(self, function: Callable[[Any, Array], Any], name: str) -> None:
        self._function, self._name = function, name
        self._probes: WeakKeyDictionary[GraphBatch, _Probe | None] = WeakKeyDictionary()

    def __call__(self, graph: GraphBatch, a: Array, b: Array) -> Array:
        xp = graph.device.xp
        # A split lists its links before its negatives: in that order, a pair's place would be its label.
        order = xp.argsort(a.astype(np.int64) * graph.n_nodes + b, kind="stable")
        a, b = a[order], b[order]
        in_order = self._scores(graph, xp.stack([a, b], 1))
        scores = xp.empty_like(in_order)
        scores[order] = in_order
        if graph not in self._probes:
            self._probes[graph] = _probe(graph, a, b, in_order)
        elif (probe := self._probes[graph]) is not None:
            self._require_one_scale(graph, probe)
            self._probes[graph] = None
        return scores

    def _scores(self, graph: GraphBatch, pairs: Array) -> Array:
        from gpulink.graph import Graph

        size = len(pairs)
        returned = self._function(graph.cached("as Graph", lambda: Graph.from_batch(graph)), pairs)
        try:
            scores = graph.device.asarray(returned, np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"index {self._name} must return numbers: {error}") from None
        if scores.shape not in ((size,), (size, 1), (1, size)):
            raise InputError(f"index {self._name} returned shape {scores.shape} for {size} pairs")
        if not graph.device.xp.isfinite(scores).all():
            raise InputError(f"index {self._name} returned NaN or an infinite score")
        return scores.reshape(-1)

    def _require_one_scale(self, graph: GraphBatch, probe: _Probe) -> None:
        """Refuses scores that change with their company but keep their order, as random ones would not."""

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
