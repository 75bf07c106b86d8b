"""The counts of a list of pairs, each computed once however many indexes use it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpulink.caching import Caching, cached
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch
from gpulink.progress import progress

Count = Callable[["PairCounts", set[str]], dict[str, Array]]


@dataclass(frozen=True)
class Provider:
    names: frozenset[str]
    count: Count
    cost: float


_providers: dict[str, Provider] = {}


def provides(*names: str, cost: float = 1) -> Callable[[Count], Count]:
    """Register `count(pairs, wanted)`, which returns at least the wanted ones of `names`, in one pass.

    `cost` is its usual time, as a multiple of the time for common neighbours. It scales the progress bar.
    """

    def register(count: Count) -> Count:
        _providers.update(dict.fromkeys(names, Provider(frozenset(names), count, cost)))
        return count

    return register


class PairCounts(Caching):
    """`counts["cn"]` is an array with a value per pair. Other indexes share it, so do not change it.

    `a` and `b` are checked int32 ids. A pair's ends differ and lie in one member of the batch. `known` has
    any counts that were made already.
    """

    def __init__(
        self,
        batch: GraphBatch,
        a: Array,
        b: Array,
        needs: Iterable[str] = (),
        known: Mapping[str, Array] | None = None,
    ) -> None:
        super().__init__()
        self.batch = batch
        self.device = batch.device
        self.xp = batch.device.xp
        self.a = a
        self.b = b
        self.size: int = a.size
        self.needs = set(needs)
        self._made: dict[str, Array] = dict(known or {})

    def __getitem__(self, name: str) -> Array:
        if name not in self._made:
            provider = _providers[name]
            wanted = {name, *(self.needs & provider.names)} - self._made.keys()
            self._made.update(provider.count(self, wanted))
        return self._made[name]

    def count_all(self) -> None:
        """Compute all the needed counts. The slowest goes first, since it may yield others on the way."""
        names = sorted(self.needs, key=lambda name: (-_providers[name].cost, name))
        first_of = {_providers[name]: name for name in names}
        with progress("counting", sum(provider.cost for provider in first_of)) as bar:
            for provider, name in first_of.items():
                with bar.step(provider.cost):
                    self[name]

    def degrees(self, least: int = 0) -> tuple[Array, Array]:
        """Return the degrees of the two ends as float64. Those below `least` are replaced by it."""
        return self._end_degrees(least)

    @cached
    def _end_degrees(self, least: int) -> tuple[Array, Array]:
        of_a, of_b = self.xp.empty((2, self.size), dtype=np.float64)
        ends = {"a": self.a, "b": self.b, "degree_a": of_a, "degree_b": of_b}
        self.device.launch("end_degrees", self.size, lanes=1, graph=self.batch.pattern, least=least, **ends)
        return of_a, of_b

    @property
    def degree_a(self) -> Array:
        return self.degrees()[0]

    @property
    def degree_b(self) -> Array:
        return self.degrees()[1]

    @cached_property
    def linked(self) -> Array:
        return self.batch.has_link(self.a, self.b)

    @cached_property
    def member(self) -> Array:
        """Each pair's graph, as a position in the batch."""
        return self.batch.member_of(self.a)

    @cached_property
    def n_nodes(self) -> Array:
        """The number of nodes in each pair's graph, as float64."""
        return self.device.asarray(np.diff(self.batch.node_start), np.float64)[self.member]

    @cached_property
    def n_links(self) -> Array:
        return self.device.asarray(np.diff(self.batch.link_start), np.float64)[self.member]
