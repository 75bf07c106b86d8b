"""The study of 550 networks x 200 repeats x 22 indexes, without and with the batched forest."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import psutil

import gpulink as gl
from bench.harness import Row
from bench.peers import scipy_loop
from bench.timing import once
from gpulink.device import get_device

TABLE_S1 = {"common-neighbor": 0.057, "path-3": 0.155, "path": 0.270, "heterogeneity": 0.695}
LOOP_REPEATS = 2  # the loop costs the same for every repeat, so it is timed on these and scaled


def stand_in(n_networks, most_nodes):
    """Networks of about the corpus's sizes, from tree-like to clustered."""
    rng = np.random.default_rng(0)
    graphs = (
        nx.powerlaw_cluster_graph(int(rng.integers(12, most_nodes)), 1 + seed % 4, rng.random(), seed=seed)
        for seed in range(n_networks)
    )
    return pd.concat(
        pd.DataFrame(np.sort(graph.edges, axis=1), columns=["source", "target"]).assign(network=name)
        for name, graph in enumerate(graphs)
    )


def check(study, is_corpus):
    runs = study.runs
    assert study.failures.empty
    assert runs.auc.between(runs.auc_lower, runs.auc_upper).all()
    assert (runs.get("auc_supervised", runs.auc) <= runs.auc_upper_supervised).all()
    if is_corpus:
        products = (study.table.p1 * study.table.p2).groupby(study.table.feature).mean()
        np.testing.assert_allclose(products[list(TABLE_S1)], list(TABLE_S1.values()), atol=0.005)


def command(*words):
    """The seconds and the peak memory, in MB, of a whole `gpulink` process."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(
        [sys.executable, "-m", "gpulink", *map(str, words)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.01)
    assert process.returncode == 0
    return time.perf_counter() - started, peak / 1e6


def run(bench):
    is_corpus, repeats = bench.data is not None and not bench.rehearsal, bench.size(200, 2)
    if is_corpus:
        links = pd.read_parquet(bench.data / "corpus" / "corpus.parquet")
    else:
        links = stand_in(bench.size(550, 2), bench.size(1000, 20))
    name = f"{links.network.nunique()} {'corpus' if is_corpus else 'generated'} x {repeats}"
    networks = [rows[["source", "target"]].to_numpy(np.int64) for _, rows in links.groupby("network")]
    indexes = scipy_loop.INDEXES[:2] if bench.rehearsal else None
    loop_repeats = 1 if bench.on_gpu else LOOP_REPEATS
    seconds, aucs = once(get_device("cpu"), lambda: scipy_loop.mean_aucs(networks, loop_repeats))
    peers = {"SciPy loop, 4 indexes": seconds * repeats / loop_repeats}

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
                words = ["--threads", gl.get_threads(), *(["--classifier", classifier] if classifier else [])]
                seconds, notes["peak MB"] = command("study", path, "--out", out, "--device", "cpu", *words)
            result = gl.load_study(out)
            check(result, is_corpus)
            if not bench.rehearsal:  # the loop draws other splits, so only means over many can agree
                np.testing.assert_allclose(result.means().auc[scipy_loop.INDEXES], aucs, atol=0.01)
            yield Row(title, name, seconds, peers, notes)
