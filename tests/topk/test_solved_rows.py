"""Lists by the indexes that scale an inverse, from rows that are solved only as far as the list needs."""

import networkx as nx
import numpy as np
import pytest

import gpulink as gl
from gpulink.indexes import INDEXES
from gpulink.solvers import TOLERANCE, inverse, relaxation
from gpulink.solvers.iterative import IterativeInverse
from gpulink.topk import solved_rows
from tests.support.graphs import FAMILIES, batch_of
from tests.support.predict_reference import Reference
from tests.topk.test_predict_exact import random_options

pytestmark = pytest.mark.filterwarnings("ignore:the graph is bipartite")

SCALED = [name for name, spec in INDEXES.items() if spec.scaled_inverse and not spec.requires]


@pytest.fixture
def relaxing(monkeypatch):
    monkeypatch.setattr(inverse.Inverse, "factorises_rows", lambda self, n_sources: False)


@pytest.mark.parametrize("index", [*SCALED, "RWR>CN", "CN>MFI"])
@pytest.mark.parametrize("step", [solved_rows.STEP, 0.03], ids=["usual", "examined early"])
def test_relaxed_lists_are_exact(real_device, relaxing, monkeypatch, index, step):
    monkeypatch.setattr(solved_rows, "STEP", step)
    random = np.random.default_rng(0)
    for graph in FAMILIES.values():
        reference, g = Reference(graph, index), gl.Graph(graph, device=real_device)
        for options in ({"top": 7}, {"per_node": 3}, random_options(random, reference)):
            reference.check(g, index, **options)


def test_relaxed_lists_on_every_device(device, relaxing):
    graph = FAMILIES["hubs"]
    Reference(graph, "RWR").check(gl.Graph(graph, device=device), "RWR", per_node=2, nodes=[0, 5, 9])


@pytest.mark.parametrize("restart", [0.05, 0.15, 0.9])
def test_the_error_bound_holds_after_every_sweep(real_device, restart):
    graph = nx.disjoint_union(FAMILIES["hubs"], nx.path_graph(12))
    batch, adjacency = batch_of(real_device, graph), nx.to_numpy_array(graph, range(len(graph)), weight=None)
    diagonal = np.maximum(adjacency.sum(axis=1), 1)
    exact = np.linalg.inv(np.diag(diagonal) - (1 - restart) * adjacency)
    solver = relaxation.prepare_relaxation(batch, real_device.asarray(diagonal), 1 - restart)
    rows = relaxation.RelaxedRows(solver, real_device.xp.arange(len(graph)))
    for most_change in 0.5 ** np.arange(36):
        assert rows.refine(most_change).all()
        bound = real_device.to_host(rows.change[:, None] * solver.error_per_change)
        assert (abs(real_device.to_host(rows.whole()) - exact) <= bound + 1e-11 * exact + 1e-16).all()


def test_tiny_scores_in_a_list_keep_their_digits(real_device, relaxing, monkeypatch):
    graph = gl.Graph(nx.path_graph(60), device=real_device)
    expected = gl.score(graph, [(0, node) for node in range(2, 52)], "Katz-full")["Katz-full"]
    monkeypatch.delattr(inverse.Inverse, "entries")  # The rows alone must give the scores.
    listed = gl.predict(graph, "Katz-full", per_node=50, nodes=[0])
    assert listed["target"].tolist() == list(range(2, 52))
    np.testing.assert_allclose(listed["score"], expected, rtol=TOLERANCE)


@pytest.mark.parametrize(("index", "most_sweeps"), [("RWR(restart=0.001)", 200), ("RWR", 25)])
def test_conjugate_gradients_take_the_rows_that_relax_slowly(real_device, monkeypatch, index, most_sweeps):
    graph, asked = nx.disjoint_union(FAMILIES["hubs"], nx.path_graph(30)), []
    reference, entries = Reference(graph, index), IterativeInverse.entries
    monkeypatch.setattr(inverse, "can_keep", lambda graph, key, size: False)
    monkeypatch.setattr(relaxation, "MOST_SWEEPS", most_sweeps)
    monkeypatch.setattr(IterativeInverse, "entries", lambda *request: asked.append(1) or entries(*request))
    reference.check(gl.Graph(graph, device=real_device), index, per_node=3)
    assert asked
