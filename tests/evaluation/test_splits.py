import itertools
from collections import Counter

import networkx as nx
import numpy as np
import pytest
from scipy.stats import chisquare

from gpulink.device import get_device
from gpulink.errors import InputError
from gpulink.evaluation import random
from gpulink.evaluation.link_order import link_positions
from gpulink.evaluation.split import SplitOptions, make_split, split_graph
from gpulink.graph.batch import GraphBatch, Member
from tests.support.graphs import FAMILIES, batch_of

CPU = get_device("cpu")
GRAPHS = [graph for name, graph in FAMILIES.items() if name != "clique"]
WITH_CYCLES = [graph for graph in GRAPHS if not nx.is_forest(graph)]


def by_member(batch, *pieces):
    """Each member's pairs, in its own ids."""
    members = [[] for _ in batch.members]
    for pairs in pieces:
        ends = np.stack([batch.device.to_host(pairs.a), batch.device.to_host(pairs.b)], axis=1)
        for member, (begin, end) in enumerate(itertools.pairwise(pairs.start)):
            members[member] += map(tuple, (ends[begin:end] - batch.node_start[member]).tolist())
    return members


def parts_of(split, piece=37):
    """Per member: the links left, test links, training links, test negatives and training negatives."""
    graph, left = split.graph, []
    for member in map(graph.member, range(graph.n_members)):
        rows = np.split(graph.device.to_host(member.neighbors), graph.device.to_host(member.row_start)[1:-1])
        left.append([(a, b) for a, row in enumerate(rows) for b in row.tolist()])
    pairs = (
        [split.test_links],
        [split.training_links],
        split.negatives.test(piece),
        [split.negatives.training()],
    )
    return list(zip(left, *(by_member(graph, *pieces) for pieces in pairs), strict=True))


def split_of(device, graphs, **options):
    streams = random.streams(7, "name", len(graphs))
    return make_split(batch_of(device, *graphs), np.arange(len(graphs)), streams, SplitOptions(**options))


@pytest.mark.parametrize("negatives", ["uniform", "all", "degree"])
@pytest.mark.parametrize(("hidden", "train_share"), [(0.2, 0.5), (0.4, 0.8), (0.25, 0)])
def test_a_split_divides_links_and_unlinked_pairs_without_overlap(device, negatives, hidden, train_share):
    options = {"hidden": hidden, "train_share": train_share, "negatives": negatives}
    parts = parts_of(split_of(device, GRAPHS, **options), piece=150)
    for graph, (left, test, training, test_negatives, training_negatives) in zip(GRAPHS, parts, strict=True):
        links = sorted(tuple(sorted(link)) for link in graph.edges)
        unlinked = {tuple(sorted(pair)) for pair in nx.non_edges(graph)}
        n_hidden = int(hidden * len(links) + 1e-9)
        assert (len(test) + len(training), len(training)) == (n_hidden, int(train_share * n_hidden + 1e-9))
        kept = set(links) - {*test, *training}
        assert len(kept) == len(links) - n_hidden
        assert left == sorted(kept | {(b, a) for a, b in kept})
        drawn = test_negatives + training_negatives
        assert len(set(drawn)) == len(drawn) and set(drawn) <= unlinked
        assert len(drawn) == (len(unlinked) if negatives == "all" else n_hidden)
        assert len(training_negatives) == int(train_share * len(drawn) + 1e-9)
    assert parts == parts_of(split_of(CPU, GRAPHS, **options))


@pytest.mark.parametrize("negatives", ["uniform", "all", "degree"])
def test_a_split_depends_on_its_stream_alone(negatives):
    options = SplitOptions(negatives=negatives)
    streams = random.streams(3, "hubs", 4)
    networks = batch_of(CPU, FAMILIES["dense"], FAMILIES["hubs"])
    together = parts_of(make_split(networks, np.array([1, 0, 1, 1]), streams, options))
    assert together[2] == parts_of(split_graph(networks.member(1), options, 3, [2], "hubs"))[0]
    assert together[2] != together[3]


@pytest.mark.parametrize("block_from", [1, 4096])
def test_keep_connected_hides_no_bridge(device, block_from, tune):
    tune(device, "general", block_from_segment_length=block_from)
    split = split_of(device, WITH_CYCLES, hidden=0.4, train_share=0, keep_connected=True)
    networks = batch_of(device, *WITH_CYCLES)
    positions = device.to_host(link_positions(networks, split.streams, False)[0])
    for member, (graph, parts) in enumerate(zip(WITH_CYCLES, parts_of(split), strict=True)):
        links, left, expected = sorted(tuple(sorted(link)) for link in graph.edges), graph.copy(), []
        for link in np.argsort(positions[networks.link_start[member] : networks.link_start[member + 1]]):
            left.remove_edge(*links[link])
            if nx.has_path(left, *links[link]):
                expected.append(links[link])
            else:
                left.add_edge(*links[link])
        assert parts[1] == expected[: int(0.4 * len(links) + 1e-9)]


def test_folds_hide_every_link_once(device):
    graph, streams = FAMILIES["hubs"], np.repeat(random.streams(0), 10)
    options = SplitOptions(train_share=0, folds=10)
    parts = parts_of(make_split(batch_of(device, graph), np.zeros(10, int), streams, options, np.arange(10)))
    assert sorted(link for part in parts for link in part[1]) == sorted(tuple(sorted(e)) for e in graph.edges)
    assert len({part[3][0] for part in parts}) > 5


@pytest.mark.parametrize("negatives", ["uniform", "all", "degree"])
def test_negatives_of_a_declared_bipartite_graph_join_its_sides(device, negatives):
    graph = FAMILIES["bipartite"]
    two_sided = GraphBatch.from_links(device, [Member(14, first_side=6)], *np.array(graph.edges).T)
    networks = GraphBatch.concatenate([batch_of(device, graph), two_sided])
    options = SplitOptions(hidden=0.9, train_share=0, negatives=negatives)
    one, two = parts_of(make_split(networks, np.arange(2), random.streams(0, repeats=2), options))
    across = {(a, b) for a in range(6) for b in range(6, 14) if not graph.has_edge(a, b)}
    if negatives == "degree":
        across = {(a, b) for a, b in across if graph.degree[a] and graph.degree[b]}
    assert len(set(two[3])) == (len(across) if negatives == "all" else min(len(across), len(two[1])))
    assert set(two[3]) <= across and not set(one[3]) <= across


@pytest.mark.parametrize("negatives", ["uniform", "degree"])
def test_draws_follow_their_distributions(negatives):
    graph = nx.lollipop_graph(4, 4)
    split = split_graph(batch_of(CPU, graph), SplitOptions(0.2, 0, negatives), seed=0, repeats=9000)
    assert (
        chisquare(list(Counter(map(tuple, by_member(split.graph, split.test_links))).values())).pvalue > 1e-3
    )
    drawn = Counter(pairs[0] for pairs in by_member(split.graph, *split.negatives.test(1)))
    unlinked = [tuple(sorted(pair)) for pair in nx.non_edges(graph)]
    weight = np.array(
        [graph.degree[a] * graph.degree[b] if negatives == "degree" else 1 for a, b in unlinked]
    )
    assert chisquare([drawn[pair] for pair in unlinked], 9000 * weight / weight.sum()).pvalue > 1e-3


@pytest.mark.parametrize("negatives", ["uniform", "all", "degree"])
def test_k4_less_one_link_has_one_negative(device, negatives):
    graph = nx.complete_graph(4)
    graph.remove_edge(1, 3)
    (parts,) = parts_of(split_of(device, [graph], hidden=0.6, train_share=0, negatives=negatives))
    assert parts[3:] == ([(1, 3)], [])


def test_shares_of_links_have_no_rounding_errors():
    assert len(split_of(CPU, [nx.cycle_graph(100)], hidden=0.29, train_share=0).test_links) == 29


@pytest.mark.parametrize(
    ("graph", "options", "cause"),
    [
        (nx.path_graph(5), {}, "too small to split"),
        (nx.complete_graph(5), {}, "no negatives"),
        (nx.balanced_tree(2, 3), {"keep_connected": True}, "no link can be hidden"),
        (nx.cycle_graph(9), {"hidden": 20}, "hidden must be"),
        (nx.cycle_graph(9), {"hidden": 1}, "hidden must be"),
        (nx.cycle_graph(9), {"train_share": 1}, "train_share must be"),
        (nx.cycle_graph(9), {"negatives": "hard"}, "negatives must be"),
    ],
)
def test_an_impossible_split_is_refused(graph, options, cause):
    with pytest.raises(InputError, match=cause):
        split_of(CPU, [graph], **options)


def test_random_bits_are_splitmix64(device):
    bits = random.random_bits(np.uint64(1234567), device.xp.arange(2))
    assert device.to_host(bits).tolist() == [6457827717110365317, 3203168211198807973]
