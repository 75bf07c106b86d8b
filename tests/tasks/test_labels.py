"""Readable names in a list, and a list that is checked against a later screen."""

import io

import pandas as pd
import pytest

import gpulink as gl
from gpulink.cli.main import main

pytestmark = pytest.mark.filterwarnings("ignore::gpulink.GpulinkNotice")

SQUARE = [("a", "b"), ("b", "c"), ("c", "d"), ("d", "a")]
NAMES = {"zz": "Other", "a": "Ann", "b": "Bo Li", "c": "007", "d": "NA"}
TABLE = pd.DataFrame({"gene": list(NAMES), "length": range(5), "symbol": list(NAMES.values())})


def shown(graph=SQUARE, index="CN", **options):
    return gl.predict(graph, index, explain=True, **options).drop(columns="score").values.tolist()


@pytest.mark.parametrize(
    "labels",
    [
        NAMES,
        pd.Series(NAMES),
        TABLE,
        TABLE.set_index("gene"),
        TABLE.astype("category"),
        TABLE.to_dict("list"),
        {node: {"length": 1, "label": label} for node, label in NAMES.items()},
        TABLE.to_csv(index=False),
        TABLE[::-1].to_csv(index=False, sep="\t", header=False),
        TABLE[::-1][["symbol", "gene"]][1:].to_csv(index=False, header=False) + "NA,d\n",
    ],
)
def test_every_form_gives_the_same_list(labels):
    labels = io.StringIO(labels) if isinstance(labels, str) else labels
    assert shown(labels=labels) == [
        ["a", "c", "Ann", "007", "Bo Li; NA"],
        ["b", "d", "Bo Li", "NA", "Ann; 007"],
    ]


def test_the_column_can_be_chosen():
    with pytest.warns(gl.GpulinkNotice, match="from the column symbol"):
        shown(labels=TABLE)
    assert shown(labels=TABLE, label_column="length")[0] == ["a", "c", "1", "3", "2; 4"]


def test_missing_repeated_and_shared_labels(real_device):
    rows = [("a", "Y"), ("a", "X"), ("a", "Y"), ("b", "Same"), ("d", "Same"), ("c", "NA"), ("e", "NA")]
    with pytest.warns(gl.GpulinkNotice) as notices:
        listed = shown(labels=pd.DataFrame(rows, columns=["id", "name"]), device=real_device)
    assert listed == [["a", "c", "X|Y", "c", "Same (b); Same (d)"], ["b", "d", "Same", "Same", "X|Y; c"]]
    said = " ".join(str(one.message) for one in notices)
    assert "1 node more than one" in said and "no label for 1 of the 4 nodes" in said


def test_two_sides():
    shared = gl.Graph([(1, 1), (2, 1), (2, 2)], bipartite=True)
    assert shown(shared, "L3", labels=({1: "u", 2: "v"}, {"1": "v", "2": "y"})) == [[1, 2, "u", "y", "v - v"]]
    assert shown(shared, "L3", labels=(None, {2: "y"})) == [[1, 2, "1", "y", "1 - 2"]]
    with pytest.raises(gl.InputError, match="one for each side"):
        shown(shared, "L3", labels={1: "u"})
    apart = gl.Graph([("a", "x"), ("b", "x"), ("b", "y")], bipartite=True)
    assert shown(apart, "L3", labels={node: node.upper() for node in "abxy"}) == [
        ["a", "y", "A", "Y", "X - B"]
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": {"A": "Ann"}}, "labels: none of its names is a node"),
        ({"labels": {}}, "no rows"),
        ({"labels": list("wxyz")}, "a column of labels"),
        ({"labels": TABLE[["gene"]]}, "and another"),
        ({"labels": (NAMES, NAMES)}, "one side"),
        ({"labels": "absent.tsv"}, "absent.tsv"),
        ({"labels": TABLE, "label_column": "name"}, "its columns are gene, length, symbol"),
        ({"label_column": "name"}, "not given"),
    ],
)
def test_unusable_labels_are_refused(options, message):
    with pytest.raises(gl.InputError, match=message):
        shown(**options)


def test_a_labelled_list_stays_text_and_reads_back(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "names.csv").write_text("id,name\n2,=1+1\n33,\x1b[2Jb\n")
    words = ["predict", "karate", "-i", "CN", "--top", "3", "--labels", "names.csv", "--max-per-node", "1"]
    assert main([*words, "--explain", "-o", "list.csv"]) == main([*words, "--format", "table"]) == 0
    assert r"\x1b[2Jb" in capsys.readouterr().out
    saved = pd.read_csv("list.csv")
    assert saved.iloc[0].tolist()[:3] == [2, 33, "'=1+1"]
    assert gl.score("karate", "list.csv", "CN")["CN"].tolist() == saved["score"].tolist()
    assert gl.read("list.csv").links().values.tolist() == sorted(saved[["source", "target"]].values.tolist())


def test_a_list_is_checked_against_a_later_screen(tmp_path, capsys):
    rows = [(*link, 1) for link in SQUARE] + [("c", "a", 0), ("a", "new", 0)]
    pd.DataFrame(rows, columns=["source", "target", "first"]).to_csv(file := tmp_path / "x.csv", index=False)
    listed = gl.predict(SQUARE, "CN", later=file)
    assert listed["in_later"].tolist() == [True, False]
    expected = {"listed": 2, "hits": 1, "precision": 0.5, "chance": 0.5, "new_links": 2, "unseen_share": 0.5}
    assert listed.attrs["later"] == expected
    assert main(["predict", str(file), "--where", "first == 1", "--later", str(file), "-i", "CN"]) == 0
    assert "has 1 of the 2 listed links" in capsys.readouterr().err
