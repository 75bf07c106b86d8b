"""The default `gpulink predict` as a whole process, and the share of its work that is left to the host."""

import tempfile
from functools import partial
from pathlib import Path

import gpulink as gl
from bench.command_rows import command_row, write_links
from bench.networks import TimedGraph, uniform_links
from bench.timing import kernel_clock, once

JOB = "The default gpulink predict"
DENSE_NODES, DENSE_DRAWS = 500, 28_000  # The draws link about a fifth of the pairs.


def time_outside_kernels(bench, graph):
    """Return the seconds of a call, and those that are not spent in gpulink's kernels.

    The second figure is an upper bound on the host's work beside a GPU. On the CPU it includes the array
    code and the matrix inverses, which a GPU would also take over.
    """
    graph.batch.drop_caches()
    with kernel_clock(bench.device) as in_kernels:
        seconds, _ = once(bench.device, partial(gl.predict, graph))
    return {"call": seconds, "outside kernels": seconds - sum(in_kernels.values())}


def run(bench):
    shape = bench.size(DENSE_NODES, 12), bench.size(DENSE_DRAWS, 18)
    dense = TimedGraph("dense", bench.device, partial(uniform_links, bench.device, *shape))
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for network in [*bench.files_or(dense), *([dense] if bench.files and bench.published else [])]:
            write_links(folder / "links.csv", network.links())
            row = command_row(bench, JOB, network.name, ["predict", "links.csv"], folder)
            row.notes |= time_outside_kernels(bench, network.graph())
            yield row
