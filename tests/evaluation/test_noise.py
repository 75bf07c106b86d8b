import networkx as nx
import numpy as np
import pytest

from gpulink.device import get_device, using_threads
from gpulink.evaluation import noise, random
from gpulink.evaluation.noise import NOISE, Copies
from gpulink.evaluation.noise_levels import NoiseLevels
from gpulink.evaluation.split import SplitOptions, make_split
from gpulink.graph.batch import GraphBatch, Member
from tests.support.graphs import FAMILIES, batch_of

NETWORKS = [FAMILIES["hubs"], FAMILIES["sparse"], FAMILIES["disconnected"]]


def copies_of(networks, repeats=2):
    network_of = np.repeat(np.arange(networks.n_members), repeats)
    streams = random.streams(3, "", len(network_of))
    split = make_split(networks, network_of, streams, SplitOptions(0.15, 0))
    return Copies(split.graph, networks, network_of, streams)


def graphs_of(batch):
    graphs = []
    for member in map(batch.member, range(batch.n_members)):
        graph = nx.empty_graph(member.n_nodes)
        graph.add_edges_from(
            zip(*(batch.device.to_host(end).tolist() for end in member.links()), strict=True)
        )
        assert np.diff(batch.device.to_host(member.row_start)).tolist() == [k for _, k in graph.degree]
        graphs.append(graph)
    return graphs


def links(graph):
    return set(map(frozenset, graph.edges))


def noisy_batch(copies, kind, count, most=None):
    """Return the graphs after `count` changes, taken as the middle one of three levels."""
    ones = np.ones(copies.graph.n_members, dtype=np.int64)
    wanted = np.outer([count // 4 * 2, count, most or count], ones)
    return NoiseLevels(copies.graph, NOISE[kind](copies, wanted[-1]), wanted).at(2 * ones)


def noisy(copies, kind, count, most=None):
    return graphs_of(noisy_batch(copies, kind, count, most))


@pytest.mark.parametrize(("kind", "n_removed", "n_added"), [("missing", 6, 0), ("spurious", 0, 6)])
def test_noise_changes_just_what_it_should(device, kind, n_removed, n_added):
    copies = copies_of(batch_of(device, *NETWORKS))
    befores, afters = graphs_of(copies.graph), noisy(copies, kind, 6, most=8)
    for network, before, after in zip(copies.network_of, befores, afters, strict=True):
        assert len(links(before) - links(after)) == n_removed
        assert len(links(after) - links(before)) == n_added
        assert not (links(after) - links(before)) & links(NETWORKS[network])  # no hidden link comes back


def test_swaps_keep_degrees_and_each_builds_on_the_last(device):
    networks = [*NETWORKS, nx.cycle_graph(7)]  # so small that pairs come and go many times
    copies = copies_of(batch_of(device, *networks), repeats=1)
    changes, graphs = NOISE["swapped"](copies, np.full(4, 40)), graphs_of(copies.graph)
    first = np.repeat(copies.graph.node_start[:-1], 40)
    removed, added = (
        np.stack([device.to_host(pairs.a) - first, device.to_host(pairs.b) - first], 1)
        .reshape(4, 20, 2, 2)
        .tolist()
        for pairs in changes
    )
    for member, (graph, after) in enumerate(zip(graphs, noisy(copies, "swapped", 40), strict=True)):
        hidden, degrees = links(networks[member]) - links(graph), dict(graph.degree)
        for old, new in zip(removed[member], added[member], strict=True):
            assert all(graph.has_edge(*link) for link in old)
            assert not any(graph.has_edge(*link) or frozenset(link) in hidden for link in new)
            graph.remove_edges_from(old)
            graph.add_edges_from(new)
            assert dict(graph.degree) == degrees
        assert links(after) == links(graph)


def swaps_one_by_one(graph, stream, count, most_failures):
    """Make swaps one at a time until `count` links have changed. Return the links removed and added."""
    ends, present = sorted(map(sorted, graph.edges)), links(graph)
    removed, added, failures, draw = [], [], 0, 0
    while len(added) < count and failures < most_failures:
        bits = (random.random_bits(stream, np.arange(draw, draw + 3)) >> np.uint64(32)).tolist()
        one, other, turned = (high * n >> 32 for high, n in zip(bits, (len(ends), len(ends), 2), strict=True))
        (a, b), (c, d) = ends[one], ends[other][:: -1 if turned else 1]
        draw, failures = draw + 3, failures + 1
        if a != d and c != b and not {frozenset((a, d)), frozenset((c, b))} & present:
            removed += ends[one], ends[other]
            ends[one], ends[other] = sorted((a, d)), sorted((c, b))
            added += ends[one], ends[other]
            present ^= set(map(frozenset, removed[-2:] + added[-2:]))
            failures = 0
    return removed, added


@pytest.mark.parametrize(
    ("graph", "count", "most_failures", "gives_up"),
    [
        (nx.cycle_graph(9), 200, 10_000, False),  # nearly every draw upsets the next
        (nx.gnm_random_graph(14, 45, seed=0), 400, 10_000, False),  # and here through its pairs
        (nx.gnm_random_graph(20, 160, seed=0), 600, 150, True),
        (nx.barabasi_albert_graph(1000, 4, seed=0), 4200, 10_000, False),  # on a whole block
    ],
    ids=["ring", "dense", "nearly complete", "large"],
)
def test_swaps_tried_together_are_those_made_one_by_one(
    device, monkeypatch, graph, count, most_failures, gives_up
):
    monkeypatch.setattr(noise, "MOST_FAILED_SWAPS", most_failures)
    network, streams = batch_of(device, graph), random.streams(1, "", 1)
    changes = NOISE["swapped"](Copies(network, network, np.zeros(1, int), streams), np.array([count]))
    found = tuple(
        np.stack([device.to_host(pairs.a), device.to_host(pairs.b)], 1).tolist() for pairs in changes
    )
    assert found == swaps_one_by_one(graph, random.substream(streams, "swapped")[0], count, most_failures)
    assert found[0] and (len(found[0]) < count) == gives_up


def test_missing_links_keep_components_whole_while_they_can(real_device):
    copies = copies_of(batch_of(real_device, FAMILIES["sparse"]), repeats=4)
    befores = graphs_of(copies.graph)
    for count in range(1, 30):
        for before, after in zip(befores, noisy(copies, "missing", count), strict=True):
            n_components = nx.number_connected_components(before)
            spare = before.number_of_edges() - (len(before) - n_components)
            assert nx.number_connected_components(after) == n_components + max(0, count - spare)


@pytest.mark.parametrize("kind", NOISE)
def test_noise_depends_on_the_seed_alone(device, kind):
    with using_threads(1):
        expected = noisy(copies_of(batch_of(get_device("cpu"), *NETWORKS)), kind, 4)
    found = noisy(copies_of(batch_of(device, *NETWORKS)), kind, 4, most=8)
    assert list(map(links, found)) == list(map(links, expected))
    assert links(found[0]) != links(found[1])


@pytest.mark.parametrize("kind", ["spurious", "swapped"])
def test_new_links_of_a_bipartite_graph_join_its_sides(real_device, kind):
    ends = np.array(nx.bipartite.random_graph(10, 14, 0.3, seed=1).edges, dtype=np.int32)
    network = GraphBatch.from_links(real_device, [Member(24, first_side=10)], ends[:, 0], ends[:, 1])
    for graph in noisy(copies_of(network, repeats=5), kind, 10):
        assert all(min(link) < 10 <= max(link) for link in graph.edges)


@pytest.mark.parametrize("kind", NOISE)
def test_no_link_or_pair_is_favoured(real_device, kind):
    # On a ring, every link is like every other, and so is every pair the same distance apart.
    ring, repeats = nx.circulant_graph(12, [1]), 1500
    network_of, networks = np.zeros(repeats, dtype=np.int64), batch_of(real_device, ring)
    copies = Copies(networks.repeat(repeats), networks, network_of, random.streams(0, "", repeats))
    batch = noisy_batch(copies, kind, 2)
    a, b = (real_device.to_host(end) % 12 for end in batch.links())
    times = np.bincount(12 * a + b, minlength=144).reshape(12, 12)
    for apart in range(1, 6):
        alike = np.diagonal(np.roll(times + times.T, -apart, axis=1))
        assert np.abs(alike - alike.mean()).max() <= 4 * np.sqrt(min(alike.mean(), repeats - alike.mean()))


def test_a_star_has_no_swap_and_a_clique_no_new_link(real_device):
    networks = batch_of(real_device, nx.star_graph(2000), nx.complete_graph(30), nx.cycle_graph(30))
    copies, counts = Copies(networks, networks, np.arange(3), random.streams(0, "", 3)), np.full(3, 10)
    assert NOISE["swapped"](copies, counts).added.counts.tolist() == [0, 0, 10]
    assert NOISE["spurious"](copies, counts).added.counts.tolist() == [10, 0, 10]
