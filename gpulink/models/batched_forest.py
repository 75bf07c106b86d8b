"""Random forests on one input, thousands per launch. kernels/models/forest.cuh explains the method."""

from __future__ import annotations

from functools import cache
from statistics import NormalDist
from typing import Any

import numpy as np

from gpulink.device import Array, Device
from gpulink.device.segments import segment_of_item
from gpulink.models.training import Training

QUANTILES, MOST_TABULATED, TREES_PER_WORD = 256, 32, 64  # mirrored in kernels/models/forest.cuh


def forest_answers(training: Training, trees: np.ndarray, depths: np.ndarray | None = None) -> Array:
    """Return the answer of each segment's forest at each of its training values.

    `trees` and `depths` have a value per segment. Without `depths`, the trees are grown fully.
    """
    words = -(-int(trees.max(initial=1)) // TREES_PER_WORD)
    if depths is None:
        return _answers(training, trees, None, words)
    device = training.device
    leaf_bytes = 4 * words * TREES_PER_WORD * np.diff(training.start).max(initial=1)
    parts = device.batches(training.n_segments, leaf_bytes)
    return device.xp.concatenate(
        [_answers(training.part(part), trees[part], depths[part], words) for part in parts]
    )


def _answers(training: Training, trees: np.ndarray, depths: np.ndarray | None, words: int) -> Array:
    device, xp, n_groups = training.device, training.device.xp, training.value.size
    quantiles, first_drawn = _bootstrap_tables(device)
    forests: dict[str, Any] = {
        "group_start": device.asarray(training.start, np.int64),
        "positives": training.positives,
        "negatives": training.negatives,
        "streams": device.asarray(training.streams, np.uint64),
        "trees": device.asarray(trees, np.int32),
        "quantiles": quantiles,
        "words": words,
    }
    leaf_votes = None
    if depths is not None:
        slots = words * TREES_PER_WORD
        leaf_votes = xp.empty((n_groups, slots), dtype=np.int32)
        device.launch(
            "split_trees",
            training.n_segments * slots,
            lanes=1,
            cut_table=int(np.diff(training.start).max() + 2),
            **forests,
            depth=device.asarray(depths, np.int32),
            leaf_votes=leaf_votes,
        )
    forests["forest_of"] = segment_of_item(device, forests["group_start"], n_groups)
    forests["bag"] = xp.empty((n_groups, words), dtype=np.uint64)
    device.launch("draw_bags", n_groups, lanes=1, **forests, first_drawn=first_drawn)
    answer = xp.empty(n_groups, dtype=np.float64)
    device.launch(
        "forest_votes",
        n_groups,
        lanes=1,
        **forests,
        value=training.value,
        tolerance=training.tolerance,
        leaf_votes=leaf_votes,
        answer=answer,
    )
    return answer


@cache
def _bootstrap_tables(device: Device) -> tuple[Array, Array]:
    """Return a table of quantiles, and the number of zeros in each of its Poisson rows.

    The rows are Poisson(0) to Poisson(MOST_TABULATED), and then the standard normal distribution.
    They are made on the host, since exp rounds differently from device to device.
    """
    levels = (np.arange(QUANTILES) + 0.5) / QUANTILES
    counts = np.arange(1, 3 * MOST_TABULATED)
    poisson = [
        np.searchsorted(np.cumsum(np.cumprod([np.exp(-mean), *(mean / counts)])), levels)
        for mean in range(MOST_TABULATED + 1)
    ]
    normal = [NormalDist().inv_cdf(level) for level in levels]
    first_drawn = np.array([np.count_nonzero(row == 0) for row in poisson], dtype=np.uint32)
    return device.asarray(np.array([*poisson, normal], dtype=np.float32)), device.asarray(first_drawn)
