"""What a `WalkSum` declares, computed by following every walk."""

import numpy as np


def sum_over_walks(graph, walk_sum, batch):
    """Return the matrix of scores of a NetworkX graph. Only its unlinked pairs mean anything."""
    n = len(graph)
    factors = walk_sum.factor(batch) if walk_sum.factor else np.ones(n)
    scores, walks = np.zeros((n, n)), [((a, u), 1.0) for a in graph for u in graph[a]]
    for weight in walk_sum.weights:
        walks = [
            ((*nodes, b), product * factors[nodes[-1]])
            for nodes, product in walks
            for b in graph[nodes[-1]]
            if not (walk_sum.simple and b in nodes)
        ]
        sums = np.zeros((n, n))
        for nodes, product in walks:
            sums[nodes[0], nodes[-1]] += product
        scores += weight * ((scores == 0) & (sums > 0) if walk_sum.shortest_only else sums)
    ends = {"product": np.multiply, "sum": np.add}.get(walk_sum.ends)
    return scores * ends.outer(factors, factors) if ends else scores
