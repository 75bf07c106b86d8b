from collections import Counter
from functools import cache

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from gpulink.device import using_threads
from gpulink.device.cpu import CpuDevice, usable_instruction_sets
from gpulink.graph.batch import GraphBatch, Member
from gpulink.indexes.scorer import Scorer
from gpulink.progress import Progress
from tests.support.community_reference import INDEXES, OVER_DEGREE, scores, scores_over_degree
from tests.support.graphs import FAMILIES, all_pairs, batch_of, ends_on


@pytest.fixture(params=["community_pairs", "community_sources", "community_matrix"])
def kernel(request, monkeypatch, tune, device):
    """Send every pair that it can take to one kernel, however small the job, and check that it ran."""
    min_work = 0 if request.param == "community_sources" else 1 << 60
    tune(device, "community", min_grouped_work=min_work, min_source_degree=1, most_matrix_nodes=0)
    if request.param == "community_matrix":
        limits = ("most_matrix_nodes", "matrix_links_per_pair", "matrix_crowding", "matrix_pair_degree")
        tune(device, "community", **dict.fromkeys(limits, 1 << 20))
    tasks, launch = Counter(), device.launch

    def counting(name, n_tasks, /, **arguments):
        tasks[name] += n_tasks
        launch(name, n_tasks, **arguments)

    monkeypatch.setattr(device, "launch", counting)
    yield request.param
    assert tasks[request.param] > 0


def scored(batch, pairs, indexes=INDEXES):
    columns = Scorer(indexes).score(batch, *ends_on(batch.device, np.asarray(pairs)))
    return np.column_stack([batch.device.to_host(column) for column in columns])


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-13, atol=0, equal_nan=False)


def assert_as_defined(device, graph, pairs):
    assert_close(scored(batch_of(device, graph), pairs), [scores(graph, a, b) for a, b in pairs])


def with_hubs(graph, degrees):
    """Give each of the graph's first nodes this many more links."""
    random = np.random.default_rng(1)
    for hub, degree in enumerate(degrees):
        others = random.choice(range(len(degrees), len(graph)), degree, replace=False)
        graph.add_edges_from((hub, node) for node in others.tolist())
    return graph


def test_all_pairs_of_a_batch_of_every_family(device, kernel):
    graphs = FAMILIES.values()
    batch = batch_of(device, *graphs)
    pairs = [all_pairs(graph) + first for graph, first in zip(graphs, batch.node_start, strict=False)]
    expected = [scores(graph, a, b) for graph in graphs for a, b in all_pairs(graph).tolist()]
    assert_close(scored(batch, np.concatenate(pairs)), expected)


@pytest.mark.parametrize("file", ["karate_ch.csv", "karate_ch_linked.csv"])
def test_agrees_with_the_authors_program(shared, device, kernel, file):
    table = pd.read_csv(shared / "reference" / file)
    found = scored(batch_of(device, nx.karate_club_graph()), table[["a", "b"]])
    assert_close(found, table[[index.replace("-", "_") for index in INDEXES[:4]] + ["RA_L3"]])
    found = scored(batch_of(device, nx.karate_club_graph()), table[["a", "b"]], OVER_DEGREE[:2])
    assert_close(found, table[["CH1_L2", "CH1_L3"]])


def test_ch1_and_car(device, kernel):
    graph = nx.disjoint_union_all([FAMILIES[name] for name in ("dense", "hubs", "isolated")])
    pairs = all_pairs(graph)[::2].tolist()
    expected = [scores_over_degree(graph, a, b) for a, b in pairs]
    assert_close(scored(batch_of(device, graph), pairs, OVER_DEGREE), expected)


@pytest.mark.parametrize("position", range(4))
def test_each_index_alone_on_reversed_and_repeated_pairs(device, position):
    graph = FAMILIES["hubs"]
    pairs = np.tile(all_pairs(graph)[::5, ::-1], (2, 1))
    expected = [[scores(graph, a, b)[position]] for a, b in pairs.tolist()]
    assert_close(scored(batch_of(device, graph), pairs, INDEXES[position]), expected)


@pytest.mark.parametrize("n_nodes", [1024, 1025, 2100])
def test_rows_of_one_and_of_several_blocks_after_another_member(device, kernel, n_nodes):
    core = nx.powerlaw_cluster_graph(70, 7, 0.6, seed=n_nodes)
    places = np.linspace(0, n_nodes - 1, len(core)).astype(int).tolist()
    graph = nx.empty_graph(n_nodes)
    graph.add_edges_from((places[a], places[b]) for a, b in core.edges)
    pairs = np.array(places)[all_pairs(core)[::9]]
    found = scored(batch_of(device, nx.complete_graph(5), graph), pairs + 5)
    assert_close(found, [scores(graph, a, b) for a, b in pairs.tolist()])


@cache
def hubs_and_leaves():
    """Return a graph with hubs of four sizes, pairs of its nodes, and their scores by the slow reference."""
    graph = with_hubs(nx.gnm_random_graph(4400, 2500, seed=1), [4200, 1100, 300, 70])
    graph.add_edge(0, 1)
    pairs = [(0, 1), (2, 1)] + [(node, hub) for hub in range(4) for node in range(10, 32)]
    neighbors = {node: set(graph[node]) for node in graph}
    return graph, pairs, [scores(neighbors, a, b) for a, b in pairs]


@pytest.mark.parametrize("kernel", ["community_pairs", "community_sources"], indirect=True)
def test_hubs_with_hubs_and_with_leaves(device, kernel):
    graph, pairs, expected = hubs_and_leaves()
    assert_close(scored(batch_of(device, graph), pairs), expected)


def test_a_source_whose_rows_need_several_tasks(device, kernel, tune):
    tune(device, "community", task_row_bytes=600)
    graph = with_hubs(nx.gnp_random_graph(150, 0.12, seed=2), [100, 40])
    assert_as_defined(device, graph, [(hub, node) for hub in range(2) for node in range(2, 14)])


@pytest.mark.parametrize("budget", [2500, 12_000])
def test_tiles_that_exceed_the_memory_budget(device, tune, budget):
    tune(device, "community", min_grouped_work=0, most_matrix_nodes=0)
    device.memory_budget = budget
    graph = with_hubs(nx.gnp_random_graph(160, 0.2, seed=3), [120])
    assert_as_defined(device, graph, [(0, node) for node in range(1, 21)])


@pytest.mark.parametrize("instruction_set", usable_instruction_sets())
def test_every_instruction_set_and_thread_count(instruction_set):
    graph = nx.powerlaw_cluster_graph(300, 6, 0.5, seed=4)
    batch, pairs = batch_of(CpuDevice(instruction_set), graph), all_pairs(graph)
    with using_threads(1):
        alone = scored(batch, pairs)
    with using_threads(3):
        np.testing.assert_array_equal(scored(batch, pairs), alone)
    assert_close(alone[::150], [scores(graph, a, b) for a, b in pairs[::150].tolist()])
    expected = [scores_over_degree(graph, a, b) for a, b in pairs[:600:7].tolist()]
    assert_close(scored(batch, pairs[:600], OVER_DEGREE)[::7], expected)


def test_runs_repeat_exactly_and_agree_with_the_cpu(real_device):
    graph = nx.barabasi_albert_graph(3000, 12, seed=5)
    pairs = np.array(graph.edges) ^ [0, 1]
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    found = scored(batch_of(real_device, graph), pairs)
    np.testing.assert_array_equal(scored(batch_of(real_device, graph), pairs), found)
    one_by_one = np.vstack(
        [scored(batch, [pair]) for batch in [batch_of(CpuDevice(), graph)] for pair in pairs[::100]]
    )
    assert_close(found[::100], one_by_one)


@pytest.mark.parametrize("copies", [1, 3])
def test_a_million_paths_add_up_without_drift(real_device, copies, tune):
    """In a complete bipartite graph with two leaves on each node, all paths of a link weigh the same."""
    tune(real_device, "community", min_grouped_work=0, most_matrix_nodes=0)
    n = 1001
    left, right = np.divmod(np.arange(n * n), n)
    a, b = np.r_[left, np.arange(2 * n), np.arange(2 * n)], np.r_[right + n, np.arange(2 * n, 6 * n)]
    batch = GraphBatch.from_links(real_device, [Member(6 * n)], a, b)
    paths = (n - 1) ** 2
    assert_close(
        scored(batch, [(0, n)] * copies), [[0, 0, paths * n / 3, paths / 3, paths / (n + 2)]] * copies
    )


def test_the_progress_bar_never_runs_ahead(monkeypatch):
    graph = with_hubs(nx.gnm_random_graph(1500, 9000, seed=6), [1200, 400])
    shown, report = [], Progress._report

    def recording(bar, done):
        if bar._outer is None:
            shown.append(done / bar._total)
        report(bar, done)

    monkeypatch.setattr(Progress, "_report", recording)
    scored(batch_of(CpuDevice(), graph), graph.edges, "CH3-L3")
    assert np.diff(shown).min() > -1e-9
    assert shown[0] < 0.9 < shown[-1]
