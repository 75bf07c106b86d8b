"""split="nodes" hides whole nodes, and ranks their links among their own unlinked pairs."""

import itertools

import pytest

import gpulink as gl
from gpulink.evaluation.node_split import split_by_nodes
from gpulink.evaluation.random import streams
from gpulink.evaluation.split import SplitOptions
from tests.features.graphs import planted

pytestmark = pytest.mark.filterwarnings("ignore::gpulink.GpulinkNotice")


def listed(device, *ends):
    return list(zip(*(device.to_host(end).tolist() for end in ends), strict=True))


@pytest.mark.parametrize("kind", [{}, {"directed": True}, {"bipartite": True}])
def test_the_pairs_are_those_of_the_hidden_nodes(device, kind):
    whole = gl.Graph(planted(48)[0], device=device, **kind).batch
    side, links = whole.members[0].first_side, set(listed(device, *whole.arcs()))
    every = (itertools.permutations if whole.directed else itertools.combinations)(range(whole.n_nodes), 2)
    every = {(a, b) for a, b in every if not side or (a < side) != (b < side)}
    for negatives in ("all", "uniform", "degree", "matched"):
        split = split_by_nodes([whole], streams(0), SplitOptions(0.1, 0, negatives))
        tested = set(listed(device, split.test_links.a, split.test_links.b))
        assert set(listed(device, *split.graph.arcs())) == links - tested
        drawn = [pair for some in split.negatives.test(100) for pair in listed(device, some.a, some.b)]
        assert len(set(drawn)) == len(drawn) == split.negatives.n_test[0]
        if negatives == "all":
            # Only a hidden node has all its pairs in the test set.
            untested = every - tested - set(drawn)
            hidden = set(range(whole.n_nodes)) - {node for pair in untested for node in pair}
            assert len(hidden) == int((whole.degree > 0).sum()) // 10
            unlinked = {pair for pair in every - links if hidden & set(pair)}
            assert set(drawn) == unlinked and tested == {pair for pair in links if hidden & set(pair)}
        else:
            assert set(drawn) <= unlinked and len(drawn) == len(tested)


def test_auto_beats_chance_and_the_cosine_on_new_nodes():
    links, table = planted(240, across=True)
    result = gl.evaluate(links, split="nodes", repeats=1, metrics=["auc", "precision"], node_features=table)
    auc = result.table["auc"]
    assert auc["auto"] > 0.85 > auc["FeatureCosine(hops=1)"] > 0.55 > auc["FeatureCosine"]
    assert "all links of 4" in str(result) and result.details["hidden_nodes"] in (47, 48)


def test_per_node_ranks_the_new_nodes_lists():
    links, table = planted(240)
    options = {"split": "nodes", "hidden": 0.05, "repeats": 1, "per_node": True, "metrics": "recall@19"}
    result = gl.evaluate(links, ["FeatureCosine", "RA"], node_features=table[["id", "team"]], **options)
    assert result.table["recall@19"].tolist() == pytest.approx([1, 19 / 239])


def test_a_classifier_learns_from_further_hidden_nodes():
    links, table = planted(across=True)
    options = {"split": "nodes", "repeats": 2, "classifier": "batched-forest"}
    row = gl.evaluate(links, "FeatureCosine", node_features=table[["id", "team"]], **options).table.iloc[0]
    assert row["auc"] < 0.5 < row["auc_supervised"]


def test_a_study_takes_features_for_each_network(tmp_path):
    links, tables = zip(*(planted(seed=seed) for seed in (1, 2)), strict=True)
    options = {"indexes": "FeatureCosine", "split": "nodes", "repeats": 2}
    study = gl.study(dict(enumerate(links)), tmp_path, node_features=dict(enumerate(tables)), **options)
    alone = gl.evaluate(links[1], node_features=tables[1], name=1, **options)
    assert study.table["auc"].iloc[1] == alone.table["auc"].iloc[0]
    with pytest.raises(gl.InputError):
        gl.study(dict(enumerate(links)), tmp_path, node_features=tables[0], **options)


def test_what_cannot_hide_nodes_says_so():
    for task in (gl.capability, gl.robustness):
        with pytest.raises(gl.InputError, match="only evaluate and study"):
            task("karate", split="nodes")
    with pytest.raises(gl.InputError, match="keep_connected applies"):
        gl.evaluate("karate", "PA", split="nodes", keep_connected=True)
    with pytest.raises(gl.InputError, match="node_features="):
        gl.evaluate("karate", split="nodes")
