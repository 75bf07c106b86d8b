"""Recall, NDCG, MCC and AUC-precision, and OGB's rule for ties."""

import itertools

import networkx as nx
import numpy as np
import pytest

import gpulink as gl
from gpulink.evaluation.metrics import segmented
from tests.support.plain_metrics import of_order, ogb_metric, over_ties

NAMES = ["recall@2", "ndcg", "ndcg@3", "mcc", "auc_precision"]


def test_they_agree_with_scikit_learn_without_ties():
    reference = pytest.importorskip("sklearn.metrics")
    rng = np.random.default_rng(0)
    labels = rng.random(3000) < 0.2
    scores = rng.normal(size=3000) + labels
    rank = np.argsort(np.argsort(-scores))
    precisions = [labels[rank < k].mean() for k in range(1, labels.sum() + 1)]
    for ours, theirs in [
        (gl.metrics.ndcg(scores, labels), reference.ndcg_score([labels], [scores])),
        (gl.metrics.ndcg(scores, labels, 100), reference.ndcg_score([labels], [scores], k=100)),
        (gl.metrics.mcc(scores, labels), reference.matthews_corrcoef(labels, rank < labels.sum())),
        (gl.metrics.recall(scores, labels, 50), reference.recall_score(labels, rank < 50)),
        (gl.metrics.measure(scores, labels, "AUPR"), reference.average_precision_score(labels, scores)),
        (gl.metrics.auc_precision(scores, labels), np.mean(precisions)),
    ]:
        assert ours == pytest.approx(theirs, abs=1e-12)


@pytest.mark.parametrize("power", [1, 9])
def test_many_scores_of_both_signs_are_placed_exactly(device, power):
    rng = np.random.default_rng(6)
    positives, negatives = (rng.normal(size=size).round(2) ** power for size in (60, 9000))
    parts = [(device.asarray(part), np.array([0, len(part)])) for part in (positives, negatives)]
    expected = (1 + np.sign(positives[:, None] - negatives).mean()) / 2
    assert float(segmented(device, ["auc"], *parts[0], *parts[1]).sum()) == pytest.approx(expected, abs=1e-12)


def test_a_tie_gives_the_mean_over_its_orders():
    rng = np.random.default_rng(1)
    for _ in range(8):
        scores, labels = rng.integers(0, 3, 6), rng.permutation(6) < rng.integers(1, 6)
        orders = [
            list(one) for one in itertools.permutations(range(6)) if (np.diff(scores[list(one)]) <= 0).all()
        ]
        for name in NAMES:
            expected = np.mean([of_order(name, labels[order]) for order in orders])
            assert gl.metrics.measure(scores, labels, name) == pytest.approx(expected, abs=1e-12)


def test_long_ties_on_each_device(device):
    rng = np.random.default_rng(2)
    scores = np.repeat([4.0, 3, 2, 1, 0], [70, 9, 300, 40, 9000])
    labels, names = rng.random(scores.size) < 0.03 + scores / 9, [*NAMES, "ndcg@200"]
    parts = [(device.asarray(part), np.array([0, len(part)])) for part in (scores[labels], scores[~labels])]
    values = device.to_host(segmented(device, names, *parts[0], *parts[1])).ravel()
    np.testing.assert_allclose(values, [over_ties(name, scores, labels) for name in names], atol=1e-12)


def test_no_ranking_beats_a_bound_and_the_ideal_ones_meet_them():
    rng = np.random.default_rng(3)
    for _ in range(25):
        n1, n2 = rng.integers(1, 15, 2).tolist()
        labels = np.arange(n1 + n2) < n1
        holds = rng.random(n1 + n2) < np.where(labels, *rng.random(2))
        ideal = {"lower": holds * (2 - labels), "upper": holds * (1 + labels)}
        ideal["upper_supervised"] = holds * (2 * labels - 1)
        index = holds * rng.integers(1, 5, n1 + n2)
        for name in NAMES:
            shares = holds[labels].mean(), holds[~labels].mean()
            bounds = gl.metrics.bounds(*shares, name, n_positives=n1, n_negatives=n2)
            assert bounds == pytest.approx({at: over_ties(name, one, labels) for at, one in ideal.items()})
            assert bounds["lower"] - 1e-12 <= over_ties(name, index, labels) <= bounds["upper"] + 1e-12
            assert over_ties(name, rng.permutation(5)[index], labels) <= bounds["upper_supervised"] + 1e-12


def test_they_are_counted_among_all_pairs_without_listing_them(tune):
    graph = nx.powerlaw_cluster_graph(60, 3, 0.6, seed=0)
    test, g = list(graph.edges)[5::7], gl.Graph(graph, device="cpu")
    graph.remove_edges_from(test)
    tune(g.backend, "general", least_unlisted_pairs=0)
    table = gl.evaluate(graph, "RA,PA,RWR", test=test, metrics=NAMES, device="cpu").table
    pairs = list(nx.non_edges(graph))
    labels = np.array([pair in test or pair[::-1] in test for pair in pairs])
    for index, name in itertools.product(table.index, NAMES):
        scores = gl.score(graph, pairs, index)[index].to_numpy().round(9)
        assert table.loc[index, name] == pytest.approx(over_ties(name, scores, labels), abs=1e-9)


@pytest.mark.parametrize("name", ["mrr", "hits@1", "hits@3", "hits@50"])
def test_ties_are_counted_as_ogb_counts_them(name):
    rng = np.random.default_rng(4)
    for _ in range(20):
        positives, lists = rng.integers(0, 6, 9), rng.integers(0, 6, (9, 7))
        shared = gl.metrics.measure([*positives, *lists[0]], [1] * 9 + [0] * 7, name, ties="ogb")
        assert shared == pytest.approx(ogb_metric(name, positives, lists[0]))
        own = gl.metrics.measure(np.c_[positives, lists], np.tile(np.eye(8)[0], (9, 1)), name, ties="ogb")
        assert own == pytest.approx(ogb_metric(name, positives, lists))


def test_matched_negatives_give_degrees_no_advantage():
    graph = gl.Graph(nx.gnm_random_graph(1000, 2500, seed=0))
    auc = {kind: gl.evaluate(graph, "PA", negatives=kind).table.auc["PA"] for kind in ("degree", "matched")}
    assert auc["degree"] < 0.42 and abs(auc["matched"] - 0.5) < 0.02


@pytest.mark.parametrize("kind", [{}, {"directed": True}, {"bipartite": True}])
def test_matched_negatives_are_unlinked_pairs_of_hidden_ends(device, kind):
    links = np.random.default_rng(5).integers(0, 40, (150, 2))
    links = np.unique(np.sort(links[links[:, 0] != links[:, 1]]), axis=0)
    _, pairs, labels = gl.labelled_pairs(gl.Graph(links, device=device, **kind), 0.1, negatives="matched")
    hidden, drawn = (pairs.to_numpy()[labels == label] for label in (1, 0))
    assert len(set(map(tuple, drawn)) - set(map(tuple, links))) == len(hidden)
    for end in (0, 1):
        assert np.isin(drawn[:, end], hidden[:, end] if kind else hidden).all()
