"""Every call that meets names which the graph lacks counts them rightly, and names only its own options."""

import warnings

import numpy as np
import pandas as pd
import pytest

import gpulink as gl
from gpulink.cli.main import main

PATH = [(0, 1), (1, 2), (2, 3), (3, 4)]
PAIRS = [(0, 7), (8, 1), (0, 2), (7, 9), (9, 7)]  # four pairs name the three nodes 7, 8 and 9

WITH_THE_OPTION = {
    "4 of 5 pairs": lambda **skip: gl.score(PATH, PAIRS, "CN", **skip),
    "4 of 5 test links": lambda **skip: gl.evaluate(PATH, "CN", test=PAIRS, **skip),
    "4 of 5 test negatives": lambda **skip: gl.evaluate(
        PATH, "CN", test=[(1, 3)], test_negatives=PAIRS, **skip
    ),
    "4 of 5 excluded pairs": lambda **skip: gl.predict(PATH, "CN", exclude=PAIRS, **skip),
    "4 of 6 sources": lambda **skip: gl.predict(PATH, "CN", nodes=[0, 7, 8, 7, 9, 1], **skip),
    "4 of 6 targets": lambda **skip: gl.predict(PATH, "CN", targets=[0, 7, 8, 7, 9, 1], **skip),
}


@pytest.mark.parametrize("rows", WITH_THE_OPTION)
def test_the_error_and_the_notice_count_rows_and_distinct_nodes(rows):
    with pytest.raises(
        gl.InputError, match=f'unknown node 7.*lacks 3 nodes, named in {rows}; unknown="skip"'
    ):
        WITH_THE_OPTION[rows]()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        WITH_THE_OPTION[rows](unknown="skip")
    assert f"left out {rows} for naming 3 nodes that the graph lacks" in [str(one.message) for one in caught]


def test_calls_without_the_option_do_not_suggest_it():
    with pytest.raises(gl.InputError, match=r"lacks 3 nodes, named in 4 of 5 pairs$"):
        gl.PairFeatures(PATH, "CN").fit_transform(PAIRS)
    with pytest.raises(gl.InputError, match=r"lacks 2 nodes, named in 1 of 1 pair$"):
        gl.local_community(PATH, 7, 8)


def test_the_counts_are_the_same_for_every_form_of_pairs(device):
    graph, frame = gl.Graph(PATH, device=device), pd.DataFrame(PAIRS, columns=["source", "target"])
    for pairs in (device.asarray(np.array(PAIRS)), frame.astype("str"), frame.astype({"target": "str"})):
        with pytest.raises(gl.InputError, match="lacks 3 nodes, named in 4 of 5 pairs"):
            gl.score(graph, pairs, "CN")


def test_one_name_is_two_nodes_where_the_sides_share_names():
    with pytest.raises(gl.InputError, match="first side; the graph lacks 2 nodes, named in 2 of 2 pairs"):
        gl.score(gl.Graph(PATH, bipartite=True), [(9, 1), (1, 9)], "L3")


def test_skipped_pairs_of_a_node_with_itself_are_counted_apart():
    with pytest.warns(gl.GpulinkNotice) as caught:
        assert len(gl.score(PATH, [(0, 2), (1, 1), (9, 9)], "CN", unknown="skip")) == 1
    assert [str(one.message) for one in caught] == [
        "left out 1 of 3 pairs for naming 1 node that the graph lacks",
        "left out 1 of 3 pairs for pairing a node with itself",
    ]


@pytest.mark.parametrize(
    "words", ["score karate {}", "evaluate karate --test {}", "predict karate -i CN --exclude {}"]
)
def test_the_commands(words, tmp_path, capsys):
    (tmp_path / "pairs.csv").write_text("source,target\n0,70\n80,1\n0,9\n0,90\n")
    words = [word.format(tmp_path / "pairs.csv") for word in words.split()]
    assert main(words) == 2
    said = capsys.readouterr().err
    assert "lacks 3 nodes, named in 3 of 4" in said and "--unknown skip" in said
    assert main([*words, "--unknown", "skip"]) == 0
