"""Explains predicted links by the common neighbours or paths that contribute most to their scores."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpulink.device import Array
from gpulink.device.segments import starts
from gpulink.graph import Graph
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.scorer import ScoreColumn
from gpulink.indexes.spec import Explanation
from gpulink.progress import progress

SHOWN = 3  # The paths shown for each link. It must equal kShown in kernels/topk/best_paths.cu.
BETWEEN_NODES, BETWEEN_PATHS = " - ", "; "


def reasons(graph: Graph, columns: list[ScoreColumn], a: Array, b: Array) -> list[str]:
    """Return a line for each pair that names the inner nodes of its best paths, best first.

    In a sub-ranking, a pair is explained by the first index for which it has any paths.
    """
    batch, device = graph.batch, graph.backend
    if columns[0].spec.degrees_only:
        degrees = (device.to_host(batch.degree.take(end)).tolist() for end in (a, b))
        return [f"degrees {first} and {second}" for first, second in zip(*degrees, strict=True)]
    inner = np.full((a.size, SHOWN, 3), -1, dtype=np.int32)
    for column in columns:
        unexplained = inner[:, 0, 0] < 0
        explanation = column.spec.explanation
        for length in explanation.lengths or ((2,) if column.reach == 2 else (2, 3, 4)):
            shown = (inner[:, :, 0] >= 0).sum(axis=1)
            # Paths of four links are slow to find, so they are shown only where there is no shorter one.
            rows = np.flatnonzero(unexplained & (shown < (SHOWN if length < 4 else 1)))
            on_device = device.asarray(rows)
            paths = device.to_host(_paths(batch, explanation, length, a.take(on_device), b.take(on_device)))
            for place in range(SHOWN):
                fits = shown[rows] + place < SHOWN
                inner[rows[fits], shown[rows[fits]] + place] = paths[fits, place]
    return _in_words(graph, inner)


def _paths(batch: GraphBatch, explanation: Explanation, length: int, a: Array, b: Array) -> Array:
    if explanation.pair_factors is None:
        return _best_paths(batch, explanation.factor(batch), length, a, b)
    xp = batch.device.xp
    inner, factors = xp.empty((a.size, SHOWN, 3), dtype=np.int32), xp.zeros(batch.n_nodes)
    with progress("explaining", a.size) as bar:
        for row, (source, target) in enumerate(zip(a.tolist(), b.tolist(), strict=True)):
            nodes, values = explanation.pair_factors(batch, source, target, length)
            factors[nodes] = values
            inner[row : row + 1] = _best_paths(batch, factors, length, a[row : row + 1], b[row : row + 1])
            bar.advance(1)
    return inner


def _best_paths(batch: GraphBatch, factors: Array, length: int, a: Array, b: Array) -> Array:
    inner = batch.device.xp.empty((a.size, SHOWN, 3), dtype=np.int32)
    batch.device.launch(
        "best_paths",
        a.size,
        group=8,
        interruptible=True,
        graph=batch.pattern,
        factors=factors,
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
    lists = pa.LargeListArray.from_arrays(starts(counts), texts)
    return pc.binary_join(lists, pa.scalar(between, pa.large_string()))
