"""The bounds that an entry declares on its pairs hold, skip most scoring, and change no list."""

from functools import cache

import networkx as nx
import numpy as np
import pytest

import gpulink as gl
from gpulink.counts.community.bounds import neighbor_overlaps
from gpulink.indexes import INDEXES
from gpulink.indexes.bounds import bounds_of
from gpulink.topk import bounded
from gpulink.topk.bounded import Bounded
from gpulink.topk.ranking import ranked_lists
from gpulink.topk.selection import Allowed, Selection
from gpulink.topk.step import SumLists
from tests.support.graphs import FAMILIES
from tests.support.predict_reference import Reference
from tests.topk.test_predict_exact import random_options

pytestmark = pytest.mark.filterwarnings("ignore:the graph is bipartite")

BOUNDED = [name for name, spec in INDEXES.items() if spec.row_bounds]
WITH_PATHS = {2: "CN", 3: "L3"}
CLUSTERED = nx.powerlaw_cluster_graph(90, 3, 0.6, seed=2)
# The leaves of a hub tie, and there are more of them than a source keeps bounds for.
BROOM = nx.compose(nx.star_graph(70), nx.gnm_random_graph(12, 30, seed=1))
GRAPHS = {"clustered": CLUSTERED, "broom": BROOM, "dense": nx.gnp_random_graph(60, 0.4, seed=3)}


@cache
def reference_of(graph, index):
    return Reference(GRAPHS[graph], index)


@pytest.fixture
def always_bounded(monkeypatch):
    monkeypatch.setattr(Bounded, "repays", lambda *_: True)


def test_overlaps_are_exact_beside_a_hub_and_elsewhere(device):
    graph = nx.compose(BROOM, nx.Graph([(20, 21), (21, 22), (20, 71), (22, 71), (71, 72)]))
    adjacency = nx.to_numpy_array(graph, range(len(graph)))
    common = adjacency @ adjacency * (1 - np.eye(len(graph)))
    found = neighbor_overlaps(gl.Graph(graph, device=device).batch)
    assert np.array_equal(device.to_host(found["of_link"]), common[adjacency > 0])
    assert np.array_equal(device.to_host(found["most"]), common.max(axis=1))


@pytest.mark.parametrize("index", BOUNDED)
def test_no_pair_scores_more_than_its_bound(device, index):
    spec = INDEXES[index]
    for graph in (*FAMILIES.values(), nx.complete_multipartite_graph(2, 1, 1, 1, 1), BROOM):
        batch = gl.Graph(graph, device=device).batch
        allowed = Allowed(batch, Selection(per_node=1))
        search = Bounded(allowed, bounds_of(batch, spec, {}, spec.reach), None, 1, True)
        a, b, (bounds,), _ = search.bound(allowed.sources, None).links(device).map_arrays(device.to_host)
        found = dict(zip(zip(a.tolist(), b.tolist(), strict=True), bounds, strict=True))
        scores = {row[:2]: row[2] for row in Reference(graph, index).rows(per_node=len(graph))}
        # Only CH1-L2 can be 0 for a pair that has a path.
        with_paths = Reference(graph, WITH_PATHS[spec.reach]).rows(per_node=len(graph))
        assert scores.keys() <= found.keys() <= {row[:2] for row in with_paths}
        ceilings = device.to_host(search.ceilings)
        assert all(score <= min(found[pair], ceilings[pair[0]]) for pair, score in scores.items())


@pytest.mark.parametrize("index", BOUNDED)
def test_lists_are_exact(device, always_bounded, index):
    graph = gl.Graph(BROOM, device=device)
    for options in ({"per_node": 2}, {"top": 7}):
        reference_of("broom", index).check(graph, index, **options)


@pytest.mark.parametrize("index", [*BOUNDED, "CH3-L2>PA", "CH2-L3>CN", "CN>CH3-L3"])
@pytest.mark.parametrize("name", GRAPHS)
def test_lists_are_exact_for_any_selection(real_device, always_bounded, monkeypatch, name, index):
    reference, random = reference_of(name, index), np.random.default_rng(len(index))
    graph = gl.Graph(GRAPHS[name], device=real_device)
    monkeypatch.setattr(bounded, "LEAST_SCORED", 4)
    for kept, budget in ((1, 1 << 15), (4, None)):
        monkeypatch.setattr(bounded, "KEPT_PER_PLACE", {2: kept, 3: kept})
        real_device.memory_budget = budget
        reference.check(graph, index, per_node=5)
        reference.check(graph, index, per_node=2000)
        for _ in range(6):
            reference.check(graph, index, **random_options(random, reference))


@pytest.mark.parametrize("index", BOUNDED)
@pytest.mark.parametrize("length", [{"per_node": 3}, {"top": 30}], ids=["per_node", "top"])
def test_few_pairs_are_scored(monkeypatch, index, length):
    graph, scored = gl.Graph(nx.powerlaw_cluster_graph(1500, 5, 0.3, seed=1), device="cpu"), []
    score = Bounded._scored
    monkeypatch.setattr(
        Bounded, "_scored", lambda self, links: scored.append(links.size) or score(self, links)
    )
    gl.predict(graph, index, **length)
    n_scored, with_paths = sum(scored), WITH_PATHS[INDEXES[index].reach]
    in_reach = 100 * len(gl.predict(graph, with_paths, min_score=0, nodes=range(50, 1500, 100)))
    assert 0 < n_scored < in_reach / 10


def test_a_list_whose_ties_form_a_chain_is_not_ranked(device):
    scores = [1, 1 + 0.7e-12, 1 + 1.4e-12, 1, 3, 2]
    columns = (
        ([7, 8], np.int32),
        ([0, 3], np.int64),
        ([3, 3], np.int32),
        (range(6), np.int32),
        (scores, float),
    )
    lists = SumLists(*(device.asarray(np.array(values, dtype)) for values, dtype in columns))
    best = ranked_lists(device, lists, 2, 1e-12)
    assert device.to_host(best.count).tolist() == [-1, 2]
    assert device.to_host(best.links(device).b).tolist() == [4, 5]
