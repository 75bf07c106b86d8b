"""Scores pairs on a Dask cluster, in blocks that each hold the pairs of some nodes."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from gpulink.cluster import count_workers, share_out
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.scorer import Scorer

BLOCKS_PER_WORKER = 4  # Several, because blocks differ in cost and a lost one has to be run again.
MOST_PAIRS_PER_BLOCK = 1 << 20


def score_on_cluster(client: Any, scorer: Scorer, batch: GraphBatch, a: Array, b: Array) -> list[Array]:
    """Return the same columns as `scorer.score(batch, a, b)`."""
    device, n_pairs = batch.device, a.size
    n_blocks = max(BLOCKS_PER_WORKER * count_workers(client), -(-n_pairs // MOST_PAIRS_PER_BLOCK))
    if n_pairs == 0:
        return scorer.score(batch, a, b)
    # The pairs of one hub stay together, since the kernels walk its neighbourhood once for all of them.
    order = device.xp.argsort(device.xp.where(batch.degree[a] >= batch.degree[b], a, b))
    step = -(-n_pairs // n_blocks)
    rows = [order[start : start + step] for start in range(0, n_pairs, step)]
    blocks = [(device.to_host(a[block]), device.to_host(b[block])) for block in rows]
    whole: list[Array] = []
    for position, columns in share_out(client, partial(_score_block, scorer), batch, blocks, "scoring"):
        whole = whole or [device.xp.empty(n_pairs, dtype=column.dtype) for column in columns]
        for into, column in zip(whole, columns, strict=True):
            into[rows[position]] = device.asarray(column)
    return whole


def _score_block(scorer: Scorer, batch: GraphBatch, block: tuple[np.ndarray, np.ndarray]) -> list[np.ndarray]:
    device = batch.device
    return [device.to_host(column) for column in scorer.score(batch, *map(device.asarray, block))]
