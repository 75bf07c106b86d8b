"""Evaluation, capability, robustness and studies of directed graphs, against dense matrices."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpulink as gl
from gpulink.device import get_device
from gpulink.evaluation.metrics import parse_metrics
from gpulink.evaluation.split import SplitOptions, split_graph
from gpulink.experiments.measure import measure
from gpulink.indexes import FEATURES, default_indexes
from gpulink.indexes.registry import MOTIFS
from gpulink.indexes.scorer import Scorer
from tests.evaluation.test_splits import by_member
from tests.support.arcs import DIGRAPHS, arcs_by_member, directed_batch, non_arcs
from tests.support.slow_metrics import slow_metric

METRICS = ["auc", "precision", "average_precision", "mrr"]


def arc_table(graph):
    a, b = np.array(graph.edges).T
    rng = np.random.default_rng(0)
    return pd.DataFrame({"source": a, "target": b, "w": rng.integers(1, 4, a.size), "t": rng.random(a.size)})


def dense_scores(n_nodes, arcs):
    out = np.zeros((n_nodes, n_nodes))
    out[tuple(zip(*arcs, strict=True))] = 1
    both, k_out, k_in = np.maximum(out, out.T), out.sum(axis=1), out.sum(axis=0)
    return {
        "DCN(path=oo)": out @ out,
        "DCN(path=io)": out.T @ out,
        "DRA(path=oi)": out / np.maximum(k_in, 1) @ out.T,
        "DCN(path=ii)": out.T @ out.T,
        "Reciprocal": out.T,
        "DPA": np.outer(k_out, k_in),
        "CN": both @ both,
        "PA": np.outer(both.sum(axis=0), both.sum(axis=0)),
        "Reciprocal>DCN>CN": 10_000 * out.T + 100 * out @ out + both @ both,
    }


@pytest.mark.parametrize(("name", "train_share"), [("mixed", 0), ("isolated", 0.4), ("two sides", 0.4)])
def test_metrics_among_all_ordered_pairs_agree_with_dense_matrices(device, tune, name, train_share):
    tune(device, "general", least_unlisted_pairs=0)
    graph = DIGRAPHS[name]
    split = split_graph(directed_batch(device, graph), SplitOptions(0.3, train_share, "all"), seed=3)
    (links,), (rest,) = by_member(split.graph, split.test_links), arcs_by_member(split.graph)
    (unlinked,) = by_member(split.graph, *split.negatives.test(10**6)) if train_share else [non_arcs(graph)]
    matrices = dense_scores(len(graph), rest)
    measured = measure(split, Scorer(list(matrices)), parse_metrics(METRICS))
    pairs, labels = [*links, *unlinked], [1] * len(links) + [0] * len(unlinked)
    for row, (index, matrix) in enumerate(matrices.items()):
        for metric in METRICS:
            expected = slow_metric(metric, [matrix[pair].round(9) for pair in pairs], labels)
            assert measured[metric][row, 0] == pytest.approx(expected, abs=1e-6), index
        assert measured["n_negatives"][row, 0] == len(unlinked)
        if ">" not in index:
            assert measured["p1"][row, 0] == np.mean([matrix[pair] > 0 for pair in links])
            assert measured["p2"][row, 0] == np.mean([matrix[pair] > 0 for pair in unlinked])


ARCS = arc_table(nx.DiGraph(nx.scale_free_graph(70, 0.2, 0.7, 0.1, delta_out=0.5, seed=1).edges()))
ARCS = ARCS[ARCS["source"] != ARCS["target"]]
TWO_SIDED = nx.bipartite.random_graph(12, 16, 0.2, seed=2, directed=True)
TWO_SIDED.graph["first_side"] = 12
SOME = ["RA", "LP", "PA", "HEI", "DRA(path=io)", "Bifan", "DPA", "Reciprocal", "Reciprocal>PA", "DCN>Jaccard"]


def _evaluate(indexes=None, reading=None, **options):
    def call():
        graph = gl.Graph(ARCS, device="cpu", **(reading or {"directed": True}))
        chosen = indexes or default_indexes(graph.batch)
        return gl.evaluate(graph, chosen, metrics=METRICS, repeats=2, **options).runs

    return call


def _two_sided():
    graph = gl.Graph.from_batch(directed_batch(get_device("cpu"), TWO_SIDED))
    measured = measure(
        split_graph(graph.batch, SplitOptions(0.3, 0, "all"), 0), Scorer(SOME), parse_metrics("auc,mrr")
    )
    return pd.DataFrame({name: values[:, 0] for name, values in measured.items()})


CALLS = {
    "direction and weights": _evaluate(reading={"directed": True, "weight": "w"}),
    "weights": _evaluate(["WRA", "WJaccard", "WL3", "WPA"], reading={"weight": "w"}),
    "classifier": _evaluate(["RA", "DRA", "DPA"], classifier="batched-forest"),
    "two sides": _two_sided,
    "noise": lambda: (
        gl.robustness(ARCS, SOME, levels=0.3, metrics="mrr", repeats=1, directed=True, device="cpu").runs
    ),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_scoring_only_pairs_within_reach_changes_no_result(tune, call):
    tune(get_device("cpu"), "general", least_unlisted_pairs=10**12)
    streamed = call()
    tune(get_device("cpu"), "general", least_unlisted_pairs=0)
    pd.testing.assert_frame_equal(call(), streamed, rtol=1e-9, atol=1e-12)


def test_every_index_of_a_feature_is_above_zero_exactly_where_the_feature_holds():
    graph = gl.Graph(ARCS, directed=True, weight="w", time="t", device="cpu").batch
    scorer = Scorer([name for name in default_indexes(graph) if name not in default_indexes()])
    assert len(scorer.columns) == 15 + 10 + 4
    a, b = (ends.astype(np.int32) for ends in np.nonzero(~np.eye(graph.n_nodes, dtype=bool)))
    open_pairs = ~graph.has_arc(a, b)
    a, b = a[open_pairs], b[open_pairs]
    for column, scores in zip(scorer.columns, scorer.score(graph, a, b), strict=True):
        (indicator,) = Scorer(FEATURES[column.feature]).score(graph, a, b)
        assert np.array_equal(scores > 0, indicator > 0), column.name
