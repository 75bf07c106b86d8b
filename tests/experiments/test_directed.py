"""Evaluation, capability, robustness and studies of directed graphs, against dense matrices."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpulink as gl
from gpulink.cli.main import main
from gpulink.device import get_device
from gpulink.evaluation.metrics import parse_metrics
from gpulink.evaluation.split import SplitOptions, split_graph
from gpulink.experiments import survey
from gpulink.experiments.measure import measure
from gpulink.indexes import FEATURES, default_indexes
from gpulink.indexes.registry import MOTIFS
from gpulink.indexes.scorer import Scorer
from tests.evaluation.test_splits import by_member
from tests.support.arcs import DIGRAPHS, arcs_by_member, directed_batch, non_arcs
from tests.support.slow_metrics import slow_metric

pytestmark = pytest.mark.filterwarnings("ignore::gpulink.GpulinkNotice")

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
    scorer = Scorer(default_indexes(graph))
    assert len(scorer.columns) == 22 + 15 + 10 + 4
    a, b = (ends.astype(np.int32) for ends in np.nonzero(~np.eye(graph.n_nodes, dtype=bool)))
    open_pairs = ~graph.has_arc(a, b)
    a, b = a[open_pairs], b[open_pairs]
    for column, scores in zip(scorer.columns, scorer.score(graph, a, b), strict=True):
        (indicator,) = Scorer(FEATURES[column.feature]).score(graph, a, b)
        assert np.array_equal(scores > 0, indicator > 0), column.name


def planted(motif):
    """Return random directed cycles: of three nodes for "cycle", and of two for "reciprocity"."""
    rng, length = np.random.default_rng(0), {"cycle": 3, "reciprocity": 2}[motif]
    cycles = np.array([rng.choice(120, length, replace=False) for _ in range(300 // length)])
    arcs = np.column_stack([cycles.ravel(), np.roll(cycles, 1, axis=1).ravel()])
    return gl.Graph(arcs, directed=True, device="cpu")


@pytest.mark.parametrize("motif", ["cycle", "reciprocity"])
def test_capability_finds_a_planted_motif(motif):
    found = gl.capability(planted(motif), repeats=3)
    table, other = found.table, "feed-forward"
    assert list(table.index) == list(FEATURES)
    assert table["precision"].idxmax() == motif and table.loc[motif, "verdict"] == "keep"
    assert table.loc[motif, "predicts"] and not table.loc[other, "predicts"]
    useful, useless = found.headline.split("predict this network: ")[1].split("Not clearly")
    assert useful.startswith(f"{motif} (precision") and f"{other} (ceiling" in useless
    assert all(pattern in found.text() for pattern in MOTIFS.values())
    for metric in ("precision", "auc"):
        assert (found.measured[metric] <= found.measured[f"{metric}_upper"] + 1e-12).all()


def test_a_weighted_sample_of_ordered_pairs_estimates_the_precision(monkeypatch):
    graph = planted("cycle")
    exact = gl.capability(graph, repeats=2).measured
    monkeypatch.setattr(survey, "MOST_PAIRS_SCORED", 0)
    monkeypatch.setattr(survey, "DRAWS_IN_ALL", 0)
    monkeypatch.setattr(survey, "LEAST_DRAWS_A_REPEAT", 9_000)
    sampled = gl.capability(graph, repeats=2)
    assert "weighted sample" in sampled.protocol
    assert np.allclose(sampled.measured["precision"], exact["precision"], atol=0.03)


def test_capability_of_a_weighted_graph_has_weighted_indexes_and_no_motifs():
    found = gl.capability(ARCS, weight="w", repeats=2, device="cpu")
    assert found.measured.loc[["WRA", "WL3", "WPA"], "feature"].tolist() == [
        "common-neighbor",
        "path-3",
        "degree",
    ]
    assert found.measured.loc["WRA", "auc_upper"] == found.measured.loc["CN", "auc_upper"]
    assert len(found.table) == 5 and "motif" not in found.table
    with pytest.raises(gl.GpulinkError, match="Bifan needs a graph with direction"):
        gl.capability(ARCS, "Bifan", device="cpu")


def test_an_index_of_your_own_gets_a_motifs_bounds_only_if_it_follows_the_motif():
    def evaluate(feature):
        own = gl.Index(lambda g, pairs: g.adjacency.toarray()[pairs[:, 1], pairs[:, 0]], "Back", feature)
        return gl.evaluate(planted("reciprocity"), [own, "Reciprocal"], repeats=2).table

    table = evaluate("reciprocity")
    assert table.loc["Back"].tolist() == table.loc["Reciprocal"].tolist()
    with pytest.raises(gl.GpulinkError, match="declares the feature cycle"):
        evaluate("cycle")


@pytest.mark.parametrize("task", ["evaluate", "robustness"])
def test_a_study_of_mixed_kinds_gives_each_network_its_own_results(task):
    networks = {
        "arcs": gl.Graph(ARCS, directed=True),
        "plain": gl.Graph(ARCS),
        "weighted": gl.Graph(ARCS, weight="w"),
        "other arcs": planted("reciprocity"),
    }
    study = gl.study(networks, indexes="RA,PA", repeats=2, task=task, device="cpu")
    assert study.networks["links"].tolist() == [graph.n_links for graph in networks.values()]
    for name, graph in networks.items():
        alone = getattr(gl, task)(graph, "RA,PA", repeats=2, name=name).table
        own = study.table[study.table["network"] == name].set_index("index")
        pd.testing.assert_frame_equal(own[alone.columns], alone)
    failures = gl.study(networks, indexes="DRA", repeats=1, task=task, device="cpu").failures
    assert failures["network"].tolist() == ["plain", "weighted"]
    assert failures["error"].str.contains("needs a graph with direction").all()


def test_the_commands_speak_of_motifs_and_arcs(tmp_path, capsys):
    ARCS[["source", "target"]].to_csv(path := tmp_path / "arcs.csv", index=False)
    assert main(["capability", str(path), "--directed", "--repeats", "2", "--format", "table"]) == 0
    assert "Motifs that predict this network" in " ".join(capsys.readouterr().out.split())
    assert main(["robustness", str(path), "--directed", "-i", "Bifan", "--repeats", "1"]) == 0
    assert f"{len(ARCS)} arcs; " in capsys.readouterr().err


def test_given_test_arcs_may_reverse_known_ones():
    known, test = [(0, 1), (1, 2), (2, 3), (3, 4)], [(1, 0), (3, 2)]
    result = gl.evaluate(known, "Reciprocal", test=test, metrics="auc,precision", directed=True)
    assert (result.details["n_positives"], result.details["n_negatives"]) == (2, 14)
    # Four pairs reverse a known arc, and two of them are the test arcs.
    assert result.table.loc["Reciprocal", ["precision", "auc"]].tolist() == pytest.approx([0.5, 13 / 14])
    given = gl.evaluate(known, "Reciprocal", test=test, test_negatives=[(2, 1), (0, 2)], directed=True)
    assert given.table.loc["Reciprocal", "auc"] == 0.75


def test_validation_counts_only_arcs_in_the_right_direction():
    def precision(arcs):
        listed = gl.predict(gl.Graph(arcs, directed=True), "Reciprocal", top=20, validate=True, repeats=3)
        return listed.attrs["validation"]["precision"]

    pairs = np.array(nx.gnm_random_graph(100, 400, seed=0).edges)
    assert precision(pairs) == 0  # No arc has a reverse, though every listed pair is linked the other way.
    assert precision(np.concatenate([pairs, pairs[40:, ::-1]])) > 0.5
