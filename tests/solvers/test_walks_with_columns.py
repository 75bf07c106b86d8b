"""WRWR and DRWR, by each method that their solvers have."""

import networkx as nx
import numpy as np
import pytest

import gpulink as gl
from gpulink.solvers import TOLERANCE, directed_walk, inverse
from tests.indexes.test_columns import HUBS, assert_scores, at, ordered_pairs
from tests.solvers.test_solved_indexes import method  # noqa: F401
from tests.support import column_reference as reference
from tests.support.column_reference import lines_of

# The path's far ends have scores many orders of magnitude below the rest.
LINES = lines_of(nx.disjoint_union(HUBS, nx.path_graph(20)))


def expected_walks(lines, pairs, restart, alpha):
    return at(
        pairs,
        {
            f"WRWR(restart={restart},alpha={alpha})": reference.weighted(lines, alpha, restart)["WRWR"],
            f"DRWR(restart={restart})": reference.directed(lines, restart)["DRWR"],
        },
    )


@pytest.mark.parametrize(("restart", "alpha"), [(0.15, 1.0), (0.02, 0.25), (0.9, -3.0)])
def test_small_scores_keep_their_digits(real_device, method, monkeypatch, restart, alpha):  # noqa: F811
    seconds = np.inf if method == "iterative" else 0
    monkeypatch.setattr(directed_walk, "inversion_seconds", lambda device, n: seconds)
    pairs = ordered_pairs(LINES.n_nodes)
    assert_scores(LINES.batch(real_device), pairs, expected_walks(LINES, pairs, restart, alpha))


def test_the_series_on_every_device(device, monkeypatch):
    for module in (inverse, directed_walk):
        monkeypatch.setattr(module, "can_keep", lambda graph, key, size: False)
    lines, pairs = lines_of(nx.complete_graph(4)), ordered_pairs(4)
    assert_scores(lines.batch(device), pairs, expected_walks(lines, pairs, 0.9, 1.0))


@pytest.mark.parametrize("factorises", [False, True])
def test_lists_from_whole_rows_are_exact(real_device, monkeypatch, factorises):
    monkeypatch.setattr(inverse.Inverse, "factorises_rows", lambda self, n_sources: factorises)
    monkeypatch.delattr(inverse.Inverse, "entries")  # The rows alone must give the scores.
    lines = lines_of(HUBS)
    graph = gl.Graph.from_batch(lines.batch(real_device, directed=False))
    unlinked = np.triu(lines.on_links(np.add, lines.weight) == 0, 1)
    best = np.sort(reference.weighted(lines)["WRWR"][unlinked])[::-1][:150]
    np.testing.assert_allclose(gl.predict(graph, "WRWR", top=150)["score"].tolist(), best, TOLERANCE)


@pytest.mark.parametrize("restart", [0.15, 0.9])
def test_lists_along_arcs_come_from_whole_rows(real_device, monkeypatch, restart):
    monkeypatch.delattr(directed_walk, "SourcedPairs")  # No pair may be scored by itself.
    graph, scores = gl.Graph.from_batch(LINES.batch(real_device)), reference.directed(LINES, restart)["DRWR"]
    scores[np.eye(len(scores), dtype=bool)] = 0
    scores[tuple(map(real_device.to_host, graph.batch.arcs()))] = 0
    for length in (3, len(scores)):
        best = -np.sort(-scores, axis=1)[:, :length]
        found = gl.predict(graph, f"DRWR(restart={restart})", per_node=length)
        np.testing.assert_allclose(found["score"].tolist(), best[best > 0], TOLERANCE)
