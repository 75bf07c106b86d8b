"""The top M/10 of the whole graph by Jaccard and two other ratio indexes, beside the same job by RA."""

from functools import partial

import gpulink as gl
from bench.jobs.predict import staying_on_device
from bench.peers import top_links

RATIOS = ["Jaccard", "Salton", "HPI"]  # SI and HDI skip about as much work as Jaccard, and LHN-I skips more.


def best(index, top, graph):
    return gl.predict(staying_on_device(graph), index, top=top)


def run(bench):
    for network in bench.networks(gpu_scale=16):
        top = max(network.graph().n_links // 10, 1)
        by_ra = bench.time(partial(best, "RA", top, network.graph()))
        for index in RATIOS:
            peers = top_links.by_jaccard(network, top) if index == "Jaccard" and not bench.on_gpu else {}
            row = bench.compare(f"Top M/10 by {index}", network, partial(best, index, top), peers)
            row.peers["gpulink by RA"] = by_ra.seconds  # This is a yardstick, whose list is another one.
            yield row
