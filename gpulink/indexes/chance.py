"""Random: the baseline that knows nothing."""

from __future__ import annotations

import numpy as np

from gpulink.counts.pairs import PairCounts
from gpulink.device import Array
from gpulink.device.random import random_uniform, stream_named
from gpulink.errors import require_int
from gpulink.indexes.registry import register
from gpulink.indexes.spec import IndexSpec


def _random(counts: PairCounts, seed: int) -> Array:
    """A pair is keyed by its ids within its own graph, so it gets the same number in any batch."""
    xp, batch = counts.xp, counts.batch
    low, high = xp.minimum(counts.a, counts.b), xp.maximum(counts.a, counts.b)
    if batch.n_members > 1:
        first = batch.node_start_on_device.take(counts.member)
        low, high = low - first, high - first
    return random_uniform(stream_named(f"Random:{seed}"), low.astype(np.int64) << 32 | high)


register(
    IndexSpec(
        "Random",
        None,
        (),
        _random,
        "a uniform random number from 0 to 1, which the seed and the pair's place in node order decide",
        "",
        parameters={"seed": 0},
        check=lambda seed: require_int("Random: seed", seed),
        crosses_sides=True,
    )
)
