"""Loading a CSV of 10 million links, against reading it with pyarrow and building its CSR with SciPy."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import scipy.sparse

import gpulink as gl
from bench.harness import CPU_BACK_END, Measurement, Peer

PEER = "pyarrow + SciPy"


def write(path, n_links, named):
    n_nodes = n_links // 10
    ends = np.random.default_rng(0).integers(0, n_nodes, (2, n_links))
    names = pa.array([f"G{node}" for node in range(n_nodes)] if named else np.arange(n_nodes))
    table = pa.table({"source": names.take(ends[0]), "target": names.take(ends[1])})
    pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))


def plain_load(path: Path, symmetric: bool = True) -> scipy.sparse.csr_array:
    """Load the file with no checks, keeping loops and numbering the names in the order that they come.

    Sorting one 64-bit key for each entry with NumPy is faster than SciPy's conversion from coordinates.
    """
    table = pyarrow.csv.read_csv(path)
    ends = pa.chunked_array(table[0].chunks + table[1].chunks)
    if pa.types.is_string(ends.type):
        ends = pa.chunked_array([chunk.indices for chunk in ends.dictionary_encode().chunks])
    a, b = np.split(ends.to_numpy(), 2)
    size = int(max(a.max(), b.max())) + 1
    entries = np.empty((1 + symmetric, len(a)), np.int64)
    for keys, (row, column) in zip(entries, ((a, b), (b, a)), strict=False):
        np.left_shift(row, 32, out=keys, dtype=np.int64)
        keys |= column
    keys = entries.ravel()
    keys.sort()
    row_start = keys.searchsorted(np.arange(size + 1) << 32).astype(np.int32)
    columns = keys.astype(np.int32)  # this keeps the low half of each key
    adjacency = scipy.sparse.csr_array((np.ones(len(keys), np.bool_), columns, row_start), shape=(size, size))
    adjacency.sum_duplicates()
    return adjacency


def check(graph, adjacency):
    degrees = np.diff(adjacency.indptr) - adjacency.diagonal()
    np.testing.assert_array_equal(np.sort(graph.backend.to_host(graph.batch.degree)), np.sort(degrees))


def same_graph(ours, theirs):
    assert ours.nodes.equals(theirs.nodes)
    for array, expected in zip(ours.batch.pattern[:2], theirs.batch.pattern[:2], strict=True):
        np.testing.assert_array_equal(ours.backend.to_host(array), expected)


def measure(bench, title, name, path, peers, **reading):
    load = partial(gl.read, path, **reading)
    ours = bench.time(partial(load, device=bench.device))
    if bench.on_gpu:  # Both devices parse on the host, so only the sorting differs.
        peers = {CPU_BACK_END: Peer(partial(load, device="cpu"), same_graph)}
    return bench.add_peers(Measurement(title, name, ours.seconds), ours.result, peers)


def run(bench):
    for network in bench.files_or():
        yield measure(bench, "Load a file", network.name, network.path, {})
    if bench.files:
        return
    n_links = bench.size(10_000_000, 1000)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "links.csv"
        for kind in ("integer ids", "text names"):
            write(path, n_links, named=kind == "text names")
            peers = {PEER: Peer(partial(plain_load, path), check)}
            row = measure(bench, "Load a CSV", f"{n_links:,} links, {kind}", path, peers)
            if not bench.on_gpu:
                one_way = bench.time(partial(plain_load, path, symmetric=False))
                row.notes["times the time of a CSR that holds each link one way"] = (
                    row.seconds / one_way.seconds
                )
            yield row
