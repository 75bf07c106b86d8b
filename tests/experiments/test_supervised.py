"""Classifiers through `evaluate`: what they may see, and what they reach."""

from typing import ClassVar

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

import gpulink as gl
from gpulink.device import using_threads
from gpulink.evaluation.split import SplitOptions, split_graph
from gpulink.models.mapping import Mapping

GRAPH = nx.powerlaw_cluster_graph(60, 3, 0.6, seed=0)


@pytest.mark.parametrize(("negatives", "tune"), [("uniform", True), ("all", True), ("uniform", False)])
def test_test_labels_cannot_reach_the_model(monkeypatch, negatives, tune):
    """An index knows the test links, and scores them high in one run and low in the other."""
    graph = gl.Graph(GRAPH, device="cpu")
    split = split_graph(graph.batch, SplitOptions(negatives=negatives), seed=0)
    test_links = {frozenset(pair) for pair in zip(split.test_links.a, split.test_links.b, strict=True)}
    test_negatives = {
        frozenset(pair) for part in split.negatives.test(10**6) for pair in zip(part.a, part.b, strict=True)
    }
    models, fit = [], Mapping.fit
    monkeypatch.setattr(Mapping, "fit", lambda *arguments: models.append(fit(*arguments)) or models[-1])

    def run(of_links, of_negatives):
        def index(g, pairs):
            cn = (g.adjacency @ g.adjacency).toarray()[pairs[:, 0], pairs[:, 1]]
            given = dict.fromkeys(test_links, of_links) | dict.fromkeys(test_negatives, of_negatives)
            return [given.get(frozenset(pair), count) for pair, count in zip(pairs, cn, strict=True)]

        options = {"classifier": "batched-forest", "tune": tune, "negatives": negatives, "repeats": 1}
        return gl.evaluate(graph, gl.Index(index), **options).table["auc_supervised"].item()

    assert (run(1, 0), run(0, 1)) == (1, 0)  # a model that saw the test labels would score 1 both times
    first, second = models
    assert first.answer.tolist() == second.answer.tolist()
    assert first.training.positives.sum() == len(split.training_links)


class Recorder:
    fitted: ClassVar = []

    def fit(self, x, y):
        self.seen = set(x[:, 0])
        self.fitted.append(self.seen)

    def predict_proba(self, x):
        assert not set(x[:, 0]) & self.seen
        return np.hstack([-x, x])


def test_an_estimator_is_never_tested_on_a_pair_that_it_was_fitted_to():
    pair_number = gl.Index(lambda g, pairs: pairs.min(axis=1) * 100 + pairs.max(axis=1))
    row = gl.evaluate(GRAPH, pair_number, classifier=Recorder(), negatives="all", repeats=2).table.iloc[0]
    assert len(Recorder.fitted) == 2
    assert row["auc_supervised"] == row["auc"]


@pytest.mark.parametrize("classifier", ["batched-forest", RandomForestClassifier(3)], ids=str)
def test_results_are_the_same_on_any_device_and_in_any_pieces(device, classifier):
    graph, options = (
        nx.gnm_random_graph(16, 40, seed=0),
        {"classifier": classifier, "negatives": "all", "repeats": 2},
    )
    expected = gl.evaluate(graph, ["RA", "CN>PA"], device="cpu", **options).runs
    device.memory_budget = 6000
    pd.testing.assert_frame_equal(
        gl.evaluate(graph, ["RA", "CN>PA"], device=device, **options).runs, expected
    )


def test_worker_processes_fit_what_one_process_does(monkeypatch):
    def runs(threads):
        with using_threads(threads):
            return gl.evaluate(GRAPH, "RA", classifier="adaboost", repeats=3, device="cpu").runs

    monkeypatch.setattr("gpulink.models.library_trees.WORTH_PROCESSES", 2)
    pd.testing.assert_frame_equal(runs(2), runs(1))


def test_a_forest_reaches_the_lifted_bound_where_the_feature_marks_unlinked_pairs():
    two_sided = nx.bipartite.random_graph(12, 48, 0.35, seed=0)
    for classifier in ("batched-forest", "random-forest"):
        row = gl.evaluate(two_sided, "CN", classifier=classifier, repeats=2, bipartite=False).table.loc["CN"]
        assert row["auc_upper"] < 0.4
        assert row["auc_supervised"] == pytest.approx(row["auc_upper_supervised"])


def test_tuning_copes_with_fewer_training_links_than_folds(device):
    networks = {"one": nx.wheel_graph(7), "large": nx.wheel_graph(22), "two": nx.wheel_graph(12)}
    options = {"indexes": "PA", "classifier": "batched-forest", "tune": True, "repeats": 1, "device": device}
    together = gl.study(networks, **options).table.set_index("network")["auc_supervised"]
    for name, graph in networks.items():
        assert together[name] == gl.evaluate(graph, name=name, **options).table["auc_supervised"].item()
