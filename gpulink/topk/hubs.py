"""What the top-k kernels need in order to skip a graph's long rows. See kernels/topk/hubs.cuh."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpulink.caching import cached
from gpulink.device import Array
from gpulink.device.kernel import round_up
from gpulink.graph.batch import GraphBatch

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


def hubs_for(batch: GraphBatch, paths: float) -> Hubs:
    """Return the graph's hubs, or none if a job of so few paths would not repay preparing them."""
    tuning = batch.device.tuning.topk
    if paths < tuning.hubs_pay_from * batch.n_links:
        return Hubs()
    is_dense = 2 * batch.n_links >= tuning.bit_rows_from_density * batch.n_nodes**2
    return _bit_rows(batch) if is_dense else _hubs(batch)


@cached
def _bit_rows(batch: GraphBatch) -> Hubs:
    every_node = batch.device.xp.arange(batch.n_nodes, dtype=np.int32)
    return Hubs(bit_rows=_marks(batch, every_node, round_up(batch.n_nodes, BITS_PER_STRIP) // 32))


def _marks(batch: GraphBatch, number: Array, words: int) -> Array:
    device, n_nodes = batch.device, batch.n_nodes
    marks = device.xp.zeros(n_nodes * words, dtype=np.uint32)
    device.launch("mark_hubs", n_nodes, lanes=8, graph=batch.pattern, number=number, words=words, marks=marks)
    return marks


@cached
def _hubs(batch: GraphBatch) -> Hubs:
    xp, n_nodes = batch.device.xp, batch.n_nodes
    by_degree = xp.argsort(batch.degree).astype(np.int32)
    place = xp.empty_like(by_degree)
    place[by_degree] = xp.arange(n_nodes, dtype=np.int32)
    entries = batch.row_of_entry().astype(np.int64)
    entries <<= 32
    entries |= place.take(batch.neighbors)
    entries.sort()
    shortest_first = by_degree.take(entries.astype(np.int32))

    # The hubs of highest degree get the first bits, so that most look-ups of a node read one cache line.
    n_hubs = int((batch.degree >= LEAST_HUB_DEGREE).sum())
    affordable = max(MARK_BYTES_PER_LINK * batch.n_links // (4 * n_nodes), 1)
    words = min(-(-n_hubs // 32), affordable, batch.device.tuning.topk.most_mark_words)
    number = n_nodes - 1 - place
    number[number >= min(n_hubs, 32 * words)] = -1
    return Hubs(shortest_first, number, _marks(batch, number, words), words)
