"""The Cannistraci-Hebb indexes from their definition, with sets."""

import math

INDEXES = [
    "CH2-L2",
    "CH3-L2",
    "CH2-L3",
    "CH3-L3",
    "L3",
]  # L3 comes from the same kernels when it is asked for too


def inner_nodes_of_paths(graph, a, b, length):
    if length == 2:
        return [(u,) for u in graph[a] if u in graph[b]]
    last = set(graph[b]) - {a}
    return [(u, v) for u in graph[a] if u != b for v in graph[u] if v in last]


def community(graph, a, b, length):
    """Each node's internal and external links."""
    members = {node for path in inner_nodes_of_paths(graph, a, b, length) for node in path}
    return {u: (len(set(graph[u]) & members), len(set(graph[u]) - members - {a, b})) for u in members}


def scores(graph, a, b):
    """In the order of INDEXES."""
    found = []
    for length in (2, 3):
        links = community(graph, a, b, length)
        paths = inner_nodes_of_paths(graph, a, b, length)
        for f in (
            {u: (1 + i) / (1 + e) for u, (i, e) in links.items()},
            {u: 1 / (1 + e) for u, (_, e) in links.items()},
        ):
            found.append(math.fsum(math.prod(f[u] for u in path) ** (1 / (length - 1)) for path in paths))
    return [*found, math.fsum((len(graph[u]) * len(graph[v])) ** -0.5 for u, v in paths)]


OVER_DEGREE = ["CH1-L2", "CH1-L3", "CAR"]


def scores_over_degree(graph, a, b):
    """In the order of OVER_DEGREE."""
    found = []
    for length in (2, 3):
        f = {u: i / len(graph[u]) for u, (i, _) in community(graph, a, b, length).items()}
        paths = inner_nodes_of_paths(graph, a, b, length)
        found.append(math.fsum(math.prod(f[u] for u in path) ** (1 / (length - 1)) for path in paths))
    common = set(graph[a]) & set(graph[b])
    return [*found, len(common) * sum(u < v for u in common for v in graph[u] if v in common)]
