"""Explanations name the best paths, as a list of all simple paths finds them."""

import itertools
import math

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpulink as gl
from gpulink.topk import explain
from tests.support.predict_reference import with_columns

pytestmark = pytest.mark.filterwarnings("ignore:the graph is bipartite")

GRAPH = nx.compose(nx.powerlaw_cluster_graph(36, 3, 0.5, seed=4), nx.path_graph([0, *range(36, 42)]))


def best_paths(graph, a, b, lengths):
    shown = []
    paths = [path[1:-1] for path in nx.all_simple_paths(graph, a, b, max(lengths))]
    for length in lengths:
        if length < 4 or not shown:
            # The two outer factors are multiplied first.
            products = {
                tuple(path): math.prod(1 / graph.degree[u] for u in path[::2] + path[1::2])
                for path in paths
                if len(path) == length - 1
            }
            shown += sorted(products, key=lambda path: (-products[path], path))
    return "; ".join(" - ".join(map(str, path)) for path in shown[:3])


@pytest.mark.parametrize("sorts_rows", [False, True])
@pytest.mark.parametrize(("index", "lengths"), [("RA", (2,)), ("L3", (3,)), ("LP", (2, 3, 4))])
def test_the_best_paths_are_shown(device, monkeypatch, index, lengths, sorts_rows):
    monkeypatch.setattr(explain, "READS_PER_SORTED_ENTRY", 0 if sorts_rows else math.inf)
    monkeypatch.setattr(explain, "FEWEST_TASKS", 5)
    found = gl.predict(gl.Graph(GRAPH, device=device), index, per_node=5, explain=True)
    pairs = zip(found["source"], found["target"], strict=True)
    assert found["via"].tolist() == [best_paths(GRAPH, a, b, lengths) for a, b in pairs]


@pytest.mark.parametrize("n_others", [0, 100])
def test_names_of_any_length_are_spelled_in_full(n_others):
    for name in ("é", "xy", "four", "seven 7", "eight 88", "a name of some länge"):
        others = [(f"p{i}", f"q{i}") for i in range(n_others)]
        found = gl.predict([("a", name), (name, "v"), ("v", "b"), *others], "L3", top=1, explain=True)
        assert found["via"].tolist() == [f"{name} - v"]


ARCS, WITH_COLUMNS = with_columns(GRAPH, True, lambda random, n: random.uniform(1, 50, n))
ARROWS = {(True, False): "→", (False, True): "←", (True, True): "↔"}


def link_values(values, combine):
    matrix, (a, b) = np.zeros((len(GRAPH),) * 2), WITH_COLUMNS.record_ends()
    combine.at(matrix, (np.r_[a, b], np.r_[b, a]), np.r_[values, values])
    return matrix


TIMES = WITH_COLUMNS.records.time
WEIGHTS = link_values(WITH_COLUMNS.records.weight, np.add)
DECAYS = link_values(2 ** (16 * (TIMES - TIMES.max()) / np.ptp(TIMES)), np.maximum)


def normalised(values, power):
    def weigh(path):
        links = math.prod(values[link] for link in itertools.pairwise(path))
        return links / math.prod(values[node].sum() for node in path[1:-1]) ** power

    return weigh


# For each index: its paths' lengths, its motif if it has one, and what a path adds.
WEIGHING = {
    "L3": ((3,), "", normalised(1.0 * (WEIGHTS > 0), 1)),
    "WRA": ((2,), "", lambda p: (WEIGHTS[p[0], p[1]] + WEIGHTS[p[1], p[2]]) / WEIGHTS[p[1]].sum()),
    "WJaccard": ((2,), "", lambda p: min(WEIGHTS[p[0], p[1]], WEIGHTS[p[1], p[2]])),
    "TCN": ((2,), "", normalised(DECAYS, 0)),
    "WL3": ((3,), "", normalised(WEIGHTS, 0.5)),
    "DRA(path=oi)": ((2,), "→←", lambda p: 1 / ARCS.in_degree(p[1])),
    "DCN(path=ii)": ((2,), "←←", lambda p: 1 / GRAPH.degree(p[1])),
    "Bifan": ((3,), "→←→", lambda p: 1 / (ARCS.in_degree(p[1]) * ARCS.out_degree(p[2]))),
    "DRWR": ((2, 3), "→→→", lambda p: 1 / math.prod(ARCS.out_degree(node) for node in p[1:-1])),
}


def weighed_paths(index, a, b):
    """Return each path of the index in words, with its rank: shorter paths first, and then heavier ones."""
    (lengths, motif, weigh), ranks = WEIGHING[index], {}
    for path in nx.all_simple_paths(GRAPH, a, b, max(lengths)):
        arrows = [ARROWS[ARCS.has_edge(u, v), ARCS.has_edge(v, u)] for u, v in itertools.pairwise(path)]
        if len(arrows) in lengths and all(has in (way, "↔") for has, way in zip(arrows, motif, strict=False)):
            steps = zip(motif or arrows, path[1:], strict=False)
            words = " ".join(f"{arrow} {node}" for arrow, node in steps).removesuffix(f" {b}")
            ranks[words] = len(arrows), float(f"{-weigh(path):.10g}")
    return ranks


def check_paths(device, index):
    found = gl.predict(gl.Graph.from_batch(WITH_COLUMNS.to(device)), index, per_node=2, explain=True)
    for a, b, via in zip(found["source"], found["target"], found["via"], strict=True):
        ranks, shown = weighed_paths(index, a, b), via.split("; ") if via else []
        assert len(set(shown)) == len(shown)
        assert [ranks[path] for path in shown] == sorted(ranks.values())[:3]


@pytest.mark.parametrize("index", WEIGHING)
def test_paths_follow_the_arcs_and_values_of_the_index(real_device, index):
    check_paths(real_device, index)


@pytest.mark.parametrize("index", ["WRA", "WL3"])
def test_paths_with_values_on_every_device(device, index):
    check_paths(device, index)


def test_the_reverse_of_an_arc_and_the_numbers_of_the_ends_are_named():
    links = {"source": ["a", "b", "c", "c"], "target": ["b", "c", "a", "d"], "weight": [1.5, 2, 1, 4]}
    g = gl.Graph(pd.DataFrame(links), directed=True, weight="weight")

    def via(index, source, target):
        return gl.predict(g, index, nodes=[source], targets=[target], explain=True)["via"].item()

    assert via("Reciprocal", "b", "a") == "reverse of a known arc"
    assert via("Reciprocal>DRA", "b", "a") == "reverse of a known arc; → c →"
    assert via("Reciprocal>DRA", "b", "d") == "→ c →"
    assert via("DPA", "c", "b") == "out-degree 2 and in-degree 1"
    assert via("WPA", "a", "d") == "strengths 2.5 and 4"
    assert via("LP", "d", "b") == "← c ←; ← c → a →"
