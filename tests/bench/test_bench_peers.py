"""The benchmark's peers against plain formulas, on graphs large enough to reach each of their branches."""

import networkx as nx
import numpy as np
import pytest

import gpulink as gl
from bench.harness import ONE_THREAD, Bench, Measurement, Peer
from bench.networks import TimedGraph
from bench.peers import noise_loop, scipy_loop, top_links, walk_counts, zhang_indexes
from bench.timing import Timing
from gpulink.device import get_device
from tests.support.dense_formulas import ZHANG, Dense

GRAPHS = {
    "clustered": nx.powerlaw_cluster_graph(120, 3, 0.5, seed=0),
    "scattered": nx.disjoint_union_all([nx.karate_club_graph(), nx.empty_graph(2), nx.wheel_graph(30)]),
    "hubs": nx.barabasi_albert_graph(700, 2, seed=0),
}


def network_of(graph):
    return TimedGraph("graph", get_device("cpu"), lambda: np.array(graph.edges))


@pytest.fixture(params=GRAPHS)
def network(request):
    return network_of(GRAPHS[request.param])


def test_a_peer_on_one_thread_is_compared_per_thread(monkeypatch):
    monkeypatch.setattr(gl, "get_threads", lambda: 4)
    monkeypatch.setattr("bench.harness.timed", lambda *_: Timing(8.0, 8.0, None))
    whole = Peer(list, print)
    peers = {"all threads": whole, "one thread, half the job": whole._replace(share=0.5, one_thread=True)}
    row = Bench(get_device("cpu")).add_peers(Measurement("job", "graph", 1.0), None, peers)
    assert list(row.peers.values()) == [8.0, 4.0] and row.notes[ONE_THREAD] == 4


def test_every_way_to_count_walks_agrees(network, monkeypatch):
    monkeypatch.setattr(walk_counts, "CELLS_PER_BLOCK", 1000)
    pairs, dense = network.pairs(links=50, random=50), network.adjacency.toarray()
    expected = {f"A{power}": np.linalg.matrix_power(dense, power)[*pairs.T] for power in (2, 3, 4)}
    peers = [prepare() for prepare in walk_counts.peers(network.adjacency, pairs).values()]
    assert len(peers) >= 3
    for peer in peers:
        peer.check(expected, peer.call())
        with pytest.raises(AssertionError):
            peer.check(expected | {"A4": expected["A4"] + 1}, peer.call())


@pytest.mark.parametrize("top", [5, 300])
def test_the_peers_list_of_the_whole_graph_is_exact(network, top, monkeypatch):
    pytest.importorskip("sparse_dot_topn")
    monkeypatch.setattr(top_links, "FIRST_ROWS", 4)
    monkeypatch.setattr(top_links, "FIRST_PER_ROW", 2)
    (peer,) = top_links.of_whole_graph(top_links.ra_product(network), top).values()
    peer.check(gl.predict(network.graph(), "RA", top=top), peer.call())
    with pytest.raises(AssertionError):
        peer.check(gl.predict(network.graph(), "AA", top=top), peer.call())


def test_zhangs_indexes_are_their_dense_formulas_up_to_a_factor(network):
    dense = Dense(network.adjacency)
    pairs = np.argwhere(np.triu(dense.A == 0, 1))[::7]
    found = zhang_indexes.scores(network.adjacency, pairs)
    assert found.keys() == ZHANG.keys() == set(zhang_indexes.INDEXES)
    for name, column in found.items():
        expected = ZHANG[name](dense)[*pairs.T]
        np.testing.assert_allclose(column / column.max(), expected / expected.max(), atol=1e-9, err_msg=name)


def test_the_loops_scores_are_those_of_whole_matrix_products(network):
    pairs, dense = network.pairs(links=50, random=50), Dense(network.adjacency)
    halved, square = dense.A / np.sqrt(np.maximum(dense.k, 1)), dense.cn()
    walks = square + 0.02 * square @ dense.A + 0.0004 * square @ square
    expected = np.array([square, ZHANG["RA"](dense), halved @ dense.A @ halved.T, walks])[:, *pairs.T]
    np.testing.assert_allclose(scipy_loop.scores(network.links(), dense.n, pairs), expected, rtol=1e-12)


def test_the_loops_auc_counts_a_tie_as_half():
    assert scipy_loop.auc(np.array([2, 1, 1, 0, 3]), n_positives=2) == 3.5 / 6


def test_the_loops_swaps_keep_the_degrees_and_make_no_loop_or_repeat(network):
    links, n_nodes = network.links(), network.graph().n_nodes
    linked, counts = scipy_loop.link_table(links, n_nodes), [2, 40]
    levels = noise_loop.swapped(links, linked, counts, np.random.default_rng(0))
    for count, noisy in zip(counts, levels, strict=True):
        np.testing.assert_array_equal(np.bincount(noisy.ravel()), np.bincount(links.ravel()))
        assert (noisy[:, 0] < noisy[:, 1]).all() and len(np.unique(noisy, axis=0)) == len(links)
        # A later swap may undo part of an earlier one.
        assert count / 2 < (~linked[*noisy.T]).sum() <= count
