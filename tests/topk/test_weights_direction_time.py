"""Lists by the weighted, directed and temporal indexes are checked against brute force."""

from functools import cache

import networkx as nx
import numpy as np
import pytest

import gpulink as gl
from gpulink.device.cpu import CpuDevice, usable_instruction_sets
from gpulink.indexes import INDEXES
from gpulink.topk import steps_beside_hubs, strong_paths
from tests.support.graphs import FAMILIES
from tests.support.predict_reference import Reference, with_columns
from tests.topk.test_predict_exact import LATTICE, hub_graph, many_rounds, random_options  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore:the graph is bipartite")

ENTRIES = [name for name, spec in INDEXES.items() if spec.requires in ("weight", "direction", "time")]
OTHERS = ["DCN(path=oi)", "DRA(path=io)", "DJaccard(path=ii)", "WRA(alpha=0.5)"]
SUB_RANKINGS = ["Reciprocal>DRA", "RA>DPA", "DCN>WL3", "WPA>Bifan", "L3>Reciprocal", "WCN>TRA"]
VALUES = {
    "tying": None,
    "equal": lambda random, n: np.ones(n),
    "wide": lambda random, n: 10 ** random.uniform(-7, 7, n),
    "even": lambda random, n: random.uniform(1, 1000, n),
}
# Two hubs share some neighbours. Most neighbours have a leaf of their own, and a few are linked in turn.
SPIDER = nx.compose(nx.star_graph(30), nx.path_graph(range(27, 34)))
SPIDER.add_edges_from(
    [*((node, 33 + node) for node in range(1, 27)), *((33, node) for node in range(15, 27))]
)
GRAPHS = {**FAMILIES, "spider": SPIDER, "long rows": hub_graph(2, n=170), "lattice": LATTICE}


@cache
def prepared(family, directed, values, index):
    graph, batch = with_columns(GRAPHS[family], directed, VALUES[values])
    return Reference(graph, index, batch=batch), batch


def check(device, family, directed, values, index, *options, n_random=1):
    reference, batch = prepared(family, directed or needs_direction(index), values, index)
    g, random = gl.Graph.from_batch(batch.to(device)), np.random.default_rng(len(family + index))
    for one in (*options, *(random_options(random, reference) for _ in range(n_random))):
        reference.check(g, index, **one)


def needs_direction(index):
    return any(part.startswith(("D", "Bifan", "Reciprocal")) for part in index.split(">"))


@pytest.mark.parametrize("index", [*ENTRIES, *OTHERS, *SUB_RANKINGS])
def test_every_entry(real_device, index, many_rounds):  # noqa: F811
    for number, family in enumerate(["hubs", "dense", "isolated", "star", "tree", "clique"]):
        real_device.memory_budget = 1 << 14 if number % 3 == 0 else None
        values = "wide" if number in (1, 4) else "tying"
        check(real_device, family, number % 2 == 1, values, index, {"top": 7}, {"per_node": 3})


@pytest.mark.parametrize("index", ["WRA", "WJaccard", "TL3", "DRA", "Bifan"])
def test_each_kind_of_search_on_every_device(device, index):
    check(device, "hubs", False, "wide", index, {"top": 9}, {"per_node": 2}, n_random=0)


@pytest.mark.parametrize("index", ["WRA", "DRA"])
def test_skipping_long_rows_on_every_device(device, index, tune):
    tune(device, "topk", hubs_pay_from=0)
    nodes = range(0, 170, 17)
    options = {"top": 5, "nodes": nodes}, {"per_node": 3, "nodes": nodes}
    check(device, "long rows", False, "even", index, *options, n_random=0)


@pytest.mark.parametrize("instruction_set", usable_instruction_sets())
@pytest.mark.parametrize(
    ("index", "values"),
    [
        ("WRA", "tying"),
        ("WAA", "wide"),
        ("WSI", "wide"),
        ("WSalton", "tying"),
        ("TRA", "even"),
        ("TCN(half_life=1)", "even"),  # Its decays fall to 1e-300.
        ("DRA(path=oi)", "tying"),
        ("DJaccard", "tying"),
    ],
)
def test_every_instruction_set(instruction_set, index, values, tune):
    device = CpuDevice(instruction_set)
    tune(device, "topk", hubs_pay_from=0, bit_rows_from_density=1)
    for family in ("long rows", "lattice"):
        check(device, family, False, values, index, {"top": 50}, {"per_node": 10})


@pytest.mark.parametrize("index", ["WSalton", "TRA", "TCN(half_life=1)", "WCN>TRA"])
def test_one_list_from_the_strong_paths_alone(real_device, index, tune, monkeypatch):
    for number, (family, values) in enumerate([("long rows", "wide"), ("hubs", "even"), ("dense", "tying")]):
        tune(real_device, "topk", links_per_strong_pair=0, hubs_pay_from=1000 * number)
        monkeypatch.setattr(strong_paths, "MOST_READ", 256 >> 3 * number)
        options = {"top": 1}, {"top": 12, "exclude": [(0, 9), (2, 5)]}, {"top": 150}
        check(real_device, family, number == 1, values, index, *options, n_random=0)


@pytest.mark.parametrize("index", ["WL3", "TL3", "Bifan"])
def test_three_steps_beside_hubs(real_device, index, tune, monkeypatch):
    monkeypatch.setattr(steps_beside_hubs, "FIRST_SPARE", 0)
    monkeypatch.setattr(steps_beside_hubs, "FIRST_OF_ONE_LIST", 1)
    for number, (family, values) in enumerate([("hubs", "even"), ("spider", "tying"), ("spider", "equal")]):
        tune(real_device, "topk", first_round=1, first_round_per_link=1)
        tune(real_device, "rows", least_hub_degree=8, ranking_work=0, split_work=0)
        options = {"top": 9}, {"per_node": 1}, {"per_node": 4}
        check(real_device, family, number == 1, values, index, *options, n_random=2)


@pytest.mark.parametrize("shares", [(1, 0, 0), (0.98, 0.01, 0.01), (0.9, 0.07, 0.03), (0.2, 0.2, 0.6)])
def test_a_hub_whose_weights_mostly_tie(real_device, shares, tune):
    """A leaf's list then comes from a hub's first few targets, or from the few of greater weight."""
    tune(real_device, "topk", hubs_pay_from=0)
    graph = nx.compose(nx.star_graph(700), nx.path_graph(range(690, 720)))
    _, batch = with_columns(graph, values=lambda random, n: random.choice([1.0, 2.0, 3.0], n, p=shares))
    g, nodes = gl.Graph.from_batch(batch.to(real_device)), [1, 350, 695, 700]
    every = gl.predict(g, "WRA", min_score=0, nodes=nodes, per_node=2000)
    for length in (3, 30):
        expected = every[every["rank"] <= length]
        found = gl.predict(g, "WRA", per_node=length, nodes=nodes)
        assert found["target"].tolist() == expected["target"].tolist()


def test_dense_arcs_are_added_as_rows_of_bits(real_device, tune):
    tune(real_device, "topk", hubs_pay_from=0)
    graph, batch = with_columns(nx.gnp_random_graph(70, 0.7, seed=1), directed=True)
    Reference(graph, "DRA", batch=batch).check(gl.Graph.from_batch(batch.to(real_device)), "DRA", per_node=4)


def test_products_that_nearly_tie_go_by_node_order(real_device):
    """Sums such as 0.1 + 0.2 and 0.3 differ in their last bit, and must still tie."""
    graph, batch = with_columns(hub_graph(2, n=60), values=lambda random, n: random.integers(1, 4, n) / 10)
    reference, g = Reference(graph, "WPA", batch=batch), gl.Graph.from_batch(batch.to(real_device))
    for length in (1, 5, 20):
        reference.check(g, "WPA", per_node=length)
        reference.check(g, "WPA", top=20 * length)


@pytest.mark.parametrize("index", ["WL3", "Bifan", "TPA", "Reciprocal"])
def test_bipartite_lists_join_the_two_sides(real_device, index):
    graph, batch = with_columns(nx.bipartite.random_graph(9, 12, 0.4, seed=6), True, first_side=9)
    reference, g = Reference(graph, index, 9, batch), gl.Graph.from_batch(batch.to(real_device))
    reference.check(g, index, top=15)
    reference.check(g, index, per_node=3)


@pytest.mark.parametrize("index", ["WRA", "WSalton", "WHDI", "WL3"])
def test_weights_of_world_trade_span_14_orders_of_magnitude(shared, index):
    g = gl.read(shared / "weighted/trade.csv.gz", weight="weight", device="cpu")
    graph = nx.empty_graph(g.n_nodes)
    graph.add_edges_from(np.column_stack(g.batch.links()).tolist())
    reference = Reference(graph, index, batch=g.batch)
    for options in ({"top": 300}, {"per_node": 10}):
        reference.check(g, index, **options)
