"""The time and precision of auto on large graphs, and the precision of the best single index."""

import time
from functools import partial

import numpy as np

import gpulink as gl
from bench.harness import Measurement
from bench.timing import once
from gpulink.evaluation.split import SplitOptions, split_graph
from gpulink.topk.best_links import search_cost
from gpulink.topk.selection import Selection

SINGLE_INDEXES = [
    "CN",
    "AA",
    "RA",
    "Jaccard",
    "CH2-L2",
    "CH3-L2",
    "L3",
    "CH2-L3",
    "CH3-L3",
    "LP",
    "RSS",
    "PA",
]
MOST_NANOSECONDS = 20e9  # the limit on an index's estimated search time, without pruning
ALWAYS_TRIED = ("CN", "AA", "RA", "L3", "PA")  # Pruning skips most of their search.


def with_links_hidden(bench, network, share, seed):
    """Return the whole network as a batch, and a graph that lacks this share of its links."""
    whole = network.graph().batch
    if bench.rehearsal:  # Keep too few links for a fit, which would take the emulator 15 seconds.
        whole = whole.keep_links(bench.device.xp.arange(whole.n_links) < 20)
    return whole, gl.Graph.from_batch(split_graph(whole, SplitOptions(share, train_share=0), seed, [0]).graph)


def are_links(whole, found):
    """Return, on the host, whether each pair of a predicted list is a link of the whole network."""
    ends = (whole.device.asarray(np.array(found[end]), np.int32) for end in ("source", "target"))
    return whole.device.to_host(whole.has_link(*ends))


def run(bench):
    for network in bench.files_or(bench.rmat(13)):
        whole, seen = with_links_hidden(bench, network, 0.1, seed=0)
        n_hidden = whole.n_links - seen.n_links
        lengths = {"@100": 100, "@1000": 1000, "": n_hidden}

        def precisions(index, whole=whole, seen=seen, lengths=lengths):
            right = are_links(whole, gl.predict(seen, index, top=max(lengths.values())))
            return {name: right[:length].sum() / length for name, length in lengths.items()}

        if bench.on_gpu:
            precisions("auto")  # compiles the kernels
        busy = time.process_time()
        seconds, ours = once(bench.device, partial(precisions, "auto"))
        notes = {"core seconds": time.process_time() - busy}
        singles = {
            index: precisions(index)
            for index in SINGLE_INDEXES
            if index in ALWAYS_TRIED
            or search_cost(seen.batch, index, Selection(top=n_hidden)) < MOST_NANOSECONDS
        }
        for name, value in ours.items():
            best = max(singles, key=lambda index, name=name: singles[index][name])
            notes[f"precision{name}"] = f"{value:.3f} ({best} {singles[best][name]:.3f})"
        notes["not tried"] = ", ".join(index for index in SINGLE_INDEXES if index not in singles) or "none"
        yield Measurement("auto, with a tenth of the links hidden", network.name, seconds, notes=notes)
