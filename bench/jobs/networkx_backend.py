"""NetworkX's resource allocation index, through our backend and by NetworkX itself."""

from functools import partial

import networkx as nx
import numpy as np

from bench.harness import CPU_BACK_END, Measurement, Peer
from gpulink.device import get_device, using_threads
from gpulink.integrations import networkx_backend as backend

MOST_LINKS = 500_000  # NetworkX takes a gigabyte to hold a few million
NETWORKX_PAIRS_ON_A_GPU = 5000  # it costs the same for every pair, so it is timed on these and scaled


def run(bench):
    for network in bench.small_enough(MOST_LINKS, "links", bench.networks(gpu_scale=15)):
        yield compare(bench, network)


def scorer(graph, pairs, device):
    converted = backend.convert_from_nx(graph)  # as NetworkX's cache keeps it

    def call():
        converted.graph = converted.graph.to(device)  # the backend itself chooses by size
        return list(backend.resource_allocation_index(converted, pairs))

    return call


def same_scores(ours, theirs):
    np.testing.assert_allclose(ours[: len(theirs)], theirs, rtol=1e-12)


def compare(bench, network):
    graph, cpu = nx.from_scipy_sparse_array(network.adjacency), get_device("cpu")
    pairs = network.pairs(cpu).tolist()
    with using_threads(1):  # NetworkX has only one
        ours = bench.time(scorer(graph, pairs, bench.device))
    sample = pairs[:NETWORKX_PAIRS_ON_A_GPU] if bench.on_gpu else pairs
    by_networkx = partial(nx.resource_allocation_index, graph, sample)
    peers = {"NetworkX": Peer(lambda: list(by_networkx()), same_scores, len(sample) / len(pairs))}
    if bench.on_gpu:
        peers[CPU_BACK_END] = Peer(scorer(graph, pairs, cpu), same_scores)
    row = Measurement(
        "RA through the NetworkX backend", network.name, ours.seconds, notes={"first call": ours.first}
    )
    bench.add_peers(row, ours.result, peers)
    if "NetworkX" in row.peers:
        row.notes["times as fast with the conversion of the graph"] = row.peers["NetworkX"] / ours.first
    return row
