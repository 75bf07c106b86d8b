"""Launches kernels/pairs/community_matrix.cu, which holds a small graph as a matrix of bits."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpulink.counts.community.grouping import MAX_TARGET_DEGREE
from gpulink.counts.grouping import run_starts
from gpulink.counts.pairs import PairCounts
from gpulink.device import Array

BLOCK_WORDS = 32  # This is kBlockWords in kernels/simd/node_strip.cuh.
WIDEST_STRIP = 16
PAIRS_PER_TASK = 1024  # Each task fills a matrix of its own, so shorter tasks would repeat that too often.
WORDS_PER_LINK = 64  # Clearing this many words of a matrix takes about as long as filling in one link.


def _blocks(n_nodes: Array) -> Array:
    return -(-n_nodes // (32 * BLOCK_WORDS))


def _matrix_words(n_nodes: Array) -> Array:
    return n_nodes * _blocks(n_nodes) * BLOCK_WORDS


def matrix_tasks(counts: PairCounts) -> Array | None:
    """Return where each task's pairs start, and then their number, or None if the other kernels suit them."""
    batch, device, xp = counts.batch, counts.device, counts.xp
    tuning, largest = device.tuning.community, batch.largest_member
    if largest > tuning.most_matrix_nodes or 8 * _matrix_words(largest) > device.memory_budget:
        return None
    if batch.max_degree > MAX_TARGET_DEGREE or not 0 < counts.size < tuning.matrix_crowding * batch.n_nodes:
        return None
    neighbors = counts.degree_a + counts.degree_b
    if (neighbors * neighbors).mean() * _blocks(largest) > tuning.matrix_pair_degree**2:
        return None
    start = xp.union1d(run_starts(xp, counts.member), xp.arange(0, counts.size, PAIRS_PER_TASK))
    filling = np.diff(batch.link_start) + _matrix_words(np.diff(batch.node_start)) // WORDS_PER_LINK
    work = device.asarray(filling)[counts.member[start[:-1]]].sum()
    return start if work <= tuning.matrix_links_per_pair * counts.size else None


def sum_by_matrix(counts: PairCounts, task_start: Array, arguments: dict[str, Array]) -> None:
    """Fill in the sums among the kernel's `arguments`, which must include those of length 3."""
    batch = counts.batch
    lists = ("listed", "common", "adjusted_degrees", "ratio_roots", "inverse_roots", "given_factors")
    lengths: dict[str, Any] = dict.fromkeys(lists, 2 * batch.max_degree + WIDEST_STRIP)
    counts.device.launch(
        "community_matrix",
        task_start.size - 1,
        lanes=1,
        graph=batch.pattern,
        node_start=batch.node_start_on_device,
        first=counts.a,
        second=counts.b,
        task_start=task_start,
        task_member=counts.member[task_start[:-1]],
        **arguments,
        **lengths,
        matrix_words=_matrix_words(batch.largest_member),
    )
