"""Graphs: node names and an adjacency on a device, from files and from other libraries."""

from gpulink.graph.frames import pairs_frame
from gpulink.graph.graph import Graph, as_graph, read
from gpulink.graph.networks import read_networks
from gpulink.graph.pairs import end_ids, node_ids, pair_ids
from gpulink.graph.sides import two_colourable

__all__ = [
    "Graph",
    "as_graph",
    "end_ids",
    "node_ids",
    "pair_ids",
    "pairs_frame",
    "read",
    "read_networks",
    "two_colourable",
]
