"""Objects that users may pickle, and what each must give when it is opened.

pickles.zip was written by running this file with gpulink 0.1.0 on the path, from this folder. For each object
it holds the pickle, and the answers of that version as JSON.
"""

import json
import pickle
import zipfile
from functools import cache

import networkx as nx
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import gpulink as gl

LINKS = [(0, 1), (0, 2), (1, 2), (1, 3), (2, 4), (3, 4), (4, 5)]
PAIRS = [(0, 3), (0, 4), (2, 3), (1, 5)]


def degree_sum(graph, pairs):
    return graph.adjacency.sum(axis=1)[pairs].sum(axis=1)


def named(name, links=LINKS):
    return [(name(a), name(b)) for a, b in links]


@cache
def model():
    return gl.Model.load(__file__.replace("make_pickles.py", "model.json"))


def features(graph=LINKS, indexes=("RA", "L3")):
    return gl.PairFeatures(graph, list(indexes))


MAKERS = {
    "consecutive integers": lambda: gl.Graph([*LINKS, (1, 0), (3, 3)]),
    "spaced integers": lambda: features(named(lambda node: 7 + 10**12 * node)).fit(),
    "text": lambda: features(gl.Graph(named("né{}".format))).fit(),
    "tuples": lambda: features(gl.Graph(nx.grid_2d_graph(2, 3))).fit(),
    "shared names on two sides": lambda: features(gl.Graph(LINKS, bipartite=True)).fit(),
    "detected sides": lambda: gl.Graph(named(str, [(0, 1), (1, 2), (2, 3), (3, 4)]), bipartite="detect"),
    "own index": lambda: features(indexes=["CN>L3", gl.Index(degree_sum, "Sum", feature="degree")]).fit(),
    "model as an index": lambda: features(indexes=[model(), "RA"]).fit(),
    "unfitted": lambda: features(gl.Graph(LINKS)),
    "pipeline": lambda: make_pipeline(features(), LogisticRegression()).fit(PAIRS, [1, 0, 1, 0]),
    "index": lambda: gl.Index(degree_sum, "Sum"),
    "model": model,
    "fallback model": lambda: gl.fit(LINKS),
    "labelled pairs": lambda: gl.labelled_pairs("karate"),
    "evaluation": lambda: gl.evaluate("karate", ["RA", gl.Index(degree_sum)], repeats=1),
    "robustness": lambda: gl.robustness("karate", "RA", levels=[0.1], repeats=1),
    "capability": lambda: gl.capability("karate", repeats=1),
    "study": lambda: gl.study(["karate"], None, ["RA"], 1),
}


def unlinked_pairs(graph):
    a, b = np.nonzero(np.triu(graph.adjacency.toarray() == 0, 1))
    first = graph.sides[0] if graph.sides else None
    nodes = list(graph.nodes)
    return [(nodes[i], nodes[j]) for i, j in zip(a, b, strict=True) if first is None or i < first <= j]


def answers(value):
    """Use the object as its owner would. Return what it gave, as a text and a list of numbers."""
    kind = type(value).__name__
    if kind == "Graph":
        scores = gl.score(value, unlinked_pairs(value), ["RA", "L3"])
        text = [list(value.nodes), value.sides, value.links().values.tolist(), value.cleaning.self_loops]
        return str(text), scores[["RA", "L3"]].to_numpy().ravel().tolist()
    if kind == "PairFeatures":
        fitted = value if hasattr(value, "graph_") else value.fit()
        text = [answers(fitted.graph_)[0], fitted.get_feature_names_out().tolist()]
        return str(text), fitted.transform(unlinked_pairs(fitted.graph_)).ravel().tolist()
    if kind == "Pipeline":
        return "", value.predict_proba(PAIRS).ravel().tolist()
    if kind in ("Index", "Model"):
        scores = gl.score(LINKS, PAIRS, [value])
        return scores.columns[-1], scores.iloc[:, -1].tolist()
    if kind == "LabelledPairs":
        return answers(value.graph)[0] + value.pairs.to_csv(), value.labels.tolist()
    assert repr(value)
    table = value.measured if kind == "Capability" else value.runs
    text = value.advice if kind == "Capability" else value.table.to_csv()
    return text, table.select_dtypes("number").fillna(-1).to_numpy(float).ravel().tolist()


def write(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, make in MAKERS.items():
            value = make()
            archive.writestr(f"{name}.pickle", pickle.dumps(value))
            archive.writestr(f"{name}.json", json.dumps(answers(value)))


if __name__ == "__main__":
    from tests.released import make_pickles  # The pickles must name `degree_sum` by its path in the tests.

    make_pickles.write("pickles.zip")
