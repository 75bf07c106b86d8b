"""Which factorisations stay in memory between calls, as when a search asks for pairs block by block."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any

from gpulink.counts.members import score_by_member
from gpulink.counts.pairs import PairCounts
from gpulink.device import Array, Device
from gpulink.graph.batch import GraphBatch
from gpulink.progress import set_up

# Dense matrices cannot be worked in batches, so together they may take several batches' memory.
BUDGETS_FOR_DENSE = 6


def dense_allowance(device: Device) -> int:
    return BUDGETS_FOR_DENSE * device.memory_budget


def dense_fits(device: Device, size: float) -> bool:
    """Whether new dense matrices of this size are allowed. Under a memory limit, less may be free."""
    return size <= device.memory_budget or size <= min(dense_allowance(device), device.free_memory() / 1.5)


def kept_on(graph: GraphBatch) -> dict[Hashable, Any]:
    """Oldest first. Each value has `nbytes`."""
    return graph.cached("kept solves", dict)


def keep(graph: GraphBatch, key: Hashable, size: float, make: Callable[[], Any]) -> Any:
    """What is kept under `key`; if nothing, `make()`, after letting go of enough for `size` more bytes."""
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
    """`score_by_member`, where only the last member keeps what it has solved: its pairs may go on."""
    earlier: list[GraphBatch] = []

    def score_alone(graph: GraphBatch, a: Array, b: Array) -> Array:
        if earlier:
            kept_on(earlier.pop()).clear()
        earlier.append(graph)
        return score(graph, a, b)

    return score_by_member(counts, score_alone, shape)
