import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpulink as gl
from gpulink.cli.main import main
from gpulink.experiments import assessment, survey
from gpulink.experiments.advice import PrecisionAdviser
from gpulink.experiments.auc_advice import AucAdviser
from gpulink.text import percent

pytestmark = pytest.mark.filterwarnings("ignore:the graph is bipartite")


@pytest.fixture(scope="module")
def paper_network(shared):
    links = pd.read_parquet(shared / "corpus" / "corpus.parquet")
    ids = pd.read_csv(shared / "corpus" / "networks.tsv", sep="\t").set_index("paper_label")["id"]
    return lambda letter: links.loc[links["network"] == ids[letter], ["source", "target"]]


def test_shares_and_bounds_are_those_of_evaluate(real_device):
    graph = gl.Graph(nx.gnm_random_graph(22, 34, seed=1), device=real_device)
    found = gl.capability(graph, repeats=2, seed=3)
    expected = gl.evaluate(graph.to("cpu"), ["RA", "SPL", "CH3-L3", "HOI", "PA"], repeats=2, seed=3)
    columns = ["p1", "p2", "auc_lower", "auc_upper", "auc_upper_supervised"]
    pd.testing.assert_frame_equal(found.table[columns], expected.table.set_index("feature")[columns])
    lifts = (
        expected.runs.assign(lift=lambda runs: (1 - runs["p1"]) * runs["p2"])
        .groupby("feature")["lift"]
        .mean()
    )
    assert found.table["lift"].to_dict() == pytest.approx(lifts.to_dict())


def test_settings_give_the_result_again_whatever_the_budget(real_device):
    graph = gl.read("les-miserables", device=real_device)
    found = gl.capability(graph, "Jaccard", repeats=3, seed=5)
    real_device.memory_budget = 300_000
    pd.testing.assert_frame_equal(gl.capability(graph, **found.settings).table, found.table)
    assert found.table.loc["common-neighbor", "index"] == "Jaccard"


def test_a_large_graph_is_sampled(monkeypatch):
    graph = gl.Graph(nx.powerlaw_cluster_graph(4000, 5, 0.6, seed=0))
    whole = gl.capability(graph, repeats=2).table
    monkeypatch.setattr(assessment, "ENOUGH_LINKS", 800)
    monkeypatch.setattr(survey, "ENOUGH_LINKS", 800)
    sampled = gl.capability(graph)
    assert sampled.settings["repeats"] == 1
    assert (sampled.table["p1"] * 800).round(6).map(float.is_integer).all()
    assert sampled.table["p1"].tolist() == pytest.approx(whole["p1"].tolist(), abs=0.05)
    assert sampled.table["precision"].tolist() == pytest.approx(whole["precision"].tolist(), abs=0.04)


@pytest.mark.parametrize("metric", ["precision", "precision@10"])
def test_precision_and_its_ceiling_are_those_of_evaluate_among_all_pairs(metric):
    found = gl.capability("les-miserables", repeats=3, metric=metric)
    expected = gl.evaluate("les-miserables", metrics=metric, train_share=0, repeats=3).table
    columns = [metric, f"{metric}_std", f"{metric}_upper"]
    pd.testing.assert_frame_equal(found.measured[columns], expected[columns])
    assert found.table["index"].to_dict() == expected.groupby("feature")[metric].idxmax().to_dict()


@pytest.mark.parametrize("two_sides", [False, True])
def test_a_weighted_sample_gives_the_precision_among_all_pairs(real_device, monkeypatch, two_sides):
    links = np.array(nx.powerlaw_cluster_graph(1500, 4, 0.5, seed=1).edges)
    graph = gl.Graph(links, bipartite=two_sides, device=real_device)
    real_device.memory_budget = 20 << 20  # The sample then comes in several pieces.
    sampled = gl.capability(graph, repeats=2)
    monkeypatch.setattr(survey, "MOST_PAIRS_SCORED", 10**9)
    exact = gl.capability(graph, repeats=2)
    assert "sample" in sampled.protocol and "sample" not in exact.protocol
    assert exact.measured["precision"].max() > 0.02
    for column in ("precision", "precision_upper"):
        assert sampled.measured[column].tolist() == pytest.approx(exact.measured[column].tolist(), abs=0.005)


def test_the_advice_names_the_best_of_all_indexes():
    for metric in ("precision", "auc"):
        found = gl.capability("les-miserables", metric=metric)
        assert found.headline.startswith("Start with the common-neighbor feature") and "RA" in found.headline
        assert found.table.loc["heterogeneity", "verdict"] == "drop"


def test_a_random_graph_gets_no_recommendation():
    found = gl.capability(nx.gnm_random_graph(150, 600, seed=0))
    assert found.headline.startswith("No single feature")
    assert set(found.table["verdict"]) == {"drop"}


@pytest.mark.filterwarnings("ignore::gpulink.GpulinkNotice")
def test_the_advice_on_a_screen_agrees_with_the_later_screen(shared):
    """The later screen found 24% of L3's top 500, 7% of CN's, 3% of PA's and almost none of HEI's."""
    found = gl.capability(shared / "screens" / "huri-screens.csv.gz", where="first == 1", repeats=4)
    assert found.headline.startswith("Start with the path-3 feature")
    verdicts = found.table.loc[["path-3", "common-neighbor", "heterogeneity"], "verdict"]
    assert verdicts.tolist() == ["keep", "second choice", "drop"]


@pytest.mark.parametrize(
    ("own", "ceiling", "verdict", "words"),
    [
        ([0.48, 0.3], 0.9, "keep", "Keep X: it reaches a precision of 48%"),
        ([0.2, 0.48], 0.9, "try another index", "X only 20%"),
        ([0.3, 0.2], 0.9, "second choice", "Best reaches 50%"),
        ([0.3, 0.2], 0.4, "drop", "can pass 40%"),
        ([0.05, 0.02], 0.9, "drop", "precision of 5%"),
    ],
)
def test_advice_by_precision_compares_with_the_best_index(own, ceiling, verdict, words):
    columns = {"feature": ["path", "path", "degree"], "precision": [*own, 0.5], "precision_upper": ceiling}
    advice = PrecisionAdviser(pd.DataFrame(columns, ["X", "Y", "Best"]), "precision", 0.01, 1000).advise(
        "path"
    )
    assert advice.verdict == verdict
    assert words in advice.words


def test_percentages_keep_two_digits():
    assert [percent(share) for share in (0, 3.14e-6, 0.0999, 0.5, 1)] == [
        "0%",
        "0.00031%",
        "10%",
        "50%",
        "100%",
    ]


def test_the_papers_conclusions(paper_network):
    def row(letter, index, feature):
        return gl.capability(paper_network(letter), index, metric="auc").table.loc[feature]

    a, b = (row(letter, "LHN-I", "common-neighbor") for letter in "AB")
    assert (a["auc"], b["auc"]) == pytest.approx((0.5, 0.5), abs=0.02)
    assert (a["auc_upper"], b["auc_upper"]) == pytest.approx((0.497, 0.974), abs=0.01)
    assert (a["verdict"], b["verdict"]) == ("drop", "try another index")
    assert [row(letter, "SPL", "path")["verdict"] for letter in "EF"] == ["drop", "try another index"]
    assert row("F", None, "heterogeneity")["verdict"] == "drop"  # its bound of 0.96 must not mislead


def measured(p1, p2, **aucs):
    upper = 0.5 + (p1 - p2 + p1 * p2) / 2
    shared = {
        "feature": "path",
        "p1": p1,
        "p2": p2,
        "auc_upper": upper,
        "auc_upper_supervised": upper + (1 - p1) * p2,
    }
    return pd.DataFrame.from_dict(aucs, "index", columns=["auc", "auc_supervised"]).assign(**shared)


@pytest.mark.parametrize(
    ("table", "verdict", "words"),
    [
        (measured(0.1, 0.0, X=(0.55, 0.55)), "drop", "0.550"),
        (measured(0.0, 0.5, X=(0.25, 0.74)), "use a classifier", "by 0.500"),
        (measured(0.8, 0.5, X=(0.75, 0.75)), "try another index", "up to 0.100"),
        (measured(0.8, 0.1, X=(0.885, 0.88)), "keep", "pass 0.890"),
        (measured(0.9, 0.9, X=(0.5, 0.52), Y=(0.49, 0.5)), "drop", "says little"),
        (measured(0.9, 0.9, X=(0.5, 0.5), Y=(0.8, 0.8)), "try another index", "0.300 more than X"),
        (measured(0.9, 0.9, X=(0.3, 0.7), Y=(0.6, 0.6)), "use a classifier", "gain of 0.100"),
        (measured(0.9, 0.9, X=(0.8, 0.7), Y=(0.81, 0.8)), "keep", "X reaches an AUC of 0.800"),
    ],
)
def test_advice_says_what_to_do_and_what_it_can_gain(table, verdict, words):
    advice = AucAdviser(table).advise("path")
    assert advice.verdict == verdict
    assert words in advice.words


def test_a_feature_that_cannot_catch_up_with_another_is_dropped():
    weak, strong = (
        measured(0.5, 0.0, X=(0.75, 0.75)),
        measured(0.8, 0.0, Y=(0.9, 0.9)).assign(feature="path-3"),
    )
    assert AucAdviser(weak).advise("path").verdict == "keep"
    advice = AucAdviser(pd.concat([weak, strong])).advise("path")
    assert advice.verdict == "drop"
    assert "Y already reaches 0.900" in advice.words


def test_the_headline_does_not_recommend_chance():
    assert "better than chance" in AucAdviser(measured(0.1, 0.0, X=(0.55, 0.55))).headline()
    assert "Y with a classifier" in AucAdviser(measured(0.9, 0.9, X=(0.7, 0.7), Y=(0.3, 0.8))).headline()


def test_declared_sides_leave_no_common_neighbours():
    found = gl.capability("davis")
    assert (found.p1_prime, found.p2_prime, found.clustering) == (0, 0, 0)
    assert found.table.loc["common-neighbor", "verdict"] == "drop"


@pytest.mark.parametrize(
    ("graph", "options", "words"),
    [
        ("karate", {"indexes": "RWR"}, "no bounds"),
        ("karate", {"metric": "mrr"}, "precision@K or auc"),
        ("karate", {"repeats": 0}, "repeats"),
        ("karate", {"hidden": 1}, "hidden"),
        (nx.path_graph(4), {}, "too small"),
        (nx.complete_graph(8), {}, "no negatives"),
    ],
)
def test_bad_input_is_refused(graph, options, words):
    with pytest.raises(gl.InputError, match=words):
        gl.capability(graph, **options)


def test_the_name_of_a_users_index_is_escaped():
    def shared_neighbours(graph, pairs):
        return (graph.adjacency @ graph.adjacency).toarray()[pairs[:, 0], pairs[:, 1]]

    found = gl.capability("karate", gl.Index(shared_neighbours, "<b>\x1b", "common-neighbor"), repeats=2)
    assert "&lt;b&gt;" in found._repr_html_()
    assert "<b>\\x1b" in repr(found)


def test_the_command_gives_the_librarys_answer(capsys):
    expected = gl.capability("karate", repeats=3)
    assert main(["capability", "karate", "--repeats", "3", "--format", "json"]) == 0
    record = json.loads(capsys.readouterr().out)
    assert record["advice"] == expected.advice
    assert record["clustering"] == pytest.approx(nx.average_clustering(nx.karate_club_graph()))
    assert [row["p1"] for row in record["features"]] == expected.table["p1"].tolist()


def test_the_settings_give_the_result_again():
    graph = nx.Graph(nx.davis_southern_women_graph().edges)
    found = gl.capability(graph, repeats=2, bipartite="detect")
    pd.testing.assert_frame_equal(gl.capability(graph, **found.settings).table, found.table)
