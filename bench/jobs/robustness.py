"""On PB: the AUCs of Zhang's 22 indexes, and the robustness of CN, Jaccard and RA."""

from collections.abc import Callable
from functools import partial

import numpy as np
from threadpoolctl import ThreadpoolController

import gpulink as gl
from bench.harness import Peer
from bench.peers import noise_loop, zhang_indexes
from bench.peers.scipy_loop import auc, auc_error
from gpulink.device import get_device
from gpulink.evaluation.split import SplitOptions, split_graph

SPLIT = {"hidden": 0.1, "train_share": 0, "keep_connected": True}


def close(tolerance):
    return partial(np.testing.assert_allclose, rtol=0, atol=tolerance, equal_nan=False)


def numpy_aucs(graph: gl.Graph, indexes: list[str]) -> Callable[[], list[float]]:
    """Return the peer's call. It is given the split ready-made, whereas gpulink is timed making it."""
    split, blas = split_graph(graph.batch, SplitOptions(**SPLIT), seed=0), ThreadpoolController()
    positives, (negatives,) = split.test_links, split.negatives.test(1)
    pairs = np.concatenate([np.column_stack([side.a, side.b]) for side in (positives, negatives)])

    def call() -> list[float]:
        with blas.limit(limits=gl.get_threads()):
            columns = zhang_indexes.scores(split.graph.adjacency, pairs.astype(np.int64))
        return [auc(columns[name], len(positives)) for name in indexes]

    return call


def zhang_aucs(bench, network):
    on_cpu = network.graph(get_device("cpu"))
    indexes = ["RA", "MFI"] if bench.rehearsal else zhang_indexes.INDEXES
    return bench.compare(
        "AUCs of Zhang's 22 indexes",
        network,
        lambda g: gl.evaluate(g, indexes, **SPLIT, repeats=1).table["auc"].to_numpy(),
        # The peer's rounding splits some ties.
        {"NumPy and SciPy": Peer(numpy_aucs(on_cpu, indexes), close(bench.size(0.002, 0.02)))},
        same=close(1e-3),
    )


def robustness(bench, network):
    links = network.links()
    repeats, levels = bench.size(20, 1), noise_loop.LEVELS[: bench.size(4, 1)]
    loop = partial(noise_loop.robustness, links, network.graph().n_nodes, repeats, levels)
    return bench.compare(
        f"Robustness of CN, Jaccard and RA, {repeats} repeats",
        network,
        lambda g: gl.robustness(g, noise_loop.INDEXES, levels=levels, repeats=repeats).table.to_numpy(),
        # The loop draws other splits and noise, so only means over many repeats can agree.
        {"SciPy loop": Peer(loop, close(max(0.01, 5 * auc_error(len(links), repeats))), one_thread=True)},
        same=close(1e-12),
    )


def run(bench):
    networks = list(bench.classic("pb"))
    for job in (zhang_aucs, robustness):
        for network in networks:
            yield job(bench, network)
