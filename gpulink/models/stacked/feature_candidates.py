"""Candidates from the node features, for a graph with too many pairs to score them all."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gpulink.caching import cached
from gpulink.device import Array
from gpulink.features.joined import joined_graph, newcomers_of
from gpulink.features.nearest import N_NEAREST, Cells, Nearest, alike_nodes, cells_of, nearest
from gpulink.features.vectors import Vectors, neighbors_vectors, vectors_after
from gpulink.graph.batch import GraphBatch
from gpulink.graph.csr import ordered_keys, pair_keys
from gpulink.models.stacked.tier import CHEAP, Proposer
from gpulink.topk.best_links import best_among, best_links, search_cost
from gpulink.topk.selection import Allowed, Selection

# Each of two searches: which vectors of the sources are compared with which of the targets.
ON_ONE_SIDE = (("mixed", "mixed"),)
ACROSS_SIDES = (("own", "neighbours"), ("neighbours", "own"))
HUB_SHARE = 10  # For one list, pairs with hubs are shared out as if at least one node in 10 were new.


def _vectors(graph: GraphBatch, kind: str) -> Vectors:
    return neighbors_vectors(graph) if kind == "neighbours" else vectors_after(graph, int(kind == "mixed"))


@cached
def _cells_of_side(graph: GraphBatch, kind: str, first: int, stop: int) -> Cells:
    nodes = graph.device.xp.arange(first, stop, dtype=np.int32)
    return cells_of(graph.device, _vectors(graph, kind), nodes, graph.n_nodes)


def _searched(allowed: Allowed, k: int, kinds: tuple[str, str]) -> tuple[Array, Nearest]:
    graph, queries = allowed.batch, _vectors(allowed.batch, kinds[0])
    sources = allowed.sources[queries.is_nonzero.take(allowed.sources)]
    if allowed.selection.targets is None and sources.size**2 > graph.n_nodes:
        cells = _cells_of_side(graph, kinds[1], *allowed.target_side)
    else:
        cells = cells_of(graph.device, _vectors(graph, kinds[1]), allowed.targets, sources.size)
    known = allowed.known
    if allowed.excluded:
        ends = zip(graph.arcs(), allowed.excluded.arcs(), strict=True)
        a, b = map(graph.device.xp.concatenate, ends)
        known = GraphBatch.from_links(graph.device, graph.members, a, b, directed=graph.directed).out
    k = max(min(k, allowed.n_targets), 1)
    return sources, nearest(graph.device, queries.values, sources, cells, k, known._replace(values=None))


def _likest_pairs(graph: GraphBatch, selection: Selection) -> tuple[Array, Array]:
    """Propose the pairs with the likest features. On two sides, those of the other's neighbours count."""
    allowed, xp, side = Allowed(graph, selection), graph.device.xp, graph.members[0].first_side
    k = selection.per_node or -(-2 * (selection.top or 0) // max(allowed.sources.size, 1))
    found = []
    if not side:
        alike = alike_nodes(graph)
        # Where each node adds only a few pairs, the indexes propose most of the good ones already.
        some = -(-k // 2) if selection.per_node and k <= N_NEAREST else k + 1
        found.append((allowed.sources, Nearest(*(table[allowed.sources, :some] for table in alike))))
    if side or k > N_NEAREST or 2 * allowed.n_targets < graph.n_nodes:
        found += [_searched(allowed, k, kinds) for kinds in (ACROSS_SIDES if side else ON_ONE_SIDE)]
    a = xp.concatenate([xp.repeat(sources, near.nodes.shape[1]) for sources, near in found])
    b, cosines = (xp.concatenate([near[at].reshape(-1) for _, near in found]) for at in (0, 1))
    if graph.directed and allowed.one_list:
        a, b, cosines = xp.concatenate([a, b]), xp.concatenate([b, a]), xp.concatenate([cosines, cosines])
    kept = xp.flatnonzero((a >= 0) & (b >= 0))
    if selection.per_node:
        kept = kept.take(allowed.rows(a.take(kept), b.take(kept)))
        return a.take(kept), b.take(kept)
    keys = ordered_keys(a, b) if graph.directed else pair_keys(xp, a, b)
    kept = kept.take(xp.unique(keys.take(kept), return_index=True)[1])
    links = best_among(graph, a.take(kept), b.take(kept), cosines.take(kept).astype(np.float64), selection)
    return links.a, links.b


def _neighbours_of_likest(graph: GraphBatch, selection: Selection) -> tuple[Array, Array]:
    """Propose for each node the neighbours of the nodes that are like it, and those like its neighbours."""
    allowed, joined = Allowed(graph, selection), joined_graph(graph)
    if graph.members[0].first_side:
        selection = replace(selection, sources=allowed.sources, targets=allowed.targets)
    if allowed.one_list or search_cost(joined, "RA", selection) > CHEAP:
        return allowed.sources[:0], allowed.sources[:0]
    links = best_links(joined, "RA", selection)
    return links.a, links.b


def _hubs_for_newcomers(graph: GraphBatch, selection: Selection) -> tuple[Array, Array]:
    """Propose for each node without links the nodes that have most, which no index can do for it."""
    allowed, xp, is_new = Allowed(graph, selection), graph.device.xp, newcomers_of(graph)

    def with_hubs(nodes: Array, others: Array) -> tuple[Array, Array]:
        new = nodes[is_new.take(nodes)]
        if new.size == 0:
            return new, new
        count = selection.per_node or -(-(selection.top or 0) // max(new.size, graph.n_nodes // HUB_SHARE))
        hubs = others.take(xp.argsort(-graph.degree.take(others), kind="stable")[:count])
        return xp.repeat(new, hubs.size), xp.tile(hubs, new.size)

    a, b = with_hubs(allowed.sources, allowed.targets)
    if allowed.one_list:
        targets, sources = with_hubs(allowed.targets, allowed.sources)
        a, b = xp.concatenate([a, sources]), xp.concatenate([b, targets])
    return a[a != b], b[a != b]


PROPOSERS = (
    Proposer(_hubs_for_newcomers),
    Proposer(_likest_pairs, for_each_node=True),
    Proposer(_neighbours_of_likest),
)
