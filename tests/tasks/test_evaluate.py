import gc
import json
import warnings

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpulink as gl
from gpulink.cli.main import main
from gpulink.evaluation.split import SplitOptions, split_graph
from gpulink.graph.batch import GraphBatch
from tests.conftest import device_named
from tests.evaluation.test_splits import parts_of
from tests.support.graphs import FAMILIES
from tests.support.slow_metrics import slow_metric

HUBS, KARATE = FAMILIES["hubs"], nx.empty_graph(34)
KARATE.add_edges_from(nx.karate_club_graph().edges)
COLUMNS = ["feature", "p1", "p2", "auc", "auc_std", "auc_lower", "auc_upper", "auc_upper_supervised"]
METRICS = ["auc", "precision", "auc_mroc", "average_precision", "hits@3", "mrr"]


def common_neighbors(graph, pairs):
    adjacency = graph.backend.to_host(graph.adjacency.toarray())
    a, b = graph.backend.to_host(pairs).T
    return (adjacency[a] * adjacency[b]).sum(axis=1)


def slow_keys(graph, a, b):
    shared = len(set(graph[a]) & set(graph[b]))
    product = graph.degree[a] * graph.degree[b]
    return {"CN": shared, "PA": product, "CN>PA": (shared, product)}


@pytest.mark.parametrize("negatives", ["uniform", "all", "degree"])
def test_runs_equal_a_slow_loop_over_the_same_splits(device, negatives):
    graph = gl.Graph(HUBS, device=device)
    device.memory_budget = 20_000
    result = gl.evaluate(
        graph, ["CN", "PA", "CN>PA"], negatives=negatives, train_share=0.5, metrics=METRICS, repeats=2, seed=5
    )
    runs = result.runs.set_index(["index", "repeat"])
    split = split_graph(graph.batch, SplitOptions(negatives=negatives), seed=5, repeats=2)
    for repeat, (left, positives, _, unlinked, _) in enumerate(parts_of(split)):
        training = nx.create_empty_copy(HUBS)
        training.add_edges_from(left)
        keys = pd.DataFrame(slow_keys(training, *pair) for pair in positives + unlinked)
        labels = np.arange(len(keys)) < len(positives)
        for index in keys:
            expected = [slow_metric(name, keys[index], labels) for name in METRICS]
            assert runs.loc[(index, repeat), METRICS].tolist() == pytest.approx(expected, abs=1e-12)
        p1, p2 = (keys["CN"][labels] > 0).mean(), (keys["CN"][~labels] > 0).mean()
        row = runs.loc["CN", repeat]
        assert (row.p1, row.p2, row.auc_upper) == pytest.approx((p1, p2, 0.5 + (p1 - p2 + p1 * p2) / 2))
    assert result.table.loc["CN", "auc"] == pytest.approx(runs.loc["CN", "auc"].mean())
    assert result.table.loc["CN", "auc_std"] == pytest.approx(runs.loc["CN", "auc"].std())
    assert result.table.loc["CN>PA", ["feature", "p1", "auc_upper"]].isna().all()


def test_the_default_result():
    result = gl.evaluate("les-miserables")
    table, runs = result.table, result.runs
    assert list(table.columns[:8]) == COLUMNS
    assert table.feature.value_counts(sort=False).tolist() == [11, 5, 3, 2, 1]
    assert (runs.groupby(["feature", "repeat"])[["p1", "p2"]].nunique() == 1).all(axis=None)
    assert runs.auc.between(runs.auc_lower, runs.auc_upper).all() and len(runs) == 22 * 20
    assert (table.negatives_per_positive == 1).all() and result.settings["negatives"] == "uniform"
    assert gl.evaluate("les-miserables", **result.settings).runs.equals(runs)
    assert "device: cpu" in repr(result) and "CH2-L3" in result._repr_html_()


def test_a_seed_gives_the_same_runs_on_any_device_batch_and_row_order(device):
    links = np.array(HUBS.edges)
    indexes = ["AA", "RA", "LP", "HEI"] if device.name == "emulated" else None  # it compiles each kernel
    expected = gl.evaluate(links, indexes, repeats=3, device="cpu").runs
    shuffled = np.random.default_rng(0).permutation(links)[:, ::-1]
    assert gl.evaluate(shuffled, indexes, repeats=3, device=device).runs.equals(expected)
    device.memory_budget = 30_000
    few = gl.evaluate(shuffled, ["RA", "LP"], repeats=2, device=device).runs
    assert few.equals(expected.query("index in ['RA', 'LP'] and repeat < 2").reset_index(drop=True))
    assert not gl.evaluate(links, indexes, repeats=3, seed=1).runs.auc.equals(expected.auc)


@pytest.mark.emulated
def test_launches_do_not_grow_with_repeats_nor_downloads_with_the_graph():
    device, seen = device_named("emulated"), {}
    for n_nodes, repeats in ((20, 2), (20, 6), (90, 2)):
        graph = gl.Graph(nx.barabasi_albert_graph(n_nodes, 3, seed=0), device=device)
        device.launches.clear(), device.downloads.clear()
        gl.evaluate(graph, ["PA", "HEI"], repeats=repeats, bipartite=False)
        seen[n_nodes, repeats] = device.launches.copy(), sum(device.downloads)
    assert seen[20, 2][0] == seen[20, 6][0] and 0 < seen[90, 2][1] == seen[20, 2][1]


@pytest.mark.parametrize(
    ("index", "metrics", "advice"),
    [
        ("RWR", "precision", r"\d+ days.*indexes of limited reach"),
        ("CN", "precision", r"\d+ hours.*fewer repeats"),
        ("PA", "auc,precision", r"\d+ hours.*train_share=0"),
    ],
)
def test_a_job_of_hours_gives_a_notice_before_it_starts(index, metrics, advice):
    star = np.stack([np.zeros(1_500_000, dtype=int), np.arange(1, 1_500_001)], axis=1)
    with warnings.catch_warnings(), pytest.raises(gl.GpulinkNotice, match=f"may take about {advice}"):
        warnings.simplefilter("error")
        gl.evaluate(star, index, metrics=metrics, device="cpu")


def test_threads_change_nothing():
    results = []
    for threads in (1, 3):
        with gl.device.using_threads(threads):
            results.append(gl.evaluate("les-miserables", metrics=METRICS, repeats=3).runs)
    assert results[0].equals(results[1])


def test_top_of_list_metrics_are_against_all_pairs_by_default():
    result = gl.evaluate(KARATE, "RA", metrics="precision@5", repeats=1)
    assert (result.settings["negatives"], result.details["n_negatives"]) == ("all", 483)
    with pytest.raises(gl.InputError, match="beyond the list"):
        gl.evaluate(KARATE, "RA", negatives="uniform", metrics="precision@100")


def test_links_listed_both_ways_do_not_leak():
    def is_linked(graph, pairs):
        return graph.adjacency[pairs[:, 0], pairs[:, 1]]

    links = np.array(KARATE.edges)
    with pytest.warns(gl.GpulinkNotice):
        result = gl.evaluate(np.concatenate([links, links[:, ::-1]]), gl.Index(is_linked))
    assert (result.runs.auc == 0.5).all()


def test_an_index_of_ones_own_is_judged_by_its_feature(device):
    mine = gl.Index(
        lambda g, pairs: common_neighbors(g, pairs) ** 2 - 0.5, name="Mine", feature="common-neighbor"
    )
    plain = gl.Index(common_neighbors, name="Plain")
    table = gl.evaluate(HUBS, ["CN", mine, plain, "Mine>RA", "CN>RA"], repeats=2, device=device).table
    assert table.loc["Mine"].equals(table.loc["CN"]) and table.loc["Mine>RA"].equals(table.loc["CN>RA"])
    assert table.loc["CN>RA", "auc_upper"] == table.loc["CN", "auc_upper"]
    assert table.loc["Plain", "auc"] == table.loc["CN", "auc"] and np.isnan(table.loc["Plain", "auc_upper"])


@pytest.mark.parametrize("negatives", ["uniform", "all"])
@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda g, pairs: common_neighbors(g, pairs) * 100 + pairs[:, 0], "do not share one lowest score"),
        (lambda g, pairs: -common_neighbors(g, pairs), "a pair that holds the feature scores"),
        (lambda g, pairs: common_neighbors(g, pairs) > 1, "a pair that holds the feature scores 0"),
    ],
)
def test_a_false_claim_to_a_feature_is_refused(function, cause, negatives):
    with pytest.raises(gl.InputError, match=cause):
        gl.evaluate(KARATE, gl.Index(function, "Mine", "common-neighbor"), negatives=negatives, repeats=3)


@pytest.mark.parametrize("negatives", ["uniform", "all"])
def test_a_classifier_learns_a_reversed_index_and_stays_within_its_bound(real_device, negatives):
    reverse = gl.Index(lambda g, pairs: -common_neighbors(g, pairs), name="Reverse")
    options = {
        "indexes": ["RA", reverse, "CN>L3"],
        "negatives": negatives,
        "repeats": 5,
        "device": real_device,
    }
    result = gl.evaluate("les-miserables", classifier="batched-forest", **options)
    assert result.table.loc["Reverse", "auc"] < 0.2 and (result.table.auc_supervised > 0.7).all()
    assert (result.table.auc_supervised_best > result.table.auc_supervised).all()
    assert not (result.runs.auc_supervised > result.runs.auc_upper_supervised).any()
    assert result.runs.auc.equals(gl.evaluate("les-miserables", **options).runs.auc)
    real_device.memory_budget = 200_000
    assert gl.evaluate("les-miserables", classifier="batched-forest", **options).runs.equals(result.runs)


def test_a_given_split_matches_the_slow_metrics(device):
    links = sorted(KARATE.edges)
    test, graph = links[::7], KARATE.copy()
    graph.remove_edges_from(test)
    unlinked = sorted(nx.non_edges(KARATE))
    for given, options in (
        (unlinked[::20], {"test_negatives": unlinked[::20]}),
        (unlinked, {"negatives": "all"}),
    ):
        result = gl.evaluate(graph, "CN", test=iter(test), metrics=METRICS, device=device, **options)
        scores = [slow_keys(graph, *pair)["CN"] for pair in test + given]
        expected = [slow_metric(name, scores, np.arange(len(scores)) < len(test)) for name in METRICS]
        assert result.table.loc["CN", METRICS].tolist() == pytest.approx(expected, abs=1e-12)
        assert len(result.runs) == 1


def test_evaluating_given_test_links_leaves_no_graph_behind():
    def count_graphs():
        gc.collect()
        return sum(type(thing) is GraphBatch for thing in gc.get_objects())

    links = sorted(KARATE.edges)
    graph = gl.Graph([link for link in links if link not in links[:3]])
    before = count_graphs()
    for _ in range(3):
        gl.evaluate(graph, "CN", test=links[:3], repeats=2)
    assert count_graphs() == before


@pytest.mark.parametrize("negatives", ["uniform", "degree", "all", "given"])
def test_with_ones_own_split_no_test_pair_is_drawn_or_trained_on(negatives):
    test, graph, calls = sorted(KARATE.edges)[::7], KARATE.copy(), []
    graph.remove_edges_from(test)

    def spy(seen, pairs):
        calls.append((seen.n_links, list(map(tuple, pairs.tolist()))))
        return common_neighbors(seen, pairs)

    options = {"negatives": negatives}
    if negatives == "given":
        options = {"test_negatives": sorted(nx.non_edges(KARATE))[::2]}
    gl.evaluate(graph, gl.Index(spy), test=test, classifier="batched-forest", repeats=1, **options)
    (n_training_links, training), (n_links, tested) = calls
    assert (n_links, n_training_links, len(training)) == (66, 60, 12)
    assert not set(training) & set(tested) and len(set(tested)) == len(tested)
    assert {pair for pair in tested if KARATE.has_edge(*pair)} == set(test)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"test": [(0, 9), (1, 0)]}, r"test link \(0, 1\) is also in the graph"),
        ({"test": [(0, 9)], "test_negatives": [(0, 1)]}, "also a link of the graph"),
        ({"test": [(0, 9)], "test_negatives": [(9, 0)]}, "also a test link"),
        ({"test": [(0, 99)]}, "unknown node 99"),
        ({"test": [(0, 99)], "unknown": "skip"}, "no test link"),
        ({"test_negatives": [(0, 9)]}, "give test too"),
        ({"indexes": "RAA"}, "unknown index"),
        ({"repeats": 0}, "repeats must be"),
        ({"seed": 1.5}, "seed must be"),
        ({"hidden": 0.001}, "too small to split"),
        ({"tune": True}, "needs a classifier"),
        ({"classifier": "batched-forest", "train_share": 0}, "train_share above 0"),
        ({"classifier": "batched-forest", "hidden": 0.02}, "too small to train"),
        ({"classifier": "svm"}, "classifier must be"),
        ({"metrics": []}, "metrics is empty"),
        ({"metric": "mrr"}, "evaluate has no option 'metric': did you mean metrics"),
        ({"hidden": np.float32(0.001)}, "too small to split"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(gl.InputError, match=cause):
        gl.evaluate(KARATE, **options)


def test_keep_connected_records_the_real_share():
    with pytest.warns(gl.GpulinkNotice, match="only 1 of the 4 links"):
        result = gl.evaluate(nx.cycle_graph(21), "PA", keep_connected=True)
    assert result.details["hidden_share"] == 1 / 21


def test_an_undeclared_bipartite_graph_is_pointed_out(recwarn):
    graph = nx.Graph(nx.davis_southern_women_graph().edges)
    declared = gl.evaluate(graph, "L3", negatives="all", train_share=0, bipartite="detect")
    assert not [warning for warning in recwarn if "declared" in str(warning.message)]
    with pytest.warns(gl.GpulinkNotice, match="bipartite but was not declared"):
        flattered = gl.evaluate(graph, "L3", negatives="all", train_share=0)
    with pytest.raises(gl.InputError, match="within one side"):
        gl.evaluate(graph, test=[("E1", "E2")], bipartite="detect")
    assert gl.evaluate(graph, **declared.settings).runs.equals(declared.runs)
    assert declared.details["n_negatives"] == 18 * 14 - 89
    assert flattered.table.auc.item() > declared.table.auc.item() + 0.1


def test_index_names_are_escaped():
    result = gl.evaluate(KARATE, gl.Index(common_neighbors, name="<b>\x1b[2J"), repeats=1)
    assert "\x1b" not in repr(result) and "<b>" not in result._repr_html_()


def test_the_command(capsys, tmp_path):
    assert main(["evaluate", "les-miserables", "--format", "table"]) == 0
    lines = capsys.readouterr().out.splitlines()
    row = gl.evaluate("les-miserables").table.loc["L3"]
    numbers = [f"{value:.3f}" for value in row[COLUMNS[3:5] + COLUMNS[1:3] + COLUMNS[5:]]]
    assert ["path-3", "L3", numbers[0], "±", *numbers[1:]] in map(str.split, lines)
    assert lines[-1].startswith("device: cpu")

    (tmp_path / "test.csv").write_text("source,target\n0,9\n5,7\n")
    words = [
        "evaluate",
        "karate",
        "-i",
        "CN>L3",
        "--metrics",
        "mrr,hits@2",
        "--test",
        str(tmp_path / "test.csv"),
    ]
    assert main([*words, "--format", "json"]) == 0
    (printed,) = json.loads(capsys.readouterr().out)
    assert (
        printed["mrr"]
        == gl.evaluate("karate", "CN>L3", metrics="mrr", test=[(0, 9), (5, 7)]).table.mrr.item()
    )
    assert main(["evaluate", "karate", "--hidden", "20"]) == 2


def test_the_order_of_the_pairs_does_not_leak_their_labels(device):
    def place(graph, pairs):
        return -np.arange(len(pairs))

    def node_order(graph, pairs):
        return -(pairs[:, 0] * 100 + pairs[:, 1])

    auc = gl.evaluate(KARATE, [place, node_order], repeats=3, device=device).table["auc"]
    assert auc["place"] == auc["node_order"] < 1


@pytest.mark.parametrize(
    "rescale", [lambda x: x / x.max(), lambda x: x - x.mean(), lambda x: x.argsort(kind="stable").argsort()]
)
def test_an_index_that_is_scaled_call_by_call_is_refused_where_that_would_matter(device, rescale):
    mine = gl.Index(lambda g, pairs: rescale(common_neighbors(g, pairs) + 1.0))
    options = {"negatives": "all", "repeats": 1, "device": device}
    assert gl.evaluate(KARATE, mine, **options).table["auc"].item() > 0.5  # all pairs in one call
    device.memory_budget = 30_000
    with pytest.raises(gl.InputError, match="return raw scores"):
        gl.evaluate(KARATE, mine, **options)


def test_a_random_index_may_be_called_in_pieces(device):
    generator = np.random.default_rng(0)
    indexes = {
        "seeded": lambda g, pairs: np.random.default_rng(0).random(len(pairs)),
        "fresh": lambda g, pairs: generator.random(len(pairs)),
        "jittered": lambda g, pairs: common_neighbors(g, pairs) + generator.random(len(pairs)) / 2,
    }
    device.memory_budget = 30_000
    own = [gl.Index(function, name) for name, function in indexes.items()]
    auc = gl.evaluate(KARATE, own, negatives="all", repeats=3, device=device).table["auc"]
    assert auc[["seeded", "fresh"]].between(0.3, 0.7).all() and auc["jittered"] > 0.55
