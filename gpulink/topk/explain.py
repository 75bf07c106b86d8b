"""Explains predicted links by the common neighbours or paths that contribute most to their scores."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gpulink.caching import cached
from gpulink.counts.grouping import SOURCE_SHIFT
from gpulink.counts.nodes import NodeFactor, two_step_volume
from gpulink.device import Array, get_device
from gpulink.graph import Graph
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.scorer import ScoreColumn
from gpulink.indexes.spec import Explanation
from gpulink.progress import progress

SHOWN = 3  # The paths shown for each link. It must equal kShown in kernels/topk/best_paths.cu.
READS_PER_SORTED_ENTRY = 32  # Sorting the rows by factor pays if a search reads each entry this often.
MOST_PAIRS_PER_TASK, FEWEST_TASKS = 256, 256


class _Paths(NamedTuple):
    """Some pairs, with the number and the inner nodes of the paths that each has so far."""

    a: Array
    b: Array
    shown: Array
    inner: Array


def reasons(graph: Graph, columns: list[ScoreColumn], a: Array, b: Array) -> pa.Array:
    """Return a line for each pair that names the inner nodes of its best paths, best first.

    In a sub-ranking, a pair is explained by the first index for which it has any paths.
    """
    batch, device, xp = graph.batch, graph.backend, graph.backend.xp
    if columns[0].spec.degrees_only:
        degrees = (device.to_host(batch.degree.take(end)).tolist() for end in (a, b))
        lines = [f"degrees {first} and {second}" for first, second in zip(*degrees, strict=True)]
        return pa.array(lines, pa.large_string())
    paths = _Paths(a, b, xp.zeros(a.size, dtype=np.int32), xp.full((a.size, SHOWN, 3), -1, dtype=np.int32))
    for column in columns:
        unexplained = paths.shown == 0
        explanation = column.on(batch).spec.explanation
        for length in explanation.lengths or ((2,) if column.reach == 2 else (2, 3, 4)):
            # Paths of four links are slow to find, so they are shown only where there is no shorter one.
            rows = xp.flatnonzero(unexplained & (paths.shown < (SHOWN if length < 4 else 1)))
            if rows.size:
                _add_paths(batch, explanation, length, paths, rows)
    return _in_words(graph, device.to_host(paths.inner))


def _add_paths(batch: GraphBatch, explanation: Explanation, length: int, paths: _Paths, rows: Array) -> None:
    xp = batch.device.xp
    a, b = paths.a.take(rows), paths.b.take(rows)
    source = xp.where(batch.degree.take(a) < batch.degree.take(b), b, a)
    plan = source.astype(np.int64) << SOURCE_SHIFT | rows
    if explanation.pair_factors is None:
        sorts = _sorting_pays(batch, length, a ^ b ^ source)
        by_factor = _rows_by_factor(batch, explanation.factor, length) if sorts else None
        plan.sort()
        return _search(batch, explanation.factor(batch), by_factor, length, paths, plan)
    factors = xp.zeros(batch.n_nodes)
    with progress("explaining", a.size) as bar:
        for row, (first, second) in enumerate(zip(a.tolist(), b.tolist(), strict=True)):
            nodes, values = explanation.pair_factors(batch, first, second, length)
            factors[nodes] = values
            _search(batch, factors, None, length, paths, plan[row : row + 1])
            bar.advance(1)


def _sorting_pays(batch: GraphBatch, length: int, starts: Array) -> bool:
    """`starts` has the node from which each pair's search starts."""
    if length == 4:
        return False
    reads = (batch.degree if length == 2 else two_step_volume(batch)).take(starts).sum(dtype=np.float64)
    return float(reads) > READS_PER_SORTED_ENTRY * batch.neighbors.size


@cached
def _rows_by_factor(batch: GraphBatch, factor: NodeFactor, length: int) -> Array | None:
    """Return each row's neighbours by falling factor, or None if that is not the order of their paths."""
    xp, factors = batch.device.xp, factor(batch)
    if length > 2 and bool((factors < 0).any()):
        return None
    in_order = xp.argsort(xp.where(batch.degree > 1, -factors, np.inf)).astype(np.int32)
    rank = xp.empty_like(in_order)
    rank[in_order] = xp.arange(batch.n_nodes, dtype=np.int32)
    keys = batch.row_of_entry().astype(np.int64) << 32 | rank.take(batch.neighbors)
    keys.sort()
    return in_order.take(keys & 0xFFFFFFFF)


def _search(
    batch: GraphBatch, factors: Array, by_factor: Array | None, length: int, paths: _Paths, plan: Array
) -> None:
    pairs_per_task = min(plan.size // FEWEST_TASKS + 1, MOST_PAIRS_PER_TASK)
    batch.device.launch(
        "best_paths",
        -(-plan.size // pairs_per_task),
        lanes=128,
        group=8,
        graph=batch.pattern,
        factors=factors,
        by_factor=by_factor,
        plan=plan,
        n_pairs=plan.size,
        pairs_per_task=pairs_per_task,
        variant=length - 2,
        marks=batch.n_nodes,
        **paths._asdict(),
    )


def _in_words(graph: Graph, inner: np.ndarray) -> pa.Array:
    n_lines, nodes = len(inner), np.arange(graph.n_nodes)
    if inner.size < graph.n_nodes:  # A short list spells only the names that it shows.
        nodes = np.unique(inner[inner >= 0])
        inner = np.where(inner >= 0, np.searchsorted(nodes, inner), -1).astype(np.int32)
    names = graph.names.take(nodes)
    if names.dtype.kind in "iu":
        names = pa.array(names).cast(pa.large_string())
    else:
        names = pa.array([str(name) for name in names.tolist()], pa.large_string())
    _, name_start, letters = names.buffers()
    line_start = np.zeros(n_lines + 1, dtype=np.int64)
    spell = partial(
        get_device("cpu").launch,
        "spell_paths",
        n_lines,
        lanes=1,
        inner=inner,
        n_paths=SHOWN,
        name_start=np.frombuffer(name_start, np.int64),
        names=np.frombuffer(letters, np.uint8),
        line_start=line_start,
    )
    spell(text=None)
    text = np.empty(np.cumsum(line_start, out=line_start)[-1] + 1, dtype=np.uint8)
    spell(text=text)
    return pa.LargeStringArray.from_buffers(n_lines, pa.py_buffer(line_start), pa.py_buffer(text))
