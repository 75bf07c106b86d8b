"""The names of a graph's nodes, on one side or on two."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from gpulink.device import Array, Device, get_device
from gpulink.graph.names import Names
from gpulink.reading.columns import NameColumn, as_text, on_host


class NodeNames:
    """One list of names, or one for each side of a bipartite graph."""

    def __init__(self, *sides: Names, disjoint: bool | None = None) -> None:
        self.sides = sides
        self.size = sum(map(len, sides))
        self.first_side = len(sides[0]) if len(sides) == 2 else 0
        if disjoint is not None:
            self.disjoint = disjoint

    def __len__(self) -> int:
        return self.size

    @property
    def side_sizes(self) -> tuple[int, int] | None:
        return (self.first_side, self.size - self.first_side) if self.first_side else None

    @cached_property
    def disjoint(self) -> bool:
        """Whether the two sides share no name."""
        return bool((self.sides[0].find(self.whole_side(1), get_device("cpu")) == self.first_side).all())

    def whole_side(self, side: int) -> NameColumn:
        names = self.sides[side].take(np.arange(len(self.sides[side])), get_device("cpu"))
        return names if isinstance(names, np.ndarray) else as_text(names)

    def find(self, column: NameColumn, side: int, device: Device) -> Array:
        """Return the id of each name on `side`, or `len(self)` if it is unknown.

        If the sides share no name, a name is also looked for on the other side.
        """
        if not self.first_side:
            return self.sides[0].find(column, device)
        ids = self._find_on(side, column, device)
        if len(ids) and int(ids.max()) == self.size and self.disjoint:
            ids = device.xp.minimum(ids, self._find_on(1 - side, column, device))
        return ids

    def _find_on(self, side: int, column: NameColumn, device: Device) -> Array:
        ids = self.sides[side].find(column, device)
        if side:
            return ids + np.int32(self.first_side)
        ids[ids == self.first_side] = self.size
        return ids

    def side_holding(self, ids: Array) -> tuple[Names, Array] | None:
        """Return the side that holds all these ids and their positions in it, or None if they span both."""
        if not self.first_side or len(ids) == 0 or int(ids.max()) < self.first_side:
            return self.sides[0], ids
        return (self.sides[1], ids - self.first_side) if int(ids.min()) >= self.first_side else None

    def take(self, ids: Any) -> Any:
        """Return the names of `ids`, a list or an array on any device, as a NumPy array."""
        cpu = get_device("cpu")
        ids = np.asarray(on_host(ids), np.int64)
        if (located := self.side_holding(ids)) is not None:
            side, positions = located
            names = side.take(positions.reshape(-1), cpu)
            return np.asarray(names).reshape(ids.shape)
        second = ids >= self.first_side
        parts = self.take(ids[~second]), self.take(ids[second])
        names = np.empty(ids.shape, parts[0].dtype if parts[0].dtype == parts[1].dtype else object)
        names[~second], names[second] = parts
        return names

    def label(self, node: int) -> Any:
        """Return one node's name as a plain Python value."""
        return self.take([int(node)]).tolist()[0]
