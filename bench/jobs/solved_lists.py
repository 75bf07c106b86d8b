"""The best 10 links by RWR for each of 512 nodes."""

import numpy as np

import gpulink as gl
from bench.harness import assert_same_columns
from bench.peers import power_iteration
from gpulink.solvers import TOLERANCE

PER_NODE, SOURCES = 10, 512


def same_lists(ours, theirs):
    assert_same_columns(ours, theirs, TOLERANCE)


def run(bench):
    for network in bench.networks(gpu_scale=16):
        n_nodes = network.graph().n_nodes
        count = min(bench.size(SOURCES, 4), n_nodes)
        sources = np.sort(np.random.default_rng(0).choice(n_nodes, count, replace=False))
        yield bench.compare(
            f"Top {PER_NODE} by RWR for {SOURCES} nodes",
            network,
            lambda graph, sources=sources: gl.predict(graph, "RWR", per_node=PER_NODE, nodes=sources),
            power_iteration.per_node(network, sources, min(PER_NODE, n_nodes)),
            same_lists,
        )
