"""`per_node=True`, against a ranking of every pair of every source."""

import networkx as nx
import numpy as np
import pytest

import gpulink as gl
from gpulink.cli.main import main
from gpulink.experiments import per_node
from gpulink.models import auto_links
from tests.support.plain_metrics import over_ties

pytestmark = pytest.mark.filterwarnings("ignore::gpulink.GpulinkNotice")

TOP = ["recall@3", "ndcg@2", "precision@3", "hits@2"]
LINKS = np.array(nx.powerlaw_cluster_graph(45, 2, 0.5, seed=1).edges)
LINKS[::3] = LINKS[::3, ::-1]
IS_TEST = np.arange(len(LINKS)) % 5 == 2


@pytest.fixture
def searched(monkeypatch):
    monkeypatch.setattr(per_node, "LEAST_PAIRS_SEARCHED", 0)
    monkeypatch.setattr(per_node, "FIRST_DEPTH", 2)
    monkeypatch.setattr(per_node, "DEEPENING", 4)


def split(**kind):
    graph = gl.Graph(LINKS[~IS_TEST], device="cpu", **kind)
    return graph, gl.score(graph, LINKS[IS_TEST], "PA", unknown="skip").to_numpy(int)[:, :2]


def brute_force(graph, test, index, names):
    one_way = graph.directed or graph.bipartite
    known, test = (
        {*map(tuple, links), *map(tuple, links[:0] if one_way else links[:, ::-1])}
        for links in (graph.links().to_numpy(), test)
    )
    targets, sources = graph.nodes[graph.sides[0] if graph.bipartite else 0 :], sorted({a for a, _ in test})
    pairs = [(a, b) for a in sources for b in targets if (a, b) not in known and (a != b or graph.bipartite)]
    scores = gl.score(graph, pairs, index).iloc[:, 2].to_numpy().round(9)
    source, labels = np.array(pairs)[:, 0], np.array([pair in test for pair in pairs])
    return [np.mean([over_ties(m, scores[source == a], labels[source == a]) for a in sources]) for m in names]


def check(device, kind, indexes, names):
    graph, test = split(**kind)
    table = gl.evaluate(graph.to(device), indexes, test=test, metrics=names, per_node=True).table
    for index in table.index:
        expected = brute_force(graph, test, index, names)
        np.testing.assert_allclose(
            table.loc[index, names].to_numpy(float), expected, atol=1e-9, err_msg=index
        )


@pytest.mark.parametrize(
    ("kind", "indexes"),
    [
        ({}, "CN,Jaccard,L3,PA,HOI,HEI,LP,CN>PA,RWR,EASE,LNBCN,Random"),
        ({"directed": True}, "DRA,RA,DPA,Reciprocal"),
        ({"bipartite": True}, "L3,CN,PA,Katz"),
    ],
)
@pytest.mark.parametrize("names", [TOP, ["auc", "mrr", "ndcg", "recall@1"]])
def test_searched_lists_are_exact_under_ties(searched, kind, indexes, names):
    check("cpu", kind, indexes, names)


def test_on_each_device_in_small_pieces(device, searched):
    device.memory_budget = 50_000
    check(device, {}, "CN", TOP)


def test_small_graphs_have_every_pair_scored(device):
    check(device, {"directed": True}, "DCN", [*TOP, "mcc"])


def test_the_search_changes_no_result_of_any_task(monkeypatch):
    events = {"source": LINKS[:, 0], "target": LINKS[:, 1], "day": np.arange(len(LINKS)) % 11}
    options = {"indexes": "RA,PA", "metrics": "recall@3", "per_node": True, "repeats": 2}
    supervised = {"classifier": "batched-forest", **options}

    def results():
        runs = gl.evaluate(LINKS, **supervised).runs
        assert runs["recall@3_supervised"].between(0.01, 1).all()
        return [
            runs["recall@3"],
            gl.evaluate(events, time="day", **supervised).runs["recall@3"],
            gl.robustness(LINKS, levels=0.2, **options).table.select_dtypes("number"),
            gl.study({"a": LINKS, "b": LINKS[5:]}, **options).table["recall@3"],
        ]

    every_pair = results()
    monkeypatch.setattr(per_node, "LEAST_PAIRS_SEARCHED", 0)
    for one, other in zip(every_pair, results(), strict=True):
        np.testing.assert_allclose(one, other, atol=1e-12)
    alone = gl.evaluate(LINKS[5:], name="b", **options).table["recall@3"]
    np.testing.assert_array_equal(every_pair[-1][2:], alone)


def test_a_model_is_measured_on_the_lists_that_predict_gives(monkeypatch, quick):
    links = np.array(nx.powerlaw_cluster_graph(120, 4, 0.6, seed=0).edges)
    graph, test = gl.Graph(np.delete(links, np.s_[20::8], axis=0)), links[20::8]
    monkeypatch.setattr(auto_links, "MOST_PAIRS_SCORED", 0)
    result = gl.evaluate(graph, "auto", test=test, metrics="precision@5", per_node=True)
    listed = gl.predict(graph, per_node=5, nodes=np.unique(test))
    hidden = {*map(tuple, test), *map(tuple, test[:, ::-1])}
    found = np.mean([pair in hidden for pair in zip(listed.source, listed.target, strict=True)])
    assert result.table.loc["auto", "precision@5"] == pytest.approx(found, abs=0.003) and found > 0.02


def test_the_command_says_what_it_averaged(capsys, tmp_path):
    words = f"evaluate karate -i RA --metrics ndcg@5 --per-node --repeats 2 --plot {tmp_path / 'one.svg'}"
    assert main([*words.split(), "--format", "table"]) == 0
    said = capsys.readouterr()
    assert "sources with a test link" in said.out + said.err and "upper" not in said.out
