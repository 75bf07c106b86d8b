"""Every benchmark job, on tiny inputs: its Python runs on each device, and the peers agree with us."""

import json

import networkx as nx
import pandas as pd
import pytest

import gpulink as gl
from bench.__main__ import main
from bench.harness import CPU_BACK_END, CPU_KERNELS, Bench, Measurement, Peer, assert_same_columns
from bench.jobs import JOBS, evaluate, large_predict, load, startup
from bench.peers.cugraph_jaccard import check_best
from bench.targets import targets
from gpulink.device import get_device
from tests.rapids.stand_ins import HostGraph, all_pairs_jaccard


def rehearse(path, *arguments):
    status = main(["--rehearsal", "--json", str(path), *map(str, arguments)])
    return status, json.loads(path.read_text())


def failures(record):
    return [*record["failed"].values(), *(why for row in record["rows"] for why in row["failures"].values())]


@pytest.mark.parametrize("job", JOBS)
def test_rehearsal(device, job, tmp_path, quick):
    status, record = rehearse(tmp_path / "run.json", "--jobs", job, "--device", device.name)
    assert (failures(record), status) == ([], 0)
    assert record["machine"]["device"] == device.description
    assert record["rows"] and all(row["seconds"] > 0 for row in record["rows"])
    if device.name != "cpu" and not job.startswith(("accuracy", "auto", "backtest", "calibration", "study")):
        assert any(CPU_BACK_END in row["peers"] for row in record["rows"])
    if device.name != "cpu" and job.startswith(("column_", "large_baselines", "large_features")):
        assert all({CPU_BACK_END, "CuPy"} <= row["peers"].keys() for row in record["rows"])


@pytest.mark.parametrize("job", JOBS)
def test_a_job_takes_files(job, tmp_path, quick):
    path = tmp_path / "mine.tsv"
    links = nx.to_pandas_edgelist(nx.powerlaw_cluster_graph(40, 3, 0.5, seed=0))
    links.map("node {}".format).to_csv(path, sep="\t", index=False)
    status, record = rehearse(tmp_path / "run.json", "--jobs", job, path)
    assert (failures(record), status) == ([], 0)
    expected = {"study": "1 files", "baseline_study": "1 files", "forests": "2 forests"}.get(job, "mine")
    assert record["rows"] and all(expected in row["input"] + row["job"] for row in record["rows"])


def out_of_memory():
    raise MemoryError("out of memory")


@pytest.mark.parametrize(
    ("peer", "why"),
    [
        (Peer(lambda: {"RA": [1.001]}, assert_same_columns), "AssertionError"),
        (Peer(lambda: {"RA": [float("nan")]}, assert_same_columns), "AssertionError"),
        (Peer(out_of_memory, assert_same_columns), "out of memory"),
        (out_of_memory, "out of memory"),
    ],
)
def test_a_peer_that_disagrees_or_fails_is_not_timed_and_the_rest_are(peer, why):
    bench = Bench(get_device("cpu"), rehearsal=True)
    peers = {"bad": peer, "good": Peer(lambda: {"RA": [1.0]}, assert_same_columns)}
    row = bench.compare("job", bench.rmat(5), lambda graph: {"RA": [1.0]}, peers)
    assert row.seconds > 0 and list(row.peers) == ["good"] and why in row.failures["bad"]


def test_a_resumed_run_does_only_what_is_left(tmp_path, monkeypatch):
    def stops(bench):
        yield Measurement("kept", "until the job runs again", 1.0)
        raise KeyboardInterrupt

    path, arguments = tmp_path / "run.json", ("--resume", "--jobs", "load,evaluate,powers")
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(evaluate, "run", stops)
        rehearse(path, *arguments)
    before = json.loads(path.read_text())
    assert before["rows"][-1]["job"] == "kept" and list(before["failed"]) == ["evaluate"]
    status, after = rehearse(path, *arguments)
    assert status == 0 and after["rows"][:2] == before["rows"][:2]
    assert list(dict.fromkeys(row["module"] for row in after["rows"])) == ["load", "powers", "evaluate"]

    monkeypatch.setattr(load, "plain_load", lambda path, symmetric=True: symmetric and out_of_memory())
    status, record = rehearse(path, "--jobs", "load")
    assert status == 1 and len(record["rows"]) == len(failures(record)) == 2


@pytest.mark.parametrize("spoilt", ["score", "a better pair", "pair"])
def test_the_check_of_cugraphs_list_can_fail(spoilt):
    network, theirs = Bench(get_device("cpu"), rehearsal=True).rmat(5), HostGraph()
    theirs.from_cudf_edgelist(pd.DataFrame(network.links(), columns=["source", "destination"]))
    listed = all_pairs_jaccard(theirs, list(theirs.links), 400)
    ours = gl.predict(network.graph(), "Jaccard", top=20)
    check_best(network, ours, listed)
    if spoilt == "score":
        listed.loc[399, "jaccard_coeff"] *= 1.001
    elif spoilt == "a better pair":
        ours = ours[1:]
    else:
        ours.loc[0, ["source", "target"]] = network.links()[0]
    with pytest.raises(AssertionError):
        check_best(network, ours, listed)


def test_a_kernels_speed_up_comes_from_the_job_where_it_takes_longest():
    def row(job, links, ours, cpus):
        return Measurement(job, "graph", 1.0, notes={"links": links, "kernels": ours, CPU_KERNELS: cpus})

    rows = [
        row("short", 10**7, {"sort": 1.0, "only_here": 1.0}, {"sort": 99.0}),
        row("long", 10**7, {"sort": 2.0, "scan": 1.0}, {"sort": 6.0, "scan": 16.0}),
        row("small", 1000, {"scan": 5.0}, {"scan": 1.0}),
    ]
    found = [one for one in targets(rows, 3000.0, rehearsal=False) if one["target"].endswith("the CPU's")]
    assert [(one["target"].split(":")[0], one["measured"], one["met"]) for one in found] == [
        ("only_here", None, None),
        ("scan", 16.0, True),
        ("sort", 3.0, False),
    ]


def test_each_target_has_its_measurement_and_whether_it_was_met():
    large = {"links": 10**7, "GB/s of entries": 300.0}
    sizes = [(100, 2.0), (200, 0.9), (300, 1.1), (400, 3.0)]
    rows = [
        Measurement("RA", "large", 1.0, {CPU_BACK_END: 20.0, "CuPy": 13.0, "PyTorch": 9.5}, large),
        Measurement("RA", "small", 1.0, {CPU_BACK_END: 2.0}, {"links": 1000}),
        Measurement("CH", "large", 1.0, {"CuPy": 50.0}, {"links": 10**7}, {"PyTorch": "out of memory"}),
        Measurement("Study", "corpus", 6.0),
        Measurement(large_predict.JOB, "large", 1.0, {CPU_BACK_END: 7.0}, {"links": 10**7}),
        *(
            Measurement(startup.JOB, "rung", 1.0, {CPU_BACK_END: cpu}, {"graph's links": n})
            for n, cpu in sizes
        ),
    ]
    assert [(one["measured"], one["met"]) for one in targets(rows, 3000.0, rehearsal=False)] == [
        (20.0, True),
        (9.5, False),
        (50.0, None),
        *[(None, None)] * 3,  # cuGraph, pairs a second, a billion links
        (6.0, False),
        (None, None),
        (7.0, True),
        (300.0, None),
        (300, None),
    ]
