"""Dask, on a real cluster of processes on the loopback interface."""

import io
import os
import signal
import socket
import time

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpulink as gl
from gpulink.cli.main import main
from gpulink.cluster import client as cluster_client
from gpulink.cluster import share_out
from gpulink.device import get_device
from gpulink.errors import notice
from gpulink.experiments import on_cluster
from gpulink.experiments.experiment import Experiment
from tests.conftest import device_named
from tests.support.as_installed import ROOT
from tests.support.column_reference import lines_of
from tests.support.predict_reference import with_columns

distributed = pytest.importorskip("distributed")

GRAPH = nx.powerlaw_cluster_graph(300, 4, 0.3, seed=1)
PAIRS = np.array(list(nx.non_edges(GRAPH)))[::7]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            local_directory=tmp_path_factory.mktemp("dask"),
            env={"PYTHONPATH": os.pathsep.join([str(ROOT), os.environ.get("PYTHONPATH", "")])},
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def worker_pids(client):
    client.wait_for_workers(2, timeout=60)
    return set(client.run(os.getpid).values())


def dying_index(folder):
    """Degree sums, except that the third call anywhere on the cluster kills its worker."""
    here = os.getpid()

    def degree_sum(graph, pairs):
        for call in range(3) if os.getpid() != here else ():
            try:
                (folder / f"call-{call}").touch(exist_ok=False)
            except FileExistsError:
                continue
            if call == 2:
                os.kill(os.getpid(), signal.SIGKILL)
            break
        return graph.adjacency.sum(axis=1).reshape(-1)[pairs].sum(axis=1)

    return gl.Index(degree_sum)


def test_the_graph_is_built_once_on_each_worker_and_then_freed(client):
    def work(batch, unit):
        time.sleep(0.02)
        return unit, os.getpid(), vars(batch).setdefault("token", os.urandom(8)), batch.n_links

    pids = worker_pids(client)
    outcomes = dict(share_out(client, work, gl.Graph(GRAPH).batch, iter(range(30))))
    assert {position: outcome[0] for position, outcome in outcomes.items()} == {i: i for i in range(30)}
    copies = {outcome[1:] for outcome in outcomes.values()}
    assert sorted(pid for pid, *_ in copies) == sorted(pids)
    assert {n_links for *_, n_links in copies} == {GRAPH.number_of_edges()}
    held = client.run(lambda dask_worker: [name for name in dask_worker.plugins if "gpulink" in name])
    assert not any(held.values())


def test_score_equals_one_process_though_a_worker_is_killed(client, tmp_path):
    before = worker_pids(client)
    indexes = ["RA", "A3", "CH2-L3", dying_index(tmp_path)]
    shared_out = gl.score(GRAPH, PAIRS, indexes, client=client)
    pd.testing.assert_frame_equal(shared_out, gl.score(GRAPH, PAIRS, indexes), rtol=1e-12, atol=0)
    assert len(before - worker_pids(client)) == 1


def test_score_uses_the_weights_direction_and_times(client):
    graph = gl.Graph.from_batch(lines_of(nx.karate_club_graph()).batch(get_device("cpu")))
    pairs = np.argwhere(np.eye(graph.n_nodes) == 0)
    shared_out = gl.score(graph, pairs, client=client)
    assert {"WL3", "Bifan", "TRA"} <= set(shared_out)
    pd.testing.assert_frame_equal(shared_out, gl.score(graph, pairs), rtol=1e-12, atol=0)


def test_score_of_no_pairs_and_of_one(client):
    for pairs in (PAIRS[:0], PAIRS[:1]):
        pd.testing.assert_frame_equal(gl.score(GRAPH, pairs, client=client), gl.score(GRAPH, pairs))


@pytest.mark.parametrize("options", [{"top": 50}, {"per_node": 3}, {"min_score": 4}])
def test_predict_equals_one_process(client, options):
    for index in ("CN", "L3"):
        shared_out = gl.predict(GRAPH, index, client=client, **options)
        pd.testing.assert_frame_equal(shared_out, gl.predict(GRAPH, index, **options), rtol=1e-12, atol=0)


def test_predict_of_arcs_equals_one_process(client):
    arcs = gl.Graph.from_batch(with_columns(nx.barabasi_albert_graph(40, 3, seed=1), directed=True)[1])
    for index, options in (("Reciprocal>DRA", {"top": 90}), ("WL3", {"per_node": 2})):
        shared_out = gl.predict(arcs, index, client=client, **options)
        pd.testing.assert_frame_equal(shared_out, gl.predict(arcs, index, **options), rtol=1e-12, atol=0)


def test_predict_survives_a_killed_worker(client, tmp_path):
    index = dying_index(tmp_path)
    shared_out = gl.predict(GRAPH, index, top=30, client=client)
    pd.testing.assert_frame_equal(shared_out, gl.predict(GRAPH, index, top=30), rtol=1e-12, atol=0)
    assert (tmp_path / "call-2").exists()


def test_study_equals_one_process_though_a_worker_is_killed(client, tmp_path):
    networks = {f"net{seed}": nx.powerlaw_cluster_graph(40 + seed, 3, 0.3, seed=seed) for seed in range(6)}
    options = {"indexes": ["RA", "L3", dying_index(tmp_path)], "repeats": 3}
    shared_out = gl.study(networks, out=tmp_path / "cluster", client=client, **options)
    alone = gl.study(networks, out=tmp_path / "alone", **options)
    pd.testing.assert_frame_equal(shared_out.table, alone.table, rtol=1e-12, atol=0)
    assert (tmp_path / "call-2").exists()


def log_of_events(**options):
    log = nx.to_pandas_edgelist(GRAPH)
    log["day"] = np.random.default_rng(0).permutation(len(log))
    return gl.Graph(log, time="day", **options)


def later_as_a_stream():
    return io.BytesIO("".join(f"{a} {b}\n" for a, b in PAIRS[::50]).encode())


DEGREE_SUM = gl.Index(lambda graph, pairs: graph.adjacency.sum(axis=1)[pairs].sum(axis=1), name="DegreeSum")
TOP = ["auc", "auc_mroc", "average_precision"]
EXPERIMENTS = {
    "random": lambda: (gl.evaluate, GRAPH, {"metrics": TOP, "repeats": 11}),
    "a classifier": lambda: (gl.evaluate, GRAPH, {"classifier": "batched-forest", "keep_connected": True}),
    "a user's index in a sub-ranking": lambda: (
        gl.evaluate,
        GRAPH,
        {"indexes": [DEGREE_SUM, "CN>DegreeSum"]},
    ),
    "per node": lambda: (gl.evaluate, GRAPH, {"metrics": "ndcg@5", "per_node": True}),
    "time": lambda: (gl.evaluate, log_of_events(directed=True), {"indexes": None, "metrics": TOP}),
    "time and a classifier": lambda: (gl.evaluate, log_of_events(), {"classifier": "batched-forest"}),
    "nodes": lambda: (
        gl.evaluate,
        gl.Graph(GRAPH, node_features=np.random.default_rng(0).random((300, 4))),
        {"split": "nodes", "indexes": "FeatureCosine,PA"},
    ),
    "later": lambda: (gl.evaluate, GRAPH, {"later": later_as_a_stream(), "repeats": 3}),
    "given": lambda: (gl.evaluate, GRAPH, {"test": PAIRS[:40], "test_negatives": PAIRS[40:400]}),
    "given links": lambda: (gl.evaluate, GRAPH, {"test": PAIRS[:40], "repeats": 3}),
    "noise": lambda: (gl.robustness, GRAPH, {"levels": [0.1, 0.3], "metrics": TOP}),
    "noise and folds": lambda: (gl.robustness, GRAPH, {"folds": 3, "repeats": 3, "noise": "missing"}),
    "noise and time": lambda: (
        gl.robustness,
        log_of_events(),
        {"indexes": ["TRA", "PA"], "levels": [0.1, 0.3]},
    ),
}


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_an_experiment_equals_one_process_to_the_last_bit(client, monkeypatch, name):
    monkeypatch.setattr(on_cluster, "count_workers", lambda client: 12)  # So many divide every axis.

    def result(client):
        task, graph, options = EXPERIMENTS[name]()
        return task(graph, **{"indexes": ["CN>L3", DEGREE_SUM, "RA"], "repeats": 1, **options}, client=client)

    alone = result(None)
    monkeypatch.setattr(Experiment, "measure", None)  # Only the workers can measure now.
    shared_out = result(client)
    for table in ("table", "runs"):
        pd.testing.assert_frame_equal(getattr(shared_out, table), getattr(alone, table), check_exact=True)
    assert shared_out.details == alone.details


@pytest.mark.emulated
def test_a_split_on_a_gpu_reaches_workers_that_have_none(client):
    graphs = [
        gl.Graph.from_batch(log_of_events().batch.to(device))
        for device in (device_named("emulated"), get_device("cpu"))
    ]
    for options in ({}, {"split": "random"}, {"test": PAIRS[:40], "test_negatives": PAIRS[40:99]}):
        shared_out = gl.evaluate(graphs[0], "PA", repeats=2, client=client, **options)
        pd.testing.assert_frame_equal(
            shared_out.runs, gl.evaluate(graphs[1], "PA", repeats=2, **options).runs
        )


def test_an_error_on_a_worker_keeps_its_type(client):
    with pytest.raises(gl.InputError, match="NaN"):
        gl.score(GRAPH, PAIRS, gl.Index(lambda graph, pairs: pairs[:, 0] * np.nan), client=client)


@pytest.mark.parametrize(
    "line",
    [
        "score karate --pair 0 33 --pair 5 9",
        "predict karate --index RA --top 5",
        "evaluate karate --index RA --repeats 2",
        "robustness karate --index RA --repeats 2",
    ],
)
def test_the_scheduler_option(client, capsys, line):
    assert main(line.split()) == 0
    alone = capsys.readouterr().out
    with distributed.get_task_stream(client) as tasks:
        assert main([*line.split(), "--scheduler", client.scheduler.address]) == 0
    assert capsys.readouterr().out == alone
    assert tasks.data


def test_cancelled_work_is_an_error(client):
    outcomes = share_out(client, lambda _, unit: time.sleep(0.05), None, range(100))
    next(outcomes)
    client.cancel([distributed.Future(key, client) for key in list(client.futures)])
    with pytest.raises(gl.GpulinkError, match="cancelled the work"):
        list(outcomes)


def test_a_bad_client_or_address_is_refused(capsys, monkeypatch):
    with pytest.raises(gl.InputError, match="Client"):
        gl.score(GRAPH, PAIRS, "CN", client="a string")
    monkeypatch.setattr(cluster_client, "CONNECT_SECONDS", 0.2)
    with socket.socket() as bound_but_not_listening:
        bound_but_not_listening.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{bound_but_not_listening.getsockname()[1]}"
        assert main(["score", "karate", "--pair", "0", "9", "--scheduler", address]) == 2
    assert "cannot reach a Dask scheduler" in capsys.readouterr().err


def test_a_workers_notice_reaches_the_client_once(client):
    with pytest.warns(gl.GpulinkNotice, match="from afar") as caught:
        assert len(list(share_out(client, lambda text, _: notice(text), "from afar", range(4)))) == 4
    assert len(caught) == 1


def test_a_capped_list_is_the_same_on_a_cluster(client):
    options = {"top": 20, "max_per_node": 1}
    assert gl.predict(GRAPH, "CN>RA", client=client, **options).equals(gl.predict(GRAPH, "CN>RA", **options))
