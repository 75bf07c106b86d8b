"""Keeping factorisations on their graph, within a memory allowance, so that later requests reuse them."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any

from gpulink.caching import cached
from gpulink.counts.members import score_by_member
from gpulink.counts.pairs import PairCounts
from gpulink.device import Array, Device
from gpulink.graph.batch import GraphBatch
from gpulink.progress import set_up

# Dense matrices cannot be worked in batches, so together they may take several batches' memory.
BUDGETS_FOR_DENSE = 6


def dense_allowance(device: Device) -> int:
    return BUDGETS_FOR_DENSE * device.memory_budget


@cached
def kept_on(graph: GraphBatch) -> dict[Hashable, Any]:
    """Return the graph's factorisations, oldest first. Each has `nbytes`, and none refers to the graph."""
    return {}


def can_keep(graph: GraphBatch, key: Hashable, size: float) -> bool:
    """Return whether a factorisation of `size` bytes fits in memory, as one that is kept already does."""
    device = graph.device
    if key in kept_on(graph) or size <= device.memory_budget:
        return True
    return size <= min(dense_allowance(device), device.free_memory() / 1.5)


def keep(graph: GraphBatch, key: Hashable, size: float, make: Callable[[], Any]) -> Any:
    """Return what is kept under `key`, or else keep `make()`, first dropping the oldest to fit its `size`."""
    kept = kept_on(graph)
    if (value := kept.get(key)) is None:
        for oldest in list(kept):
            if size + sum(other.nbytes for other in list(kept.values())) > dense_allowance(graph.device):
                kept.pop(oldest, None)
        with set_up():
            value = kept[key] = make()
    return value


def solve_by_member(
    counts: PairCounts, score: Callable[[GraphBatch, Array, Array], Array], shape: tuple[int, ...] = ()
) -> Array:
    """Like `score_by_member`, but free each member's factorisations when the next member starts.

    The last member keeps its own, because the next request may bring more of its pairs.
    """
    earlier: list[GraphBatch] = []

    def score_alone(graph: GraphBatch, a: Array, b: Array) -> Array:
        if earlier:
            kept_on(earlier.pop()).clear()
        earlier.append(graph)
        return score(graph, a, b)

    return score_by_member(counts, score_alone, shape)
