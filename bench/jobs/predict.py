"""The best links by RA: 10 for each node, and 1,000 of the whole graph."""

import numpy as np

import gpulink as gl
from bench.peers import top_links

PER_NODE, TOP = 10, 1000
MOST_PEER_PATHS = 2e9  # beyond this, the CPU's peer runs for many seconds
SAMPLED_SOURCES = 1024  # the GPU's peers always would


def run(bench):
    networks, per_node_peers = list(bench.networks(gpu_scale=20)), {}
    for title, options, check in (
        (f"Top {PER_NODE} per node by RA", {"per_node": PER_NODE}, top_links.same_lists),
        (
            f"Top {TOP:,} by RA, against the peers' {PER_NODE} per node",
            {"top": TOP},
            top_links.holds_their_best,
        ),
    ):
        for network in networks:
            paths = float((network.graph().batch.degree.astype(float) ** 2).sum())
            with_peer = not bench.on_gpu and paths < MOST_PEER_PATHS
            row = bench.compare(
                title,
                network,
                lambda g, options=options: gl.predict(staying_on_device(g), "RA", **options),
                top_links.sparse_dot_topn(network, PER_NODE, check) if with_peer else {},
                entries=paths,  # all the paths of two links, though bounds skip most
            )
            if bench.on_gpu:
                if network not in per_node_peers:
                    per_node_peers[network] = projected_peers(bench, network)
                row.peers |= per_node_peers[network]
                row.notes["CuPy and PyTorch"] = f"projected from {SAMPLED_SOURCES:,} sources"
            yield row


def staying_on_device(graph):
    """As for a graph that was given as CuPy arrays."""
    return gl.Graph.from_batch(graph.batch, "cupy") if graph.device == "cuda" else graph


def projected_peers(bench, network):
    """The seconds that each would take for all the nodes that have links."""
    device, graph = bench.device, network.graph()
    linked = device.xp.flatnonzero(graph.batch.degree)
    sample = linked[:: -(-linked.size // SAMPLED_SOURCES)]
    ours = gl.predict(graph, "RA", per_node=PER_NODE, nodes=device.to_host(sample))

    def check(theirs):
        np.testing.assert_allclose(device.to_host(theirs[theirs > 0]), ours["score"], rtol=1e-10)

    calls = top_links.dense_blocks(bench, network, sample, PER_NODE)
    return {name: bench.time(call, check).seconds * linked.size / sample.size for name, call in calls.items()}
