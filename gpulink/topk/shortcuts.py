"""What a graph needs before the top-k kernel can skip its long rows."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpulink.device import Array
from gpulink.graph.batch import GraphBatch

LEAST_HUB_DEGREE = 40  # kShortRow of kernels/topk/path_search.cuh
MARK_BYTES_PER_LINK = 16  # twice the adjacency
MOST_WORDS = 32  # of marks for a node: see kernels/topk/hubs.cuh
PAYS_FROM = 48  # paths to follow, per link: making these takes as long as following so many


class Shortcuts(NamedTuple):
    shortest_first: Array | None = None  # each row's nodes, by ascending degree
    hub_number: Array | None = None
    hub_marks: Array | None = None
    hub_words: int = 0


def shortcuts_for(batch: GraphBatch, paths: float) -> Shortcuts:
    """None of them for a job of so few paths that they would cost more than they save."""
    if paths < PAYS_FROM * batch.n_links:
        return Shortcuts()
    return batch.cached(Shortcuts, lambda: _make(batch))


def _make(batch: GraphBatch) -> Shortcuts:
    device, xp, n_nodes = batch.device, batch.device.xp, batch.n_nodes
    by_degree = xp.argsort(batch.degree).astype(np.int32)
    place = xp.empty_like(by_degree)
    place[by_degree] = xp.arange(n_nodes, dtype=np.int32)
    entries = batch.row_of_entry().astype(np.int64)
    entries <<= 32
    entries |= place.take(batch.neighbors)
    entries.sort()
    shortest_first = by_degree.take(entries.astype(np.int32))

    # The greatest hubs get the first bits, so that most questions about a node read one cache line.
    n_hubs = int((batch.degree >= LEAST_HUB_DEGREE).sum())
    words = min(-(-n_hubs // 32), max(MARK_BYTES_PER_LINK * batch.n_links // (4 * n_nodes), 1), MOST_WORDS)
    hub_number = n_nodes - 1 - place
    hub_number[hub_number >= min(n_hubs, 32 * words)] = -1
    marks = xp.zeros(n_nodes * words + MOST_WORDS, dtype=np.uint32)
    device.launch(
        "mark_hubs",
        n_nodes,
        lanes=8,
        graph=batch.pattern,
        hub_number=hub_number,
        hub_words=words,
        hub_marks=marks,
    )
    return Shortcuts(shortest_first, hub_number, marks, words)
