"""Adding an index to a saved study, and the facts that a study keeps about its networks."""

import pickle

import networkx as nx
import pandas as pd
import pytest

import gpulink as gl
from gpulink import plugins
from gpulink.experiments.studies import run
from gpulink.indexes.adaptive import MEASURES

NETWORKS = {
    f"n{n}": gl.Graph(nx.powerlaw_cluster_graph(n, 3, 0.5, seed=n), device="cpu") for n in (40, 30, 50)
}


def degree_sum(graph, pairs):
    return graph.adjacency.sum(axis=1)[pairs].sum(axis=1)


def study(out, indexes, networks=NETWORKS, **options):
    return gl.study(networks, out, indexes, repeats=3, device="cpu", **options)


def assert_same(one, other):
    assert one.settings == other.settings
    for table in other.tables:
        pd.testing.assert_frame_equal(one.load(table), other.load(table), check_exact=True)


@pytest.mark.parametrize(
    "options", [{}, {"classifier": "batched-forest", "metrics": "auc,precision"}, {"task": "robustness"}]
)
def test_a_study_with_added_indexes_equals_a_fresh_one(tmp_path, options):
    everything = ["L3", "CN", degree_sum, "RA", "degree_sum>RA"]
    study(tmp_path, ["CN", "RA"], **options)
    assert study(tmp_path, [degree_sum], **options).means().index.tolist() == ["CN", "RA", "degree_sum"]
    fresh = study(None, everything, **options)
    assert_same(study(tmp_path, everything, **options), fresh)
    assert_same(gl.load_study(tmp_path), fresh)
    assert len(pd.read_parquet(tmp_path / "networks")) == len(NETWORKS)
    assert len(pd.read_parquet(tmp_path / "table")) == len(NETWORKS) * len(everything)


def test_only_the_added_index_is_computed(tmp_path, monkeypatch):
    study(tmp_path, "CN,RA")
    launched, run_all = [], run.run_all

    def spy(job, device, networks, *rest):
        launched.extend((one.name, ranking.name) for one in networks for ranking in job.scorer.rankings)
        return run_all(job, device, networks, *rest)

    monkeypatch.setattr(run, "run_all", spy)
    study(tmp_path, "CN,RA,L3")
    check_on_the_smallest = [("n30", "CN"), ("n30", "RA")]
    assert launched == check_on_the_smallest + [(name, "L3") for name in NETWORKS]


def test_an_added_index_that_fails_loses_nothing(tmp_path):
    before = study(tmp_path, "RA")
    with pytest.raises(gl.InputError, match="no network could be studied"):
        study(tmp_path, lambda graph, pairs: 1 / 0)
    assert_same(gl.load_study(tmp_path), before)

    def fussy(graph, pairs):
        return degree_sum(graph, pairs) * (1 // (graph.n_nodes != 30))

    with pytest.warns(gl.GpulinkNotice, match="n30 was left out"):
        assert len(study(tmp_path, fussy).table) == 2 * len(NETWORKS) - 1
    with pytest.raises(gl.InputError, match="'n30' has changed"):
        study(tmp_path, fussy, NETWORKS | {"n30": "karate"})
    with pytest.raises(gl.InputError, match="another index of the same name"):
        study(tmp_path, gl.Index(degree_sum, "RA"))


def test_an_interrupted_addition_resumes(tmp_path):
    study(tmp_path, "RA")

    def interrupted(graph, pairs):
        if graph.n_nodes == 40:
            raise KeyboardInterrupt
        return degree_sum(graph, pairs)

    with pytest.raises(KeyboardInterrupt):
        study(tmp_path, gl.Index(interrupted, "degree_sum"))
    with pytest.warns(gl.GpulinkNotice, match="2 of its 3 networks are yet to run"):
        gl.load_study(tmp_path)
    assert_same(study(tmp_path, degree_sum), study(None, ["RA", degree_sum]))


def test_facts_stay_with_the_study_and_group_its_means(tmp_path):
    facts = pd.DataFrame({"name": ["n50", "n30", "n40", "absent"], "domain": ["b", "a", "b", "c"]})
    study(tmp_path, "CN", facts=facts)
    for saved in (study(tmp_path, "RA"), pickle.loads(pickle.dumps(gl.load_study(tmp_path)))):
        auc, means = saved.table.set_index(["network", "index"])["auc"], saved.means(by="domain")
        assert means.index.tolist() == [("a", "CN"), ("a", "RA"), ("b", "CN"), ("b", "RA")]
        assert means.loc[("b", "RA"), ["auc", "n"]].tolist() == [(auc["n40", "RA"] + auc["n50", "RA"]) / 2, 2]
    with pytest.raises(gl.InputError, match="name no network"):
        study(tmp_path, "RA", facts=facts[3:])


def test_one_error_names_every_setting_that_differs(tmp_path):
    study(tmp_path, "CN", metrics="auc,mcc", negatives="matched", seed=4)
    named = "negatives: matched then.*metrics: auc,mcc then.*seed: 4 then.*--add"
    with pytest.raises(gl.InputError, match=named):
        study(tmp_path, "RA")


def test_default_in_a_list_is_the_default_set_of_these_graphs():
    plain = NETWORKS["n30"]
    weighted = gl.Graph({"source": [0, 1, 2], "target": [1, 2, 3], "weight": [1, 2, 3]}, weight="weight")
    for graph in plain, weighted:
        source, target, *default = gl.score(graph, [(0, 2)])
        found = gl.score(graph, [(0, 2)], ["CAR,Default", degree_sum])
        assert list(found) == [source, target, "CAR", *default, "degree_sum"]
    assert "WRA" in default
    studied = study(None, ["default", "CAR", degree_sum], {"one": plain})
    assert (len(studied.table), len(studied.compare(degree_sum, "default"))) == (24, 22)


def test_a_study_records_the_model_that_cha_chose_in_each_repeat(tmp_path):
    models, networks = "CH2-L2,CH3-L2,CH2-L3,CH3-L3", NETWORKS | {"davis": "davis"}
    assert "chosen" not in study(tmp_path, models, networks).table
    added = study(tmp_path, "CHA", networks)
    assert_same(added, study(None, [models, "CHA"], networks))
    runs = added.runs.set_index(["network", "repeat", "index"])
    chosen = runs["chosen"].dropna()
    assert len(chosen) == 3 * len(networks)
    assert chosen.nunique() > 1
    for (network, repeat, index), model in chosen.items():
        assert runs.at[(network, repeat, index), "auc"] == runs.at[(network, repeat, model), "auc"]
    for network, model in added.table.dropna(subset="chosen")[["network", "chosen"]].to_numpy():
        assert model in chosen[network].mode().tolist()
    assert "CHA chose CH" in repr(added)
    assert "for 1 repeat" in repr(gl.evaluate("karate", "CHA", repeats=1, metrics="auc,mrr"))


TIMED = {"source": [0, 1, 2, 3, 0, 0, 1, 2], "target": [1, 2, 3, 4, 1, 2, 3, 4], "day": list(range(8))}


@pytest.mark.parametrize(
    "options",
    [
        {"classifier": "batched-forest", "metrics": "auc,precision", "train_share": 0.6, "seed": 3},
        {"metrics": "mrr,recall@3", "ties": "ogb", "per_node": True, "hidden": 0.3},
        {"split": "nodes"},
        {"task": "robustness", "folds": 2, "noise": "missing", "levels": 0.1},
        {"networks": {"log": gl.Graph(TIMED, time="day")}, "cut": 6},
        {"networks": {"log": gl.Graph(TIMED, time="day")}, "hidden": 0.3},
    ],
)
def test_add_takes_the_settings_from_the_folder(tmp_path, options):
    options = {"networks": {"one": NETWORKS["n30"]}} | options
    study(tmp_path, "RA", **options)
    added = gl.study(options["networks"], tmp_path, add=degree_sum, device="cpu")
    assert_same(added, study(None, ["RA", degree_sum], **options))
    assert added.compare(degree_sum).equals(added.compare("my_module:degree_sum"))
    with pytest.raises(gl.InputError, match="repeats: 3 then, 4 now"):
        gl.study(options["networks"], tmp_path, add="CN", repeats=4, device="cpu")


def test_add_needs_a_saved_study(tmp_path):
    with pytest.raises(gl.InputError, match="add needs the folder"):
        gl.study(NETWORKS, add="CN")
    with pytest.raises(gl.InputError, match="is not a study"):
        gl.study(NETWORKS, tmp_path, add="CN")


def test_the_means_of_one_metric_of_robustness_have_only_its_ratios():
    noisy = study(None, "RA", task="robustness", noise="missing", levels=0.1, metrics="auc,mcc")
    assert list(noisy.means(metrics="auc")) == ["auc", "r_missing"]
    assert list(noisy.means(metrics="mcc")) == ["mcc", "r_missing_mcc"]


def test_cha_chooses_once_for_each_training_graph(monkeypatch):
    plugins.load()
    asked, measure = [], MEASURES["average_precision"]

    def counting(batch, indexes):
        asked.append(batch.n_members)
        return measure(batch, indexes)

    monkeypatch.setitem(MEASURES, "average_precision", counting)
    graph, options = nx.powerlaw_cluster_graph(200, 2, 0.3, seed=1), {"metrics": "recall@5", "per_node": True}
    runs = gl.evaluate(graph, "CHA,CH2-L2,CH3-L2,CH2-L3,CH3-L3", repeats=4, device="cpu", **options).runs
    assert sum(asked) == 4
    recall = runs.set_index(["index", "repeat"])["recall@5"]
    for repeat, model in enumerate(runs["chosen"].dropna()):
        assert recall["CHA", repeat] == recall[model, repeat]
