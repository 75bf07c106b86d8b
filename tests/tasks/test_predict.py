"""`gl.predict` and `gpulink predict` as users meet them. test_predict_exact.py has the brute force."""

import io
import itertools
import math
import tracemalloc

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpulink as gl
from gpulink.cli.main import main
from gpulink.device import using_threads
from tests.support.graphs import FAMILIES

KITE = [("ann", "bo"), ("bo", "cy"), ("cy", "di"), ("ann", "eve"), ("eve", "cy"), ("eve", "fay")]


def rows(frame):
    return list(frame.itertuples(index=False, name=None))


def star(n_leaves):
    return np.stack([np.zeros(n_leaves, dtype=int), np.arange(1, n_leaves + 1)], axis=1)


def test_nodes_come_out_by_their_own_names(device):
    assert rows(gl.predict([(30, 10), (10, 20)], "CN", device=device)) == [(20, 30, 1)]


def test_loops_and_repeats_do_not_count():
    with pytest.warns(gl.GpulinkNotice):
        assert rows(gl.predict([(0, 1), (1, 1), (1, 2)], "RA")) == [(0, 2, 0.5)]
    with pytest.warns(gl.GpulinkNotice):
        twice = gl.Graph([(0, 1), (1, 0), (1, 2), (1, 2)])
    scores = [gl.predict(twice, index)["score"].item() for index in ("CN", "AA", "Jaccard")]
    assert scores == pytest.approx([1, 1 / math.log(2), 1], rel=1e-14)


def test_large_counts_are_exact_integers(real_device):
    two_hubs = gl.Graph(nx.complete_bipartite_graph(2, 200), device=real_device)
    assert rows(gl.predict(two_hubs, "CN", top=1)) == [(0, 1, 200)]
    leaves = np.arange(2, 46_343)
    two_hubs = np.concatenate([np.stack([np.full_like(leaves, hub), leaves], axis=1) for hub in (0, 1)])
    assert rows(gl.predict(two_hubs, "PA", top=1, device=real_device)) == [(0, 1, 2_147_488_281)]
    clique = np.stack(np.triu_indices(600, 1), axis=1)[1:]
    frame = gl.predict(clique, "CN", device=real_device)
    assert rows(frame) == [(0, 1, 598)]
    assert frame["score"].dtype == np.int64


@pytest.mark.parametrize("thirds_first", [True, False])
def test_sums_that_differ_only_by_rounding_tie(device, thirds_first):
    """1/2 + 1/3 + 1/6 against 1/2 + 1/2: the earlier target wins, whichever it is."""
    graph, (x, y), fresh = nx.Graph(), (1, 2) if thirds_first else (2, 1), itertools.count(3)
    for target, degrees in ((x, (2, 3, 6)), (y, (2, 2))):
        for degree in degrees:
            middle = next(fresh)
            graph.add_edges_from((middle, end) for end in [0, target, *itertools.islice(fresh, degree - 2)])
    g = gl.Graph(graph, device=device)
    for options in ({"per_node": 1}, {"top": 1}):
        assert gl.predict(g, "RA", nodes=[0], **options)["target"].tolist() == [1]
    assert gl.predict(g, "RA", nodes=[0], min_score=1)["target"].tolist() == [1, 2]


def test_node_factors_too_far_apart_for_one_integer_still_give_exact_scores(real_device):
    """Node 0 reaches node 2 through 30,000 heavy nodes, and the targets through a single light one."""
    heavy, targets = np.arange(3, 30_003), np.arange(30_003, 130_003)
    rows_of = {0: np.append(heavy, 1), 1: targets, 2: heavy}
    links = np.concatenate([np.stack([np.full_like(row, hub), row], axis=1) for hub, row in rows_of.items()])
    g = gl.Graph(links, device=real_device)
    for options in ({"per_node": 2}, {"top": 2}):
        frame = gl.predict(g, "RA", nodes=[0], targets=targets, **options)
        assert rows(frame[["target", "score"]]) == [(30_003, 1 / 100_001), (30_004, 1 / 100_001)]


@pytest.mark.filterwarnings("ignore:overflow")
def test_the_lowest_float_is_a_score_like_any_other(device):
    """It is what `np.nan_to_num` makes of the logarithm of 0."""
    lowest = gl.Index(lambda _, pairs: np.finfo(float).min * (pairs[:, 1] != 50), "Log")
    frame = gl.predict(star(80), lowest, per_node=3, nodes=[1], device=device)
    assert frame["target"].tolist() == [50, 2, 3]


def test_lists_do_not_depend_on_threads_or_the_order_of_rows():
    links = np.array(nx.powerlaw_cluster_graph(1500, 6, 0.5, seed=1).edges)
    shuffled = np.random.default_rng(0).permutation(links)[:, ::-1]
    try:
        for options in ({"per_node": 5}, {"top": 300}):
            gl.set_threads(1)
            alone = gl.predict(links, "RA", device="cpu", **options)
            gl.set_threads(5)
            pd.testing.assert_frame_equal(
                gl.predict(shuffled, "RA", device="cpu", **options), alone, check_exact=True
            )
    finally:
        gl.set_threads(None)


@pytest.mark.parametrize("index", ["CN", "RA", "Jaccard", "PA", "SPL"])
def test_two_billion_tied_candidates_take_little_memory(index):
    g = gl.Graph(star(65_537), device="cpu")
    tracemalloc.start()
    try:
        frame = gl.predict(g, index, top=10)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert rows(frame[["source", "target"]]) == [(1, target) for target in range(2, 12)]
    assert peak < 300e6


def test_each_leaf_of_a_star_gets_the_first_other_leaves(real_device):
    frame = gl.predict(star(65_537), "CN", per_node=2, device=real_device)
    assert frame["target"].tolist() == [2, 3, 1, 3] + [1, 2] * 65_535


def test_an_answer_that_cannot_fit_is_refused(monkeypatch):
    g = gl.Graph(star(65_537), device="cpu")
    monkeypatch.setattr(g.backend, "free_memory", lambda: 10**8)
    with pytest.raises(gl.LimitError, match="ask for fewer"):
        gl.predict(g, "CN", min_score=1)


@pytest.mark.filterwarnings("error")
def test_a_job_of_hours_says_so_before_it_starts():
    def never(graph, pairs):
        raise AssertionError("the work began")

    with using_threads(1), pytest.raises(gl.GpulinkNotice, match=r"may take about \d+ hours"):
        gl.predict(star(10**6), gl.Index(never), device="cpu")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("index", "cause"),
    [("SimRank", "holds all pairs"), ("Katz-full(beta=0.5)", "diverges"), ("TSCN(epsilon=1)", "densely")],
)
def test_a_job_that_is_refused_is_not_first_announced(index, cause):
    with using_threads(1), pytest.raises(gl.GpulinkError, match=cause):
        gl.predict(star(400_000), index, device="cpu")


@pytest.mark.filterwarnings("error")
def test_the_estimate_counts_a_solve_for_each_target_where_one_is_needed():
    g = gl.Graph(star(400_000), bipartite=False, device="cpu")
    with using_threads(1):
        assert len(gl.predict(g, "RWR", nodes=[1], top=1)) == 1
        with pytest.raises(gl.GpulinkNotice, match="may take about"):
            gl.predict(g, "ACT", nodes=[1], top=1)


@pytest.mark.filterwarnings("error")
def test_a_job_that_proves_slow_says_so(monkeypatch):
    monkeypatch.setattr("gpulink.time_left.now", itertools.count(step=600).__next__)
    with pytest.raises(gl.GpulinkNotice, match="may take about"):
        gl.predict(star(20_000), "LP", device="cpu")


def test_options_narrow_the_list():
    assert rows(gl.predict(KITE, "CN", top=3)) == [("ann", "cy", 2), ("bo", "eve", 2), ("ann", "fay", 1)]
    assert rows(gl.predict(KITE, "CN", per_node=2, nodes="cy")) == [("cy", "ann", 2, 1), ("cy", "fay", 1, 2)]
    assert rows(gl.predict(KITE, "CN", targets=["di"])) == [("bo", "di", 1), ("eve", "di", 1)]
    tested = (pair for pair in [("cy", "ann"), ("ann", "bo"), ("bo", "bo")])
    assert rows(gl.predict(KITE, "CN", min_score=2, exclude=tested)) == [("bo", "eve", 2)]
    first = gl.predict(KITE, "CN", top=2)
    assert rows(gl.predict(KITE, "CN", top=1, exclude=first)) == [("ann", "fay", 1)]


def test_unknown_names_are_an_error_unless_skipped():
    asked = {
        "nodes": ["cy", "zed"],
        "targets": ["ann", "fay", "yan"],
        "exclude": [("cy", "ann"), ("x", "cy")],
    }
    for option, value in asked.items():
        with pytest.raises(gl.InputError, match="unknown node"):
            gl.predict(KITE, "CN", **{option: value})
    assert rows(gl.predict(KITE, "CN", unknown="skip", **asked)) == [("cy", "fay", 1)]


@pytest.mark.parametrize("index", ["RA", "L3", "Jaccard", "PA", "RWR", "CN>L3"])
@pytest.mark.parametrize("length", ["top", "per_node"])
def test_an_empty_list_keeps_its_columns(index, length):
    full = gl.predict(KITE, index, explain=True, **{length: 2})
    for graph, options in (
        (nx.complete_graph(4), {}),
        (nx.empty_graph(3), {}),
        (KITE, {"nodes": []}),
        (KITE, {"targets": []}),
    ):
        frame = gl.predict(graph, index, explain=True, **{length: 2}, **options)
        assert frame.empty
        assert list(frame.columns) == list(full.columns)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"top": 0}, "top must be"),
        ({"per_node": 2.5}, "per_node must be"),
        ({"top": 1, "per_node": 1}, "not both"),
        ({"min_score": math.nan}, "min_score must be"),
        ({"unknown": "ignore"}, "unknown must be"),
        ({"index": "CN,RA"}, "'CN>RA'"),
        ({"index": "RAA"}, "did you mean"),
        ({"repeats": 3}, "settings of validate"),
        ({"hidden": 0.3}, "settings of validate"),
        ({"validate": True}, "too small to split"),
        ({"validate": True, "hidden": 0.5, "repeats": 0}, "repeats must be"),
    ],
)
def test_bad_options(options, cause):
    with pytest.raises(gl.InputError, match=cause):
        gl.predict(KITE, **{"index": "RA", **options})


@pytest.mark.parametrize(
    "index",
    [
        "RA",
        "Jaccard",
        "CH2-L2",
        "A4",
        "TSCN",
        "LNBRA",
        "LRW(steps=2)",
        "CN>AA",
        gl.Index(len, "Mine", "common-neighbor"),
        gl.Index(lambda g, pairs: (g.adjacency @ g.adjacency)[pairs[:, 0], pairs[:, 1]], "Squared"),
    ],
    ids=lambda index: getattr(index, "name", index),
)
def test_an_index_that_cannot_cross_a_bipartite_graph_is_an_error(index):
    with pytest.raises(gl.InputError, match="use L3"):
        gl.predict("davis", index)


def test_a_list_of_zeros_is_no_error_if_the_index_scores_other_cross_pairs(real_device):
    g = gl.Graph([(node, node) for node in range(40)] + [(39, 0)], bipartite=True, device=real_device)

    def only(source, score):
        return gl.Index(lambda _, pairs: score * (pairs[:, 0] == source), "Only")

    assert rows(gl.predict(g, only(39, 1), top=1, nodes=[1])) == [(1, 0, 0)]
    assert rows(gl.predict(g, only(5, -1), top=1)) == [(0, 1, 0)]
    assert gl.predict(g, only(5, 1), min_score=2).empty
    for options in ({"per_node": 1, "nodes": [1]}, {"min_score": 2}):
        with pytest.raises(gl.InputError, match="use L3"):
            gl.predict(g, only(5, 0), **options)


def test_the_sides_of_a_bipartite_graph_have_their_own_names():
    g = gl.Graph([(7, 7), (7, 8), (8, 8), (8, 9)], bipartite=True)
    assert rows(gl.predict(g, "A3")) == [(7, 9, 1), (8, 7, 1)]
    assert rows(gl.predict(g, "A3", per_node=5, nodes=[8], targets=[7], explain=True)) == [
        (8, 7, 1, 1, "8 - 7")
    ]


def best_paths(graph, a, b, lengths, weight):
    shown = []
    for length in lengths:
        paths = [path[1:-1] for path in nx.all_simple_paths(graph, a, b, length) if len(path) == length + 1]
        if length < 4 or not shown:
            shown += sorted(paths, key=lambda path: (-weight(path), path))
    return "; ".join(" - ".join(map(str, path)) for path in shown[:3])


@pytest.mark.parametrize(("index", "lengths"), [("RA", [2]), ("L3", [3]), ("LP", [2, 3, 4])])
def test_explain_names_the_paths_that_contribute_most(device, index, lengths):
    graph = FAMILIES["sparse" if index == "LP" else "hubs"]
    frame = gl.predict(gl.Graph(graph, device=device), index, nodes=[5, 17], top=30, explain=True)

    def weight(path):
        return math.prod(1 / graph.degree[node] for node in [*path[::2], *path[1::2]])

    assert frame["via"].tolist() == [best_paths(graph, a, b, lengths, weight) for a, b, *_ in rows(frame)]


def test_explain_follows_the_index():
    graph = FAMILIES["dense"]
    for a, b, score, via in rows(gl.predict(graph, "CH2-L2", top=8, explain=True)):
        common = set(nx.common_neighbors(graph, a, b))
        share = {u: (1 + len(common & set(graph[u]))) / (len(set(graph[u]) - common) - 1) for u in common}
        assert sum(share.values()) == pytest.approx(score)
        assert via == best_paths(graph, a, b, [2], lambda path, share=share: share[path[0]])
    assert rows(gl.predict(KITE, "PA", top=1, explain=True)) == [("ann", "cy", 6, "degrees 2 and 3")]
    by_either = gl.predict(KITE, "CN>L3", nodes=["di"], explain=True)
    assert by_either["via"].tolist() == ["cy", "cy", "cy - bo; cy - eve", "cy - eve"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [("--min-score 99", "no links were listed"), ("--nodes Napoleon --targets Valjean", "no hidden link")],
)
def test_validate_gives_no_precision_where_it_measured_none(command, options, cause):
    status, _, err = command(f"les-miserables -i RA --validate {options}")
    assert status == 0
    assert f"could not be measured: {cause}" in err


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(KITE, columns=["from", "to"]).to_csv("edges.csv", index=False)
    return lambda line: (main(f"predict {line}".split()), *capsys.readouterr())


def test_the_command_gives_the_librarys_list(command):
    status, out, err = command(
        "les-miserables --index L3 --per-node 2 --nodes Valjean Javert --explain --validate"
    )
    expected = gl.predict(
        "les-miserables", "L3", per_node=2, nodes=["Valjean", "Javert"], explain=True, validate=True
    )
    assert status == 0
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(out)), expected, check_dtype=False)
    for row in expected.attrs["validation"]["by_missing"]:
        assert f"{row['precision']:.3f} with {row['missing']:.0%} missing" in err
    assert "missing uniformly at random" in err and "no forecast" in err


def test_the_command_leaves_out_its_own_earlier_output(command):
    assert command("edges.csv --index CN --per-node 1 --explain -o shown.csv")[0] == 0
    assert (
        command("edges.csv --index CN --exclude shown.csv")[1] == "source,target,score\ncy,fay,1\ndi,eve,1\n"
    )


@pytest.mark.parametrize(
    "data", [b"cy\ndi", b'# mine\r\ngene\r\n"cy"\r\n\r\n di \r\n', "node\ncy\ndi\n".encode("utf-16")]
)
def test_nodes_from_a_file(command, tmp_path, data):
    (tmp_path / "nodes.txt").write_bytes(data)
    assert command("edges.csv -i CN --nodes-file nodes.txt") == command("edges.csv -i CN --nodes cy di")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("absent.csv -i RA --top 0", "top must be"),
        ("edges.csv -i RA --targets-file absent.txt", "absent.txt"),
        ("edges.csv -i RA --nodes anne", "did you mean 'ann'"),
        ("- -i RA --exclude -", "stdin"),
    ],
)
def test_a_mistake_is_one_line(command, line, cause):
    status, out, err = command(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


@pytest.mark.parametrize(
    ("option", "noticed"), [("", True), ("--bipartite no", False), ("--bipartite detect", False)]
)
def test_an_undeclared_bipartite_graph_is_pointed_out(command, option, noticed):
    nx.write_edgelist(nx.cycle_graph(8), "ring.txt", data=False)
    status, _, err = command(f"ring.txt -i L3 --validate --hidden 0.2 {option}")
    assert status == 0
    assert err.count("not declared so: the list may hold same-side pairs") == noticed


@pytest.mark.filterwarnings("error")
def test_a_graph_with_an_odd_cycle_or_declared_one_sided_gets_no_notice(real_device):
    gl.predict(nx.cycle_graph(7), "RA", device=real_device)
    gl.predict(gl.Graph(nx.cycle_graph(8), bipartite=False, device="cpu"), "RA", device=real_device)
    with pytest.raises(gl.GpulinkNotice, match="not declared"):
        gl.predict(nx.cycle_graph(8), "RA", device=real_device)
