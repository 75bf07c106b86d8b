"""The time of the default `predict` with generated times, directions and weights, and without them."""

from functools import partial

import numpy as np

import gpulink as gl
from bench.harness import Measurement
from bench.timing import once
from gpulink.graph.batch import GraphBatch

JOB = "The default predict with columns"
CASES = {
    "time": ["time"],
    "direction": ["directed"],
    "weights": ["weight"],
    "all three": ["time", "directed", "weight"],
}
REHEARSED_LINKS = 19  # This is too few for a fit, which would take the emulator 15 seconds.


def with_generated(bench, network, time=False, directed=False, weight=False):
    """Return the network with a random time, direction or weight for each link."""
    batch, random = network.graph().batch, np.random.default_rng(0)
    links = np.stack([bench.device.to_host(end) for end in batch.links()], axis=1)
    if bench.rehearsal:  # Keep links among a few nodes, so that the later ones join nodes that are known.
        links = links[np.argsort(links[:, 1], kind="stable")[:REHEARSED_LINKS]]
    a, b = random.permuted(links, axis=1).T.copy()
    times, weights = random.random(a.size), random.lognormal(size=a.size)
    columns = {"directed": directed, "times": times if time else None, "weights": weights if weight else None}
    return gl.Graph.from_batch(GraphBatch.from_links(bench.device, batch.members, a, b, **columns))


def seconds_with(bench, network, columns):
    graph = with_generated(bench, network, **dict.fromkeys(columns, True))
    if bench.on_gpu:
        gl.predict(graph)  # compiles the kernels
        graph.batch.drop_caches()
    return once(bench.device, partial(gl.predict, graph))[0]


def run(bench):
    if not bench.rehearsal:
        gl.predict("karate", device="cpu")  # imports the modules that a fit needs
    for network in bench.files_or(bench.rmat(10), bench.rmat(14)):
        plain = seconds_with(bench, network, [])
        for case, columns in CASES.items():
            seconds = seconds_with(bench, network, columns)
            notes = {"without columns": plain, "times as long": seconds / plain}
            yield Measurement(JOB, f"{network.name}, {case}", seconds, notes=notes)
