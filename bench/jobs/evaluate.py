"""A default `evaluate`: of each network, and of a built-in example as a whole process."""

import subprocess
import sys

import gpulink as gl
from bench.harness import Row
from bench.timing import timed
from gpulink.device import get_device

IMPORTS = "import pandas, scipy.sparse, networkx"


def process_seconds(*words):
    def call():
        subprocess.run([sys.executable, *words], check=True, capture_output=True)

    return timed(get_device("cpu"), call, 3, None).seconds


def run(bench):
    if not (bench.rehearsal or bench.on_gpu):
        ours = process_seconds("-m", "gpulink", "evaluate", "les-miserables")
        yield Row(
            "gpulink evaluate, whole process",
            "les-miserables",
            ours,
            {IMPORTS: process_seconds("-c", IMPORTS)},
        )

    options = {"indexes": "RA", "repeats": 2} if bench.rehearsal else {}
    for network in bench.networks(gpu_scale=13):

        def ours(graph):
            runs = gl.evaluate(graph, **options).runs
            assert runs.auc.between(runs.auc_lower, runs.auc_upper).all()
            return runs

        yield bench.compare("Evaluate, 22 indexes x 20 repeats", network, ours, {})
