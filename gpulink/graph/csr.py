"""Sorts a list of links into the compressed rows of a simple undirected graph."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpulink.device import Array, Device
from gpulink.device.rows import MOST_LINKS, MOST_NODES
from gpulink.errors import LimitError


def require_size(n_nodes: int, n_links: int) -> None:
    if n_nodes > MOST_NODES or n_links > MOST_LINKS:
        raise LimitError(
            f"{n_nodes:,} nodes and {n_links:,} links: the limits are {MOST_NODES:,} and {MOST_LINKS:,}"
        )


def pair_keys(xp: Any, a: Array, b: Array) -> Array:
    """Return one int64 for each pair, whichever end comes first. The keys sort as `GraphBatch.links` does."""
    return ordered_keys(xp.minimum(a, b), xp.maximum(a, b))


def ordered_keys(a: Array, b: Array) -> Array:
    """Return one int64 for each ordered pair. The keys sort as `GraphBatch.arcs` does."""
    return a.astype(np.int64) << 32 | b


def distinct_pairs(xp: Any, a: Array, b: Array, ordered: bool = False) -> tuple[Array, Array]:
    """Return each pair once, in sorted order. Unless the pairs are `ordered`, the lower id comes first."""
    # NumPy's `unique` hashes, which is many times slower.
    keys = xp.sort(ordered_keys(a, b) if ordered else pair_keys(xp, a, b))
    keys = xp.concatenate([keys[:1], keys[1:][keys[1:] != keys[:-1]]])
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)


def sorted_rows(device: Device, n_nodes: int, a: Array, b: Array) -> tuple[Array, Array]:
    """Return `row_start` and `neighbors` with each link in both rows, and no self-loops or repeats."""
    xp, n_given = device.xp, len(a)
    require_size(n_nodes, n_given)
    # An entry is (row << 32) + column. Writing its two halves separately avoids temporaries of this size.
    halves = xp.empty((2 * n_given, 2), dtype=np.int32)
    halves[:n_given, 0] = halves[n_given:, 1] = device.asarray(a)
    halves[:n_given, 1] = halves[n_given:, 0] = device.asarray(b)
    entries = halves.view(np.int64).reshape(-1)
    entries.sort()
    keep = halves[:, 0] != halves[:, 1]
    keep[1:] &= entries[1:] != entries[:-1]
    row_start = xp.searchsorted(entries, xp.arange(n_nodes + 1, dtype=np.int64) << 32)
    neighbors = entries.astype(np.int32)
    del halves, entries
    if not keep.all():
        row_start -= xp.searchsorted(xp.flatnonzero(~keep), row_start)
        neighbors = neighbors[keep]
    return row_start.astype(np.int32), neighbors
