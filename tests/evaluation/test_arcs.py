"""Splits, negatives and noise on graphs with direction, weights and times, against plain sets."""

from collections import Counter

import networkx as nx
import numpy as np
import pytest

from gpulink.counts.pairs import PairCounts
from gpulink.counts.surroundings import surroundings
from gpulink.device import get_device
from gpulink.evaluation import random
from gpulink.evaluation.noise import NOISE, Copies
from gpulink.evaluation.noise_levels import NoiseLevels
from gpulink.evaluation.split import SplitOptions, make_split, split_graph
from gpulink.evaluation.unlinked import Weighted, count_unlinked
from gpulink.evaluation.weighted_sample import PairDraws
from gpulink.graph.batch import GraphBatch, Member
from tests.evaluation.test_splits import by_member
from tests.support.arcs import DIGRAPHS, arcs_by_member, directed_batch, listed, non_arcs

NETWORKS = list(DIGRAPHS.values())
CPU = get_device("cpu")


def split_each(device, options, fold=None):
    networks, network_of = directed_batch(device, *NETWORKS), np.arange(len(NETWORKS))
    return networks, make_split(networks, network_of, random.streams(2, "", len(NETWORKS)), options, fold)


def weak_components(n_nodes, arcs):
    graph = nx.empty_graph(n_nodes)
    graph.add_edges_from(arcs)
    return nx.number_connected_components(graph)


@pytest.mark.parametrize("negatives", ["uniform", "degree", "all"])
def test_arcs_are_hidden_singly_and_negatives_are_ordered_pairs(device, negatives):
    networks, split = split_each(device, SplitOptions(0.3, 0.5, negatives))
    assert count_unlinked(networks).tolist() == [len(non_arcs(graph)) for graph in NETWORKS]
    (tested,) = split.negatives.test(10**6)
    parts = (split.test_links, split.training_links, tested, split.negatives.training())
    by_network = zip(*(by_member(split.graph, pairs) for pairs in parts), strict=True)
    for graph, left, (test, training, *unlinked) in zip(
        NETWORKS, arcs_by_member(split.graph), by_network, strict=True
    ):
        assert len(test) + len(training) == 3 * graph.size() // 10
        assert sorted([*left, *test, *training]) == sorted(graph.edges)
        drawn = [*unlinked[0], *unlinked[1]]
        assert (
            len(set(drawn)) == len(drawn) == len(non_arcs(graph) if negatives == "all" else test + training)
        )
        assert set(drawn) <= non_arcs(graph)
        assert negatives != "degree" or all(graph.out_degree(a) and graph.in_degree(b) for a, b in drawn)


def test_keep_connected_keeps_weak_components_and_hides_all_that_it_can(device):
    _, split = split_each(device, SplitOptions(0.95, 0, keep_connected=True))
    for graph, left in zip(NETWORKS, arcs_by_member(split.graph), strict=True):
        n_components = nx.number_weakly_connected_components(graph)
        assert weak_components(len(graph), left) == n_components
        assert len(left) == len(graph) - n_components


def test_folds_hide_each_arc_once():
    hidden = [[] for _ in NETWORKS]
    for fold in range(3):
        _, split = split_each(CPU, SplitOptions(train_share=0, folds=3), np.full(len(NETWORKS), fold))
        for own, arcs in zip(hidden, by_member(split.graph, split.test_links), strict=True):
            own += arcs
    assert [sorted(own) for own in hidden] == [sorted(graph.edges) for graph in NETWORKS]


def test_negatives_by_degree_follow_out_degree_times_in_degree():
    graph, n_copies = DIGRAPHS["isolated"], 20_000
    ones, streams = np.ones(n_copies, dtype=np.int64), random.streams(0, "", n_copies)
    drawn = Weighted(directed_batch(CPU, graph), 0 * ones).sample(streams, ones)
    found = Counter(listed(CPU, drawn.a % len(graph), drawn.b % len(graph)))
    weights = {(a, b): graph.out_degree(a) * graph.in_degree(b) for a, b in non_arcs(graph)}
    for pair, weight in weights.items():
        expected = n_copies * weight / sum(weights.values())
        assert abs(found[pair] - expected) <= 4 * expected**0.5


@pytest.mark.parametrize("name", ["acyclic", "two sides"])
def test_a_weighted_sample_draws_each_ordered_pair_as_often_as_it_says(name):
    graph, n_trials, found = directed_batch(CPU, DIGRAPHS[name]), 600, Counter()
    for stream in random.streams(0, "", n_trials):
        draws = PairDraws(graph, 60, True, np.array([stream]))
        found.update(listed(CPU, *draws.unlinked_in(graph)))
    pairs = sorted(non_arcs(DIGRAPHS[name]))
    assert set(found) <= set(pairs)
    a, b = np.array(pairs, dtype=np.int32).T.copy()
    counts, flow = PairCounts(graph, a, b), surroundings(graph, a, b)["flow"]
    expected = n_trials * draws.chance(a, b, counts.degree_a * counts.degree_b, counts["ra"], flow)
    observed = np.array([found[pair] for pair in pairs])
    assert (abs(observed - expected) < 4.5 * np.sqrt(expected)).all()
    for some in (graph.has_link(a, b), a < b, a > b):
        assert observed[some].sum() == pytest.approx(expected[some].sum(), rel=0.04)


def noise_levels(split, networks, network_of, kind, counts):
    wanted = np.outer(counts, np.ones(len(network_of), dtype=np.int64))
    changes = NOISE[kind](Copies(split.graph, networks, network_of, split.streams), wanted[-1])
    return changes, NoiseLevels(split.graph, changes, wanted)


@pytest.mark.parametrize("kind", NOISE)
def test_noise_changes_single_arcs(device, kind):
    networks, split = split_each(device, SplitOptions(0.1, 0))
    count = 40 if kind == "swapped" else 6  # With so many swaps, some undo others.
    changes, levels = noise_levels(split, networks, np.arange(len(NETWORKS)), kind, [2, count, count + 2])
    removed, added = ([[]] * 5 if pairs is None else by_member(split.graph, pairs) for pairs in changes)
    noisy = arcs_by_member(levels.at(np.full(len(NETWORKS), 2)))
    assert levels.reached.all()
    for at, (graph, before) in enumerate(zip(NETWORKS, arcs_by_member(split.graph), strict=True)):
        arcs = set(before)
        for step in range(0, count, 2):
            old, new = (set(pairs[at][step : step + 2]) for pairs in (removed, added))
            assert old <= arcs and new <= (non_arcs(graph) | before) - arcs
            arcs = arcs - old | new
        assert noisy[at] == arcs != before
        assert len(arcs) - len(before) == {"missing": -count, "spurious": count, "swapped": 0}[kind]
        if kind == "swapped":
            for end in (0, 1):
                assert Counter(arc[end] for arc in arcs) == Counter(arc[end] for arc in before)
        if kind == "missing":
            assert weak_components(len(graph), arcs) == weak_components(len(graph), before)


def events_by_arc(batch):
    events, records = {}, batch.records
    rows = zip(
        listed(batch.device, *batch.record_ends()),
        listed(batch.device, records.time, records.weight),
        strict=True,
    )
    for arc, event in rows:
        events.setdefault(arc, []).append(event)
    return events


@pytest.mark.parametrize("directed", [False, True])
def test_hidden_links_leave_no_trace_and_added_links_copy_a_training_link(device, directed):
    rng = np.random.default_rng(0)
    a, b = rng.integers(0, 14, (2, 90), dtype=np.int32)
    whole = GraphBatch.from_links(
        device, [Member(14)], a, b, directed=directed, times=rng.random(90), weights=1 + rng.random(90)
    )
    split = split_graph(whole, SplitOptions(0.3, 0), seed=1)
    hidden, kept = set(by_member(split.graph, split.test_links)[0]), events_by_arc(split.graph)
    assert kept == {arc: events for arc, events in events_by_arc(whole).items() if arc not in hidden}
    for kind in ("spurious", "swapped"):
        _, levels = noise_levels(split, whole, np.zeros(1, dtype=np.int64), kind, [10])
        noisy = events_by_arc(levels.at(np.ones(1, dtype=np.int64)))
        added = [events for arc, events in noisy.items() if arc not in kept]
        assert all(events == kept[arc] for arc, events in noisy.items() if arc in kept)
        assert all(events in kept.values() for events in added)
        assert len({tuple(events) for events in added}) > 2
