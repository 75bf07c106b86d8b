"""The far ends: a few pairs on a huge graph, very many pairs, names as text, threads, and a billion links."""

import numpy as np
import pandas as pd

import gpulink as gl
from bench import networks
from bench.harness import Row
from bench.jobs.common import NINE
from bench.peers import gpu_pair_scores
from bench.timing import once
from gpulink.device import using_threads

BYTES_PER_LINK_TO_LOAD = 60  # the input, its entries both ways, and the sort's spare copy


def few_pairs(bench):
    """The time of a call must not grow with the graph."""
    for side in (bench.size(100, 4), bench.size(2000, 5)):
        lattice = networks.Network(
            f"lattice of {side}²", bench.device, lambda s=side: networks.lattice_links(bench.device, s)
        )
        pairs = lattice.pairs(links=5, random=5)
        yield bench.compare(
            "10 pairs, 22 indexes", lattice, lambda g, pairs=pairs: gl.score(g, pairs), {}, same=None
        )


def many_pairs(bench):
    network = bench.rmat(22 if bench.on_gpu else 18)
    n_pairs = bench.size(100_000_000 if bench.on_gpu else 10_000_000, 50)
    row = bench.compare(
        "Nine common-neighbour indexes of uniform pairs",
        network,
        lambda g: gl.score(g, network.pairs(g.backend, 0, n_pairs), NINE),
        {},
        same=None,
    )
    row.notes["million pairs a second"] = n_pairs / row.seconds / 1e6
    yield row
    if bench.on_gpu and (peers := gpu_pair_scores.cugraph_jaccard(bench, network, network.pairs())):
        yield bench.compare(
            "Jaccard of given pairs",
            network,
            lambda g: gl.score(g, network.pairs(), "Jaccard"),
            peers,
            same=None,
        )


def names_as_text(bench):
    network = bench.rmat(17)
    names = pd.array([f"node {node:07}" for node in range(network.graph().n_nodes)])
    graph = gl.Graph(
        pd.DataFrame({end: names.take(ids) for end, ids in network.graph().links().items()}),
        device=bench.device,
    )
    numbered = network.pairs(links=graph.n_links // 5, random=0)
    pairs = pd.DataFrame({"source": names.take(numbered[:, 0]), "target": names.take(numbered[:, 1])})
    by_number = bench.time(lambda: gl.score(network.graph(), numbered, "RA"))
    by_name = bench.time(
        lambda: gl.score(graph, pairs, "RA"),
        lambda ours: np.testing.assert_array_equal(ours.RA, by_number.result.RA),
    )
    yield Row(
        "RA of pairs named by text",
        network.name,
        by_name.seconds,
        notes={"times as long as by number": by_name.seconds / by_number.seconds},
    )


def threads(bench):
    network = bench.rmat(15)
    for indexes in ("RA", "A2,A3,A4", "CH2-L3"):

        def call(indexes=indexes):
            return gl.score(network.graph(), network.pairs(), indexes)

        with using_threads(1):
            alone = bench.time(call).seconds
        seconds = bench.time(call).seconds
        yield Row(
            f"{gl.get_threads()} threads against one, on {network.name}",
            indexes,
            seconds,
            notes={"speed-up": alone / seconds},
        )


def billion_links(bench):
    device, xp = bench.device, bench.device.xp
    n_links, n_nodes = bench.size(1_010_000_000, 100), bench.size(1 << 26, 40)
    device.release_memory()
    if device.free_memory() < BYTES_PER_LINK_TO_LOAD * n_links:
        return
    links = xp.empty((n_links, 2), dtype=np.int32)
    for part in device.batches(n_links, 100):
        links[part] = networks.uniform_links(device, n_nodes, part.stop - part.start, part.start)
    load, graph = once(device, lambda: gl.Graph(links, device=device))
    links = None
    batch = graph.batch
    # Two nodes of one row have at least that row's node in common.
    start = batch.row_start[:-1][batch.degree >= 2][: bench.size(10_000_000, 5)]
    pairs = device.asarray(
        graph.names.take(batch.neighbors[xp.stack([start, start + 1], axis=1).ravel()])
    ).reshape(-1, 2)

    def check(scores):
        assert bench.on_host(scores)["CN"].min() >= 1

    seconds = bench.time(lambda: gl.score(graph, pairs, NINE), check).seconds
    notes = {"graph's links": graph.n_links, "seconds to load": load, "pairs": len(pairs)}
    yield Row("Nine common-neighbour indexes on a billion links", "uniform", seconds, notes=notes)


def run(bench):
    for job in (few_pairs, many_pairs, *([billion_links] if bench.on_gpu else [names_as_text, threads])):
        yield from job(bench)
