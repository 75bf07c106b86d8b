"""The stacked model as its users meet it."""

import gc
import json
import multiprocessing
import pickle
import warnings
import weakref
from itertools import combinations
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpulink as gl
from gpulink.cli.main import main
from gpulink.device import using_threads
from gpulink.models.stacked import fitting
from gpulink.models.stacked.tiers import solved
from tests.models.auto.graphs import clustered, links_of, unlinked


def auto_scores(graph, pairs, index="auto", **options):
    return gl.score(graph, pairs, index, **options).iloc[:, 2].to_numpy()


@pytest.mark.parametrize("index", ["auto", "auto(classifier=random-forest)"])
def test_it_beats_each_index_where_no_one_rule_fits(real_device, index):
    lattice = nx.grid_2d_graph(9, 9)
    mixed = nx.disjoint_union(lattice, nx.connected_caveman_graph(10, 5))
    options = {"metrics": "average_precision", "hidden": 0.1, "train_share": 0, "repeats": 2}
    table = gl.evaluate(mixed, [index, "RA", "L3", "LP", "PA"], device=real_device, **options).table
    assert table.average_precision.iloc[0] > table.average_precision.iloc[1:].max() + 0.05


def test_evaluate_fits_each_training_graph_and_never_sees_its_test_links(monkeypatch, quick):
    links, fitted_to, scored_on = clustered(), [], []
    fit_model = fitting.fit_model

    def spy(graph, *options):
        fitted_to.append(set(zip(*map(np.ndarray.tolist, graph.links()), strict=True)))
        return fit_model(graph, *options)

    def witness(graph, pairs):
        scored_on.append(
            (set(map(tuple, graph.links().to_numpy().tolist())), set(map(tuple, pairs.tolist())))
        )
        return np.zeros(len(pairs))

    monkeypatch.setattr(fitting, "fit_model", spy)
    gl.evaluate(links, ["auto", witness], repeats=3, device="cpu")
    every_link = set(map(tuple, np.sort(links).tolist()))
    assert len(fitted_to) == len(set(map(frozenset, fitted_to))) == 3
    assert {frozenset(seen) for seen, _ in scored_on} == set(map(frozenset, fitted_to))
    assert any(pairs & every_link for _, pairs in scored_on)
    assert all(not pairs & seen and len(seen) == len(links) - len(links) // 5 for seen, pairs in scored_on)


def test_a_random_graph_gives_it_nothing_to_find():
    """Any leak of the hidden links, into the fit or into its report, would show as skill here."""
    graph = nx.gnm_random_graph(100, 700, seed=1)
    assert gl.evaluate(graph, "auto", train_share=0, repeats=2).table.auc["auto"] == pytest.approx(
        0.5, abs=0.05
    )
    assert gl.fit(graph).accuracy.auc["auto"] == pytest.approx(0.5, abs=0.05)


def test_reported_accuracy_is_what_hiding_links_measures():
    links = clustered(n=200)
    reported = gl.fit(links).accuracy
    for indexes, repeats, noise in ((["RA", "L3"], 50, 0.025), (["auto"], 2, 0.05)):
        measured = gl.evaluate(links, indexes, 0.2, 0, metrics=["auc", "precision"], repeats=repeats).table
        for metric in ("auc", "precision"):
            np.testing.assert_allclose(reported[metric][indexes], measured[metric], atol=noise)


def without_a_twentieth(links, seed):
    return np.random.default_rng(seed).permutation(links)[len(links) // 20 :]


def expected_and_true_hits(graph, seen, **options):
    found = gl.predict(seen, **options)
    return found.score.sum(), sum(map(graph.has_edge, found.source, found.target))


def test_the_chances_add_up_to_the_links_that_are_missing():
    links = clustered(n=200)
    seen = without_a_twentieth(links, 0)
    scores = auto_scores(seen, unlinked(seen), "auto")
    assert 0 < scores.min() < scores.max() < 1
    assert scores.sum() == pytest.approx(len(links) - len(seen), rel=0.1)


@pytest.mark.parametrize("classifier", ["gradient-boosting", "random-forest"])
def test_links_that_are_nearly_certain_get_high_chances_and_no_ties(classifier):
    """Cliques lack only their missing links, which the training examples count as unlinked pairs."""
    graph = nx.Graph([pair for size in range(6, 20) for pair in combinations(range(20 * size, 21 * size), 2)])
    seen = without_a_twentieth(links_of(graph), 0)
    found = gl.predict(seen, classifier=classifier, top=graph.number_of_edges() - len(seen))
    assert all(map(graph.has_edge, found.source, found.target))
    assert found.score.mean() > 0.85 and found.score.max() < 1 - 1e-9


def test_the_top_chances_add_up_to_the_hits():
    graph = nx.random_geometric_graph(600, 0.08, seed=1)
    runs = [expected_and_true_hits(graph, without_a_twentieth(links_of(graph), s), top=150) for s in (0, 1)]
    expected, hits = np.sum(runs, axis=0)
    assert expected == pytest.approx(hits, rel=0.15)


@pytest.mark.parametrize("name", ["huri", "facebook"])
def test_the_top_chances_add_up_to_the_hits_on_real_networks(shared, name):
    ends = gl.read(shared / "large" / f"{name}.txt.gz", device="cpu").batch.links()
    links = np.column_stack(ends)
    expected, hits = expected_and_true_hits(nx.Graph(links.tolist()), without_a_twentieth(links, 0), top=1000)
    assert expected == pytest.approx(hits, rel=0.25)


def test_calibration_keeps_the_order_of_the_pairs(model, tmp_path):
    model.save(tmp_path / "model.json")
    record = json.loads((tmp_path / "model.json").read_text())
    (tmp_path / "plain.json").write_text(json.dumps(record | {"knots": [0], "shifts": [0]}))
    plain, calibrated = (
        gl.predict(clustered(), one, top=10**6) for one in (gl.Model.load(tmp_path / "plain.json"), model)
    )
    pd.testing.assert_frame_equal(plain[["source", "target"]], calibrated[["source", "target"]])
    assert not np.allclose(plain.score, calibrated.score)


@pytest.mark.parametrize("full_size", [False, True])
def test_a_model_of_format_1_gives_what_it_gave(request, full_size, tmp_path):
    folder = Path(__file__).parents[2] / "released"
    if full_size:
        folder = request.getfixturevalue("shared").parent / "released" / "72a91d7"
    gave = pd.read_csv(folder / "model-karate-top20.csv")
    gl.Model.load(folder / "model.json").save(tmp_path / "again.json")
    for path in (folder / "model.json", tmp_path / "again.json"):
        found = gl.predict("karate", gl.Model.load(path), top=20)
        pd.testing.assert_frame_equal(found, gave, check_dtype=False, rtol=1e-12, atol=0)


def test_the_report_has_accuracy_and_importances(model):
    assert model.importances.sum() == pytest.approx(1, abs=1e-4)
    assert model.importances.is_monotonic_decreasing
    assert json.loads(json.dumps(model.summary()))["accuracy"]["auto"] == model.accuracy.loc["auto"].to_dict()
    assert f"AUC {model.accuracy.auc['auto']:.3f}" in repr(model)


@pytest.mark.parametrize("index", ["auto", "auto(classifier=random-forest)"])
def test_one_seed_gives_one_result_whatever_the_threads_or_row_order(quick, index):
    links, pairs = clustered(), unlinked(clustered())
    with using_threads(1):
        first = auto_scores(links, pairs, index)
    with using_threads(2):
        shuffled = np.random.default_rng(0).permutation(links)[:, ::-1]
        np.testing.assert_array_equal(auto_scores(shuffled, pairs[:, ::-1], index), first)


def test_another_seed_gives_another_model(quick):
    links, pairs = clustered(), unlinked(clustered())
    assert not np.array_equal(auto_scores(links, pairs, "auto(seed=1)"), auto_scores(links, pairs))
    np.testing.assert_array_equal(
        auto_scores(links, pairs, "auto(seed=1)"), auto_scores(links, pairs, gl.fit(links, seed=1))
    )


def test_every_device_fits_the_same_model(device, quick):
    links = links_of(nx.karate_club_graph())
    pairs = unlinked(links)[::9]
    here, on_cpu = (gl.Graph(links, device=where) for where in (device, "cpu"))
    np.testing.assert_allclose(auto_scores(here, pairs), auto_scores(on_cpu, pairs), rtol=1e-12)


def test_every_real_device_gives_the_same_report(real_device, model):
    ours = gl.fit(clustered(), device=real_device)
    np.testing.assert_allclose(ours.accuracy, model.accuracy, atol=1e-6)
    assert ours.importances.to_dict() == model.importances.to_dict()


def test_a_tiny_memory_budget_changes_nothing(real_device, model):
    links, pairs = clustered(), unlinked(clustered())[::7]
    whole = auto_scores(links, pairs, model, device=real_device)
    real_device.memory_budget = 40_000
    np.testing.assert_allclose(auto_scores(links, pairs, model, device=real_device), whole, rtol=1e-12)


def test_a_model_serves_a_later_graph(model):
    later = clustered(seed=1, n=200)
    table = gl.evaluate(later, [model, "RA"], negatives="all").table
    assert table.auc["model"] > table.auc["RA"]


def test_a_graph_does_not_keep_the_models_that_scored_it(model, tmp_path):
    model.save(tmp_path / "model.json")
    graph, loaded = gl.Graph(clustered(), device="cpu"), gl.Model.load(tmp_path / "model.json")
    gl.score(graph, [(0, 1)], loaded)
    stack = weakref.ref(loaded._stack)
    del loaded
    gc.collect()
    assert stack() is None


def test_a_model_says_when_it_has_seen_the_hidden_links(model):
    with pytest.warns(gl.GpulinkNotice, match="flattered"):
        gl.evaluate(clustered(), model, repeats=1)


@pytest.mark.parametrize("classifier", ["gradient-boosting", "random-forest"])
def test_saving_and_pickling_keep_every_score(quick, tmp_path, classifier):
    fitted, pairs = gl.fit(clustered(), classifier=classifier), unlinked(clustered(1))
    fitted.save(tmp_path / "model.json")
    for copy in (gl.Model.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(fitted))):
        assert copy.summary() == fitted.summary()
        np.testing.assert_array_equal(*(auto_scores(clustered(1), pairs, one) for one in (copy, fitted)))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda record: record.update(version=3), "format version 3"),
        (lambda record: record.pop("shifts"), "damaged"),
        (lambda record: record["knots"].reverse(), "damaged"),
        (lambda record: record["shifts"].__setitem__(0, 1e3), "damaged"),
        (lambda record: record["facts"].update(missing="few"), "damaged"),
        (lambda record: record.update(format="other"), "not a gpulink model"),
        (lambda record: record.pop("gains"), "damaged"),
        (lambda record: record["features"].append("luck"), "damaged"),
        (lambda record: record["weights"].pop(), "damaged"),
        (lambda record: record.update(intercept=float("nan")), "damaged"),
        (lambda record: record["trees"][3]["left"].__setitem__(0, 10**6), "damaged"),
        (lambda record: record["trees"][3]["right"].__setitem__(1, 0), "damaged"),
        (lambda record: record["trees"][3]["input"].__setitem__(0, -1), "damaged"),
        (lambda record: record["facts"].pop("accuracy"), "damaged"),
    ],
)
def test_a_damaged_file_is_refused(model, tmp_path, damage, message):
    path = tmp_path / "model.json"
    model.save(path)
    record = json.loads(path.read_text())
    damage(record)
    path.write_text(json.dumps(record))
    with pytest.raises(gl.InputError, match=message):
        gl.Model.load(path)


def test_a_missing_or_foreign_file_is_refused(tmp_path):
    with pytest.raises(gl.InputError, match="No such file"):
        gl.Model.load(tmp_path / "model.json")
    (tmp_path / "model.json").write_bytes(pickle.dumps({}))
    with pytest.raises(gl.InputError, match="not a gpulink model"):
        gl.Model.load(tmp_path / "model.json")


def test_a_model_refuses_a_graph_that_it_cannot_serve(model, monkeypatch):
    with pytest.raises(gl.InputError, match="bipartite"):
        gl.score(gl.Graph(clustered(), bipartite=True), [(0, 3)], model)
    monkeypatch.setattr(solved, "MOST_NODES", 10)
    with pytest.raises(gl.LimitError, match="fit a model to this graph"):
        gl.score(clustered(), [(0, 1)], model)


@pytest.mark.parametrize(
    ("graph", "index"),
    [
        (nx.bull_graph(), "RA"),
        (nx.cycle_graph(8), "L3"),
        (nx.star_graph(5), "RA"),
        (nx.complete_graph(9), "RA"),
    ],
)
def test_too_small_a_graph_falls_back_and_says_so(device, tmp_path, graph, index):
    g, pairs = gl.Graph(graph, device=device), [(0, 3), (1, 3), (1, 4)]
    with pytest.warns(gl.GpulinkNotice, match=f"ranks by {index}"):
        np.testing.assert_array_equal(auto_scores(g, pairs), auto_scores(g, pairs, index))
        gl.fit(g).save(tmp_path / "model.json")
    assert gl.Model.load(tmp_path / "model.json").fallback == index


def test_a_full_graph_is_not_told_that_it_lacks_links():
    with pytest.warns(gl.GpulinkNotice):
        assert "unlinked pairs" in repr(gl.fit(nx.complete_graph(12)))


@pytest.mark.parametrize(
    "graph",
    [
        nx.star_graph(20),
        nx.path_graph(21),
        nx.complete_bipartite_graph(5, 5),
        nx.complement(nx.cycle_graph(10)),
        nx.Graph([(2 * i, 2 * i + 1) for i in range(20)]),
    ],
)
def test_the_smallest_graphs_that_it_learns_from(graph):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        scores = auto_scores(graph, list(nx.non_edges(graph)) + list(graph.edges))
    assert ((scores >= 0) & (scores <= 1)).all()


@pytest.mark.parametrize("call", ["auto(classifier=svm)", "auto(seed=-1)", "auto(folds=3)"])
def test_bad_options_are_refused(call):
    with pytest.raises(gl.InputError, match=r"classifier|seed"):
        gl.score(clustered(), [(0, 1)], call)


def _fit_and_exit():
    assert gl.fit(clustered(1), device="cpu").fallback is None


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_process_can_fit_after_its_parent(model, quick):
    child = multiprocessing.get_context("fork").Process(target=_fit_and_exit, daemon=True)
    child.start()
    child.join(30)
    assert child.exitcode == 0


def test_fit_on_the_command_line(quick, tmp_path, capsys):
    path = tmp_path / "model.json"
    assert main(["fit", "les-miserables", "-o", str(path)]) == 0
    saved, report = gl.Model.load(path), capsys.readouterr().out
    assert f"{saved.accuracy.auc['auto']:.3f}" in report and saved.importances.index[0] in report
    assert main(["fit", "les-miserables", "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out) == saved.summary()
    assert main(["score", "karate", "--pair", "0", "9", "--model", str(path), "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)[0]["model"] == auto_scores("karate", [(0, 9)], saved)[0]
