"""The error of validate's backtest, against the links of the last fifth of each log's events."""

from functools import partial

import numpy as np
import pandas as pd

import gpulink as gl
from bench.harness import Measurement
from bench.timing import once
from gpulink.evaluation.time_split import split_by_time
from gpulink.graph import pair_ids

JOB = "Backtest of the top 100"
TOP = 100
TWO_SIDED = ("wikipedia",)


def logs(bench):
    """Yield the name and graph of each log in the data folder, or else of other networks' links."""
    if not bench.published:
        for network in bench.files_or(bench.rmat(12)):
            log = pd.DataFrame(network.links(), columns=["source", "target"])
            log["time"] = np.random.default_rng(0).permutation(len(log))
            yield f"{network.name}, in a random order", gl.Graph(log, time="time", device=bench.device)
        return
    for path in sorted((bench.data / "temporal").glob("*.csv.gz")):
        name = path.name.removesuffix(".csv.gz")
        yield name, gl.read(path, time="time", bipartite=name in TWO_SIDED, device=bench.device)


def run(bench):
    index = "TPA" if bench.rehearsal else "auto"  # A fit would take the emulator many seconds.
    errors, total = [], 0.0
    for name, graph in logs(bench):
        split = split_by_time(graph.batch, hidden=0.2)
        past = gl.Graph.from_batch(split.graph)
        seconds, found = once(bench.device, partial(gl.predict, past, index, top=TOP, validate=True))
        a, b = pair_ids(past, found[["source", "target"]])
        precision = float(split.whole.has_arc(a, b).mean())
        expected, (low, high) = found.attrs["precision"], found.attrs["validation"]["interval"]
        errors.append(abs(expected - precision))
        total += seconds
        notes = {"expected": expected, "low": low, "high": high, "precision": precision}
        yield Measurement(JOB, name, seconds, notes=notes)
    if len(errors) > 1:
        yield Measurement(JOB, f"all {len(errors)}", total, notes={"mean absolute error": np.mean(errors)})
