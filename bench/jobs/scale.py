"""Extreme cases: a few pairs on a huge graph, very many pairs, names as text, threads, a billion links."""

from functools import partial

import numpy as np
import pandas as pd

import gpulink as gl
from bench import networks
from bench.harness import CPU_BACK_END, Measurement, Peer, assert_same_columns
from bench.jobs.common import NINE, entries
from bench.peers import gpu_pair_scores
from bench.timing import once
from gpulink.device import get_device, using_threads

BYTES_PER_LINK_TO_LOAD = 60  # the input, its entries both ways, and the sort's spare copy
LARGEST_SCALE = 24


def few_pairs(bench):
    """The time of a call must not grow with the graph."""
    lattices = (
        networks.TimedGraph(
            f"lattice of {side}²", bench.device, partial(networks.lattice_links, bench.device, side)
        )
        for side in (bench.size(100, 4), bench.size(2000, 5))
    )
    for network in bench.files_or(*lattices):
        call = partial(gl.score, pairs=network.pairs(links=5, random=5))
        yield bench.compare("10 pairs, 22 indexes", network, call, {}, same=None)


def many_pairs(bench):
    n_pairs = bench.size(100_000_000 if bench.on_gpu else 10_000_000, 50)
    for network in bench.files_or(bench.rmat(22 if bench.on_gpu else 18)):
        call = partial(gl.score, pairs=network.pairs(links=0, random=n_pairs), indexes=NINE)
        row = bench.compare("Nine common-neighbour indexes of uniform pairs", network, call, {}, same=None)
        row.notes["million pairs a second"] = n_pairs / row.seconds / 1e6
        yield row


def names_as_text(bench):
    for network in bench.files_or(bench.rmat(17)):
        yield by_name(bench, network)


def by_name(bench, network):
    """Score pairs that are named by text. Text lives on the host, so the pairs and results do too."""
    names = pd.array([f"node {node:07}" for node in range(network.graph().n_nodes)])

    def named(ends):
        return pd.DataFrame({"source": names.take(ends[:, 0]), "target": names.take(ends[:, 1])})

    graph = gl.Graph(named(network.links()), device=bench.device)
    numbered = network.pairs(get_device("cpu"), links=graph.n_links // 5, random=0)
    pairs = named(numbered)
    by_number = bench.time(lambda: gl.score(network.graph(), numbered, "RA"))
    ours = bench.time(
        partial(gl.score, graph, pairs, "RA"),
        lambda scores: np.testing.assert_array_equal(scores.RA, by_number.result.RA),
    )
    notes = {"times as long as by number": ours.seconds / by_number.seconds}
    on_cpu = Peer(partial(gl.score, graph.to("cpu"), pairs, "RA"), assert_same_columns)
    row = Measurement("RA of pairs named by text", network.name, ours.seconds, notes=notes)
    return bench.add_peers(row, ours.result, {CPU_BACK_END: on_cpu} if bench.on_gpu else {})


def threads(bench):
    for network in bench.files_or(bench.rmat(15)):
        for indexes in ("RA", "A2,A3,A4", "CH2-L3"):
            call = partial(gl.score, network.graph(), network.pairs(), indexes)
            with using_threads(1):
                alone = bench.time(call).seconds
            seconds = bench.time(call).seconds
            title = f"{gl.get_threads()} threads against one, on {network.name}"
            yield Measurement(title, indexes, seconds, notes={"speed-up": alone / seconds})


def has_memory_for(bench, n_links):
    bench.release_memory()
    needed = BYTES_PER_LINK_TO_LOAD * n_links
    if bench.device.free_memory() < needed:
        bench.left_out.append(f"{n_links:,} links need {needed / 1e9:.0f} GB free on the card")
        return False
    return True


def largest_rmat(bench):
    if not has_memory_for(bench, bench.size(16 << LARGEST_SCALE, 512)):
        return
    network, each = bench.rmat(LARGEST_SCALE), bench.size(2_000_000, 20)  # M/10 would take the CPU a minute
    pairs = network.pairs(links=each, random=each)
    yield bench.compare(
        "RA of given pairs, on the largest R-MAT",
        network,
        network.scoring("RA", each, each),
        gpu_pair_scores.common(bench, network, pairs, all_nine=False),
        entries=entries(network, pairs),
    )


def billion_links(bench):
    device, xp = bench.device, bench.device.xp
    n_links, n_nodes = bench.size(1_010_000_000, 100), bench.size(1 << 26, 40)
    if not has_memory_for(bench, n_links):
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
    yield Measurement("Nine common-neighbour indexes on a billion links", "uniform", seconds, notes=notes)


def run(bench):
    jobs = [few_pairs, many_pairs, names_as_text]
    if not bench.on_gpu:
        jobs.append(threads)
    elif not bench.files:
        jobs += [largest_rmat, billion_links]
    for job in jobs:
        yield from job(bench)
