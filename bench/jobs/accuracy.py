"""The accuracy of auto on 61 corpus networks, and that of published predictors on the same splits."""

from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse

import gpulink as gl
from bench.harness import Measurement
from bench.timing import once

METRICS = ["auc", "precision", "average_precision"]


def measure(bench, links, seed, index="auto"):
    """The first fifth of the permuted links is hidden, all nodes stay, and every unlinked pair is ranked."""
    links = links[np.random.default_rng(seed).permutation(len(links))]
    hidden, seen = np.split(links, [len(links) // 5])
    adjacency = scipy.sparse.coo_array((np.ones(len(seen)), seen.T), shape=(links.max() + 1,) * 2)
    graph = gl.Graph(adjacency, bipartite=False, device=bench.device)
    call = partial(gl.evaluate, graph, index, test=hidden, metrics=METRICS, negatives="all", bipartite=False)
    if bench.on_gpu:
        call()  # compiles the kernels
    seconds, result = once(bench.device, call)
    return {**result.table.loc[index, METRICS], "seconds": seconds}


def run(bench, index="auto"):
    job = f"Accuracy of {index}"
    if not bench.published:
        generated = np.sort(nx.powerlaw_cluster_graph(bench.size(300, 12), 2, 0.5, seed=0).edges, axis=1)
        files = [(network.name, network.links()) for network in bench.small_files()]
        for name, links in files if bench.files else [("generated", generated)]:
            figures = measure(bench, links, 0, index)
            yield Measurement(job, name, figures.pop("seconds"), notes=figures)
        return
    published = pd.read_csv(bench.data / "reference" / "accuracy.tsv", sep="\t").set_index("network")
    names = pd.read_csv(bench.data / "corpus" / "networks.tsv", sep="\t", index_col="id").name
    corpus = pd.read_parquet(bench.data / "corpus" / "corpus.parquet").groupby("network")
    # A GPU computes only the model's inputs, so a few networks are enough to show that it agrees.
    networks = published.index.unique()[:: 12 if bench.on_gpu else 1]
    ours = pd.DataFrame(
        [measure(bench, corpus.get_group(id)[["source", "target"]].to_numpy(), id, index) for id in networks],
        index=networks,
    )
    # The boards are monthly snapshots of one system, and so count one kind of network many times.
    boards = names[networks].str.startswith("Norwegian_Board").to_numpy()
    for title, chosen in (
        ("networks", networks),
        ("boards", networks[boards]),
        ("others", networks[~boards]),
    ):
        means = ours.loc[chosen].mean()
        notes = dict(means[METRICS])
        for method, row in published.loc[chosen].groupby("method")[METRICS].mean().iterrows():
            notes[method] = " ".join(f"{value:.3f}" for value in row)
        yield Measurement(job, f"{len(chosen)} {title}", means.seconds, notes=notes)
