"""The Cannistraci-Hebb indexes: of all unlinked pairs of PB, and of given pairs."""

import numpy as np
from threadpoolctl import ThreadpoolController

import gpulink as gl
from bench.harness import Peer
from bench.peers import gpu_pair_scores
from gpulink.counts.community.higher import higher_neighbors

PEER_PAIRS = 512  # the GPU peers cost the same for every pair, so they are timed on these and scaled


def entries(network, pairs):
    """Count the adjacency entries that must be read.

    They are the shorter row of each pair, and for each distinct end its neighbours' links to higher nodes.
    """
    batch, xp = network.graph().batch, network.device.xp
    begin, end = higher_neighbors(batch)["higher_rows"].T
    around = batch.adjacency @ (end - begin).astype(np.float64)
    return float(batch.degree[pairs].min(axis=1).sum() + around[xp.unique(pairs)].sum())


def all_unlinked_pairs(bench, network):
    """Compare with A³ by BLAS, which does less: it only counts the paths that these indexes weigh."""
    dense, blas = network.adjacency.astype(np.float32).toarray(), ThreadpoolController()
    pairs = np.argwhere(np.triu(dense == 0, 1))
    on_device = network.device.asarray(pairs)

    def cube() -> np.ndarray:
        with blas.limit(limits=gl.get_threads()):
            return dense @ dense.T @ dense  # NumPy halves the work of a product with the transpose

    def same_pairs_have_paths(ours, paths):
        np.testing.assert_array_equal(ours["CH3-L3"] > 0, paths[*pairs.T] > 0)

    return bench.compare(
        "CH2-L3 and CH3-L3 of all unlinked pairs",
        network,
        lambda g: gl.score(g, on_device if g.backend is network.device else pairs, "CH2-L3,CH3-L3"),
        {"dense A³ (paths only)": Peer(cube, same_pairs_have_paths)},
        entries=entries(network, on_device),
    )


def run(bench):
    for network in bench.classic("pb"):
        yield all_unlinked_pairs(bench, network)
    for network in bench.networks(gpu_scale=20):
        each = bench.n_path_pairs(network)
        pairs = network.pairs(links=each, random=each)
        sample = pairs[:PEER_PAIRS]
        yield bench.compare(
            "The four CH indexes of given pairs",
            network,
            network.scoring("CH2-L2,CH3-L2,CH2-L3,CH3-L3", each, each),
            gpu_pair_scores.community(bench, network, sample, len(sample) / len(pairs))
            if bench.on_gpu
            else {},
            entries=entries(network, pairs),
        )
