"""From cuDF through cuGraph and gpulink to cuML: a forecast of new links, with the links kept on the GPU.

python docs/rapids_pipeline.py [edges.csv [nodes.csv]]

edges.csv needs the columns source and target, and may have a date. nodes.csv has a column of node names, and
any features. Without files, a generated log of messages is used.
"""

import sys

import cudf
import cugraph
import numpy as np
import pandas as pd
from cuml.ensemble import RandomForestClassifier
from cuml.metrics import roc_auc_score

import gpulink as gl


def example(n_people=120, n_teams=8, n_messages=900):
    """Return a year's messages, most of them within a team, and a table of the people."""
    random = np.random.default_rng(0)
    source, target = random.integers(n_people, size=(2, n_messages))
    teammate = target - target % n_teams + source % n_teams
    target = np.where(random.random(n_messages) < 0.85, teammate, target)
    date = np.datetime64("2024-01-01", "s") + random.integers(365 * 86400, size=n_messages)
    messages = pd.DataFrame({"source": source, "target": target, "date": date})
    people = pd.DataFrame({"id": range(n_people), "team": [f"team {n % n_teams}" for n in range(n_people)]})
    return cudf.from_pandas(messages), cudf.from_pandas(people)


def inputs(graph, pairs, indexes):
    """Return gpulink's indexes of each pair and cuGraph's PageRank of its ends, in the order of `pairs`."""
    table = gl.score(graph, pairs, indexes).reset_index()
    network = cugraph.Graph()
    network.from_cudf_edgelist(graph.links(), source="source", destination="target", store_transposed=True)
    pagerank = cugraph.pagerank(network)
    for end in ("source", "target"):
        of_end = pagerank.rename(columns={"vertex": end, "pagerank": f"{end}_pagerank"})
        table = table.merge(of_end, on=end, how="left")
    # A cuDF merge returns its rows in any order, and a node without links has no PageRank.
    table = table.sort_values("index")[[*indexes, "source_pagerank", "target_pagerank"]]
    return table.fillna(0).astype("float32").to_cupy()


def main(edges_path=None, nodes_path=None):
    edges, nodes = (cudf.read_csv(edges_path), None) if edges_path else example()
    if nodes_path:
        nodes = cudf.read_csv(nodes_path)
    network = gl.Graph(edges, time="date" if "date" in edges.columns else None, node_features=nodes)
    indexes = ["CN", "RA", "Jaccard", "L3", "CH2-L3", "PA"]
    if network.timed:
        indexes += ["TRA", "TPA"]  # In these, recent events count for more.
    if nodes is not None:
        indexes.append("FeatureCosine")

    # The forest learns from the latest links, or from random ones if there are no dates. Their inputs are
    # computed on the graph without them.
    rest, pairs, labels = gl.labelled_pairs(network, hidden=0.2)
    examples, half = inputs(rest, pairs, indexes), len(labels) // 2
    forest = RandomForestClassifier(random_state=0, output_type="cupy").fit(examples[:half], labels[:half])
    auc = float(roc_auc_score(labels[half:], forest.predict_proba(examples[half:])[:, 1]))

    candidates = gl.predict(network, "RA", top=200)
    chances = forest.predict_proba(inputs(network, candidates[["source", "target"]], indexes))
    candidates["chance"] = chances[:, 1]
    best = candidates.sort_values("chance", ascending=False).head(10)
    print(f"AUC on held-out pairs: {auc:.3f}\n{best}")
    return auc, best


if __name__ == "__main__":
    main(*sys.argv[1:])
