"""The best 10 links of each node by SVD and by EASE, from scratch, and SVD's factorisation alone."""

from functools import partial

import numpy as np

import gpulink as gl
from bench.harness import Peer, assert_same_columns
from bench.networks import TimedGraph
from bench.peers import factorised

PER_NODE = 10
NETWORKS = {"SVD": ("facebook", "huri", "ca-astroph"), "EASE": ("facebook", "huri")}
MOST_NODES = {"SVD": 50_000, "EASE": 10_000}
SOLVERS = ("ARPACK", "PROPACK")
ERROR = 1e-6  # PROPACK is no more accurate than this.


def networks_for(bench, index):
    if bench.published and not bench.files:
        paths = (bench.data / "large" / f"{name}.txt.gz" for name in NETWORKS[index])
        return (TimedGraph.from_file(path, bench.device) for path in paths)
    return bench.small_enough(MOST_NODES[index], "nodes", bench.files_or(bench.rmat(12)))


def afresh(call, *arguments, **keywords):
    """Make a function of the graph that does not find the last run's factorisation on it."""

    def ours(graph):
        graph.drop_caches()
        return call(graph, *arguments, **keywords)

    return ours


def same_best_scores(ours, theirs):
    """Ties may be broken otherwise, and the peer lists zeros, so the scores above 0 are compared."""
    scores = np.zeros_like(theirs[1])
    scores[ours["source"], np.asarray(ours["rank"]) - 1] = ours["score"]
    np.testing.assert_allclose(scores.clip(0, None), theirs[1].clip(0, None), atol=ERROR)


def same_score(ours, theirs):
    np.testing.assert_allclose(np.asarray(list(dict(ours).values())[-1]), theirs, atol=ERROR)


def lists(adjacency, solve):
    return factorised.best_per_node(adjacency, solve(adjacency), PER_NODE)


def one_score(adjacency, solve):
    return solve(adjacency)([0])[:, 1]


def run(bench):
    rank, same = bench.size(64, 3), partial(assert_same_columns, tolerance=ERROR)
    svd = {name: partial(factorised.svd_rows, rank=rank, solver=name) for name in SOLVERS}
    ease = {"SciPy": partial(factorised.ease_rows, l2=500)}
    for index, spec, solvers in (("SVD", f"SVD(rank={rank})", svd), ("EASE", "EASE", ease)):
        for network in networks_for(bench, index):
            adjacency = factorised.adjacency_of(network.links(), network.graph().n_nodes)
            jobs = [
                (
                    f"Top {PER_NODE} per node",
                    afresh(gl.predict, spec, per_node=PER_NODE),
                    lists,
                    same_best_scores,
                )
            ]
            if index == "SVD":
                jobs.append(("One pair", afresh(gl.score, [(0, 1)], spec), one_score, same_score))
            for title, ours, theirs, check in jobs:
                peers = {
                    name: Peer(partial(theirs, adjacency, solve), check) for name, solve in solvers.items()
                }
                yield bench.compare(f"{title} by {index}", network, ours, peers, same)
