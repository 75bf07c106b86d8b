"""SVD, EASE and LO against their dense formulas."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpulink as gl
from gpulink.device import Rows, get_device
from gpulink.graph.batch import GraphBatch, Member
from gpulink.indexes.scorer import Scorer
from gpulink.solvers import gram, truncated
from gpulink.solvers.eigenpairs import all_eigenpairs
from gpulink.solvers.ridge import Ridge
from gpulink.topk.best_links import best_links
from gpulink.topk.selection import Selection
from tests.support import factorised_formulas as dense
from tests.support.emulator.quick import QUICK
from tests.support.graphs import FAMILIES, all_pairs, batch_of, ends_on
from tests.support.predict_reference import Reference

pytestmark = pytest.mark.filterwarnings("ignore:the graph is bipartite", "ignore:SVD reproduces")

FORMULAS = {
    "SVD(rank=3)": lambda a: dense.svd(a, 3),
    "SVD": lambda a: a,
    "EASE(l2=2)": lambda a: dense.ease(a, 2) + dense.ease(a, 2).T,
    "LO": lambda a: dense.lo(a, 0.001),
    "LO(alpha=0.5)": lambda a: dense.lo(a, 0.5),
}


@pytest.fixture(autouse=True)
def eliminating(monkeypatch):
    """Eliminate rows before inverting, as on larger graphs, wherever there are more than a few."""
    monkeypatch.setattr(gram, "ELIMINATES_BETWEEN", (7, 1000))
    monkeypatch.setattr(gram, "BAND", 3)


def adjacency_of(graph):
    return nx.to_numpy_array(graph, range(len(graph)), weight=None)


def whole(device, entries, n):
    """Return the matrix of `entries(a, b)`, with a diagonal of 0."""
    pairs, matrix = np.argwhere(~np.eye(n, dtype=bool)), np.zeros((n, n))
    matrix[tuple(pairs.T)] = device.to_host(entries(*ends_on(device, pairs)))
    return matrix


def assert_scores(found, expected):
    np.testing.assert_allclose(found, expected - np.diag(expected.diagonal()), rtol=1e-8, atol=3e-10)


@pytest.mark.parametrize("index", FORMULAS)
def test_a_batch_of_every_family(device, index):
    graphs = [nx.empty_graph(3), *FAMILIES.values()]
    batch = batch_of(device, *graphs)
    pairs = [all_pairs(graph) + first for graph, first in zip(graphs, batch.node_start, strict=False)]
    expected = [FORMULAS[index](adjacency_of(graph))[tuple(all_pairs(graph).T)] for graph in graphs]
    found = device.to_host(Scorer(index).score(batch, *ends_on(device, np.concatenate(pairs)))[0])
    np.testing.assert_allclose(found, np.concatenate(expected), rtol=1e-8, atol=3e-10)
    assert not found[abs(np.concatenate(expected)) < 1e-13].any() or index != "SVD(rank=3)"


def incidence(shape):
    """It has equal rows, equal columns and an empty one of each."""
    matrix = (np.random.default_rng(1).random(shape) < 0.35) * 1.0
    matrix[2], matrix[3] = matrix[1], 0
    matrix[:, 4], matrix[:, 5], matrix[:, 0] = matrix[:, 1], matrix[:, 1], 0
    return matrix


def two_sided(device, matrix):
    a, b = ends_on(device, np.argwhere(matrix))
    return GraphBatch.from_links(device, [Member(sum(matrix.shape), len(matrix))], a, b + len(matrix))


def rows_of(device, matrix):
    row, column = np.nonzero(matrix)
    start = np.searchsorted(row, np.arange(len(matrix) + 1))
    return Rows(
        *(device.asarray(ids, np.int32) for ids in (start, column)), device.asarray(matrix[row, column])
    )


@pytest.mark.parametrize("shape", [(7, 19), (19, 8)])
def test_two_sides_with_values_and_a_history(device, shape):
    links = incidence(shape)
    values, history = (links * np.random.default_rng(seed).integers(1, 3, shape) for seed in (2, 3))
    graph, n = two_sided(device, links), sum(shape)
    valued, recent = (rows_of(device, dense.on_two_sides(matrix)) for matrix in (values, history))
    for found, expected in [
        (Ridge(graph).ease(3), dense.ease(links, 3)),
        (Ridge(graph, valued).ease(3), dense.ease(values, 3)),
        (Ridge(graph, history=recent).ease(3), dense.ease(links, 3, history)),
        (
            Ridge(graph).linear_optimization(0.2),
            dense.lo(dense.on_two_sides(links), 0.2)[: shape[0], shape[0] :],
        ),
        (truncated.svd(graph, 3), dense.svd(links, 3)),
        (truncated.svd(graph, 3, valued), dense.svd(values, 3)),
    ]:
        assert_scores(whole(device, found.entries, n), dense.on_two_sides(expected))
        rows, columns = np.unravel_index(np.arange(1, links.size, 41), shape)
        few = found.factors.entries(*ends_on(device, np.c_[rows, columns]))
        np.testing.assert_allclose(
            device.to_host(few) * (links == 0)[rows, columns],
            (expected * (links == 0))[rows, columns],
            atol=1e-12,
        )


def test_arcs_with_values(real_device):
    arcs = incidence((12, 12)) * (1 - np.eye(12)) * np.arange(1, 13)
    graph, rows = batch_of(real_device, nx.Graph(arcs + arcs.T)), rows_of(real_device, arcs)
    assert_scores(
        whole(real_device, Ridge(graph, rows, ordered=True).ease(5).entries, 12), dense.ease(arcs, 5)
    )
    found = whole(real_device, truncated.svd(graph, 2, rows, ordered=True).entries, 12)
    np.testing.assert_allclose(found, dense.svd(arcs, 2) * (1 - np.eye(12)), atol=1e-8)


ITERATED = {
    "hubs": nx.barabasi_albert_graph(130, 2, seed=1),
    "a lattice, whose values repeat": nx.convert_node_labels_to_integers(nx.grid_2d_graph(12, 12)),
    "a value that repeats past the block": nx.disjoint_union_all(
        [nx.wheel_graph(9), *[nx.path_graph(4)] * 40]
    ),
    "a bipartite graph": nx.bipartite.random_graph(60, 70, 0.1, seed=2),
}


@pytest.mark.parametrize("name", ITERATED)
def test_the_iteration_agrees_with_a_whole_decomposition(real_device, name):
    graph = ITERATED[name]
    found = truncated.svd(batch_of(real_device, graph), 7)
    assert_scores(whole(real_device, found.entries, len(graph)), dense.svd(adjacency_of(graph), 7))


def test_eigenpairs_of_small_and_large_components():
    graph = nx.disjoint_union_all([nx.path_graph(n) for n in (45, 5, 45, 5, 60)])
    values, vectors = map(QUICK.to_host, all_eigenpairs(batch_of(QUICK, graph)))
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(len(graph)), atol=1e-12)
    np.testing.assert_allclose(vectors * values @ vectors.T, adjacency_of(graph), atol=1e-12)


def test_the_iteration_on_a_matrix_of_lower_rank_than_its_block(device, monkeypatch):
    monkeypatch.setattr(truncated, "DENSE_UP_TO_WIDTHS", 1)
    links = np.random.default_rng(0).random((5, 24)) < 0.5
    links = np.repeat(links, 6, axis=0) * 1.0
    found = truncated.svd(two_sided(device, links), 7)
    assert_scores(whole(device, found.entries, 54), dense.on_two_sides(links))


@pytest.mark.parametrize("index", ["SVD(rank=5)", "EASE(l2=5)", "LO"])
def test_scores_survive_relabelling_and_are_0_across_components(index):
    graph = nx.disjoint_union_all([nx.barabasi_albert_graph(110, 2, seed=3), *[nx.wheel_graph(20)] * 3])
    pairs, new = all_pairs(graph), np.random.default_rng(0).permutation(len(graph))
    scores = gl.score(graph, pairs, index).iloc[:, 2]
    relabelled = gl.score(nx.relabel_nodes(graph, dict(enumerate(new.tolist()))), new[pairs], index).iloc[
        :, 2
    ]
    np.testing.assert_allclose(relabelled, scores, rtol=1e-8, atol=3e-10 * index.startswith("SVD"))
    assert not scores[(pairs[:, 0] < 110) & (pairs[:, 1] >= 110)].any() and scores.any()


@pytest.mark.parametrize("index", ["SVD(rank=6)", "EASE(l2=5)", "CN>SVD(rank=6)"])
def test_lists_are_exact(real_device, index):
    graph = nx.disjoint_union(nx.barabasi_albert_graph(170, 2, seed=4), nx.path_graph(4))
    reference, g = Reference(graph, index), gl.Graph(graph, device=real_device)
    left_out = [row[:2] for row in reference.rows(per_node=1)[::2]]
    for options in (
        {"top": 2},
        {"top": 300},
        {"per_node": 2, "exclude": left_out},
        {"per_node": 150, "nodes": [3, 171]},
        {"min_score": 0.1, "targets": range(0, 174, 3)},
    ):
        reference.check(g, index, **options)


@pytest.mark.parametrize("index", ["SVD(rank=3)", "EASE(l2=3)"])
@pytest.mark.parametrize("shape", [(7, 19), (19, 8)])
def test_lists_from_either_of_two_sides(device, index, shape):
    links = incidence(shape)
    graph = two_sided(device, links)
    expected = dense.on_two_sides((dense.svd if "SVD" in index else dense.ease)(links, 3) * (1 - links))

    for sources in np.split(np.arange(sum(shape), dtype=np.int32), [shape[0]]):
        found = best_links(graph, index, Selection(per_node=2, sources=device.asarray(sources)))
        best = [score for row in expected[sources] for score in np.sort(row[abs(row) > 1e-10])[::-1][:2]]
        np.testing.assert_allclose(device.to_host(found.score), best, atol=3e-10)


@pytest.mark.parametrize("index", ["EASE", "LO", "SVD(rank=100000)"])
def test_what_cannot_fit_is_refused_at_once(index):
    ring = pd.DataFrame({"a": np.arange(300_000), "b": np.roll(np.arange(300_000), 1)})
    with pytest.raises(gl.LimitError, match="300,000"):
        gl.score(ring, [(0, 2)], index, device="cpu")


def test_only_the_smaller_side_is_inverted():
    cpu, users = get_device("cpu"), np.arange(200_000, dtype=np.int32)
    a, b = np.r_[users, users], 200_000 + np.r_[users % 499, users % 401]
    assert Ridge(GraphBatch.from_links(cpu, [Member(200_499, 200_000)], a, b)).n_inverted == 499


@pytest.mark.parametrize("index", ["SVD(rank=0)", "EASE(l2=0)", "LO(alpha=-1)"])
def test_bad_parameters_are_refused(index):
    with pytest.raises(gl.InputError, match="must be"):
        Scorer(index)


def test_a_rank_that_reproduces_the_graph_is_pointed_out():
    with pytest.warns(gl.GpulinkNotice, match="lower the rank"):
        assert gl.predict("karate", "SVD").empty


@pytest.mark.parametrize("index", ["LO", "EASE(l2=3)", "SVD(rank=4)"])
def test_a_directed_list_has_reversed_arcs_with_their_own_scores(index):
    arcs = nx.gnp_random_graph(30, 0.15, seed=1, directed=True)
    graph = gl.Graph(np.array(arcs.edges), directed=True)
    scores = gl.score(graph, list(nx.non_edges(arcs)), index).iloc[:, 2]
    np.testing.assert_allclose(gl.predict(graph, index, top=200)["score"], scores[scores != 0].nlargest(200))
