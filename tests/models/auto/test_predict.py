"""`predict` by the stacked model: over all pairs, and over the candidates of a large graph."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpulink as gl
from gpulink.cli.main import main
from gpulink.models import auto_links as auto
from gpulink.models.stacked import boosting, fitting
from gpulink.models.stacked.tiers import solved
from tests.models.auto.graphs import clustered, unlinked


def ranked(graph, pairs, index):
    """Every pair, scored one by one and sorted."""
    scored = gl.score(graph, np.sort(pairs), index, device="cpu").set_axis(
        ["source", "target", "score"], axis=1
    )
    return scored.sort_values(["score", "source", "target"], ascending=[False, True, True], ignore_index=True)


def pairs_in(frame):
    return set(zip(frame.source, frame.target, strict=True))


@pytest.fixture
def as_if_large(monkeypatch):
    monkeypatch.setattr(auto, "MOST_PAIRS_SCORED", 0)
    monkeypatch.setattr(auto, "OVERALL", (100, 100))
    monkeypatch.setattr(auto, "PROPOSED_AT_ONCE", 600)
    monkeypatch.setattr(solved, "MOST_NODES", 70)


def test_the_default_is_the_best_hundred_of_all_pairs(real_device, model):
    links = clustered()
    found = gl.predict(links, device=real_device)
    pd.testing.assert_frame_equal(found, ranked(links, unlinked(links), model)[:100], check_dtype=False)
    assert found.attrs["candidates"] == "all pairs"
    assert found.attrs["model"]["importances"] == model.summary()["importances"]


@pytest.mark.parametrize("asked", [{"top": 10}, {"per_node": 2}, {"per_node": 3, "nodes": [5, 9]}])
def test_candidates_hold_the_best_of_all_pairs(real_device, model, request, asked):
    exact = gl.predict(clustered(), model, **asked)
    request.getfixturevalue("as_if_large")
    found = gl.predict(clustered(), model, device=real_device, **asked)
    assert found.attrs["candidates"] != "all pairs"
    assert found.shape == exact.shape
    assert len(pairs_in(found) & pairs_in(exact)) >= 0.9 * len(exact)
    np.testing.assert_allclose(found.score, gl.score(clustered(), found[["source", "target"]], model).model)


def test_candidates_on_every_device(device, quick, as_if_large):
    links = np.array(nx.karate_club_graph().edges)
    small = gl.fit(links, device="cpu")
    asked = {"top": 5, "targets": range(20, 34), "exclude": gl.predict(links, small, top=3)}
    found = gl.predict(links, small, device=device, **asked)
    pd.testing.assert_frame_equal(found, gl.predict(links, small, device="cpu", **asked))
    assert len(found) == 5 and (found.target >= 20).all()
    assert not {frozenset(pair) for pair in pairs_in(found)} & set(map(frozenset, pairs_in(asked["exclude"])))


def test_min_score_limits_the_list(model, request):
    everything = ranked(clustered(), unlinked(clustered()), model)
    least = everything.score[7:9].mean()
    assert pairs_in(gl.predict(clustered(), model, min_score=least)) == pairs_in(everything[:8])
    request.getfixturevalue("as_if_large")
    with pytest.warns(gl.GpulinkNotice, match="candidates"):
        assert pairs_in(gl.predict(clustered(), model, min_score=least)) == pairs_in(everything[:8])


@pytest.mark.parametrize("large", [False, True])
def test_a_bipartite_graph_gets_cross_pairs_from_its_own_blocks(request, large):
    if large:
        request.getfixturevalue("as_if_large")
    rng = np.random.default_rng(0)
    links = [
        (f"u{u:02}", f"i{i:02}")
        for u in range(48)
        for i in range(32)
        if u % 4 == i % 4 and rng.random() < 0.7
    ]
    found = gl.predict(gl.Graph(links, bipartite=True), per_node=1)
    assert found.source.str.startswith("u").all() and found.target.str.startswith("i").all()
    assert not pairs_in(found) & set(links)
    assert (found.source.str[1:].astype(int) % 4 == found.target.str[1:].astype(int) % 4).mean() > 0.8
    assert found.attrs["model"]["accuracy"]["auto"]["auc"] > 0.9


def test_validation_refits_a_given_model_without_the_hidden_links(model, quick, monkeypatch):
    sizes, fit_model = [], fitting.fit_model
    monkeypatch.setattr(
        fitting, "fit_model", lambda graph, *rest: sizes.append(graph.n_links) or fit_model(graph, *rest)
    )
    found = gl.predict(clustered(), model, top=10, validate=True, repeats=2)
    assert sizes == [len(clustered()) - len(clustered()) // 10] * 2
    assert found.attrs["precision"] > found.attrs["validation"]["chance"]


def test_validation_of_a_model_that_fell_back_measures_its_index(quick):
    with pytest.warns(gl.GpulinkNotice, match="ranks by L3"):
        found = gl.predict(clustered(), gl.fit(nx.path_graph(4)), top=30, validate=True, repeats=2)
    by_index = gl.predict(clustered(), "L3", top=30, validate=True, repeats=2)
    assert found.attrs["validation"] == by_index.attrs["validation"]


def test_the_learner_and_the_seed_can_be_chosen(quick):
    found = gl.predict(clustered(), classifier="random-forest", seed=3, device="cpu")
    report = found.attrs["model"]
    assert (report["classifier"], report["library"], report["seed"]) == ("random-forest", "scikit-learn", 3)
    with pytest.raises(gl.InputError, match="auto's learner"):
        gl.predict(clustered(), "RA", classifier="random-forest")


def test_a_tiny_graph_gets_the_list_of_an_index(device):
    with pytest.warns(gl.GpulinkNotice, match="ranks by RA"):
        found = gl.predict(nx.bull_graph(), device=device)
    pd.testing.assert_frame_equal(found, gl.predict(nx.bull_graph(), "RA"))
    assert found.attrs["model"]["fallback"] == "RA"


def test_a_saved_model_on_the_command_line(model, tmp_path, capsys):
    path = str(tmp_path / "model.json")
    model.save(path)
    assert main(["predict", "les-miserables", "--model", path, "-o", str(tmp_path / "links.csv")]) == 0
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "links.csv"), gl.predict("les-miserables", model))
    notes = capsys.readouterr().err
    assert f"AUC {model.accuracy.auc['auto']:.3f}" in notes and model.importances.index[0] in notes
    assert "if 5% of the true links are missing uniformly at random" in notes
    assert main(["predict", "les-miserables", "--model", path, "-o", path]) == 2
    assert main(["predict", "les-miserables", "--model", path, "--index", "RA"]) == 2
    assert gl.Model.load(path).summary() == model.summary()


def with_isolated_nodes(n_isolated):
    """The nodes from `first` on have no link."""
    graph = nx.Graph(clustered().tolist())
    first = max(graph) + 1
    graph.add_nodes_from(range(first, first + n_isolated))
    return graph, first


@pytest.mark.parametrize("asked", [{"top": 10**6}, {"per_node": 10**3}, {"min_score": 0}])
@pytest.mark.parametrize("index", ["auto", "auto>RA", "CN>auto", "fitted"])
def test_a_node_with_no_link_is_not_listed(real_device, model, quick, index, asked):
    graph, first = with_isolated_nodes(3)
    found = gl.predict(graph, model if index == "fitted" else index, device=real_device, **asked)
    assert max(found.source.max(), found.target.max()) < first
    assert len(found) == len(unlinked(clustered())) * (2 if "per_node" in asked else 1)


def test_a_node_with_no_link_is_listed_when_it_is_named(model):
    graph, first = with_isolated_nodes(3)
    as_source = gl.predict(graph, model, nodes=[first], top=10**6)
    assert pairs_in(as_source) == {(first, node) for node in range(first)}
    as_target = gl.predict(graph, model, targets=[first], per_node=1)
    assert pairs_in(as_target) == {(node, first) for node in range(first)}
    assert pairs_in(gl.predict(graph, model, nodes=[first], targets=[first + 1])) == {(first, first + 1)}


def test_nodes_with_no_link_do_not_change_a_large_graphs_list(model, as_if_large):
    found = gl.predict(with_isolated_nodes(3)[0], model, per_node=2)
    assert pairs_in(found) == pairs_in(gl.predict(clustered(), model, per_node=2))


def test_nodes_with_no_link_do_not_flatter_the_accuracy(monkeypatch):
    monkeypatch.setattr(boosting, "ROUNDS", (4, 4))
    plain, padded = (
        gl.predict(with_isolated_nodes(n)[0], top=10, validate=True, repeats=1).attrs for n in (0, 160)
    )
    assert padded["validation"]["chance"] == pytest.approx(plain["validation"]["chance"])
    for index in ("RA", "PA"):
        auc = plain["model"]["accuracy"][index]["auc"]
        assert padded["model"]["accuracy"][index]["auc"] == pytest.approx(auc, abs=0.02)


def test_a_clique_with_isolated_nodes_has_nothing_to_list(quick):
    graph = nx.complete_graph(10)
    graph.add_nodes_from(range(10, 14))
    found = gl.predict(graph, validate=True, repeats=1)
    assert found.empty and found.attrs["precision"] is None
