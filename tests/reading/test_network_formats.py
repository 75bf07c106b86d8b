"""The formats of other network tools, how each is recognised, and the checks of what a file declares."""

import gzip
import io
import json
import sys

import h5py
import igraph
import networkx as nx
import numpy as np
import pytest
import scipy.sparse
import xlwt

import gpulink as gl
from gpulink.cli.main import main
from tests.support.reading import links_of, undirected

pytestmark = pytest.mark.filterwarnings("ignore::gpulink.errors.GpulinkNotice")

KARATE = nx.convert_node_labels_to_integers(nx.karate_club_graph(), first_label=1)
PATH = undirected([("a", "b"), ("b", "c")])
NUMBERED_PATH = undirected([(1, 2), (2, 3)])


def read(text, **options):
    """Read a file that has no name, so that only its content tells the format."""
    return gl.read(io.BytesIO(text if isinstance(text, bytes) else text.encode()), **options)


def metis(graph, fmt="", leading="", weight=""):
    rows = (leading + " ".join(f"{other}{weight}" for other in graph[node]) for node in sorted(graph))
    return f"% a comment\n{len(graph)} {graph.number_of_edges()} {fmt}\n" + "\n".join(rows) + "\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("fmt", "leading", "weight"),
    [("", "", ""), ("1", "", " 7"), ("10", "5 ", ""), ("011 2", "5 6 ", " 7"), ("111 3", "9 5 6 7 ", " 2.5")],
)
def test_metis_with_each_kind_of_weight_and_an_isolated_node(fmt, leading, weight, newline):
    network = nx.restricted_view(KARATE, [], KARATE.edges(5))
    graph = read(gzip.compress(metis(network, fmt, leading, weight).replace("\n", newline).encode()))
    assert (graph.n_nodes, links_of(graph)) == (34, undirected(network.edges))
    assert str(graph.cleaning) == ("not used: weights (weight=True)" if weight else "")


@pytest.mark.parametrize(
    "network",
    [
        nx.path_graph(2),
        nx.cycle_graph(4),
        nx.petersen_graph(),
        nx.Graph((i, i + 20_000) for i in range(20_000)),
    ],
    ids=["one link", "rows of two", "rows of three", "no link among the first lines"],
)
def test_metis_whose_rows_have_one_length_is_not_a_table(network):
    network = nx.relabel_nodes(network, lambda node: node + 1)
    assert links_of(read(metis(network))) == undirected(network.edges)


def test_damaged_metis_is_still_known_as_metis():
    cut = read("".join(metis(KARATE).splitlines(keepends=True)[:22]))
    assert (cut.n_nodes, "declares 78 links" in str(cut.cleaning)) == (34, True)
    assert "declares 9 links but holds 5" in str(read("9 9\n2 7 8\n1\n6 9\n").cleaning)
    with pytest.raises(gl.InputError, match="names the node '0'"):
        read("4 4\n1 2 3\n0 2\n0 1\n0\n")
    with pytest.raises(gl.InputError, match=r"line 37: .*METIS"):
        read(metis(KARATE) + "1 2\n")
    with pytest.raises(gl.InputError, match="line 36: a link names the node '35'"):
        read(metis(KARATE).rstrip() + " 35\n")


@pytest.mark.parametrize(
    "text",
    [
        "3 1\n2 3\n1 3\n",
        "# train\n1 2\n2 3\n# test\n3 4\n",
        "20 40\n40 60\n60 80\n",
        "graph theory {'weight': 2}\ntheory proof {'weight': 1}\n",
        "graph theory {}\ntheory proof {}\n",
        "c d\np q\n",
        "dl n\nn m\n",
    ],
)
def test_a_list_of_links_is_not_taken_for_a_format_that_it_resembles(text):
    rows = [line.split()[:2] for line in text.splitlines() if line[0] != "#"]
    found = {frozenset(map(str, link)) for link in links_of(read(text, header=False))}
    assert found == set(map(frozenset, rows))


def test_lgl_as_igraph_writes_it(tmp_path):
    network = igraph.Graph.TupleList(nx.les_miserables_graph().edges(data="weight"), weights=True)
    network.add_vertex("alone")
    network.write_lgl(str(tmp_path / "g"))
    graph = gl.read(tmp_path / "g")
    assert links_of(graph) == undirected(nx.les_miserables_graph().edges)
    assert (graph.n_nodes, graph.cleaning.weights_ignored) == (78, True)


def test_lgl_of_integers_with_weights_needs_its_name_or_format(tmp_path):
    text = "# 1\n2 5\n# 2\n3 5\n"
    with pytest.raises(gl.InputError, match=r'format="lgl".*format="edges"'):
        read(text)
    (path := tmp_path / "g.lgl.gz").write_bytes(gzip.compress(text.encode()))
    assert links_of(gl.read(path)) == links_of(read(text, format="lgl")) == NUMBERED_PATH
    assert links_of(read(text, format="edges")) == undirected([(2, 5), (3, 5)])


@pytest.mark.parametrize(
    ("text", "notice"),
    [
        ("c x\nc\np edge 4 2\ne 1 2\ne 2 3\n", ""),
        ("p col  4  2\nn 1 7\ne 1 2\n\ne 2 3", ""),
        ("p tw 4 2\n1 2\n2 3\n", ""),
        (
            "p sp 4 2\nc arcs\na 1 2 40\na 2 3 7\n",
            "not used: direction (directed=True), weights (weight=True)",
        ),
        ("p max 4 2\nn 1 s\nn 3 t\na 1 2 1\na 2 3 1\n", "not used: direction (directed=True)"),
        ("DL N = 4\nData:\n0 1 0 0\n1 0 1 0 0 1\n0 0\n0 0 0 0\n", ""),
        ("dl n 4 format=lowerhalf diagonal absent\ndata:\n1\n0 1\n0 0 0\n", ""),
        ("dl n=4 format = uh\ndata:\n0 2 0 0\n0 1 0\n0 1E38\n0\n", "not used: weights (weight=True)"),
        ("dl n=4, format=edgelist1\ndata:\n1 2\n3 2 1\n1 4 0\n", "not used: direction (directed=True)"),
        ("dl\nn=4\nformat=nodelist1\ndata:\n1 2\n2 1 3\n3 2\n4\n", ""),
        ("*Partition p\n*Vertices 4\n1\n1\n2\n2\n*Network n\n*Vertices 4\n*Edges\n1 2\n2 3\n", ""),
        ("%%MatrixMarket matrix coordinate pattern symmetric\n% 2020 01 02\n4 4 2\n2 1\n\n3 2\n", ""),
    ],
)
def test_formats_that_number_their_nodes(text, notice):
    graph = read(text)
    assert (graph.n_nodes, links_of(graph), str(graph.cleaning).partition(";")[0]) == (
        4,
        NUMBERED_PATH,
        notice,
    )


def node_link(nodes, links, **more):
    return json.dumps({"nodes": nodes, "links": [{"source": a, "target": b} for a, b in links], **more})


APOC_NODES = [{"type": "node", "id": str(n), "properties": {"name": name}} for n, name in enumerate("abcd")]
APOC_LINKS = [
    {"type": "relationship", "id": str(n), "label": kind, "start": {"id": str(n)}, "end": {"id": str(n + 1)}}
    for n, kind in enumerate(["KNOWS", "LIKES"])
]
APOC_EXPORTS = [
    "\n".join(map(json.dumps, APOC_NODES + APOC_LINKS)),
    json.dumps(APOC_LINKS + APOC_NODES),
    json.dumps({"nodes": APOC_NODES, "rels": APOC_LINKS}),
    json.dumps({"nodes": dict(enumerate(APOC_NODES)), "rels": dict(enumerate(APOC_LINKS))}),
    '"_id","_labels","name","_start","_end","_type","name"\n'
    + "".join(f'"{n}",":Person","{name}",,,,\n' for n, name in enumerate("abcd"))
    + ',,,"0","1","KNOWS","x"\n,,,"1","2","LIKES",""\n',
]


@pytest.mark.parametrize(
    "text",
    [
        "dl n=4\nlabels:\na,b\nc d\ndata:\n0 1 0 0\n1 0 1 0\n0 1 0 0\n0 0 0 0\n",
        "dl n=4 labels embedded\ndata:\na b c d\nB 1 0 1 0\nA 0 1 0 0\nc 0 1 0 0\nd 0 0 0 0\n",
        'DL\nNR=4, NC=4\nFORMAT = FULLMATRIX DIAGONAL PRESENT\nROW LABELS:\n"b"\n"c"\n"a"\n"d"\n'
        'COLUMN LABELS:\n"d"\n"a"\n"b"\n"c"\nDATA:\n0 1 0 1\n0 0 1 0\n0 0 1 0\n0 0 0 0\n',
        "dl n=4 format=edgelist1\nlabels embedded:\ndata:\na b 2\nb,c\nd\n",
        '/* by hand */\nstrict graph "my graph" {\n b -- {a c:port}\n subgraph s { d }\n}',
        'digraph{0[label=a] 1[label=b] 2[label="c"] 3[label=d] 0->1->2} // }',
        "# a\nb\n# b\nc\n# d\n",
        node_link({name: {} for name in "abcd"}, ["ab", "bc"]),
        node_link([{"name": name} for name in "abcd"], [(0, 1), (1, 2)]),
        node_link([{"id": name} for name in "abcd"], [({"id": "a"}, {"id": "b"}), "bc"]),
        json.dumps({"graph": {"nodes": dict.fromkeys("abcd"), "edges": [["a", "b"], ["b", "c"]]}}),
        *APOC_EXPORTS,
    ],
)
def test_formats_that_name_their_nodes(text):
    graph = read(text)
    assert (graph.nodes.tolist(), links_of(graph)) == (list("abcd"), PATH)


@pytest.mark.parametrize("text", APOC_EXPORTS)
def test_where_chooses_a_type_of_relationship_and_keeps_the_names(text):
    graph = read(text, where="_type == LIKES")
    assert (links_of(graph), graph.cleaning.direction_ignored) == (undirected(["bc"]), True)


@pytest.mark.parametrize(
    "text",
    [
        "dl nr=2, nc=3\ndata:\n1 1 0\n0 1 1\n",
        "dl nr=2 nc=3 format=edgelist2\ndata:\n1 1\n1 2\n2 2\n2 3\n",
        "dl nr=2 nc=3 format=nodelist2\nrow labels embedded\ncol labels embedded\ndata:\na a b\nb b c\n",
        "role,:END_ID(Film),id:START_ID(Person),:TYPE\nx,1,1,IN\ny,2,1,IN\nx,2,2,IN\nz,3,2,IN\n",
    ],
)
def test_formats_that_declare_two_sides(text):
    graph = read(text)
    assert (graph.sides, graph.n_links) == ((2, 3), 4)


def test_neo4j_ids_of_one_space_are_one_side():
    graph = read(":START_ID(Person)|:END_ID(Person)|since\n1|2|\n2|3|\n")
    assert (graph.sides, links_of(graph), graph.cleaning.direction_ignored) == (None, NUMBERED_PATH, True)


@pytest.mark.parametrize(
    "text",
    [
        "dl n=3 nm=2\nlevel labels:\nearly\nlate\ndata:\n0 0 1 0 0 0 1 0 0\n0 1 0 1 0 1 0 1 0\n",
        "dl n=3 nm=2 format=edgelist1\nmatrix labels: early, late\ndata:\n1 3\n!\n1 2\n2 3\n",
        "*Network early\n*Vertices 3\n*Edges\n1 3\n*Network late\n*Vertices 3\n*Edges\n1 2\n2 3\n",
    ],
)
def test_one_of_several_networks_must_be_chosen(text):
    with pytest.raises(gl.InputError, match=r"early, late.*part="):
        read(text)
    assert links_of(read(text, part="early")) == undirected([(1, 3)])
    assert links_of(read(text, part="late")) == NUMBERED_PATH


def test_json_links_that_spell_an_id_differently_find_its_node():
    grid = read(json.dumps(nx.cytoscape_data(nx.grid_2d_graph(2, 3))))
    assert (grid.n_nodes, grid.n_links) == (6, 7)
    networkx_1 = node_link([{"id": 3}, {"id": 1}, {"id": 2}], [(0, 2), (1, 2)], graph=[])
    assert links_of(read(networkx_1)) == NUMBERED_PATH


@pytest.mark.parametrize("header", ["", "#ID(s) interactor A\tID(s) interactor B" + "\tmore" * 34 + "\n"])
def test_mitab_rows_without_a_partner_or_marked_negative_are_no_links(header):
    def row(a, b, negative="false"):
        return "\t".join([a, b, *"----", 'psi-mi:"MI:0018"(two hybrid)', '"Li', *"-" * 27, negative]) + "\n"

    graph = read(
        header + row("x:a", "-") + row("x:a", 'y:"b"') + row("x:c", "x:a") + row("x:c", "x:d", "true")
    )
    assert links_of(graph) == undirected([("x:a", 'y:"b"'), ("x:a", "x:c")])
    assert "1 row with no partner; left out 1 row marked as negative" in str(graph.cleaning)


def test_mitab_that_a_spreadsheet_saved_as_csv():
    graph = read('"#ID(s) interactor A";"ID(s) interactor B"\n"a";"b"\n"a";"-"\n"c";"b"\n')
    assert links_of(graph) == PATH


@pytest.mark.parametrize("layout", ["{} {} {}\n", "{}\t{}\t{}\t3B\t5A\n", "{},{},{}\n"])
def test_sociopatterns_contacts_skip_their_time(layout):
    rows = [(31220, 1, 2), (31220, 2, 3), (31240, 1, 2), (31300, 3, 2)]
    graph = read("".join(layout.format(*row) for row in rows))
    assert (links_of(graph), graph.sides, graph.cleaning.weights_ignored) == (NUMBERED_PATH, None, False)


def test_xls_is_read_like_xlsx():
    book = xlwt.Workbook()
    book.add_sheet("notes").write(0, 0, "about")
    sheet = book.add_sheet("data")
    for row, cells in enumerate([("source", "target", "weight"), (1, 2, 0.5), (2, 3, 4), (3, 4, 0.1)]):
        for column, cell in enumerate(cells):
            sheet.write(row + 2, column + 1, cell)
    book.save(file := io.BytesIO())
    assert links_of(read(file.getvalue(), where="weight > 0.2")) == NUMBERED_PATH


def matlab_73(fill):
    with h5py.File(file := io.BytesIO(), "w", userblock_size=512) as variables:
        fill(variables)
    return b"MATLAB 7.3 MAT-file".ljust(512) + file.getvalue()[512:]


def test_matlab_73_holds_dense_and_sparse_matrices_by_columns():
    cells = np.array([[1.0, 0, 0], [1, 1, 0], [0, 1, 1], [0, 0, 1]])

    def fill(variables):
        variables["dense"] = cells.T
        sparse, group = scipy.sparse.csc_array(cells), variables.create_group("Problem/A")
        group.attrs["MATLAB_sparse"] = np.uint64(4)
        group.update(data=sparse.data, ir=sparse.indices.astype("u8"), jc=sparse.indptr.astype("u8"))

    for part in ("dense", None):
        graph = read(matlab_73(fill), part=part)
        assert (graph.sides, graph.n_links) == ((4, 3), 6)


def test_matlab_73_reads_nothing_that_it_points_to(tmp_path):
    (raw := tmp_path / "raw").write_bytes(np.ones((5, 5)).tobytes())
    with h5py.File(other := tmp_path / "other.h5", "w") as variables:
        variables["A"] = np.ones((5, 5))
    for fill in (
        lambda variables: variables.update(A=h5py.ExternalLink(str(other), "A")),
        lambda variables: variables.create_dataset("A", (5, 5), "f8", external=str(raw)),
    ):
        with pytest.raises(gl.InputError, match="points elsewhere"):
            read(matlab_73(fill))


@pytest.mark.parametrize(
    ("library", "data", "name"),
    [("h5py", matlab_73(len), "MATLAB 7.3"), ("pygraphviz", "graph { a -- b }", "Graphviz DOT")],
    ids=["matlab", "dot"],
)
def test_a_missing_library_is_named_with_its_format(monkeypatch, library, data, name):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(gl.InputError, match=f"{name} file.*pip install {library}"):
        read(data)


XML_LINK = '<node id="1"/><node id="2"/>{}<edge source="1" target="{}"/>'


@pytest.mark.parametrize(
    "text",
    [
        "p edge 2 900000000\ne 1 2\n",
        "%%MatrixMarket matrix coordinate pattern general\n2 2 900000000\n1 2\n",
        "*Vertices 2\n*Edges 900000000\n1 2\n",
        f'<graphml><graph parse.edges="900000000">{XML_LINK.format("", 2)}</graph></graphml>',
        "<gexf><graph>" + XML_LINK.format('<edges count="900000000">', 2) + "</edges></graph></gexf>",
    ],
)
def test_a_wrong_count_of_links_gets_a_notice(text):
    with pytest.warns(gl.GpulinkNotice, match="declares 900,000,000 links but holds 1,"):
        assert read(text).n_links == 1


@pytest.mark.parametrize(
    "text",
    [
        "p edge 2 1\ne 1 7\n",
        "*Vertices 2\n*Edges\n1 7\n",
        "dl n=2 format=edgelist1\ndata:\n1 7\n",
        "dl n=2 format=edgelist1 labels embedded\ndata:\n1 2\n1 7\n",
        "graph [ node [ id 1 ] node [ id 2 ] edge [ source 1 target 7 ] ]",
        f"<graphml><graph>{XML_LINK.format('', 7)}</graph></graphml>",
        node_link([{"id": 1}, {"id": 2}], [(1, 7)]),
        "_id,_labels,_start,_end\n1,:P,,\n2,:P,,\n,,1,7\n",
    ],
)
def test_a_link_to_an_undeclared_node_is_an_error(text):
    with pytest.raises(gl.InputError, match=r"node '?7'?, which is not among the 2 declared"):
        read(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (node_link([{"id": "a"}, {"id": "b"}, {"group": 1}], ["ab"]), "no id: node 3, {'group': 1}"),
        ("p cnf 3 1\n1 -2 0\n", "DIMACS .* holds no graph"),
        ("dl n=3\ndata:\n0 1 0\n1 0 1\n", "fewer cells"),
        ("dl n=2\ndata:\n0 1 0\n1 0 1\n", "more cells"),
        ("dl n=3\nlabels:\na,b\ndata:\n", "2 row labels, and needs 3"),
        ("dl n=3 format=blockmatrix\ndata:\n", "blockmatrix is not read"),
        ("graph { a -- b", "DOT file ends with"),
        ("graph { a -> b }", "as DOT"),
        ("graph { a -- b }\ngraph { c -- d }", "more than one graph"),
        pytest.param("graph { a -- b " + "{" * 20_000 + "}" * 20_001, "DOT", id="nested"),
        ("id:ID,name,:LABEL\n1,a,Person\n", "Neo4j file holds no relationships"),
        ("*Partition p\n*Vertices 2\n1\n2\n", "Pajek file holds no network"),
        ("LEDA.GRAPH\nstring\nint\n-1\n", "LEDA files are not read"),
        ('(tlp "2.0"\n(nodes 0 1)\n', "Tulip files are not read"),
    ],
)
def test_an_error_names_the_format_or_the_cause(text, message):
    with pytest.raises(gl.InputError, match=message):
        read(text)


def test_a_dot_file_that_failed_leaves_nothing_behind_for_the_next():
    for text in (
        "graph { x -- y } graph { y -- z } graph { z -- w }",
        'graph { x -- "y }',
        "graph { x /* y }",
        "graph { x -- <y }",
    ):
        with pytest.raises(gl.InputError):
            read(text)
        assert links_of(read("graph { a -- b -- c }")) == PATH


def test_the_command_line_takes_a_format_by_name(tmp_path, capsys):
    (path := tmp_path / "g.txt").write_text("# 1\n2 5\n# 2\n3 5\n4 5\n")
    assert main(["info", str(path), "--input-format", "lgl", "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["links"] == 3
