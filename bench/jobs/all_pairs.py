"""Average precision among all unlinked pairs, by RA and by L3."""

import numpy as np

import gpulink as gl
from bench.harness import Peer
from bench.peers.all_pairs import average_precision
from gpulink.counts.nodes import sum_around, two_step_volume
from gpulink.device import get_device
from gpulink.evaluation.split import SplitOptions, split_graph

REPEATS, FEWER_REPEATS = 20, 2  # The peer runs only the first repeat.
MOST_PATHS_FOR_ALL_REPEATS = 5e7
MOST_PATHS = 4e8  # Beyond this, the peer runs for many seconds.


def scipy_peer(graph, index, repeats, metric=average_precision):
    """The peer is told which links the first repeat hides, and builds its own matrices."""
    links = np.stack(graph.arcs(), axis=1)
    is_hidden = ~split_graph(graph, SplitOptions(train_share=0), seed=0).graph.has_arc(*graph.arcs())
    return Peer(
        lambda: metric(links, is_hidden, graph.n_nodes, index),
        lambda ours, theirs: np.testing.assert_allclose(ours["values"][0], theirs, rtol=1e-7),
        share=1 / repeats,
        one_thread=True,
    )


def compare(bench, network, index, repeats):
    def ours(graph):
        result = gl.evaluate(graph, index, metrics="average_precision", repeats=repeats, bipartite=False)
        return {"values": graph.backend.asarray(result.runs.average_precision.to_numpy())}

    title = f"Average precision of {index} among all pairs"
    peers = {"SciPy": lambda: scipy_peer(network.graph(get_device("cpu")).batch, index, repeats)}
    row = bench.compare(title, network, ours, peers)
    row.notes["repeats"] = repeats
    return row


def run(bench):
    networks = list(bench.networks(gpu_scale=15))
    for index, paths in (("RA", two_step_volume), ("L3", lambda batch: sum_around(batch, two_step_volume))):
        for network in networks:
            if (n_paths := float(paths(network.graph().batch).sum())) <= MOST_PATHS:
                many = n_paths <= MOST_PATHS_FOR_ALL_REPEATS and not bench.rehearsal
                yield compare(bench, network, index, REPEATS if many else FEWER_REPEATS)
            else:
                bench.left_out.append(f"{network.name} has more than {MOST_PATHS:,.0f} paths for {index}")
