"""Exact cosines of sparse features. Short vectors lose the rare words, which say most about a pair."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpulink.caching import cached
from gpulink.device import Array, Device
from gpulink.features.vectors import LENGTH, features_of, spreading_weights
from gpulink.graph.batch import GraphBatch
from gpulink.graph.features import NodeFeatures

# A node's neighbours are sampled, so that they have about this many words together.
WORDS_AROUND, NEIGHBORS = 512, (4, 16)
MOST_PAIRS_PER_TASK, FEWEST_TASKS = 256, 1024
UNIT = 1 / LENGTH**2


class Words(NamedTuple):
    arrays: dict[str, Array]  # The kernel's sparse matrix.
    n_words: int
    most_neighbors: int


class Shared(NamedTuple):
    """For pairs (a, b), as float32."""

    cosine: Array
    around: Array  # The dot product of the two ends' words, each mixed with its neighbours'.
    mean: Array  # The mean cosine of a with b's neighbours,
    greatest: Array  # and the greatest.


@cached
def _words_on(features: NodeFeatures, column: str | None, device: Device) -> Words:
    from gpulink.features.encoding import words_of

    words = words_of(features, column)
    arrays = {
        "word_start": device.asarray(words.indptr, np.int32),
        "words": device.asarray(words.indices, np.int32),
        "values": device.asarray(np.rint(words.data * LENGTH), np.int16),
    }
    most = np.clip(WORDS_AROUND * np.count_nonzero(np.diff(words.indptr)) // max(words.nnz, 1), *NEIGHBORS)
    return Words(arrays, max(words.shape[1], 1), int(most))


def shared_words(graph: GraphBatch, column: str | None, a: Array, b: Array, alone: bool = False) -> Shared:
    """Compare the words of one column, or of all. With `alone`, the ends' neighbours are left out."""
    device, xp = graph.device, graph.device.xp
    words = _words_on(features_of(graph), column, device)
    most, sums = 0 if alone else words.most_neighbors, xp.empty((4, a.size), dtype=np.int64)
    per_task = min(a.size // FEWEST_TASKS + 8, MOST_PAIRS_PER_TASK)
    device.launch(
        "shared_words",
        -(-a.size // per_task),
        lanes=32,
        graph=graph.pattern,
        **words.arrays,
        weights=spreading_weights(graph),
        a=a,
        b=b,
        order=xp.sort(a.astype(np.int64) << 32 | xp.arange(a.size)).astype(np.int32),
        sums=sums,
        n_pairs=a.size,
        pairs_per_task=per_task,
        most_neighbors=most,
        by_word=words.n_words,
    )
    cosine, around, total, greatest = sums.astype(np.float32).clip(0, None) * np.float32(UNIT)
    return Shared(
        cosine, around, total / graph.degree.take(b).clip(1, most or 1).astype(np.float32), greatest
    )


@cached
def lengths_around(graph: GraphBatch) -> Array:
    """Return the length of each node's words once mixed with its neighbours', which scales `around`."""
    xp = graph.device.xp
    nodes = xp.arange(graph.n_nodes, dtype=np.int32)
    return xp.sqrt(shared_words(graph, None, nodes, nodes).around)
