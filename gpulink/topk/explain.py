"""Explains predicted links by the common neighbours or paths that contribute most to their scores."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpulink.caching import cached
from gpulink.counts.grouping import SOURCE_SHIFT
from gpulink.counts.nodes import NodeFactor, two_step_volume
from gpulink.counts.steps import Step, StepSum
from gpulink.device import Array, get_device
from gpulink.graph import Graph
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.scorer import ScoreColumn
from gpulink.indexes.spec import Explanation
from gpulink.indexes.step_bounds import row_maxima
from gpulink.progress import progress
from gpulink.topk.step import COMBINES

SHOWN = 3  # The paths shown for each link. It must equal kShown in kernels/topk/best_paths.cu.
READS_PER_SORTED_ENTRY = 32  # Sorting the rows by factor pays if a search reads each entry this often.
MOST_PAIRS_PER_TASK, FEWEST_TASKS = 256, 256
FORWARDS, BACKWARDS = 1, 2  # The ways of a link, as kernels/topk/spell_paths.cu takes them.
REVERSED_ARC = "reverse of a known arc"

# It returns the text to show for some nodes in place of their names, as a new array of large strings.
Spelling = Callable[[np.ndarray], pa.Array]


class _Paths(NamedTuple):
    """Some pairs, with the number and the inner nodes of the paths that each has so far."""

    a: Array
    b: Array
    shown: Array
    inner: Array


def reasons(
    graph: Graph, columns: list[ScoreColumn], a: Array, b: Array, spell: Spelling | None = None
) -> pa.Array:
    """Return a line for each pair that names the inner nodes of its best paths, best first.

    In a sub-ranking, a pair is explained by the first index for which it has any paths. On a directed
    graph, an arrow stands for each link.
    """
    batch, device, xp = graph.batch, graph.backend, graph.backend.xp
    columns = [column.on(batch) for column in columns]
    if columns[0].spec.degrees_only or columns[0].spec.end_product:
        return _by_the_ends(batch, columns[0], a, b)
    paths = _Paths(a, b, xp.zeros(a.size, dtype=np.int32), xp.full((a.size, SHOWN, 3), -1, dtype=np.int32))
    # For each link of a pair's paths, the ways in which its index may take that link.
    motif = xp.full((a.size, 4), FORWARDS | BACKWARDS, dtype=np.uint8) if batch.directed else None
    for column in columns:
        if column.reach == 1 or column.spec.end_product:
            continue
        unexplained = paths.shown == 0
        explanation = column.spec.explanation
        for length in explanation.lengths or ((2,) if column.reach == 2 else (2, 3, 4)):
            # Paths of four links are slow to find, so they are shown only where there is no shorter one.
            rows = xp.flatnonzero(unexplained & (paths.shown < (SHOWN if length < 4 else 1)))
            if rows.size == 0:
                continue
            steps = _steps_of(batch, column, length)
            _add_paths(batch, explanation, steps, length, paths, rows)
            if motif is not None and steps is not None and column.spec.ordered:
                rows = rows[paths.shown.take(rows) > 0]
                for link, step in enumerate(steps.steps):
                    is_forwards = step.forward.neighbors is batch.out.neighbors
                    motif[rows, link] = FORWARDS if is_forwards else BACKWARDS
    if motif is None:
        return _in_words(graph, spell, device.to_host(paths.inner))
    ways = _ways(batch, paths) & motif[:, None, :]
    lines = _in_words(graph, spell, device.to_host(paths.inner), device.to_host(ways))
    return _with_reciprocity(batch, paths, lines) if any(map(_rewards_reciprocity, columns)) else lines


def _by_the_ends(batch: GraphBatch, column: ScoreColumn, a: Array, b: Array) -> pa.Array:
    """Explain a score that depends on one number of each end."""
    spec, to_host = column.spec, batch.device.to_host
    if spec.end_product:
        (of_a, of_b), words = spec.end_product(batch, **column.parameters), spec.explanation.ends
    else:
        of_a, of_b, words = batch.degree, batch.degree, "degrees {} and {}"
    numbers = (map(_number, to_host(values).tolist()) for values in (of_a.take(a), of_b.take(b)))
    return pa.array(list(map(words.format, *numbers)), pa.large_string())


def _number(value: float) -> str:
    return str(int(value)) if value == int(value) and value < 1e15 else f"{value:.4g}"


def _steps_of(batch: GraphBatch, column: ScoreColumn, length: int) -> StepSum | None:
    """Return the steps of the index's paths, or None if they are the graph's plain links."""
    spec = column.spec
    if spec.explanation.steps:
        return spec.explanation.steps(batch, length, **column.parameters)
    return spec.step_score(batch, **column.parameters).sum if spec.step_score else None


def _ways(batch: GraphBatch, paths: _Paths) -> Array:
    """Return, for the four links of each path, the ways in which they are arcs."""
    xp = batch.device.xp
    nodes = xp.empty((paths.a.size, SHOWN, 5), dtype=np.int32)
    nodes[:] = paths.b[:, None, None]
    nodes[:, :, 0] = paths.a[:, None]
    nodes[:, :, 1:4] = xp.where(paths.inner >= 0, paths.inner, nodes[:, :, 1:4])
    starts, ends = nodes[:, :, :4].reshape(-1), nodes[:, :, 1:].reshape(-1)
    links = xp.flatnonzero(starts != ends)
    ways, starts, ends = xp.zeros(starts.size, dtype=np.uint8), starts.take(links), ends.take(links)
    ways[links] = FORWARDS * batch.has_arc(starts, ends) + BACKWARDS * batch.has_arc(ends, starts)
    return ways.reshape(-1, SHOWN, 4)


def _rewards_reciprocity(column: ScoreColumn) -> bool:
    """Whether an arc from a pair's target to its source can raise the score, as it does for a model."""
    spec = column.spec
    ignores_it = (spec.explanation.steps and spec.ordered) or spec.degrees_only or spec.end_product
    return column.reach == 1 or (column.reach is None and not ignores_it)


def _with_reciprocity(batch: GraphBatch, paths: _Paths, lines: pa.Array) -> pa.Array:
    """Begin the lines of the pairs that reverse an arc by saying so."""
    choice = batch.device.to_host(batch.has_arc(paths.b, paths.a) * (1 + (paths.shown > 0)))
    openings = pa.array(["", REVERSED_ARC, f"{REVERSED_ARC}; "], pa.large_string()).take(choice)
    return pc.binary_join_element_wise(openings, lines, pa.scalar("", pa.large_string()))


def _add_paths(
    batch: GraphBatch,
    explanation: Explanation,
    steps: StepSum | None,
    length: int,
    paths: _Paths,
    rows: Array,
) -> None:
    xp = batch.device.xp
    a, b = paths.a.take(rows), paths.b.take(rows)
    source = xp.where(batch.degree.take(a) < batch.degree.take(b), b, a)
    plan = source.astype(np.int64) << SOURCE_SHIFT | rows
    if steps is not None:
        steps = _with_factors(batch, steps, explanation)
        # A search starts from the end that is not the source.
        for from_a, steps_to_source in ((True, steps), (False, steps.reversed())):
            _search(batch, steps_to_source, None, paths, xp.sort(plan[(source == b) == from_a]))
        return

    def plain_steps(factors: Array) -> StepSum:
        return StepSum((Step.symmetric(batch.pattern),) * length, (factors,) * (length - 1))

    if explanation.pair_factors is None:
        sorts = _sorting_pays(batch, length, a ^ b ^ source)
        by_factor = _rows_by_factor(batch, explanation.factor, length) if sorts else None
        plan.sort()
        return _search(batch, plain_steps(explanation.factor(batch)), by_factor, paths, plan)
    factors = xp.zeros(batch.n_nodes)
    with progress("explaining", a.size) as bar:
        for row, (first, second) in enumerate(zip(a.tolist(), b.tolist(), strict=True)):
            nodes, values = explanation.pair_factors(batch, first, second, length)
            factors[nodes] = values
            _search(batch, plain_steps(factors), None, paths, plan[row : row + 1])
            bar.advance(1)


def _with_factors(batch: GraphBatch, total: StepSum, explanation: Explanation) -> StepSum:
    """Give each inner node a factor, and each link a value unless none has one."""
    has_values = any(step.forward.values is not None for step in total.steps)
    default = batch.device.xp.ones(batch.n_nodes) if has_values else explanation.factor(batch)
    factors = tuple(default if given is None else given for given in total.inner_factors)
    return (total.with_values(batch.device) if has_values else total)._replace(factors=factors)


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


def _search(batch: GraphBatch, total: StepSum, by_factor: Array | None, paths: _Paths, plan: Array) -> None:
    """The steps lead to each pair's source from its other end."""
    length, middle = len(total.steps), total.steps[1].forward
    has_values = middle.values is not None
    pairs_per_task = min(plan.size // FEWEST_TASKS + 1, MOST_PAIRS_PER_TASK)
    batch.device.launch(
        "best_paths",
        -(-plan.size // pairs_per_task),
        lanes=128,
        group=8,
        graph=batch.pattern,
        first=total.steps[0].forward,
        middle=middle,
        last=total.steps[-1].backward,
        greatest_values=row_maxima(batch.device, middle) if has_values and length == 3 else None,
        combine=COMBINES.index(total.combine),
        factors=total.factors[0],
        last_factors=total.factors[-1],
        by_factor=by_factor,
        plan=plan,
        n_pairs=plan.size,
        pairs_per_task=pairs_per_task,
        variant=length - 2,
        marks=batch.n_nodes,
        mark_values=batch.n_nodes * has_values,
        **paths._asdict(),
    )


def _in_words(
    graph: Graph, spelling: Spelling | None, inner: np.ndarray, ways: np.ndarray | None = None
) -> pa.Array:
    n_lines, nodes = len(inner), np.arange(graph.n_nodes)
    if inner.size < graph.n_nodes:  # A short list spells only the names that it shows.
        nodes = np.unique(inner[inner >= 0])
        inner = np.where(inner >= 0, np.searchsorted(nodes, inner), -1).astype(np.int32)
    if spelling:
        names = spelling(nodes)
    elif (names := graph.names.take(nodes)).dtype.kind in "iu":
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
        ways=ways,
        n_paths=SHOWN,
        name_start=np.frombuffer(name_start, np.int64),
        names=np.frombuffer(letters, np.uint8),
        line_start=line_start,
    )
    spell(text=None)
    text = np.empty(np.cumsum(line_start, out=line_start)[-1] + 1, dtype=np.uint8)
    spell(text=text)
    return pa.LargeStringArray.from_buffers(n_lines, pa.py_buffer(line_start), pa.py_buffer(text))
