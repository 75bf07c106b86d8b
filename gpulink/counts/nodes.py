"""Values per node: factors for the sums over paths, and sums over each node's neighbours."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from gpulink.caching import cached
from gpulink.device import Array, Device
from gpulink.graph.batch import GraphBatch

NodeFactor = Callable[[GraphBatch], Array]  # It returns a finite float64 for each node.

LONGEST_SHARED_TABLE = 1 << 16


@cached
def float_degree(batch: GraphBatch) -> Array:
    return batch.degree.astype(np.float64)


def degree_table(batch: GraphBatch, function: Callable[..., Array], *parameters: float) -> Array:
    """Return `function(k, *parameters)` for k from 0 to at least the highest degree.

    It is computed on the host, so that every device gets the same bits. Short tables are shared by batches.
    """
    if batch.max_degree < LONGEST_SHARED_TABLE:
        return _shared_table(batch.device, 1 << batch.max_degree.bit_length(), function, *parameters)
    return _long_table(batch, function, *parameters)


@cached
def _long_table(batch: GraphBatch, function: Callable[..., Array], *parameters: float) -> Array:
    return _table(batch.device, batch.max_degree + 1, function, *parameters)


def _table(device: Device, length: int, function: Callable[..., Array], *parameters: float) -> Array:
    return device.asarray(function(np.arange(length, dtype=np.float64), *parameters))


_shared_table = lru_cache(maxsize=64)(_table)


@cached
def _of_degree(batch: GraphBatch, function: Callable[[Array], Array]) -> Array:
    return degree_table(batch, function).take(batch.degree)


def _inverse(k: Array) -> Array:
    return 1 / np.maximum(k, 1)


def inverse_root(k: Array) -> Array:
    return 1 / np.sqrt(np.maximum(k, 1))


def _inverse_log(k: Array) -> Array:
    return 1 / np.log(np.maximum(k, 2))


def inverse_degree(batch: GraphBatch) -> Array:
    return _of_degree(batch, _inverse)


def inverse_root_degree(batch: GraphBatch) -> Array:
    return _of_degree(batch, inverse_root)


def inverse_log_degree(batch: GraphBatch) -> Array:
    """A node of degree 1 is nobody's common neighbour, so any finite value serves for it."""
    return _of_degree(batch, _inverse_log)


def neighbor_sums(batch: GraphBatch, values: Array, same_bits: bool = False) -> Array:
    """Return for each node the sum of `values` over its neighbours.

    With `same_bits`, one lane adds each sum, so that a GPU rounds it as the CPU does.
    """
    sums = batch.device.xp.empty(batch.n_nodes, dtype=np.float64)
    batch.device.launch(
        "neighbor_sums",
        batch.n_nodes,
        lanes=1 if same_bits else 8,
        graph=batch.pattern,
        values=values,
        sums=sums,
    )
    return sums


@cached
def sum_around(batch: GraphBatch, factor: NodeFactor) -> Array:
    """Return `neighbor_sums` of a factor. The result is kept, so the factor must be a lasting function."""
    return neighbor_sums(batch, factor(batch))


def two_step_volume(batch: GraphBatch) -> Array:
    """Return the number of walks of two links from each node, as float64."""
    return sum_around(batch, float_degree)


@cached
def walk_counts(batch: GraphBatch, length: int) -> Array:
    """Return the number of walks of this many links from each node, as float64. The length is 2 or more."""
    return two_step_volume(batch) if length == 2 else neighbor_sums(batch, walk_counts(batch, length - 1))


def node_slots(batch: GraphBatch) -> int:
    """Return the length of an array in which `node % length` is a distinct slot for each node of a member.

    It is a power of two. In an array of bits, the member's first and last 32-bit words are distinct too.
    """
    unaligned = 32 if batch.n_members > 1 else 0
    return max(32, 1 << (batch.largest_member + unaligned - 1).bit_length())
