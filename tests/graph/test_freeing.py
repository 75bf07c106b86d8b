"""A graph's memory is freed by reference counting alone, and its caches on request.

On a GPU, waiting for the cycle collector would hold memory that Python does not know to be scarce.
"""

import gc
import weakref

import networkx as nx
import numpy as np
import pytest

import gpulink as gl
from gpulink.device import get_device
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.registry import INDEXES, plain_indexes
from tests.support.column_reference import lines_of

pytestmark = pytest.mark.filterwarnings("ignore::gpulink.GpulinkNotice")

PAIRS = [("Cosette", "Gavroche"), ("Myriel", "Javert")]
OWN = gl.Index(lambda graph, pairs: graph.adjacency.sum(axis=1)[pairs].sum(axis=1), "Own")

TASKS = {
    "score": lambda graph: gl.score(graph, PAIRS, [*plain_indexes(), OWN]),
    "predict": lambda graph: [gl.predict(graph, index, top=5) for index in [*plain_indexes(), OWN]],
    "predict per node": lambda graph: gl.predict(graph, "L3", per_node=2, explain=True, exclude=PAIRS),
    "predict and validate": lambda graph: gl.predict(graph, top=5, validate=True),
    "fit": lambda graph: gl.score(graph, PAIRS, gl.fit(graph)),
    "evaluate": lambda graph: gl.evaluate(graph, ["RA", "Katz", OWN], repeats=2),
    "evaluate given links": lambda graph: gl.evaluate(graph, "RA", test=PAIRS),
    "evaluate all pairs": lambda graph: gl.evaluate(graph, "RA", negatives="all", repeats=2),
    "evaluate a classifier": lambda graph: gl.evaluate(graph, "RA", classifier="batched-forest", repeats=2),
    "capability": lambda graph: gl.capability(graph, repeats=2),
    "robustness": lambda graph: gl.robustness(graph, ["RA", OWN], levels=[0.1], repeats=2),
    "study": lambda graph: gl.study({"one": graph}, None, ["RA", OWN], 2),
    "report": gl.report,
    "plot_mapping": lambda graph: gl.plot_mapping(graph, "RA"),
    "labelled_pairs": lambda graph: gl.labelled_pairs(graph).pairs,
    "local_community": lambda graph: gl.local_community(graph, *PAIRS[0]),
    "PairFeatures": lambda graph: gl.PairFeatures(graph).fit_transform(PAIRS),
    "summary": lambda graph: graph._repr_html_(),
}


@pytest.fixture
def living_batches(monkeypatch):
    """The batches made during the test that are still alive. The cycle collector is off meanwhile."""
    living, initialise = weakref.WeakSet(), GraphBatch.__init__

    def recording(batch, *arguments):
        living.add(batch)
        initialise(batch, *arguments)

    monkeypatch.setattr(GraphBatch, "__init__", recording)
    gc.disable()
    yield living
    gc.enable()


@pytest.mark.parametrize("task", TASKS)
def test_a_graph_and_those_derived_from_it_are_freed_without_the_cycle_collector(living_batches, task, quick):
    graph = gl.read("les-miserables")
    result = TASKS[task](graph)
    assert graph.batch in living_batches
    del graph
    assert len(living_batches) == 0, f"while a {type(result).__name__} is held"


def test_a_graph_with_columns_is_freed_too(living_batches):
    graph = gl.Graph.from_batch(lines_of(nx.karate_club_graph()).batch(get_device("cpu")))
    graph = graph.with_features(np.arange(68.0).reshape(34, 2))
    gl.score(graph, [(0, 9), (9, 0)], [name for name, spec in INDEXES.items() if spec.requires])
    del graph
    assert len(living_batches) == 0


def test_dropping_the_caches_frees_them_and_changes_no_result(device):
    links = 3 * np.array([(0, 1), (1, 2), (2, 3), (1, 4), (4, 5)])
    graph = gl.Graph(links, device=device)
    before = gl.score(graph, [(0, 6), (3, 15)], ["RA", "PA"])
    owners = graph.batch, graph.names.sides[0]
    assert all(owner._cache for owner in owners)
    degree = weakref.ref(graph.batch.degree)
    graph.drop_caches()
    assert not any(owner._cache for owner in owners)
    assert degree() is None
    assert gl.score(graph, [(0, 6), (3, 15)], ["RA", "PA"]).equals(before)
