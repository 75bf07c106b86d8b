"""Simple paths between linked pairs, as their walks less those that use the pair's own link.

The kernels give each linked pair a task of its own, whereas all the walks from one source share their work.
A list on a directed graph has many such pairs, since it may hold the reverse of each arc.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from gpulink.counts.pairs import PairCounts
from gpulink.device import Array, Rows
from gpulink.device.segments import ranges, running_total, segment_sums

MOST_CANCELLED = 8  # A difference has lost too many digits if the walks are this many times greater.
LEAST_KEPT = 1e-270  # The terms of a smaller difference may have underflowed.


def many_linked(pairs: PairCounts) -> Array | None:
    """Return the positions of the linked pairs, or None if too few of them have the same first end."""
    least = pairs.device.tuning.pairs.linked_pairs_per_end
    # Without direction few pairs are linked, and looking for them would make each scoring wait for a GPU.
    if pairs.size < least or not pairs.batch.directed:
        return None
    rows = pairs.xp.flatnonzero(pairs.linked)
    return rows if rows.size and rows.size >= least * pairs.xp.unique(pairs.a.take(rows)).size else None


def some_pairs(pairs: PairCounts, rows: Array) -> PairCounts:
    return PairCounts(pairs.batch, pairs.a.take(rows), pairs.b.take(rows))


def walks_on_own_link(pairs: PairCounts, rows: Rows, factors: Array) -> Array:
    """Return the sum over the walks of three links that use each pair's link. `rows` have the links' values.

    Such a walk goes from one end to any neighbour and back, before or after the link.
    """
    xp, n_pairs = pairs.xp, pairs.size
    ends, place = xp.unique(xp.concatenate([pairs.a, pairs.b]), return_inverse=True)
    lengths = pairs.batch.degree.take(ends)
    start = running_total(xp, lengths).astype(np.int32)
    entries = ranges(xp, rows.start.take(ends), lengths)
    neighbors, values = rows.neighbors.take(entries), rows.values.take(entries)
    and_back = segment_sums(pairs.device, start, values * factors.take(neighbors) * values).take(place)
    keys = xp.repeat(xp.arange(ends.size) << 32, lengths) | neighbors
    value = values.take(xp.searchsorted(keys, place[:n_pairs].astype(np.int64) << 32 | pairs.b))
    to_a, to_b = value * factors.take(pairs.a), value * factors.take(pairs.b)
    return to_a * (and_back[:n_pairs] - to_b * value) + to_b * and_back[n_pairs:]


def without_own_link(
    pairs: PairCounts, walks: Array, own: Array, one_by_one: Callable[[PairCounts], Array]
) -> Array:
    """Return `walks` less `own`. The pairs for which that would cancel too many digits go to `one_by_one`."""
    sums = walks - own
    rows = pairs.xp.flatnonzero((MOST_CANCELLED * sums < walks) | ((sums < LEAST_KEPT) & (walks > 0)))
    if rows.size:
        sums[rows] = one_by_one(some_pairs(pairs, rows))
    return sums
