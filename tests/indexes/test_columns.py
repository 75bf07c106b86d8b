"""The weighted, directed and temporal indexes of given pairs."""

import networkx as nx
import numpy as np
import pytest

import gpulink as gl
from gpulink.graph.batch import GraphBatch
from gpulink.indexes import INDEXES
from gpulink.indexes.scorer import Scorer
from tests.support import column_reference as reference
from tests.support.column_reference import lines_of
from tests.support.graphs import ends_on

WITH_COLUMNS = [name for name, spec in INDEXES.items() if spec.requires not in (None, "node features")]
HUBS = nx.disjoint_union(nx.barabasi_albert_graph(24, 4, seed=1), nx.empty_graph(1))


def ordered_pairs(n_nodes):
    return np.argwhere(np.eye(n_nodes) == 0)


def assert_scores(batch, pairs, expected):
    """`expected` has each index's scores of the pairs."""
    scorer = Scorer(list(expected))
    for column, found in zip(scorer.columns, scorer.score(batch, *ends_on(batch.device, pairs)), strict=True):
        found, wanted = batch.device.to_host(found), expected[column.name]
        np.testing.assert_allclose(found, wanted, column.spec.tolerance or 1e-13, 1e-270, err_msg=column.name)


def at(pairs, matrices, suffix=""):
    return {name + suffix: matrix[tuple(pairs.T)] for name, matrix in matrices.items()}


def test_each_member_of_a_batch_gets_its_own_scores_for_all_ordered_pairs(real_device):
    graphs = [
        HUBS,
        nx.empty_graph(3),
        nx.star_graph(20),
        nx.gnp_random_graph(22, 0.8, seed=1),
        nx.path_graph(5),
    ]
    members = [lines_of(graph, seed) for seed, graph in enumerate(graphs)]
    batch = GraphBatch.concatenate([lines.batch(real_device) for lines in members])
    pairs = [ordered_pairs(lines.n_nodes) for lines in members]
    each = [at(some, reference.scores(lines)) for some, lines in zip(pairs, members, strict=True)]
    expected = {name: np.concatenate([scores[name] for scores in each]) for name in each[0]}
    shifted = [some + first for some, first in zip(pairs, batch.node_start, strict=False)]
    assert_scores(batch, np.concatenate(shifted), expected)


@pytest.mark.parametrize("index", WITH_COLUMNS)
def test_an_index_names_the_column_that_the_graph_lacks(index):
    keyword = {"W": "weight=", "T": "time="}.get(index[0], "directed=True")
    for call in (lambda: gl.score("karate", [(0, 9)], index), lambda: gl.predict("karate", index)):
        with pytest.raises(gl.InputError, match=f"{index} needs .*{keyword}"):
            call()
