"""The indexes computed from their definitions, by listing every path. It shares no code with gpulink."""

from math import fsum, log, prod, sqrt

import networkx as nx
import numpy as np

from tests.support import community_reference


def over(numerator, denominator):
    return numerator / denominator if denominator else 0


def simple_paths(graph, a, b, links):
    beginnings = [(a,)]
    for _ in range(links - 1):
        beginnings = [(*path, u) for path in beginnings for u in graph[path[-1]] if u != b and u not in path]
    return [(*path, b) for path in beginnings if graph.has_edge(path[-1], b)]


def scores(graph, a, b):
    """Return every index of the default set, for one pair of a NetworkX graph."""
    k, n = dict(graph.degree), len(graph)
    common = set(graph[a]) & set(graph[b])
    cn, gap = len(common), abs(k[a] - k[b])
    paths = {links: simple_paths(graph, a, b, links) for links in (2, 3, 4)}
    return {
        "CN": cn,
        "AA": fsum(1 / log(k[u]) for u in common),
        "RA": fsum(1 / k[u] for u in common),
        "Salton": over(cn, sqrt(k[a] * k[b])),
        "SI": over(2 * cn, k[a] + k[b]),
        "HPI": over(cn, min(k[a], k[b])),
        "HDI": over(cn, max(k[a], k[b])),
        "LHN-I": over(cn, k[a] * k[b]),
        "Jaccard": over(cn, len(set(graph[a]) | set(graph[b]))),
        "LP": fsum(0.02 ** (links - 2) * len(found) for links, found in paths.items()),
        "Katz": fsum(0.02**links * len(found) for links, found in paths.items()),
        "FL": fsum(
            over(len(found), (links - 1) * prod(n - j for j in range(2, links + 1)))
            for links, found in paths.items()
        ),
        "RSS": fsum(prod(1 / k[node] for node in path) for found in paths.values() for path in found),
        "SPL": next((1 / (links - 1) for links, found in paths.items() if found), 0),
        "HEI": gap**0.02 if gap else 0,
        "HOI": over(1, gap**0.02),
        "PA": k[a] * k[b],
        **dict(zip(community_reference.INDEXES, community_reference.scores(graph, a, b), strict=True)),
    }


def powers(graph):
    """Return A2, A3 and A4 as dense matrices. Floats are exact at these sizes."""
    adjacency = nx.to_numpy_array(graph, nodelist=sorted(graph), weight=None)
    return {f"A{links}": np.linalg.matrix_power(adjacency, links) for links in (2, 3, 4)}
