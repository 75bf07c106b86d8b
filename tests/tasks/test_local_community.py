import networkx as nx
import pytest

import gpulink as gl
from gpulink.cli.main import main
from tests.support.community_reference import community
from tests.support.graphs import FAMILIES, all_pairs


@pytest.mark.parametrize("length", [2, 3])
@pytest.mark.parametrize("family", FAMILIES)
def test_agrees_with_the_definition(device, family, length):
    graph = FAMILIES[family]
    g = gl.Graph(graph, device=device)
    for a, b in all_pairs(graph)[::13].tolist():
        side = {(True, True): "both", (True, False): "a", (False, True): "b"}
        expected = [
            [node, *links, side[node in graph[a], node in graph[b]]]
            for node, links in sorted(community(graph, a, b, length).items())
        ]
        assert gl.local_community(g, a, b, length).to_numpy().tolist() == expected


def test_nodes_go_by_their_names():
    links = [("ann", "bo"), ("bo", "cy"), ("cy", "dee"), ("cy", "eve")]
    assert gl.local_community(links, "dee", "ann").to_dict("list") == {
        "node": ["bo", "cy"],
        "internal": [1, 1],
        "external": [0, 1],
        "linked_to": ["b", "a"],
    }


def test_the_two_sides_of_a_bipartite_graph_may_share_names():
    g = gl.Graph([(1, 1), (2, 1), (2, 2)], bipartite=True)
    assert gl.local_community(g, 1, 2).to_numpy().tolist() == [[2, 1, 0, "b"], [1, 1, 0, "a"]]


@pytest.mark.parametrize(
    ("a", "b", "length", "message"),
    [(0, 99, 3, "unknown node 99"), (1, 1, 3, "with itself"), (0, 3, 4, "2 or 3"), (0, 3, "3", "length")],
)
def test_bad_input(a, b, length, message):
    with pytest.raises(gl.InputError, match=message):
        gl.local_community(nx.path_graph(4), a, b, length)


def test_command_line(tmp_path, capsys):
    (tmp_path / "links.txt").write_text("0 1\n1 2\n2 3\n2 4\n")
    assert main(["community", str(tmp_path / "links.txt"), "0", "3"]) == 0
    assert capsys.readouterr().out.split() == ["node,internal,external,linked_to", "1,1,0,a", "2,1,1,b"]
