"""FeatureCosine, and the kernels behind auto's feature inputs, against dense formulas."""

import numpy as np
import pytest
import scipy.sparse

import gpulink as gl
from gpulink.features import nearest, vectors, words
from gpulink.features.encoding import words_of
from tests.features.graphs import planted

pytestmark = pytest.mark.filterwarnings("ignore::gpulink.GpulinkNotice")

N = 60
LINKS = planted(48)[0]
PAIRS = np.argwhere(np.triu(np.ones((N, N)), 1))


def matrix_of(kind, width=200):
    random = np.random.default_rng(1)
    if kind == "dense":
        return random.normal(size=(N, 5)) * (np.arange(N) != 7)[:, None]
    values = random.integers(1, 3, (N, width)) * (random.random((N, width)) < 0.04)
    return scipy.sparse.csr_array(values * (np.arange(N) != 7)[:, None])


def unit(rows):
    rows = np.asarray(rows, dtype=float)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300)


def adjacency_of(links):
    adjacency = np.zeros((N, N))
    adjacency[tuple(links.T)] = adjacency[tuple(links.T[::-1])] = 1
    return adjacency


def expected_cosines(matrix, hops, links=LINKS):
    step = adjacency_of(links) + np.eye(N)
    step /= np.sqrt(np.outer(step.sum(axis=1), step.sum(axis=1)))
    rows = unit(np.linalg.matrix_power(step, hops) @ scipy.sparse.csr_array(matrix).toarray())
    return rows @ rows.T


@pytest.mark.parametrize("kind", ["dense", "sparse"])
def test_scores_and_lists(device, kind):
    graph = gl.Graph(LINKS, node_features=matrix_of(kind), device=device)
    for hops in (0, 3):
        index, expected = f"FeatureCosine(hops={hops})", expected_cosines(matrix_of(kind), hops)
        for pairs in (PAIRS, PAIRS[::150]):
            np.testing.assert_allclose(
                gl.score(graph, pairs, index)[index], expected[tuple(pairs.T)], atol=1e-11
            )
        expected = expected.round(10) * (adjacency_of(LINKS) + np.eye(N) == 0)
        listed = [(-expected[a, b], a, b) for a, b in np.argwhere(expected).tolist()]
        best = sorted(row for row in listed if row[1] < row[2])[:40]
        assert gl.predict(graph, index, top=40).iloc[:, :2].to_numpy().tolist() == [
            [a, b] for _, a, b in best
        ]
        targets = list(range(1, N, 2))
        each = [sorted(row for row in listed if row[1] == node and row[2] % 2)[:20] for node in range(N)]
        found = gl.predict(graph, index, per_node=20, targets=targets).iloc[:, :2].to_numpy().tolist()
        assert found == [[a, b] for rows in each for _, a, b in rows]


def test_lists_tell_apart_what_single_precision_cannot():
    random = np.random.default_rng(4)
    matrix = random.normal(size=(3, 24))[np.arange(N) % 3] + 1e-3 * random.normal(size=(N, 24))
    expected = expected_cosines(matrix, 0) - 9 * (adjacency_of(LINKS) + np.eye(N))
    found = gl.predict(LINKS, "FeatureCosine", per_node=2, node_features=matrix)
    np.testing.assert_allclose(
        found["score"], -np.sort(-expected)[:, :2].ravel(), rtol=0, atol=3e-8
    )  # They tie at 1e-8.


def test_lists_across_two_sides():
    links, matrix = np.column_stack([LINKS[:, 0] % 20, 20 + LINKS[:, 1] % 40]), matrix_of("dense")
    links = np.concatenate([links, np.column_stack([np.arange(40) % 20, np.arange(20, N)])])
    expected = (expected_cosines(matrix, 1, links) - 9 * adjacency_of(links))[:20, 20:]
    found = gl.predict(
        gl.Graph(links, bipartite=True, node_features=matrix), "FeatureCosine(hops=1)", per_node=1
    )
    assert found["target"].tolist() == (20 + expected.argmax(axis=1)).tolist()


def test_it_names_what_it_needs():
    with pytest.raises(gl.InputError, match=r"FeatureCosine needs .* node_features="):
        gl.predict("karate", "FeatureCosine")
    sides = gl.Graph([(0, 0), (1, 1)], bipartite=True, node_features=(np.ones((2, 3)), np.ones((2, 2))))
    with pytest.raises(gl.InputError, match="features have nothing in common"):
        gl.predict(sides, "FeatureCosine")
    with pytest.raises(gl.InputError, match="hops"):
        gl.score(LINKS, PAIRS, "FeatureCosine(hops=-1)", node_features=matrix_of("dense"))


def test_vectors_and_words(device):
    graph = gl.Graph(LINKS, node_features=matrix_of("sparse", 100), device=device).batch
    adjacency, (a, b) = adjacency_of(LINKS), PAIRS[::9].T
    ends, host = [device.asarray(end, np.int32) for end in (a, b)], device.to_host
    rows = words_of(vectors.features_of(graph), None).toarray()
    cosines, mixed = rows @ rows.T, (adjacency + np.eye(N)) / np.sqrt(adjacency.sum(axis=1) + 1) @ rows
    to_neighbours = cosines[a] * adjacency[b] * (np.arange(N) != a[:, None])
    around = (unit(mixed) @ unit(mixed).T)[a, b]

    shared, lengths = words.shared_words(graph, None, *ends), host(words.lengths_around(graph))
    own, after = (vectors.vectors_after(graph, hops) for hops in (0, 1))
    for found, expected in [
        (host(shared.cosine), cosines[a, b]),
        (host(shared.around) / np.maximum(lengths[a] * lengths[b], 1e-9), around),
        (host(shared.mean), to_neighbours.sum(axis=1) / np.maximum(adjacency[b].sum(axis=1), 1)),
        (host(shared.greatest), to_neighbours.max(axis=1)),
        (host(vectors.cosines(graph, own, own, *ends)), cosines[a, b]),
        (host(vectors.cosines(graph, after, after, *ends)), around),
        (host(vectors.greatest_cosines(graph, own, *ends)), to_neighbours.max(axis=1)),
    ]:
        np.testing.assert_allclose(found, expected, atol=0.01)


@pytest.mark.parametrize("width", [4, 40])
def test_nearest_is_exact_on_few_nodes(device, width):
    graph = gl.Graph(
        LINKS, node_features=np.random.default_rng(2).normal(size=(N, width)), device=device
    ).batch
    own, nodes = vectors.vectors_after(graph, 0), device.xp.arange(N, dtype=np.int32)
    rows = device.to_host(own.values).astype(float)
    distances = ((rows[:, None] - rows) ** 2).sum(axis=2) + 1e12 * (adjacency_of(LINKS) + np.eye(N))
    cells = nearest.cells_of(device, own, nodes, N)
    found = nearest.nearest(device, own.values, nodes[:12], cells, N, graph.pattern).nodes
    expected = np.where(np.sort(distances) < 1e12, np.argsort(distances), -1)
    assert (device.to_host(found) == expected[:12]).all()


def test_cells_find_most_neighbours(real_device, monkeypatch):
    matrix = np.random.default_rng(3).normal(size=(2000, 5))

    def alike():
        graph = gl.Graph(LINKS, node_features=matrix, device=real_device)
        return real_device.to_host(nearest.alike_nodes(graph.batch).nodes)

    exact = alike()
    monkeypatch.setattr(nearest, "MOST_COMPARED", 0)
    assert 0.9 < (alike()[:, :, None] == exact[:, None]).any(axis=2).mean() < 1
