"""`gpulink evaluate` on a built-in example as a whole process, beside importing the usual libraries."""

import io
import statistics
import sys

import numpy as np
import pandas as pd

import gpulink as gl
from bench.harness import Row
from bench.processes import GPULINK, run_process

IMPORTS = "import pandas, scipy.sparse, networkx"


def run(bench):
    if bench.on_gpu:  # so small a graph never starts the GPU
        return
    commands = [(*GPULINK, "evaluate", "les-miserables"), (sys.executable, "-c", IMPORTS)]
    # In turns, so that both meet the same load on the machine.
    turns = [[run_process(command) for command in commands] for _ in range(bench.size(7, 1))]
    printed = pd.read_csv(io.StringIO(turns[0][0].stdout))
    np.testing.assert_allclose(printed["auc"], gl.evaluate("les-miserables").table["auc"], rtol=1e-12)
    ours, theirs = (statistics.median(run.seconds for run in runs) for runs in zip(*turns, strict=True))
    notes = {f"times the time of `{IMPORTS}`": ours / theirs, "peak MB": turns[0][0].peak_bytes // 10**6}
    yield Row("gpulink evaluate, as a whole process", "les-miserables", ours, notes=notes)
