import networkx as nx
import numpy as np


def links_of(graph):
    return np.array(graph.edges)


def clustered(seed=0, n=80):
    return links_of(nx.powerlaw_cluster_graph(n, 3, 0.8, seed=seed))


def unlinked(links):
    return np.array(list(nx.non_edges(nx.Graph(links.tolist()))))
