"""What a tier is: a group of the model's inputs, with all that is known about them.

Model files refer to the inputs by name, so a name must be unique and must keep its meaning.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gpulink.device import Array
from gpulink.graph.batch import GraphBatch
from gpulink.topk.selection import Selection

if TYPE_CHECKING:
    from gpulink.models.stacked.measures import Measures

# The most that one pass over a tier may cost, which is some seconds of a core. Such limits decide which
# inputs the model has, so they must be the same on every device.
MOST_READS = 3e9
SOURCES_PER_PASS = 500_000

# Limits on a search for candidates, in nanoseconds of a core before any bound skips work.
CHEAP, EXPENSIVE = 10e9, 400e9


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

    def measure_once(self, measure: Callable[..., None], *arguments: Hashable) -> None:
        """Call `measure(measures, *arguments)` unless that is done. This suits inputs that vary by model."""
        if (measure, *arguments) not in self._measures.done:
            measure(self._measures, *arguments)
            self._measures.done.add((measure, *arguments))

    def ratio(self, numerator: Array, denominator: Array) -> Array:
        return numerator / self.xp.where(denominator > 0, denominator, np.float32(np.inf))


class Input(NamedTuple):
    """A finite number per pair, which is at least 0 unless `signed` is set."""

    name: str
    value: Callable[[PairView], Array]
    per_end: bool = False  # If set, it is computed from each end, in the order of `Measures.ends`.
    signed: bool = False  # If set, its positive and its negative part each get a row of the table.

    @property
    def n_rows(self) -> int:
        return (1 + self.per_end) * (1 + self.signed)


class Proposer(NamedTuple):
    """A source of candidates, for a graph with too many pairs to score them all.

    `search` is an index's name, or a function of the graph and a selection that returns the two ends of some
    pairs which the selection allows.
    """

    search: str | Callable[[GraphBatch, Selection], tuple[Array, Array]]
    most_cost: float = np.inf  # An index is left out if its search would cost more.
    for_each_node: bool = False  # If set, it also adds each node's best few to a list of the whole graph.
    replaces: tuple[str, ...] = ()  # Other tiers' indexes, which are not worth their search beside this one.


@dataclass(frozen=True, eq=False)
class Tier:
    name: str
    inputs: Sequence[Input]
    # These are scored into `Measures.of_pair`, in one pass that all the tiers share.
    indexes: Sequence[str] = ()
    # Adds anything else that the inputs read. It runs after that pass, and after the earlier tiers' own.
    measure: Callable[[Measures], None] = lambda measures: None
    # Returns what the tier needs and the graph lacks, in words that can follow "the model needs".
    lacking: Callable[[GraphBatch], str | None] = lambda graph: None
    # Whether it can be measured on the graph, at up to `leeway` times the usual cost.
    affordable: Callable[[GraphBatch, float], bool] = lambda graph, leeway: True
    # Whether to fit with it, given that it is affordable.
    worthwhile: Callable[[GraphBatch], bool] = lambda graph: True
    proposers: Callable[[GraphBatch], Sequence[Proposer]] = lambda graph: ()
    # For inputs that depend on the graph, such as one for each column: the further ones to fit with, and
    # the one that a model file means by a name, if it is this tier's.
    further_inputs: Callable[[GraphBatch], Sequence[Input]] = lambda graph: ()
    input_named: Callable[[str], Input | None] = lambda name: None
    for_newcomers: bool = False  # Whether it says anything about a pair whose one end has no link.


def as_measured(*names: str, **options: Any) -> list[Input]:
    return [Input(name, lambda view, name=name: view[name], **options) for name in names]  # type: ignore[misc]


def of_each_end(*names: str, **options: Any) -> list[Input]:
    return [Input(name, lambda view, name=name: view.own(name), True, **options) for name in names]  # type: ignore[misc]


def sampled_share(graph: GraphBatch) -> float:
    """Return the share of the graph's nodes from which one pass over a tier starts."""
    return min(1, SOURCES_PER_PASS / max(graph.n_nodes, 1))
