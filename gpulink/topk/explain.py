"""The reasons for predicted links: the common neighbours or paths that weigh most in each."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpulink.counts.common import NEIGHBOR_WEIGHTS
from gpulink.counts.community.members import community_members
from gpulink.counts.nodes import inverse_degree
from gpulink.device import Array
from gpulink.graph import Graph
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.scorer import ScoreColumn
from gpulink.progress import progress

SHOWN = 3  # kShown in kernels/topk/weightiest_paths.cu
BETWEEN_NODES, BETWEEN_PATHS = " - ", "; "


def reasons(graph: Graph, columns: list[ScoreColumn], a: Array, b: Array) -> list[str]:
    """A line per pair, by the first column whose paths it has: their inner nodes, weightiest path first."""
    batch, device = graph.batch, graph.backend
    if columns[0].own is None and columns[0].feature in ("degree", "heterogeneity"):
        degrees = (device.to_host(batch.degree.take(end)).tolist() for end in (a, b))
        return [f"degrees {first} and {second}" for first, second in zip(*degrees, strict=True)]
    inner = np.full((a.size, SHOWN, 3), -1, dtype=np.int32)
    for column in columns:
        unexplained = inner[:, 0, 0] < 0
        for length in _lengths(column):
            shown = (inner[:, :, 0] >= 0).sum(axis=1)
            rows = np.flatnonzero(unexplained & (shown < (SHOWN if length < 4 else 1)))
            on_device = device.asarray(rows)
            paths = device.to_host(_paths(batch, column, length, a.take(on_device), b.take(on_device)))
            for place in range(SHOWN):
                fits = shown[rows] + place < SHOWN
                inner[rows[fits], shown[rows[fits]] + place] = paths[fits, place]
    return _in_words(graph, inner)


def _lengths(column: ScoreColumn) -> tuple[int, ...]:
    if column.feature == "common-neighbor" or column.reach == 2:
        return (2,)
    return (3,) if column.feature == "path-3" or column.name == "A3" else (2, 3, 4)


def _paths(batch: GraphBatch, column: ScoreColumn, length: int, a: Array, b: Array) -> Array:
    """Where an index weighs all paths alike, those through nodes of few links say most, and come first."""
    name = column.spec.name if column.own is None else ""
    if name.startswith(("CH2", "CH3")):
        return _community_paths(batch, name.startswith("CH2"), length, a, b)
    weight = NEIGHBOR_WEIGHTS.get(name.lower(), inverse_degree)
    return _weightiest(batch, weight(batch), length, a, b)


def _community_paths(batch: GraphBatch, with_internal: bool, length: int, a: Array, b: Array) -> Array:
    """A node's weight differs from pair to pair."""
    xp = batch.device.xp
    inner, weights = xp.empty((a.size, SHOWN, 3), dtype=np.int32), xp.zeros(batch.n_nodes)
    with progress("explaining", a.size) as bar:
        for row, pair in enumerate(zip(a.tolist(), b.tolist(), strict=True)):
            members = community_members(batch, *pair, length)
            weights[members["node"]] = (1.0 + with_internal * members["internal"]) / (1 + members["external"])
            inner[row : row + 1] = _weightiest(batch, weights, length, a[row : row + 1], b[row : row + 1])
            bar.advance(1)
    return inner


def _weightiest(batch: GraphBatch, weights: Array, length: int, a: Array, b: Array) -> Array:
    inner = batch.device.xp.empty((a.size, SHOWN, 3), dtype=np.int32)
    batch.device.launch(
        "weightiest_paths",
        a.size,
        group=8,
        interruptible=True,
        graph=batch.pattern,
        weights=weights,
        a=a,
        b=b,
        length=length,
        inner=inner,
    )
    return inner


def _in_words(graph: Graph, inner: np.ndarray) -> list[str]:
    used = inner[inner >= 0]
    nodes, places = np.unique(used, return_inverse=True)
    names = pa.array([str(name) for name in graph.names.take(nodes).tolist()], pa.large_string())
    lengths = (inner >= 0).sum(axis=2)
    paths = _joined(names.take(places), lengths[lengths > 0], BETWEEN_NODES)
    lines: list[str] = _joined(paths, (lengths > 0).sum(axis=1), BETWEEN_PATHS).to_pylist()
    return lines


def _joined(texts: pa.Array, counts: np.ndarray, between: str) -> pa.Array:
    lists = pa.LargeListArray.from_arrays(np.concatenate([[0], np.cumsum(counts)]), texts)
    return pc.binary_join(lists, pa.scalar(between, pa.large_string()))
