"""Every kind of search is checked against brute force."""

from functools import cache

import networkx as nx
import numpy as np
import pytest

import gpulink as gl
from gpulink.device.cpu import CpuDevice, usable_instruction_sets
from gpulink.device.teams import TeamShape
from gpulink.graph.batch import GraphBatch, Member
from gpulink.indexes import INDEXES
from gpulink.indexes.registry import plain_indexes
from tests.support.graphs import FAMILIES
from tests.support.predict_reference import Reference

# Many of the small graphs here happen to be bipartite.
pytestmark = pytest.mark.filterwarnings("ignore:the graph is bipartite", "ignore:SVD reproduces")

SUB_RANKINGS = ["CN>L3", "Jaccard>PA", "PA>RA", "L3>CN>HEI", "LNBCN>L3", "SPL>RWR", "CN>PA", "L3>RA"]
OWN = [
    gl.Index(lambda g, pairs: (pairs.sum(axis=1) % 5 - 2) / 3, name="Any"),
    gl.Index(lambda g, pairs: pairs.sum(axis=1) % 3, name="Near", feature="common-neighbor"),
]
ONE_OF_EACH_KIND = ["RA", "L3", "Jaccard", "LP", "PA", "MFI", "CN>L3", OWN[1]]
LATTICE = nx.convert_node_labels_to_integers(nx.hexagonal_lattice_graph(5, 6))


def name_of(index):
    return getattr(index, "name", index)


def random_options(random, reference):
    scores = [keys[0] for keys in reference.keys.values()] or [1]
    length = int(random.choice([1, 2, 5, 12, 40]))
    least = {"min_score": float(random.choice(scores))}
    options = random.choice(
        [{"top": length}, {"per_node": length}, least, {"top": length, **least}, {"per_node": 3, **least}]
    )
    split = reference.first_side
    for option, ids in (("nodes", range(split or reference.n)), ("targets", range(split, reference.n))):
        if random.random() < 0.4:
            options[option] = random.choice(ids, random.integers(1, len(ids))).tolist()
    if random.random() < 0.4:
        options["exclude"] = [row[:2][:: random.choice([1, -1])] for row in reference.rows(per_node=2)[::3]]
    return options


@cache
def hub_graph(seed, n=300):
    """A graph with rows of every length and nodes that share only hubs, so that every way to skip is used."""
    random = np.random.default_rng(seed)
    graph = nx.gnm_random_graph(n, n, seed=seed)
    for hub, share in zip(random.choice(n, 9), [0.95, 0.9, 0.7, 0.6, 0.5, 0.3, 0.2, 0.15, 0.1], strict=True):
        graph.add_edges_from((int(hub), node) for node in range(n) if node != hub and random.random() < share)
    return graph


reference_of = cache(Reference)


@pytest.fixture
def many_rounds(real_device, monkeypatch, tune):
    """Make even the smallest graph go in rounds, ordered by its ceilings, so that it skips sources."""
    monkeypatch.setattr(type(real_device), "threads", 2)
    tune(real_device, "topk", first_round=1, first_round_per_link=1, ordering_pays_from=40)
    tune(real_device, "topk", longest_round=1 << 12, longest_scored_round=1 << 16)


@pytest.mark.parametrize("index", [*plain_indexes(), *SUB_RANKINGS, *OWN], ids=name_of)
def test_every_index_on_every_family(real_device, index, many_rounds):
    random = np.random.default_rng(0)
    for number, graph in enumerate(FAMILIES.values()):
        reference, g = Reference(graph, index), gl.Graph(graph, device=real_device)
        real_device.memory_budget = 1 << 14 if number % 3 == 0 else None
        for options in ({"top": 7}, {"per_node": 3}, random_options(random, reference)):
            reference.check(g, index, **options)


@pytest.mark.parametrize("index", ONE_OF_EACH_KIND, ids=name_of)
def test_each_kind_of_search_on_every_device(device, index):
    graph, random = FAMILIES["hubs"], np.random.default_rng(1)
    reference, g = Reference(graph, index), gl.Graph(graph, device=device)
    for options in ({"top": 9}, {"per_node": 2}, random_options(random, reference)):
        reference.check(g, index, **options)


@pytest.mark.parametrize("index", ["RA", "CN", "AA", "L3", "Salton", "SI", "CH2-L2", "HOI", "HEI", "CN>RA"])
def test_skipping_long_rows_changes_nothing(real_device, index):
    graph, random = hub_graph(2), np.random.default_rng(2)
    reference, g = Reference(graph, index), gl.Graph(graph, device=real_device)
    for options in ({"top": 50}, {"per_node": 10}, random_options(random, reference)):
        reference.check(g, index, **options)


@pytest.mark.parametrize("instruction_set", usable_instruction_sets())
@pytest.mark.parametrize("index", ["RA", "CN", "L3", "Salton", "LP", "RWR"])
@pytest.mark.parametrize("shape", ["hubs", "lattice"])
def test_every_instruction_set(instruction_set, index, shape, tune):
    """Hubs reach the vector code for marks and long rows, and a lattice that for sources with few paths."""
    device, random = CpuDevice(instruction_set), np.random.default_rng(4)
    tune(device, "topk", hubs_pay_from=0)
    graph = hub_graph(2) if shape == "hubs" else LATTICE
    reference, g = reference_of(graph, index), gl.Graph(graph, device=device)
    assert g.batch.device is device
    threshold = reference.rows(top=60)[-1][2]
    for options in ({"top": 2}, {"top": 50}, {"per_node": 1}, {"per_node": 10}, {"min_score": threshold}):
        reference.check(g, index, **options)
    reference.check(g, index, **random_options(random, reference))


SHAPES = {
    "squares": nx.convert_node_labels_to_integers(nx.grid_2d_graph(7, 8)),  # Its paths fill a register.
    "sparse": nx.gnm_random_graph(150, 220, seed=5),  # It has leaves, and lists of every short length.
    "dense": nx.gnp_random_graph(140, 0.55, seed=5),  # Its rows of bits have two strips.
}


@pytest.mark.parametrize("instruction_set", usable_instruction_sets())
@pytest.mark.parametrize("index", ["RA", "CN", "Jaccard"])
@pytest.mark.parametrize("shape", SHAPES)
def test_graphs_without_hubs(instruction_set, index, shape, tune):
    device, random = CpuDevice(instruction_set), np.random.default_rng(5)
    tune(device, "topk", hubs_pay_from=0, places_per_launch=100)
    reference, g = reference_of(SHAPES[shape], index), gl.Graph(SHAPES[shape], device=device)
    for options in ({"top": 30}, {"per_node": 2}, {"per_node": 12}, {"per_node": 99}, {"min_score": 0.01}):
        reference.check(g, index, **options)
    for _ in range(4):
        reference.check(g, index, **random_options(random, reference))


def test_lists_per_node_may_outgrow_the_guess_from_the_first_nodes(device, tune):
    tune(device, "topk", places_per_launch=20)
    graph = nx.disjoint_union(nx.path_graph(40), nx.star_graph(12))
    Reference(graph, "RA").check(gl.Graph(graph, device=device), "RA", per_node=10)


@pytest.mark.parametrize("index", [name for name, spec in INDEXES.items() if spec.divisor])
def test_ratios_keep_the_pairs_that_just_reach_the_threshold(device, index):
    graph = FAMILIES["hubs"]
    reference, g = reference_of(graph, index), gl.Graph(graph, device=device)
    for length in (3, 80):
        reference.check(g, index, min_score=reference.rows(top=length)[-1][2])


# The teams on the chip, and those in main memory before the one that holds every node.
SMALL_TEAMS = {
    "none": ((), ()),
    "warp": ((TeamShape(256, lanes=32, min_blocks=4),), ()),
    "block": ((TeamShape(512, lanes=256, min_blocks=2),), ()),
    "hashed": ((), (TeamShape(512, lanes=256, min_blocks=2),)),
}


@pytest.mark.parametrize(("index", "team"), list(zip(["L3", "RA", "CN", "RA"], SMALL_TEAMS, strict=True)))
def test_tables_that_overflow(device, index, team, tune):
    """A source's targets are then taken in ranges, or in pieces by larger teams."""
    tune(device, "topk", degree_per_piece=150, hubs_pay_from=0)
    if device.tuning.topk.hashed_tables:
        on_chip, in_memory = SMALL_TEAMS[team]
        largest = device.tuning.topk.main_memory_teams[-1]
        tune(device, "topk", on_chip_teams=on_chip, main_memory_teams=(*in_memory, largest))
    graph = hub_graph(3, n=600)
    reference, g = reference_of(graph, index), gl.Graph(graph, device=device)
    nodes = np.argsort([degree for _, degree in graph.degree])[[0, 200, 590, 592, -3]].tolist()
    reference.check(g, index, per_node=3, nodes=nodes)
    reference.check(g, index, top=20, nodes=nodes)
    reference.check(g, index, min_score=reference.rows(top=30, nodes=nodes)[-1][2], nodes=nodes)


@pytest.mark.parametrize("length", [1, 17, 150, 1024, 1025, 10**30])
def test_lists_of_any_length(real_device, length):
    graph = hub_graph(4, n=260)
    g = gl.Graph(graph, device=real_device)
    for index in ("RA", "HDI"):
        reference = Reference(graph, index)
        reference.check(g, index, per_node=length, nodes=range(0, 260, 9))
        reference.check(g, index, top=length)


@pytest.mark.parametrize("index", ["L3", "CH2-L3", "LP", "PA", "RWR", "CN>L3"])
def test_bipartite_lists_join_the_two_sides(real_device, index):
    graph, random = nx.bipartite.random_graph(9, 12, 0.3, seed=6), np.random.default_rng(3)
    reference = Reference(graph, index, first_side=9)
    g = gl.Graph.from_batch(batch_with_sides(real_device, graph, 9))
    for options in ({"top": 15}, {"per_node": 3}, *(random_options(random, reference) for _ in range(4))):
        reference.check(g, index, **options)


def test_a_list_by_degree_does_not_depend_on_the_side_asked_for_before(real_device):
    graph = nx.bipartite.random_graph(9, 12, 0.3, seed=6)
    fresh, used = (gl.Graph.from_batch(batch_with_sides(real_device, graph, 9)) for _ in range(2))
    gl.predict(used, "PA", per_node=2)
    expected = gl.predict(fresh, "PA", per_node=2, nodes=[10, 11])
    assert len(expected) == 4
    assert gl.predict(used, "PA", per_node=2, nodes=[10, 11]).equals(expected)


def batch_with_sides(device, graph, first_side):
    return GraphBatch.from_links(device, [Member(len(graph), first_side)], *np.array(graph.edges).T)
