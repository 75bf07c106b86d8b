"""What is counted or solved for a list of pairs and their ends, in tiers of rising cost."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from gpulink.caching import cached
from gpulink.counts.common import count_common
from gpulink.counts.components import components
from gpulink.counts.distances import distances
from gpulink.counts.nodes import float_degree, inverse_degree, neighbor_sums, sum_around, two_step_volume
from gpulink.counts.pairs import PairCounts
from gpulink.counts.surroundings import DEGREE_LIMIT, HUB_DEGREE, OF_NODE, OF_PAIR, surroundings
from gpulink.counts.triangles import triangles
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch
from gpulink.indexes import find_index
from gpulink.progress import progress

# Each tier's built-in indexes.
TIERS = {
    "local": ("CN", "RA", "Salton", "Jaccard", "HPI", "HDI", "PA"),
    "three links": ("A3", "L3"),
    "communities": ("CH2-L2", "CH3-L2"),
    "four links": ("RSS", "CH2-L3", "CH3-L3"),
    "solved": ("RWR", "ACT", "CosPlus", "MFI", "RWR(restart=0.02)", "LRW(steps=4)", "LRW(steps=5)"),
}

# The most that one pass over a tier may cost, which is some seconds of a core. These limits decide which
# inputs the model has, so they must be the same on every device.
MOST_READS = 3e9
HUB_DISCOUNT = 10  # Walks through hubs are this many times cheaper, since they are looked up in a table.
MOST_SOLVED_NODES = 2500
SOURCES_PER_PASS = 500_000
DENSE_DEGREE = 40  # Above this mean degree, paths of four links are slow to count and add little.


def affordable_tiers(graph: GraphBatch, leeway: float = 1) -> list[str]:
    """Return the tiers that can be measured on this graph at up to `leeway` times the usual cost."""
    n, degree, two_steps = graph.n_nodes, float_degree(graph), two_step_volume(graph)
    share = min(1, SOURCES_PER_PASS / max(n, 1))
    two_step_reads = float((degree**2 / graph.device.xp.where(degree < HUB_DEGREE, 1, HUB_DISCOUNT)).sum())
    three_steps = min(float((two_steps * degree).sum()), 2.0 * graph.n_links * n)
    three_links = share * two_step_reads <= leeway * MOST_READS and graph.max_degree < DEGREE_LIMIT
    affordable = {
        "local": True,
        "three links": three_links,
        "communities": three_links,
        "four links": share * three_steps <= leeway * MOST_READS / 50,
        "solved": n**3 <= leeway * MOST_SOLVED_NODES**3,
    }
    return [tier for tier in TIERS if affordable[tier]]


def tiers_to_fit(graph: GraphBatch) -> list[str]:
    """Return the affordable tiers that are worth their cost."""
    dense = 2 * graph.n_links > DENSE_DEGREE * graph.n_nodes
    return [tier for tier in affordable_tiers(graph) if not (dense and tier == "four links")]


def _clustering(graph: GraphBatch) -> Array:
    degree = float_degree(graph)
    return 2 * triangles(graph) / graph.device.xp.maximum(degree * (degree - 1), 1)


@cached
def node_measures(graph: GraphBatch) -> dict[str, Array]:
    xp, degree = graph.device.xp, float_degree(graph)

    def around(values: Array) -> Array:
        return neighbor_sums(graph, values) / xp.maximum(degree, 1)

    rows, their_degree = graph.row_of_entry(), graph.degree[graph.neighbors]
    greatest, least = xp.zeros_like(graph.degree), xp.where(degree > 0, graph.max_degree, 0).astype(np.int32)
    xp.maximum.at(greatest, rows, their_degree)
    xp.minimum.at(least, rows, their_degree)
    label, clustering, neighbor_degree = components(graph), _clustering(graph), around(degree)
    measures = {
        "degree": degree,
        "clustering": clustering,
        "neighbour degree": neighbor_degree,
        "greatest neighbour degree": greatest,
        "least neighbour degree": least,
        "typical neighbour degree": xp.expm1(around(xp.log1p(degree))),
        "degree two links away": around(neighbor_degree),
        "neighbour clustering": around(clustering),
        "share of its neighbours' links": sum_around(graph, inverse_degree),
        "component size": xp.bincount(label)[label],
    }
    return {name: values.astype(np.float32) for name, values in measures.items()}


@cached
def _node_order(graph: GraphBatch) -> Array:
    """Return a key that orders the nodes by degree, and then by their neighbours' mean degree."""
    return graph.degree.astype(np.int64) << 32 | node_measures(graph)["neighbour degree"].view(np.int32)


def oriented(graph: GraphBatch, a: Array, b: Array) -> tuple[Array, Array]:
    """Order each pair's ends, so that its inputs are the same whichever way it was given.

    The first end is the one on the first side of a bipartite graph, and otherwise the one of lower degree.
    """
    xp = graph.device.xp
    low, high = xp.minimum(a, b), xp.maximum(a, b)
    if graph.members[0].first_side:
        return low, high
    turned = _node_order(graph).take(low) > _node_order(graph).take(high)
    return xp.where(turned, high, low), xp.where(turned, low, high)


class Measures:
    """Float32 arrays by name: `of_pair`, `of_node`, and `of_end`, which has a row for each end."""

    BYTES_PER_PAIR = 400

    def __init__(self, graph: GraphBatch, a: Array, b: Array, tiers: Collection[str]) -> None:
        self.xp = graph.device.xp
        self.ends = a, b = oriented(graph, a, b)
        self.of_node = dict(node_measures(graph))
        self.of_end: dict[str, Array] = {}
        indexes = {name: find_index(name) for tier in tiers for name in TIERS[tier]}
        counts = PairCounts(graph, a, b, {need for spec, _ in indexes.values() for need in spec.needs})
        with progress("measuring", 2) as bar:
            with bar.step():
                counts.count_all()
            of_pair = {
                name: spec.formula(counts, **{**spec.parameters, **given})
                for name, (spec, given) in indexes.items()
            }
            if "three links" in tiers:
                with bar.step():
                    near = surroundings(graph, a, b)
                self.of_node.update({name: near[name] for name in OF_NODE})
                self.of_end.update({name: near[name] for name in OF_PAIR})
        of_pair["common clustering"] = count_common(graph, a, b, [_clustering])[1][0]
        of_pair["same component"] = components(graph).take(a) == components(graph).take(b)
        if "solved" in tiers:
            of_pair["distance"] = distances(graph, a, b)
        self.of_pair = {name: values.astype(np.float32) for name, values in of_pair.items()}
