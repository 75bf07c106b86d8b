"""The study of 550 networks x 200 repeats x 22 indexes, without and with the batched forest."""

import tempfile
from functools import cache, partial
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

import gpulink as gl
from bench.harness import ONE_THREAD, Measurement, Peer
from bench.peers import scipy_loop
from bench.processes import GPULINK, run_process
from bench.timing import once
from gpulink.device import get_device

TABLE_S1 = {"common-neighbor": 0.057, "path-3": 0.155, "path": 0.270, "heterogeneity": 0.695}
LOOP = "SciPy loop, 4 indexes"
LOOP_REPEATS = 20  # The loop is timed on this many repeats, and scaled. Larger batches gain little.


def stand_in(n_networks, most_nodes):
    """Generate networks of about the corpus's sizes, from tree-like to clustered."""
    rng = np.random.default_rng(0)
    graphs = (
        nx.powerlaw_cluster_graph(int(rng.integers(12, most_nodes)), 1 + seed % 4, rng.random(), seed=seed)
        for seed in range(n_networks)
    )
    return (np.sort(graph.edges, axis=1) for graph in graphs)


def as_table(networks):
    rows = [np.column_stack([links, np.full(len(links), name)]) for name, links in enumerate(networks)]
    return pd.DataFrame(np.concatenate(rows) if rows else None, columns=["source", "target", "network"])


def check(study, is_corpus):
    runs = study.runs
    assert study.failures.empty
    assert runs.auc.between(runs.auc_lower, runs.auc_upper).all()
    assert (runs.get("auc_supervised", runs.auc) <= runs.auc_upper_supervised).all()
    if is_corpus:
        products = (study.table.p1 * study.table.p2).groupby(study.table.feature).mean()
        np.testing.assert_allclose(products[list(TABLE_S1)], list(TABLE_S1.values()), atol=0.005)


def study_links(bench):
    """Return a table of links with a network column, and a name for it."""
    if bench.published:
        return pd.read_parquet(bench.data / "corpus" / "corpus.parquet"), "corpus"
    if bench.files:
        return as_table(network.links() for network in bench.small_files()), "files"
    return as_table(stand_in(bench.size(550, 2), bench.size(1000, 20))), "generated"


def run(bench):
    (links, kind), repeats = study_links(bench), bench.size(200, 2)
    if links.empty:
        return
    name = f"{links.network.nunique()} {kind} x {repeats}"
    networks = [rows[["source", "target"]].to_numpy(np.int64) for _, rows in links.groupby("network")]
    indexes = scipy_loop.INDEXES[:2] if bench.rehearsal else None
    loop_repeats = min(repeats, LOOP_REPEATS)
    # The loop draws other splits, so only means over many can agree.
    error = np.linalg.norm([scipy_loop.auc_error(len(one), loop_repeats) for one in networks]) / len(networks)
    loop = Peer(
        partial(scipy_loop.mean_aucs, networks, loop_repeats),
        partial(np.testing.assert_allclose, atol=max(0.01, 4 * error)),
        loop_repeats / repeats,
        one_thread=True,
    )
    run_loop = cache(partial(once, get_device("cpu"), loop.call))  # One run serves both studies.

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "links.parquet"
        links.to_parquet(path, index=False)
        for title, classifier in (("Study", None), ("Study with the batched forest", "batched-forest")):
            out, notes = Path(folder) / title, {}

            def study(out, repeats, device, classifier=classifier):
                return gl.study(path, out, indexes, repeats, device=device, classifier=classifier)

            if bench.on_gpu or bench.rehearsal:
                # This also compiles the kernels.
                assert study(None, 2, bench.device).runs.equals(study(None, 2, "cpu").runs)
                seconds, _ = once(bench.device, lambda out=out: study(out, repeats, bench.device))
            else:
                words = ["study", str(path), "--out", str(out), "--device", "cpu"]
                done = run_process([*GPULINK, *words, *(["--classifier", classifier] if classifier else [])])
                seconds, notes["peak MB"] = done.seconds, done.peak_bytes // 10**6
            result = gl.load_study(out)
            check(result, kind == "corpus")
            row = Measurement(title, name, seconds, notes=notes)
            with bench.attempt(row, LOOP):
                seconds, aucs = run_loop()
                ours = result.means().auc[indexes or scipy_loop.INDEXES]
                loop.check(ours, aucs[: len(ours)])
                row.peers[LOOP], notes[ONE_THREAD] = loop.whole_job(seconds), gl.get_threads()
            yield row
