"""Each format, as its own library writes it; compression; and gpulink's own outputs."""

import bz2
import csv
import gzip
import io
import json
import lzma
import sys
import tarfile
import zipfile

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.io
import scipy.sparse

import gpulink as gl
from gpulink.cli.main import main
from tests.support.reading import links_of, undirected

pytestmark = pytest.mark.filterwarnings("ignore::gpulink.errors.GpulinkNotice")

NAMED = nx.relabel_nodes(nx.les_miserables_graph(), {"Myriel": "Myriël & <co>", "Napoleon": "007"})
WITH_ISOLATED = nx.compose(NAMED, nx.empty_graph(["alone"]))
FRAME = nx.to_pandas_edgelist(NAMED)
KARATE = nx.karate_club_graph()


def test_real_files_give_their_known_counts(shared):
    with open(shared / "files/expected.tsv") as table:
        expected = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))
    assert len(expected) > 20
    for row in expected:
        path, ambiguous = shared / "files" / row["file"], "AMBIGUOUS" in row["notes"]
        if ambiguous:
            with pytest.raises(gl.InputError, match="header=True"):
                gl.read(path)
        graph = gl.read(path, header=ambiguous or None)
        assert (graph.n_nodes, graph.n_links) == (int(row["nodes"]), int(row["links"])), row["file"]


def write_json(make):
    return lambda graph, path: path.write_text(json.dumps(make(graph)))


def write_sif(graph, path):
    rows = ("\t".join([node, *(["pp", *graph[node]] if graph[node] else [])]) for node in graph)
    path.write_text("\n".join(rows), encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("g.gml", nx.write_gml),
        ("g.xml", nx.write_graphml),
        ("g.gexf", nx.write_gexf),
        ("g.NET", nx.write_pajek),
        ("g.sif", write_sif),
        ("g.adjlist", lambda graph, path: nx.write_adjlist(graph, path, delimiter="\t")),
        ("g.json", write_json(lambda graph: nx.node_link_data(graph, edges="links"))),
        ("g.cyjs", write_json(nx.cytoscape_data)),
        ("matrix.csv", lambda graph, path: nx.to_pandas_adjacency(graph).to_csv(path)),
        ("matrix.xlsx", lambda graph, path: nx.to_pandas_adjacency(graph).to_excel(path)),
    ],
)
def test_formats_that_declare_nodes_keep_the_isolated(tmp_path, name, write):
    write(WITH_ISOLATED, tmp_path / name)
    graph = gl.read(tmp_path / name)
    assert (graph.nodes.tolist(), links_of(graph)) == (sorted(WITH_ISOLATED), undirected(NAMED.edges))


@pytest.mark.parametrize(
    "write",
    [
        FRAME.to_csv,
        FRAME.to_parquet,
        FRAME.to_feather,
        lambda file: FRAME.to_excel(file, index=False, startrow=2, startcol=1),
        lambda file: FRAME.to_json(file, orient="records"),
        lambda file: FRAME.to_json(file, orient="records", lines=True),
        lambda file: np.savez(file, **{name: np.array(list(FRAME[name])) for name in FRAME}),
    ],
)
def test_tables_are_known_by_their_content_and_can_be_filtered(write):
    write(file := io.BytesIO())
    assert links_of(gl.read(io.BytesIO(file.getvalue()))) == undirected(NAMED.edges)
    heavy = [(a, b) for a, b, weight in NAMED.edges(data="weight") if weight > 5]
    assert links_of(gl.read(io.BytesIO(file.getvalue()), where="weight > 5")) == undirected(heavy)


SPARSE = nx.to_scipy_sparse_array(KARATE).astype(float)


@pytest.mark.parametrize(
    ("first", "write"),
    [
        (1, lambda file: scipy.io.mmwrite(file, SPARSE)),
        (1, lambda file: scipy.io.mmwrite(file, SPARSE, symmetry="general")),
        (1, lambda file: scipy.io.mmwrite(file, SPARSE.toarray())),
        (1, lambda file: scipy.io.savemat(file, {"W": SPARSE, "groups": np.eye(34, 3), "year": 1977})),
        (1, lambda file: scipy.io.savemat(file, {"Problem": {"name": "karate", "A": SPARSE}})),
        (1, lambda file: scipy.io.savemat(file, {"x": SPARSE.toarray() > 0}, do_compression=True)),
        (0, lambda file: scipy.io.savemat(file, {"x": np.array(KARATE.edges, float)})),
        (0, lambda file: scipy.sparse.save_npz(file, SPARSE)),
        (0, lambda file: np.save(file, SPARSE.toarray())),
        (0, lambda file: np.savetxt(file, SPARSE.toarray())),
        (0, lambda file: np.save(file, np.array(KARATE.edges))),
        (0, lambda file: np.savez(file, x=np.ones((34, 5)), edge_index=np.array(KARATE.edges).T)),
        (0, lambda file: nx.write_edgelist(KARATE, file)),
    ],
)
def test_matrices_and_arrays_number_their_nodes_as_their_format_does(first, write):
    write(file := io.BytesIO())
    graph = gl.read(io.BytesIO(file.getvalue()))
    assert links_of(graph) == undirected(np.array(KARATE.edges) + first)
    assert (graph.cleaning.repeated, graph.cleaning.direction_ignored) == (0, False)


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        ("%%MatrixMarket matrix coordinate real general\r3 3 2\r1 2 0\r2 3 1.5\r", (3, 1, None)),
        ("%%MatrixMarket matrix coordinate pattern general\n2 3 2\n1 1\n2 3\n", (5, 2, (2, 3))),
        ("%MatrixMarket matrix coordinate pattern symmetric\n% 5 5 2\n2 1\n3 1\n", (5, 2, None)),
        ("%MatrixMarket matrix coordinate real symmetric\n% 5 5 2\n2 1 1\n3 1 4\n", (5, 2, None)),
        ("5 5 2\n2 1\n3 1\n", (5, 2, None)),
        ('*Vertices 4 2\n1 "a"\n2 "b"\n3 "a"\n4 "c"\n*Edges\n1 3\n4 1\n', (4, 2, (2, 2))),
        ("*Network x\n*Vertices 5\n*Arcslist\n1 2 3\n*Partition p\n*Vertices 5\n1\n2\n", (5, 2, None)),
        ('*Vertices 3\n1 "a"\n2 "a"\n3 "b"\n*Matrix\n0 1 0\n1 0 0.0\n0 0 0\n', (3, 1, None)),
        (
            'graph [ node [ id 1 label "a" ] node [ id 2 label "a" ] edge [ source 1 target 2 ] ]',
            (2, 1, None),
        ),
    ],
)
def test_corners_of_formats(text, counts):
    graph = gl.read(io.StringIO(text))
    assert (graph.n_nodes, graph.n_links, graph.sides) == counts


@pytest.mark.parametrize("write", [nx.write_gml, nx.write_graphml, nx.write_gexf])
def test_nodes_marked_with_their_side_make_a_file_bipartite(tmp_path, write):
    davis = nx.davis_southern_women_graph()
    davis.graph.clear()
    write(davis, tmp_path / "g")
    assert (gl.read(tmp_path / "g").sides, gl.read(tmp_path / "g", bipartite=False).sides) == ((18, 14), None)


def zipped(**members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


def tarred(data):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:bz2") as archive:
        for name in ("x/README.x", "x/meta.x", "x/out.x"):
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


@pytest.mark.parametrize(
    "pack",
    [
        bytes,
        gzip.compress,
        bz2.compress,
        lzma.compress,
        lambda data: pa.compress(data, "zstd", asbytes=True),
        lambda data: zipped(**{"readme.html": "", "g.txt": data, "__MACOSX/._g.txt": ""}),
        tarred,
    ],
)
def test_compressed_input_on_stdin(pack, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(pack(b"1 2\n2 3\n"))))
    assert links_of(gl.read("-")) == undirected([(1, 2), (2, 3)])


def test_one_of_several_parts_must_be_chosen(tmp_path):
    (tmp_path / "two.zip").write_bytes(zipped(early="1 2\n", late="1 2\n2 3\n"))
    with pd.ExcelWriter(tmp_path / "two.xlsx") as book:
        FRAME[:1].to_excel(book, sheet_name="early")
        FRAME[:2].to_excel(book, sheet_name="late")
    scipy.io.savemat(tmp_path / "two.mat", {"early": SPARSE, "late": nx.to_numpy_array(nx.path_graph(3))})
    for path in tmp_path.iterdir():
        with pytest.raises(gl.InputError, match=r"early, late.*part="):
            gl.read(path)
        assert gl.read(path, part="late").n_links == 2


AWKWARD = [
    "=1+1",
    "'=1+1",
    "-5",
    "@a",
    "+",
    "# a",
    "#b",
    "%c",
    "007",
    "7",
    "NA",
    'a "b", c',
    "x;y",
    "é",
    "'q",
]
AWKWARD_IN_TEXT = [" lead", "trail ", "a", "\ttab", "two\nlines", "two\n# lines", "1.0"]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".csv.gz", ".json", ".parquet", ".xlsx"])
def test_own_outputs_are_read_back_unchanged(tmp_path, suffix):
    names = AWKWARD + AWKWARD_IN_TEXT
    ring = pd.DataFrame({"source": names, "target": names[1:] + names[:1]})
    ring.to_parquet(given := str(tmp_path / "ring.parquet"))
    scored, again = str(tmp_path / f"scored{suffix}"), str(tmp_path / "again.parquet")
    assert main(["score", given, given, "-i", "CN", "-o", scored]) == 0
    assert links_of(gl.read(scored)) == undirected(ring.values)
    assert main(["score", given, scored, "-i", "CN", "-o", again]) == 0
    assert pd.read_parquet(again)[["source", "target"]].values.tolist() == ring.values.tolist()


def test_info_reports_counts_and_cleaning(tmp_path, capsys):
    (path := tmp_path / "g.csv").write_text("source,target,weight\n1,2,3\n2,1,3\n2,3,1\n4,4,1\n")
    assert main(["info", str(path), "--format", "json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    expected = {"nodes": 4, "links": 2, "isolated_nodes": 1, "self_loops_dropped": 1, "weights_ignored": True}
    assert {name: facts[name] for name in expected} == expected
    assert main(["info", str(path), "--format", "table"]) == 0
    assert "dropped 1 self-loop and 1 repeated or reversed link" in capsys.readouterr().out
