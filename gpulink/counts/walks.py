"""Walks ("a3", "a4") and simple paths ("p3", "p4", "rss", "l3") between given pairs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpulink.caching import cached
from gpulink.counts.common import count_common
from gpulink.counts.fixed_point import summable_factors
from gpulink.counts.hub_table import hub_table
from gpulink.counts.linked import many_linked, some_pairs, without_own_link
from gpulink.counts.nodes import NodeFactor, float_degree, inverse_degree, inverse_root_degree, sum_around
from gpulink.counts.pairs import PairCounts, provides
from gpulink.counts.paths_by_pair import by_pair_pays, count_by_pair
from gpulink.counts.triangles import triangles
from gpulink.counts.walk_plan import launches, plan_walks, tally_pays, task_arguments
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch

COUNT, FACTOR_SUM, SHORT_COUNT = CELLS = range(3)  # The kinds of CellOf in kernels/pairs/tally.cuh.
CELL_BYTES = {COUNT: 4, FACTOR_SUM: 16, SHORT_COUNT: 2}
LINKS_PER_LINKED_PAIR = 256  # Counting the triangles on so many links takes as long as one pair by itself.


class Walks(NamedTuple):
    """Each array has a row for each length from 2, and a column for each pair."""

    counts: Array
    sums: Array | None  # Over the walks, the sum of the product of their inner nodes' factors.


def count_walks(pairs: PairCounts, length: int, simple: bool, factor: NodeFactor | None = None) -> Walks:
    """Count the walks, or the simple paths, of 2 to `length` links. The length is 3 or 4."""
    linked = many_linked(pairs) if simple and (length == 3 or factor is None) else None
    if linked is None or (length == 4 and linked.size * LINKS_PER_LINKED_PAIR < pairs.batch.n_links):
        return _count(pairs, length, simple, factor)
    xp, shape, unlinked = pairs.xp, (length - 1, pairs.size), pairs.xp.flatnonzero(~pairs.linked)
    paths = Walks(xp.empty(shape, dtype=np.int64), None if factor is None else xp.empty(shape))
    for rows, part in (
        (unlinked, _count(some_pairs(pairs, unlinked), length, True, factor)),
        (linked, _paths_of_linked(some_pairs(pairs, linked), length, factor)),
    ):
        paths.counts[:, rows] = part.counts
        if paths.sums is not None:
            paths.sums[:, rows] = part.sums
    return paths


def _paths_of_linked(pairs: PairCounts, length: int, factor: NodeFactor | None) -> Walks:
    """Take from the walks those that come to a node twice."""
    batch, a, b = pairs.batch, pairs.a, pairs.b
    counts, sums = walks = _count(pairs, length, False, factor)
    degrees = batch.degree.take(a).astype(np.int64) + batch.degree.take(b)
    counts[1] -= degrees - 1
    if length == 4:
        _, (of_common,) = count_common(batch, a, b, [float_degree])
        of_ends = triangles(batch).take(a) + triangles(batch).take(b)
        counts[2] -= of_common.astype(np.int64) + (degrees - 5) * counts[0] + 2 * of_ends
    if factor is not None and sums is not None:
        of_a, of_b, around = factor(batch).take(a), factor(batch).take(b), sum_around(batch, factor)
        own = of_a * (around.take(a) - of_b) + of_b * around.take(b)

        def one_by_one(some: PairCounts) -> Array:
            exact = _count(some, 3, True, factor).sums
            assert exact is not None
            return exact[1]

        has_paths = counts[1] > 0
        sums[1] = without_own_link(pairs, sums[1] * has_paths, own * has_paths, one_by_one)
    return walks


def _count(pairs: PairCounts, length: int, simple: bool, factor: NodeFactor | None) -> Walks:
    batch, device, xp = pairs.batch, pairs.device, pairs.xp
    shape = (length - 1, pairs.size)
    walks = Walks(xp.empty(shape, dtype=np.int64), None if factor is None else xp.empty(shape))
    if pairs.size == 0:
        return walks
    if simple and length == 4 and factor is not None and by_pair_pays(pairs):
        count_by_pair(pairs, factor, *walks)
        return walks
    plan = plan_walks(pairs, simple)
    factors = None if factor is None else summable_factors(batch, factor)
    arguments = {"graph": batch.pattern, "factors": factors, **walks._asdict(), **task_arguments(pairs, plan)}
    cell = COUNT if factor is None else FACTOR_SUM
    if length == 3 and not tally_pays(pairs, plan):
        for n_tasks, launch in launches(pairs, plan, cell_bytes=0):
            device.launch("walks_by_marks", n_tasks, variant=cell, **launch, **arguments)
        return walks

    if cell == COUNT and device.tuning.pairs.short_counts and batch.max_degree < 1 << 15:
        cell = SHORT_COUNT
    arguments |= hub_table(pairs, factors, cell, CELL_BYTES[cell])
    arguments |= _packed_rows(batch) if _packing_pays(pairs, cell) else {"words": None, "n_words": None}
    around = sum_around(batch, factor) if factor and simple and length == 4 else None
    arguments |= {"length": length, "simple": simple, "factors_around": around}
    for n_tasks, launch in launches(pairs, plan, CELL_BYTES[cell]):
        variant = cell + len(CELLS) * bool(launch["window"])
        device.launch("walks_by_tally", n_tasks, variant=variant, **launch, **arguments)
    return walks


def _packing_pays(pairs: PairCounts, cell: int) -> bool:
    """Packing pays where rows are long and the pairs will read most of them."""
    batch = pairs.batch
    possible = cell == SHORT_COUNT and pairs.device.tuning.pairs.packs_rows
    return possible and batch.n_links >= 4 * batch.n_nodes and 8 * pairs.size >= batch.n_nodes


@cached
def _packed_rows(batch: GraphBatch) -> dict[str, Array]:
    """Return the rows in the form of kernels/simd/packed_rows.cuh."""
    xp = batch.device.xp
    packed = {"words": xp.empty(2 * batch.n_links, np.uint64), "n_words": xp.empty(batch.n_nodes, np.int32)}
    batch.device.launch("pack_rows", batch.n_nodes, lanes=1, graph=batch.pattern, **packed)
    return packed


@provides("a3", "a4", cost=30)
def _walks(pairs: PairCounts, wanted: set[str]) -> dict[str, Array]:
    walks = count_walks(pairs, 4 if "a4" in wanted else 3, simple=False)
    return dict(zip(("cn", "a3", "a4"), walks.counts, strict=False))


@provides("p3", "p4", "rss", cost=40)
def _simple_paths(pairs: PairCounts, wanted: set[str]) -> dict[str, Array]:
    factor = inverse_degree if "rss" in wanted else None
    paths = count_walks(pairs, 3 if wanted == {"p3"} else 4, simple=True, factor=factor)
    made = dict(zip(("cn", "p3", "p4"), paths.counts, strict=False))
    if paths.sums is not None:
        of_ends = inverse_degree(pairs.batch).take(pairs.a) * inverse_degree(pairs.batch).take(pairs.b)
        made["rss"] = of_ends * (paths.sums[0] + paths.sums[1] + paths.sums[2])
    return made


@provides("l3", cost=15)
def _l3(pairs: PairCounts, wanted: set[str]) -> dict[str, Array]:
    paths = count_walks(pairs, 3, simple=True, factor=inverse_root_degree)
    assert paths.sums is not None
    return {"l3": paths.sums[1]}
