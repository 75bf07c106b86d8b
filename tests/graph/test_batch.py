import pickle

import networkx as nx
import numpy as np
import pytest

from gpulink.graph.batch import GraphBatch, Member
from tests.support.graphs import FAMILIES, all_pairs, batch_of, ends_on


def links_of(batch):
    return list(zip(*(batch.device.to_host(end).tolist() for end in batch.links()), strict=True))


def sorted_links(graph):
    return sorted(tuple(sorted(link)) for link in graph.edges)


def test_loops_and_repeats_are_dropped(device):
    batch = GraphBatch.from_links(device, [Member(5)], np.array([3, 1, 1, 0, 1]), np.array([1, 3, 1, 1, 3]))
    assert links_of(batch) == [(0, 1), (1, 3)]
    assert device.to_host(batch.degree).tolist() == [1, 2, 0, 1, 0]


def test_a_graph_without_links(device):
    batch = batch_of(device, nx.empty_graph(3))
    assert (batch.n_nodes, links_of(batch), batch.max_degree) == (3, [], 0)


def test_members_come_back_out_of_a_repeated_batch(device):
    graphs = list(FAMILIES.values())
    batch = batch_of(device, *graphs).repeat(2)
    assert [links_of(batch.member(i)) for i in range(batch.n_members)] == [*map(sorted_links, graphs)] * 2
    assert device.to_host(batch.member_of(device.asarray([0, 9, 10]))).tolist() == [0, 0, 1]
    assert links_of(pickle.loads(pickle.dumps(batch))) == links_of(batch)


def test_keep_links_gives_the_graph_of_the_kept_links(device):
    batch = batch_of(device, *FAMILIES.values())
    keep = np.random.default_rng(0).random(batch.n_links) < 0.6
    expected = nx.empty_graph(batch.n_nodes)
    expected.add_edges_from(np.array(links_of(batch))[keep].tolist())
    kept = batch.keep_links(device.asarray(keep)).adjacency
    assert np.array_equal(device.to_host(kept.toarray()), nx.to_numpy_array(expected))


@pytest.mark.parametrize("family", ["isolated", "hubs"])
def test_has_link(device, family):
    graph = FAMILIES[family]
    pairs = all_pairs(graph)
    linked = batch_of(device, graph).has_link(*ends_on(device, pairs))
    assert device.to_host(linked).tolist() == [graph.has_edge(*pair) for pair in pairs]
