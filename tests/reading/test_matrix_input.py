"""Matrices and other libraries' graphs; arrays that stay on the device."""

from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import gpulink as gl
from gpulink.graph import pair_ids, pairs_frame
from tests.support.emulator.arrays import downloads
from tests.support.graphs import FAMILIES
from tests.support.reading import links_of, undirected

pytestmark = pytest.mark.filterwarnings("ignore::gpulink.errors.GpulinkNotice")

GRAPH = FAMILIES["isolated"]
DENSE = nx.to_numpy_array(GRAPH, nodelist=range(18))
LINKS = undirected(GRAPH.edges)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok", "dia", "bsr"])
@pytest.mark.parametrize("make", [scipy.sparse.csr_array, scipy.sparse.csr_matrix])
def test_a_symmetric_matrix_loads_whole_with_nothing_to_report(make, layout):
    graph = gl.Graph(make(DENSE).asformat(layout))
    assert (graph.n_nodes, links_of(graph), str(graph.cleaning)) == (18, LINKS, "")


def test_unsorted_unsymmetric_rows_with_repeats_and_stored_zeros_are_cleaned(device):
    indices, values = [3, 1, 1, 2, 1, 2], [1, 2.5, 1, 0, 1, 1]
    matrix = scipy.sparse.csr_array((values, indices, [0, 4, 5, 5, 6]), shape=(4, 4))
    graph = gl.Graph(matrix, device=device)
    assert graph.batch.neighbors.tolist() == [1, 3, 0, 3, 0, 2]
    assert str(graph.cleaning) == (
        "dropped 1 self-loop and 1 repeated or reversed link; "
        "not used: direction (directed=True), weights (weight=True); "
        "the order of source and target in a result means nothing"
    )
    assert matrix.indices.tolist() == indices


@pytest.mark.parametrize(
    ("name", "place", "value", "message"),
    [
        ("indices", 0, 18, "outside the 18 nodes"),
        ("indices", 0, -1, "outside the 18 nodes"),
        ("indptr", 0, 1, "corrupt"),
        ("indptr", 5, 2**30, "corrupt"),
        ("indptr", -1, 2**30, "corrupt"),
        ("data", 0, np.nan, "NaN"),
    ],
)
@pytest.mark.parametrize("layout", ["csr", "csc", "bsr"])
def test_corrupt_arrays_are_refused(layout, name, place, value, message):
    matrix = scipy.sparse.csr_array(DENSE).asformat(layout)
    getattr(matrix, name)[place] = value
    with pytest.raises(gl.InputError, match=f"{message}|corrupt"):
        gl.Graph(matrix)


def test_rows_and_columns_of_a_rectangle_are_two_sides():
    cells = np.array([[1, 0, 1], [0, 0, 1], [1, 1, 0], [0, 0, 0]])
    for matrix in (cells, cells.tolist(), scipy.sparse.coo_array(cells)):
        graph = gl.Graph(matrix)
        assert (graph.sides, graph.links().values.tolist()) == ((4, 3), np.argwhere(cells).tolist())
    assert gl.Graph(scipy.sparse.coo_array(cells[:3]), bipartite=True).sides == (3, 3)
    assert gl.Graph(nx.to_scipy_sparse_array(nx.star_graph(4)), bipartite=True).sides == (1, 4)


def test_labelled_frames_are_matrices():
    named = nx.florentine_families_graph()
    assert links_of(gl.Graph(nx.to_pandas_adjacency(named).iloc[:, ::-1])) == undirected(named.edges)
    assert links_of(gl.Graph(pd.DataFrame(DENSE))) == LINKS
    visits = pd.DataFrame({"who": list("aabc"), "where": list("xyyz")})
    crossed = gl.Graph(pd.crosstab(visits["who"], visits["where"]))
    assert (crossed.sides, links_of(crossed)) == ((3, 3), undirected(visits.values))


def test_source_target_and_where_apply_to_frames():
    frame = pd.DataFrame(
        {"p": list("abcd"), "q": list("wxyz"), "r": ["b", "c", None, "a"], "s": pd.array([9, 7, 1, None])},
        index=[5, 5, 2, 0],
    )
    assert links_of(gl.Graph(frame, source="R", target="p", where="s >= 7")) == undirected(["ab", "bc"])
    with pytest.raises(gl.InputError, match="holds numbers"):
        gl.Graph(frame, source="p", target="q", where="s == high")
    with pytest.raises(gl.InputError, match="has no columns"):
        gl.Graph(GRAPH, where="s > 1")


def test_networkx_keeps_isolated_nodes_and_reports_direction():
    graph = gl.Graph(nx.DiGraph(GRAPH))
    assert (graph.n_nodes, links_of(graph), graph.cleaning.direction_ignored) == (18, LINKS, True)
    assert gl.Graph(nx.Graph([(1, "1")])).n_nodes == 2


def test_igraph_goes_by_names_where_it_has_them():
    igraph = pytest.importorskip("igraph")
    assert links_of(gl.Graph(igraph.Graph(18, list(GRAPH.edges)))) == LINKS
    named = igraph.Graph.TupleList([("z", "a"), ("a", "m")])
    named.vs["type"] = [False, True, False]
    assert gl.Graph(named, bipartite=True).nodes.tolist() == ["m", "z", "a"]


def test_a_pytorch_edge_index(real_device):
    torch = pytest.importorskip("torch")
    if real_device.name == "cuda" and not torch.cuda.is_available():
        pytest.skip("this PyTorch has no CUDA")
    edge_index = torch.tensor(list(GRAPH.edges), device=real_device.name).T
    graph = gl.Graph(edge_index)
    assert (graph.device, links_of(graph)) == (real_device.name, LINKS)
    geometric = SimpleNamespace(edge_index=edge_index, num_nodes=18)
    assert gl.Graph(geometric).n_nodes == 18
    two_pairs = gl.score(graph, edge_index[:, :2], "CN")
    assert two_pairs[["source", "target"]].values.tolist() == edge_index[:, :2].T.tolist()


@pytest.mark.parametrize("spread", [1, 3, 10**12])
def test_device_arrays_go_in_and_come_out_without_crossing_to_the_host(device, spread):
    if device.name == "cpu":
        pytest.skip("the CPU is the host")
    links = np.array(FAMILIES["hubs"].edges) * spread
    table = {"source": links[:, 0], "target": links[:, 1], "score": np.arange(len(links))}
    on_device, table = device.asarray(links), {name: device.asarray(table[name]) for name in table}
    downloads.clear()
    graph, filtered = gl.Graph(on_device, device=device), gl.Graph(table, where="score < 5", device=device)
    a, b = pair_ids(graph, on_device)
    frame = pairs_frame(graph, a, b, {"x": a + b}, like=on_device)
    assert max(downloads, default=0) <= 8
    assert all(isinstance(column, device.xp.ndarray) for column in (*frame.values(), graph.nodes))
    assert np.column_stack([frame["source"].get(), frame["target"].get()]).tolist() == links.tolist()
    assert links_of(filtered) == undirected(links[:5])


@pytest.mark.gpu
@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_a_cupy_sparse_matrix(layout):
    import cupy
    import cupyx.scipy.sparse

    graph = gl.Graph(cupyx.scipy.sparse.csr_matrix(cupy.asarray(DENSE)).asformat(layout))
    assert (graph.device, graph.n_nodes, links_of(graph)) == ("cuda", 18, LINKS)
    assert (graph.adjacency.toarray().get() == DENSE).all()
    assert isinstance(gl.score(graph, [(1, 3)], "CN")["CN"], cupy.ndarray)
