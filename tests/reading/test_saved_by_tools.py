"""One graph as pandas, R, NumPy and others save it, where a plain reading would give another graph."""

import csv
import io
import json
import warnings

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpulink as gl
from gpulink.cli.main import main
from gpulink.graph.networks import read_networks
from tests.support.reading import links_of, undirected

pytestmark = pytest.mark.filterwarnings("ignore::gpulink.errors.GpulinkNotice")

NAMED = nx.florentine_families_graph()
NUMBERED = nx.Graph((7 + 3 * a, 7 + 3 * b) for a, b in nx.karate_club_graph().edges)
both_graphs = pytest.mark.parametrize("graph", [NAMED, NUMBERED], ids=["named", "numbered"])


def read(text, **options):
    return gl.read(io.BytesIO(text.encode() if isinstance(text, str) else text), **options)


def rows(pattern, graph=NAMED):
    return "".join(pattern.format(a, b, row=row) + "\n" for row, (a, b) in enumerate(graph.edges, start=1))


def spelled(links):
    return undirected(map(str, link) for link in links)


MATRIX_ROUTES = {
    "no index": lambda frame: read(frame.to_csv(index=False)),
    "write.table": lambda frame: read(frame.to_csv(sep=" ", index_label=False)),
    "named corner": lambda frame: read(frame.to_csv(index_label="id")),
    "parquet": lambda frame: read(frame.rename(columns=str).to_parquet()),
    "read_csv": lambda frame: gl.Graph(pd.read_csv(io.StringIO(frame.to_csv()))),
    "index_col": lambda frame: gl.Graph(pd.read_csv(io.StringIO(frame.to_csv()), index_col=0)),
    "read_csv, no index": lambda frame: gl.Graph(pd.read_csv(io.StringIO(frame.to_csv(index=False)))),
}


@both_graphs
@pytest.mark.parametrize("route", MATRIX_ROUTES)
@pytest.mark.parametrize("dtype", [int, float])
def test_a_labelled_matrix_stays_a_matrix(graph, route, dtype):
    found = MATRIX_ROUTES[route](nx.to_pandas_adjacency(graph, dtype=dtype))
    assert spelled(links_of(found)) == spelled(graph.edges)
    assert not found.bipartite


@pytest.mark.parametrize(
    "text",
    [
        rows("{row},{},{}"),
        rows('"{row}" "{}" "{}"'),
        '"from" "to"\n' + rows('"1.{row}" "{}" "{}"'),
        "0,1,2\n" + rows("{},{},1"),
        "start,end,person_a,person_b\n" + rows("2020,2021,{},{}"),
        "user_id,user_name,item_id\n" + rows("{0},Mr {0},{1}"),
        "row,col,value\n" + rows("{},{},1"),
        "char1,char2\n" + rows("{},{}"),
        pd.DataFrame(NAMED.edges).to_json(),
    ],
    ids=lambda text: text[:24],
)
def test_the_ends_are_found(text):
    assert links_of(read(text)) == undirected(NAMED.edges)


@pytest.mark.parametrize(
    "text",
    [
        rows("{}::{}::5::978300760", NUMBERED),
        "\n".join(" ".join(map(str, ends)) for ends in np.array(NUMBERED.edges).T),
    ],
    ids=["MovieLens", "edge_index"],
)
def test_numbered_nodes(text):
    assert links_of(read(text)) == undirected(NUMBERED.edges)


FROM_ONE = [(a + 1, b + 1) for a, b in nx.karate_club_graph().edges]
SHUFFLED = [*FROM_ONE[40:], *FROM_ONE[:40]]


def as_sheet(frame):
    frame.to_excel(saved := io.BytesIO(), index=False)
    return saved.getvalue()


pandas_savers = pytest.mark.parametrize(
    "save",
    [lambda frame: frame.to_csv(index=False), lambda frame: frame.to_csv(index=False, sep="\t"), as_sheet],
    ids=["csv", "tsv", "xlsx"],
)


@pandas_savers
def test_pandas_column_numbers_are_skipped_above_words(save):
    assert links_of(read(save(pd.DataFrame([(*link, "knows") for link in FROM_ONE])))) == undirected(FROM_ONE)


def test_pandas_column_numbers_above_several_networks():
    rows = [(a, b, 7 + place % 2) for place, (a, b) in enumerate(SHUFFLED)]
    text = pd.DataFrame(rows).to_csv(index=False)
    with pytest.raises(gl.InputError, match="header=True"):
        read_networks(io.StringIO(text), network=2)
    networks = read_networks(io.StringIO(text), network=2, header=True)
    found = {name: links_of(build()) for name, build in networks.items()}
    assert found == {7: undirected(SHUFFLED[::2]), 8: undirected(SHUFFLED[1::2])}


@pandas_savers
@pytest.mark.parametrize(
    "links",
    [
        FROM_ONE,
        [(1, 2), (1, 3), (2, 3)],
        [(a, b, 1 + b % 5) for a, b in FROM_ONE],
        [(a - 1, b - 1) for a, b in SHUFFLED if (a, b) != (1, 2)],
        SHUFFLED,
        [(*link, 1) for link in FROM_ONE],
        [(a - 1, b - 1, 0.5) for a, b in FROM_ONE[1:]],
    ],
    ids=["sorted", "small", "whole weights", "unsorted from 0", "unsorted", "ones", "fractions"],
)
def test_pandas_column_numbers_are_asked_about_where_they_could_be_a_link(save, links):
    saved, ends = save(pd.DataFrame(links)), [link[:2] for link in links]
    with pytest.raises(gl.InputError, match=r"line 1 .* pandas .* header=True"):
        read(saved)
    assert links_of(read(saved, header=True)) == undirected(ends)
    assert links_of(read(saved, header=False)) == undirected([(0, 1), *ends])


@pytest.mark.parametrize(
    ("above", "separator", "links"),
    [
        ("", ",", nx.karate_club_graph().edges),
        ("", ",", nx.path_graph(400).edges),
        ("", "\t", nx.path_graph(3).edges),
        ("", ",", nx.cycle_graph(30).edges),
        ("", ",", [(0, 1), *((node, node + 1) for node in range(2, 400)), (1, 2), (400, 0)]),
        ("", " ", [(0, 1), *FROM_ONE]),
        ("# Nodes: 35\n", "\t", [(0, 1), *FROM_ONE]),
    ],
)
def test_a_first_link_from_0_to_1_raises_no_doubt(above, separator, links):
    graph = read(above + "".join(f"{a}{separator}{b}\n" for a, b in links))
    assert (links_of(graph), str(graph.cleaning)) == (undirected(links), "")


def test_the_graph_tells_whether_pairs_have_column_numbers():
    for links, first in ((FROM_ONE, []), ([(0, 2), *FROM_ONE], [[0, 1]])):
        scored = gl.score(links, io.StringIO("0,1\n1,5\n2,7\n"), "CN")
        assert scored[["source", "target"]].values.tolist() == [*first, [1, 5], [2, 7]]


@pytest.mark.parametrize("start", [0, 1])
@pytest.mark.parametrize(
    "links",
    [
        [(10, 20), (20, 30)],
        [(1, 2), (2, 3), (3, 1)],
        [(1, 2), (1, 3), (2, 3)],
        [(5, 9), (6, 9), (7, 9), (8, 9)],
        [(1, 101), (1, 102), (2, 101), (3, 103), (3, 104), (4, 102)],
    ],
)
def test_row_numbers_in_a_short_file(links, start):
    text = "".join(f"{row},{a},{b}\n" for row, (a, b) in enumerate(links, start))
    with pytest.raises(gl.InputError, match="row numbers"):
        read(text)
    assert links_of(read(text, source=1, target=2)) == undirected(links)


@pytest.mark.parametrize(
    ("text", "links"),
    [
        ("0,a,b\n1,b,c\n", ["ab", "bc"]),
        ("1,2,5\n2,3,7\n3,1,2\n", [(1, 2), (2, 3), (3, 1)]),
        ("0,5,1\n1,7,1\n2,5,1\n", [(0, 5), (1, 7), (2, 5)]),
        ("0,5,0.5\n1,7,2\n", [(0, 5), (1, 7)]),
    ],
)
def test_a_short_file_whose_columns_are_plain(text, links):
    assert links_of(read(text)) == undirected(links)


def test_a_weight_without_a_name_is_not_an_end():
    path = nx.path_graph(range(1, 9))
    for weight in ("0.5", "7"):
        assert links_of(read("source,target\n" + rows("{},{}," + weight, path))) == undirected(path.edges)


@pytest.mark.parametrize(
    ("text", "ends", "graph"),
    [
        (rows("{row},{},{}", NUMBERED), (1, 2), NUMBERED),
        (rows("{row}020 {} {} 3B 3B", NUMBERED), (1, 2), NUMBERED),
        ("employee,company,from,to\n" + rows("{},{},2020,2021"), (0, 1), NAMED),
        ("name,friend,x,y\n" + rows("{},{},{row},3"), (0, 1), NAMED),
        ("# Disease ID\tDisease Name\tGene ID\n" + rows("{0}\tthe {0}\t{1}"), (0, 2), NAMED),
        ("drug,protein,ref1,ref2\n" + rows("{},{},r{row},s{row}"), (0, 1), NAMED),
        ("miRNA,Target,Source\n" + rows("{},{},chip"), (0, 1), NAMED),
    ],
    ids=["row numbers", "times", "years", "places", "id and name", "references", "provenance"],
)
def test_doubtful_columns_are_asked_for(text, ends, graph):
    with pytest.raises(gl.InputError, match="source="):
        read(text)
    assert links_of(read(text, source=ends[0], target=ends[1])) == undirected(graph.edges)


def test_integer_weights_raise_no_doubt():
    rng = np.random.default_rng(0)
    for seed in range(60):
        graph = nx.gnm_random_graph(size := int(rng.integers(10, 200)), size * int(rng.integers(2, 9)), seed)
        heaviest = rng.choice([3, 10, size, 1000])
        text = "".join(f"{a} {b} {rng.integers(1, heaviest + 1)}\n" for a, b in graph.edges)
        assert links_of(read(text)) == undirected(graph.edges)


def test_small_incidence_tables():
    assert read("plant,bee,fly,ant\nrose,3,4,1\nlily,2,5,9\niris,1,0,7\n").sides == (3, 3)
    assert read("id,e1,e2,e3\n1,1,0,0\n2,0,1,1\n3,1,0,1\n4,0,1,0\n").sides == (4, 3)
    for text, sides in (
        (",e1,e2,e3\n1,1,0,0\n2,0,1,1\n3,1,0,1\n", (3, 3)),
        ("plant,bee,fly\nrose,1,0\nlily,1,1\niris,0,1\n", (3, 2)),
    ):
        with pytest.raises(gl.InputError, match='format="incidence"'):
            read(text)
        assert read(text, format="incidence").sides == sides


def test_ends_in_a_frames_index():
    frame = pd.DataFrame(NAMED.edges, columns=["source", "target"]).assign(p=1, q=2, r=3)
    grouped = frame.groupby(["source", "target"])
    for data in (grouped.size(), grouped.sum(), frame.set_index("source")):
        assert links_of(gl.Graph(data)) == undirected(NAMED.edges)


def test_a_header_among_the_rows_in_memory():
    text = "source,target\n" + rows("{},{}")
    for data in (pd.read_csv(io.StringIO(text), header=None), list(csv.reader(io.StringIO(text)))):
        with pytest.raises(gl.InputError, match="looks like a header"):
            gl.Graph(data)
        assert gl.Graph(data, header=False).n_links == NAMED.number_of_edges() + 1


@pytest.mark.parametrize(
    ("key", "ends"), [("name", "ab"), ("key", "ab"), ("id", "ab"), ("id", (0, 1)), ("name", (0, 1))]
)
def test_what_json_links_point_to(key, ends):
    document = {"nodes": [{key: name} for name in "abc"], "links": [{"source": ends[0], "target": ends[1]}]}
    graph = read(json.dumps(document))
    assert (graph.nodes.tolist(), links_of(graph)) == (list("abc"), undirected(["ab"]))


def test_a_sif_header():
    text = "source\tinteraction\ttarget\n" + rows("{}\tpp\t{}")
    assert links_of(read(text, format="sif")) == undirected(NAMED.edges)


def test_formats_that_would_pass_for_links(tmp_path):
    nx.write_multiline_adjlist(NAMED, tmp_path / "multiline")
    (tmp_path / "a.gdf").write_text("nodedef>name,label\na,A\nb,B\nedgedef>node1,node2\na,b\n")
    (tmp_path / "a.tgf").write_text("1 a\n2 b\n#\n1 2\n")
    for path in tmp_path.iterdir():
        with pytest.raises(gl.InputError, match="are not read"):
            gl.read(path)


@pytest.mark.parametrize(
    ("load", "said"),
    [
        (lambda: read(rows("{},{}", NUMBERED) + "7,NA\n"), "all nodes are numbers but 'NA'"),
        (lambda: read("Var1,Var2,Freq\n" + rows("{},{},1") + "a,b,0\n"), 'where="Freq != 0"'),
        (lambda: read("source,target,label\n" + rows("{},{},1") + "a,b,0\n"), 'where="label != 0"'),
        (lambda: gl.Graph(pd.read_csv(io.StringIO(rows("{},{}")))), "read as a header"),
    ],
)
def test_the_notice_names_a_likely_slip(load, said):
    assert said in str(load().cleaning)


@both_graphs
def test_a_clean_table_gets_no_notice(graph):
    with warnings.catch_warnings(action="error"):
        assert read("source,target\n" + rows("{},{}", graph)).n_links == graph.number_of_edges()
        assert gl.Graph(pd.DataFrame(graph.edges, columns=["p", "q"])).n_links == graph.number_of_edges()


def test_a_name_that_pandas_parsed_in_two_ways():
    frame = pd.DataFrame({"p": [1, "2", 3], "q": ["x", "1", 2]})
    assert links_of(gl.Graph(frame)) == undirected([(1, "x"), (2, 1), (3, 2)])
    assert gl.Graph(nx.Graph([(1, "1")])).n_nodes == 2


def test_where_on_truth_values_and_dates():
    text = "from,to,sure,day,typed\n1,2,TRUE,2019-12-01,12/1/2019\n2,3,FALSE,2020-02-01,2/1/2020\n3,4,NA,,\n"
    for where, link in (("sure == True", (1, 2)), ("day < 2020-01-01", (1, 2)), ("day > 2020-01-01", (2, 3))):
        assert links_of(read(text, where=where)) == undirected([link])
    with pytest.raises(gl.InputError, match="12/1/2019"):
        read(text, where="typed >= 2020-01-01")


def test_names_with_spaces_are_never_split():
    with pytest.raises(gl.InputError, match="line 2 has 4 fields"):
        read("source target\nAnn Lee Bo Ray\nBo Ray Cy Dee\n")


@pytest.mark.parametrize("suffix", ["", " de Fiore"])
def test_a_table_for_people_reads_back(tmp_path, suffix):
    graph, saved = nx.relabel_nodes(NAMED, lambda name: name + suffix), tmp_path / "top.txt"
    nx.to_pandas_edgelist(graph).to_csv(tmp_path / "links.csv")
    assert main(["predict", str(tmp_path / "links.csv"), "--index", "RA", "-o", str(saved)]) == 0
    assert links_of(gl.read(saved)) == undirected(gl.predict(graph, "RA")[["source", "target"]].to_numpy())


def test_feather_is_held_to_the_limit_on_unpacking(monkeypatch):
    monkeypatch.setattr("gpulink.reading.limits.ALWAYS_UNPACKED", 1000)
    monkeypatch.setattr("gpulink.reading.limits.MOST_PACKING_RATIO", 10)
    packed = io.BytesIO()
    pd.DataFrame({"p": np.zeros(200_000, int), "q": 1}).to_feather(packed, compression="zstd")
    with pytest.raises(gl.LimitError, match="unpacks past"):
        read(packed.getvalue())
