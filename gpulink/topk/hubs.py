"""What the top-k kernels need in order to skip a graph's long rows. See kernels/topk/hubs.cuh."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpulink.caching import cached
from gpulink.counts.steps import Step
from gpulink.device import Array, Rows
from gpulink.device.kernel import round_up
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.step_bounds import StepPaths, row_of_entry

LEAST_HUB_DEGREE = 40  # kShortRow of kernels/topk/path_search.cuh
MARK_BYTES_PER_LINK = 16  # The marks may take twice the memory of the adjacency.
BITS_PER_STRIP = 128  # As in subtract_bit_rows of kernels/simd/sum_rows.cuh.


class Hubs(NamedTuple):
    """With the defaults, no row is skipped."""

    shortest_first: Array | None = None  # Each row's neighbours, by ascending degree.
    number: Array | None = None  # -1 for a node that is not a hub.
    marks: Array | None = None  # For each node, a bit for each hub that it is linked to.
    words: int = 0  # The words of marks for each node.
    bit_rows: Array | None = None  # A dense graph has its adjacency matrix in bits, and none of the above.
    # Where links have values: the value of each mark that is set, and the position of each word's first.
    mark_values: Array | None = None
    first_mark: Array | None = None


def hubs_pay(batch: GraphBatch, n_paths: float) -> bool:
    """Return whether a job of so many paths repays preparing the hubs."""
    return n_paths >= batch.device.tuning.topk.hubs_pay_from * batch.n_links


def hubs_for(batch: GraphBatch, n_paths: float, paths: StepPaths | None = None) -> Hubs:
    """Return the hubs for two steps without values, or none if they would not pay.

    The steps are those of `paths`, or else the graph's links.
    """
    if not hubs_pay(batch, n_paths):
        return Hubs()
    entries = _two_steps(batch, paths)[1].forward.neighbors.size
    is_dense = entries >= batch.device.tuning.topk.bit_rows_from_density * batch.n_nodes**2
    return _bit_rows(batch, paths) if is_dense else _hubs(batch, paths)


def _two_steps(batch: GraphBatch, paths: StepPaths | None) -> tuple[Step, ...]:
    return (Step.symmetric(batch.pattern),) * 2 if paths is None else paths.sum.steps


@cached
def _bit_rows(batch: GraphBatch, paths: StepPaths | None) -> Hubs:
    every_node = batch.device.xp.arange(batch.n_nodes, dtype=np.int32)
    words = round_up(batch.n_nodes, BITS_PER_STRIP) // 32
    return Hubs(bit_rows=set_marks(batch, _two_steps(batch, paths)[1].forward, every_node, words))


def set_marks(batch: GraphBatch, rows: Rows, number: Array, words: int) -> Array:
    """Return for each node so many words, with the bit of the `number` of each hub in its row."""
    device, n_nodes = batch.device, batch.n_nodes
    marks = device.xp.zeros(n_nodes * words, dtype=np.uint32)
    device.launch("mark_hubs", n_nodes, lanes=8, graph=rows, number=number, words=words, marks=marks)
    return marks


def number_hubs(batch: GraphBatch, lengths: Array) -> tuple[Array, int, Array]:
    """Return the hub number of each row, the words of marks for each node, and the rows by length."""
    xp = batch.device.xp
    by_length = xp.argsort(lengths).astype(np.int32)
    # The longest rows get the first bits, so that most look-ups of a node read one cache line.
    n_hubs = int((lengths >= LEAST_HUB_DEGREE).sum())
    affordable = max(MARK_BYTES_PER_LINK * batch.n_links // (4 * batch.n_nodes), 1)
    words = min(-(-n_hubs // 32), affordable, batch.device.tuning.topk.most_mark_words)
    n_marked = min(n_hubs, 32 * words)
    number = xp.full(lengths.size, -1, dtype=np.int32)
    number[by_length[lengths.size - n_marked :]] = xp.arange(n_marked - 1, -1, -1, dtype=np.int32)
    return number, words, by_length


@cached
def _hubs(batch: GraphBatch, paths: StepPaths | None) -> Hubs:
    xp, (first, last) = batch.device.xp, _two_steps(batch, paths)
    number, words, by_degree = number_hubs(batch, xp.diff(last.forward.start))
    place = xp.empty_like(by_degree)
    place[by_degree] = xp.arange(batch.n_nodes, dtype=np.int32)
    entries = row_of_entry(batch.device, first.forward).astype(np.int64)
    entries <<= 32
    entries |= place.take(first.forward.neighbors)
    entries.sort()
    shortest_first = by_degree.take(entries.astype(np.int32))
    return Hubs(shortest_first, number, set_marks(batch, last.backward, number, words), words)
