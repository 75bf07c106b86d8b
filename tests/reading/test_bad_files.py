"""Files past the limits, files that could run code or fetch others, and files damaged at random."""

import gzip
import io
import json
import os
import pickle
import random
import subprocess
import sys
import zipfile

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

import gpulink as gl
from gpulink.graph import pair_ids
from gpulink.reading import limits
from gpulink.text import printable

pytestmark = pytest.mark.filterwarnings("ignore::gpulink.errors.GpulinkNotice")

FUZZ_ROUNDS = int(os.environ.get("GPULINK_FUZZ_ROUNDS", "60"))


def written(write, *arguments, **options):
    write(file := io.BytesIO(), *arguments, **options)
    return file.getvalue()


def npy_claiming(shape):
    header = {"descr": "<i8", "fortran_order": False, "shape": shape}
    return written(np.lib.format.write_array_header_1_0, header) + bytes(64)


PAST_LIMITS = {
    "nodes.mtx": b"%%MatrixMarket matrix coordinate pattern general\n1900000000 1900000000 1\n1 2\n",
    "nodes.metis": b"1900000000 1\n2\n1\n",
    "nodes.col": b"p edge 1900000000 900000000\ne 1 2\n",
    "nodes.dl": b"dl n=1900000000 format=edgelist1\ndata:\n1 2\n",
    "dense.mtx": b"%%MatrixMarket matrix array real general\n900000 900000\n1\n",
    "nodes.net": b"*Vertices 5000000000\n*Edges\n1 2\n",
    "out.konect": b"% sym unweighted\n% 1 1900000000 1900000000\n1 2\n",
    "rows.npy": npy_claiming((10**9, 2)),
    "nodes.npz": written(scipy.sparse.save_npz, scipy.sparse.coo_array(([1], ([0], [1])), (10**9, 10**9))),
    "bomb.gz": gzip.compress(b"1 2\n" * 2**22) * 100,
    "wide.csv": b"1," * 200_000 + b"1\n",
    "line.csv": b"1,2\n3," + b"4" * (limits.LONGEST_LINE + 1),
}

UNDER_A_CAP = """
import json, os, resource, sys
import gpulink as gl
resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9, 2 * 10**9))
said = {}
for name in os.listdir(sys.argv[1]):
    try:
        said[name] = repr(gl.read(os.path.join(sys.argv[1], name), device="cpu"))
    except gl.GpulinkError as error:
        said[name] = str(error)
print(json.dumps(said))
"""


def test_files_past_a_limit_are_refused_within_two_gigabytes(tmp_path):
    for name, data in PAST_LIMITS.items():
        (tmp_path / name).write_bytes(data)
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    run = subprocess.run(
        [sys.executable, "-c", UNDER_A_CAP, tmp_path],
        capture_output=True,
        check=True,
        timeout=60,
        env=one_thread,
    )
    said = json.loads(run.stdout)
    assert said.keys() == PAST_LIMITS.keys()
    assert [text for text in said.values() if "the limit" not in text and "does not hold" not in text] == []


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_nothing_is_unpickled(tmp_path):
    objects = np.array([[MakesFolder(tmp_path / "ran"), 1]], dtype=object)
    for data in (pickle.dumps(objects), written(np.save, objects), written(np.savez, edges=objects)):
        with pytest.raises(gl.InputError, match="pickle"):
            gl.read(io.BytesIO(data))
    assert not (tmp_path / "ran").exists()


def test_xml_reads_nothing_that_it_points_to(tmp_path):
    (other := tmp_path / "other.dtd").write_text('<!ATTLIST node id CDATA "from the other file">')
    graph = '<graphml><graph><node {}/><edge source="a" target="b"/></graph></graphml>'
    for doctype, node, message in (
        (f'[<!ENTITY x SYSTEM "{other.as_uri()}">]', 'id="a"', "entity"),
        ('[<!ENTITY x "xx"><!ENTITY y "&x;&x;">]', 'id="&y;"', "entity"),
        (f'SYSTEM "{other.as_uri()}"', "", "a node has no id"),
    ):
        with pytest.raises(gl.InputError, match=message):
            gl.read(io.StringIO(f"<!DOCTYPE graphml {doctype}>{graph.format(node)}"))


def test_a_wrong_path_gets_a_hint(tmp_path):
    (tmp_path / "edges.csv").write_text("1,2\n")
    for path, message in (
        (tmp_path / "edge.csv", r"did you mean .*edges\.csv"),
        ("les-miserable", "did you mean les-miserables"),
        (tmp_path, "is a folder"),
        ("a\0b", "no such file"),
    ):
        with pytest.raises(gl.InputError, match=message):
            gl.read(path)


def samples():
    graph = nx.florentine_families_graph()
    frame = nx.to_pandas_edgelist(graph).assign(score=0.5)
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as zipped:
        zipped.writestr("g.csv", "1,2\n2,3\n")
    writers = {
        "gml": nx.write_gml,
        "graphml": nx.write_graphml,
        "gexf": nx.write_gexf,
        "pajek": nx.write_pajek,
    }
    return {
        name: written(lambda file, write=write: write(graph, file)) for name, write in writers.items()
    } | {
        "csv": frame.to_csv(quoting=2).encode(),
        "konect": b"% bip unweighted\n% 4 3 2\n1 1 \n1 2\n2\t1\n# c\n3 2\n",
        "numbers": b"# FromNodeId\tToNodeId\n1\t2\n2\t3\n10\t3\n3\t4\n",
        "matrix": nx.to_pandas_adjacency(nx.subgraph(graph, list(graph)[:5]), dtype=int).to_csv().encode(),
        "two-mode": b'*Vertices 4 2\n1 "a"\n2 "b"\n*Matrix\n1 0\n1 1\n*Edgeslist\n1 3 4\n',
        "metis": b"% c\n4 3 011 2\n1 1 2 5 3 1\n1 1 1 5 3 2\n1 1 1 1 2 2\n1 1\n",
        "dimacs": b"c x\np sp 3 2\na 1 2 4\na 2 3 1\n",
        "lgl": b"# a\nb 1\nc 2.5\n# b\nc\n",
        "dl": b"dl nr=2, nc=3\nrow labels:\na,b\ncol labels embedded\ndata:\nx y z\n1 0 2\n0 1 1\n",
        "dl-list": b"dl n=3 format=edgelist1\nlabels embedded:\ndata:\na b 2\nb c\n",
        "dot": b'digraph g {\n a -> {b c} [weight=2];\n "d e" -> a\n}\n',
        "mitab": b"#ID(s) interactor A\tID(s) interactor B\nx:a\tx:b\nx:a\t-\nx:c\tx:b\n",
        "apoc": b'"_id","_labels","name","_start","_end"\n"0",":P","a",,\n"1",":P","b",,\n,,,"0","1"\n',
        "sif": b"a pp b c\nb pd c\nd\n",
        "adjlist": b"a b c\nb c\nd\n",
        "mtx": written(scipy.io.mmwrite, nx.to_scipy_sparse_array(nx.path_graph(5), dtype=float)),
        "json": json.dumps(nx.node_link_data(nx.path_graph(3), edges="links")).encode(),
        "records": frame[:3].to_json(orient="records").encode(),
        "npy": written(np.save, np.array([[1, 2], [2, 3], [3, 4]])),
        "mat": written(scipy.io.savemat, {"A": nx.to_scipy_sparse_array(nx.path_graph(5), dtype=float)}),
        "parquet": written(pd.DataFrame(frame[:3]).to_parquet),
        "gzip": gzip.compress(b"1 2\n2 3\n", mtime=0),
        "zip": archive.getvalue(),
    }


SAMPLES = samples()
PIECES = [bytes([byte]) for byte in b"\"',;\t \r\n#%*[]{}<>&-.0\0\xff"] + [
    *(
        b"9" * 12,
        b"9" * 30,
        b"9" * 5000,
        b"1e+99",
        b"nan",
        b"\xc2\xa0",
        b"\xd9\xa3",
        b"\xef\xbb\xbf",
        b"[" * 2000,
    ),
]


def damaged(data, rng):
    for _ in range(rng.choice([1, 1, 2, 5])):
        at = rng.randrange(len(data) + 1)
        stop = at + rng.choice([0, 1, 1, 3, 20])
        other = rng.randrange(len(data) + 1)
        piece = rng.choice(
            [b"", rng.choice(PIECES), rng.choice(PIECES), rng.randbytes(1), data[other : other + 20]]
        )
        data = data[:at] + piece + (data[stop:] if rng.random() < 0.9 else b"")
    return data


@pytest.mark.parametrize("kind", SAMPLES)
def test_a_damaged_file_gives_a_sound_graph_or_a_clear_error(kind):
    rng, refused = random.Random(kind), 0
    options = {"format": kind} if kind in ("sif", "adjlist") else {}
    whole = gl.read(io.BytesIO(SAMPLES[kind]), **options)
    for _ in range(FUZZ_ROUNDS):
        data = damaged(SAMPLES[kind], rng)
        try:
            graph = gl.read(
                io.BytesIO(data), **options, bipartite=rng.choice([None, None, True, False, "detect"])
            )
            graph.adjacency.check_format(full_check=True)
            assert (graph.adjacency != graph.adjacency.T).nnz == graph.adjacency.diagonal().sum() == 0, data
            pair_ids(whole, io.BytesIO(data), unknown="skip")
        except gl.GpulinkError as error:
            assert printable(error) == str(error) and len(str(error)) < 4000, data
            refused += 1
    assert refused
