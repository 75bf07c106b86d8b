"""Everything that we do with RAPIDS. Each runs on the real packages and on the stand-ins alike."""

import runpy
import tempfile
import warnings

import numpy as np
import pandas as pd
import pytest

import gpulink as gl
from bench.harness import Bench
from bench.peers import cugraph_jaccard
from gpulink.device import get_device
from gpulink.integrations.self_test import CHECKS
from gpulink.models.stacked.examples import Examples
from gpulink.models.stacked.learners import grow_forests
from tests.support.as_installed import ROOT

RAPIDS = {"cudf", "cugraph", "cuml"}
LINKS = pd.DataFrame({"source": list("aabbcd"), "target": list("bcceed"), "kind": list("xxxxxy")})


def pipeline_example():
    main = runpy.run_path(str(ROOT / "docs" / "rapids_pipeline.py"))["main"]
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        gl.read("les-miserables").links().to_csv(file.name, index=False)
        for arguments in ([], [file.name]):
            auc, best = main(*arguments)
            assert auc > 0.75 and len(best) == 10


def unusual_frames():
    import cudf

    expected = gl.predict(gl.Graph(LINKS, where="kind == x", device="cpu"), "RA", explain=True)
    categories = cudf.from_pandas(LINKS.astype("category").set_index(LINKS.index[::-1]))
    graph = gl.Graph(categories, where="kind == x")
    pd.testing.assert_frame_equal(gl.predict(graph, "RA", explain=True).to_pandas(), expected)
    assert graph.nodes.to_pandas().tolist() == list("abce")
    assert gl.score(graph, [("a", "e")], "CN")["CN"].to_pandas().tolist() == [2]
    assert gl.score(LINKS, cudf.from_pandas(LINKS[:1]), "CN")["CN"].to_pandas().tolist() == [1]
    assert len(gl.local_community(graph, "a", "e", length=2)) == 2


def labels_and_a_cap():
    import cudf

    labels = pd.DataFrame({"id": list("abcde"), "symbol": list("VWXYZ")})
    options = {"max_per_node": 1, "explain": True, "later": [("a", "e")]}
    expected = gl.predict(LINKS[["source", "target"]], "RA", labels=labels, device="cpu", **options)
    for given in (cudf.from_pandas(labels), cudf.from_pandas(labels.set_index("id")["symbol"])):
        ours = gl.predict(cudf.from_pandas(LINKS[["source", "target"]]), "RA", labels=given, **options)
        pd.testing.assert_frame_equal(ours.to_pandas(), expected)


def weights_direction_and_time():
    import cudf
    import cugraph

    days = pd.to_datetime([f"2024-01-{day}" for day in range(11, 17)])
    table = LINKS.assign(weight=[1.0, 2, 3, 4, 5, 6], time=days)
    options = {"directed": True, "weight": True, "time": True, "where": "kind == x"}
    for frame in (table, table.assign(time=days.astype("str")), table.assign(time=range(6))):
        expected = gl.Graph(frame, device="cpu", **options).links()
        ours = gl.Graph(cudf.from_pandas(frame), **options).links().to_pandas()
        pd.testing.assert_frame_equal(ours, expected, check_dtype=False)
    with pytest.raises(gl.InputError, match=r"row 1 .* lacks its weight"):
        gl.Graph(cudf.from_pandas(table.assign(weight=[1, None, 1, 1, 1, 1])), weight=True)
    for directed in (False, True):
        graph = cugraph.Graph(directed=directed)
        graph.from_cudf_edgelist(cudf.from_pandas(table[:5]), "source", "target", edge_attr="weight")
        ours = gl.Graph(graph, directed=directed, weight=True).links().to_pandas()
        pd.testing.assert_frame_equal(ours, table[["source", "target", "weight"]][:5], check_dtype=False)


def sides_found_on_the_gpu():
    import cudf

    path = pd.DataFrame({"source": list("abc"), "target": list("bcd")})
    graph = gl.Graph(cudf.from_pandas(path), bipartite="detect")
    assert graph.nodes.to_pandas().tolist() == list("acbd")

    table = pd.DataFrame({"drug": list("xy") * 7, "protein": [f"P{row // 2}" for row in range(14)]})
    table = pd.concat([table, table.assign(drug="z")[:-2]], ignore_index=True)
    for links in (table, table.assign(drug=table.drug.map(ord))):
        graph = gl.Graph(cudf.from_pandas(links))
        assert graph.sides == (3, 7)
        found = gl.predict(graph, "L3", nodes="P6").to_pandas()
        assert (found.source.tolist(), found.target.tolist()) == (["P6"], [str(links.drug.iloc[-1])])


def cupy_beside_other_inputs():
    import cupy

    graph = gl.Graph(cupy.asarray([[1, 2], [2, 3], [3, 4]]), bipartite="detect")
    assert graph.nodes.tolist() == [1, 3, 2, 4]
    assert gl.score(graph, [(1, 4)], "A3")["A3"].tolist() == [1]
    assert gl.score([("1", "x"), ("x", "2")], cupy.asarray([[1, 2]]), "CN")["CN"].tolist() == [1]


def bad_frames():
    import cudf

    with pytest.raises(gl.InputError, match="holds numbers"):
        gl.Graph(cudf.from_pandas(LINKS.assign(kind=1)), where="kind == x")
    with pytest.raises(gl.InputError, match="runs from 1 to 1"):
        gl.Graph(cudf.from_pandas(LINKS.assign(kind=1)), where="kind > 1")
    with pytest.raises(gl.InputError, match="row 1"):
        gl.Graph(cudf.from_pandas(pd.DataFrame({"source": ["a", None], "target": ["b", "c"]})))
    with pytest.raises(gl.InputError, match="unknown node 'z'"):
        gl.score(cudf.from_pandas(LINKS), cudf.from_pandas(pd.DataFrame({"a": ["a"], "b": ["z"]})), "CN")
    pairs = cudf.from_pandas(pd.DataFrame({"a": list("ayza"), "b": list("zaye")}))
    with pytest.raises(gl.InputError, match="lacks 2 nodes, named in 3 of 4 pairs"):
        gl.score(cudf.from_pandas(LINKS), pairs, "CN")


def transformer():
    import cudf
    import cupy

    rest, pairs, labels = gl.labelled_pairs(cudf.from_pandas(gl.read("karate").links()))
    features = gl.PairFeatures(rest, ["CN", "PA"]).fit_transform(pairs)
    assert isinstance(features, cupy.ndarray) and isinstance(labels, cupy.ndarray)
    assert features.shape == (30, 2)


def forest_of_the_stacked_model():
    table = np.random.default_rng(0).random((3, 400), np.float32)
    device = get_device("cuda")
    examples = Examples(
        device.asarray(table), table[1] > 0.5, np.ones(400), np.arange(400) % 4, np.ones(400, bool)
    )
    learned = grow_forests(examples, device, np.arange(4, dtype=np.uint64))
    assert learned.split_gains.argmax() == 1 and learned.library == "cuml"


def benchmark_peers():
    bench = Bench(get_device("cuda"), rehearsal=True)
    network = bench.rmat(5)
    ours = bench.on_host(gl.score(network.graph(), network.pairs(), "Jaccard"))
    for peers in (
        cugraph_jaccard.given_pairs(bench, network, network.pairs()),
        cugraph_jaccard.best_pairs(bench, network, 20),
    ):
        peer = peers["cuGraph"]()
        peer.check(ours, peer.call())


SCENARIOS = {name: check.run for name, check in CHECKS.items() if RAPIDS & set(check.needs)} | {
    run.__name__: run
    for run in (
        pipeline_example,
        unusual_frames,
        labels_and_a_cap,
        weights_direction_and_time,
        sides_found_on_the_gpu,
        cupy_beside_other_inputs,
        bad_frames,
        transformer,
        forest_of_the_stacked_model,
        benchmark_peers,
    )
}


def run_scenario(name):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", gl.GpulinkNotice)
        SCENARIOS[name]()
