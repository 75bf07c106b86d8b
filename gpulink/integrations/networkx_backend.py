"""The NetworkX backend: `nx.jaccard_coefficient(G, pairs, backend="gpulink")` and three more.

NetworkX counts a self-loop in a degree and lets a node be paired with itself; gpulink does neither.
Those graphs and pairs are handed back to NetworkX, so the answers are always NetworkX's own.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property, partial
from itertools import chain, islice
from typing import Any

import networkx as nx
import numpy as np
import scipy.sparse

from gpulink.graph import Graph
from gpulink.integrations.networkx_info import INDEX_OF_FUNCTION
from gpulink.tasks.score import score

Pair = tuple[Hashable, Hashable]
Scored = tuple[Hashable, Hashable, float]

PAIRS_PER_CALL = 1 << 18  # Results are lazy, as in NetworkX, so the non-edges need not all fit in memory.


class NumberedGraph:
    """A NetworkX graph, with its nodes, which can be any objects, numbered for gpulink on first use."""

    __networkx_backend__ = "gpulink"

    def __init__(self, original: nx.Graph) -> None:
        self.original = original

    def __getstate__(self) -> dict[str, Any]:
        # NetworkX caches this object inside the user's graph, which must still pickle and copy.
        return {"original": self.original}

    @cached_property
    def number_of(self) -> dict[Hashable, int]:
        return {node: number for number, node in enumerate(self.original)}

    def numbers(self, nodes: Iterable[Hashable]) -> np.ndarray:
        try:
            return np.fromiter(map(self.number_of.__getitem__, nodes), np.int32)
        except KeyError as error:
            raise nx.NodeNotFound(f"Node {error.args[0]} not in G.") from None

    @cached_property
    def graph(self) -> Graph | None:
        """The graph for gpulink, or None if it has self-loops or no links, which NetworkX must handle."""
        rows = [neighbors for _, neighbors in self.original.adjacency()]
        neighbors = self.numbers(chain.from_iterable(rows))
        if not len(neighbors) or nx.number_of_selfloops(self.original):
            return None
        row_start = np.cumsum([0, *map(len, rows)])
        shape = (len(rows), len(rows))
        return Graph(scipy.sparse.csr_array((np.ones(len(neighbors), bool), neighbors, row_start), shape))


def convert_from_nx(graph: nx.Graph, **_: object) -> NumberedGraph:
    return NumberedGraph(graph)


def convert_to_nx(result: Any, **_: object) -> Any:
    return result.original if isinstance(result, NumberedGraph) else result


def _predict(function: str, G: NumberedGraph, ebunch: Iterable[Pair] | None = None) -> Iterator[Scored]:
    if nx.is_frozen(G.original):  # A view changes with its parent, which leaves NetworkX's cache stale.
        G = NumberedGraph(G.original)
    in_networkx = partial(getattr(nx, function), G.original, backend="networkx")
    pairs = None if ebunch is None else [(u, v) for u, v in ebunch]
    graph = G.graph
    if graph is None:
        return in_networkx(pairs)

    def numbered(block: list[Pair]) -> tuple[list[Pair], np.ndarray]:
        return block, G.numbers(chain.from_iterable(block)).reshape(-1, 2)

    def scored(block: list[Pair], ends: np.ndarray) -> Iterator[Scored]:
        index = INDEX_OF_FUNCTION[function]
        distinct = ends[:, 0] != ends[:, 1]
        values = np.zeros(len(block), np.int64 if index == "PA" else np.float64)
        values[distinct] = score(graph, ends[distinct], [index])[index]
        values[~distinct] = [
            value for *_, value in in_networkx([block[i] for i in np.flatnonzero(~distinct)])
        ]
        return ((u, v, value) for (u, v), value in zip(block, values.tolist(), strict=True))

    # Given pairs are numbered now, so that an unknown node raises at the call, as in NetworkX.
    blocks = map(numbered, _blocks(nx.non_edges(G.original))) if pairs is None else [numbered(pairs)]
    return chain.from_iterable(scored(*block) for block in blocks)


def _blocks(pairs: Iterator[Pair]) -> Iterator[list[Pair]]:
    while block := list(islice(pairs, PAIRS_PER_CALL)):
        yield block


adamic_adar_index = partial(_predict, "adamic_adar_index")
jaccard_coefficient = partial(_predict, "jaccard_coefficient")
preferential_attachment = partial(_predict, "preferential_attachment")
resource_allocation_index = partial(_predict, "resource_allocation_index")
