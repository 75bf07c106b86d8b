"""Values per node: weights for the sums over paths, and sums over each node's neighbours."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from gpulink.device import Array
from gpulink.graph.batch import GraphBatch

NodeWeight = Callable[[GraphBatch], Array]  # float64, finite, a value per node


def float_degree(batch: GraphBatch) -> Array:
    return batch.cached(float_degree, lambda: batch.degree.astype(np.float64))


def _of_degree(batch: GraphBatch, function: Callable[[Array], Array], least: int) -> Array:
    """Worked out on the host, once per degree, so that every device has the very same bits."""
    table = function(np.maximum(np.arange(batch.max_degree + 1.0), least))
    return batch.device.asarray(table).take(batch.degree)


def inverse_degree(batch: GraphBatch) -> Array:
    return batch.cached(inverse_degree, lambda: _of_degree(batch, lambda k: 1 / k, least=1))


def inverse_root_degree(batch: GraphBatch) -> Array:
    return batch.cached(inverse_root_degree, lambda: _of_degree(batch, lambda k: 1 / np.sqrt(k), least=1))


def inverse_log_degree(batch: GraphBatch) -> Array:
    """A node of degree 1 is nobody's common neighbour, so any finite value serves for it."""
    return batch.cached(inverse_log_degree, lambda: _of_degree(batch, lambda k: 1 / np.log(k), least=2))


def sum_around(batch: GraphBatch, weight: NodeWeight) -> Array:
    """Each node's sum of its neighbours' weights."""

    def make() -> Array:
        sums = batch.device.xp.empty(batch.n_nodes, dtype=np.float64)
        batch.device.launch(
            "neighbor_sums", batch.n_nodes, lanes=8, **batch.csr, values=weight(batch), sums=sums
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
