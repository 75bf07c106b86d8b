"""Pairs and nodes going in by name, and frames coming out."""

import numpy as np
import pandas as pd
import pytest

import gpulink as gl
from gpulink.graph import node_ids, pair_ids, pairs_frame
from tests.graph.test_graph import NAMINGS


def round_trip(graph, pairs, **options):
    frame = pairs_frame(graph, *pair_ids(graph, pairs, **options), {})
    return list(zip(frame["source"].tolist(), frame["target"].tolist(), strict=True))


@pytest.mark.parametrize("n_pairs", [0, 2, 1500])
@pytest.mark.parametrize("naming", NAMINGS)
def test_pairs_come_back_in_order_without_the_unknown_ones(device, naming, n_pairs):
    name = NAMINGS[naming]
    graph = gl.Graph([(name(node), name(node + 1)) for node in range(2, 27)], device=device)
    drawn = np.random.default_rng(n_pairs).integers(0, 31, (n_pairs, 2)).tolist()
    expected = [(name(a), name(b)) for a, b in drawn if a != b and min(a, b) >= 2 and max(a, b) <= 27]
    assert round_trip(graph, ((name(a), name(b)) for a, b in drawn), unknown="skip") == expected
    assert round_trip(graph, [(str(a), str(b)) for a, b in expected]) == expected


def test_a_few_names_are_searched_for_among_many():
    graph = gl.Graph([(f"n{node}", f"n{node + 1}") for node in range(999)])
    for node, name in enumerate(graph.nodes):
        if node % 37 == 0 or node == 999:
            assert node_ids(graph, [name, name + "!", "", "~"], unknown="skip").tolist() == [node]


def test_more_pairs_than_one_piece():
    graph = gl.Graph(np.arange(0, 600_000, 2).reshape(-1, 2))
    pairs = np.arange(0, 600_000, 2).reshape(2, -1).T
    a, b = pair_ids(graph, pairs)
    assert (np.column_stack([a, b]) == pairs // 2).all()


@pytest.mark.parametrize("wrong", [-1, 34, 2**32 + 1, -(2**63), 2**63 - 1])
def test_an_id_out_of_range_is_unknown_and_never_wraps(device, wrong):
    with pytest.raises(gl.InputError, match=f"unknown node {wrong}"):
        pair_ids(gl.read("karate", device=device), device.asarray(np.array([[0, 1], [2, wrong]])))


def test_signed_and_unsigned_ids_with_the_same_bits_differ():
    with pytest.raises(gl.InputError, match="unknown node 18446744073709551615"):
        pair_ids(gl.Graph([(-1, 0)]), np.array([[2**64 - 1, 0]], np.uint64))


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([("Valjean", "Cosete")], "unknown node 'Cosete'.*did you mean 'Cosette'"),
        ([("Valjean", "Marius"), ("Javert", "Javert")], r"'Javert' is paired with itself \(pair 2\)"),
        ([("Valjean", "\x1b[2J")], r"\\x1b"),
        (["Valjean", "Marius"], "list of pairs"),
    ],
)
def test_bad_pairs_are_named(pairs, message):
    with pytest.raises(gl.InputError, match=message):
        pair_ids(gl.read("les-miserables"), pairs)


def test_loops_can_be_dropped_while_unknown_names_still_fail():
    graph = gl.read("karate")
    assert round_trip(graph, [(1, 1), (1, 2)], drop_loops=True) == [(1, 2)]
    with pytest.raises(gl.InputError, match="unknown node 99"):
        pair_ids(graph, [(1, 1), (1, 99)], drop_loops=True)


def test_an_integer_finds_its_text_but_not_a_padded_one():
    graph = gl.Graph([("1", "007"), ("007", "x")])
    assert round_trip(graph, (1, "x")) == [("1", "x")]
    with pytest.raises(gl.InputError, match="unknown node 7"):
        pair_ids(graph, [(1, 7)])
    with pytest.raises(gl.InputError, match="unknown node '007'"):
        pair_ids(gl.read("karate"), [("1", "007")])


def test_shared_ids_are_looked_up_on_their_own_side(device):
    graph = gl.Graph([(1, 1), (2, 1), (2, 5)], bipartite=True, device=device)
    assert [end.tolist() for end in pair_ids(graph, [(1, 1), (1, 5)])] == [[0, 0], [2, 3]]
    assert node_ids(graph, 1, side=1).tolist() == [2]
    with pytest.raises(gl.InputError, match=r"unknown node 5.*first side"):
        pair_ids(graph, [(5, 1)])


def test_sides_that_share_no_name_pair_either_way_round(device):
    graph = gl.Graph([(1, "x"), (2, "x"), (2, "y")], bipartite=True, device=device)
    pairs = [(1, "y"), ("x", 1), (1, 2), ("x", "y")]
    assert round_trip(graph, pairs) == pairs
    assert node_ids(graph, ["x", 1]).tolist() == [2, 0]


def test_another_graph_gives_its_links_as_pairs():
    assert round_trip(gl.read("karate"), gl.Graph([(9, 3), (3, 4)])) == [(3, 4), (3, 9)]


def test_the_frame_is_an_ordinary_one_that_shares_no_column(device):
    graph = gl.Graph([("a", "b"), ("b", "c")], device=device)
    scores = device.asarray(np.array([0.5, 2.0]))
    frame = pairs_frame(
        graph, *pair_ids(graph, [("a", "c"), ("c", "b")]), {"x": scores, "y": scores, "z": ["p", "q"]}
    )
    frame.loc[0, "x"] = 9
    expected = {"source": ["a", "c"], "target": ["c", "b"], "x": [9.0, 2], "y": [0.5, 2], "z": ["p", "q"]}
    pd.testing.assert_frame_equal(frame, pd.DataFrame(expected))


def test_skipped_pairs_are_counted():
    with pytest.warns(gl.GpulinkNotice, match="left out 1 of 2 pairs"):
        assert len(gl.score([(0, 1), (1, 2)], [(0, 2), (0, 9)], "CN", unknown="skip")) == 1
