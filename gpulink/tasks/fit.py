"""Fitting the stacked model for later use."""

from __future__ import annotations

from typing import Any

from gpulink.graph import as_graph
from gpulink.models.auto_index import check_options, validated_model_of
from gpulink.models.stacked.model import Model
from gpulink.models.stacked.tiers.extra import extra_indexes
from gpulink.resources.guard import within_limits


@within_limits()
def fit(
    graph: Any,
    *,
    classifier: str | None = None,
    seed: int = 0,
    extra: Any = None,
    directed: bool | None = None,
    weight: str | int | bool | None = None,
    time: str | int | bool | None = None,
    node_features: Any = None,
    device: Any = None,
) -> Model:
    """Return the model that `index="auto"` uses on this graph, to inspect, save or use on a later graph.

    `classifier` is "gradient-boosting" (the default) or "random-forest". `extra` lists further indexes for
    the model to learn from: names, or your own as `gl.Index` or functions. A saved model holds no code, so
    give your own again to `gl.Model.load(path, extra=[...])`. `directed`, `weight`, `time` and
    `node_features` are as for `Graph`.

    >>> fit("les-miserables").accuracy.columns.tolist()
    ['auc', 'precision', 'average_precision']
    """
    options, indexes = check_options(classifier, seed), extra_indexes(extra)
    batch = as_graph(
        graph, device, directed=directed, weight=weight, time=time, node_features=node_features
    ).batch
    return validated_model_of(batch, *options, indexes, for_later=True)
