"""The weighted, directed and temporal indexes of given pairs."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpulink as gl
from gpulink.counts.steps import Step, StepSum, arc_step, sum_steps
from gpulink.graph.batch import GraphBatch
from gpulink.indexes import INDEXES, default_indexes
from gpulink.indexes.scorer import Scorer
from tests.support import column_reference as reference
from tests.support.column_reference import Lines, lines_of
from tests.support.graphs import ends_on

pytestmark = pytest.mark.filterwarnings("ignore::gpulink.GpulinkNotice")

WITH_COLUMNS = [name for name, spec in INDEXES.items() if spec.requires not in (None, "node features")]
HUBS = nx.disjoint_union(nx.barabasi_albert_graph(24, 4, seed=1), nx.empty_graph(1))


def ordered_pairs(n_nodes):
    return np.argwhere(np.eye(n_nodes) == 0)


def assert_scores(batch, pairs, expected):
    """`expected` has each index's scores of the pairs."""
    scorer = Scorer(list(expected))
    for column, found in zip(scorer.columns, scorer.score(batch, *ends_on(batch.device, pairs)), strict=True):
        found, wanted = batch.device.to_host(found), expected[column.name]
        np.testing.assert_allclose(found, wanted, column.spec.tolerance or 1e-13, 1e-270, err_msg=column.name)


def at(pairs, matrices, suffix=""):
    return {name + suffix: matrix[tuple(pairs.T)] for name, matrix in matrices.items()}


def test_each_member_of_a_batch_gets_its_own_scores_for_all_ordered_pairs(real_device):
    graphs = [
        HUBS,
        nx.empty_graph(3),
        nx.star_graph(20),
        nx.gnp_random_graph(22, 0.8, seed=1),
        nx.path_graph(5),
    ]
    members = [lines_of(graph, seed) for seed, graph in enumerate(graphs)]
    batch = GraphBatch.concatenate([lines.batch(real_device) for lines in members])
    pairs = [ordered_pairs(lines.n_nodes) for lines in members]
    each = [at(some, reference.scores(lines)) for some, lines in zip(pairs, members, strict=True)]
    expected = {name: np.concatenate([scores[name] for scores in each]) for name in each[0]}
    shifted = [some + first for some, first in zip(pairs, batch.node_start, strict=False)]
    assert_scores(batch, np.concatenate(shifted), expected)


@pytest.mark.parametrize("index", WITH_COLUMNS)
def test_an_index_names_the_column_that_the_graph_lacks(index):
    keyword = {"W": "weight=", "T": "time="}.get(index[0], "directed=True")
    for task in (lambda g, name: gl.score(g, [(0, 9)], name), gl.predict, gl.evaluate, gl.robustness):
        with pytest.raises(gl.InputError, match=f"{index} needs .*{keyword}"):
            task("karate", index)


ONE_FOR_EACH_KERNEL_VARIANT = ["WRA", "WJaccard", "TRA", "DRA(path=oo)", "WL3", "Bifan"]


@pytest.mark.parametrize("method", ["search", "bytes", "bits"])
def test_each_method_gives_the_same_scores(device, tune, method):
    if method != "search":
        tune(device, "pairs", most_search_steps=0, reads_per_tally=0)
    if method == "bits":
        tune(device, "pairs", most_byte_marks=0, most_on_chip_marks=32, reads_per_tally=10**6)
    graph = nx.gnp_random_graph(80, 0.05, seed=1)
    graph.add_edges_from((hub, node) for hub in (3, 40) for node in range(80) if node % 10 not in (0, 3))
    lines = lines_of(graph)
    ends = [(hub, node) for hub in (3, 7) for node in (0, 1, 10, 13, 23, 40)]
    pairs, expected = np.array([*ends, *(pair[::-1] for pair in ends)]), reference.scores(lines)
    assert_scores(
        lines.batch(device), pairs, at(pairs, {name: expected[name] for name in ONE_FOR_EACH_KERNEL_VARIANT})
    )


def test_sums_of_any_steps(real_device):
    """Some steps have values and some have none, and a step may go against the arcs."""
    lines, xp = lines_of(HUBS), real_device.xp
    batch, pairs = lines.batch(real_device), ordered_pairs(lines.n_nodes)
    weighted, against = Step.symmetric(batch.with_values(batch.link_weights)), arc_step(batch, "i")
    w, back, factor = (
        lines.on_links(np.add, lines.weight),
        reference.directed(lines)["Reciprocal"],
        np.arange(25.0),
    )
    for total, expected in [
        (StepSum((weighted, against), (xp.asarray(factor),)), w * factor @ back),
        (StepSum((against, against), combine="sum"), 2 * back @ back),
        (
            StepSum((against, weighted, weighted), (None, xp.asarray(factor))),
            reference.simple_paths(back, w * factor, w),
        ),
    ]:
        found = real_device.to_host(sum_steps(batch, *ends_on(real_device, pairs), total))
        np.testing.assert_allclose(found, expected[tuple(pairs.T)], rtol=1e-13)


@pytest.mark.parametrize("half_life", [3, 0.2, 0.1, 1e-6])
def test_decays_beyond_the_range_of_floats_give_exact_scores_or_zero(real_device, half_life):
    lines = lines_of(HUBS)
    pairs = ordered_pairs(lines.n_nodes)
    wide = reference.temporal(lines._replace(time=lines.time.astype(np.longdouble)), half_life)
    expected = at(
        pairs, {name: scores.astype(float) for name, scores in wide.items()}, f"(half_life={half_life})"
    )
    assert_scores(lines.batch(real_device), pairs, expected)


@pytest.mark.parametrize("alpha", [0.0, 0.25, -1.0, 19.0])
def test_alpha_raises_each_weight(real_device, alpha):
    lines = lines_of(HUBS)
    pairs, expected = ordered_pairs(lines.n_nodes), reference.weighted(lines, alpha)
    del expected["WRWR"]
    assert_scores(lines.batch(real_device), pairs, at(pairs, expected, f"(alpha={alpha})"))


@pytest.mark.parametrize(
    ("index", "cause"),
    [
        ("WRA(alpha=30)", "rescale the weights"),
        ("TRA(half_life=3d)", "half_life"),
        ("TPA(half_life=0)", "half_life"),
        ("DCN(path=ox)", "oo, oi"),
    ],
)
def test_bad_parameters_are_refused(real_device, index, cause):
    with pytest.raises(gl.InputError, match=cause):
        gl.score(gl.Graph.from_batch(lines_of(HUBS).batch(real_device)), [(0, 9)], index)


def test_a_half_life_takes_a_unit_on_a_graph_with_dates():
    log = pd.DataFrame(
        {"source": list("abc"), "target": list("bcd"), "date": ["2024-01-01", "2024-01-31", "2024-03-01"]}
    )
    scores = gl.score(gl.Graph(log, time="date"), [("a", "c")], ["TCN(half_life=30d)", "TCN(half_life=360h)"])
    assert scores.iloc[0, 2:].tolist() == [2**-3, 2**-6]


@pytest.mark.parametrize("index", ["WCN", "WSalton", "WL3"])
def test_long_sums_in_opposite_orders_tie(real_device, index):
    """Two copies of a graph with 100,000 paths between its hubs, whose weights come in opposite orders."""
    n, hub = 100_000, np.zeros(100_000, dtype=int)
    near, far, weight = np.arange(n) + 2, np.arange(n) + n + 2, np.r_[1e7, np.full(n - 1, 1e-7 / 3)]
    a, b = np.r_[hub, near, far, near], np.r_[near, far, hub + 1, hub + 1]
    copies = [Lines(2 * n + 2, a, b, 0.0 * a, np.tile(order, 4)) for order in (weight, weight[::-1])]
    batch = GraphBatch.concatenate([lines.batch(real_device) for lines in copies])
    (scores,) = Scorer(index).score(batch, *ends_on(real_device, np.array([[0, 1], [2 * n + 2, 2 * n + 3]])))
    assert float(scores[0]) == pytest.approx(float(scores[1]), rel=2e-13) != 0


def test_the_values_of_other_libraries(real_device, shared):
    table = pd.read_csv(shared / "reference" / "weighted_directed.csv.gz")
    for network, rows in table.groupby("network"):
        column = {"weight": "weight"} if network.startswith("weighted") else {"directed": True}
        graph = gl.read(shared / f"{network}.csv.gz", device=real_device, **column)
        for index, some in rows.groupby("index"):
            found = gl.score(graph, some[["source", "target"]], index).iloc[:, 2]
            np.testing.assert_allclose(
                found.tolist(), some["score"], rtol=Scorer(index).columns[0].tolerance, err_msg=index
            )


def graph_with(*keywords):
    lines = lines_of(nx.barabasi_albert_graph(40, 4, seed=2))
    table = pd.DataFrame({"source": lines.a, "target": lines.b, "time": lines.time, "weight": lines.weight})
    columns = [name for name in keywords if name != "directed"]
    return gl.Graph(
        table[["source", "target", *columns]],
        directed="directed" in keywords,
        **{name: name for name in columns},
    )


@pytest.mark.parametrize(
    ("keyword", "own"), [("weight", "WL3"), ("directed", "DRA(path=io)"), ("time", "TPA")]
)
def test_the_default_set_grows_with_the_graphs_columns(keyword, own):
    graph = graph_with(keyword)
    for used in (
        gl.score(graph, [(0, 9)]).columns[2:],
        gl.PairFeatures(graph).fit().get_feature_names_out(),
        gl.evaluate(graph, repeats=1).table.index,
        gl.robustness(graph, noise="missing", levels=0.1, repeats=1).table.index,
        gl.study({"one": graph}, repeats=1).table["index"],
    ):
        assert {*default_indexes(), own} <= set(used)
        assert {"WL3", "DRA(path=io)", "TPA"} & set(used) == {own}


def test_a_study_uses_the_columns_that_all_its_networks_have(tmp_path):
    networks = {"one": graph_with("weight", "directed"), "two": graph_with("weight")}
    for _ in ("run", "resume"):
        result = gl.study(networks, tmp_path, repeats=1)
        assert set(result.table["index"]) == set(default_indexes(networks["two"].batch))
    assert gl.study(networks, indexes="DRA", repeats=1).failures["network"].tolist() == ["two"]


def test_score_keeps_the_order_of_each_pair():
    graph = gl.Graph([("a", "b"), ("b", "c")], directed=True)
    scores = gl.score(graph, [("c", "a"), ("a", "c"), ("b", "a")], ["DCN", "Reciprocal", "CN"])
    assert scores.to_numpy().tolist() == [["c", "a", 0, 0, 1], ["a", "c", 1, 0, 1], ["b", "a", 0, 1, 0]]
