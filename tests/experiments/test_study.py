import json
import os
import shutil
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpulink as gl
from gpulink.cli.main import main
from gpulink.counts.distances import distances
from gpulink.experiments.studies import schedule
from gpulink.experiments.studies.folder import StudyFolder
from gpulink.graph import read_networks

NETWORKS = {f"net {n}": nx.powerlaw_cluster_graph(n, 2, 0.6, seed=n) for n in (25, 12, 18, 30, 15)}
OPTIONS = {"indexes": ["CN", "L3", "HEI"], "repeats": 3}


@pytest.fixture
def small_units(monkeypatch):
    monkeypatch.setattr(schedule, "UNIT_SIZE", 300)


def assert_same(study, other):
    for table in ("table", "runs", "networks"):
        pd.testing.assert_frame_equal(study.load(table), other.load(table), check_exact=True)


def degree_sum(power):
    return gl.Index(lambda g, pairs: (g.adjacency.sum(axis=1)[pairs] ** power).sum(axis=1), name="Mine")


def test_a_study_is_an_evaluation_of_each_network(device, tmp_path):
    study = gl.study(NETWORKS, tmp_path / "out", device=device, **OPTIONS)
    assert study.table.network.unique().tolist() == study.networks.network.tolist() == list(NETWORKS)
    for name, graph in NETWORKS.items():
        alone = gl.evaluate(graph, name=name, device="cpu", **OPTIONS)
        for rows, expected in ((study.table, alone.table.reset_index()), (study.runs, alone.runs)):
            own = rows[rows.network == name].drop(columns="network").reset_index(drop=True)
            pd.testing.assert_frame_equal(own, expected, check_exact=True)
    assert study.networks.clustering.tolist() == pytest.approx(
        [*map(nx.average_clustering, NETWORKS.values())]
    )
    assert_same(gl.load_study(tmp_path / "out"), study)
    assert len(pd.read_parquet(tmp_path / "out" / "runs")) == 5 * 3 * 3


def test_units_and_threads_change_nothing(monkeypatch):
    options = {**OPTIONS, "classifier": "batched-forest", "metrics": ["auc", "mrr"]}
    with gl.device.using_threads(1):
        whole = gl.study(NETWORKS, **options)
    monkeypatch.setattr(schedule, "UNIT_SIZE", 300)
    with gl.device.using_threads(3):
        assert_same(gl.study(NETWORKS, **options), whole)


def test_networks_come_as_a_table_a_file_or_a_folder(tmp_path):
    graphs = dict(enumerate(NETWORKS.values()))
    frames = {name: nx.to_pandas_edgelist(graph) for name, graph in graphs.items()}
    table = pd.concat(frame.assign(network=name) for name, frame in frames.items()).sample(
        frac=1, random_state=0
    )
    table.to_parquet(tmp_path / "all.parquet", index=False)
    (tmp_path / "folder").mkdir()
    for name, frame in frames.items():
        frame.to_csv(tmp_path / "folder" / f"{name}.csv.gz", index=False)
    expected = gl.study(graphs, **OPTIONS).table
    assert gl.study(table, **OPTIONS).table.equals(expected)
    assert gl.study(tmp_path / "all.parquet", **OPTIONS).table.equals(expected)
    assert gl.study(tmp_path / "folder", **OPTIONS).table.equals(expected.astype({"network": "str"}))


class Killed(BaseException):
    pass


def test_a_study_cut_off_before_any_write_resumes_to_the_same_results(tmp_path, monkeypatch, small_units):
    whole, replace = gl.study(NETWORKS, **OPTIONS), os.replace
    for last in range(11):
        out, written = tmp_path / str(last), []

        def replace_until_killed(source, target, last=last, written=written):
            if len(written) == last:
                shutil.copy(source, source.with_name(source.name.replace(".partial", "0.partial")))
                raise Killed
            written.append(replace(source, target))

        with monkeypatch.context() as patch, pytest.raises(Killed):
            patch.setattr(os, "replace", replace_until_killed)
            gl.study(NETWORKS, out, **OPTIONS)
        with monkeypatch.context() as patch:
            patch.setattr(schedule, "UNIT_SIZE", 10**6)
            assert_same(gl.study(NETWORKS, out, **OPTIONS), whole)
        assert len(pd.read_parquet(out / "table")) == 15 and not list(out.rglob("*.partial"))


def test_a_killed_process_resumes_after_checking_its_finished_networks(tmp_path):
    script = """
import os, sys, networkx as nx, gpulink as gl
def mine(g, pairs):
    print(g.n_nodes, flush=True)
    if str(g.n_nodes) == sys.argv[2]:
        os.kill(os.getpid(), 9)
    return pairs.sum(axis=1)
gl.study({n: nx.wheel_graph(n) for n in (10, 20, 30)}, sys.argv[1], gl.Index(mine), repeats=1)
"""
    runs = [
        subprocess.run([sys.executable, "-c", script, tmp_path, last], capture_output=True, text=True)
        for last in ("20", "never")
    ]
    assert [(run.returncode, run.stdout.split()) for run in runs] == [
        (-9, ["30", "20"]),
        (0, ["30", "20", "10"]),
    ]
    unbroken = gl.study({n: nx.wheel_graph(n) for n in (10, 20, 30)}, None, [lambda g, p: p.sum(axis=1)], 1)
    assert gl.load_study(tmp_path).table.auc.equals(unbroken.table.auc)


@pytest.mark.parametrize(
    ("networks", "options", "cause"),
    [
        (NETWORKS, {"seed": 1}, "seed: 0 then, 1 now"),
        (NETWORKS, {"indexes": ["CN", degree_sum(3)]}, "another version of Mine"),
        (NETWORKS, {"classifier": "batched-forest"}, "classifier"),
        ({**NETWORKS, "net 12": nx.wheel_graph(12)}, {}, "'net 12' has changed"),
        ({**NETWORKS, "more": nx.wheel_graph(12)}, {}, "'more' is new"),
        ({"net 12": NETWORKS["net 12"]}, {}, "'net 25' is missing"),
    ],
)
def test_a_folder_of_another_study_is_refused(tmp_path, networks, options, cause):
    first = gl.study(NETWORKS, tmp_path, ["CN", degree_sum(1)], repeats=2).table
    with pytest.raises(gl.InputError, match=cause):
        gl.study(networks, tmp_path, **{"indexes": ["CN", degree_sum(1)], "repeats": 2, **options})
    assert gl.study(NETWORKS, tmp_path, ["cn", degree_sum(1)], repeats=2).table.equals(first)


def test_an_index_may_be_mended_but_its_data_may_not_change(tmp_path):
    weights = {"all": np.arange(30)}

    def mended(g, pairs):
        return weights["all"][pairs].sum(axis=1)

    def fragile(g, pairs):
        return mended(g, pairs) + 0 / (g.n_nodes - 18)

    with pytest.warns(gl.GpulinkNotice, match="net 18 was left out"):
        gl.study(NETWORKS, tmp_path, gl.Index(fragile, "Mine"), repeats=2)
    resumed = gl.study(NETWORKS, tmp_path, gl.Index(mended, "Mine"), repeats=2)
    assert_same(resumed, gl.study(NETWORKS, None, gl.Index(mended, "Mine"), repeats=2))
    weights["all"] = -np.arange(30)
    with pytest.raises(gl.InputError, match="another version of Mine"):
        gl.study(NETWORKS, tmp_path, gl.Index(mended, "Mine"), repeats=2)


def test_a_folder_that_is_in_use_or_holds_other_files_is_refused(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(gl.InputError, match="holds other files"):
        gl.study(NETWORKS, tmp_path, **OPTIONS)
    with pytest.raises(gl.InputError, match="cannot make the folder"):
        gl.study(NETWORKS, tmp_path / "notes.txt", **OPTIONS)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
    with StudyFolder(tmp_path / "busy").locked(), pytest.raises(gl.InputError, match="another study"):
        gl.study(NETWORKS, tmp_path / "busy", **OPTIONS)

    manifest = gl.study(NETWORKS, tmp_path / "out", **OPTIONS).path / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 2}))
    for call in (gl.load_study, lambda out: gl.study(NETWORKS, out, **OPTIONS)):
        with pytest.raises(gl.InputError, match="format version 2"):
            call(tmp_path / "out")


def test_bad_networks_are_reported_and_may_be_mended(tmp_path):
    bad = {"tiny": nx.path_graph(3), "clique": nx.complete_graph(6), "lost": tmp_path / "lost.csv"}
    with pytest.warns(gl.GpulinkNotice, match="was left out"):
        study = gl.study({**bad, **NETWORKS}, tmp_path / "out", **OPTIONS)
    assert_same(study, gl.study(NETWORKS, **OPTIONS))
    errors = gl.load_study(tmp_path / "out").failures.set_index("network").error
    assert (
        "too small" in errors["tiny"] and "no negatives" in errors["clique"] and "lost.csv" in errors["lost"]
    )
    mended = {"tiny": nx.wheel_graph(9), **NETWORKS}
    assert_same(gl.study(mended, tmp_path / "out", **OPTIONS), gl.study(mended, **OPTIONS))


def test_an_index_that_raises_fails_its_network_only():
    with pytest.warns(gl.GpulinkNotice, match="net 18 was left out: ZeroDivisionError"):
        study = gl.study(NETWORKS, indexes=[lambda g, p: p[:, 0] * (1 / (g.n_nodes - 18))], repeats=1)
    assert len(study.table) == 4
    with pytest.raises(gl.InputError, match=r"no network could be studied.*ZeroDivisionError"):
        gl.study(NETWORKS, indexes=[lambda g, pairs: 1 / 0], repeats=1)
    with pytest.raises(gl.InputError, match="hiden"):
        gl.study(NETWORKS, hiden=0.1)


def test_the_study_command_runs(tmp_path, capsys):
    nx.write_edgelist(nx.davis_southern_women_graph(), tmp_path / "women.tsv", delimiter="\t", data=False)
    words = ["study", str(tmp_path / "women.tsv"), "karate", "--out", str(tmp_path / "out"), "-i", "RA,L3"]
    assert main([*words, "--format", "table"]) == 0
    printed, table = capsys.readouterr(), gl.load_study(tmp_path / "out").table
    assert f"L3     {table[table['index'] == 'L3'].auc.mean():.3f}" in printed.out
    assert "1 of the 2 networks are bipartite but not declared" in printed.err
    assert table.network.tolist() == ["women", "women", "karate", "karate"]
    assert main([*words, "--repeats", "5"]) == 2


@pytest.mark.filterwarnings("ignore::gpulink.errors.GpulinkNotice")
def test_the_corpus_reproduces_tables_s1_and_s4_of_ran_et_al(shared, real_device):
    # Ten repeats settle a mean over 550 networks; the benchmark checks all 200 with every index.
    study = gl.study(
        shared / "corpus" / "corpus.parquet", None, "CN,L3,LP,HEI", repeats=10, device=real_device
    )
    products = (study.table.p1 * study.table.p2).groupby(study.table.feature, sort=False).mean()
    assert products.tolist() == pytest.approx([0.057, 0.155, 0.270, 0.695], abs=0.005)
    assert study.runs.auc.between(study.runs.auc_lower, study.runs.auc_upper).all()

    domain = pd.read_csv(shared / "corpus" / "networks.tsv", sep="\t", index_col="id").domain
    facts = study.networks.set_index("network").assign(degree=lambda f: 2 * f.links / f.nodes)
    published = [
        [294.235, 780.151, 6.302, 0.135],
        [701.677, 865.685, 3.338, 0.040],
        [494.167, 1266.222, 5.315, 0.223],
        [558.581, 1988.331, 7.592, 0.840],
        [532.543, 1061.029, 4.034, 0.118],
        [721.343, 1274.143, 3.493, 0.101],
    ]
    means = facts[["nodes", "links", "degree", "clustering"]].groupby(domain).mean()
    assert np.abs(means.to_numpy() - published).max() < 0.0005


def test_the_corpus_has_the_mean_distances_of_table_s4(shared):
    domain = pd.read_csv(shared / "corpus" / "networks.tsv", sep="\t", index_col="id").domain
    means = {}
    for name, read in read_networks(shared / "corpus" / "corpus.parquet", device="cpu").items():
        batch = read().batch
        means[name] = distances(batch, *np.array(np.triu_indices(batch.n_nodes, 1), np.int32)).mean()
    published = [4.577, 11.697, 3.419, 6.017, 6.076, 12.555]
    assert pd.Series(means).groupby(domain).mean().tolist() == pytest.approx(published, abs=0.0005)


def test_networks_and_indexes_may_come_from_generators(tmp_path):
    for name, graph in NETWORKS.items():
        nx.write_edgelist(graph, tmp_path / f"{name}.txt", data=False)
    found = gl.study(tmp_path.glob("*.txt"), indexes=iter(OPTIONS["indexes"]), repeats=3).table
    expected = gl.study(NETWORKS, **OPTIONS).table
    keys = ["network", "index"]
    pd.testing.assert_frame_equal(found.set_index(keys).sort_index(), expected.set_index(keys).sort_index())


def test_a_folder_made_with_another_version_of_ones_estimator_is_refused(tmp_path):
    def run(predict_proba):
        mine = type("Mine", (), {"fit": lambda self, x, y: self, "predict_proba": predict_proba})
        return gl.study(NETWORKS, tmp_path, "CN", repeats=1, classifier=mine())

    assert_same(run(lambda self, x: np.hstack([-x, x])), run(lambda self, x: np.hstack([-x, x])))
    with pytest.raises(gl.InputError, match=r"another version of CN.*supervised"):
        run(lambda self, x: np.hstack([x, -x]))


@pytest.mark.parametrize("out", ["", 5])
def test_a_folder_must_be_a_path(out):
    with pytest.raises(gl.InputError, match="must be a path"):
        gl.study(NETWORKS, out)
