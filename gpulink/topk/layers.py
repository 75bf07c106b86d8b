"""Prepares links with values so that the top-k kernels can skip most of each long row.

The kernels skip a row whose greatest term is small, but a long row nearly always has a few great values. So
each long row is cut into two layers: a short one with its greatest values, and a long one with the rest. The
kernels take each layer for a middle node of its own. A target is in one layer of a row, so its sum stays the
same.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from gpulink.device import Array, Device, Rows
from gpulink.device.segments import ranges
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.step_bounds import combined, row_maxima, row_of_entry
from gpulink.topk.hubs import LEAST_HUB_DEGREE, Hubs, number_hubs, set_marks
from gpulink.topk.step import NodeFactors, StepRows

# The upper layer has one entry in so many, and enough to fill a usual list beside the source's known links.
# Its length is capped, so that a hub's neighbours do not take time quadratic in its degree.
ENTRIES_PER_UPPER, LEAST_UPPER, MOST_UPPER = 8, 16, 1024
LEAST_SEARCHED = 8 * LEAST_HUB_DEGREE  # The kernels skip no shorter row unless it has marks.


def layered(batch: GraphBatch, rows: StepRows) -> tuple[StepRows, Hubs]:
    """Return the same sums over layers. Node u's upper layer is row 2u, and its lower one is row 2u + 1."""
    device, xp = batch.device, batch.device.xp
    last = _in_layers(device, rows.last)
    factors = None if rows.factors.values is None else xp.repeat(rows.factors.values, 2)
    rows = rows._replace(last=last, factors=NodeFactors(factors), greatest=row_maxima(device, last))
    hubs = _with_marks(batch, last)
    first = _best_skipped_last(device, rows, hubs)
    return rows._replace(first=first), hubs._replace(shortest_first=first.neighbors)


def greatest_terms(xp: Any, rows: StepRows, middles: Array, values: Array) -> Array:
    """Return the most that each of these first links can add to a target."""
    assert rows.greatest is not None
    terms = combined(xp, rows.combine, values, rows.greatest.take(middles))
    return terms if rows.factors.values is None else terms * rows.factors.values.take(middles)


def falling(values: Array) -> Array:
    """Return keys of 31 bits that roughly sort values from greatest to least. No value may be negative."""
    return 0x7FFFFFFF - (values.view(np.int64) >> 32)


def _sorting_order(xp: Any, groups: Array) -> Array:
    """Return the stable order of integers of 31 bits. A plain sort is far quicker than NumPy's stable one."""
    keys = groups.astype(np.int64) << 32 | xp.arange(groups.size)
    keys.sort()
    return keys.astype(np.int32)


def _starts(xp: Any, groups: Array, n_groups: int) -> Array:
    counts = xp.bincount(groups + 1, minlength=n_groups + 1) if groups.size else xp.zeros(n_groups + 1, int)
    return xp.cumsum(counts, dtype=np.int32)


def _in_layers(device: Device, rows: Rows) -> Rows:
    xp, row, lengths = device.xp, row_of_entry(device, rows), device.xp.diff(rows.start)
    keys = row.astype(np.int64) << 32 | falling(rows.values)
    n_upper = (lengths // ENTRIES_PER_UPPER).clip(LEAST_UPPER, MOST_UPPER)
    n_upper = xp.where(lengths - n_upper >= LEAST_HUB_DEGREE, n_upper, lengths)
    # Equal values share a layer, since a lower layer that ties with the list could not be skipped.
    # They may be very many, so they go in the lower one if the upper has enough without them.
    in_order = xp.sort(keys)
    last_upper = in_order.take(xp.maximum(rows.start[:-1] + n_upper - 1, 0))
    n_greater = xp.searchsorted(in_order, last_upper) - rows.start[:-1]
    last_upper -= (n_upper < lengths) & (n_greater >= LEAST_UPPER)
    layer = 2 * row + (keys > last_upper.take(row))
    order = _sorting_order(xp, layer)
    return Rows(_starts(xp, layer, 2 * lengths.size), rows.neighbors.take(order), rows.values.take(order))


def _best_skipped_last(device: Device, rows: StepRows, hubs: Hubs) -> Rows:
    """Return each source's layers: those never skipped, and then the rest by falling term per entry."""
    assert hubs.number is not None
    xp, first, lengths = device.xp, rows.first, device.xp.diff(rows.last.start)
    n_layers = (lengths[0::2] > 0).astype(np.int32) + (lengths[1::2] > 0)
    repeats = n_layers.take(first.neighbors)
    layer = ranges(xp, 2 * first.neighbors, repeats).astype(np.int32)
    source, values = xp.repeat(row_of_entry(device, first), repeats), xp.repeat(first.values, repeats)
    terms, length = greatest_terms(xp, rows, layer, values), lengths.take(layer)
    can_skip = (hubs.number.take(layer) >= 0) | (length >= LEAST_SEARCHED)
    keys = source.astype(np.int64) << 32 | falling(terms / length) * can_skip
    # A leaf of the source leads only back to it.
    is_leaf = (length == 1) & (rows.last.neighbors.take(rows.last.start.take(layer)) == source)
    order = xp.argsort(keys, kind="stable")
    order = order[~is_leaf.take(order)]
    return Rows(_starts(xp, source.take(order), first.start.size - 1), layer.take(order), values.take(order))


def _with_marks(batch: GraphBatch, layers: Rows) -> Hubs:
    """Return the marks of the longest layers, and the values of the entries that they stand for."""
    xp = batch.device.xp
    number, words, _ = number_hubs(batch, xp.diff(layers.start))
    hubs = xp.flatnonzero(number >= 0)
    hubs = hubs.take(xp.argsort(number.take(hubs)))
    first, lengths = layers.start.take(hubs), xp.diff(layers.start).take(hubs)
    entries = ranges(xp, first, lengths)
    order = _sorting_order(xp, layers.neighbors.take(entries))
    entries, hub = entries.take(order), xp.repeat(hubs.astype(np.int32), lengths).take(order)
    target = layers.neighbors.take(entries)
    marks = set_marks(batch, Rows(_starts(xp, target, batch.n_nodes), hub), number, words)
    first_mark = _starts(xp, target.astype(np.int64) * words + (number.take(hub) >> 5), marks.size)
    return Hubs(None, number, marks, words, None, layers.values.take(entries), first_mark)
