"""Many linked pairs of one node get their simple paths from their walks. That must lose no accuracy."""

import math

import networkx as nx
import numpy as np
import pytest

from gpulink.counts.linked import many_linked
from gpulink.counts.nodes import inverse_root_degree
from gpulink.counts.pairs import PairCounts
from gpulink.counts.walks import count_walks
from gpulink.indexes.scorer import Scorer
from tests.support.graphs import ends_on
from tests.support.predict_reference import with_columns

# A dense part has far more paths than returning walks, and a sparse part with leaves far fewer.
GRAPH = nx.compose(nx.gnp_random_graph(13, 0.7, seed=1), nx.barabasi_albert_graph(30, 1, seed=2))
PAIRS = [(a, b) for a in range(8) for b in GRAPH if a != b]


def paths_of(a, b, links):
    return [path for path in nx.all_simple_paths(GRAPH, a, b, links) if len(path) == links + 1]


def test_counts_and_l3(real_device):
    batch = with_columns(GRAPH, directed=True)[1].to(real_device)
    pairs = PairCounts(batch, *ends_on(real_device, np.array(PAIRS)))
    assert many_linked(pairs) is not None
    counts = real_device.to_host(count_walks(pairs, 4, simple=True).counts)
    assert counts.tolist() == [[len(paths_of(*pair, links)) for pair in PAIRS] for links in (2, 3, 4)]
    expected = [
        math.fsum((GRAPH.degree[u] * GRAPH.degree[v]) ** -0.5 for _, u, v, _ in paths_of(*pair, 3))
        for pair in PAIRS
    ]
    sums = count_walks(pairs, 3, True, inverse_root_degree).sums[1]
    np.testing.assert_allclose(real_device.to_host(sums), expected, rtol=1e-13)


@pytest.mark.parametrize("orders", [0.3, 100])
def test_weights_of_any_range(real_device, orders):
    _, batch = with_columns(
        GRAPH, directed=True, values=lambda random, n: 10 ** random.uniform(-orders, orders, n)
    )
    w = np.zeros((len(GRAPH),) * 2)
    w[batch.links()] = batch.link_weights
    w += w.T
    over_root = w / np.sqrt(w.sum(axis=0))
    expected = [
        math.fsum(over_root[a, u] * w[u, v] * over_root[b, v] for a, u, v, b in paths_of(*pair, 3))
        for pair in PAIRS
    ]
    (scores,) = Scorer("WL3").score(batch.to(real_device), *ends_on(real_device, np.array(PAIRS)))
    np.testing.assert_allclose(real_device.to_host(scores), expected, rtol=1e-13, atol=1e-280)
