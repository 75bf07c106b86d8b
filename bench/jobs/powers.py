"""A², A³ and A⁴ of given pairs."""

from bench.peers import gpu_pair_scores, walk_counts
from gpulink.counts.nodes import two_step_volume

# The GPU peers cost the same for every distinct source, so they are timed on these and scaled.
PEER_PAIRS = 2048


def entries(network, pairs):
    """Count the adjacency entries that must be read: the rows of each distinct end's neighbours."""
    return float(two_step_volume(network.graph().batch)[network.device.xp.unique(pairs)].sum())


def run(bench):
    for network in bench.networks(gpu_scale=20):
        each = bench.n_path_pairs(network)
        pairs = network.pairs(links=each, random=each)
        if bench.on_gpu:
            sample, distinct = pairs[:PEER_PAIRS], network.device.xp.unique
            share = distinct(sample[:, 0]).size / distinct(pairs[:, 0]).size
            peers = gpu_pair_scores.powers(bench, network, sample, share)
        else:
            peers = walk_counts.peers(network.adjacency, pairs)
        yield bench.compare(
            "A2, A3 and A4 of given pairs",
            network,
            network.scoring("A2,A3,A4", each, each),
            peers,
            entries=entries(network, pairs),
        )
