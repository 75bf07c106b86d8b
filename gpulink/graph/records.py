"""The direction, times and weights of a graph's links, as one table from which all else is derived."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpulink.device import Array, Device
from gpulink.device.segments import run_starts, segment_of_item, segment_sums
from gpulink.graph.row_order import sort_rows

# The optional columns, each with the value that a link takes if there is no other link to take it from.
DEFAULTS = {"backward": False, "time": 0.0, "weight": 1.0}
# Two weights are the same if they agree to this share. Rounding leaves a computed matrix not quite symmetric.
SAME_WEIGHT = 1e-12


@dataclass(frozen=True)
class LinkRecords:
    """With times there is a row for each event. Otherwise there is one for each arc, or for each link.

    Every link has at least one row. The rows are sorted by the columns in turn, so the order of an input's
    lines changes nothing. A column that the graph lacks is None.
    """

    link: Array  # int32: the link's position in `GraphBatch.links()`
    backward: Array | None = None  # Whether the row leads from the link's higher id to its lower one.
    time: Array | None = None  # float64
    weight: Array | None = None  # float64, above 0
    dated: bool = False  # Whether the times are seconds since 1970 UTC, and not numbers in the user's units.

    @property
    def columns(self) -> dict[str, Array]:
        """The optional columns that are present."""
        return {name: values for name in DEFAULTS if (values := getattr(self, name)) is not None}

    @property
    def layout(self) -> tuple[tuple[str, ...], bool]:
        """What two tables must share in order to be joined."""
        return tuple(self.columns), self.dated

    def map_arrays(self, function: Callable[[Array], Array]) -> LinkRecords:
        columns = {name: function(values) for name, values in self.columns.items()}
        return replace(self, link=function(self.link), **columns)

    def take(self, rows: Array) -> LinkRecords:
        return self.map_arrays(lambda values: values.take(rows))

    def link_start(self, xp: Any) -> Array:
        """Return each link's first row, followed by the number of rows."""
        return run_starts(xp, self.link)

    def of_links(self, device: Device, links: Array, turned: Array) -> LinkRecords:
        """Return the table of a graph whose link i has the rows of link `links[i]` of this one.

        `turned` marks the links whose ends have changed places. The position past the last link stands for
        a row of default values.
        """
        xp, start = device.xp, self.link_start(device.xp)
        padded = {
            name: xp.concatenate([values, xp.full(1, DEFAULTS[name], dtype=values.dtype)])
            for name, values in self.columns.items()
        }
        if start.size == self.link.size + 1:  # Each link has one row.
            link, rows = xp.arange(links.size, dtype=np.int32), links
        else:
            lengths = xp.concatenate([xp.diff(start), xp.ones(1, dtype=start.dtype)]).take(links)
            new_start = xp.concatenate([xp.zeros(1, dtype=np.int64), xp.cumsum(lengths, dtype=np.int64)])
            link = segment_of_item(device, new_start, int(new_start[-1]))
            rows = xp.arange(link.size) + (start.take(links) - new_start[:-1]).take(link)
        taken = replace(self, link=link, **{name: values.take(rows) for name, values in padded.items()})
        if taken.backward is None or not bool(turned.any()):
            return taken
        taken = replace(taken, backward=taken.backward ^ turned.take(link))
        return taken.take(xp.argsort(2 * link.astype(np.int64) + taken.backward, kind="stable"))

    @staticmethod
    def concatenate(xp: Any, parts: Sequence[LinkRecords], link_start: np.ndarray) -> LinkRecords:
        """Join the tables of graphs whose links start at these positions of the joined graph."""
        links = [part.link + np.int32(first) for part, first in zip(parts, link_start[:-1], strict=True)]
        columns = {name: xp.concatenate([part.columns[name] for part in parts]) for name in parts[0].columns}
        return replace(parts[0], link=xp.concatenate(links), **columns)


def make_records(
    device: Device,
    a: Array,
    b: Array,
    directed: bool,
    times: Array | None,
    weights: Array | None,
    dated: bool,
) -> tuple[LinkRecords, Array, Array]:
    """Return the table of an input's lines, which lead from `a` to `b`, and the two ends of each link.

    Self-loops are dropped. Without times, the lines of one link or arc become one row, and their weights
    add up. But an undirected link that is listed once each way with one weight counts once.
    """
    xp = device.xp
    a, b = device.asarray(a), device.asarray(b)
    given = {"time": times, "weight": weights}
    values = {
        name: device.asarray(column, np.float64) for name, column in given.items() if column is not None
    }
    # A key holds the lower end, the higher end and, with direction, which comes first. It has no spare bits.
    shift = int(max(a.max(), b.max())).bit_length() if a.size else 0
    n_bits, is_loop = 2 * shift + directed, a == b
    keys = xp.minimum(a, b, dtype=np.int64)
    keys <<= shift
    keys |= xp.maximum(a, b)
    if directed:
        keys <<= 1
        keys |= a > b
    elif times is None:
        values["backward"] = (a > b).astype(np.int64)
    keys[is_loop] = (1 << n_bits) - 1  # That is above every link's key, so the self-loops end up last.
    n_rows = keys.size - int(is_loop.sum())
    in_order = sort_rows(device, keys, n_bits, list(values.values()))
    keys, values = (
        keys[:n_rows],
        {name: column[:n_rows] for name, column in zip(values, in_order, strict=True)},
    )
    backward = keys.astype(np.uint8) & 1 == 1 if directed else values.pop("backward", None)
    if times is None:
        start = run_starts(xp, keys)
        first, last = start[:-1], start[1:] - 1
        if weights is not None:
            weight = values["weight"]
            mirrored = (last == first + 1) & (backward[first] != backward[last])
            mirrored &= weight[last] - weight[first] <= SAME_WEIGHT * weight[last]
            values["weight"] = xp.where(mirrored, weight[first], segment_sums(device, start, weight))
        keys, backward = keys[first], backward[first]
    keys >>= int(directed)
    start = run_starts(xp, keys)
    records = LinkRecords(
        segment_of_item(device, start, keys.size), backward if directed else None, dated=dated, **values
    )
    keys = keys.take(start[:-1])
    return records, (keys >> shift).astype(np.int32), (keys & ((1 << shift) - 1)).astype(np.int32)
