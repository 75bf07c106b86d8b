import networkx as nx
import numpy as np
import pandas as pd
import pytest

from gpulink.tasks.scorer import Scorer
from tests.community_reference import INDEXES, scores
from tests.graphs import FAMILIES, all_pairs, batch_of, ends_on


def scored(batch, pairs, indexes=INDEXES):
    columns = Scorer(indexes).score(batch, *ends_on(batch.device, np.asarray(pairs)))
    return np.column_stack([batch.device.to_host(column) for column in columns])


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-13, atol=0, equal_nan=False)


def test_all_pairs_of_a_batch_of_every_family(device):
    batch = batch_of(device, *FAMILIES.values())
    pairs = [
        all_pairs(graph) + first for graph, first in zip(FAMILIES.values(), batch.node_start, strict=False)
    ]
    expected = [scores(graph, a, b) for graph in FAMILIES.values() for a, b in all_pairs(graph).tolist()]
    assert_close(scored(batch, np.concatenate(pairs)), expected)


@pytest.mark.parametrize("file", ["karate_ch.csv", "karate_ch_linked.csv"])
def test_agrees_with_the_authors_program(device, shared, file):
    table = pd.read_csv(shared / "reference" / file)
    found = scored(batch_of(device, nx.karate_club_graph()), table[["a", "b"]])
    assert_close(found, table[[index.replace("-", "_") for index in INDEXES]])


@pytest.mark.parametrize("position", range(4))
def test_each_index_alone(device, position):
    graph = FAMILIES["hubs"]
    pairs = all_pairs(graph)[::3, ::-1]
    expected = [[scores(graph, a, b)[position]] for a, b in pairs.tolist()]
    assert_close(scored(batch_of(device, graph), pairs, INDEXES[position]), expected)


def test_hubs_with_hubs_and_with_leaves(device):
    graph = nx.gnm_random_graph(2400, 1500, seed=1)
    random = np.random.default_rng(1)
    for hub, degree in enumerate([2100, 300, 70]):
        graph.add_edges_from(
            (hub, node) for node in random.choice(range(3, 2400), degree, replace=False).tolist()
        )
    graph.add_edge(0, 1)
    pairs = [(0, 1), (2, 1)] + [(node, hub) for hub in range(3) for node in range(10, 18)]
    assert_close(scored(batch_of(device, graph), pairs), [scores(graph, a, b) for a, b in pairs])
