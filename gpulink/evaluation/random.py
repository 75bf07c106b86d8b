"""Counter-based random numbers, keyed by (seed, network name, repeat, item).

Nothing is drawn in sequence, so a seed gives the same values on any device, batch size or thread count. A
*stream* is the 64-bit key of one repeat of one network. Kernels draw from the same streams through
kernels/runtime/random.cuh.
"""

from typing import Any

import numpy as np

from gpulink.device.random import random_bits as random_bits
from gpulink.device.random import random_uniform as random_uniform
from gpulink.device.random import stream_named


def streams(seed: int, name: str = "", repeats: Any = 1) -> np.ndarray:
    """Return a stream for each repeat of the named network. `repeats` is their count or their numbers."""
    numbers = np.arange(repeats) if np.ndim(repeats) == 0 else np.asarray(repeats)
    return random_bits(stream_named(f"{seed}:{name}"), numbers)


def substream(streams: np.ndarray, purpose: Any) -> np.ndarray:
    """Derive independent streams for one `purpose`, which is a word, a number or an array of numbers."""
    label = stream_named(purpose) if isinstance(purpose, str) else purpose
    return random_bits(
        random_bits(streams, np.atleast_1d(label)) ^ stream_named("substream"), np.zeros(1, int)
    )
