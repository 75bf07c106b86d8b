from math import fsum, prod

import networkx as nx
import numpy as np
import pytest

from gpulink.counts.nodes import inverse_degree
from gpulink.counts.pairs import PairCounts
from gpulink.counts.paths_by_pair import by_pair_pays
from gpulink.counts.walks import count_walks
from tests.support.graphs import FAMILIES, all_pairs, batch_of, ends_on
from tests.support.reference import simple_paths


@pytest.fixture
def by_pair(device, tune):
    limits = ("most_by_pair_nodes", "by_pair_crowding", "by_pair_walks")
    tune(device, "pairs", **dict.fromkeys(limits, 1 << 20))


def assert_as_listed(device, graphs, pairs_of):
    batch = batch_of(device, *graphs)
    ends = [pairs_of(graph) + first for graph, first in zip(graphs, batch.node_start, strict=False)]
    pairs = PairCounts(batch, *ends_on(device, np.concatenate(ends)))
    assert by_pair_pays(pairs)
    counts, sums = map(device.to_host, count_walks(pairs, 4, simple=True, factor=inverse_degree))
    for row, links in enumerate((2, 3, 4)):
        terms = [
            [prod(1 / graph.degree[u] for u in path[1:-1]) for path in simple_paths(graph, a, b, links)]
            for graph in graphs
            for a, b in pairs_of(graph).tolist()
        ]
        np.testing.assert_array_equal(counts[row], list(map(len, terms)))
        np.testing.assert_allclose(sums[row], list(map(fsum, terms)), rtol=1e-13, atol=0)


def test_all_pairs_of_a_batch_of_every_family(device, by_pair):
    assert_as_listed(device, list(FAMILIES.values()), all_pairs)


def test_rows_too_long_to_be_copied(device, by_pair):
    graph = nx.complete_bipartite_graph(3, 200)
    graph.add_edges_from([(0, 1), (3, 4), (4, 5)])
    assert_as_listed(device, [graph], lambda _: np.array([(3, 4), (3, 5), (9, 8), (0, 7), (1, 2), (4, 9)]))


def test_pairs_that_share_ends_or_have_many_walks_go_by_source(device, tune):
    tune(device, "pairs", most_by_pair_nodes=4096)

    def pays(graph, step):
        return by_pair_pays(PairCounts(batch_of(device, graph), *ends_on(device, all_pairs(graph)[::step])))

    assert pays(nx.cycle_graph(40), 20)
    assert not pays(nx.cycle_graph(40), 1)
    assert not pays(nx.complete_graph(40), 20)
