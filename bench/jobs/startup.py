"""`gpulink evaluate` as a whole process, against importing the usual libraries, or a GPU against the CPU.

On a GPU it runs on graphs of growing size, and `GPU_FROM_LINKS` is set from that measurement.
"""

import io
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import gpulink as gl
from bench.command_rows import command_row, write_links
from bench.harness import Measurement
from bench.networks import small_world
from bench.processes import GPULINK, run_process

IMPORTS = "import pandas, scipy.sparse, networkx"
JOB = "gpulink evaluate, as a whole process"


def against_imports(bench):
    commands = [(*GPULINK, "evaluate", "les-miserables"), (sys.executable, "-c", IMPORTS)]
    # The two take turns, so that both meet the same load on the machine.
    turns = [[run_process(command) for command in commands] for _ in range(bench.size(7, 1))]
    printed = pd.read_csv(io.StringIO(turns[0][0].stdout))
    np.testing.assert_allclose(printed["auc"], gl.evaluate("les-miserables").table["auc"], rtol=1e-12)
    ours, theirs = (statistics.median(run.seconds for run in runs) for runs in zip(*turns, strict=True))
    notes = {f"times the time of `{IMPORTS}`": ours / theirs, "peak MB": turns[0][0].peak_bytes // 10**6}
    return Measurement(JOB, "les-miserables", ours, notes=notes)


def graphs_by_size(bench):
    """Yield graphs with and without hubs. At the same size, hubs take a CPU several times as long."""
    sizes = [bench.rmat(scale) for scale in ([5] if bench.rehearsal else [12, 13, 14, 15])]
    for network in bench.files_or(*sizes):
        yield network.name, network.links()
    if not (bench.files or bench.rehearsal):
        for n_links in (250_000, 1_000_000):
            yield "small world", small_world(n_links)


def run(bench):
    if not (bench.on_gpu or bench.files):
        yield against_imports(bench)
        return
    words = ["evaluate", "edges.csv", *(["--indexes", "RA", "--repeats", "2"] if bench.rehearsal else [])]
    with tempfile.TemporaryDirectory() as folder:
        for name, links in graphs_by_size(bench):
            write_links(Path(folder, "edges.csv"), links)
            row = command_row(bench, JOB, name, words, Path(folder))
            row.notes["graph's links"] = len(links)
            yield row
