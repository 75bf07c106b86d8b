"""Every benchmark job, on tiny inputs: its Python runs on each device, and the peers agree with us."""

import json

import pytest

from bench import gpu_check
from bench.__main__ import main
from bench.harness import Bench, Peer, assert_same_columns
from bench.jobs import JOBS
from gpulink.device import get_device


@pytest.mark.parametrize("job", JOBS)
def test_rehearsal(device, job, tmp_path):
    status = main(["--rehearsal", "--jobs", job, "--json", str(tmp_path / "run.json")], device)
    record = json.loads((tmp_path / "run.json").read_text())
    assert (status, record["failed"]) == (0, {})
    assert record["machine"]["device"] == device.description
    assert all(row["seconds"] > 0 for row in record["rows"])


@pytest.mark.parametrize("theirs", [1.001, float("nan")])
def test_a_peer_that_disagrees_is_not_timed(theirs):
    bench = Bench(get_device("cpu"), rehearsal=True)
    peers = {"wrong": Peer(lambda: {"RA": [theirs]}, assert_same_columns)}
    with pytest.raises(AssertionError):
        bench.compare("job", bench.rmat(5), lambda graph: {"RA": [1.0]}, peers)


@pytest.mark.emulated
def test_the_gpu_check_writes_one_file(tmp_path):
    path = tmp_path / "check.json"
    small = ["--tests", "tests/test_batch.py -n 0", "--bench", "--jobs powers"]
    assert gpu_check.main(["--rehearsal", "--installed", "--json", str(path), "--commit", "abc", *small]) == 0
    record = json.loads(path.read_text())
    assert record["tests"]["passed"] > 0 and record["tests"]["failed"] == []
    assert (record["machine"]["commit"], record["machine"]["device"]) == ("abc", "emulated lanes")
    assert record["rows"][0]["notes"]["kernels"]
