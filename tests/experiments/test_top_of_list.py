"""By default, metrics of the top of the list rank every hidden link among every unlinked pair."""

import itertools
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

import gpulink as gl
from gpulink.evaluation.inner_split import with_inner_training_set
from gpulink.evaluation.split import SplitOptions, split_graph
from tests.evaluation.test_splits import by_member, parts_of

NOVEL = "les-miserables"
FOREST = {"classifier": "batched-forest"}
TOP_METRICS = ["precision", "precision@10", "auc_mroc", "average_precision", "hits@5", "mrr"]


def test_precision_is_that_of_the_list_that_predict_gives():
    graph = gl.read(NOVEL)
    result = gl.evaluate(graph, "RA", metrics="precision@10")
    split = split_graph(graph.batch, SplitOptions(train_share=0), seed=0, repeats=20)
    found = 0
    for repeat, hidden in enumerate(by_member(split.graph, split.test_links)):
        rest = gl.Graph.from_batch(split.graph.member(repeat))
        names = list(rest.nodes)
        missing = {frozenset((names[a], names[b])) for a, b in hidden}
        listed = gl.predict(rest, "RA", top=10)
        found += sum(frozenset(pair) in missing for pair in zip(listed.source, listed.target, strict=True))
    assert result.table.loc["RA", "precision@10"] == pytest.approx(0.945, abs=0.001)
    assert found / 200 == pytest.approx(0.945, abs=0.01)  # predict breaks ties, and evaluate averages them


@pytest.mark.parametrize("classifier", [None, "batched-forest"])
@pytest.mark.parametrize("metrics", [TOP_METRICS, ["auc", *TOP_METRICS]])
def test_every_hidden_link_is_ranked_among_every_unlinked_pair(metrics, classifier):
    result = gl.evaluate(NOVEL, "RA,PA", metrics=metrics, classifier=classifier, repeats=3)
    whole = gl.evaluate(NOVEL, "RA,PA", metrics=TOP_METRICS, train_share=0, repeats=3).runs
    of_whole = whole.rename(columns={"p1": "top_p1", "p2": "top_p2"} if "auc" in metrics else {})
    assert result.runs[of_whole.columns].equals(of_whole)
    assert "50 test links among 2,672 negatives from all unlinked pairs" in result.notes()[1]
    assert gl.evaluate(NOVEL, **result.settings).runs.equals(result.runs)
    study = gl.study({"": NOVEL}, indexes="RA,PA", metrics=metrics, classifier=classifier, repeats=3)
    assert study.runs.drop(columns="network").equals(result.runs)


def test_auc_keeps_the_papers_split_beside_other_metrics():
    both = gl.evaluate(NOVEL, "RA", metrics="auc,precision@10", **FOREST)
    half = gl.evaluate(NOVEL, "RA", metrics="auc,precision@10", train_share=0.5, **FOREST)
    of_auc = [name for name in half.runs if name.startswith(("auc", "p1", "p2"))]
    assert both.runs[of_auc].equals(half.runs[of_auc])
    for name in ("n_positives", "n_negatives"):
        assert both.runs[f"auc_{name}"].tolist() == half.runs[name].tolist()
    assert half.table.loc["RA", ["auc", "precision@10"]].tolist() == pytest.approx([0.90, 0.78], abs=0.005)
    ranked = "25 test links (of 50 hidden) among 1,336 negatives drawn from the 2,672 unlinked pairs"
    assert half.notes()[1].startswith(ranked) and both.notes()[2].startswith(f"for auc, {ranked}")


def test_a_classifier_takes_no_negatives_from_a_given_split():
    links = list(nx.karate_club_graph().edges)
    test = links[20:26]
    rest = [link for link in links if link not in test]
    plain = gl.evaluate(rest, "RA", test=test, metrics="mrr")
    mapped = gl.evaluate(rest, "RA", test=test, metrics="auc,mrr", repeats=2, **FOREST)
    assert mapped.details["n_negatives"] == 483 and "from all unlinked pairs" in mapped.notes()[1]
    assert mapped.table.mrr.tolist() == pytest.approx(plain.table.mrr.tolist())


def test_robustness_ranks_every_pair_too():
    result = gl.robustness(NOVEL, "RA", "missing", 0.1, "precision@10", repeats=2)
    assert "25 test links among 2,672 negatives from all unlinked pairs" in result.notes()[2]


@pytest.mark.parametrize("negatives", ["all", "uniform", "degree"])
def test_the_training_set_depends_on_the_training_graph_alone(negatives):
    batch, options = gl.read("karate").batch, SplitOptions(negatives=negatives)
    split, other = (split_graph(batch, replace(options, train_share=0), seed, repeats=2) for seed in (0, 1))
    inner = with_inner_training_set(split, options)
    with_other_test = replace(split, test_links=other.test_links, negatives=other.negatives)
    blind = with_inner_training_set(with_other_test, options)
    members = zip(parts_of(inner), parts_of(blind), parts_of(split), strict=True)
    for (left, test, links, test_negatives, unlinked), unseen, before in members:
        assert (links, unlinked) == (unseen[2], unseen[4]) and (test, test_negatives) == (
            before[1],
            before[3],
        )
        assert len(links) == 6 and set(links) <= set(left) and not set(unlinked) & set(left)
        if negatives == "all":  # leaving the test links out would give them away
            assert set(unlinked) == set(itertools.combinations(range(34), 2)) - set(left)
    assert by_member(inner.graph, inner.training_links)[0] != by_member(inner.graph, inner.training_links)[1]
    assert not inner.training_graph.has_link(inner.training_links.a, inner.training_links.b).any()


def test_a_classifier_learns_nothing_from_an_index_that_only_names_the_pair():
    def pair_number(graph, pairs):
        return (pairs[:, 0] * graph.n_nodes + pairs[:, 1]) * 7919 % 10_007

    graph = nx.gnm_random_graph(60, 500, seed=0)
    table = gl.evaluate(graph, gl.Index(pair_number), metrics="precision", **FOREST).table
    chance = 100 / (100 + 1270)
    assert table.precision_supervised.item() == pytest.approx(chance, abs=0.025)


def test_a_study_of_half_the_pairs_is_not_resumed_with_all_of_them(tmp_path):
    options = {"indexes": "RA", "metrics": "auc,precision", "repeats": 2}
    half = gl.study({"club": "karate"}, tmp_path, train_share=0.5, **options)
    assert "50% of the hidden links and negatives set aside" in half.notes()[0]
    with pytest.raises(gl.InputError, match=r"train_share: 0\.5 then"):
        gl.study({"club": "karate"}, tmp_path, **options)
    assert gl.study({"club": "karate"}, indexes="RA", repeats=2).settings["train_share"] == 0.5


def test_a_classifier_can_learn_when_only_a_tree_is_left():
    ring = nx.cycle_graph(11)
    with pytest.warns(gl.GpulinkNotice, match="keep_connected can hide only 1"):
        result = gl.evaluate(ring, "PA", metrics="mrr", keep_connected=True, **FOREST)
    assert np.isfinite(result.runs.mrr_supervised).all()
