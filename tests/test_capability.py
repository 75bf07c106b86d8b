import json

import networkx as nx
import pandas as pd
import pytest

import gpulink as gl
from gpulink.cli.main import main
from gpulink.tasks import capability as module
from gpulink.tasks.advice import advise, headline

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
    monkeypatch.setattr(module, "ENOUGH_LINKS", 800)
    sampled = gl.capability(graph)
    assert sampled.settings["repeats"] == 1
    assert (sampled.table["p1"] * 800).round(6).map(float.is_integer).all()
    assert sampled.table["p1"].tolist() == pytest.approx(whole["p1"].tolist(), abs=0.05)


def test_the_papers_conclusions(paper_network):
    def row(letter, index, feature):
        return gl.capability(paper_network(letter), index).table.loc[feature]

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
    advice = advise(table, "path")
    assert advice.verdict == verdict
    assert words in advice.words


def test_a_feature_that_cannot_catch_up_with_another_is_dropped():
    weak, strong = (
        measured(0.5, 0.0, X=(0.75, 0.75)),
        measured(0.8, 0.0, Y=(0.9, 0.9)).assign(feature="path-3"),
    )
    assert advise(weak, "path").verdict == "keep"
    advice = advise(pd.concat([weak, strong]), "path")
    assert advice.verdict == "drop"
    assert "Y already reaches 0.900" in advice.words


def test_the_headline_does_not_recommend_chance():
    assert "better than chance" in headline(measured(0.1, 0.0, X=(0.55, 0.55)))
    assert "Y with a classifier" in headline(measured(0.9, 0.9, X=(0.7, 0.7), Y=(0.3, 0.8)))


def test_declared_sides_leave_no_common_neighbours():
    found = gl.capability("davis")
    assert (found.p1_prime, found.p2_prime, found.clustering) == (0, 0, 0)
    assert found.table.loc["common-neighbor", "verdict"] == "drop"


@pytest.mark.parametrize(
    ("graph", "options", "words"),
    [
        ("karate", {"indexes": "RWR"}, "no bounds"),
        ("karate", {"repeats": 0}, "repeats"),
        ("karate", {"hidden": 1}, "hidden"),
        (nx.path_graph(4), {}, "too small"),
        (nx.complete_graph(8), {}, "no negatives"),
    ],
)
def test_bad_input_is_refused(graph, options, words):
    with pytest.raises(gl.InputError, match=words):
        gl.capability(graph, **options)


def test_an_own_index_name_stays_text():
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
