"""The best links by L3 with their explanations, against the prediction alone, which is a yardstick."""

from functools import partial

import gpulink as gl
from bench.harness import Peer, assert_same_columns

LENGTHS = {"Top 10 per node": {"per_node": 10}, "Top 1,000": {"top": 1000}}


def run(bench):
    """A ratio above 0.5 means that explaining takes less time than predicting."""
    for network in bench.networks(gpu_scale=16):
        for title, length in LENGTHS.items():
            alone = partial(gl.predict, network.graph(), "L3", **length)
            yield bench.compare(
                f"{title} by L3, explained",
                network,
                partial(gl.predict, index="L3", explain=True, **length),
                {"the prediction alone": Peer(alone, assert_same_columns)},
            )
