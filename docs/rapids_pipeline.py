"""From cuDF through cuGraph and gpulink to cuML: the table of links never leaves the GPU.

python docs/rapids_pipeline.py [edges.csv]

The file needs columns named source and target. Without one, a built-in example is used.
"""

import sys

import cudf
import cugraph
from cuml.ensemble import RandomForestClassifier
from cuml.metrics import roc_auc_score

import gpulink as gl

INDEXES = ["CN", "RA", "Jaccard", "L3", "CH2-L3", "PA"]
INPUTS = [*INDEXES, "source_pagerank", "target_pagerank"]


def as_cugraph(edges):
    graph = cugraph.Graph()
    graph.from_cudf_edgelist(edges, source="source", destination="target", store_transposed=True)
    return graph


def inputs(graph, pairs):
    """Return gpulink's indexes of each pair and cuGraph's PageRank of its ends, in the order of `pairs`."""
    table = gl.score(graph, pairs, INDEXES).reset_index()
    pagerank = cugraph.pagerank(as_cugraph(graph.links()))
    for end in ("source", "target"):
        of_end = pagerank.rename(columns={"vertex": end, "pagerank": f"{end}_pagerank"})
        table = table.merge(of_end, on=end, how="left")
    # A cuDF merge returns its rows in any order, and a node without links has no PageRank.
    return table.sort_values("index")[INPUTS].fillna(0).astype("float32").to_cupy()


def main(path=None):
    edges = cudf.read_csv(path) if path else cudf.from_pandas(gl.read("les-miserables").links())
    network = gl.Graph(as_cugraph(edges))

    # The inputs are computed on the graph without the links that the forest learns from.
    rest, pairs, labels = gl.labelled_pairs(network, hidden=0.2)
    examples, half = inputs(rest, pairs), len(labels) // 2
    forest = RandomForestClassifier(random_state=0, output_type="cupy").fit(examples[:half], labels[:half])
    auc = float(roc_auc_score(labels[half:], forest.predict_proba(examples[half:])[:, 1]))

    candidates = gl.predict(network, "RA", top=200)
    candidates["chance"] = forest.predict_proba(inputs(network, candidates[["source", "target"]]))[:, 1]
    best = candidates.sort_values("chance", ascending=False).head(10)
    print(f"AUC on held-out pairs: {auc:.3f}\n{best}")
    return auc, best


if __name__ == "__main__":
    main(*sys.argv[1:])
