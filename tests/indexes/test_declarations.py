"""What each entry declares is true, and an entry that declares nothing still gets exact lists."""

import pickle
import subprocess
import sys
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import scipy.sparse

import gpulink as gl
from gpulink.device import get_device
from gpulink.indexes import INDEXES, IndexSpec, registry, scorer
from gpulink.indexes.bounds import bounds_of, ceilings_of
from gpulink.indexes.registry import plain_indexes
from gpulink.indexes.scorer import Scorer
from gpulink.indexes.spec import Divisor, PathSum, WalkSum
from tests.support.as_installed import ROOT
from tests.support.column_reference import lines_of, simple_paths
from tests.support.graphs import FAMILIES, batch_of, ends_on
from tests.support.predict_reference import Reference
from tests.support.walk_sums import sum_over_walks

pytestmark = pytest.mark.filterwarnings("ignore:the graph is bipartite", "ignore:SVD reproduces")

WITH_OTHER_PARAMETERS = [
    "LP(beta=3)",
    "Katz(beta=3)",
    "HEI(beta=-2)",
    "LP3(epsilon=0)",
    "LP3(epsilon=5)",
    "CCPA(alpha=1)",
    *(
        f"{name}(steps={steps},restart={restart})"
        for name in ("LRW", "SRW")
        for steps in range(1, 7)
        for restart in (0, 0.3, 1)
    ),
]
# The last two reach the ceilings of the common-neighbour and the Cannistraci-Hebb indexes.
GRAPHS = [
    *FAMILIES.values(),
    nx.path_graph(4),
    nx.complete_bipartite_graph(2, 6),
    nx.complete_multipartite_graph(2, 1, 1, 1, 1),
]
ROUNDING = 1e-13


def unlinked_scores(index, graph):
    """Return the batch, both ends of each unlinked pair in both orders, and the pairs' scores."""
    batch = batch_of(get_device("cpu"), graph)
    adjacency = nx.to_numpy_array(graph, range(len(graph)))
    a, b = ends_on(batch.device, np.argwhere(adjacency + np.eye(len(graph)) == 0))
    return batch, adjacency, a, b, Scorer(index).score(batch, a, b)[0]


def check_search_declarations(index, graph):
    (column,) = Scorer(index).columns
    spec, reach = column.spec, column.reach
    batch, adjacency, a, b, scores = unlinked_scores(index, graph)
    common, degree = (adjacency @ adjacency)[a, b], adjacency.sum(axis=1)

    mirrored = scores[np.lexsort((a, b))]
    assert np.allclose(scores, mirrored, rtol=column.tolerance, atol=ROUNDING), "symmetry"
    if reach:
        within_reach = np.linalg.matrix_power(adjacency + np.eye(len(graph)), reach)[a, b] > 0
        assert not scores[~within_reach].any(), "reach"
    bounds = bounds_of(batch, spec, column.parameters, reach)
    if bounds and bounds.ceilings:
        ceilings = bounds.ceilings(batch)
    else:
        ceilings = ceilings_of(batch, spec, column.parameters)
    if ceilings is not None:
        assert (scores <= ceilings[a] * (1 + ROUNDING)).all(), "ceiling"
    if spec.least_common:
        assert (scores >= 0).all(), "least_common"
        assert (bounds.least_sum(scores, batch.degree[a]) <= common).all(), "least_common"
    if spec.divisor:
        by, lower, higher = spec.divisor, np.minimum(degree[a], degree[b]), np.maximum(degree[a], degree[b])
        below = by.lower * lower + by.higher * higher + by.common * common
        below = below + by.root * np.sqrt(lower * higher) + by.product * lower * higher
        assert np.allclose(scores * below, common, rtol=ROUNDING, atol=0), "divisor"
    if spec.path_sum:
        factors = spec.path_sum.factor(batch) if spec.path_sum.factor else 1
        sums = np.linalg.matrix_power(adjacency * factors, reach - 1) @ adjacency
        assert np.allclose(scores, sums[a, b], rtol=ROUNDING, atol=ROUNDING), "path_sum"
    if bounds and bounds.walk_sum:
        sums = sum_over_walks(graph, bounds.walk_sum, batch)
        assert np.allclose(scores, sums[a, b], rtol=ROUNDING, atol=0), "walk_sum"
    if spec.degrees_only:
        assert (scores >= 0).all() and is_function_of(scores, degree[a], degree[b]), "degrees_only"


def is_function_of(scores, *arguments):
    return len(set(zip(*arguments, strict=True))) == len(set(zip(scores, *arguments, strict=True)))


def check_crossing(index):
    index = "SVD(rank=4)" if index == "SVD" else index  # The default rank reproduces so small a graph.
    _, _, a, b, scores = unlinked_scores(index, FAMILIES["bipartite"])
    crosses = bool(scores[(a < 6) != (b < 6)].any())
    assert Scorer(index).columns[0].crosses_sides in (crosses, None), "crosses_sides"


def check_declarations(index):
    for graph in GRAPHS:
        check_search_declarations(index, graph)
    check_crossing(index)


@pytest.mark.parametrize("index", [*plain_indexes(), *WITH_OTHER_PARAMETERS])
def test_what_an_entry_declares_is_true(index):
    check_declarations(index)


def dense(rows, n_nodes):
    values = np.ones(rows.neighbors.size) if rows.values is None else rows.values
    return scipy.sparse.csr_array((values, rows.neighbors, rows.start), shape=(n_nodes, n_nodes)).toarray()


def declared_sums(total, n_nodes):
    steps = [dense(step.forward, n_nodes) for step in total.steps]
    assert all(
        (dense(step.backward, n_nodes) == own.T).all() for step, own in zip(total.steps, steps, strict=True)
    )
    factors = [np.ones(n_nodes) if factor is None else factor for factor in total.inner_factors]
    if len(steps) == 3:
        return simple_paths(steps[0] * factors[0], steps[1] * factors[1], steps[2])
    first, last = steps[0][:, None, :], steps[1].T[None, :, :]
    combined = {"product": np.multiply, "sum": np.add, "min": np.minimum}[total.combine](first, last)
    return (combined * (first > 0) * (last > 0)) @ factors[0]


def check_declarations_with_columns(index):
    (column,), crosses = Scorer(index).columns, False
    spec, is_symmetric = column.spec, True
    for graph in (FAMILIES["hubs"], FAMILIES["isolated"], FAMILIES["bipartite"]):
        batch, n_nodes = lines_of(graph).batch(get_device("cpu")), len(graph)
        features = np.random.default_rng(0).normal(size=(n_nodes, 3))
        batch = gl.Graph.from_batch(batch).with_features(features).batch
        a, b = ends_on(batch.device, np.argwhere(np.eye(n_nodes) == 0))
        scores = Scorer(index).score(batch, a, b)[0]
        is_symmetric &= np.allclose(scores, scores[np.lexsort((a, b))], rtol=column.tolerance, atol=0)
        if column.reach:
            near = np.linalg.matrix_power(batch.adjacency.toarray() + np.eye(n_nodes), column.reach)[a, b] > 0
            assert not scores[~near].any(), "reach"
        if spec.step_score:
            declared = spec.step_score(batch, **column.parameters)
            expected = declared.divide(np, declared_sums(declared.sum, n_nodes)[a, b], a, b)
            assert np.allclose(scores, expected, rtol=ROUNDING, atol=0), "step_score"
        if spec.end_product:
            of_a, of_b = spec.end_product(batch, **column.parameters)
            assert np.allclose(scores, of_a[a] * of_b[b], rtol=ROUNDING, atol=0), "end_product"
        if column.feature:
            holds = Scorer(registry.FEATURES[column.feature]).score(batch, a, b)[0] > 0
            assert ((scores > 0) == holds).all(), "feature"
        crosses = bool(scores[((a < 6) != (b < 6)) & ~batch.has_arc(a, b)].any())  # of the last graph
    assert spec.ordered or is_symmetric, "ordered"
    assert column.crosses_sides in (crosses, None), "crosses_sides"


@pytest.mark.parametrize(
    "index", [*(name for name, spec in INDEXES.items() if spec.requires), "DRA(path=ii)", "DJaccard(path=io)"]
)
def test_what_an_entry_with_columns_declares_is_true(index):
    check_declarations_with_columns(index)


@pytest.mark.parametrize(
    ("index", "field", "false_claim"),
    [
        ("DRA", "ordered", False),
        ("WL3", "reach", 2),
        ("TRA", "step_score", INDEXES["TCN"].step_score),
        ("Bifan", "end_product", INDEXES["DPA"].end_product),
    ],
)
def test_a_false_declaration_about_columns_is_caught(register, index, field, false_claim):
    with pytest.raises(AssertionError, match=f"^{field}"):
        check_declarations_with_columns(register(like(index, **{field: false_claim})))


@pytest.fixture
def register():
    """Register entries for one test."""
    listed, spellings = dict(INDEXES), dict(registry._by_spelling)
    yield lambda spec: registry.register(spec).name
    for name in INDEXES.keys() - listed.keys():
        spec = INDEXES.pop(name)
        for spelling in registry._by_spelling.keys() - spellings.keys():
            if registry._by_spelling[spelling] is spec:
                del registry._by_spelling[spelling]
    scorer._registered_column.cache_clear()
    scorer._named_scorer.cache_clear()


def like(name, **changes):
    return replace(INDEXES[name], name="New", aliases=(), **changes)


@pytest.mark.parametrize(
    ("index", "field", "false_claim"),
    [
        ("A4", "reach", 3),
        ("Jaccard", "ceiling", lambda graph: 0.9),
        ("MFI", "ceiling", lambda graph: graph.degree * 0.01),
        ("CH2-L2", "least_common", lambda score, degree: score * degree),
        ("HPI", "divisor", Divisor(higher=1)),
        ("RA", "path_sum", PathSum()),
        ("LP3", "walk_sum", lambda graph, epsilon: WalkSum((1, 2 * epsilon))),
        ("RA", "degrees_only", True),
        ("L3", "crosses_sides", False),
        ("A4", "crosses_sides", True),
    ],
)
def test_a_false_declaration_is_caught(register, index, field, false_claim):
    with pytest.raises(AssertionError, match=f"^{field}"):
        check_declarations(register(like(index, **{field: false_claim})))


def bare_entry(feature, formula, **declared):
    return IndexSpec("New", feature, ("cn",), formula, "", "", **declared)


@pytest.mark.parametrize("feature", [None, *registry.FEATURES])
def test_an_entry_that_declares_nothing_gets_the_true_top_20(real_device, register, feature):
    """It uses more than the two degrees, and reaches all pairs, whatever its feature suggests."""
    name = register(bare_entry(feature, lambda c: c.degree_a * c.degree_b / (1 + c["cn"]) ** 3))
    graph = nx.powerlaw_cluster_graph(150, 3, 0.5, seed=1)
    common = {(a, b): len(nx.common_neighbors(graph, a, b)) for a, b in map(sorted, nx.non_edges(graph))}
    true = {(a, b): graph.degree[a] * graph.degree[b] / (1 + cn) ** 3 for (a, b), cn in common.items()}
    found = gl.predict(gl.Graph(graph, device=real_device), name, top=20, explain=True)
    best = sorted(true, key=lambda pair: (-true[pair], pair))[:20]
    assert list(zip(found["source"], found["target"], strict=True)) == best
    assert not found["via"].str.startswith("degrees").any()


@pytest.mark.parametrize("reach", [2, None])
def test_a_declared_ceiling_skips_work_and_changes_no_list(register, reach):
    graph, n_scored = nx.barabasi_albert_graph(400, 6, seed=1), []

    def squared(counts):
        n_scored.append(counts.size)
        return counts["cn"] ** 2

    def pairs_scored(name):
        reference = Reference(graph, name)
        n_scored.clear()
        reference.check(gl.Graph(graph, device="cpu"), name, top=5)
        return sum(n_scored)

    plain = bare_entry(None, squared, reach=reach)
    with_ceiling = replace(plain, name="Newer", ceiling=lambda graph: graph.degree**2)
    assert pairs_scored(register(with_ceiling)) < pairs_scored(register(plain)) / 4


def test_an_entry_that_does_not_say_if_it_crosses_sides_is_judged_by_its_scores(register):
    with pytest.raises(gl.InputError, match="use L3"):
        gl.predict("davis", register(like("A4", crosses_sides=None)))
    odd = register(replace(like("A3", crosses_sides=None), name="Odd"))
    assert gl.predict("davis", odd).equals(gl.predict("davis", "A3"))


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        (replace(like("PA"), aliases=("cosine",)), "two indexes are spelled cosine"),
        (like("PA", feature="degrees"), "the feature must be"),
        (like("A4", path_sum=PathSum()), "reach of 2 or 3"),
        (like("A3", divisor=Divisor(lower=1)), "reach of 2"),
    ],
)
def test_a_bad_entry_is_refused_and_leaves_no_trace(register, spec, cause):
    with pytest.raises(ValueError, match=cause):
        register(spec)
    assert "New" not in INDEXES
    with pytest.raises(gl.InputError, match="unknown index"):
        Scorer("New")


def test_a_fresh_process_finds_auto_when_it_unpickles_a_scorer():
    """This is all that a Dask worker does before it scores."""
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).columns[0].name)"
    scorer_bytes = pickle.dumps(Scorer("auto(seed=1)"))
    done = subprocess.run([sys.executable, "-c", code], input=scorer_bytes, cwd=ROOT, capture_output=True)
    assert done.stdout.split() == [b"auto(seed=1)"], done.stderr


def test_the_example_of_release_0_1_0_still_registers(register):
    from gpulink.indexes.arithmetic import ratio
    from gpulink.indexes.registry import IndexSpec

    spec = IndexSpec(
        name="New",
        feature=None,
        needs=("cn",),
        formula=lambda c: (ratio(c, c["cn"], c.degree_a) + ratio(c, c["cn"], c.degree_b)) / 2,
        definition="(CN/k_a + CN/k_b) / 2",
        citation="Kulczyński 1927",
        reach=2,
    )
    assert gl.score([(0, 1), (1, 2), (2, 3)], [(0, 2)], register(spec))["New"][0] == 0.75
    Reference(FAMILIES["hubs"], "New").check(FAMILIES["hubs"], "New", per_node=3)
