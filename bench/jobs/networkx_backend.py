"""NetworkX's resource allocation index, through our backend and by NetworkX itself."""

import networkx as nx
import numpy as np

from bench.harness import Row
from gpulink.device import get_device
from gpulink.integrations import networkx_backend as backend

MOST_LINKS = 500_000  # NetworkX takes a gigabyte to hold a few million


def run(bench):
    if bench.on_gpu:  # making NetworkX's tuples takes the time, whichever device counts
        return
    for network in bench.networks():
        if network.graph().n_links <= MOST_LINKS:
            yield compare(bench, network)


def compare(bench, network):
    graph = nx.from_scipy_sparse_array(network.adjacency)
    pairs = network.pairs(get_device("cpu")).tolist()
    converted = backend.convert_from_nx(graph)  # as NetworkX's cache keeps it
    theirs = bench.time(lambda: list(nx.resource_allocation_index(graph, pairs)))
    ours = bench.time(
        lambda: list(backend.resource_allocation_index(converted, pairs)),
        lambda scored: np.testing.assert_allclose(scored, theirs.result, rtol=1e-12),
    )
    title = "RA through the NetworkX backend"
    return Row(title, network.name, ours.seconds, {"NetworkX": theirs.seconds}, {"first call": ours.first})
