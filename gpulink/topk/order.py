"""Putting scored pairs in order, by the tie rule.

A score's band is the range of scores that tie with it. A list of k takes all pairs above the band of its k-th
score. It fills the remaining places from that band, by the next key if there is one, and last by node order.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpulink.device import Array
from gpulink.indexes.ties import band
from gpulink.topk.selection import Links, Selection


def choose(xp: Any, links: Links, selection: Selection, tolerances: Sequence[float]) -> Links:
    """Return the selection's lists, in their final order."""
    if links.size == 0:
        return links._replace(ranks=xp.empty(0, dtype=np.int64))
    limit = min(selection.limit or links.size, links.size)
    links, position = _in_node_order(xp, links), xp.arange(links.size)
    # A group is a run of positions whose pairs tie on all keys so far. Each key splits the groups further.
    starts_group = _changes(xp, links.a) if selection.per_node else position == 0
    group, list_start = xp.cumsum(starts_group), _first_of_run(xp, starts_group)
    cut = xp.minimum(list_start + (limit - 1), links.size - 1)
    for key, tolerance in zip(links.keys, tolerances, strict=True):
        rows = _grouped(xp, xp.argsort(-key), group)
        values, group_at = key.take(rows), xp.cumsum(starts_group)
        low, high = band(values.take(cut), tolerance)
        in_band = (
            (group_at.take(cut) == group_at)
            & (cut - list_start == limit - 1)
            & (values >= low)
            & (values <= high)
        )
        apart = band(values[:-1], tolerance)[0] > values[1:]
        starts_group[1:] |= (in_band[1:] != in_band[:-1]) | (apart & ~in_band[1:])
        group[rows] = xp.cumsum(starts_group)
    rows = _grouped(xp, position, group)
    ranks = xp.arange(1, links.size + 1) - list_start
    listed = xp.flatnonzero(ranks <= limit)
    return links.take(rows.take(listed))._replace(ranks=ranks.take(listed) if selection.per_node else None)


def thin(xp: Any, links: Links, limit: int, tolerances: Sequence[float]) -> Links:
    """Drop the pairs that no list of `limit` can hold, whatever other pairs are added later.

    A pair is dropped only if `limit` others equal it on the earlier keys and beat it on the next, or equal it
    on all keys and come before it. So the result does not depend on how the pairs were batched.
    """
    links = _in_node_order(xp, links)
    for level in reversed(range(len(links.keys))):
        links = links.take(xp.argsort(-links.keys[level], kind="stable"))
    position = xp.arange(links.size)
    starts_group = position == 0
    keep = xp.ones(links.size, dtype=np.bool_)
    for key, tolerance in zip(links.keys, tolerances, strict=True):
        first = _first_of_run(xp, starts_group)
        cut = xp.minimum(first + (limit - 1), links.size - 1)
        keep &= (first.take(cut) != first) | (key >= band(key.take(cut), tolerance)[0])
        starts_group |= _changes(xp, key)
    return links.take(xp.flatnonzero(keep & (position - _first_of_run(xp, starts_group) < limit)))


def cut_tie(xp: Any, links: Links, score: float, limit: int) -> Links:
    """Of the pairs that have exactly this score, keep the first `limit`. Unlike `thin`, it needs no sort."""
    differs, places = links.score != score, places_in_node_order(links)
    tied = places[~differs]
    if tied.size <= limit:
        return links
    return links.take(xp.flatnonzero(differs | (places <= xp.partition(tied, limit - 1)[limit - 1])))


def places_in_node_order(links: Links) -> Array:
    return links.a.astype(np.int64) << 32 | links.b


def _in_node_order(xp: Any, links: Links) -> Links:
    return links.take(xp.argsort(places_in_node_order(links)))


def _grouped(xp: Any, rows: Array, group: Array) -> Array:
    """Sort rows stably by group. NumPy's stable sort is far slower than this plain sort of integers."""
    keys = group.take(rows) << 32 | xp.arange(rows.size)
    keys.sort()
    return rows.take(keys & 0xFFFFFFFF)


def _changes(xp: Any, values: Array) -> Array:
    changes = xp.ones(values.size, dtype=np.bool_)
    changes[1:] = values[1:] != values[:-1]
    return changes


def _first_of_run(xp: Any, starts_group: Array) -> Array:
    return xp.flatnonzero(starts_group).take(xp.cumsum(starts_group) - 1)
