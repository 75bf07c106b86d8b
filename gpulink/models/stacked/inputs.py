"""The table of the model's inputs, and its scaling."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gpulink.device import Array
from gpulink.models.stacked.measures import Measures
from gpulink.models.stacked.tier import Input, PairView, Tier

ROWS_AT_ONCE = 16  # `squash` converts this many rows at a time, which bounds its working memory.


def inputs_of(tiers: Sequence[Tier]) -> list[Input]:
    return [one for tier in tiers for one in tier.inputs]


def inputs_named(names: Sequence[str], tiers: Sequence[Tier]) -> list[Input]:
    by_name = {one.name: one for one in inputs_of(tiers)}
    return [by_name[name] for name in names]


def row_names(inputs: Sequence[Input]) -> list[str]:
    """Return the name of the input in each row of an `input_table`."""
    return [one.name for one in inputs for _ in range(one.n_rows)]


def input_table(measures: Measures, inputs: Sequence[Input], part: slice, padded_to: int = 1) -> Array:
    """Return the inputs as non-negative float32 rows, with a column per pair of `part`.

    Columns of zeros pad the table to a multiple of `padded_to`.
    """
    size = part.stop - part.start
    shape = len(row_names(inputs)), -(-size // padded_to) * padded_to
    table = measures.xp.zeros(shape, dtype=np.float32)
    views, row = [PairView(measures, part, end) for end in (0, 1)], 0
    for one in inputs:
        for view in views[: 1 + one.per_end]:
            table[row, :size] = one.value(view)
            if one.signed:
                table[row + 1] = measures.xp.maximum(-table[row], 0)
                table[row] += table[row + 1]
            row += 1 + one.signed
    return table


def choose_scales(table: np.ndarray) -> np.ndarray:
    """Return, for each row of a table on the host, the factor that brings its usual non-zero value to 2."""
    usual = table.sum(axis=1, dtype=np.float64) / np.maximum((table > 1e-9).sum(axis=1), 1)
    return (2 / np.where(usual > 1e-9, usual, 1)).astype(np.float32)


def squash(table: Array, scales: Array) -> Array:
    """Return approximately log2(1 + scale·x), overwriting the table.

    The result is read from the float's bits, so unlike a true logarithm it is the same on every device.
    """
    table *= scales[:, None]
    table += np.float32(1)
    for rows in range(0, len(table), ROWS_AT_ONCE):
        some = table[rows : rows + ROWS_AT_ONCE]
        some[...] = some.view(np.int32) - np.int32(0x3F800000)
    table *= np.float32(2**-23)
    return table
