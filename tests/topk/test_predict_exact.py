"""Every kind of search against brute force."""

from functools import cache

import networkx as nx
import numpy as np
import pytest

import gpulink as gl
from gpulink.graph.batch import GraphBatch, Member
from gpulink.indexes import INDEXES
from gpulink.topk import path_sums, rounds, shortcuts, teams
from tests.support.graphs import FAMILIES
from tests.support.predict_reference import Reference

# Many of the small graphs here happen to be bipartite.
pytestmark = pytest.mark.filterwarnings("ignore:the graph is bipartite")

SUB_RANKINGS = ["CN>L3", "Jaccard>PA", "PA>RA", "L3>CN>HEI", "LNBCN>L3", "SPL>RWR", "CN>PA", "L3>RA"]
OWN = [
    gl.Index(lambda g, pairs: (pairs.sum(axis=1) % 5 - 2) / 3, name="Any"),
    gl.Index(lambda g, pairs: pairs.sum(axis=1) % 3, name="Near", feature="common-neighbor"),
]
ONE_OF_EACH_KIND = ["RA", "L3", "Jaccard", "LP", "PA", "MFI", "CN>L3", OWN[1]]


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
    """Rows of every length, and nodes that share only hubs: all the ways to skip work get used."""
    random = np.random.default_rng(seed)
    graph = nx.gnm_random_graph(n, n, seed=seed)
    for hub, share in zip(random.choice(n, 9), [0.95, 0.9, 0.7, 0.6, 0.5, 0.3, 0.2, 0.15, 0.1], strict=True):
        graph.add_edges_from((int(hub), node) for node in range(n) if node != hub and random.random() < share)
    return graph


reference_of = cache(Reference)


@pytest.fixture
def many_rounds(real_device, monkeypatch):
    """So that the smallest graph is ordered by its ceilings, and skips sources."""
    monkeypatch.setattr(rounds, "FIRST_ROUND", 1)
    monkeypatch.setattr(rounds, "GPU_FIRST_ROUND", 1)
    monkeypatch.setattr(rounds, "ORDERING_PAYS_FROM", 40)
    monkeypatch.setattr(rounds, "FIRST_ROUND_PER_LINK", 1)
    monkeypatch.setattr(type(real_device), "threads", 2)
    monkeypatch.setattr(rounds, "LONGEST_ROUND", 1 << 12)
    monkeypatch.setattr(rounds, "LONGEST_SCORED_ROUND", 1 << 16)


@pytest.mark.parametrize("index", [*INDEXES, *SUB_RANKINGS, *OWN], ids=name_of)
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


SMALL_TEAMS = {
    "none": (),
    "warp": (teams.Team(32, 256, True, 4),),
    "block": (teams.Team(256, 512, True, 2),),
    "hashed": (teams.Team(256, 512, False, 2),),
}


@pytest.mark.parametrize(("index", "team"), list(zip(["L3", "RA", "CN", "RA"], SMALL_TEAMS, strict=True)))
def test_tables_that_fill_up(device, index, team, monkeypatch):
    """Sources then go by ranges, or in pieces to a larger team."""
    monkeypatch.setattr(teams, "GPU_TEAMS", SMALL_TEAMS[team])
    monkeypatch.setattr(path_sums, "DEGREE_PER_PIECE", 150)
    monkeypatch.setattr(shortcuts, "PAYS_FROM", 0)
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


def batch_with_sides(device, graph, first_side):
    return GraphBatch.from_links(device, [Member(len(graph), first_side)], *np.array(graph.edges).T)
