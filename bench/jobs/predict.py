"""The best links by RA: 10 for each node, and 1,000 of the whole graph. Against cuGraph, by Jaccard too."""

import gpulink as gl
from bench.peers import cugraph_jaccard, top_links

PER_NODE, TOP = 10, 1000
MOST_PEER_PATHS = 2e9  # beyond this, the CPU's peer runs for many seconds


def compare(bench, title, network, peers, index, **length):
    return bench.compare(
        title,
        network,
        lambda g: gl.predict(staying_on_device(g), index, **length),
        peers,
        entries=paths(network),
    )


def paths(network):
    """Count all paths of two links, although pruning skips most of them."""
    return float((network.graph().batch.degree.astype(float) ** 2).sum())


def staying_on_device(graph):
    """Return the graph as if it came from CuPy arrays, so that its results stay on the GPU."""
    return gl.Graph.from_batch(graph.batch, "cupy") if graph.device == "cuda" else graph


def ra_peers(bench, network, on_the_cpu, length):
    if bench.on_gpu:
        return top_links.dense_blocks(bench, network, PER_NODE)
    return on_the_cpu(top_links.ra_product(network), length) if paths(network) < MOST_PEER_PATHS else {}


def run(bench):
    networks = list(bench.networks(gpu_scale=20))
    for network in networks:
        peers = ra_peers(bench, network, top_links.per_node, PER_NODE)
        yield compare(bench, f"Top {PER_NODE} per node by RA", network, peers, "RA", per_node=PER_NODE)
    for network in networks:
        peers = ra_peers(bench, network, top_links.of_whole_graph, TOP)
        title = f"Top {TOP:,} by RA" + (f", against the peers' {PER_NODE} per node" if bench.on_gpu else "")
        yield compare(bench, title, network, peers, "RA", top=TOP)
    top = bench.size(TOP, 20)
    for network in networks:
        if peers := cugraph_jaccard.best_pairs(bench, network, top):
            yield compare(bench, f"Top {TOP:,} by Jaccard", network, peers, "Jaccard", top=top)
