"""MRR in lists of negatives, recall and NDCG for each node, and without files four metrics of scores."""

from functools import partial

import numpy as np

import gpulink as gl
from bench.harness import Peer
from bench.peers import protocols
from bench.timing import is_real_gpu
from gpulink.counts.nodes import two_step_volume

K = 10
MOST_LISTS, NEGATIVES_PER_LIST = 1000, 500
MOST_PATHS = 2e8  # Beyond this, the peer runs for many seconds.
N_SCORES = 2_000_000
OF_SCORES = ["ndcg", "mcc", "auc_precision", "recall@100"]


def compare(bench, title, network, ours, theirs, error, **other_peers):
    def check(found, expected):
        np.testing.assert_allclose(found["values"], expected, rtol=0, atol=error)

    def on_device(graph):
        return {"values": graph.backend.asarray(np.array(ours(graph.backend), dtype=np.float64))}

    peers = {"NumPy and SciPy": theirs, **other_peers}
    peers = {name: Peer(call, check, one_thread=True) for name, call in peers.items()}
    return bench.compare(title, network, on_device, peers)


def on_network(bench, network):
    rng, n_nodes = np.random.default_rng(0), network.graph().n_nodes
    links = rng.permutation(network.links())
    test, train = np.split(links, [len(links) // 10 + 1])
    # As in HeaRT, a link's negatives keep one of its ends.
    listed = test[:MOST_LISTS]
    lists = np.repeat(listed[:, None], NEGATIVES_PER_LIST, axis=1)
    lists[:, ::2, 0], lists[:, 1::2, 1] = rng.integers(0, n_nodes, (2, len(listed), NEGATIVES_PER_LIST // 2))

    def evaluate(metrics, device, **options):
        options |= {"unknown": "isolated", "bipartite": False, "device": device}
        return gl.evaluate(train, "RA", metrics=metrics, **options).table.loc["RA", metrics]

    ours = partial(evaluate, ["mrr"], test=listed, test_negatives=lists, ties="ogb")
    theirs = partial(protocols.mrr_in_lists, train, listed, lists, n_nodes)
    yield compare(
        bench, f"MRR of RA among {NEGATIVES_PER_LIST} negatives a link", network, ours, theirs, 1e-4
    )
    if float(two_step_volume(network.graph().batch).sum()) > MOST_PATHS:
        bench.left_out.append(f"{network.name} has more than {MOST_PATHS:,.0f} paths for lists per node")
        return
    ours = partial(evaluate, [f"recall@{K}", f"ndcg@{K}"], test=test, per_node=True)
    theirs = partial(protocols.recall_and_ndcg_per_node, train, test, n_nodes, K)
    # The peer breaks ties anyhow, so it agrees only on average.
    error = 0.02 + 2 / np.sqrt(len(test))
    yield compare(bench, f"Recall@{K} and NDCG@{K} of RA for each node", network, ours, theirs, error)


def run(bench):
    for network in bench.networks(gpu_scale=15):
        yield from on_network(bench, network)
    if not bench.files:
        yield of_scores(bench)


def of_scores(bench):
    rng, size = np.random.default_rng(0), 2000 if bench.rehearsal else N_SCORES
    labels = rng.random(size) < 0.01
    scores = rng.normal(size=size) + labels

    def ours(device):
        # `judge` finds a GPU by the CUDA address of its arrays, which emulated arrays do not have.
        arrays = map(device.asarray, (scores, labels)) if is_real_gpu(device) else (scores, labels)
        row = gl.metrics.judge(*arrays, OF_SCORES)
        return [row[name] for name in OF_SCORES]

    theirs = partial(protocols.metrics_of_scores, scores, labels, 100)
    library = {"scikit-learn": partial(protocols.metrics_by_scikit_learn, scores, labels, 100)}
    return compare(bench, f"Four metrics of {size:,} scores", bench.rmat(5), ours, theirs, 1e-9, **library)
