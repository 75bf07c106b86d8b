"""The columns of node features that a model was fitted with, and a later graph as that model sees it.

Most inputs mix all the columns, so a column more or less would change every score.
"""

from __future__ import annotations

import numpy as np

from gpulink.caching import cached
from gpulink.errors import InputError, notice
from gpulink.features.vectors import features_of
from gpulink.graph.batch import GraphBatch
from gpulink.graph.features import NodeFeatures
from gpulink.text import counted, printable


def columns_of(features: NodeFeatures) -> dict[str, list[str]]:
    """Return the names of each kind of column, as a model's summary has them."""
    return {"numbers": list(features.number_names), "labels": list(features.labels)}


def with_only(graph: GraphBatch, columns: dict[str, list[str]]) -> GraphBatch:
    """Return the graph with these columns alone, in this order. Raise if it lacks one."""
    if columns_of(features_of(graph)) == columns:
        return graph
    return _with_only(graph, tuple(columns["numbers"]), tuple(columns["labels"]))


@cached
def _with_only(graph: GraphBatch, numbers: tuple[str, ...], labels: tuple[str, ...]) -> GraphBatch:
    from scipy.sparse import csr_array

    features = features_of(graph)
    place_of = {name: place for place, name in enumerate(features.number_names)}
    # A column that has only gaps is read as numbers, but may as well be labels.
    empty = [
        name for name in labels if name in place_of and np.isnan(features.numbers[:, place_of[name]]).all()
    ]
    of_labels = {name: csr_array((len(features), 1)) for name in empty} | features.labels
    for kind, needed, present in (("numbers", numbers, place_of), ("labels", labels, of_labels)):
        for name in needed:
            if name not in present:
                has = "it of the other kind" if name in features.names else features.describe()
                raise InputError(
                    f"the model needs a column {printable(name)} of {kind} among the node features, and "
                    f"this graph has {has}"
                )
    needed_names = {*numbers, *labels}
    if unused := [name for name in features.names if name not in needed_names]:
        notice(
            f"the model ignores {counted(len(unused), 'column')} of the node features that it was not fitted "
            f"with, such as {printable(unused[0])}"
        )
    values = features.numbers.take([place_of[name] for name in numbers], axis=1)
    kept = NodeFeatures(numbers, values, {name: of_labels[name] for name in labels})
    return graph.derive(graph.row_start, graph.neighbors, members=[graph.members[0]._replace(features=kept)])
