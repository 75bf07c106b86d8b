"""A default `evaluate` of each network."""

import gpulink as gl


def run(bench):
    options = {"indexes": "RA", "repeats": 2} if bench.rehearsal else {}
    for network in bench.networks(gpu_scale=13):

        def ours(graph):
            runs = gl.evaluate(graph, **options).runs
            assert runs.auc.between(runs.auc_lower, runs.auc_upper).all()
            return runs

        yield bench.compare("Evaluate, 22 indexes x 20 repeats", network, ours, {})
