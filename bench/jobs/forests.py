"""One-input random forests: the batched kernel against scikit-learn, on one core, with their mean AUCs."""

import networkx as nx
import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.ensemble import RandomForestClassifier

import gpulink as gl
from bench.harness import CPU_BACK_END, Measurement, Peer
from bench.timing import once
from gpulink.device import get_device, using_threads
from gpulink.evaluation.metrics import segmented
from gpulink.evaluation.random import streams
from gpulink.evaluation.split import SplitOptions, split_graph
from gpulink.indexes import default_indexes
from gpulink.indexes.scorer import Scorer
from gpulink.models.mapping import Mapping
from gpulink.models.training import rows_where

CPU = get_device("cpu")
AGREEMENT = 0.11  # the tolerance for one forest's AUC, which makes 0.005 for the mean of 525
MOST_SCORES = 200_000_000


class Samples:
    """Scores and labels, with a segment for each forest."""

    def __init__(self, segments):
        self.segments = segments
        self.scores, self.labels = map(np.concatenate, zip(*segments, strict=True))
        self.start = np.cumsum([0, *(len(scores) for scores, _ in segments)])

    def auc(self, mapped):
        sides = (rows_where(CPU, side, mapped, self.start) for side in (self.labels, ~self.labels))
        return segmented(CPU, ["auc"], *next(sides), *next(sides)).reshape(-1)


def graphs(bench, count):
    """Return evenly spaced networks of the corpus, or else the files, or else generated networks."""
    if not bench.published:
        if bench.files:
            return [network.links() for network in bench.small_files()]
        return [nx.powerlaw_cluster_graph(bench.size(400, 30), 3, 0.5, seed) for seed in range(count)]
    corpus = pd.read_parquet(bench.data / "corpus" / "corpus.parquet").groupby("network")
    return [links[["source", "target"]] for _, links in corpus][:: len(corpus) // count][:count]


def samples(networks, indexes):
    """Return the training and the test samples of one split of each network, for each index."""
    scorer, shares = Scorer(indexes), ([], [])
    for network in networks:
        split = split_graph(gl.Graph(network, device=CPU).batch, SplitOptions(), seed=0)
        both = (
            (split.training_links, split.negatives.training()),
            (split.test_links, *split.negatives.test(1)),
        )
        for share, (links, negatives) in zip(shares, both, strict=True):
            a, b = np.concatenate([links.a, negatives.a]), np.concatenate([links.b, negatives.b])
            labels = np.arange(len(a)) < len(links)
            share += [(column.astype(float), labels) for column in scorer.score(split.graph, a, b)]
    return map(Samples, shares)


def batched(device, training, test):
    scores, labels, test_scores = map(device.asarray, (training.scores, training.labels, test.scores))
    mapping, keys = Mapping("batched-forest", device), streams(0, repeats=len(training.segments))
    return lambda: mapping.fit(scores, labels, training.start, keys).apply(test_scores, test.start)


def scikit_learn(training, test):
    mapped = []
    for seed, ((scores, labels), (unseen, _)) in enumerate(
        zip(training.segments, test.segments, strict=True)
    ):
        # Path scores can lie closer together than the 1e-7 that scikit-learn tells apart.
        scale = 1e6 / (scores.max() or 1)
        seen, unseen = ((scale * column[:, None]).astype(np.float32) for column in (scores, unseen))
        distinct, which = np.unique(unseen[:, 0], return_inverse=True)
        with config_context(assume_finite=True, skip_parameter_validation=True):
            forest = RandomForestClassifier(random_state=seed).fit(seen, labels)
            mapped.append(forest.predict_proba(distinct[:, None])[which, 1])
    return np.concatenate(mapped)


def against_scikit_learn(bench, training, test):
    n_forests = len(training.segments)
    with using_threads(1):
        ours = bench.time(batched(CPU, training, test))
    notes = {"mean AUC": test.auc(ours.result).mean(), "µs per forest": 1e6 * ours.seconds / n_forests}
    row = Measurement("One-input forests, one core", f"{n_forests:,} forests", ours.seconds, notes=notes)
    with bench.attempt(row, "scikit-learn"):
        seconds, theirs = once(CPU, lambda: scikit_learn(training, test))
        their_auc = notes["scikit-learn's mean AUC"] = test.auc(theirs).mean()
        np.testing.assert_allclose(notes["mean AUC"], their_auc, atol=AGREEMENT / np.sqrt(n_forests))
        row.peers["scikit-learn"] = seconds
    return row


def against_the_cpu(bench, *shares):
    copies = bench.size(int(np.clip(MOST_SCORES // len(shares[0].scores), 1, 400)), 1)
    training, test = (Samples(share.segments * copies) for share in shares)
    ours = bench.time(batched(bench.device, training, test))
    row = Measurement("One-input forests", f"{len(training.segments):,} forests", ours.seconds)
    on_cpu = Peer(batched(CPU, training, test), np.testing.assert_array_equal)
    return bench.add_peers(row, bench.device.to_host(ours.result), {CPU_BACK_END: on_cpu})


def run(bench):
    indexes = [name for name in default_indexes() if name != "PA"][: bench.size(21, 2)]
    if networks := graphs(bench, bench.size(25, 1)):
        yield (against_the_cpu if bench.on_gpu else against_scikit_learn)(bench, *samples(networks, indexes))
