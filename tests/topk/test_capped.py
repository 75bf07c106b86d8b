"""`max_per_node`, against a greedy walk down the whole ranking."""

from collections import Counter

import networkx as nx
import numpy as np
import pytest

import gpulink as gl
from gpulink.evaluation.split import SplitOptions, split_graph
from gpulink.models import auto_links, predictor
from gpulink.topk import capped
from gpulink.topk.candidates import ByDegree
from tests.support.event_logs import event_log, slow_split, timed_graph

EVERY = 10**6


def pairs(frame):
    return list(zip(frame["source"].tolist(), frame["target"].tolist(), strict=True))


def greedy(ranked, cap, top, uncounted=()):
    times, listed, length = Counter(), [], 0
    for pair in ranked:
        if length < top and all(times[end] < cap for end in pair):
            listed.append(pair)
            if pair not in uncounted:
                times.update(pair)
                length += 1
    return listed


@pytest.fixture
def many_rounds(monkeypatch):
    monkeypatch.setattr(capped, "SURPLUS", 0)
    monkeypatch.setattr(capped, "PAIRS_PER_STEP", 5)
    monkeypatch.setattr(predictor, "DEPTHS", (7, 60))
    monkeypatch.setattr(predictor, "DEPTHS_AMONG_ALL_PAIRS", (7, 60))


HUBS = nx.barabasi_albert_graph(40, 2, seed=1)
SIDES = [(a, 100 + b) for a, b in HUBS.edges]
CASES = [
    (HUBS, {}, "PA", {}),
    (HUBS, {}, "CN>L3", {}),
    (HUBS, {}, "RWR", {}),
    (nx.wheel_graph(30), {}, "CN", {}),
    (nx.wheel_graph(30), {}, "CN", {"nodes": range(5, 25), "targets": range(0, 30, 2)}),
    (HUBS, {}, "auto", {}),
    (HUBS, {}, "L3", {"nodes": range(10, 30), "targets": range(20), "exclude": [(10, 0), (3, 12)]}),
    (HUBS, {}, "RA", {"min_score": 0.2}),
    (list(HUBS.edges), {"directed": True}, "RA", {}),
    (list(HUBS.edges), {"directed": True}, "Reciprocal>DPA", {}),
    (SIDES, {"bipartite": True}, "L3", {}),
    (SIDES, {"bipartite": True}, "PA", {"nodes": range(110, 130)}),
]


@pytest.mark.parametrize(("links", "reading", "index", "options"), CASES)
def test_the_list_is_the_greedy_one(real_device, many_rounds, links, reading, index, options):
    graph = gl.Graph(links, device=real_device, **reading)
    whole = gl.predict(graph, index, top=EVERY, **options)
    for cap, top in ((1, 12), (3, 40), (2, EVERY)):
        listed = gl.predict(graph, index, top=top, max_per_node=cap, **options)
        assert pairs(listed) == greedy(pairs(whole), cap, top)
        assert len(listed.merge(whole)) == len(listed) or index == "RWR"  # Its scores have a tolerance.


def test_min_score_alone_lists_all_that_the_cap_allows(real_device, many_rounds):
    graph = gl.Graph(nx.krackhardt_kite_graph(), device=real_device)
    listed = gl.predict(graph, "CN", min_score=1, max_per_node=2)
    assert pairs(listed) == greedy(pairs(gl.predict(graph, "CN", min_score=1)), 2, EVERY)


@pytest.mark.filterwarnings("ignore::gpulink.GpulinkNotice")
def test_a_hub_with_all_the_best_pairs_and_then_a_vast_tie_take_few_searches(monkeypatch):
    links = [(0, leaf) for leaf in range(1, 3000)] + [(node, node + 1) for node in range(3000, 9000)]
    searches, search = [], predictor.best_links
    monkeypatch.setattr(predictor, "best_links", lambda *a, **k: searches.append(1) or search(*a, **k))
    listed = gl.predict(links, "PA", top=500, max_per_node=5)
    assert len(listed) == 500 and (listed["source"] == 0).sum() == 5 and len(searches) <= 8


@pytest.mark.filterwarnings("ignore::gpulink.GpulinkNotice")
def test_the_leaves_of_a_star_that_cannot_win_a_tie_are_passed_in_few_rounds(monkeypatch):
    rounds, tiles = [], ByDegree.tiles
    monkeypatch.setattr(ByDegree, "tiles", lambda *given: rounds.append(1) or tiles(*given))
    listed = gl.predict([(0, leaf) for leaf in range(1, 30_001)], "PA", top=20_000, device="cpu")
    assert pairs(listed) == [(1, leaf) for leaf in range(2, 20_002)] and len(rounds) < 20


def test_auto_fills_a_list_from_candidates(monkeypatch):
    monkeypatch.setattr(auto_links, "MOST_PAIRS_SCORED", 0)
    monkeypatch.setattr(predictor, "DEPTHS_AMONG_CANDIDATES", (1, 1))
    listed = gl.predict(HUBS, top=18, max_per_node=1)
    assert len({*listed["source"], *listed["target"]}) == 36 and listed["score"].is_monotonic_decreasing


def test_validation_is_of_the_capped_list(many_rounds):
    graph = gl.Graph(nx.powerlaw_cluster_graph(80, 4, 0.7, seed=2), device="cpu")
    found = gl.predict(graph, "RA", top=40, max_per_node=2, validate=True, repeats=3).attrs["precision"]
    estimates = []
    for repeat in range(3):
        training = gl.Graph.from_batch(split_graph(graph.batch, SplitOptions(0.1, 0), 0, [repeat]).graph)
        hidden = set(pairs(graph.links())) - set(pairs(training.links()))
        listed = greedy(pairs(gl.predict(training, "RA", top=EVERY)), 2, 40, hidden)
        estimates.append((len(listed) - 40) / 40 * graph.n_links / 9 / len(hidden))
    assert found == pytest.approx(np.mean(estimates))
    assert found < gl.predict(graph, "RA", top=40, validate=True, repeats=3).attrs["precision"]


def test_a_backtest_is_of_the_capped_list():
    log = event_log(0)
    cut = int(log.time.median())
    validated = gl.predict(timed_graph(log), "PA", top=15, max_per_node=1, validate=True, cut=cut)
    listed = greedy(pairs(gl.predict(timed_graph(log[log.time < cut]), "PA", top=EVERY)), 1, 15)
    (row,) = validated.attrs["validation"]["by_cut"]
    assert (row["listed"], row["hits"]) == (len(listed), len(set(listed) & set(slow_split(log, cut=cut)[2])))


def test_a_cap_that_makes_no_sense_is_refused():
    with pytest.raises(gl.InputError, match="not with per_node"):
        gl.predict("karate", "RA", per_node=2, max_per_node=2)
    with pytest.raises(gl.InputError, match="max_per_node"):
        gl.predict("karate", "RA", max_per_node=0)
