"""Closed and open triangles: the clustering coefficient, and Ran's Eq. 5 and 6."""

from __future__ import annotations

import numpy as np

from gpulink.counts.pairs import PairCounts
from gpulink.counts.triangles import triangles
from gpulink.device import Array
from gpulink.device.segments import running_total
from gpulink.evaluation.random import random_uniform
from gpulink.graph.batch import GraphBatch

# One core walks this many two-link paths in about a second. If a graph has more, p2' is estimated from a
# sample of its nodes.
MOST_PATHS = 5e8
LEAST_SAMPLED_NODES = 1000


def closure(batch: GraphBatch) -> dict[str, np.ndarray]:
    """Return four statistics on the host, each with a value per member.

    - `clustering` is the mean share of a node's pairs of neighbours that are linked.
    - `p1_prime` is the share of links that lie in a triangle.
    - `p2_prime` is the share of unlinked pairs with a common neighbour, or 0 if declared bipartite.
    - `p2_prime_exact` is false where `p2_prime` was estimated from a sample.
    """
    xp = batch.device.xp
    degree = batch.degree.astype(np.int64)
    paths = degree * (degree - 1) // 2
    a, b = batch.links()
    closed = xp.zeros(batch.n_links, dtype=np.bool_)
    for part in batch.device.batches(batch.n_links, 100):
        closed[part] = PairCounts(batch, a[part], b[part])["cn"] > 0
    # Whole numbers add up to the same total in any order, and so on any device.
    local = xp.rint(triangles(batch) / xp.maximum(paths, 1) * 2**31).astype(np.int64)
    n_nodes = np.diff(batch.node_start)
    wanted = np.maximum(
        MOST_PATHS / np.maximum(_totals(batch, paths, batch.node_start), 1),
        LEAST_SAMPLED_NODES / np.maximum(n_nodes, 1),
    )
    two_sided = np.array([member.first_side > 0 for member in batch.members])
    return {
        "clustering": _totals(batch, local, batch.node_start) / 2**31 / np.maximum(n_nodes, 1),
        "p1_prime": _totals(batch, closed, batch.link_start) / np.maximum(np.diff(batch.link_start), 1),
        "p2_prime": _open_share(batch, a, np.where(two_sided, 0.0, wanted)),
        "p2_prime_exact": (wanted >= 1) | two_sided,
    }


def _open_share(batch: GraphBatch, lower_ends: Array, sampled_share: np.ndarray) -> np.ndarray:
    """Return the share with a common neighbour, among the unlinked pairs whose lower node is sampled."""
    device, xp = batch.device, batch.device.xp
    nodes = xp.arange(batch.n_nodes, dtype=np.int32)
    member, node_start = batch.member_of(nodes), batch.node_start_on_device
    sampled = random_uniform(np.uint64(0), nodes - node_start[member]) < device.asarray(sampled_share)[member]
    sources, graph_end = nodes[sampled], node_start[member[sampled] + 1]
    open_pairs = xp.empty(sources.size, dtype=np.int64)
    device.launch(
        "open_pairs",
        sources.size,
        lanes=128 if batch.max_degree > 256 else 32,
        group=8,
        seen=batch.largest_member // 32 + 1,
        graph=batch.pattern,
        sources=sources,
        graph_end=graph_end,
        open=open_pairs,
    )
    later_links = xp.searchsorted(lower_ends, sources, side="right") - xp.searchsorted(lower_ends, sources)
    start = device.to_host(xp.searchsorted(sources, node_start))
    unlinked = _totals(batch, graph_end - sources - 1 - later_links, start)
    return _totals(batch, open_pairs, start) / np.maximum(unlinked, 1)


def _totals(batch: GraphBatch, values: Array, start: np.ndarray) -> np.ndarray:
    """Return the sum of each segment of `values`, on the host."""
    device = batch.device
    return np.diff(device.to_host(running_total(device.xp, values)[device.asarray(start, np.int64)]))
