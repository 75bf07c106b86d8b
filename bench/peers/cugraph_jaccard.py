"""cuGraph's Jaccard index: of given pairs, and the best of all pairs."""

from __future__ import annotations

from functools import partial
from importlib import import_module

import numpy as np

import gpulink as gl
from bench.harness import Bench, Peer, Peers, installed
from bench.networks import TimedGraph
from bench.peers.top_links import sampled_sources
from gpulink.device.gpu_memory import keeping_allocator

FLOAT32 = 1e-6  # cuGraph counts and divides in single precision.

assert_close = partial(np.testing.assert_allclose, rtol=FLOAT32, equal_nan=False)


def given_pairs(bench: Bench, network: TimedGraph, pairs) -> Peers:
    return _where_installed(bench, partial(_given_pairs, network, pairs))


def best_pairs(bench: Bench, network: TimedGraph, top: int) -> Peers:
    return _where_installed(bench, partial(_best_pairs, network, top))


def _where_installed(bench: Bench, prepare) -> Peers:
    if not (bench.on_gpu and installed("cugraph")):
        return {}
    with keeping_allocator():  # Otherwise the later jobs would run on another allocator.
        import_module("cugraph")
    return {"cuGraph": prepare}


def _graph(network: TimedGraph):
    """cuGraph renumbers the nodes its own way, and knows of those without links only if told."""
    import cudf
    import cugraph

    batch, graph = network.graph().batch, cugraph.Graph()
    a, b = batch.links()
    nodes = cudf.Series(network.device.xp.arange(batch.n_nodes, dtype=np.int32))
    graph.from_cudf_edgelist(cudf.DataFrame({"source": a, "destination": b}), vertices=nodes)
    return graph


def _given_pairs(network: TimedGraph, pairs) -> Peer:
    import cudf
    import cugraph

    asked = cudf.DataFrame({"first": pairs[:, 0].astype(np.int32), "second": pairs[:, 1].astype(np.int32)})
    graph = _graph(network)

    def check(ours, theirs):
        # Two nodes without links are 0/0.
        assert_close(ours["Jaccard"], theirs.to_pandas()["jaccard_coeff"].fillna(0))

    return Peer(lambda: cugraph.jaccard(graph, asked), check)


def _best_pairs(network: TimedGraph, top: int) -> Peer:
    """Prepare cuGraph's list of the best pairs.

    That list includes links, and has each pair once from each end. So cuGraph is asked for just enough rows
    to hold `top` unlinked pairs. Finding that number and filtering the list are not timed.

    It scores every pair two steps apart, billions on a large graph, so it runs from a sample of sources.
    """
    import cudf
    import cugraph

    graph, (sample, share) = network.graph(), sampled_sources(network)
    sources, links = network.device.to_host(sample), network.links()
    expected = gl.predict(graph, "Jaccard", top=top, nodes=sources)
    of_links = gl.score(graph, links[np.isin(links, sources).any(axis=1)], "Jaccard")["Jaccard"]
    length = 2 * (top + int((of_links >= expected["score"].min() * (1 - FLOAT32)).sum()))
    theirs, vertices = _graph(network), cudf.Series(sample.astype(np.int32))

    def call():
        return cugraph.all_pairs_jaccard(theirs, vertices=vertices, topk=length)

    return Peer(call, lambda _, listed: check_best(network, expected, listed.to_pandas()), share)


def check_best(network: TimedGraph, ours, theirs) -> None:
    """Compare the lists by score, and by pair above the last score, since cuGraph breaks ties differently."""
    pairs, scores = (
        np.sort(theirs[["first", "second"]].to_numpy(np.int64)),
        theirs["jaccard_coeff"].to_numpy(),
    )
    assert_close(gl.score(network.graph(), pairs, "Jaccard")["Jaccard"], scores)
    links = network.links()
    links = set(map(tuple, links[np.isin(links, pairs).all(axis=1)]))
    unlinked = {
        pair: score for pair, score in zip(map(tuple, pairs), scores, strict=True) if pair not in links
    }
    assert_close(ours["score"], sorted(unlinked.values(), reverse=True)[: len(ours)])
    clear = ours[ours["score"] > ours["score"].min() * (1 + FLOAT32)]
    assert set(map(tuple, np.sort(clear[["source", "target"]].to_numpy()))) <= unlinked.keys()
