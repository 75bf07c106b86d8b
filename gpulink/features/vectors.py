"""Nodes' features as short vectors of integers on a device: spreading them over links, and their cosines."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpulink.caching import cached
from gpulink.device import Array, Device, Rows
from gpulink.graph.batch import GraphBatch
from gpulink.graph.features import NodeFeatures

LENGTH = 8192  # This must equal kLength in kernels/features/vectors.cuh.
FULL_WEIGHT = 256
LIKEST_AMONG = 16  # `greatest_cosines` looks at no more neighbours than this.


class Vectors(NamedTuple):
    values: Array  # int16: a row for each node, of length LENGTH unless it is zero
    is_nonzero: Array

    @property
    def width(self) -> int:
        return int(self.values.shape[1])


def features_of(graph: GraphBatch) -> NodeFeatures:
    """Return the features of a single graph that has some."""
    features = graph.members[0].features
    assert features is not None
    return features


@cached
def own_vectors(features: NodeFeatures, device: Device) -> Vectors:
    from gpulink.features.encoding import short_vectors

    vectors = short_vectors(features)
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    is_nonzero = lengths > 1e-4
    vectors *= (LENGTH / np.where(is_nonzero, lengths, np.inf))[:, None]
    return Vectors(device.asarray(np.rint(vectors, out=vectors).astype(np.int16)), device.asarray(is_nonzero))


@cached
def spreading_weights(graph: GraphBatch) -> Array:
    """Return 1/√(degree + 1) for each node, as an integer share of FULL_WEIGHT."""
    xp = graph.device.xp
    return xp.ceil(FULL_WEIGHT / xp.sqrt(graph.degree + 1.0)).astype(np.int16)


def spread(device: Device, rows: Rows, vectors: Vectors, weights: Array | None, with_own: bool) -> Vectors:
    """Return for each row the direction of the weighted sum of its entries' vectors."""
    xp, n_rows = device.xp, rows.start.size - 1
    result = Vectors(xp.empty((n_rows, vectors.width), dtype=np.int16), xp.empty(n_rows, dtype=np.bool_))
    device.launch(
        "spread_vectors",
        n_rows,
        lanes=32,
        graph=rows,
        vectors=vectors.values,
        weights=xp.ones(len(vectors.values), dtype=np.int16) if weights is None else weights,
        spread=result.values,
        is_nonzero=result.is_nonzero,
        n_entries=rows.neighbors.size,
        width=vectors.width,
        with_own=with_own,
        sums=vectors.width,
    )
    return result


@cached
def vectors_after(graph: GraphBatch, hops: int) -> Vectors:
    """Return the nodes' vectors after each has been mixed with its neighbours' so many times."""
    if hops == 0:
        return own_vectors(features_of(graph), graph.device)
    return spread(graph.device, graph.pattern, vectors_after(graph, hops - 1), spreading_weights(graph), True)


@cached
def neighbors_vectors(graph: GraphBatch) -> Vectors:
    """Return the direction of each node's neighbours' vectors, without its own."""
    return spread(graph.device, graph.pattern, vectors_after(graph, 0), spreading_weights(graph), False)


def as_cosines(distances: Array) -> Array:
    """Turn squared distances into cosines of float32, with 0 in place of a negative one."""
    return (1 - distances.astype(np.float32) * np.float32(0.5 / LENGTH**2)).clip(0, None)


def cosines(graph: GraphBatch, left: Vectors, right: Vectors, a: Array, b: Array) -> Array:
    """Return the cosine of each left[a] and right[b], or 0 if it is negative."""
    return _cosines(graph, left, right, a, b, 0) * left.is_nonzero.take(a)


def greatest_cosines(graph: GraphBatch, vectors: Vectors, a: Array, b: Array) -> Array:
    """Return the greatest cosine of each a with a neighbour of b."""
    return _cosines(graph, vectors, vectors, a, b, LIKEST_AMONG) * vectors.is_nonzero.take(a)


def _cosines(graph: GraphBatch, left: Vectors, right: Vectors, a: Array, b: Array, most: int) -> Array:
    distances = graph.device.xp.empty(a.size, dtype=np.int32)
    graph.device.launch(
        "vector_distances",
        a.size,
        lanes=8,
        graph=graph.pattern,
        left=left.values,
        right=right.values,
        is_nonzero=right.is_nonzero,
        a=a,
        b=b,
        distances=distances,
        n_pairs=a.size,
        width=left.width,
        most_neighbors=most,
    )
    return as_cosines(distances)
