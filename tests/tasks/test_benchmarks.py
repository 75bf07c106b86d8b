"""Benchmarks' own protocols: lists of negatives, OGB's ties, and nodes that the graph lacks."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpulink as gl
from gpulink.cli.main import main
from tests.support.plain_metrics import ogb_metric, over_ties

pytestmark = pytest.mark.filterwarnings("ignore::gpulink.GpulinkNotice")

LINKS = np.array(nx.karate_club_graph().edges, dtype=np.int16)
TEST, TRAIN = np.r_[LINKS[::9], [[3, 36]]].astype(np.int16), np.delete(LINKS, np.s_[::9], axis=0)
# These hold unknown nodes, repeats, self-loops, links and test links.
LISTS = np.random.default_rng(0).integers(0, 37, (len(TEST), 30, 2), dtype=np.int16)
OGB = {"test": TEST, "ties": "ogb", "unknown": "isolated"}


def resource_allocation(pairs):
    rows = np.zeros((37, 37))
    rows[TRAIN[:, 0], TRAIN[:, 1]] = rows[TRAIN[:, 1], TRAIN[:, 0]] = 1
    return (rows / np.maximum(rows.sum(axis=0), 1) @ rows)[pairs[..., 0], pairs[..., 1]].round(10)


@pytest.mark.parametrize("negatives", [LISTS, LISTS.reshape(-1, 2)], ids=["lists", "shared"])
def test_pairs_count_as_the_benchmark_counts_them(device, negatives):
    device.memory_budget = 20_000  # Pieces then end within lists.
    names = ["mrr", "hits@3", "hits@20"]
    result = gl.evaluate(TRAIN, "RA,CH2-L3", test_negatives=negatives, metrics=names, device=device, **OGB)
    for name in names:
        row = result.table.loc["RA"]
        assert row[name] == pytest.approx(ogb_metric(name, *map(resource_allocation, (TEST, negatives))))
        assert row[f"{name}_lower"] <= row[name] <= row[f"{name}_upper"]
    loops = (LISTS[..., 0] == LISTS[..., 1]).sum()
    assert f"{loops} negatives from a node to itself" in repr(result)
    assert f"added {37 - len(np.unique(TRAIN))} nodes" in repr(result)
    pairs = list(map(frozenset, LISTS.reshape(-1, 2).tolist()))
    for fact, links in (("negatives_in_graph", TRAIN), ("negatives_in_test", TEST)):
        assert result.details[fact] == sum(map(pairs.count, map(frozenset, links.tolist()))) > 0
    assert (result.details["n_negatives"], result.details["repeated_negatives"]) == (
        300,
        300 - len(set(pairs)),
    )


def test_skipping_leaves_each_link_its_own_list_and_is_stated():
    result = gl.evaluate(TRAIN, "RA", test=TEST, test_negatives=LISTS, unknown="skip", metrics="mrr,ndcg@5")
    known = [(link, own[np.isin(own, TRAIN).all(axis=1)]) for link, own in zip(TEST, LISTS, strict=True)]
    lists = [resource_allocation(np.r_[[link], own]) for link, own in known if np.isin(link, TRAIN).all()]
    for name in ("mrr", "ndcg@5"):
        expected = np.mean([over_ties(name, one, np.arange(len(one)) == 0) for one in lists])
        assert result.table.loc["RA", name] == pytest.approx(expected)
    assert f"skipped {10 - len(lists)} test link" in repr(result)
    assert result.details["skipped_negatives"] == 300 - sum(len(one) - 1 for one in lists)


def as_table():
    columns = ["test_source", "test_target", "source", "target"]
    return pd.DataFrame(np.c_[TEST.repeat(30, axis=0)[:, ::-1], LISTS.reshape(-1, 2)], columns=columns)


def test_every_form_of_lists_gives_one_result(tmp_path, capsys):
    def table(negatives, **more):
        return gl.evaluate(TRAIN, "CN>PA", test_negatives=negatives, metrics="mrr", **OGB | more).table

    expected, frame = table(LISTS), as_table().sample(frac=1, random_state=0)
    np.save(tmp_path / "lists.npy", LISTS)
    np.savez(bench := tmp_path / "bench.npz", train=TRAIN, test=TEST, hard=LISTS)
    frame.to_csv(tmp_path / "lists.csv", index=False)
    frame.to_parquet(tmp_path / "lists.parquet")
    files = [tmp_path / f"lists.{kind}" for kind in ("npy", "csv", "parquet")]
    for form in (LISTS.tolist(), [list(map(tuple, one)) for one in LISTS.tolist()], frame, *files):
        pd.testing.assert_frame_equal(table(form), expected, check_exact=True)
    pd.testing.assert_frame_equal(table(LISTS[::-1], test=TEST[::-1]), expected, check_exact=True)
    words = f"evaluate {bench} --part train -i CN>PA --metrics mrr --ties ogb --unknown isolated"
    assert main([*words.split(), "--test", f"{bench}:test", "--test-negatives", f"{bench}:hard"]) == 0
    assert f"{expected.mrr.iloc[0]:.6f}"[:-1] in capsys.readouterr().out
    with pytest.raises(gl.InputError, match="choose one, as FILE:NAME"):
        table(bench)


def test_a_classifier_is_measured_on_the_lists():
    options = {"test_negatives": LISTS, "metrics": "mrr", **OGB}
    runs = gl.evaluate(TRAIN, "RA", classifier="batched-forest", repeats=3, **options).runs
    assert (runs.mrr == gl.evaluate(TRAIN, "RA", **options).table.mrr["RA"]).all()
    assert (runs.mrr_supervised <= runs.mrr_upper_supervised).all() and len(runs) == 3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"test_negatives": LISTS[1:]}, "9 lists for 10 test links"),
        ({"test_negatives": LISTS[..., :1]}, r"are \(links, k, 2\)"),
        ({"test_negatives": as_table()[30:]}, r"no list for the test link \(0, 1\)"),
        ({"test_negatives": as_table(), "test": TEST[1:]}, "which is not a test link"),
        ({"test": LISTS}, "give those as test_negatives"),
        ({"test": None}, "give one of those"),
        ({"ties": "best"}, "ties must be"),
        ({"test_negatives": LISTS, "per_node": True}, "leave out test_negatives"),
        ({"negatives": "uniform", "per_node": True}, "leave out negatives"),
        ({"per_node": 10}, "True or False"),
        ({"metrics": "recall"}, "needs a K"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(gl.InputError, match=cause):
        gl.evaluate(TRAIN, "RA", **OGB | options)


def test_isolated_nodes_keep_the_graphs_columns_and_sides():
    rows = {"source": ["b", "b", "d"], "target": ["x", "z", "x"], "weight": [1.0, 2, 3]}
    graph = gl.Graph(rows, weight="weight", bipartite=True)
    scores = gl.score(graph, [("a", "x"), ("z", "c"), ("d", "z"), ("b", "y")], "WPA", unknown="isolated")
    assert scores.values.tolist() == [["a", "x", 0], ["z", "c", 0], ["d", "z", 6], ["b", "y", 0]]
    assert graph.n_nodes == 4
    features = pd.DataFrame({"node": [1, 3, 5], "kind": ["p", "q", "p"]})
    pairs = [(1, 5), (0, 1), (2, 4)]
    scores = gl.score([(1, 3), (3, 5)], pairs, "FeatureCosine", unknown="isolated", node_features=features)
    assert scores.FeatureCosine.tolist() == pytest.approx([1, 0, 0])
    listed = gl.predict(TRAIN, "HEI", nodes=[50], targets=[0, 33], unknown="isolated")
    assert listed.source.tolist() == [50, 50]
    later = gl.evaluate(TRAIN, "RA", later=TEST, unknown="isolated", metrics="mrr")
    assert (
        later.table.mrr["RA"]
        == gl.evaluate(TRAIN, "RA", test=TEST, unknown="isolated", metrics="mrr").table.mrr["RA"]
    )


@pytest.mark.parametrize(
    ("file", "metric", "published"),
    [
        ("citeseer_heart", "mrr", ["28.34", "29.37", "27.61"]),
        ("pubmed_heart", "mrr", ["14.02", "16.66", "15.63"]),
        ("ogbl_ddi", "hits@20", ["17.7", "18.6"]),
    ],
)
def test_the_heuristics_give_the_published_rows(shared, file, metric, published):
    data = np.load(shared / "benchmarks" / f"{file}.npz")
    options = OGB | {"test": data["test_pos"], "test_negatives": data["test_neg"], "metrics": metric}
    values = gl.evaluate(data["train_pos"], ["CN", "AA", "RA"][: len(published)], **options).table[metric]
    assert [f"{100 * value:.{len(published[0]) - 3}f}" for value in values] == published
