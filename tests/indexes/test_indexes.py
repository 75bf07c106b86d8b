"""The default indexes and the powers of A, on every device, against slow references."""

from functools import cache

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from gpulink.counts import hub_table, walk_plan, walks
from gpulink.device import using_threads
from gpulink.device.cpu import CpuDevice, usable_instruction_sets
from gpulink.indexes import default_indexes
from gpulink.indexes.scorer import Scorer
from tests.support import reference
from tests.support.graphs import FAMILIES, all_pairs, batch_of, ends_on

POWERS = ["A2", "A3", "A4"]
ALL = [*default_indexes(), *POWERS]
COUNTED_HERE = [name for name in ALL if not name.startswith("CH")]


def scored(device, graphs, pairs, names):
    columns = Scorer(names).score(batch_of(device, *graphs), *ends_on(device, pairs))
    return pd.DataFrame(dict(zip(names, map(device.to_host, columns), strict=True)))


def expected(graph, pairs):
    powers = {name: power[pairs[:, 0], pairs[:, 1]] for name, power in reference.powers(graph).items()}
    return pd.DataFrame([reference.scores(graph, a, b) for a, b in pairs.tolist()]).assign(**powers)


@cache
def expected_for(family):
    return expected(FAMILIES[family], all_pairs(FAMILIES[family]))


def assert_agree(actual, wanted):
    for name in actual:
        np.testing.assert_allclose(
            actual[name], wanted[name], rtol=1e-13, atol=0, equal_nan=False, err_msg=name
        )


@pytest.fixture(params=["plain", "marks and hubs", "windows"])
def force_method(request, monkeypatch, tune):
    """Return a function that makes a device use, on small graphs, the methods meant for large ones."""

    def force(device):
        tune(device, "pairs", most_by_pair_nodes=0)
        monkeypatch.setattr(walks, "tally_pays", lambda *_: request.param != "plain")
        if request.param != "plain":
            usual = device.tuning.pairs
            shapes = [shape._replace(up_to=64) for shape in usual.walk_shapes[:1]] + [*usual.walk_shapes[-1:]]
            marks = min(usual.most_on_chip_marks, 32)
            tune(device, "pairs", most_search_steps=1, most_on_chip_marks=marks, walk_shapes=tuple(shapes))
            monkeypatch.setattr(
                hub_table, "_hubs_worth_a_row", lambda c, _: c.xp.flatnonzero(c.batch.degree > 3)
            )
        if request.param == "windows":
            tune(device, "pairs", most_byte_marks=0, window_from_entries=20, entries_per_slice=0)
            monkeypatch.setattr(walk_plan, "window_cells", lambda batch, _: batch.largest_member // 3 + 1)
        return device

    return force


def test_the_default_set_is_rans_21_and_pa():
    assert set(default_indexes()) == set(reference.scores(nx.path_graph(3), 0, 2))
    assert len(default_indexes()) == 22


@pytest.mark.parametrize("family", FAMILIES)
def test_all_pairs_of_each_family(device, family):
    graph = FAMILIES[family]
    assert_agree(scored(device, [graph], all_pairs(graph), ALL), expected_for(family))


def test_a_batch_of_graphs_with_pairs_in_any_order(device, force_method):
    force_method(device)
    graphs = FAMILIES.values()
    first_nodes = np.cumsum([0, *map(len, graphs)])
    pairs = np.concatenate(
        [all_pairs(graph) + first for graph, first in zip(graphs, first_nodes, strict=False)]
    )
    random = np.random.default_rng(1)
    rows = random.integers(len(pairs), size=300)
    actual = scored(device, graphs, random.permuted(pairs[rows], axis=1), COUNTED_HERE)
    assert_agree(actual, pd.concat(map(expected_for, FAMILIES)).iloc[rows])


@pytest.mark.parametrize("seed", range(2))
def test_random_graphs_with_hubs(device, force_method, seed):
    """Large enough for hash tables and inexact marks, with rows that a whole team shares."""
    force_method(device)
    random = np.random.default_rng(seed)
    graph = nx.gnm_random_graph(900, 700, seed=seed)
    graph.add_edges_from(
        (hub, int(node)) for hub in (0, 1) for node in random.choice(range(2, 900), 560, False)
    )
    pairs = np.array(
        [(0, 1), (0, 7), (9, 1), *random.choice(900, (10, 2), replace=False), *list(graph.edges)[-4:]]
    )
    actual = scored(device, [graph], pairs, ["CN", "AA", "RA", "L3", "RSS", "LP", *POWERS])
    assert_agree(actual, expected(graph, pairs))


@pytest.mark.parametrize("name", ["CN", "RA", "LP", "L3", "A3"])
def test_an_index_alone(device, name):
    graph = FAMILIES["hubs"]
    assert_agree(scored(device, [graph], all_pairs(graph)[::5], [name]), expected_for("hubs")[::5])


def test_a_tiny_memory_budget_changes_nothing(device):
    graph = FAMILIES["bipartite"]
    device.memory_budget = 12_000
    assert_agree(scored(device, [graph], all_pairs(graph), ALL), expected_for("bipartite"))


def test_no_pairs(device):
    assert scored(device, [nx.path_graph(3)], np.zeros((0, 2)), ALL).shape == (0, len(ALL))


@pytest.mark.parametrize("instruction_set", usable_instruction_sets())
@pytest.mark.parametrize("threads", [1, 7])
def test_every_host_build_and_thread_count(instruction_set, threads, force_method):
    device, graph = force_method(CpuDevice(instruction_set)), FAMILIES["hubs"]
    with using_threads(threads):
        assert_agree(scored(device, [graph], all_pairs(graph), ALL), expected_for("hubs"))


@pytest.mark.parametrize("instruction_set", usable_instruction_sets())
@pytest.mark.parametrize("seed", range(3))
def test_the_cpus_vector_paths_against_dense_products(instruction_set, seed):
    """Rows of every length around a vector's, in members that start in the middle of a word."""
    graphs = [
        nx.gnp_random_graph(75, 0.2, seed=seed),
        nx.gnp_random_graph(203, 0.7, seed=seed),
        nx.barabasi_albert_graph(350, 5, seed=seed),
        nx.watts_strogatz_graph(130, 40, 0.1, seed=seed),
    ]
    adjacency = nx.to_numpy_array(nx.disjoint_union_all(graphs))
    member = np.repeat(np.arange(len(graphs)), [*map(len, graphs)])
    pairs = np.argwhere((member[:, None] == member) & ~np.eye(len(member), dtype=bool))
    pairs = np.random.default_rng(seed).choice(pairs, 3000)
    products = {f"A{links}": np.linalg.matrix_power(adjacency, links) for links in (2, 3, 4)}
    products |= {"CN": products["A2"], "RA": adjacency / adjacency.sum(axis=0) @ adjacency}
    for names in (["CN", "RA"], ["A3"], POWERS):
        ours = scored(CpuDevice(instruction_set), graphs, pairs, names)
        assert_agree(ours, {name: products[name][*pairs.T] for name in names})


def test_the_authors_values_on_the_karate_club(device, shared):
    theirs = pd.read_csv(shared / "reference" / "karate_ran.csv", engine="pyarrow")
    ours = scored(device, [nx.karate_club_graph()], theirs[["a", "b"]].to_numpy(), list(theirs.columns[2:]))
    assert_agree(ours, theirs)


def test_long_sums_keep_their_digits(real_device):
    """K(2, n) and a third hub: running sums of these 200,000 terms would err past the tie tolerance."""
    n = 200_000
    graph = nx.Graph((hub, leaf) for hub in range(3) for leaf in range(3, n + 3))
    graph.add_edge(2, n + 3)
    ours = scored(real_device, [graph], np.array([(0, 1), (0, n + 3)]), ["RA", "L3", "RSS", "A4"])
    through_third_hub = n * (n - 1) / 9 / (n + 1)
    np.testing.assert_allclose(ours["RA"][0], n / 3, rtol=1e-13)
    np.testing.assert_allclose(ours["RSS"][0], (n / 3 + through_third_hub) / n**2, rtol=1e-13)
    np.testing.assert_allclose(ours["L3"][1], n / np.sqrt(3 * (n + 1)), rtol=1e-13)
    assert ours["A4"][0] == 3 * n**2


def test_counts_that_overflow_small_types(real_device):
    hubs = nx.complete_bipartite_graph(2, 46_341)
    assert scored(real_device, [hubs], np.array([(0, 1)]), ["PA", "CN"]).values.tolist() == [
        [2_147_488_281, 46_341]
    ]
    assert (
        scored(real_device, [nx.complete_bipartite_graph(2, 200)], np.array([(0, 1)]), ["CN"])["CN"][0] == 200
    )
    clique = nx.complete_graph(600)
    clique.remove_edge(0, 1)
    assert scored(real_device, [clique], np.array([(0, 1)]), ["CN"])["CN"][0] == 598
