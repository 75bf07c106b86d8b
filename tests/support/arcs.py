"""Small directed graphs, and their arcs and unlinked ordered pairs as plain sets."""

import itertools

import networkx as nx
import numpy as np

from gpulink.graph.batch import GraphBatch, Member


def _two_sided():
    graph = nx.bipartite.random_graph(5, 7, 0.4, seed=1, directed=True)
    graph.graph["first_side"] = 5
    return graph


def _with_isolated_nodes():
    graph = nx.relabel_nodes(nx.gnm_random_graph(8, 24, seed=5, directed=True), lambda node: 2 * node + 1)
    graph.add_nodes_from(range(18))
    return graph


DIGRAPHS = {
    "mixed": nx.gnm_random_graph(15, 70, seed=1, directed=True),
    "mutual": nx.DiGraph(nx.barabasi_albert_graph(14, 2, seed=2)),
    "acyclic": nx.DiGraph([(b, a) for a, b in nx.barabasi_albert_graph(20, 3, seed=3).edges]),
    "isolated": _with_isolated_nodes(),
    "two sides": _two_sided(),
}


def directed_batch(device, *graphs):
    members = []
    for graph in graphs:
        a, b = np.array(graph.edges, dtype=np.int32).T
        member = Member(len(graph), graph.graph.get("first_side", 0))
        members.append(GraphBatch.from_links(device, [member], a, b, directed=True))
    return GraphBatch.concatenate(members)


def listed(device, a, b):
    return list(zip(device.to_host(a).tolist(), device.to_host(b).tolist(), strict=True))


def arcs_by_member(batch):
    return [set(listed(batch.device, *batch.member(at).arcs())) for at in range(batch.n_members)]


def non_arcs(graph):
    side = graph.graph.get("first_side", 0)
    pairs = itertools.permutations(range(len(graph)), 2)
    return {(a, b) for a, b in pairs if not graph.has_edge(a, b) and (not side or (a < side) != (b < side))}
