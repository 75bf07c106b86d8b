"""Fitting the stacked model for later use."""

from __future__ import annotations

from typing import Any

from gpulink.graph import as_graph
from gpulink.models.auto_index import check_options, validated_model_of
from gpulink.models.stacked.model import Model
from gpulink.resources.guard import within_limits


@within_limits()
def fit(
    graph: Any, *, classifier: str | None = None, seed: int = 0, node_features: Any = None, device: Any = None
) -> Model:
    """Return the model that `index="auto"` uses on this graph, to inspect, save or use on a later graph.

    `classifier` is "gradient-boosting" (the default) or "random-forest".

    >>> fit("les-miserables").accuracy.columns.tolist()
    ['auc', 'precision', 'average_precision']
    """
    options = check_options(classifier, seed)
    return validated_model_of(as_graph(graph, device=device, node_features=node_features).batch, *options)
