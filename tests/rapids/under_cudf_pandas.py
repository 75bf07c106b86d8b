"""The main jobs, as a user of `cudf.pandas` writes them. The RAPIDS check runs this with and without it.

Without a GPU, cudf.pandas computes with pandas, but still hands out its own frames and arrays.
"""

import json
import pickle
import sys
import tempfile
import warnings

import numpy as np
import pandas as pd

import gpulink as gl
from tests.rapids.where_cases import check_where_cases
from tests.support.event_logs import event_log


def jobs(folder):
    """Yield each job's name and its table."""
    log, text = event_log(0), gl.read("les-miserables").links()
    numbers = log[["source", "target"]]
    dated = log.assign(time=pd.to_datetime(log["time"], unit="D"))
    nodes = pd.DataFrame({"id": range(0, 400, 10), "age": range(40), "team": list("abcd") * 10})
    graph = gl.Graph(dated, time="time", weight="weight", directed=True, node_features=nodes)
    yield "links", graph.links()
    yield "nodes", graph.nodes.to_frame()
    yield "example", gl.predict("les-miserables", "RA", explain=True)
    yield "text", gl.predict(text.astype("category"), "L3", per_node=2, nodes=text["source"][:9])
    yield "integers", gl.predict(numbers.astype("Int64"), "RA", exclude=numbers[:5])
    yield "array", gl.score(numbers.to_numpy(), numbers.to_numpy(), "CN")
    yield "series", gl.score((log["source"], log["target"]), dict(numbers), "CN")
    yield "sparse ids", gl.score(numbers * 10**9, pd.concat([numbers] * 3) * 10**9, "CN")
    yield "counted", gl.Graph(log.groupby(["source", "target"]).size(), weight=True).links()
    yield "crosstab", gl.Graph(pd.crosstab(text["source"], text["target"])).links()
    yield "columns", gl.score(graph, numbers, ["WRA", "TRA", "Bifan", "FeatureCosine"])
    yield "labels", gl.predict(graph, "RA", labels=nodes.set_index("id")["team"], later=numbers + 10)
    own = gl.Index(lambda _, pairs: pd.DataFrame(pairs).sum(axis=1).to_numpy(), name="own")
    yield "own index", gl.score(numbers, numbers, own)
    yield "metric", pd.DataFrame([gl.metrics.auc(log["time"], log["weight"] > 4)])
    yield "auto", gl.predict(text, top=5)
    yield "pickled", gl.predict(pickle.loads(pickle.dumps(gl.Graph(text))), "RA", validate=True)
    yield "evaluate", gl.evaluate(graph, ["RA", "TRA"], metrics=["auc", "ndcg"]).table
    yield "later", gl.evaluate(numbers[:300], "RA", later=numbers).table
    yield "capability", gl.capability(text, ["RA", "PA"], repeats=2).table
    yield "robustness", gl.robustness(text, ["RA", "PA"], repeats=2).table
    networks = pd.concat([numbers[:250].assign(network="a"), numbers[250:].assign(network="b")])
    yield "study", gl.study(networks, indexes=["RA", "PA"], repeats=2, out=f"{folder}/study").table
    rest, pairs, labels = gl.labelled_pairs(text)
    features = gl.PairFeatures(rest, ["RA"]).set_output(transform="pandas").fit_transform(pairs)
    yield "transformer", features.assign(label=labels)
    text.to_csv(f"{folder}/links.csv", index=False)
    yield "file", gl.predict(gl.read(f"{folder}/links.csv", where="source != Valjean"), "RA")
    gl.report(text, f"{folder}/report.html", index="RA")


def main(path):
    warnings.simplefilter("ignore")
    check_where_cases(lambda frame: frame)
    tables = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, table in jobs(folder):
            assert isinstance(table, pd.DataFrame), f"{name} is no frame of the user's pandas"
            tables[name] = np.asarray(table.round(9).astype("str")).tolist()
    with open(path, "w") as file:
        json.dump(tables, file)


if __name__ == "__main__":
    main(sys.argv[1])
