"""The precision of auto with time, direction and weights, and with each of them ignored.

Precision is at the number of test links, among all pairs. Time hides the last fifth of the events. The others
hide a tenth of the links, and give the mean of several splits.
"""

from functools import partial

import pandas as pd

import gpulink as gl
from bench.harness import Measurement
from bench.jobs.auto_column_times import with_generated
from bench.timing import once
from gpulink.evaluation.split import SplitOptions, split_graph
from gpulink.evaluation.time_split import split_by_time
from gpulink.graph import pair_ids

JOB = "Precision of auto"
FOLDERS = {"temporal": {"time": "time"}, "directed": {"directed": True}, "weighted": {"weight": "weight"}}
TWO_SIDED = ("wikipedia",)
SPLITS = 3


def networks(bench, folder):
    """Yield the data folder's networks, or else the files or an R-MAT graph, with a generated column."""
    if bench.published:
        for path in sorted((bench.data / folder).glob("*.csv.gz")):
            name = path.name.removesuffix(".csv.gz")
            yield name, gl.read(path, bipartite=name in TWO_SIDED, device=bench.device, **FOLDERS[folder])
    else:
        for network in bench.files_or(bench.rmat(10)):
            yield network.name, with_generated(bench, network, **FOLDERS[folder])


def listed(known, length, **options):
    graph = gl.Graph.from_batch(known)
    found = gl.predict(graph, top=max(length, 1), **options)
    return pair_ids(graph, found, "error")


def precisions(known, whole):
    """Return the precisions of auto's lists from the graph `known`, whose hidden links are in `whole`."""
    n_test = whole.n_arcs - known.n_arcs
    found = {"auto": float(whole.has_arc(*listed(known, n_test)).mean())}
    if not known.directed:
        return found | {"ignored": float(whole.has_link(*listed(known.with_columns(), n_test)).mean())}
    n_apart = int((~known.has_link(*whole.arcs())).sum())
    # A list without direction is read both ways, and its first pairs are compared.
    a, b = listed(known.with_columns(), -(-n_apart // 2))
    ignored = (whole.has_arc(a, b).mean() + whole.has_arc(b, a).mean()) / 2
    a, b = listed(known, n_apart + known.n_arcs)
    apart = whole.has_arc(a, b)[~known.has_link(a, b)][:n_apart]
    return found | {"no arc either way": float(apart.mean()), "ignored": float(ignored)}


def measure(whole, n_splits):
    if whole.has_time:
        split = split_by_time(whole, hidden=0.2)
        return precisions(split.graph, split.whole)
    options = SplitOptions(0.1, train_share=0)
    runs = [precisions(split_graph(whole, options, 0, [one]).graph, whole) for one in range(n_splits)]
    return dict(pd.DataFrame(runs).mean())


def run(bench):
    for folder in FOLDERS:
        rows = []
        for name, graph in networks(bench, folder):
            seconds, notes = once(bench.device, partial(measure, graph.batch, bench.size(SPLITS, 1)))
            rows.append(Measurement(JOB, f"{folder}/{name}", seconds, notes=notes))
            yield rows[-1]
        if len(rows) > 1:
            means = dict(pd.DataFrame([row.notes for row in rows]).mean())
            yield Measurement(JOB, f"{folder}, mean", sum(row.seconds for row in rows), notes=means)
