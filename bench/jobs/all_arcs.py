"""Average precision among all ordered pairs of a directed graph, by DRA and by Bifan."""

import numpy as np

import gpulink as gl
from bench.jobs.all_pairs import FEWER_REPEATS, MOST_PATHS, scipy_peer
from bench.peers.all_pairs import directed_average_precision
from gpulink.counts.nodes import sum_around, two_step_volume
from gpulink.device import get_device
from gpulink.graph.batch import GraphBatch

MUTUAL_SHARE = 0.2


def with_directions(network, device):
    """Give each link a random direction, and some both."""
    links, rng = network.links(), np.random.default_rng(0)
    draw = rng.random(len(links))
    arcs = np.concatenate([links[draw < (1 + MUTUAL_SHARE) / 2], links[draw > (1 - MUTUAL_SHARE) / 2, ::-1]])
    a, b = (device.asarray(ends, np.int32) for ends in arcs.T)
    return GraphBatch.from_links(device, network.graph().batch.members, a, b, directed=True)


def compare(bench, network, index):
    directed = {}

    def ours(graph):
        if graph.backend not in directed:
            directed[graph.backend] = gl.Graph.from_batch(with_directions(network, graph.backend))
        result = gl.evaluate(
            directed[graph.backend], index, metrics="ap", repeats=FEWER_REPEATS, bipartite=False
        )
        return {"values": graph.backend.asarray(result.runs.average_precision.to_numpy())}

    def peer():
        graph = with_directions(network, get_device("cpu"))
        return scipy_peer(graph, index, FEWER_REPEATS, directed_average_precision)

    title = f"Average precision of {index} among all ordered pairs"
    row = bench.compare(title, network, ours, {"SciPy": peer})
    row.notes["repeats"] = FEWER_REPEATS
    return row


def run(bench):
    for network in bench.networks(gpu_scale=15):
        batch = network.graph().batch
        for index, paths in (("DRA", two_step_volume(batch)), ("Bifan", sum_around(batch, two_step_volume))):
            if float(paths.sum()) <= MOST_PATHS:
                yield compare(bench, network, index)
            else:
                bench.left_out.append(f"{network.name} has more than {MOST_PATHS:,.0f} paths for {index}")
