"""The default predict with and without node features, and FeatureCosine's lists."""

from functools import partial

import numpy as np

import gpulink as gl
from bench.harness import Measurement, Peer, installed
from bench.jobs.factorised_lists import afresh
from bench.networks import TimedGraph, uniform_links
from bench.timing import once

NODES, NODES_OF_LISTS, COLUMNS, PER_NODE = 100_000, 10_000, 128, 10


def with_features(graph, n_columns):
    """Return a random matrix in which linked nodes are somewhat alike, and the graph with it."""
    adjacency = graph.to("cpu").adjacency
    noise = np.random.default_rng(0).standard_normal((graph.n_nodes, n_columns), np.float32)
    matrix = noise + (adjacency @ noise / np.maximum(adjacency.sum(axis=1), 1)[:, None]).astype(np.float32)
    return matrix, gl.Graph(graph, node_features=matrix, device=graph.backend)


def by_scikit_learn(matrix, adjacency):
    """Return each node's best cosines. Unit rows let it use its fastest search, which is Euclidean."""
    from sklearn.neighbors import NearestNeighbors

    rows = matrix / np.linalg.norm(matrix.astype(np.float64), axis=1, keepdims=True)
    wanted = min(PER_NODE + int(np.diff(adjacency.indptr).max()), len(rows) - 1)
    distances, nodes = NearestNeighbors(n_neighbors=wanted, algorithm="brute").fit(rows).kneighbors()
    linked = adjacency[np.repeat(np.arange(len(rows)), wanted), nodes.ravel()].reshape(nodes.shape) > 0
    return -np.sort(np.where(linked, np.inf, distances**2 / 2 - 1), axis=1)[:, :PER_NODE]


def same_scores(ours, theirs):
    np.testing.assert_allclose(np.asarray(ours["score"]), theirs[np.isfinite(theirs)], atol=1e-7)


def generated(bench, n_nodes):
    name = f"uniform, {n_nodes:,} nodes"
    return bench.files_or(
        TimedGraph(name, bench.device, partial(uniform_links, bench.device, n_nodes, 5 * n_nodes))
    )


def run(bench):
    n_columns = bench.size(COLUMNS, 6)
    for network in bench.small_enough(
        5 * NODES_OF_LISTS, "nodes", generated(bench, bench.size(NODES_OF_LISTS, 30))
    ):
        matrix, featured = with_features(network.graph(), n_columns)
        lists = afresh(gl.predict, "FeatureCosine", per_node=PER_NODE)
        peer = Peer(partial(by_scikit_learn, matrix, featured.to("cpu").adjacency), same_scores)
        yield bench.compare(
            f"Top {PER_NODE} per node by FeatureCosine",
            network,
            lambda graph, featured=featured, lists=lists: lists(featured.to(graph.backend)),
            {"scikit-learn": peer} if installed("sklearn") else {},
        )
    for network in [] if bench.rehearsal else generated(bench, NODES):
        plain = network.graph()
        without, seconds = (
            once(bench.device, partial(gl.predict, graph))[0]
            for graph in (plain, with_features(plain, n_columns)[1])
        )
        notes = {"without features": without, "times as long": seconds / without}
        yield Measurement(
            f"The default predict with {n_columns} features", network.name, seconds, notes=notes
        )
