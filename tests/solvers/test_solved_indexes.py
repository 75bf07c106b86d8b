"""Zhang's further indexes, SimRank and CCPA, by every method that can solve them."""

import gc
import weakref

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import diags_array
from scipy.sparse.linalg import cg
from threadpoolctl import threadpool_info

import gpulink as gl
from gpulink.counts.components import components
from gpulink.counts.distances import distances
from gpulink.counts.pairs import PairCounts
from gpulink.counts.triangles import triangles
from gpulink.device import dense, get_device, using_threads
from gpulink.errors import InputError, LimitError
from gpulink.indexes.scorer import Scorer
from gpulink.metrics import auc
from gpulink.progress import Progress
from gpulink.solvers import TOLERANCE, elimination, even_walks, inverse, simrank, spectrum
from gpulink.solvers.direct import DenseInverse
from gpulink.solvers.iterative import IterativeInverse
from gpulink.solvers.keeping import kept_on, solve_by_member
from gpulink.solvers.spectrum import largest_eigenvalue
from tests.support.dense_formulas import ZHANG, Dense
from tests.support.graphs import FAMILIES, all_pairs, batch_of, ends_on

FORMULAS = {
    **ZHANG,
    "Katz-full(beta=0.07)": lambda d: d.katz(0.07),
    "LHN-II(phi=0.9)": lambda d: d.lhn2(0.9),
    "LRW(steps=2,restart=0.3)": lambda d: d.lrw(2, 0.3),
    "LRW(steps=4,restart=0.15,weight=none)": lambda d: d.lrw(4, 0.15, "none"),
    "SRW(steps=1)": lambda d: d.srw(1),
    "SRW(steps=6,restart=0.15,weight=none)": lambda d: d.srw(6, restart=0.15, weight="none"),
    "SimRank": Dense.simrank,
    "CCPA": Dense.ccpa,
}
INVERTED = ["Katz-full", "LHN-II", "ACT", "CosPlus", "RWR", "MFI", "TSCN"]
SCATTERED = nx.disjoint_union_all([FAMILIES["isolated"], FAMILIES["tree"], nx.path_graph(2)])


@pytest.fixture(params=["dense", "panels", "elimination", "iterative"])
def method(request, monkeypatch, tune):
    """Make small graphs take each of the paths that large ones do."""
    device = request.getfixturevalue("device" if "device" in request.fixturenames else "real_device")
    if request.param == "panels":
        tune(device, "solvers", panel_rows=4)
    if request.param in ("elimination", "iterative"):
        monkeypatch.setattr(even_walks, "_dense_pays", lambda graph: False)
    if request.param == "elimination":
        tune(device, "solvers", dense_flops_per_second=1e5)
        monkeypatch.setattr(inverse, "QUICK_SECONDS", np.inf)
    if request.param == "iterative":
        monkeypatch.setattr(inverse, "can_keep", lambda graph, key, size: False)
    return request.param


def dense_of(graph):
    return Dense(nx.to_scipy_sparse_array(graph, range(len(graph)), weight=None))


def scores(device, graph, indexes, pairs=None):
    pairs = all_pairs(graph) if pairs is None else np.array(pairs)
    columns = Scorer(indexes).score(batch_of(device, graph), *ends_on(device, pairs))
    return [device.to_host(column) for column in columns]


def assert_formulas(device, graph, names, pairs=None):
    pairs, reference = all_pairs(graph) if pairs is None else pairs, dense_of(graph)
    for name, found in zip(names, scores(device, graph, names, pairs), strict=True):
        signed = name in ("CosPlus", "LNBCN", "LNBRA")  # differences, which can come near 0
        expected = FORMULAS[name](reference)[tuple(pairs.T)]
        np.testing.assert_allclose(found, expected, rtol=TOLERANCE, atol=1e-9 * signed, err_msg=name)
        assert name == "PA" or not found[~reference.joined[tuple(pairs.T)]].any(), name


@pytest.mark.parametrize("family", FAMILIES)
def test_every_index_matches_its_dense_formula(real_device, family):
    assert_formulas(real_device, FAMILIES[family], list(FORMULAS))


@pytest.mark.parametrize("family", FAMILIES)
def test_every_method_gives_the_same_inverses(real_device, method, family):
    assert_formulas(real_device, FAMILIES[family], INVERTED)


def test_each_method_on_every_device(device, method):
    assert_formulas(device, SCATTERED, INVERTED, all_pairs(SCATTERED)[::29])


def test_walks_and_searches_on_every_device(device):
    names = ["LNBRA", "LRW", "SRW(steps=6,restart=0.15,weight=none)", "SimRank", "CCPA"]
    assert_formulas(device, FAMILIES["isolated"], names)


def test_members_of_a_batch_are_scored_alone_within_a_tiny_budget(real_device):
    graphs = [FAMILIES["hubs"], nx.empty_graph(3), FAMILIES["disconnected"], FAMILIES["sparse"]]
    batch = batch_of(real_device, *graphs)
    pairs = np.concatenate([all_pairs(g) + first for g, first in zip(graphs, batch.node_start, strict=False)])
    alone = [
        np.concatenate(parts)
        for parts in zip(*(scores(real_device, g, FORMULAS) for g in graphs), strict=True)
    ]
    order = np.random.default_rng(0).permutation(len(pairs))
    real_device.memory_budget = 60_000
    together = Scorer(FORMULAS).score(batch, *ends_on(real_device, pairs[order, ::-1]))
    for name, found, expected in zip(FORMULAS, together, alone, strict=True):
        np.testing.assert_allclose(real_device.to_host(found), expected[order], 1e-9, 1e-14, err_msg=name)


def test_only_the_last_member_of_a_batch_keeps_its_factorisation(real_device):
    batch = batch_of(real_device, nx.path_graph(4), nx.path_graph(4))
    counts = PairCounts(batch, *ends_on(real_device, np.array([[0, 2], [4, 6]])))
    members = []

    def score(graph, a, b):
        members.append(graph)
        return inverse.Inverse(graph, "forest", graph.degree + 1.0, 1.0).entries(a, b)

    solve_by_member(counts, score)
    assert [list(kept_on(graph)) for graph in members] == [[], ["forest"]]


def test_no_pairs_give_no_scores(real_device):
    found = scores(real_device, FAMILIES["hubs"], FORMULAS, np.empty((0, 2)))
    assert [column.shape for column in found] == [(0,)] * len(FORMULAS)


def test_lu_and_zhous_own_values(real_device, shared):
    table = pd.read_csv(shared / "reference" / "karate_lu_zhou.csv")
    names = {
        "LocalPath_0.0001": "LP3",
        "Katz_0.01": "Katz-full",
        "LHNII_0.9": "LHN-II(phi=0.9)",
        "ACT": "ACT",
        "CosPlus": "CosPlus",
        "RWR_0.85": "RWR",
        "LRW_3_0.85": "LRW(restart=0.15,weight=none)",
        "SRW_3_0.85": "SRW(restart=0.15,weight=none)",
        "MFI": "MFI",
        "TSCN_0.01": "TSCN(epsilon=0.01)",
    }
    found = scores(real_device, nx.karate_club_graph(), names.values(), table[["a", "b"]])
    for column, values in zip(names, found, strict=True):
        np.testing.assert_allclose(values, table[column], rtol=1e-10, err_msg=column)


def test_networkx_agrees(real_device):
    graph = nx.Graph(nx.karate_club_graph().edges)
    graph = nx.relabel_nodes(graph, {node: place for place, node in enumerate(graph)})
    pairs = all_pairs(graph).tolist()
    similar = nx.simrank_similarity(graph, tolerance=1e-12)  # it also stops at a relative change of 1e-5
    resistance = nx.resistance_distance(graph)
    visits = [nx.pagerank(graph, personalization={node: 1}, tol=1e-13, max_iter=500) for node in graph]
    found = scores(real_device, graph, ["SimRank", "CCPA(alpha=0.3)", "ACT", "RWR"])
    np.testing.assert_allclose(found[0], [similar[a][b] for a, b in pairs], rtol=1e-3)
    np.testing.assert_allclose(found[1], [row[2] for row in nx.common_neighbor_centrality(graph, pairs, 0.3)])
    np.testing.assert_allclose(found[2], [1 / resistance[a][b] for a, b in pairs])
    np.testing.assert_allclose(found[3], [visits[a][b] + visits[b][a] for a, b in pairs])


def test_tiny_scores_keep_their_digits(real_device, method):
    # On a path, an entry of the inverse is a product of the couplings over ratios of minors.
    n, beta = 150, 0.01
    minors = [1.0, 1.0]
    for _ in range(n):
        minors.append(minors[-1] - beta**2 * minors[-2])
    far = np.arange(1, n)
    exact = beta**far * np.array(minors)[n - 1 - far] / minors[n]
    (found,) = scores(real_device, nx.path_graph(n), "Katz-full", np.stack([0 * far, far], 1))
    np.testing.assert_allclose(found[:130], exact[:130], rtol=TOLERANCE)
    assert exact[129] < 1e-259
    assert not found[140:].any()


def test_auc_survives_relabelling(real_device, method):
    graph = nx.connected_watts_strogatz_graph(120, 2, 0.05, seed=1)
    rng = np.random.default_rng(0)
    pairs = all_pairs(graph)[::7]
    labels, new = rng.random(len(pairs)) < 0.05, rng.permutation(len(graph))
    relabelled = nx.relabel_nodes(graph, dict(enumerate(new)))
    before, after = (
        scores(real_device, graph, INVERTED, pairs),
        scores(real_device, relabelled, INVERTED, new[pairs]),
    )
    for name, one, other in zip(INVERTED, before, after, strict=True):
        np.testing.assert_allclose(one, other, rtol=TOLERANCE, atol=1e-9 * (name == "CosPlus"), err_msg=name)
        assert auc(one, labels) == pytest.approx(auc(other, labels), abs=1e-3)


def test_a_long_path_is_solved_without_a_dense_matrix(real_device):
    n = 60_000
    (found,) = scores(real_device, nx.path_graph(n), "ACT", [(0, n - 1), (n - 3, n - 1), (7, 40_007)])
    np.testing.assert_allclose(1 / found, [n - 1, 2, 40_000], rtol=TOLERANCE)


@pytest.mark.parametrize(
    ("graph", "is_quick"),
    [(nx.grid_2d_graph(70, 70), True), (nx.random_regular_graph(12, 5000, seed=0), False)],
    ids=["small core", "large core"],
)
def test_one_pair_is_solved_by_factorising_only_where_that_is_quick(graph, is_quick):
    graph = gl.Graph(np.array(nx.convert_node_labels_to_integers(graph).edges), device="cpu")
    gl.score(graph, [(0, 2)], "RWR")
    assert bool(kept_on(graph.batch)) == is_quick


def test_a_slow_plan_is_given_up_until_it_is_needed(real_device, monkeypatch, tune):
    tune(real_device, "solvers", dense_flops_per_second=1e5)
    quick = elimination.quick_plan(batch_of(real_device, nx.path_graph(200)))
    monkeypatch.setattr(elimination, "QUICK_PLAN_SECONDS", 1.5 * elimination.ROUND_SECONDS)
    batch = batch_of(real_device, nx.path_graph(200))
    assert elimination.quick_plan(batch) is None
    np.testing.assert_array_equal(elimination.plan_elimination(batch).order, quick.order)


def test_a_few_pairs_are_iterated_and_many_are_factorised(shared, monkeypatch):
    monkeypatch.setattr(inverse, "QUICK_SECONDS", 0)
    graph = gl.read(shared / "large" / "huri.txt.gz", device="cpu")
    pairs = np.arange(8000).reshape(-1, 2)
    few = gl.score(graph, pairs[:5], "RWR")["RWR"]
    assert not kept_on(graph.batch)
    np.testing.assert_allclose(few, gl.score(graph, pairs, "RWR")["RWR"][:5], rtol=TOLERANCE)
    assert kept_on(graph.batch)


@pytest.fixture
def as_if_large(real_device, monkeypatch, tune):
    """Return a graph on which there is time to iterate for about a hundred of its 300 sources."""
    monkeypatch.setattr(inverse.Inverse, "_dense_seconds", lambda self: 0.02)
    monkeypatch.setattr(inverse, "QUICK_SECONDS", 0)
    tune(real_device, "solvers", sparse_reads_per_second=2e9)
    return lambda: gl.Graph(np.array(nx.barabasi_albert_graph(300, 3, seed=0).edges), device=real_device)


@pytest.mark.parametrize("index", ["RWR", "ACT", "CosPlus"])
def test_a_call_gives_the_same_bits_whatever_came_before(as_if_large, index):
    few, many = [(0, 200), (5, 299)], [(node, node + 1) for node in range(299)]
    expected = [gl.score(as_if_large(), pairs, index) for pairs in (few, many)]
    graph = as_if_large()
    for _ in range(20):  # Together, these iterate for longer than factorising takes.
        assert gl.score(graph, few, index).equals(expected[0])
    assert not kept_on(graph.batch)
    assert gl.score(graph, many, index).equals(expected[1])
    assert kept_on(graph.batch)
    assert gl.score(graph, few, index).equals(expected[0])


@pytest.mark.parametrize("task", ["predict", "evaluate"])
def test_a_search_in_small_blocks_soon_factorises(as_if_large, real_device, monkeypatch, task):
    used = []
    for solver in (IterativeInverse, DenseInverse):

        def entries(self, *request, original=solver.entries):
            used.append(type(self))
            return original(self, *request)

        monkeypatch.setattr(solver, "entries", entries)
    graph = as_if_large()
    real_device.memory_budget = 200_000
    if task == "predict":
        # As where the matrix is nearly singular, and the search has to score all pairs.
        monkeypatch.setattr(inverse.Inverse, "factorises_rows", lambda self, n_sources: False)
        monkeypatch.setattr(inverse.Inverse, "relaxation", lambda self: None)
        gl.predict(graph, "RWR", per_node=1)
    else:
        gl.evaluate(graph, "RWR", hidden=0.01, metrics="precision", repeats=1)
    n_iterated = used.count(IterativeInverse)
    assert 0 < n_iterated < len(used) / 2
    assert set(used[n_iterated:]) == {DenseInverse}


@pytest.mark.parametrize("release", ["drop_caches", "delete"])
def test_factorisations_are_freed_without_the_cycle_collector(real_device, method, release):
    batch = batch_of(real_device, FAMILIES["hubs"])
    gc.disable()
    try:
        Scorer([*INVERTED, "SimRank"]).score(batch, *ends_on(real_device, all_pairs(FAMILIES["hubs"])))
        kept = [weakref.ref(value) for value in kept_on(batch).values()]
        if release == "drop_caches":
            batch.drop_caches()
        else:
            del batch
        assert kept and not any(reference() for reference in kept)
    finally:
        gc.enable()


def test_a_graph_too_large_to_factorise_against_scipys_solver(real_device, shared):
    graph = gl.read(shared / "large" / "deezer-hu.txt.gz", device=real_device)
    adjacency = graph.to("cpu").adjacency
    forest = diags_array(adjacency.sum(axis=1) + 1) - adjacency
    column, failed = cg(forest, np.eye(1, graph.n_nodes, 7)[0], rtol=1e-16)
    targets = np.arange(8, graph.n_nodes, 5)
    found = gl.score(graph, np.stack([targets, 0 * targets + 7], axis=1), "MFI")["MFI"]
    assert not failed
    np.testing.assert_allclose(found, column[targets], rtol=TOLERANCE)


def test_a_divergent_epsilon_is_solved_as_written(device):
    graph = FAMILIES["dense"]
    (found,) = scores(device, graph, "TSCN(epsilon=0.3)")
    np.testing.assert_allclose(found, dense_of(graph).tscn(0.3)[tuple(all_pairs(graph).T)], rtol=TOLERANCE)


@pytest.mark.parametrize("width", [1, 7, 32])
def test_a_matrix_that_needs_pivoting_is_inverted_in_steps_that_ctrl_c_can_end(monkeypatch, tune, width):
    matrix = np.random.default_rng(0).normal(size=(60, 60))
    matrix += matrix.T
    matrix[:20, :20] = 0  # the first panels have no pivot of their own
    steps = []
    tune(get_device("cpu"), "solvers", panel_rows=width)
    monkeypatch.setattr(Progress, "advance", lambda bar: steps.append(bar))
    found = dense.invert(get_device("cpu"), matrix.copy())
    np.testing.assert_allclose(found, np.linalg.inv(matrix), atol=1e-11)
    assert len(steps) == (-(-60 // width)) ** 2


@pytest.mark.parametrize(
    "graph",
    [nx.path_graph(400), nx.ladder_graph(200), nx.disjoint_union(nx.path_graph(210), nx.path_graph(190))],
    ids=["chain", "ladder", "two chains"],
)
def test_the_eigenvalue_of_a_graph_too_long_for_lanczos(device, monkeypatch, tune, graph):
    monkeypatch.setattr(spectrum, "MOST_STEPS", 90)
    tune(device, "solvers", dense_flops_per_second=1e8)
    assert largest_eigenvalue(batch_of(device, graph)) == pytest.approx(dense_of(graph).lam, rel=1e-12)


def test_a_small_damping_needs_no_eigenvalue(real_device, monkeypatch):
    monkeypatch.setattr(spectrum, "MOST_STEPS", 2)
    graph = nx.path_graph(30)
    (found,) = scores(real_device, graph, "TSCN(epsilon=0.2)")
    np.testing.assert_allclose(found, dense_of(graph).tscn(0.2)[tuple(all_pairs(graph).T)], rtol=TOLERANCE)
    with pytest.raises(LimitError, match="eigenvalue"):
        scores(real_device, graph, "TSCN")


@pytest.mark.parametrize(
    ("index", "graph", "message"),
    [
        ("Katz-full(beta=0.5)", nx.cycle_graph(9), "below 1/λ = 0.5 "),
        ("Katz-full(beta=0.2)", nx.karate_club_graph(), "below 1/λ = 0.148"),
        ("TSCN(epsilon=0.25)", nx.cycle_graph(9), "singular"),
        ("TSCN(epsilon=1)", nx.complete_graph(5), "singular"),
        *(
            (index, nx.path_graph(3), "must be")
            for index in [
                "Katz-full(beta=-1)",
                "LHN-II(phi=1)",
                "RWR(restart=0)",
                "SimRank(decay=1)",
                "CCPA(alpha=2)",
                "LRW(steps=0)",
                "SRW(weight=odd)",
                "SRW(restart=1.5)",
            ]
        ),
    ],
)
def test_parameters_without_an_answer_are_refused(real_device, index, graph, message):
    with pytest.raises(InputError, match=message):
        scores(real_device, graph, index)


@pytest.mark.parametrize("index", ["SimRank", "TSCN(epsilon=0.5)"])
def test_what_cannot_fit_is_refused_with_the_memory_it_needs(real_device, index):
    star = gl.Graph(np.outer(np.arange(1, 300_001), [0, 1]), device=real_device)
    with pytest.raises(LimitError, match=r"300,001 nodes,? needs 2\.\d TB"):
        gl.score(star, [(1, 2)], index)


@pytest.mark.parametrize("index", ["MFI", "SimRank"])
def test_a_solve_that_does_not_converge_is_an_error(real_device, monkeypatch, index):
    monkeypatch.setattr(inverse, "can_keep", lambda graph, key, size: False)
    monkeypatch.setattr(inverse, "MOST_ITERATIONS", 5)
    monkeypatch.setattr(simrank, "MOST_ITERATIONS", 5)
    with pytest.raises(LimitError, match="did not converge"):
        scores(real_device, FAMILIES["sparse"], index)


def test_one_factorisation_serves_both_laplacian_indexes_and_later_calls(monkeypatch):
    made, factorise = [], inverse.factorise
    monkeypatch.setattr(inverse, "factorise", lambda *system: made.append(1) or factorise(*system))
    cpu = get_device("cpu")
    batch = batch_of(cpu, FAMILIES["hubs"])
    for pairs in np.array_split(all_pairs(FAMILIES["hubs"]), 3):
        Scorer("ACT,CosPlus").score(batch, *ends_on(cpu, pairs))
    assert len(made) == 1


def test_components_triangles_and_eigenvalues(device):
    graph = nx.disjoint_union_all(FAMILIES.values())
    graph = nx.relabel_nodes(
        graph, dict(enumerate(np.random.default_rng(0).permutation(len(graph)).tolist()))
    )
    batch, nodes = batch_of(device, graph), range(len(graph))
    least = [min(nx.node_connected_component(graph, node)) for node in nodes]
    assert device.to_host(components(batch)).tolist() == least
    assert device.to_host(triangles(batch)).tolist() == [nx.triangles(graph, node) for node in nodes]
    for each in (graph, nx.path_graph(200), *FAMILIES.values()):
        assert largest_eigenvalue(batch_of(device, each)) == pytest.approx(dense_of(each).lam, rel=1e-12)


def test_distances_from_more_sources_than_one_search_takes(device):
    graph = nx.gnm_random_graph(150, 190, seed=1)
    pairs = np.concatenate([all_pairs(graph)[::11], all_pairs(graph)[::55, ::-1]])
    expected = np.nan_to_num(dense_of(graph).distance[tuple(pairs.T)], posinf=0)
    found = distances(batch_of(device, graph), *ends_on(device, pairs))
    np.testing.assert_array_equal(device.to_host(found), expected)


@pytest.mark.parametrize(("threads", "used"), [(1, 1), (2, 2), (50, 3)])
def test_blas_follows_the_threads_setting(monkeypatch, threads, used):
    def blas_threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    seen, before = [], blas_threads()
    monkeypatch.setattr(dense, "ROWS_PER_THREAD", 2)
    monkeypatch.setattr(dense, "_invert_whole", lambda device, matrix: seen.append(blas_threads()))
    with using_threads(threads):
        dense.invert_definite(get_device("cpu"), np.eye(6))
    assert (seen, blas_threads()) == ([{used}], before)
