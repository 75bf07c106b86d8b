"""Loading a CSV of 10 million timed and weighted arcs, against pandas and SciPy doing the same job."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import scipy.sparse

import gpulink as gl
from bench.harness import CPU_BACK_END, Measurement, Peer
from bench.jobs.load import measure

PEER = "pandas + SciPy"
OPTIONS = {"directed": True, "weight": "weight", "time": "time"}


def write(path, n_events, dated):
    """Write a log in order of time, in which an arc comes up three times on average."""
    rng = np.random.default_rng(0)
    arcs = rng.integers(0, n_events // 10, (2, n_events // 3))
    source, target = arcs[:, rng.integers(0, arcs.shape[1], n_events)]
    seconds = np.sort(rng.integers(1_600_000_000, 1_700_000_000, n_events))
    times = pa.array(seconds.astype("datetime64[s]") if dated else seconds)
    weights = rng.integers(1, 10_000, n_events) / 100
    table = pa.table({"source": source, "target": target, "weight": weights, "time": times})
    pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none"))


def plain_load(path: Path):
    """Return each arc's events in order of time, and the symmetric adjacency that common neighbours need.

    Arrow's engine is pandas' fastest, and parses the dates. The ids are used as they are, and nothing is
    checked. One sort key for both ends is faster than two.
    """
    events = pd.read_csv(path, engine="pyarrow")
    events = events[events["source"] != events["target"]]
    size = int(max(events["source"].max(), events["target"].max())) + 1
    events["arc"] = events["source"] * size + events["target"]
    in_order = events["time"].is_monotonic_increasing
    events = events.sort_values("arc" if in_order else ["arc", "time"], kind="stable", ignore_index=True)
    ends = tuple(events[end].to_numpy(np.int32) for end in ("source", "target"))
    arcs = scipy.sparse.csr_array((events["weight"].to_numpy(), ends), shape=(size, size))
    return events, arcs + arcs.T


def check(graph, result):
    events, both_ways = result
    ours = graph.links()
    for column in ("source", "target", "time"):
        np.testing.assert_array_equal(ours[column], events[column])
    np.testing.assert_allclose(ours["weight"].sum(), events["weight"].sum())
    assert 2 * graph.batch.n_links == both_ways.nnz


def same_events(ours, theirs):
    pd.testing.assert_frame_equal(ours.links(), theirs.links())


def run(bench):
    for network in bench.files_or():
        # A given file may have no weights or times, and the peer cannot read every format.
        yield measure(bench, "Load a file's arcs", network.name, network.path, {}, directed=True)
    if bench.files:
        return
    n_events = bench.size(10_000_000, 1000)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "events.csv"
        for kind in ("times as numbers", "ISO dates"):
            write(path, n_events, dated=kind == "ISO dates")
            load = partial(gl.read, path, **OPTIONS)
            ours = bench.time(partial(load, device=bench.device))
            peers = {PEER: Peer(partial(plain_load, path), check)}
            if bench.on_gpu:  # Both devices parse on the host, so only the sorting differs.
                peers = {CPU_BACK_END: Peer(partial(load, device="cpu"), same_events)}
            name = f"{n_events:,} weighted arcs, {kind}"
            yield bench.add_peers(Measurement("Load a CSV of events", name, ours.seconds), ours.result, peers)
