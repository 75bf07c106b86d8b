"""cuDF and cuGraph going in and cuDF coming out, beside the same job on pandas."""

import networkx as nx
import pandas as pd
import pytest

import gpulink as gl
from tests.support.reading import links_of, undirected

pytestmark = [pytest.mark.gpu, pytest.mark.filterwarnings("ignore::gpulink.errors.GpulinkNotice")]


@pytest.fixture
def cudf():
    return pytest.importorskip("cudf")


@pytest.fixture(params=["integers", "text"])
def links(request):
    frame = nx.to_pandas_edgelist(nx.karate_club_graph())
    ends = frame[["source", "target"]] * 10**12
    return frame.assign(**(ends if request.param == "integers" else "é" + ends.astype("str")))


def assert_same(ours, expected, cudf):
    assert isinstance(ours, cudf.DataFrame)
    pd.testing.assert_frame_equal(ours.to_pandas(), expected, check_dtype=False)


def test_cudf_in_gives_cudf_out_and_no_names_cross_to_the_host(cudf, links, monkeypatch):
    frame = cudf.from_pandas(links)
    with monkeypatch.context() as patched:
        for crossing in ("to_arrow", "to_pandas", "to_numpy"):
            patched.setattr(
                cudf.Series, crossing, lambda *_, **__: pytest.fail("a column crossed to the host")
            )
        graph = gl.Graph(frame)
        scored, predicted = gl.score(graph, frame[::-1], "RA"), gl.predict(graph, "RA", top=9)
    assert_same(scored, gl.score(links, links[::-1], "RA"), cudf)
    assert_same(predicted, gl.predict(links, "RA", top=9), cudf)
    assert graph.nodes.to_pandas().tolist() == gl.Graph(links).nodes.tolist()


def test_cudf_and_pandas_mix(cudf, links):
    expected = gl.score(links, links, "CN")
    assert_same(gl.score(cudf.from_pandas(links), links, "CN"), expected, cudf)
    assert_same(gl.score(links, cudf.from_pandas(links), "CN"), expected, cudf)


def test_columns_are_chosen_and_rows_filtered_on_the_gpu(cudf, links):
    frame = cudf.from_pandas(links.rename(columns={"source": "p", "target": "q"}).assign(kind="a"))
    graph = gl.Graph(frame, source="q", target="p", where="weight >= 4 and kind == a")
    assert links_of(graph) == undirected(links[links["weight"] >= 4][["source", "target"]].values)


def test_two_sides_in_cudf(cudf, links):
    expected = gl.predict(gl.Graph(links, bipartite=True), "L3", top=5)
    assert_same(gl.predict(gl.Graph(cudf.from_pandas(links), bipartite=True), "L3", top=5), expected, cudf)


def test_missing_and_unknown_names_in_cudf(cudf):
    with pytest.raises(gl.InputError, match=r"row 1 .* lacks one end"):
        gl.Graph(cudf.DataFrame({"source": ["a", None], "target": ["b", "c"]}))
    graph = gl.Graph(cudf.DataFrame({"source": ["a", "b"], "target": ["b", "c"]}))
    with pytest.raises(gl.InputError, match="unknown node 'z'"):
        gl.score(graph, cudf.DataFrame({"source": ["a"], "target": ["z"]}), "CN")


@pytest.mark.parametrize("directed", [False, True])
def test_a_cugraph_graph_keeps_the_users_ids(cudf, links, directed):
    graph = pytest.importorskip("cugraph").Graph(directed=directed)
    graph.from_cudf_edgelist(cudf.from_pandas(links), source="source", destination="target")
    loaded = gl.Graph(graph)
    assert (loaded.cleaning.repeated, loaded.cleaning.direction_ignored) == (0, directed)
    assert_same(gl.predict(loaded, "RA", top=9), gl.predict(links, "RA", top=9), cudf)
