"""Values per node: weights for the sums over paths, and sums over each node's neighbours."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from gpulink.device import Array, Device
from gpulink.graph.batch import GraphBatch

NodeFactor = Callable[[GraphBatch], Array]  # float64, finite, a value per node

LONGEST_SHARED_TABLE = 1 << 16


def float_degree(batch: GraphBatch) -> Array:
    return batch.cached(float_degree, lambda: batch.degree.astype(np.float64))


def degree_table(batch: GraphBatch, function: Callable[..., Array], *parameters: float) -> Array:
    """`function(k, *parameters)` for k from 0 to the highest degree, or beyond.

    It is worked out on the host, so that every device has the very same bits. Batches share a short one.
    """
    if batch.max_degree < LONGEST_SHARED_TABLE:
        return _shared_table(batch.device, 1 << batch.max_degree.bit_length(), function, *parameters)
    return batch.cached(
        (function, parameters), lambda: _table(batch.device, batch.max_degree + 1, function, *parameters)
    )


def _table(device: Device, length: int, function: Callable[..., Array], *parameters: float) -> Array:
    return device.asarray(function(np.arange(length, dtype=np.float64), *parameters))


_shared_table = lru_cache(maxsize=64)(_table)


def _of_degree(batch: GraphBatch, function: Callable[[Array], Array]) -> Array:
    return batch.cached(function, lambda: degree_table(batch, function).take(batch.degree))


def _inverse(k: Array) -> Array:
    return 1 / np.maximum(k, 1)


def _inverse_root(k: Array) -> Array:
    return 1 / np.sqrt(np.maximum(k, 1))


def _inverse_log(k: Array) -> Array:
    return 1 / np.log(np.maximum(k, 2))


def inverse_degree(batch: GraphBatch) -> Array:
    return _of_degree(batch, _inverse)


def inverse_root_degree(batch: GraphBatch) -> Array:
    return _of_degree(batch, _inverse_root)


def inverse_log_degree(batch: GraphBatch) -> Array:
    """A node of degree 1 is nobody's common neighbour, so any finite value serves for it."""
    return _of_degree(batch, _inverse_log)


def sum_around(batch: GraphBatch, weight: NodeFactor) -> Array:
    """Each node's sum of its neighbours' weights."""

    def make() -> Array:
        sums = batch.device.xp.empty(batch.n_nodes, dtype=np.float64)
        batch.device.launch(
            "neighbor_sums", batch.n_nodes, lanes=8, graph=batch.pattern, values=weight(batch), sums=sums
        )
        return sums

    return batch.cached((sum_around, weight), make)


def two_step_volume(batch: GraphBatch) -> Array:
    """The number of walks of two links from each node, as float64."""
    return sum_around(batch, float_degree)


def node_slots(batch: GraphBatch) -> int:
    """A power of two, modulo which the nodes of any one member differ, and so do their 32-bit words."""
    unaligned = 32 if batch.n_members > 1 else 0
    return max(32, 1 << (batch.largest_member + unaligned - 1).bit_length())
