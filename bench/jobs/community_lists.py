"""The best 10 links by the Cannistraci-Hebb indexes: of each node, or at length 3 of 256 nodes."""

import numpy as np

import gpulink as gl
from bench.peers import community_lists

PER_NODE, SOURCES = 10, 256


def run(bench):
    for network in bench.networks(gpu_scale=16):
        nodes = np.arange(network.graph().n_nodes)
        some = np.sort(np.random.default_rng(0).permutation(nodes)[: bench.size(SOURCES, 4)])
        for index, sources, whose in (
            ("CH2-L2", nodes, "per node"),
            ("CH3-L3", some, f"for {SOURCES} nodes"),
        ):
            yield bench.compare(
                f"Top {PER_NODE} {whose} by {index}",
                network,
                lambda graph, index=index, sources=sources: gl.predict(
                    graph, index, per_node=PER_NODE, nodes=sources
                ),
                community_lists.per_node(network, index, sources, PER_NODE),
            )
