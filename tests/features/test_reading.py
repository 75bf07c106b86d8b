"""Node features reach the right nodes from every kind of input, and bad ones are named."""

import gzip
import io
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.io
import scipy.sparse

import gpulink as gl
from gpulink.graph.batch import GraphBatch

pytestmark = pytest.mark.filterwarnings("ignore::gpulink.GpulinkNotice")

LINKS = [("bo", "cy"), ("cy", "dee"), ("dee", "flo")]
TABLE = pd.DataFrame(
    {
        "gene": ["dee", "ann", "bo", "cy"],
        "mass": [1.5, None, 3.5, 2.5],
        "kind": ["x", "y", None, "x"],
        "terms": ["GO:1|GO:2", "GO:2", "GO:3|GO:1|GO:1", None],
    }
)
Z = 1.5**0.5
# The rows are ann, bo, cy, dee and flo. The columns are x, y, the three terms, and the standardised mass.
ENCODED = [[0, 1, 0, 1, 0, 0], [0, 0, 1, 0, 1, Z], [1, 0, 0, 0, 0, 0], [1, 0, 1, 1, 0, -Z], [0] * 6]


def dense(graph):
    matrix = graph.node_features
    return matrix.toarray() if scipy.sparse.issparse(matrix) else matrix


def check(graph):
    assert graph.nodes.tolist() == ["ann", "bo", "cy", "dee", "flo"]
    assert list(map(tuple, graph.links().iloc[:, :2].to_numpy())) == LINKS
    np.testing.assert_allclose(dense(graph), ENCODED, atol=1e-12)


FRAMES = {
    "frame": TABLE,
    "shuffled": TABLE.iloc[::-1],
    "index": TABLE.set_index("gene"),
    "key last": TABLE[["mass", "kind", "terms", "gene"]],
    "arrow": pa.table(TABLE),
    "columns": TABLE.to_dict("list"),
    "attributes": TABLE.set_index("gene").to_dict("index"),
    "categories": TABLE.assign(kind=pd.Categorical([7, 8, None, 7])),
    "lists": TABLE.assign(terms=TABLE["terms"].str.split("|")),
}


@pytest.mark.parametrize("name", FRAMES)
def test_frames(name):
    check(gl.Graph(LINKS, node_features=FRAMES[name]))


WRITERS = {
    "a.csv": lambda path: TABLE.to_csv(path, index=False),
    "a.tsv": lambda path: TABLE.to_csv(path, index=False, sep="\t", na_rep="NA", encoding="utf-16"),
    "german.csv": lambda path: TABLE.to_csv(path, index=False, sep=";", decimal=","),
    "semicolons.csv": lambda path: TABLE.replace(r"\|", "; ", regex=True).to_csv(path, index=False),
    "bare.csv": lambda path: TABLE.to_csv(path, index=False, header=False),
    "r.txt": lambda path: TABLE.set_index("gene").to_csv(path, sep=" ", na_rep="NA", index_label=False),
    "a.csv.gz": lambda path: path.write_bytes(gzip.compress(b"#" + TABLE.to_csv(index=False).encode())),
    "a.parquet": lambda path: TABLE.set_index("gene").to_parquet(path),
    "a.feather": lambda path: TABLE.to_feather(path),
    "a.xlsx": lambda path: TABLE.to_excel(path, index=False),
}


@pytest.mark.parametrize("name", WRITERS)
def test_files(name, tmp_path):
    WRITERS[name](tmp_path / name)
    check(gl.Graph(LINKS, node_features=tmp_path / name))


def test_a_matrix_has_row_i_for_node_i(device, tmp_path):
    matrix = np.eye(6, 9) * np.arange(1, 7)[:, None] / 4
    sparse = scipy.sparse.coo_array(matrix)
    np.save(tmp_path / "x.npy", matrix)
    np.savetxt(tmp_path / "x.csv", matrix, delimiter=",")
    scipy.sparse.save_npz(tmp_path / "x.npz", sparse)
    scipy.io.mmwrite(tmp_path / "x.mtx", sparse)
    on_device = device.asarray(matrix), device.sparse.csr_array(device.asarray(matrix))
    for given in (*on_device, sparse, matrix.tolist(), pd.DataFrame(matrix), *tmp_path.iterdir()):
        graph = gl.Graph([(4, 1), (1, 2)], node_features=given, device=device)
        assert graph.links().to_numpy().tolist() == [[1, 2], [1, 4]] and graph.n_nodes == 6
        assert (dense(graph) == matrix).all()


def test_a_notice_says_that_rows_count_from_0_where_links_count_from_1():
    with pytest.warns(gl.GpulinkNotice, match="the first row is for node 0"):
        gl.Graph([(1, 2)], node_features=np.eye(3))


def test_a_column_of_small_integers_is_not_taken_for_the_key():
    frame = pd.DataFrame({"group": [1, 1, 0, 0, 1], "age": [4, 3, 2, 1, 0]})
    assert (dense(gl.Graph([(0, 1), (2, 3)], node_features=frame)) == frame).all(axis=None)
    keyed = frame.rename(columns={"age": "node_id"})
    assert dense(gl.Graph([(0, 1), (2, 3)], node_features=keyed)).ravel().tolist() == [1, 0, 0, 1, 1]


IDS = np.random.default_rng(0).permutation(30)
PATH = [(node, node + 1) for node in range(29)]
BY_ID = pd.DataFrame({"id": IDS, "x": IDS + 0.5})
BY_PAPER = BY_ID.rename(columns={"id": "paper"})
SHUFFLED = {
    "saved with its index": lambda: io.StringIO(BY_ID.to_csv()),
    "sorted and saved": lambda: io.StringIO(BY_ID.sort_values("x").to_csv()),
    "saved and read back": lambda: pd.read_csv(io.StringIO(BY_PAPER.to_csv())),
    "saved by R": lambda: io.StringIO(BY_ID.set_axis(range(1, 31)).to_csv(sep=" ", index_label=False)),
    "saved with the ids as its index": lambda: io.StringIO(BY_ID[["x"]].set_axis(IDS).to_csv()),
    "with a reset index": lambda: BY_ID.reset_index(),
    "floats": lambda: BY_ID.astype(float),
    "records": lambda: BY_ID.to_dict("records"),
    "a value for each node": lambda: {node: node + 0.5 for node in IDS.tolist()},
    "a vector for each node": lambda: {node: np.array([node + 0.5]) for node in IDS.tolist()},
    "years as names": lambda: io.StringIO(BY_ID.to_csv(index=False, header=["paper", "2020"])),
}


@pytest.mark.parametrize("name", SHUFFLED)
def test_row_numbers_are_neither_ids_nor_features(name):
    assert dense(gl.Graph(PATH, node_features=SHUFFLED[name]())).tolist() == [[n + 0.5] for n in range(30)]


@pytest.mark.parametrize("spelling", ["{:03}", "{}.10"])
def test_ids_in_a_file_may_look_like_numbers(spelling):
    links = [tuple(map(spelling.format, link)) for link in PATH]
    text = BY_PAPER.assign(paper=list(map(spelling.format, IDS))).to_csv(index=False)
    graph = gl.Graph(links, node_features=io.StringIO(text))
    assert dense(graph).ravel().tolist() == [int(float(name)) + 0.5 for name in graph.nodes]


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%Y-%m-%dT%H:%M:%S", "%d.%m.%Y", "%m/%d/%Y", "%b %d, %Y"])
def test_dates_in_text_are_numbers(spelling):
    days = pd.Series(pd.to_datetime(["2021-03-04", None, "2020-01-15", "2022-11-30"]))
    written, typed = (TABLE.assign(seen=column) for column in (days.dt.strftime(spelling), days))
    found = gl.Graph(LINKS, node_features=io.StringIO(written.to_csv(index=False)))
    np.testing.assert_allclose(dense(found), dense(gl.Graph(LINKS, node_features=typed)))


def test_codes_with_dots_are_labels():
    check(gl.Graph(LINKS, node_features=TABLE.assign(kind=["1.1.1.1", "2.7.11.1", None, "1.1.1.1"])))


def test_a_study_names_a_table_for_no_network():
    with pytest.raises(gl.InputError, match="names 'c', which is not a network such as 'a', 'b'"):
        gl.study({"a": PATH, "b": PATH}, indexes="FeatureCosine", node_features={"a": BY_ID, "c": BY_ID})


def test_two_sides_have_a_table_each_and_share_columns_of_one_name():
    users = pd.DataFrame({"id": [2, 1, 0], "likes": ["b", "c|a", "a"]})
    films = pd.DataFrame({"id": [1, 3], "likes": ["c", "b"]})
    graph = gl.Graph([(1, 1), (2, 1)], bipartite=True, node_features=(users, films))
    assert graph.sides == (3, 2) and graph.links().to_numpy().tolist() == [[1, 1], [2, 1]]
    assert dense(graph).tolist() == [[1, 0, 0], [1, 0, 1], [0, 1, 0], [0, 0, 1], [0, 1, 0]]
    assert gl.Graph([(1, 1), (2, 1)], bipartite=True, node_features=(None, films)).sides == (2, 2)
    with pytest.raises(gl.InputError, match="one for each side"):
        gl.Graph([(1, 1), (2, 1)], bipartite=True, node_features=users)


def test_a_matrix_is_refused_if_two_sides_put_the_nodes_in_another_order():
    graph = gl.Graph([(2, 0), (2, 1)], bipartite=True, node_features=np.arange(3.0))
    assert dense(graph).ravel().tolist() == graph.nodes.tolist() == [2, 0, 1]
    with pytest.raises(gl.InputError, match="named i or for the node"):
        gl.Graph(graph, node_features=graph.node_features)


def test_new_nodes_leave_direction_time_and_weight_as_they_were():
    events = pd.DataFrame({"source": ["flo", "bo", "bo"], "target": ["bo", "dee", "dee"], "t": [1, 2, 3]})
    plain = gl.Graph(events.assign(w=[5, 6, 7]), directed=True, time="t", weight="w")
    pd.testing.assert_frame_equal(gl.Graph(plain, node_features=TABLE).links(), plain.links())


def test_features_follow_their_nodes():
    graph = gl.Graph(LINKS, node_features=TABLE)
    check(pickle.loads(pickle.dumps(graph)))
    check(gl.Graph(graph))
    sided = gl.Graph(graph, bipartite="detect")
    np.testing.assert_allclose(dense(sided), dense(graph)[graph.nodes.get_indexer(sided.nodes)])
    many = GraphBatch.concatenate([graph.batch.repeat(3), gl.Graph(LINKS).batch])
    assert many.member(2).members[0].features is graph.batch.members[0].features
    kept = graph.batch.keep_nodes(np.array([False, True, False, True, False])).members[0].features
    assert kept.numbers.ravel().tolist() == [3.5, 1.5]


@pytest.mark.parametrize(
    ("links", "features", "message"),
    [
        (LINKS, pd.concat([TABLE, TABLE[2:3]]), "'bo' has more than one row"),
        (LINKS, pd.concat([TABLE, TABLE[1:2]]), "'ann' has more than one row"),
        (LINKS, TABLE.assign(gene=TABLE["gene"].str.upper()), "none of its names.*'DEE'.*'bo'"),
        (LINKS, TABLE.assign(mass=[1, 2, np.inf, 3]), "mass is infinite for the node 'bo'"),
        (PATH, BY_PAPER.sort_values("x"), "either the index or the column paper could name"),
        (PATH, BY_ID.assign(row_id=range(30)), "either the column row_id or the column id could name"),
        (PATH, BY_PAPER[["x", "paper"]], "paper could name the nodes or be a feature"),
        (PATH, pd.DataFrame({"followers": 7 * IDS, "x": 0.5}), "followers could name the nodes or be"),
        (PATH, BY_ID.to_numpy(), "its first column seems to name the nodes"),
        (LINKS, TABLE[["gene"]], "no column of features"),
        (LINKS, TABLE[:0], "no rows"),
        (LINKS, TABLE.assign(gene=["bo", None, "cy", "dee"]), "row 1 .* lacks a node"),
        (LINKS, TABLE[["gene", "mass"]].assign(mass=np.nan), "only gaps"),
        (LINKS, {"id": ["bo", "cy"], "x": [1]}, "differ in length"),
        (LINKS, np.ones((4, 2)), "rows have no names"),
        (LINKS, (TABLE, TABLE), "the graph has one side"),
        (LINKS, "absent.csv", "absent.csv: no such file"),
        ([(0, 5)], np.ones((4, 2)), "4 rows, and the graph has nodes from 0 to 5"),
        ([(0, 1)], scipy.sparse.csr_array([[0] * 5, [0, 0, 0, 0, np.inf]]), "infinite for the node 1"),
        ([(0, 1)], {"id": [0, 1], "x": ["7", "1,200"]}, "holds '1,200': write numbers plainly"),
        ([(0, 1)], {"id": [0, 1], "x": ["7", "1.200.000"]}, "holds '1.200.000': write numbers plainly"),
        (
            [(0, 1)],
            {"id": [0, 1], "x": ["01/02/2024", "03/02/2024"]},
            "x holds '01/02/2024', .* could be two",
        ),
        ([(0, 1)], np.ones((2, 2, 2)), "shape"),
        ([(0, 1)], np.array([["a"], ["b"]]), "real numbers"),
        ([(0, 1)], {"id": range(30), "x": [*map(str, range(29)), "3 kg"]}, "numbers, and also '3 kg'"),
    ],
)
def test_errors_name_the_cause(links, features, message):
    with pytest.raises(gl.InputError, match=message):
        gl.Graph(links, node_features=features)
