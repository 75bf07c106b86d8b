"""Derives the arcs of a directed batch from its links and their records, for `GraphBatch`'s methods.

A link has two ways: way 2i leads from the lower end of link i to the higher, and way 2i + 1 leads back. A way
is an arc if it has a record.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from gpulink.caching import cached
from gpulink.device import Array
from gpulink.graph.columns import links_to_copy
from gpulink.graph.csr import distinct_pairs
from gpulink.graph.records import LinkRecords, make_records

if TYPE_CHECKING:
    from gpulink.graph.batch import GraphBatch


def arc_entries(batch: GraphBatch, outward: bool) -> Array:
    """Return a mask of the entries of `pattern` that are arcs out of their row's node, or else into it."""
    return _is_arc(batch).take(_way_of_entry(batch, outward))


def arcs_of_records(batch: GraphBatch) -> Array:
    """Return, for each row of `records`, its position in `arcs()`."""
    return _arc_of_way(batch).take(_way_of_record(batch))


@cached
def arcs_of_inward_entries(batch: GraphBatch) -> Array:
    """Return, for each entry of `into`, its position in `arcs()`."""
    ways = _way_of_entry(batch, outward=False)
    return _arc_of_way(batch).take(ways[_is_arc(batch).take(ways)])


def copied_records(batch: GraphBatch, a: Array, b: Array) -> tuple[LinkRecords, Array, Array]:
    """Like `make_records`, for arcs that keep the batch's records. One that it lacks copies another's."""
    assert batch.records is not None
    device, xp = batch.device, batch.device.xp
    a, b = distinct_pairs(xp, a, b, ordered=True)
    by_arc = replace(batch.records, link=batch.arc_of_record, backward=None)
    by_arc = by_arc.take(xp.argsort(by_arc.link, kind="stable"))
    rows = by_arc.of_links(device, links_to_copy(batch, batch.arcs(), batch.arc_start, a, b), turned=None)
    return make_records(device, a[rows.link], b[rows.link], True, rows.time, rows.weight, rows.dated)


def _way_of_record(batch: GraphBatch) -> Array:
    assert batch.records is not None
    return 2 * batch.records.link + batch.records.backward


def _way_of_entry(batch: GraphBatch, outward: bool) -> Array:
    return 2 * batch.link_of_entry + ((batch.row_of_entry() > batch.neighbors) == outward)


def _is_arc(batch: GraphBatch) -> Array:
    is_arc = batch.device.xp.zeros(2 * batch.n_links, dtype=np.bool_)
    is_arc[_way_of_record(batch)] = True
    return is_arc


def _arc_of_way(batch: GraphBatch) -> Array:
    xp, way_of_entry = batch.device.xp, _way_of_entry(batch, outward=True)
    arc_of_way = xp.empty(2 * batch.n_links, dtype=np.int32)
    arc_of_way[way_of_entry] = xp.cumsum(_is_arc(batch).take(way_of_entry), dtype=np.int32) - 1
    return arc_of_way
