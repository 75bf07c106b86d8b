"""A², A³ and A⁴ of given pairs."""

import gpulink as gl
from bench.peers import gpu_pair_scores, pair_scores
from gpulink.counts.nodes import two_step_volume

# On R-MAT the ends of a link reach millions of nodes in two steps: M/10 of them would take a CPU hours.
MOST_PAIRS_ON_A_GPU = 10_000
PEER_PAIRS = (
    2048  # the GPU peers cost the same for every distinct source, so they are timed on these and scaled
)


def entries(network, pairs):
    """The rows next to each distinct end, once."""
    return float(two_step_volume(network.graph().batch)[network.device.xp.unique(pairs)].sum())


def run(bench):
    for network in bench.networks(gpu_scale=20):
        each = network.graph().n_links // 10
        if bench.on_gpu and not bench.files:
            each = min(each, MOST_PAIRS_ON_A_GPU // 2)
        pairs = network.pairs(links=each, random=each)
        if bench.on_gpu:
            sample, distinct = pairs[:PEER_PAIRS], network.device.xp.unique
            share = distinct(sample[:, 0]).size / distinct(pairs[:, 0]).size
            peers = gpu_pair_scores.powers(bench, network, sample, share)
        else:
            peers = pair_scores.graphblas_powers(network, pairs)
        yield bench.compare(
            "A2, A3 and A4 of given pairs",
            network,
            lambda g, network=network, each=each: gl.score(
                g, network.pairs(g.backend, each, each), "A2,A3,A4"
            ),
            peers,
            entries=entries(network, pairs),
        )
