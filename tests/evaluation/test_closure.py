import networkx as nx
import pytest

from gpulink.evaluation import closure as module
from gpulink.evaluation.closure import closure
from tests.support.graphs import FAMILIES, batch_of


def share_with_a_common_neighbour(graph, pairs):
    held = [bool(set(graph[a]) & set(graph[b])) for a, b in pairs]
    return sum(held) / max(len(held), 1)


def test_statistics_of_every_member_match_networkx(device):
    found = closure(batch_of(device, *FAMILIES.values()))
    for member, graph in enumerate(FAMILIES.values()):
        assert found["clustering"][member] == pytest.approx(nx.average_clustering(graph), abs=1e-9)
        assert found["p1_prime"][member] == share_with_a_common_neighbour(graph, graph.edges)
        assert found["p2_prime"][member] == share_with_a_common_neighbour(graph, nx.non_edges(graph))
    assert found["p2_prime_exact"].all()


def test_a_long_cycle_clears_its_marks_one_by_one(real_device):
    n = 5000
    assert closure(batch_of(real_device, nx.cycle_graph(n)))["p2_prime"][0] == n / (n * (n - 1) // 2 - n)


def test_a_graph_with_too_many_paths_is_sampled_and_says_so(real_device, monkeypatch):
    batch = batch_of(real_device, nx.gnm_random_graph(4000, 40_000, seed=0), nx.star_graph(3000))
    exact = closure(batch)["p2_prime"]
    monkeypatch.setattr(module, "MOST_PATHS", 1000)
    found = closure(batch)
    assert not found["p2_prime_exact"].any()
    assert found["p2_prime"][0] != exact[0]
    assert found["p2_prime"] == pytest.approx([exact[0], 1], rel=0.03)
