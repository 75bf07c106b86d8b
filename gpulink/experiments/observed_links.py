"""Measures how well indexes rank the links that a graph has, with none hidden. CHA chooses its model so."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gpulink.evaluation.metrics import parse_metrics
from gpulink.evaluation.negatives import Negatives
from gpulink.evaluation.pairs import Pairs
from gpulink.evaluation.random import streams
from gpulink.evaluation.split import Split
from gpulink.evaluation.unlinked import count_unlinked
from gpulink.experiments.measure import measure
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.adaptive import MEASURES
from gpulink.indexes.scorer import Scorer


def average_precision(batch: GraphBatch, indexes: Sequence[str]) -> np.ndarray:
    """Return a row per index and a column per member. It is 0 where all pairs are linked, or none."""
    # Direction would change which pairs are ranked, and the indexes do not use it.
    graph = GraphBatch.from_links(batch.device, batch.members, *batch.links())
    precision = np.zeros((len(indexes), graph.n_members))
    ranked = np.flatnonzero((np.diff(graph.link_start) > 0) & (count_unlinked(graph) > 0))
    if ranked.size == 0:
        return precision
    if ranked.size < graph.n_members:
        graph = GraphBatch.concatenate([graph.member(member) for member in ranked.tolist()])
    links, unused = Pairs(graph.device, *graph.links(), graph.link_start), streams(0, repeats=ranked.size)
    none = np.zeros_like(ranked)
    negatives = Negatives(graph, np.arange(ranked.size), unused, "all", links.counts, none, 0)
    split = Split(graph, links, graph, links.part(0, none), negatives, unused)
    measured = measure(split, Scorer(list(indexes)), parse_metrics("average_precision"), bounds=False)
    precision[:, ranked] = measured["average_precision"]
    return precision


MEASURES["average_precision"] = average_precision
