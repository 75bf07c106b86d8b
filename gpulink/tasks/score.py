"""Scores of given pairs."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpulink.device import Array, Device
from gpulink.graph import as_graph, pairs_frame
from gpulink.graph.isolated import with_isolated
from gpulink.graph.pairs import ids_of_pairs, name_columns
from gpulink.indexes.on_cluster import score_on_cluster
from gpulink.indexes.scorer import Ranking, Scorer, scorer_for
from gpulink.resources.guard import within_limits


@within_limits()
def score(
    graph: Any,
    pairs: Any,
    indexes: Any = None,
    *,
    unknown: str = "error",
    directed: bool | None = None,
    weight: str | int | bool | None = None,
    time: str | int | bool | None = None,
    node_features: Any = None,
    device: Any = None,
    client: Any = None,
) -> Any:
    """Score pairs of nodes, linked or not. Return a frame of source, target and a column per index.

    Rows keep the order of `pairs`, and on a directed graph a pair is the arc from its first node to its
    second. `indexes` defaults to the 21 of Ran et al. and PA, and those that use the graph's weights,
    direction or times. A sub-ranking such as "CN>L3" gives each pair's rank among these pairs, higher for
    likelier. `unknown="skip"` leaves out the pairs that name a node which the graph lacks, and "isolated"
    adds such nodes, without links. `directed`, `weight`, `time` and `node_features` are as for `Graph`. With
    a Dask `client`, its workers do the scoring.

    >>> score([(0, 1), (1, 2)], [(0, 2)], ["CN", "RA"])
       source  target  CN   RA
    0       0       2   1  0.5
    """
    scorer = scorer_for(indexes)
    g = as_graph(graph, device, directed=directed, weight=weight, time=time, node_features=node_features)
    scorer = scorer.for_graphs([g.batch])
    ends = name_columns(g, pairs)
    g = with_isolated(g, [ends]) if unknown == "isolated" else g
    a, b = ids_of_pairs(g, ends, unknown)
    if client is None:
        columns = scorer.score(g.batch, a, b)
    else:
        columns = score_on_cluster(client, scorer, g.batch, a, b)
    scores = {ranking.name: _scores(g.backend, scorer, ranking, columns) for ranking in scorer.rankings}
    return pairs_frame(g, a, b, scores, like=pairs)


def _scores(device: Device, scorer: Scorer, ranking: Ranking, columns: list[Array]) -> Array:
    """Return an index's own scores, or for a sub-ranking each pair's rank among the pairs."""
    first = columns[ranking.keys[0]]
    if len(ranking.keys) == 1 or first.size == 0:
        return first
    from gpulink.experiments.ranking_keys import ranking_key

    start = np.array([0, first.size])
    key = ranking_key(device, scorer, ranking, columns, start).scores(columns, start)
    return device.xp.searchsorted(device.xp.unique(key), key)
