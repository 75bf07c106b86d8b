"""The best 10 links per node by sums over walks: LP3 and LRW against blocks of rows, and LP, Katz and RSS."""

import gpulink as gl
from bench.jobs.predict import PER_NODE, staying_on_device
from bench.peers import walk_rows

WITH_PEERS, ALONE = ("LP3", "LRW"), ("LP", "RSS")


def run(bench):
    networks = list(bench.networks(gpu_scale=16))
    for index in WITH_PEERS + ALONE:
        for network in networks:
            yield bench.compare(
                f"Top {PER_NODE} per node by {index}",
                network,
                lambda g, index=index: gl.predict(staying_on_device(g), index, per_node=PER_NODE),
                walk_rows.peers(bench, network, index, PER_NODE) if index in WITH_PEERS else {},
            )
