"""Divides an experiment among the workers of a Dask cluster.

Each repeat draws from a stream of its own, and no index or level of noise affects another. So the parts give
exactly the numbers that one process does.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise, product
from typing import Any

import numpy as np

from gpulink.cluster import count_workers, share_out
from gpulink.experiments.repeats import Measured

PARTS_PER_WORKER = 4  # Several, because workers differ in speed and a lost part has to be run again.

Part = Mapping[str, slice]  # For each axis of the results, what one worker measures of it.


def measure_on_cluster(
    client: Any,
    work: Callable[[Any, Part], Measured],
    splits: Any,
    lengths: Mapping[str, int],
    axes_of: Callable[[str], Sequence[str]],
    label: str,
) -> Measured:
    """Call `work(splits, part)` on the workers, and join the results.

    `lengths` has the axes that may be divided. The first is the repeats. The parts of a later one repeat some
    of each other's work, so it is divided only while workers would be idle. `axes_of(name)` names the axes of
    a result. A part of the axis "level" begins with level 0, which `lengths` does not count.
    """
    n_workers, n_parts = count_workers(client), 1
    cuts: list[list[slice]] = []
    for length in lengths.values():
        pieces = min(length, -(-n_workers // n_parts) if cuts else PARTS_PER_WORKER * n_workers)
        cuts.append([slice(*ends) for ends in pairwise(length * at // pieces for at in range(pieces + 1))])
        n_parts *= pieces
    parts = [dict(zip(lengths, slices, strict=True)) for slices in product(*cuts)]
    found = dict(share_out(client, work, splits, parts, label))

    def joined(name: str, position: int = 0, depth: int = 0) -> np.ndarray:
        if depth == len(cuts):
            return found[position][name]
        axis, first = list(lengths)[depth], position * len(cuts[depth])
        arrays = [joined(name, first + piece, depth + 1) for piece in range(len(cuts[depth]))]
        if axis not in axes_of(name):
            return arrays[0]
        along = axes_of(name).index(axis)
        if axis == "level":
            arrays[1:] = [np.delete(array, 0, along) for array in arrays[1:]]
        # In C order, the means over the repeats are summed in the same order as without a cluster.
        return np.ascontiguousarray(np.concatenate(arrays, along))

    return {name: joined(name) for name in found[0]}
