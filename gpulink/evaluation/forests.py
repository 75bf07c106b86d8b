"""The spanning forests that keep copies of networks connected while they lose their links in a given order.

A forest prefers the links that come late in the order, so it is unique, and both ways of finding it agree.
Each function takes the networks, the two ends of their links, each copy's network, where each copy's links
and nodes start, and each copy's order. It returns a mask of the forests' links in that order, and for each
copy the number of its other links.
"""

from __future__ import annotations

import numpy as np

from gpulink.counts.components import flattened
from gpulink.device import Array
from gpulink.device.segments import lanes_for, running_total, spread
from gpulink.graph.batch import GraphBatch


def forests_by_teams(
    networks: GraphBatch,
    ends: tuple[Array, Array],
    network_of: np.ndarray,
    link_start: np.ndarray,
    node_start: np.ndarray,
    shuffled: Array,
) -> tuple[Array, Array]:
    """Give each copy to one team."""
    device, xp = networks.device, networks.device.xp
    is_in_forest, n_removable = xp.zeros(shuffled.size, np.bool_), xp.empty(len(network_of), np.int64)
    device.launch(
        "spanning_forest",
        len(network_of),
        lanes=lanes_for(device, link_start),
        link_a=ends[0],
        link_b=ends[1],
        link_start=device.asarray(networks.arc_start, np.int64),
        node_start=networks.node_start_on_device,
        network_of=device.asarray(network_of, np.int64),
        copy_link_start=device.asarray(link_start),
        copy_node_start=device.asarray(node_start),
        n_removable=n_removable,
        shuffled=shuffled,
        is_in_forest=is_in_forest,
        **{name: xp.empty(node_start[-1], dtype=np.int32) for name in ("parents", "roots", "latest_turns")},
    )
    return is_in_forest, n_removable


def forests_by_arrays(
    networks: GraphBatch,
    ends: tuple[Array, Array],
    network_of: np.ndarray,
    link_start: np.ndarray,
    node_start: np.ndarray,
    shuffled: Array,
) -> tuple[Array, Array]:
    """Run Boruvka's algorithm on the whole device. In each round, every tree takes its latest link out."""
    device, xp = networks.device, networks.device.xp
    link = shuffled + spread(device, networks.arc_start[network_of].astype(np.int32), link_start)
    shift = spread(device, (node_start[:-1] - networks.node_start[network_of]).astype(np.int32), link_start)
    u, v = (end.take(link) + shift for end in ends)  # the roots of the trees that each link joins
    del link, shift
    turn, is_in_forest = xp.arange(u.size, dtype=np.int32), xp.zeros(u.size, dtype=np.bool_)
    while u.size:
        latest = xp.full(node_start[-1], -1, dtype=np.int32)
        for end in (u, v):
            xp.maximum.at(latest, end, xp.arange(u.size, dtype=np.int32))
        root = xp.flatnonzero(latest >= 0).astype(np.int32)
        chosen = latest.take(root)
        is_in_forest[turn.take(chosen)] = True
        other = u.take(chosen) ^ v.take(chosen) ^ root
        parent = xp.arange(node_start[-1], dtype=np.int32)
        # Of two trees that chose each other, one stays a root.
        parent[root] = xp.where((latest.take(other) == chosen) & (root < other), root, other)
        parent = flattened(parent)
        u, v = parent.take(u), parent.take(v)
        apart = xp.flatnonzero(u != v)
        u, v, turn = u.take(apart), v.take(apart), turn.take(apart)
    return is_in_forest, xp.diff(running_total(xp, ~is_in_forest).take(device.asarray(link_start)))
