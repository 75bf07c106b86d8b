"""Small graphs of the shapes that break kernels, as NetworkX graphs on the nodes 0 to n - 1."""

import itertools

import networkx as nx
import numpy as np

from gpulink.graph.batch import GraphBatch, Member


def _with_isolated_nodes():
    graph = nx.relabel_nodes(nx.gnm_random_graph(8, 14, seed=5), lambda node: 2 * node + 1)
    graph.add_nodes_from(range(18))
    return graph


FAMILIES = {
    "star": nx.star_graph(9),
    "clique": nx.complete_graph(7),
    "tree": nx.balanced_tree(2, 3),
    "cycle": nx.cycle_graph(9),
    "bipartite": nx.bipartite.random_graph(6, 8, 0.5, seed=1),
    "disconnected": nx.disjoint_union_all([nx.complete_graph(4), nx.path_graph(5), nx.wheel_graph(6)]),
    "isolated": _with_isolated_nodes(),
    "sparse": nx.gnm_random_graph(24, 34, seed=2),
    "dense": nx.gnp_random_graph(14, 0.6, seed=3),
    "hubs": nx.barabasi_albert_graph(22, 3, seed=4),
}


def batch_of(device, *graphs):
    """One batch, whose members' ids follow on from each other."""
    members = []
    for graph in graphs:
        links = np.array(graph.edges, dtype=np.int32).reshape(-1, 2)
        members.append(GraphBatch.from_links(device, [Member(len(graph))], links[:, 0], links[:, 1]))
    return GraphBatch.concatenate(members)


def all_pairs(graph):
    """Linked or not, as an (m, 2) array."""
    return np.array(list(itertools.combinations(range(len(graph)), 2)), dtype=np.int32).reshape(-1, 2)


def ends_on(device, pairs):
    return device.asarray(pairs[:, 0], np.int32), device.asarray(pairs[:, 1], np.int32)
