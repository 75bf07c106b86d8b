"""The top M/10 of the whole graph by Jaccard and the other ratio indexes, beside the same job by RA."""

from functools import partial

import gpulink as gl
from bench.harness import Peer
from bench.jobs.predict import staying_on_device
from bench.peers import top_links

RATIOS = ["Jaccard", "Salton", "SI", "HPI", "HDI", "LHN-I"]


def best(index, top, graph):
    return gl.predict(staying_on_device(graph), index, top=top)


def run(bench):
    for network in bench.networks(gpu_scale=16):
        graph = network.graph()
        top = max(graph.n_links // 10, 1)
        # RA is a yardstick. Its list is another one, so there is nothing to compare.
        yardstick = {"gpulink by RA": Peer(partial(best, "RA", top, graph), lambda ours, theirs: None)}
        for index in RATIOS:
            row = bench.compare(f"Top M/10 by {index}", network, partial(best, index, top), yardstick)
            if index == "Jaccard" and not bench.on_gpu:
                row = bench.add_peers(row, best(index, top, graph), top_links.by_jaccard(network, top))
            yield row
