"""Sorts the rows of a table by several columns, many times as fast as `lexsort` does."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpulink.device import Array, Device
from gpulink.device.segments import run_starts, running_total, segment_of_item


def sort_rows(device: Device, keys: Array, n_bits: int, columns: Sequence[Array]) -> list[Array]:
    """Sort int64 `keys` of `n_bits` in place. Return the columns in that order; each in turn breaks ties.

    One stable sort by the keys' leading bits is enough for most rows, since logs come in order of time. Only
    the groups that it leaves out of order go through `row_order`. New arrays are avoided, since their pages
    cost about as much as the sort.
    """
    xp = device.xp
    place_bits = (max(keys.size, 1) - 1).bit_length()
    n_left = max(0, n_bits + place_bits - 64)
    mask = (1 << n_left) - 1
    last_bits = keys.astype(np.min_scalar_type(mask)) & mask if n_left else None
    order, packed = xp.arange(keys.size, dtype=np.int64), keys.view(np.uint64)
    keys >>= n_left
    packed <<= np.uint64(place_bits)
    keys |= order
    packed.sort()
    xp.bitwise_and(keys, (1 << place_bits) - 1, out=order)
    packed >>= np.uint64(place_bits)
    if last_bits is not None:
        keys <<= n_left
        keys |= last_bits.take(order)
    table = [keys, *(column.take(order) for column in columns)]
    descends = xp.zeros(keys[1:].size, dtype=np.bool_)
    for column in reversed(table):
        descends = (column[1:] < column[:-1]) | (descends & (column[1:] == column[:-1]))
    if bool(descends.any()):
        leading = keys[1:][descends] >> n_left
        lowest = leading.take(run_starts(xp, leading)[:-1]) << n_left
        first, stop = xp.searchsorted(keys, lowest), xp.searchsorted(keys, lowest | mask, side="right")
        start = running_total(xp, stop - first)
        group = segment_of_item(device, start, int(start[-1]))
        rows = xp.arange(group.size) + (first - start[:-1]).take(group)
        unsorted = [column.take(rows) for column in table]
        moved = row_order(device, unsorted)
        for column, values in zip(table, unsorted, strict=True):
            column[rows] = values.take(moved)
    return table[1:]


def row_order(device: Device, columns: Sequence[Array]) -> Array:
    """Return the stable order by the first column, then by the second, and so on. Each is int64 or float64.

    Sorting plain integers is far faster than any sort that returns an order. So each row becomes one integer:
    its group of rows that tie so far, as many leading bits of a column as fit, and its place in the group.
    Only the rows that still tie go on to further bits, and to the next column.
    """
    xp, n_rows = device.xp, len(columns[0])
    order = xp.arange(n_rows, dtype=np.int32)
    if n_rows < 2:
        return order
    tied: Any = slice(None)  # the positions in `order` of the rows that tie with another
    start = device.asarray([0, n_rows], np.int32)  # where each group starts, among those positions
    for number, column in enumerate(columns):
        codes, n_bits = _codes(xp, column.take(order[tied]) if number else column)
        while n_bits:
            moved, packed, n_bits = _sort_leading_bits(device, start, codes, n_bits)
            order[tied] = order[tied].take(moved)
            if not n_bits and number == len(columns) - 1:
                break
            is_tied = xp.zeros(packed.size, dtype=np.bool_)
            is_tied[1:] = packed[1:] == packed[:-1]
            is_tied[:-1] = is_tied[:-1] | is_tied[1:]
            still = xp.flatnonzero(is_tied)
            if not still.size:
                return order
            tied = still if isinstance(tied, slice) else tied.take(still)
            start = run_starts(xp, packed.take(still))
            if n_bits:
                codes = codes.take(moved.take(still)) & np.uint64((1 << n_bits) - 1)
    return order


def _sort_leading_bits(device: Device, start: Array, codes: Array, n_bits: int) -> tuple[Array, Array, int]:
    """Sort within each group. Return the order, the sorted groups and bits, and the number of bits left."""
    xp = device.xp
    place_bits = (int(xp.diff(start).max()) - 1).bit_length()
    group_bits = (start.size - 2).bit_length()
    n_taken = min(n_bits, 64 - place_bits - group_bits)
    packed = codes >> np.uint64(n_bits - n_taken)
    packed <<= np.uint64(place_bits)
    packed += xp.arange(codes.size, dtype=np.uint64)
    if group_bits:
        group = segment_of_item(device, start, codes.size)
        first = start.take(group)
        packed -= first.astype(np.uint64)
        packed |= group.astype(np.uint64) << np.uint64(n_taken + place_bits)
    packed.sort()
    moved = (packed & np.uint64((1 << place_bits) - 1)).view(np.int64)
    if group_bits:
        moved += first
    packed >>= np.uint64(place_bits)
    return moved, packed, n_bits - n_taken


def _codes(xp: Any, values: Array) -> tuple[Array, int]:
    """Return small unsigned integers that sort as the values do, and the number of bits that they need."""
    if values.dtype.kind == "f":
        whole = values.astype(np.int64) if float(abs(values).max()) < 2**53 else None
        if whole is not None and bool((whole == values).all()):
            values = whole
        else:
            bits = (values + 0.0).view(np.int64)  # Adding 0 turns -0.0 into 0.0.
            values = bits ^ ((bits >> 63) & np.int64(2**63 - 1))
    codes = (values - values.min()).view(np.uint64)
    return codes, int(codes.max()).bit_length()
