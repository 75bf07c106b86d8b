import copy
import pickle
import subprocess
import sys
from importlib.metadata import EntryPoint

import networkx as nx
import pytest

from gpulink.integrations import networkx_backend
from gpulink.integrations.networkx_info import INDEX_OF_FUNCTION
from tests.support.as_installed import PROJECT, installed_environment

pytestmark = pytest.mark.filterwarnings("ignore:Note. conversions to backend graphs")


@pytest.fixture(params=INDEX_OF_FUNCTION)
def function(request, monkeypatch):
    """Each NetworkX function, with the backend registered whether or not gpulink is installed."""
    entry = EntryPoint(
        "gpulink", PROJECT["entry-points"]["networkx.backends"]["gpulink"], "networkx.backends"
    )
    monkeypatch.setitem(nx.utils.backends.backends, "gpulink", entry)
    monkeypatch.setitem(nx.utils.backends.backend_info, "gpulink", {})
    dispatchable = nx.utils.backends._dispatchable
    monkeypatch.setattr(dispatchable, "__call__", dispatchable._call_if_any_backends_installed)
    return getattr(nx, request.param)


def assert_same(function, graph, pairs=None):
    ours, theirs = list(function(graph, pairs, backend="gpulink")), list(function(graph, pairs))
    assert [row[:2] for row in ours] == [row[:2] for row in theirs]
    assert [row[2] for row in ours] == pytest.approx([row[2] for row in theirs], rel=1e-12)
    assert {type(row[2]) for row in ours} <= {int, float}


def test_networkx_own_tests_pass(tmp_path):
    classes = "TestResourceAllocationIndex or TestJaccardCoefficient or TestAdamicAdar or TestPreferential"
    module = "networkx.algorithms.tests.test_link_prediction"
    # The fallback is for the functions that make the tests' graphs.
    settings = {"NETWORKX_TEST_BACKEND": "gpulink", "NETWORKX_FALLBACK_TO_NX": "True"}
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--pyargs", module, "-k", classes,
         "--log-level=DEBUG", "-rP", "--import-mode=append"],  # An installed gpulink must not come first.
        cwd=tmp_path,
        env={**installed_environment(tmp_path / "site"), **settings},
        capture_output=True,
        text=True,
    )  # fmt: skip
    summary = done.stdout.strip().splitlines()[-1]
    assert done.returncode == 0 and "xfailed" not in summary, done.stdout[-3000:]
    for name in INDEX_OF_FUNCTION:
        assert f"Using backend 'gpulink' for call to '{name}'" in done.stdout
        assert f"instead of 'gpulink' backend for call to '{name}'" not in done.stdout


def test_all_non_edges_of_any_kind_of_node_in_blocks(function, monkeypatch):
    monkeypatch.setattr(networkx_backend, "PAIRS_PER_CALL", 97)
    odd = {0: (1, 2), 1: "1", 2: frozenset("ab"), 3: 2.5, 4: 10**30, 5: 1}
    graph = nx.relabel_nodes(nx.gnm_random_graph(40, 120, seed=1), odd)
    graph.add_node("isolated")
    assert_same(function, graph)


def test_it_is_gpulink_that_answers(function, monkeypatch):
    monkeypatch.setattr(networkx_backend, "score", lambda graph, pairs, indexes: {indexes[0]: [42]})
    assert list(function(nx.path_graph(3), [(0, 2)], backend="gpulink")) == [(0, 2, 42)]


def test_loops_and_self_pairs_get_the_answers_of_networkx(function):
    graph = nx.complete_graph(5)
    assert_same(function, graph, [(0, 1), (2, 2), (1, 0), (0, 1)])
    assert_same(function, graph, [(2, 2)])
    graph.add_edge(3, 3)
    assert_same(function, graph, [(0, 1), (0, 3)])


def test_empty_graphs_and_lists(function):
    assert_same(function, nx.Graph())
    assert_same(function, nx.empty_graph(3))
    assert_same(function, nx.path_graph(3), [])


def test_a_generator_of_pairs_is_scored(function):
    graph = nx.karate_club_graph()
    assert len(list(function(graph, nx.non_edges(graph), backend="gpulink"))) == 483


def test_changes_reach_the_graph_and_its_views(function):
    graph = nx.path_graph(6)
    view = graph.subgraph(range(5))
    for _ in range(2):
        assert_same(function, graph)
        assert_same(function, view)
        graph.add_edge(0, 3)


def test_the_graph_still_pickles_and_copies(function):
    graph = nx.karate_club_graph()
    assert_same(function, graph)
    assert_same(function, pickle.loads(pickle.dumps(graph)))
    assert_same(function, copy.deepcopy(graph))
