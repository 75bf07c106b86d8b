"""Explanations name the best paths, as a list of all simple paths finds them."""

import math

import networkx as nx
import pytest

import gpulink as gl
from gpulink.topk import explain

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
