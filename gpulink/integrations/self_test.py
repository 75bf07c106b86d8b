"""`gpulink doctor --self-test`: runs each path that this machine has, and checks its answers.

The CPU is checked against dense matrix formulas, and everything else against the CPU.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import gpulink as gl
from gpulink.device import gpu_problem
from gpulink.integrations import kernel_checks
from gpulink.integrations.kernel_checks import EXAMPLE, assert_same
from gpulink.progress import progress

SOME_INDEXES = ["CN", "RA", "Jaccard"]


class Check(NamedTuple):
    run: Callable[[], None]
    needs: tuple[str, ...]  # These are libraries. A check that needs any also needs a GPU.


class CheckResult(NamedTuple):
    check: str
    status: str  # "ok", "skipped" or "FAILED"
    why: str = ""


CHECKS: dict[str, Check] = {}


def self_test(use_gpu: bool = True) -> list[CheckResult]:
    no_gpu = gpu_problem() if use_gpu else "--device cpu"
    results = []
    with progress("testing", len(CHECKS)) as bar, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for name, check in CHECKS.items():
            absent = [library for library in check.needs if find_spec(library) is None]
            if check.needs and (no_gpu or absent):
                results.append(CheckResult(name, "skipped", "no GPU" if no_gpu else f"{absent[0]} is absent"))
            else:
                results.append(_run_check(name, check))
            bar.advance(1)
    return results


def _run_check(name: str, check: Check) -> CheckResult:
    try:
        check.run()
    except Exception as error:  # Any error is a failed check, which the report shows.
        return CheckResult(name, "FAILED", f"{type(error).__name__}: {' '.join(str(error).split())[:300]}")
    return CheckResult(name, "ok")


def _check(name: str, *needs: str) -> Callable[[Callable[[], None]], None]:
    return lambda run: CHECKS.update({name: Check(run, needs)})


def _example(text_names: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return links, and pairs to score. Integer names have gaps, so that they differ from the ids."""
    graph = gl.read(EXAMPLE, device="cpu")
    names = graph.nodes if text_names else pd.Index(1000 + 37 * np.arange(graph.n_nodes))
    links = np.nonzero(np.triu(graph.adjacency.toarray()))
    pairs = [ends[::9] for ends in np.tril_indices(graph.n_nodes, -1)]
    edges, asked = (pd.DataFrame({"source": names[a], "target": names[b]}) for a, b in (links, pairs))
    return edges, asked


def _assert_cudf(found: Any, expected: pd.DataFrame) -> None:
    import cudf

    if not isinstance(found, cudf.DataFrame):
        raise TypeError(f"the result is a {type(found).__name__} of {type(found).__module__}, not of cuDF")
    assert_same(found.to_pandas(), expected)


@_check("CPU kernels")
def _cpu_kernels() -> None:
    graph = gl.read(EXAMPLE, device="cpu")
    links = graph.adjacency.toarray()
    a, b = np.nonzero(np.triu(links == 0, 1))
    root = np.sqrt(links.sum(axis=0))
    dense = {
        "CN": links @ links,
        "RA": (links / root**2) @ links,
        "L3": (links / root) @ (links / root) @ links,
        "A4": np.linalg.matrix_power(links, 4),
    }
    found = gl.score(graph, pd.DataFrame({"source": graph.nodes[a], "target": graph.nodes[b]}), list(dense))
    assert_same(found[list(dense)], pd.DataFrame({name: matrix[a, b] for name, matrix in dense.items()}))


CHECKS |= {f"GPU kernels: {name}": Check(run, ("cupy",)) for name, run in kernel_checks.CHECKS.items()}


@_check("CuPy arrays in and out", "cupy")
def _cupy_arrays() -> None:
    import cupy

    edges, pairs = _example(text_names=False)
    found = gl.score(cupy.asarray(edges.to_numpy()), cupy.asarray(pairs.to_numpy()), SOME_INDEXES)
    on_host = pd.DataFrame({name: column.get() for name, column in found.items()})
    assert_same(on_host, gl.score(edges, pairs, SOME_INDEXES, device="cpu"))


@_check("cuDF frames in and out", "cudf")
def _cudf_frames() -> None:
    import cudf

    for text_names in (False, True):
        edges, pairs = _example(text_names)
        edges["weight"] = np.arange(len(edges)) % 10
        for options in ({}, {"where": "weight >= 2"}, {"bipartite": True}):
            on_gpu = gl.Graph(cudf.from_pandas(edges), **options)
            on_cpu = gl.Graph(edges, device="cpu", **options)
            found = gl.score(on_gpu, cudf.from_pandas(pairs), SOME_INDEXES, unknown="skip")
            _assert_cudf(found, gl.score(on_cpu, pairs, SOME_INDEXES, unknown="skip"))
        _assert_cudf(
            gl.predict(cudf.from_pandas(edges), "RA", top=9), gl.predict(edges, "RA", top=9, device="cpu")
        )


@_check("cuGraph graphs in, and cuGraph's own Jaccard", "cudf", "cugraph")
def _cugraph_graphs() -> None:
    import cudf
    import cugraph

    for text_names in (True, False):
        edges, pairs = _example(text_names)
        graph = cugraph.Graph()
        graph.from_cudf_edgelist(cudf.from_pandas(edges), source="source", destination="target")
        expected = gl.score(edges, pairs, "Jaccard", device="cpu")
        _assert_cudf(gl.score(graph, cudf.from_pandas(pairs), "Jaccard"), expected)
    theirs = cugraph.jaccard(graph, cudf.from_pandas(pairs)).to_pandas()
    both = expected.merge(theirs, left_on=["source", "target"], right_on=["first", "second"], how="left")
    np.testing.assert_allclose(both["Jaccard"], both["jaccard_coeff"], rtol=1e-5)  # cuGraph uses float32.


@_check("cuML's random forest", "cuml")
def _cuml_forest() -> None:
    on_gpu, on_cpu = (
        gl.evaluate(EXAMPLE, "RA", classifier="random-forest", repeats=3, device=device)
        for device in ("cuda", "cpu")
    )
    if (learner := on_gpu.details["classifier"]["learner"]) != "cuml":
        raise ImportError(f"cuML is installed, but {learner} ran")
    np.testing.assert_allclose(on_gpu.table["auc_supervised"], on_cpu.table["auc_supervised"], atol=0.05)


@_check("dask-cuda, a worker per GPU", "dask_cuda")
def _dask_cuda() -> None:
    from dask_cuda import LocalCUDACluster
    from distributed import Client

    edges, pairs = _example(text_names=True)
    on_gpu = gl.Index(lambda graph, pairs: np.full(len(pairs), graph.device == "cuda"), name="on_gpu")
    with (
        LocalCUDACluster(host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        found = gl.score(edges, pairs, [*SOME_INDEXES, on_gpu], client=client)
    assert_same(found, gl.score(edges, pairs, SOME_INDEXES, device="cpu").assign(on_gpu=1))
