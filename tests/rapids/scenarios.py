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
from gpulink.models.estimators import BYTES_PER_NODE_AND_BIN, make_classifier
from gpulink.models.stacked.examples import Examples
from gpulink.models.stacked.learners import grow_forests
from tests.rapids.where_cases import check_where_cases
from tests.support.as_installed import ROOT

RAPIDS = {"cudf", "cugraph", "cuml", "dask_cudf"}
LINKS = pd.DataFrame({"source": list("aabbcd"), "target": list("bcceed"), "kind": list("xxxxxy")})


def pipeline_example():
    main = runpy.run_path(str(ROOT / "docs" / "rapids_pipeline.py"))["main"]
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        gl.read("les-miserables").links().to_csv(file.name, index=False)
        for arguments in ([], [file.name]):
            auc, best = main(*arguments)
            assert auc > 0.75 and len(best) == 10


def _assert_same(ours, expected):
    pd.testing.assert_frame_equal(ours.to_pandas(), expected, check_dtype=False)


def where_cases():
    import cudf

    check_where_cases(cudf.from_pandas)


def nullable_columns():
    import cudf

    table = pd.DataFrame({"source": [1, 2, 3], "target": [2, 3, 4], "weight": [0.5, 2, 3], "time": [7, 8, 9]})
    text = table.astype({"source": "str", "target": "str"})
    for frame in (table.convert_dtypes(), text.convert_dtypes()):
        graph = gl.Graph(cudf.from_pandas(frame), weight=True, time=True)
        _assert_same(graph.links(), gl.Graph(frame, weight=True, time=True, device="cpu").links())
        assert gl.score(graph, cudf.from_pandas(frame), "PA")["PA"].to_pandas().tolist() == [2, 4, 2]
    for ends in (pd.array([1, None, 3], "Int64"), ["a", "", "c"]):
        with pytest.raises(gl.InputError, match=r"row 1 .* lacks one end"):
            gl.Graph(cudf.from_pandas(table.assign(source=ends)))


def frames_that_pandas_users_write():
    import cudf

    counts = pd.concat([LINKS, LINKS[:2]]).groupby(["source", "target"]).size()
    for frame in (counts, pd.crosstab(LINKS["source"], "to " + LINKS["target"])):
        expected = gl.Graph(frame, weight=True, device="cpu").links()
        _assert_same(gl.Graph(cudf.from_pandas(frame), weight=True).links(), expected)
    accented = cudf.from_pandas(LINKS.replace("a", "\u00e9"))
    decomposed = cudf.from_pandas(pd.DataFrame({"source": ["e\u0301"], "target": ["e"]}))
    assert gl.score(accented, decomposed, "CN")["CN"].to_pandas().tolist() == [2]


def adjacency_lists_and_dask_frames():
    import cudf
    import cugraph
    import dask_cudf

    start, targets, weights = (cudf.Series(values) for values in ([0, 2, 3, 3, 3], [1, 2, 2], [1.0, 2, 3]))
    graph = cugraph.Graph(directed=True)
    with pytest.raises(gl.InputError, match="there are no links"):
        gl.Graph(graph)
    graph.from_cudf_adjlist(start, targets, weights)
    ours = gl.Graph(graph, directed=True, weight=True)
    assert ours.n_nodes == 4
    assert ours.links().to_pandas().to_numpy().tolist() == [[0, 1, 1], [0, 2, 2], [1, 2, 3]]

    spread = dask_cudf.from_cudf(cudf.from_pandas(LINKS), npartitions=2)
    expected = gl.predict(gl.Graph(LINKS, where="kind == x", device="cpu"), "RA")
    _assert_same(gl.predict(gl.Graph(spread, where="kind == x"), "RA"), expected)
    assert isinstance(gl.score(LINKS, spread, "CN", unknown="skip"), cudf.DataFrame)


def node_features_and_later_links():
    import cudf
    import cugraph
    import cupy

    nodes = pd.DataFrame({"name": list("abcdez"), "age": [3, 1, 4, 1, 5, 9], "team": list("xxyyxy")})
    matrix, pairs = np.arange(10.0).reshape(5, 2), [("a", "e"), ("b", "d")]
    on_cpu, on_gpu = gl.Graph(LINKS, device="cpu"), gl.Graph(cudf.from_pandas(LINKS))
    indexed = nodes.set_index("name").convert_dtypes()
    for features, convert in ((nodes, cudf.from_pandas), (indexed, cudf.from_pandas), (matrix, cupy.asarray)):
        expected = gl.score(on_cpu.with_features(features), pairs, "FeatureCosine")
        _assert_same(gl.score(on_gpu.with_features(convert(features)), pairs, "FeatureCosine"), expected)

    strangers = pd.DataFrame({"source": ["a", "y"], "target": ["z", "b"]})
    expected = gl.score(on_cpu, strangers, "PA", unknown="isolated")
    _assert_same(gl.score(on_gpu, cudf.from_pandas(strangers), "PA", unknown="isolated"), expected)

    later = pd.DataFrame({"source": list("aaba"), "target": list("bedz")})
    snapshot = cugraph.Graph()
    snapshot.from_cudf_edgelist(cudf.from_pandas(later), "source", "target")
    expected = gl.evaluate(on_cpu, "RA", later=later, negatives="all").table
    for links in (later, cudf.from_pandas(later), snapshot):
        pd.testing.assert_frame_equal(gl.evaluate(on_gpu, "RA", later=links, negatives="all").table, expected)


def labels_studies_and_scores():
    import cudf
    import cupy

    edges, on_cpu = cudf.from_pandas(LINKS), gl.Graph(LINKS, device="cpu")
    table = pd.DataFrame({"id": list("abcde"), "label": ["Ann", "Bo", "Cy", None, "Eve"]})
    for labels in (table, table.set_index("id")["label"]):
        ours = gl.predict(edges, "RA", labels=cudf.from_pandas(labels), explain=True)
        _assert_same(ours, gl.predict(on_cpu, "RA", labels=labels, explain=True))

    karate = gl.read("karate").links()
    networks = pd.concat([karate[:40].assign(network="a"), karate[40:].assign(network="b")])
    expected, ours = (gl.study(one, "RA", repeats=1).table for one in (networks, cudf.from_pandas(networks)))
    pd.testing.assert_frame_equal(ours, expected)

    scores, linked = pd.Series([3, 1, 2], dtype="Int64"), pd.Series([True, True, False], dtype="boolean")
    assert gl.metrics.auc(cudf.from_pandas(scores), cudf.from_pandas(linked)) == 0.5
    own = gl.Index(lambda graph, pairs: cudf.Series(pairs[:, 0]).astype("Int64"), name="first")
    assert gl.score(cupy.asarray([[0, 1], [1, 2]]), [(0, 2), (1, 2)], own)["first"].tolist() == [0, 1]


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
    zoned = (days + pd.Timedelta("1.5s")).as_unit("ns").tz_localize("Asia/Tokyo")
    for frame in (table.assign(time=time) for time in (days, zoned, days.astype("str"), range(6))):
        expected = gl.Graph(frame, device="cpu", **options).links()
        ours = gl.Graph(cudf.from_pandas(frame), **options).links().to_pandas()
        pd.testing.assert_frame_equal(ours, expected, check_dtype=False)
    mixed = table.assign(Type=["Directed", "Undirected"] * 3)
    _assert_same(gl.Graph(cudf.from_pandas(mixed), **options).links(), gl.Graph(mixed, **options).links())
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

    forest = make_classifier("random-forest", device, 0).fit(*map(device.asarray, (table.T, table[1] > 0.5)))
    assert forest.estimator.max_batch_size * forest.estimator.n_bins * BYTES_PER_NODE_AND_BIN < 10**7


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
        where_cases,
        nullable_columns,
        frames_that_pandas_users_write,
        adjacency_lists_and_dask_frames,
        node_features_and_later_links,
        labels_studies_and_scores,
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


# These check array code alone, and would take long on emulated lanes.
LARGE = ("pipeline_example", "node_features_and_later_links", "labels_studies_and_scores")


def run_scenario(name):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", gl.GpulinkNotice)
        SCENARIOS[name]()
