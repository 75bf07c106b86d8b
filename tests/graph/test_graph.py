"""Graphs from objects in memory: names, order, cleaning and sides."""

import pickle
import random
import warnings

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import gpulink as gl
from gpulink.graph import as_graph, read_networks, two_colourable
from tests.support.graphs import FAMILIES, batch_of
from tests.support.reading import links_of, undirected

pytestmark = pytest.mark.filterwarnings("ignore::gpulink.errors.GpulinkNotice")

NAMINGS = {
    "from zero": lambda node: node,
    "negative": lambda node: node - 7,
    "gaps": lambda node: 3 * node + 100,
    "huge": lambda node: 10**12 * node + 5,
    "unsigned": lambda node: 2**64 - 1 - node * 2**59,
    "beyond 64 bits": lambda node: 10**30 - node,
    "text": lambda node: f"{'Zaé字'[node % 4]}{node}",
    "tuples": lambda node: (node % 3, f"{node:02}"),
}


@pytest.mark.parametrize("naming", NAMINGS)
def test_names_survive_in_node_order_whatever_the_order_of_rows(device, naming):
    name = NAMINGS[naming]
    links = [(name(a), name(b)) for a, b in FAMILIES["hubs"].edges]
    graph = gl.Graph(links, device=device)
    assert graph.nodes.tolist() == sorted({node for link in links for node in link})
    assert links_of(graph) == undirected(links)
    random.Random(0).shuffle(links)
    again = gl.Graph([link[::-1] for link in links], device=device)
    assert again.batch.neighbors.tolist() == graph.batch.neighbors.tolist()


def test_loops_and_repeats_are_counted_in_one_notice(device):
    with pytest.warns(gl.GpulinkNotice) as notices:
        graph = gl.Graph([(0, 1), (1, 1), (1, 0), (1, 2), (1, 2), (5, 5)], device=device)
    assert [str(notice.message) for notice in notices] == [
        "dropped 2 self-loops and 2 repeated or reversed links"
    ]
    assert (graph.nodes.tolist(), graph.n_links) == ([0, 1, 2, 5], 2)


@pytest.mark.parametrize(
    ("name", "counts"),
    [("les-miserables", (77, 254)), ("karate", (34, 78)), ("florentine", (15, 20)), ("davis", (32, 89))],
)
def test_examples_load_without_a_notice(name, counts):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        graph = gl.read(name)
    assert (graph.n_nodes, graph.n_links) == counts
    assert graph.sides == ((18, 14) if name == "davis" else None)


LINKS = [(30, 10), (10, 20), (20, 40), (40, 50)]
SOURCES, TARGETS = map(list, zip(*LINKS, strict=True))


@pytest.mark.parametrize(
    "data",
    [
        np.array(LINKS, np.uint8),
        np.array(LINKS, ">i4"),
        np.array(LINKS, float),
        np.array(LINKS, object),
        np.array(LINKS).T,
        np.array([(a, b, 0.5) for a, b in LINKS]),
        np.array(LINKS, [("from", int), ("to", int)]),
        set(LINKS),
        [SOURCES, TARGETS],
        [(a, b, {"weight": 2}) for a, b in LINKS],
        [{"target": b, "source": a} for a, b in LINKS],
        (np.array(SOURCES), np.array(TARGETS)),
        {"source": SOURCES, "target": TARGETS},
        pd.DataFrame(LINKS),
        pd.DataFrame(LINKS, index=list("wxyz"), dtype="Int64"),
        pd.DataFrame(LINKS, dtype="category"),
        pd.DataFrame({"weight": 0.5, "id": range(4), "Dst": TARGETS, "Src": SOURCES}),
        pa.table({"u": SOURCES, "v": TARGETS}),
        nx.MultiDiGraph(LINKS * 2),
        nx.Graph(LINKS).edges,
    ],
    ids=lambda data: type(data).__name__,
)
def test_every_container_gives_the_same_graph(data):
    assert links_of(gl.Graph(data)) == undirected(LINKS)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "no links"),
        (None, "cannot read links from NoneType"),
        ([1, 2, 3], "list of pairs"),
        (["ab", "cd"], "list of pairs"),
        ([(1, 2), (3,)], r"holds \(3,\)"),
        ([(1, 2), (3, None)], "row 1 .* lacks one end"),
        ([("a", "b"), ("", "b")], "row 1 .* lacks one end"),
        ([([1], 2)], "cannot be a node's name"),
        (np.array([[1, 2], [np.nan, 3]]), "row 1 .* lacks one end"),
        (np.array([[1, 2.5]]), "2.5 is not a node id"),
        (np.array([[1, np.inf]]), "cannot hold every digit"),
        (np.array([[1, 2**24]], np.float32), "cannot hold every digit"),
        (np.ma.masked_equal([[1, 2], [3, -1]], -1), "row 1 .* lacks one end"),
        (np.zeros((2, 2, 2)), "shape"),
        (np.arange(60).reshape(10, 6), "say which"),
        (pd.DataFrame({"a": ["x", "y"], "b": ["y", None]}), "row 1 .* lacks one end"),
        (pd.DataFrame({"source": [1], "weight": [2]}), "cannot tell which columns"),
        (pd.DataFrame({"network": [1, 2], "source": [1, 1], "target": [2, 3]}), "several networks"),
        ({"source": [1, 2], "target": [1]}, "differ in length"),
        ({1: [2, 3], 2: [1, 3]}, "neighbours"),
    ],
)
def test_bad_input_is_refused_with_its_cause(data, message):
    with pytest.raises(gl.InputError, match=message):
        gl.Graph(data)


def test_a_column_of_integers_beside_one_of_text_shares_its_nodes():
    graph = gl.Graph(pd.DataFrame({"source": [1, 2], "target": ["2", "x"]}))
    assert links_of(graph) == undirected([(1, 2), (2, "x")])


def test_loops_and_repeats_change_no_score(device):
    looped = gl.Graph([(0, 1), (1, 2), (1, 1)], device=device)
    assert gl.score(looped, [(0, 2)], "RA")["RA"].tolist() == [1 / 2]
    doubled = gl.Graph([(0, 1), (1, 2), (0, 1), (2, 1)], device=device)
    scores = gl.score(doubled, (pair for pair in [(0, 2), (2, 0)]), ["CN", "AA", "Jaccard"])
    assert scores.iloc[:, 2:].values.tolist() == [pytest.approx([1, 1 / np.log(2), 1], rel=1e-12)] * 2


def test_gaps_between_ids_are_not_nodes(device):
    predicted = gl.predict(gl.Graph([(30, 10), (10, 20)], device=device), "CN")
    assert predicted[["source", "target"]].values.tolist() == [[20, 30]]


def test_bipartite_columns_are_two_id_spaces(device):
    graph = gl.Graph([(7, 7), (7, 8), (9, 7)], bipartite=True, device=device)
    assert (graph.sides, graph.n_links, graph.cleaning.self_loops) == ((2, 2), 3, 0)
    assert graph.links().values.tolist() == [[7, 7], [7, 8], [9, 7]]
    with pytest.raises(gl.InputError, match="would merge different nodes"):
        gl.Graph(graph, bipartite=False, device=device)


def test_detected_sides_follow_the_columns_or_else_node_order(device):
    by_columns = gl.Graph([("u", "a"), ("v", "a"), ("v", "b")], bipartite="detect", device=device)
    assert (by_columns.nodes.tolist(), by_columns.sides) == (["u", "v", "a", "b"], (2, 2))
    path = gl.Graph([(1, 2), (2, 3), (3, 4), (9, 8)], bipartite="detect", device=device)
    assert (path.nodes.tolist(), path.sides) == ([1, 3, 8, 2, 4, 9], (3, 3))
    assert not gl.Graph([(1, 2), (2, 3), (3, 1)], bipartite="detect", device=device).bipartite
    merged = gl.Graph(by_columns, bipartite=False, device=device)
    assert (merged.nodes.tolist(), links_of(merged)) == (["a", "b", "u", "v"], links_of(by_columns))


def test_a_networkx_graph_declared_bipartite_keeps_its_marked_sides():
    davis = nx.davis_southern_women_graph()
    assert not gl.Graph(davis).bipartite
    assert gl.Graph(davis, bipartite=True).nodes.tolist()[:18] == sorted(davis.graph["top"])
    with pytest.raises(gl.InputError, match="cycle of odd length"):
        gl.Graph(nx.cycle_graph(5), bipartite=True)


def test_two_colourable_agrees_with_networkx_for_each_member(device):
    graphs = [*FAMILIES.values(), nx.cycle_graph(64), nx.cycle_graph(65), nx.empty_graph(3)]
    graphs += [nx.gnm_random_graph(30, 22, seed=seed) for seed in range(40)]
    assert two_colourable(batch_of(device, *graphs)).tolist() == [nx.is_bipartite(graph) for graph in graphs]


def test_a_graph_moves_pickles_and_passes_through(device):
    graph = gl.Graph([(10**15, 3), (3, 77)], device=device)
    assert as_graph(graph) is graph
    assert as_graph(graph, "auto") is graph
    moved = pickle.loads(pickle.dumps(as_graph(graph, "cpu")))
    assert (moved.device, links_of(moved)) == ("cpu", links_of(graph))


def test_changing_the_adjacency_leaves_the_graph_alone():
    graph = gl.read("karate")
    expected = nx.to_numpy_array(nx.karate_club_graph(), weight=None)
    graph.adjacency.indices[:] = 10**6
    assert (graph.adjacency.toarray() == expected).all()


def test_an_unnamed_batch_is_named_by_its_ids(device):
    graph = gl.Graph.from_batch(batch_of(device, FAMILIES["isolated"]))
    assert links_of(graph) == undirected(FAMILIES["isolated"].edges)


def test_a_table_of_many_networks():
    table = pd.DataFrame({"network": list("bab"), "u": [1, 5, 2], "v": [2, 6, 3]})
    builders = pickle.loads(pickle.dumps(read_networks(table)))
    assert {name: links_of(build()) for name, build in builders.items()} == {
        "a": undirected([(5, 6)]),
        "b": undirected([(1, 2), (2, 3)]),
    }
    assert links_of(gl.Graph(table, where="network == a")) == undirected([(5, 6)])


def test_names_stay_text_in_a_notebook():
    graph = gl.Graph([("<script>\x1b", "a"), ("<script>\x1b", "b")])
    assert "&lt;script&gt;\\x1b" in graph._repr_html_()
    assert repr(graph) == "<Graph: 3 nodes, 2 links, on cpu>"
