"""The model's inputs, which are non-negative formulas over the measures, and their scaling.

Model files refer to the inputs by name, so a name must keep its meaning.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from gpulink.device import Array
from gpulink.models.stacked.measures import Measures

ROWS_AT_ONCE = 16  # `squash` converts this many rows at a time, which bounds its working memory.


class PairView:
    """Some of the measured pairs, seen from one end: `view["RA"]`, `view.own("degree")`."""

    def __init__(self, measures: Measures, part: slice, end: int) -> None:
        self.xp = measures.xp
        self._measures, self._part, self._end = measures, part, end
        self._nodes = [nodes[part].astype(np.int64) for nodes in measures.ends]

    def __getitem__(self, name: str) -> Array:
        return self._measures.of_pair[name][self._part]

    def own(self, name: str) -> Array:
        return self._of_end(name, self._end)

    def other(self, name: str) -> Array:
        return self._of_end(name, 1 - self._end)

    def _of_end(self, name: str, end: int) -> Array:
        if name in self._measures.of_end:
            return self._measures.of_end[name][end, self._part]
        return self._measures.of_node[name].take(self._nodes[end])

    def ratio(self, numerator: Array, denominator: Array) -> Array:
        return numerator / self.xp.where(denominator > 0, denominator, np.float32(np.inf))


class Input(NamedTuple):
    name: str
    tier: str
    value: Callable[[PairView], Array]
    per_end: bool = False  # If set, the input has two rows, one for each end in the order of `oriented`.


def _as_measured(tier: str, *names: str) -> list[Input]:
    return [Input(name, tier, lambda view, name=name: view[name]) for name in names]  # type: ignore[misc]


def _of_each_end(tier: str, *names: str) -> list[Input]:
    return [Input(name, tier, lambda view, name=name: view.own(name), True) for name in names]  # type: ignore[misc]


def _over_best(index: str) -> Input:
    def value(view: PairView) -> Array:
        return view.xp.minimum(view.ratio(view[index], view.own(f"best {index}")), 1)

    return Input(f"{index} over the end's best", "three links", value, True)


def _inner_links(tier: str, length: int) -> Input:
    def value(view: PairView) -> Array:
        return view.xp.maximum(view.ratio(view[f"CH2-L{length}"], view[f"CH3-L{length}"]) - 1, 0)

    return Input(f"CH2-L{length} over CH3-L{length}", tier, value)


def _gap(view: PairView, first: Array, second: Array) -> Array:
    return (view.xp.maximum(first, second) + 1) / (view.xp.minimum(first, second) + 1) - 1


def _degree_misfit(view: PairView) -> Array:
    return _gap(view, view.own("degree"), view.other("typical neighbour degree")) * (view.other("degree") > 0)


def _square_clustering(view: PairView) -> Array:
    degree = view.own("degree")
    return view.ratio(view.own("squares"), degree * (degree - 1) * (view.own("neighbour degree") - 1))


def _walk_per_degree(view: PairView) -> Array:
    """Return RWR / (k_a + k_b): the chance that a walk from one end is at the other, per link of that end."""
    return view.ratio(view["RWR"], view.own("degree") + view.other("degree"))


def _nearness(view: PairView) -> Array:
    return view.ratio(view["same component"], view.xp.maximum(view["distance"] - 1, 1))


INPUTS = [
    *_as_measured("local", "CN", "RA", "Salton", "Jaccard", "HPI", "HDI", "PA", "same component"),
    Input(
        "clustering of the common neighbours",
        "local",
        lambda view: view.ratio(view["common clustering"], view["CN"]),
    ),
    Input("degree gap", "local", lambda view: _gap(view, view.own("degree"), view.other("degree"))),
    *_of_each_end(
        "local",
        "degree",
        "clustering",
        "component size",
        "neighbour degree",
        "greatest neighbour degree",
        "least neighbour degree",
        "degree two links away",
        "neighbour clustering",
        "share of its neighbours' links",
    ),
    Input("isolated", "local", lambda view: view.own("degree") == 0, True),
    Input("degree unlike the other's neighbours", "local", _degree_misfit, True),
    *_as_measured("three links", "A3", "L3"),
    *_as_measured("communities", "CH3-L2"),
    _inner_links("communities", 2),
    Input("A3 over PA", "three links", lambda view: view.ratio(view["A3"], view["PA"])),
    Input("three-step walk", "three links", lambda view: (view.own("flow") + view.other("flow")) / 2),
    Input(
        "mean likeness to the other's neighbours",
        "three links",
        lambda view: view.ratio(view.own("likeness"), view.other("degree")),
        True,
    ),
    Input(
        "greatest likeness to the other's neighbours", "three links", lambda view: view.own("likest"), True
    ),
    Input(
        "CN with the common neighbours",
        "three links",
        lambda view: view.ratio(view.own("shared"), view["CN"]),
        True,
    ),
    Input("square clustering", "three links", _square_clustering, True),
    Input("greatest likeness to any node", "three links", lambda view: view.own("twin"), True),
    Input("nodes two links away", "three links", lambda view: view.own("candidates"), True),
    *_of_each_end("three links", "best RA", "best Jaccard"),
    *map(_over_best, ("RA", "Jaccard")),
    *_as_measured("four links", "RSS"),
    Input("CH3-L3 over L3", "four links", lambda view: view.ratio(view["CH3-L3"], view["L3"])),
    _inner_links("four links", 3),
    *_as_measured("solved", "ACT", "MFI", "RWR(restart=0.02)", "LRW(steps=4)", "LRW(steps=5)"),
    Input("CosPlus", "solved", lambda view: view.xp.maximum(view["CosPlus"] + view["same component"], 0)),
    Input("RWR", "solved", lambda view: _walk_per_degree(view) * view["PA"]),
    Input("RWR over degree", "solved", _walk_per_degree),
    Input("RWR, small values", "solved", lambda view: view.xp.sqrt(view.xp.sqrt(view["RWR"]))),
    Input("distance", "solved", _nearness),
    Input("odd distance", "solved", lambda view: view["distance"] % 2),
]
BY_NAME = {one.name: one for one in INPUTS}


def inputs_of(tiers: Collection[str]) -> list[str]:
    return [one.name for one in INPUTS if one.tier in tiers]


def row_names(inputs: Sequence[str]) -> list[str]:
    """Return the name of the input in each row of an `input_table`."""
    return [name for name in inputs for _ in range(1 + BY_NAME[name].per_end)]


def input_table(measures: Measures, inputs: Sequence[str], part: slice, padded_to: int = 1) -> Array:
    """Return the inputs as float32 rows, with a column per pair of `part`.

    Columns of zeros pad the table to a multiple of `padded_to`.
    """
    size = part.stop - part.start
    shape = len(row_names(inputs)), -(-size // padded_to) * padded_to
    table = measures.xp.zeros(shape, dtype=np.float32)
    views, row = [PairView(measures, part, end) for end in (0, 1)], 0
    for one in map(BY_NAME.__getitem__, inputs):
        for view in views[: 1 + one.per_end]:
            table[row, :size] = one.value(view)
            row += 1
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
