"""`gpulink evaluate` as a whole process: beside importing the usual libraries, or on a GPU beside the CPU.

The ladder of sizes on a GPU is the measurement from which `GPU_FROM_LINKS` is set.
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
from bench.harness import Row
from bench.networks import small_world
from bench.processes import GPULINK, run_process

IMPORTS = "import pandas, scipy.sparse, networkx"
JOB = "gpulink evaluate, as a whole process"


def beside_imports(bench):
    commands = [(*GPULINK, "evaluate", "les-miserables"), (sys.executable, "-c", IMPORTS)]
    # In turns, so that both meet the same load on the machine.
    turns = [[run_process(command) for command in commands] for _ in range(bench.size(7, 1))]
    printed = pd.read_csv(io.StringIO(turns[0][0].stdout))
    np.testing.assert_allclose(printed["auc"], gl.evaluate("les-miserables").table["auc"], rtol=1e-12)
    ours, theirs = (statistics.median(run.seconds for run in runs) for runs in zip(*turns, strict=True))
    notes = {f"times the time of `{IMPORTS}`": ours / theirs, "peak MB": turns[0][0].peak_bytes // 10**6}
    return Row(JOB, "les-miserables", ours, notes=notes)


def ladder(bench):
    """With hubs and without: at one size, the first takes a CPU several times as long."""
    rungs = [bench.rmat(scale) for scale in ([5] if bench.rehearsal else [12, 13, 14, 15])]
    for network in bench.files_or(*rungs):
        yield network.name, network.links()
    if not (bench.files or bench.rehearsal):
        for n_links in (250_000, 1_000_000):
            yield "small world", small_world(n_links)


def run(bench):
    if not (bench.on_gpu or bench.files):
        yield beside_imports(bench)
        return
    words = ["evaluate", "edges.csv", *(["--indexes", "RA", "--repeats", "2"] if bench.rehearsal else [])]
    with tempfile.TemporaryDirectory() as folder:
        for name, links in ladder(bench):
            write_links(Path(folder, "edges.csv"), links)
            row = command_row(bench, JOB, name, words, Path(folder))
            row.notes["graph's links"] = len(links)
            yield row
