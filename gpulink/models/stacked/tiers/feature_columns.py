"""Inputs from single columns of the node features, so that the model can weigh them and name them."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from gpulink.caching import cached
from gpulink.counts.nodes import neighbor_sums
from gpulink.device import Array, Device
from gpulink.evaluation.random import random_uniform
from gpulink.features.vectors import features_of
from gpulink.features.words import shared_words
from gpulink.graph.batch import GraphBatch
from gpulink.graph.features import NodeFeatures, standardised
from gpulink.models.stacked.measures import Measures
from gpulink.models.stacked.tier import Input, PairView, Tier
from gpulink.models.stacked.tiers.node_features import lacking

MOST_COLUMNS = 8  # Of a wider table, only those that say most about the links get inputs of their own.
N_WALKS = 4000  # That is judged on so many walks,
STANDS_OUT = 1.5  # and among very many columns, one must say this many times as much as the median.
MANY_COLUMNS = 32
RANK_STEPS = 2**12  # Ranks are whole numbers up to this, so that their sums are exact.
NEAR = 0.02  # Ranks that differ by this share of the nodes are half as near as equal ones.

# What is measured for each kind of column, and whether from each end.
OF_NUMBERS = {"value": True, "near values": False, "value near the other's neighbours'": True}
OF_LABELS = {"same labels": False, "labels of the other's neighbours": True}
_NAME = re.compile(rf"(.*) \(({'|'.join([*OF_NUMBERS, *OF_LABELS])})\)", re.DOTALL)


def column_of(input_name: str) -> str:
    """Return the user's name of the column that one of this tier's inputs comes from."""
    return input_name.rpartition(" (")[0]


@cached
def _ranks(features: NodeFeatures, column: str, device: Device) -> Array:
    """Return each value's rank from 1 to RANK_STEPS, which no unit or outlier affects. A gap is 0."""
    values = features.numbers[:, features.number_names.index(column)]
    ordered = np.sort(values[~np.isnan(values)])
    twice = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, side="right")
    ranks = 1 + twice * (RANK_STEPS - 1) // max(2 * ordered.size, 1)
    return device.asarray(np.where(np.isnan(values), 0, ranks), np.float32)


@cached
def _ranks_around(graph: GraphBatch, column: str) -> Array:
    ranks = _ranks(features_of(graph), column, graph.device).astype(np.float64)
    counts = neighbor_sums(graph, (ranks > 0).astype(np.float64))
    return (neighbor_sums(graph, ranks) / counts.clip(1, None)).astype(np.float32)


def _nearness(one: Array, other: Array) -> Array:
    return ((one > 0) & (other > 0)) / (1 + abs(one - other) * np.float32(1 / (NEAR * RANK_STEPS)))


def _measure_column(measures: Measures, column: str, has_labels: bool) -> None:
    graph, (a, b), xp = measures.graph, measures.ends, measures.xp
    features = features_of(graph)
    if has_labels:
        there, back = shared_words(graph, column, a, b), shared_words(graph, column, b, a)
        values = [there.cosine, xp.stack([there.mean, back.mean])]
    else:
        ends = xp.stack([a, b])
        own, around = (
            _ranks(features, column, graph.device).take(ends),
            _ranks_around(graph, column).take(ends),
        )
        values = [own, _nearness(own[0], own[1]), _nearness(own, around[::-1])]
    for (what, per_end), value in zip((OF_LABELS if has_labels else OF_NUMBERS).items(), values, strict=True):
        (measures.of_end if per_end else measures.of_pair)[f"{column} ({what})"] = value


def _input_named(name: str) -> Input | None:
    if (match := _NAME.fullmatch(name)) is None:
        return None
    column, what = match.groups()
    per_end = (OF_NUMBERS | OF_LABELS)[what]

    def value(view: PairView) -> Array:
        view.measure_once(_measure_column, column, what in OF_LABELS)
        return view.own(name) if per_end else view[name]

    return Input(name, value, per_end)


def _further_inputs(graph: GraphBatch) -> list[Input]:
    features = features_of(graph)
    if len(features.names) == 1 and features.labels:  # Its inputs would repeat those of all columns together.
        return []
    columns = features.names if len(features.names) <= MOST_COLUMNS else _most_telling(graph)
    names = [
        f"{one} ({what})" for one in columns for what in (OF_LABELS if one in features.labels else OF_NUMBERS)
    ]
    return [one for name in names if (one := _input_named(name))]


@cached
def _most_telling(graph: GraphBatch) -> list[str]:
    """Return the columns whose values at the ends of short walks differ most from those of random nodes."""
    from gpulink.features.encoding import words_of

    device, xp, features = graph.device, graph.device.xp, features_of(graph)
    drawn = random_uniform(np.uint64(0), xp.arange(4 * N_WALKS)).reshape(4, -1)
    walk = [graph.neighbors.take((drawn[0] * graph.neighbors.size).astype(np.int64))]
    for step in drawn[1:3]:
        entries = graph.row_start.take(walk[-1]) + (step * graph.degree.take(walk[-1])).astype(np.int64)
        walk.append(graph.neighbors.take(entries))
    first, second, third, anyone = map(device.to_host, [*walk, (drawn[3] * graph.n_nodes).astype(np.int32)])
    stranger = np.roll(first, 1)
    third = np.where(third == first, stranger, third)

    def contrast(one: Any, other: Any) -> Any:
        return abs(one.mean(axis=0) - other.mean(axis=0)) / np.sqrt(
            one.var(axis=0) + other.var(axis=0) + 1e-9
        )

    def telling(of_first: Any, of_anyone: Any, near: Any, further: Any, strange: Any) -> Any:
        return np.max(
            [contrast(of_first, of_anyone), contrast(near, strange), contrast(further, strange)], axis=0
        )

    scores, others = [], (second, third, stranger)
    for words in (words_of(features, column) for column in features.labels):
        alike = (words[first].multiply(words[nodes]).sum(axis=1) for nodes in others)
        popular = words @ words[np.roll(first, N_WALKS // 2)].sum(axis=0)
        scores.append(float(telling(popular[first], popular[anyone], *alike)))
    sample = standardised(features.numbers[np.concatenate([first, anyone, *others])])
    own, of_anyone, *of_others = np.split(sample, 5)
    scores += telling(own, of_anyone, *(own * other for other in of_others)).tolist()
    least = STANDS_OUT * np.median(scores) if len(scores) > MANY_COLUMNS else 0
    best = np.sort(np.argsort(-np.array(scores), kind="stable")[:MOST_COLUMNS])
    return [features.names[at] for at in best if scores[at] >= least]


TIER = Tier(
    "feature columns",
    (),
    lacking=lacking,
    further_inputs=_further_inputs,
    input_named=_input_named,
    for_newcomers=True,
)
