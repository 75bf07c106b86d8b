"""The default `predict` of a large graph: plain, and with weights, direction, times and node features."""

from functools import partial

import gpulink as gl
from bench.harness import assert_same_columns
from bench.jobs.auto_column_times import with_generated
from bench.jobs.factorised_lists import afresh
from bench.networks import of_graph, with_random_features

JOB = "The default predict"
COLUMNS = 32


def run(bench):
    same = partial(assert_same_columns, tolerance=1e-6)
    for network in bench.files_or(bench.rmat(20 if bench.on_gpu else 12)):
        plain = of_graph(network.name, with_generated(bench, network))
        columns = with_generated(bench, network, time=True, directed=True, weight=True)
        full = with_random_features(of_graph(f"{network.name}, all columns", columns), COLUMNS)
        for one in (plain, full):
            yield bench.compare(JOB, one, afresh(gl.predict), {}, same)
