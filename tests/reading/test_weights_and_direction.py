"""Weights, direction and times from each kind of input, mostly as other libraries write them."""

import io
import json
from types import SimpleNamespace

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.io
import scipy.sparse

import gpulink as gl

pytestmark = pytest.mark.filterwarnings("ignore::gpulink.errors.GpulinkNotice")

# The columns are source, target, weight and time.
ROWS = [(1, 2, 0.5, 30), (2, 1, 4.0, 10), (2, 3, 1.0, 20), (4, 1, 2.25, 50), (5, 3, 7.0, 40)]
FRAME = pd.DataFrame(ROWS, columns=["source", "target", "weight", "time"])
DIGRAPH = nx.from_pandas_edgelist(FRAME, edge_attr=True, create_using=nx.DiGraph)
MATRIX = nx.to_numpy_array(DIGRAPH, nodelist=range(1, 6))


def rows_of(graph):
    return list(graph.links().itertuples(index=False, name=None))


def read(text, **options):
    return gl.read(io.StringIO(text), **options)


def as_igraph():
    graph = igraph.Graph([(a - 1, b - 1) for a, b, *_ in ROWS], directed=True)
    graph.vs["name"], graph.es["weight"], graph.es["time"] = range(1, 6), FRAME["weight"], FRAME["time"]
    return graph


def write_dot(path):
    pytest.importorskip("pygraphviz")
    nx.nx_agraph.write_dot(DIGRAPH, path)


TIMED_FILES = {
    "a.csv": lambda path: FRAME.to_csv(path, index=False),
    "comma.csv": lambda path: FRAME.iloc[:, ::-1].to_csv(path, index=False, sep=";", decimal=","),
    "bare.txt": lambda path: FRAME.to_csv(path, index=False, header=False, sep=" "),
    "out.konect": lambda path: path.write_text("% asym positive\n" + FRAME.to_csv(index=False, header=False)),
    "a.xlsx": lambda path: FRAME.to_excel(path, index=False),
    "a.parquet": FRAME.to_parquet,
    "a.feather": FRAME.to_feather,
    "records.json": lambda path: FRAME.to_json(path, orient="records"),
    "a.npy": lambda path: np.save(path, FRAME.to_numpy()),
    "a.npz": lambda path: np.savez(
        path, edges=FRAME.iloc[:, :2].T, weight=FRAME["weight"], t0=[1], time=FRAME["time"]
    ),
    "a.edgelist": lambda path: nx.write_edgelist(DIGRAPH, path),
    "a.gml": lambda path: nx.write_gml(DIGRAPH, path),
    "a.graphml": lambda path: nx.write_graphml(DIGRAPH, path),
    "a.gexf": lambda path: nx.write_gexf(DIGRAPH, path),
    "a.json": lambda path: path.write_text(json.dumps(nx.node_link_data(DIGRAPH), default=int)),
    "cyto.json": lambda path: path.write_text(json.dumps(nx.cytoscape_data(DIGRAPH), default=int)),
    "a.dot": write_dot,
}
UNTIMED_FILES = {
    "a.net": lambda path: nx.write_pajek(DIGRAPH, path),
    "a.mtx": lambda path: scipy.io.mmwrite(path, scipy.sparse.coo_array(MATRIX)),
    "dense.mtx": lambda path: scipy.io.mmwrite(path, MATRIX),
    "a.mat": lambda path: scipy.io.savemat(path, {"A": scipy.sparse.csc_array(MATRIX)}),
    "grid.csv": lambda path: pd.DataFrame(MATRIX, range(1, 6), range(1, 6)).to_csv(
        path, sep=";", decimal=","
    ),
    "a.gr": lambda path: path.write_text("p sp 5 5\n" + "".join(f"a {a} {b} {w}\n" for a, b, w, _ in ROWS)),
    "a.lgl": lambda path: path.write_text("# 1\n2 0.5\n# 2\n1 4\n3\n# 4\n1 2.25\n# 5\n3 7\n"),
    "a.dl": lambda path: path.write_text(
        f"dl n=5\ndata:\n{pd.DataFrame(MATRIX).to_csv(header=False, index=False)}"
    ),
}


@pytest.mark.parametrize("name", [*TIMED_FILES, *UNTIMED_FILES])
def test_every_file_format(name, tmp_path):
    (TIMED_FILES | UNTIMED_FILES)[name](tmp_path / name)
    timed = name in TIMED_FILES
    graph = gl.read(tmp_path / name, directed=True, weight=True, time=timed)
    assert graph.links().astype(float).to_numpy().tolist() == [list(row[: 3 + timed]) for row in ROWS]
    assert "not used" not in str(graph.cleaning)
    assert "weight=" in str(gl.read(tmp_path / name).cleaning)
    if not timed:
        with pytest.raises(gl.InputError, match="time"):
            gl.read(tmp_path / name, time=True)


@pytest.mark.parametrize(
    "data",
    [
        FRAME,
        pa.table(FRAME),
        FRAME.to_dict("list"),
        FRAME.to_numpy(),
        ROWS,
        DIGRAPH,
        nx.MultiDiGraph(DIGRAPH),
        DIGRAPH.edges(data=True),
        tuple(FRAME.to_numpy().T),
        as_igraph(),
        gl.Graph(ROWS, directed=True, weight=2, time=3),
    ],
    ids=lambda data: type(data).__name__,
)
def test_every_object(data, device):
    for names in ((True, True), ("weight", "time")):
        graph = gl.Graph(data, directed=True, weight=names[0], time=names[1], device=device)
        assert rows_of(graph) == ROWS


@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_array, scipy.sparse.csc_array, pd.DataFrame])
def test_a_matrix_leads_from_row_to_column(form):
    graph = gl.Graph(form(MATRIX), directed=True, weight=True)
    np.testing.assert_array_equal(graph.adjacency.toarray(), MATRIX)
    np.testing.assert_array_equal(gl.Graph(form(MATRIX), weight=True).adjacency.toarray(), MATRIX + MATRIX.T)


def test_small_arrays_are_told_apart():
    assert rows_of(gl.Graph(np.array([[7, 8, 2], [8, 9, 3]]), weight=True)) == [(7, 8, 2), (8, 9, 3)]
    assert rows_of(gl.Graph([[0, 2, 0], [0, 0, 3], [0, 0, 0]], weight=True)) == [(0, 1, 2), (1, 2, 3)]
    assert rows_of(read("0 2 0\n0 0 3\n0 0 0\n", weight=True)) == [(0, 1, 2), (1, 2, 3)]


def test_a_symmetric_matrix_keeps_its_weights():
    repeated = scipy.sparse.coo_array(([1, 2, 1, 2], ([0, 0, 1, 1], [1, 1, 0, 0])))
    assert rows_of(gl.Graph(repeated, weight=True)) == [(0, 1, 3)]
    rounded = scipy.sparse.csr_array([[0, 0.1 + 0.2], [0.3, 0]])
    assert rows_of(gl.Graph(rounded, weight=True)) == [(0, 1, pytest.approx(0.3))]


def test_two_sides_keep_their_weights():
    table = pd.DataFrame({"user": [1, 1, 2], "item": [2, 1, 1], "rating": [5, 3, 4]})
    assert rows_of(gl.Graph(table, bipartite=True, weight=True)) == [(1, 1, 3), (1, 2, 5), (2, 1, 4)]
    path = [("b", "c", 2), ("a", "b", 3), ("c", "d", 5)]
    assert rows_of(gl.Graph(path, bipartite="detect", weight=2)) == [
        ("a", "b", 3),
        ("c", "b", 2),
        ("c", "d", 5),
    ]


def test_repeats_add_up_but_a_mirror_does_not():
    rows = [(1, 2, 3), (2, 1, 3), (2, 3, 3), (2, 3, 3), (3, 4, 1), (4, 3, 2), (4, 4, 9)]
    assert rows_of(gl.Graph(rows, weight=2)) == [(1, 2, 3), (2, 3, 6), (3, 4, 3)]
    parallel = [(1, 2), (1, 2), (2, 1), (2, 3)]
    for multigraph in (nx.MultiGraph(parallel), igraph.Graph(parallel)):
        assert rows_of(gl.Graph(multigraph, weight=True)) == [(1, 2, 3), (2, 3, 1)]


GRAPHML = """<graphml><key id="w" for="edge" attr.name="weight"><default>3</default></key>
<graph edgedefault="undirected"><edge source="1" target="2"/>
<edge source="3" target="2" directed="true"><data key="w">5</data></edge></graph></graphml>"""


@pytest.mark.parametrize(
    "text",
    [
        "*Vertices 3\n*Arcs\n3 2 5 c Blue\n*Edges\n1 2 3\n2 1 3\n",
        "p edge 3 2\ne 1 2 3\na 3 2 5\n",
        "Source,Target,Type,Weight\n1,2,Undirected,3\n3,2,Directed,5\n",
        GRAPHML,
        '<gexf><graph><edge source="1" target="2" weight="3"/><edge source="3" target="2" weight="5" '
        'type="directed"/></graph></gexf>',
        "graph [ edge [ source 1 target 2 value 3 ] edge [ source 3 target 2 value 5 directed 1 ] ]",
    ],
)
def test_arcs_and_undirected_links_in_one_file(text):
    graph = read(text, directed=True, weight=True)
    assert rows_of(graph) == [(1, 2, 3), (2, 1, 3), (3, 2, 5)]
    assert "read 1 undirected link as two arcs" in str(graph.cleaning)
    assert rows_of(read(text, weight=True)) == [(1, 2, 3), (2, 3, 5)]


@pytest.mark.parametrize(
    ("text", "format"),
    [
        ("% sym positive\n1 2 3\n3 2 5\n", None),
        ("3 2 1\n2 3\n1 3 3 5\n2 5\n", "metis"),
        ("%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 3\n3 2 5\n", None),
        ("%%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 1 3\n3 2 5\n", None),
        ("dl n=3 format=lowerhalf\ndata:\n0\n3 0\n0 5 0\n", None),
    ],
)
def test_an_undirected_format_gives_both_arcs(text, format):
    both = [(1, 2, 3), (2, 1, 3), (2, 3, 5), (3, 2, 5)]
    assert rows_of(read(text, format=format, directed=True, weight=True)) == both
    assert rows_of(read(text, format=format, weight=True)) == both[::2]


@pytest.mark.parametrize(
    "text",
    [
        "20 1 2\n40 1 2\n60 2 3\n",
        "*Vertices 3\n*Edges 2\n1 2 1 [20-25,40]\n2 3 [60-*]\n",
        '<gexf><graph><edges count="2"><edge source="1" target="2"><spells><spell start="20"/><spell '
        'start="40"/></spells></edge><edge source="2" target="3" start="60"/></edges></graph></gexf>',
    ],
)
def test_formats_with_times_of_their_own(text):
    graph = read(text, time=True)
    assert rows_of(graph) == [(1, 2, 20), (1, 2, 40), (2, 3, 60)]
    assert "declares" not in str(graph.cleaning)
    assert "times (time=True)" in str(read(text).cleaning)


def test_true_finds_a_column_that_has_no_usual_name():
    counts = pd.DataFrame({"from": [1, 1, 2], "to": [2, 2, 3]}).groupby(["from", "to"]).size()
    assert rows_of(gl.Graph(counts, weight=True)) == [(1, 2, 2), (2, 3, 1)]
    text = "from,to,subject,sent\n1,2,Hello,3 Jan 2024\n"
    assert "times (time=True)" in str(read(text).cleaning)
    assert rows_of(read(text, time=True)) == [(1, 2, pd.Timestamp("2024-01-03"))]
    with pytest.raises(gl.InputError, match="name it; the columns are from, to, year"):
        read("from,to,year\n1,2,2024\n", weight=True)


def test_snaps_temporal_lists():
    text = "1 2 1082040961\n3 2 1082155839\n"
    assert str(read(text).cleaning).startswith("not used: times (time=True);")
    assert rows_of(read(text, time=True, directed=True)) == [(1, 2, 1082040961), (3, 2, 1082155839)]


def test_scores_in_mitab_and_properties_in_neo4j():
    scores = ["author score:9|intact-miscore:0.5", "score:2"]
    text = "".join(f"db:{i}\tdb:x\t" + "-\t" * 12 + f"{score}\n" for i, score in enumerate(scores))
    assert rows_of(read(text, weight=True)) == [("db:0", "db:x", 0.5), ("db:1", "db:x", 2)]
    text = ":START_ID,:END_ID,weight:float\n2,1,0.5\n2,3,2\n"
    assert rows_of(read(text, weight=True, directed=True)) == [(2, 1, 0.5), (2, 3, 2)]


def test_the_examples_have_networkxs_weights():
    expected = nx.to_numpy_array(nx.karate_club_graph())
    np.testing.assert_array_equal(gl.read("karate", weight=True).adjacency.toarray(), expected)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "2"], [1234.5, 2]),
        (["1.234,5", "2"], [1234.5, 2]),
        (["1,250", "0,5"], [1.25, 0.5]),
        (["1,250", "1,000,000"], [1250, 1e6]),
        (["1 250", "1'000"], [1250, 1000]),
        (["50%", "2.5%"], [0.5, 0.025]),
        (["$3", "$1,200.50"], [3, 1200.5]),
        (["1e-14", "+3"], [1e-14, 3]),
    ],
)
def test_weights_as_spreadsheets_write_them(cells, expected):
    graph = read(f"source;target;weight\na;b;{cells[0]}\nb;c;{cells[1]}\n", weight="weight")
    assert graph.links()["weight"].tolist() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,weight\n1,2,1\n\n2,3,0\n", r'line 4: the weight 0 is not above 0 .*where="weight > 0"'),
        ("a,b,weight\n1,2,1\n2,3,-2.5\n", "line 3: the weight -2.5 is not above 0"),
        ("a,b,weight\n1,2,1\n2,3,inf\n", "line 3: the weight inf is not above 0 and finite"),
        ("a,b,weight\n1,2,1\n2,3,\n", "line 3 lacks its weight"),
        ("a,b,weight\n1,2,1\n2,3,NaN\n", "line 3 lacks its weight"),
        ("a,b,weight\n1,2,1\n2,3,high\n", "line 3: the weight 'high' is not a number"),
        ("a;b;weight\n1;2;1\n2;3;1,250\n", "line 3: the weight '1,250' could be 1.25 or 1250"),
        ("a;b;weight\n1;2;0.5\n2;3;0,5\n", "line 3: the weight '0,5' has another decimal mark"),
        ("a,b,weight\n1,2,1e308\n1,2,1e308\n", "more than a float can hold"),
        ("a,b,count,rating\n1,2,1,1\n", "could mean the column count or rating"),
        ("a,b\n1,2\n", "no column left for weights"),
        ("*Vertices 3\n*Edges\n1 2 -1\n", "line 3: the weight -1 is not above 0"),
        ("*Vertices 3\n*Edges\n1 2\n", "the links have no weights"),
        (GRAPHML.replace(">5<", ">0<"), "line 3: the weight 0 is not above 0"),
        ("graph [\nedge [ source 1 target 2 weight -1 ]\n]", "line 2: the weight -1"),
        (",x,y,z\nx,0,1,0\ny,1,0,-2\nz,0,-2,0\n", "line 4: the weight -2"),
        ("%%MatrixMarket matrix coordinate real general\n3 3 1\n3 2 -5\n", "row 3, column 2 of the matrix"),
    ],
)
def test_a_bad_weight_is_named_with_its_place(text, message):
    with pytest.raises(gl.InputError, match=message):
        read(text, weight=True)


def test_rows_that_where_leaves_out_need_no_weight():
    text = "a,b,weight\n1,2,0\n2,3,NA\n3,4,2\n"
    assert rows_of(read(text, weight=True, where="weight > 0")) == [(3, 4, 2)]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (FRAME, {"weight": "cost"}, "weight=: there is no column 'cost'"),
        (FRAME, {"weight": "source", "source": "source"}, "holds the nodes"),
        (FRAME, {"weight": [1, 2]}, "weight must be a column's name"),
        (FRAME, {"directed": "yes"}, "directed must be True or False"),
        (FRAME, {"directed": True, "bipartite": True}, "do not go together"),
        (scipy.sparse.csr_array(MATRIX[:2]), {"directed": True}, "two sides do not go together"),
        (scipy.sparse.csr_array(MATRIX), {"weight": "cost"}, "names a column, and a matrix has none"),
        (scipy.sparse.csr_array(MATRIX), {"time": True}, "the links have no times"),
        (DIGRAPH, {"time": "date"}, "no attribute 'date'; they have time, weight"),
        (nx.path_graph(3), {"weight": True}, "the links have no weights"),
        (nx.Graph([(1, 2, {"time": 1}), (2, 3)]), {"time": True}, "the link from 2 to 3 lacks its time"),
    ],
)
def test_a_keyword_that_cannot_be_honoured(data, options, message):
    with pytest.raises(gl.InputError, match=message):
        gl.Graph(data, **options)


def test_a_directed_table_is_never_taken_for_two_sides():
    table = pd.DataFrame([(f"t{a}", f"g{b}") for a in range(5) for b in range(5)], columns=["tf", "gene"])
    assert (gl.Graph(table).sides, gl.Graph(table, directed=True).sides) == ((5, 5), None)


def test_the_notice_names_attributes_and_false_silences_it():
    assert str(gl.Graph(DIGRAPH).cleaning).split("; ")[1] == (
        'not used: direction (directed=True), weights (weight=True), time (time="time")'
    )
    assert "not used" not in str(gl.Graph(DIGRAPH, directed=False, weight=False, time=False).cleaning)


def test_pytorch_geometric_data():
    torch = pytest.importorskip("torch")
    ends, weights = torch.tensor([[0, 1, 2], [1, 0, 1]]), torch.tensor([2.0, 2.0, 3.0])
    data = SimpleNamespace(edge_index=ends, num_nodes=3, edge_weight=weights)
    assert rows_of(gl.Graph(data, weight=True)) == [(0, 1, 2), (1, 2, 3)]


@pytest.mark.parametrize(
    "header", ["target_gene,regulator", "target_gene,tf", "gene,regulator", "to_addr,sender"]
)
def test_columns_whose_names_go_against_their_order_give_no_reversed_arcs(header):
    target, source = header.split(",")
    table = pd.DataFrame({target: ["b", "c"], source: ["a", "b"]})
    with pytest.raises(gl.InputError, match=f"arcs lead from '{source}' to '{target}'"):
        gl.Graph(table, directed=True)
    arcs = gl.Graph(table, directed=True, source=source, target=target).links()
    assert arcs.to_numpy().tolist() == [["a", "b"], ["b", "c"]]


def test_a_small_symmetric_matrix_with_a_diagonal_is_not_taken_for_links():
    similar, counts = np.array([[1, 0.5, 0], [0.5, 1, 0.3], [0, 0.3, 1]]), [[2, 1, 3], [1, 5, 4], [3, 4, 7]]
    assert gl.Graph(similar, weight=True).links().weight.tolist() == [0.5, 0.3]
    with pytest.raises(gl.InputError, match="could be a symmetric matrix"):
        gl.Graph(counts, weight=True)
    assert gl.Graph(counts, weight=True, format="adjacency").links().weight.tolist() == [1, 3, 4]
    assert gl.Graph(counts, weight=True, source=0, target=1).links().weight.tolist() == [3, 4, 7]


def test_a_mapping_from_pairs_holds_their_weights():
    counted = {("b", "a"): 2, ("a", "c"): 3}
    edges = nx.DiGraph([(*pair, {"weight": count}) for pair, count in counted.items()]).edges
    for data in (counted, edges):
        arcs = gl.Graph(data, weight=True, directed=True).links()
        assert arcs.to_numpy().tolist() == [["a", "c", 3], ["b", "a", 2]]


def test_an_arrow_that_points_back_is_not_read_as_a_forward_arc(tmp_path):
    path = tmp_path / "arrows.txt"
    path.write_text("a -> b\nb <- c\nc -> d\nd -> e\n")
    with pytest.raises(gl.InputError, match="line 2 has the arrow '<-'"):
        gl.read(path, directed=True)
    assert gl.read(path, directed=True, source=0, target=2).n_links == 4
