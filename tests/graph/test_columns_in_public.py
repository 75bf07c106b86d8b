"""What a `Graph` with direction, weights and times shows, and how they travel with it."""

import json
import pickle
from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import gpulink as gl
from gpulink.cli.main import main
from gpulink.graph import as_graph, pair_ids, read_networks

pytestmark = pytest.mark.filterwarnings("ignore::gpulink.errors.GpulinkNotice")

ALL = {"directed": True, "weight": True, "time": True}


def events(seed=0, n_rows=150):
    columns = np.random.default_rng(seed).integers(1, [13, 13, 4, 60], (n_rows, 4))
    return pd.DataFrame(columns, columns=["source", "target", "weight", "time"]).query("source != target")


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_directed_adjacency_and_its_links(device, weighted, timed):
    table = events()
    graph = gl.Graph(table, directed=True, weight=weighted, time=timed, device=device)
    expected = Counter()
    for a, b, weight, _ in table.to_numpy():
        expected[a - 1, b - 1] = expected[a - 1, b - 1] + weight if weighted else 1
    dense = graph.backend.to_host(graph.adjacency.toarray())
    assert {pair: dense[pair] for pair in zip(*dense.nonzero(), strict=True)} == expected
    assert (graph.n_links, graph.n_events) == (len(expected), len(table) if timed else None)
    assert (graph.directed, graph.weighted, graph.timed) == (True, weighted, timed)
    if timed:
        listed = table.sort_values(["source", "target", "time", "weight"])[graph.links().columns]
        np.testing.assert_array_equal(graph.links(), listed)


def test_a_users_index_sees_the_weights_and_the_direction():
    index = gl.Index(lambda g, pairs: g.adjacency.toarray()[pairs[:, 1], pairs[:, 0]], name="Back")
    graph = gl.Graph([(1, 2, 5), (3, 2, 7)], directed=True, weight=2)
    assert gl.score(graph, [(2, 3), (2, 1), (1, 3)], index)["Back"].tolist() == [7, 5, 0]


def test_copies_and_pickles_keep_everything():
    graph = gl.Graph(events().assign(time=lambda table: pd.to_datetime(table["time"], unit="D")), **ALL)
    for copy in (
        gl.Graph(graph),
        as_graph(graph, bipartite=False, weight="weight"),
        pickle.loads(pickle.dumps(graph)),
    ):
        pd.testing.assert_frame_equal(copy.links(), graph.links())
        assert repr(copy) == repr(graph)
    assert as_graph(graph, **ALL) is graph
    assert f"{graph.n_links} weighted arcs, {graph.n_events} events" in repr(graph)
    assert "from 1970-01-02 to 1970-03-01" in graph._repr_html_()


@pytest.mark.parametrize("dropped", ALL)
def test_a_copy_without_one_thing_is_like_reading_without_it(dropped):
    copy = gl.Graph(gl.Graph(events(), **ALL), **{dropped: False})
    pd.testing.assert_frame_equal(copy.links(), gl.Graph(events(), **ALL | {dropped: False}).links())


def test_new_sides_keep_the_weights():
    graph = gl.Graph([("b", "c", 2), ("a", "b", 3)], weight=2)
    assert as_graph(graph, bipartite="detect").links().to_numpy().tolist() == [["a", "b", 3], ["c", "b", 2]]


@pytest.mark.parametrize(
    ("read_with", "asked", "message"),
    [
        ({}, {"directed": True}, "read its input again with directed=True"),
        ({}, {"weight": True}, "the links have no weights"),
        ({}, {"time": "time"}, "the links have no times"),
        (ALL, {"time": "date"}, "names a column, and a Graph has none"),
        (ALL, {"bipartite": "detect"}, "do not go together"),
    ],
)
def test_a_built_graph_refuses_what_it_cannot_give(read_with, asked, message):
    with pytest.raises(gl.InputError, match=message):
        gl.evaluate(gl.Graph(events(), **read_with), ["CN"], **asked)


def test_pairs_keep_their_order_of_ends_in_any_form(tmp_path):
    graph, arcs = gl.Graph([(0, 1), (1, 2), (2, 3)], directed=True), [(2, 0), (3, 1)]
    matrix = scipy.sparse.csr_array(([1, 1], ([2, 3], [0, 1])), shape=(4, 4))
    nx.write_graphml(nx.DiGraph(arcs), tmp_path / "a.graphml")
    nx.write_pajek(nx.DiGraph(arcs), tmp_path / "a.net")
    files = (tmp_path / "a.graphml", tmp_path / "a.net")
    timed = gl.Graph([(2, 0, 1), (2, 0, 2), (3, 1, 1)], directed=True, time=2)
    for pairs in (arcs, matrix, nx.DiGraph(arcs), gl.Graph(arcs, directed=True), timed, *files):
        assert list(zip(*pair_ids(graph, pairs), strict=True)) == arcs
    for pairs in (nx.Graph(arcs), gl.Graph(arcs)):
        assert list(zip(*pair_ids(graph, pairs), strict=True)) == [(0, 2), (1, 3), *arcs]


def test_the_reverse_of_an_arc_has_features():
    features = gl.PairFeatures(gl.Graph([(0, 1), (1, 2)], directed=True), ["PA"]).fit()
    assert features.transform([(1, 0)]).tolist() == [[2]]
    with pytest.raises(gl.InputError, match="are links of the graph"):
        features.transform([(0, 1)])


def test_each_network_of_a_table_has_its_own_values():
    table = pd.concat([events(seed).assign(network=seed) for seed in (0, 1)]).sample(frac=1, random_state=0)
    for seed, build in read_networks(table, **ALL).items():
        pd.testing.assert_frame_equal(build().links(), gl.Graph(events(seed), **ALL).links())


def test_a_study_notices_changed_weights(tmp_path):
    def run(table):
        return gl.study({"one": table}, tmp_path, ["CN"], repeats=1, weight="weight")

    table = events(n_rows=40)
    run(table)
    with pytest.raises(gl.GpulinkError, match="one"):
        run(table.assign(weight=table["weight"] + 1))


def test_the_command_line_takes_the_options_with_or_without_a_name(tmp_path, capsys):
    events().to_csv(path := str(tmp_path / "mail.csv"), index=False)
    for words in (
        ["--weight", path, "--time"],
        [path, "--weight", "weight", "--time", "3"],
        ["--time", path, "--weight"],
    ):
        assert main(["info", *words, "--directed", "--format", "json"]) == 0
        facts = json.loads(capsys.readouterr().out)
        assert (facts["directed"], facts["weighted"], facts["events"]) == (True, True, len(events()))
