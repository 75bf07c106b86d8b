"""One-input random forests: the batched kernel against scikit-learn, core for core, with their mean AUCs."""

import networkx as nx
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

import gpulink as gl
from bench.harness import CPU_BACK_END, Row
from bench.timing import once, timed
from gpulink.device import get_device, using_threads
from gpulink.evaluation.metrics import segmented
from gpulink.evaluation.random import streams
from gpulink.evaluation.split import SplitOptions, split_graph
from gpulink.indexes import default_indexes
from gpulink.models.mapping import Mapping
from gpulink.models.training import rows_where
from gpulink.tasks.scorer import Scorer

CPU = get_device("cpu")
AGREEMENT = 0.005  # of the mean AUCs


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
    """Evenly spaced networks of the corpus; without it, generated ones of about their size."""
    if bench.data is None or bench.rehearsal:
        return [nx.powerlaw_cluster_graph(bench.size(400, 30), 3, 0.5, seed) for seed in range(count)]
    corpus = pd.read_parquet(bench.data / "corpus" / "corpus.parquet").groupby("network")
    return [links[["source", "target"]] for _, links in corpus][:: len(corpus) // count][:count]


def samples(networks, indexes):
    """The training and the test share of one split of each network, for each index."""
    scorer, shares = Scorer(indexes), ([], [])
    for network in networks:
        split = split_graph(gl.Graph(network, device=CPU).batch, SplitOptions(), seed=0)
        both = (
            (split.training_links, split.negatives.training()),
            (split.test_links, *split.test_negatives(1)),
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
        forest = RandomForestClassifier(random_state=seed).fit(scale * scores[:, None], labels)
        mapped.append(forest.predict_proba(scale * unseen[:, None])[:, 1])
    return np.concatenate(mapped)


def against_scikit_learn(bench, training, test):
    n_forests = len(training.segments)
    with using_threads(1):
        ours = timed(CPU, batched(CPU, training, test), 0 if bench.rehearsal else bench.budget, None)
    seconds, theirs = once(CPU, lambda: scikit_learn(training, test))
    our_auc, their_auc = test.auc(ours.result).mean(), test.auc(theirs).mean()
    assert abs(our_auc - their_auc) < (0.1 if bench.rehearsal else AGREEMENT), (our_auc, their_auc)
    notes = {
        "mean AUC": our_auc,
        "scikit-learn's mean AUC": their_auc,
        "µs per forest": 1e6 * ours.seconds / n_forests,
    }
    return Row(
        "One-input forests, one core",
        f"{n_forests:,} forests",
        ours.seconds,
        {"scikit-learn": seconds},
        notes,
    )


def against_the_cpu(bench, *shares):
    training, test = (Samples(share.segments * bench.size(400, 1)) for share in shares)
    ours = bench.time(batched(bench.device, training, test))
    on_host = bench.device.to_host(ours.result)
    cpu = timed(
        CPU, batched(CPU, training, test), 0, lambda mapped: np.testing.assert_array_equal(mapped, on_host)
    )
    return Row(
        "One-input forests", f"{len(training.segments):,} forests", ours.seconds, {CPU_BACK_END: cpu.seconds}
    )


def run(bench):
    indexes = [name for name in default_indexes() if name != "PA"][: bench.size(21, 2)]
    shares = samples(graphs(bench, bench.size(25, 1)), indexes)
    yield (against_the_cpu if bench.on_gpu else against_scikit_learn)(bench, *shares)
