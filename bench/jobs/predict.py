"""The best links by RA: 10 for each node, and 1,000 of the whole graph."""

import gpulink as gl
from bench.peers import top_links

PER_NODE, TOP = 10, 1000
MOST_PEER_PATHS = 2e9  # beyond this, the peer runs for many seconds


def run(bench):
    networks = list(bench.networks(gpu_scale=20))
    for title, options, check in (
        (f"Top {PER_NODE} per node by RA", {"per_node": PER_NODE}, top_links.same_lists),
        (
            f"Top {TOP:,} by RA, against the peer's {PER_NODE} per node",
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
                lambda g, options=options: gl.predict(_staying_on_device(g), "RA", **options),
                top_links.sparse_dot_topn(network, PER_NODE, check) if with_peer else {},
            )
            row.notes["two-step paths"] = int(paths)
            yield row


def _staying_on_device(graph):
    """As for a graph that was given as CuPy arrays."""
    return gl.Graph.from_batch(graph.batch, "cupy") if graph.device == "cuda" else graph
