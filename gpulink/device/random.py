"""Random numbers that depend only on a stream and an item, as in kernels/runtime/random.cuh."""

import hashlib
from typing import Any

import numpy as np


def random_bits(stream: Any, item: Any) -> Any:
    """Return 64 random bits for each `item`, an integer array on any device. `stream` is broadcast to it."""
    bits = stream + (item.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def random_uniform(stream: Any, item: Any) -> Any:
    """Return a float64 in [0, 1) for each item."""
    return (random_bits(stream, item) >> np.uint64(11)).astype(np.float64) * 2.0**-53


def stream_named(text: str) -> np.uint64:
    digest = hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()
    return np.uint64(int.from_bytes(digest, "little"))
