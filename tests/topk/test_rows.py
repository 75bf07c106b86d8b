"""Whole rows of sums over walks, and the search beside hubs, against the scores of pairs one by one."""

import networkx as nx
import numpy as np
import pytest

import gpulink as gl
from gpulink.device import get_device
from gpulink.device.cpu import CpuDevice, usable_instruction_sets
from gpulink.topk.beside_hubs import BesideHubs
from gpulink.topk.rows import BLOCK
from tests.support.graphs import FAMILIES
from tests.topk.test_predict_exact import LATTICE, hub_graph, random_options, reference_of

pytestmark = pytest.mark.filterwarnings("ignore:the graph is bipartite")

ONE_OF_EACH_SUM = [
    "LP3",
    "LRW(steps=4,restart=0.2,weight=none)",
    "LP(beta=1e20)",
    "RSS",
    "SPL",
    "A4",
    "SRW(steps=2)",
]
ALONE, IN_TILES = {"tile_work": 1e9}, {"tile_work": 0, "fewest_in_tile": 1}
NEVER_FEW = {"few_walks": 0}
BY_CLASS = {"least_hub_degree": 25, "ranking_work": 0, "split_work": 0}


@pytest.mark.parametrize("index", ONE_OF_EACH_SUM)
@pytest.mark.parametrize(
    "way", [{}, ALONE | NEVER_FEW, IN_TILES | NEVER_FEW], ids=["usual", "alone", "in tiles"]
)
@pytest.mark.parametrize("instruction_set", usable_instruction_sets())
def test_every_kind_of_sum(instruction_set, index, way, tune):
    """Beside hubs a tile pulls its sums, and on the lattice it pushes them. The lattice has few walks."""
    device, random = CpuDevice(instruction_set), np.random.default_rng(0)
    tune(device, "rows", **way)
    for graph in (hub_graph(5, n=120), LATTICE):
        reference, g = reference_of(graph, index), gl.Graph(graph, device=device)
        for options in ({"top": 30}, {"per_node": 3}, {"per_node": 40}, random_options(random, reference)):
            reference.check(g, index, **options)


@pytest.mark.parametrize("index", ["L3", "A3"])
def test_plain_sums_on_a_graph_with_full_rows(real_device, index):
    graph = nx.gnp_random_graph(70, 0.4, seed=1)
    for options in ({"top": 30}, {"per_node": 3}):
        found = reference_of(graph, index).check(gl.Graph(graph, device=real_device), index, **options)
        assert found["score"].dtype == (np.int64 if index == "A3" else np.float64)


@pytest.mark.parametrize("way", [ALONE, IN_TILES], ids=["alone", "in tiles"])
@pytest.mark.parametrize("index", ["LRW", "RSS", "SPL"])
def test_scores_have_the_same_bits_on_every_device_and_in_any_tile(device, index, way, tune):
    graph = nx.disjoint_union(FAMILIES["hubs"], nx.barabasi_albert_graph(200, 1, seed=1))
    asked = [{"per_node": 2, "nodes": range(14, 32)}, {"min_score": 0, "nodes": [3, 22, 200]}]
    expected = [gl.predict(gl.Graph(graph, device="cpu"), index, **options) for options in asked]
    tune(device, "rows", **way)
    for options, frame in zip(asked, expected, strict=True):
        assert gl.predict(gl.Graph(graph, device=device), index, **options).equals(frame)


@pytest.mark.parametrize("index", ["LRW", "RSS"])
def test_a_sum_of_very_many_fractions_stays_precise(real_device, index, tune):
    """Nodes 0, 1 and 2 share all the others, so a plain running sum would have 100,000 equal terms."""
    leaves = np.arange(3, 50 * BLOCK)
    links = np.concatenate([np.c_[np.full(leaves.size, hub), leaves] for hub in range(3)])
    g = gl.Graph(np.concatenate([links, [[3, 4]]]), device=real_device)
    lists = []
    for way in (ALONE, IN_TILES):
        tune(real_device, "rows", **way)
        lists.append(gl.predict(g, index, per_node=2, nodes=[0, 3]))
    assert lists[0].equals(lists[1])
    np.testing.assert_allclose(
        lists[0]["score"], gl.score(g, lists[0][["source", "target"]], index)[index], 1e-13
    )


def leaves_beside_hubs(seed, n):
    """Up to four hubs, whose leaves overlap and have from no other links to a few."""
    random = np.random.default_rng(seed)
    graph = nx.gnm_random_graph(n, int(random.choice([3, n // 3, n])), seed=seed)
    for hub in random.choice(n, 1 + seed % 4, replace=False).tolist():
        share = random.choice([0.5, 0.7, 1])
        graph.add_edges_from((hub, node) for node in range(n) if node != hub and random.random() < share)
    return graph


@pytest.fixture
def tiles_by_class(monkeypatch):
    made, tile = [], BesideHubs._tile
    monkeypatch.setattr(BesideHubs, "_tile", lambda *arguments: made.append(1) or tile(*arguments))
    return made


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("index", ["L3", "A3", "LP3", "SRW", "CN>L3"])
def test_lists_beside_hubs(real_device, index, seed, tune, tiles_by_class):
    tune(real_device, "rows", **BY_CLASS)
    graph, random = leaves_beside_hubs(seed, 90), np.random.default_rng(seed)
    reference, g = reference_of(graph, index), gl.Graph(graph, device=real_device)
    real_device.memory_budget = 1 << 15 if seed % 3 == 0 else None
    for options in ({"top": 20}, {"per_node": 2}, *(random_options(random, reference) for _ in range(4))):
        reference.check(g, index, **options)
    assert tiles_by_class or ">" in index


def test_lists_beside_hubs_on_every_device(device, tune, tiles_by_class):
    tune(device, "rows", **BY_CLASS)
    graph = leaves_beside_hubs(1, 60)
    reference_of(graph, "L3").check(gl.Graph(graph, device=device), "L3", per_node=2, nodes=range(12))
    assert tiles_by_class


def test_heads_that_are_shorter_than_their_classes(tune, tiles_by_class):
    device, graph = get_device("cpu"), leaves_beside_hubs(5, 2000)
    g, asked = gl.Graph(graph, device=device), [{"top": 100}, {"per_node": 10}]
    expected = [gl.predict(g, "L3", **options) for options in asked]
    assert not tiles_by_class
    tune(device, "rows", **BY_CLASS)
    for options, frame in zip(asked, expected, strict=True):
        found = gl.predict(g, "L3", **options)
        assert found[["source", "target"]].equals(frame[["source", "target"]])
        np.testing.assert_allclose(found["score"], frame["score"], rtol=1e-12)
    assert tiles_by_class
