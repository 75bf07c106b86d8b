"""Inputs from all the node features together: how alike the ends are, and each to the other's neighbours."""

from __future__ import annotations

import re
from collections.abc import Callable

import numpy as np

from gpulink.caching import cached
from gpulink.counts.pairs import PairCounts
from gpulink.device import Array, Device
from gpulink.evaluation.random import random_bits
from gpulink.features.joined import joined_graph
from gpulink.features.nearest import N_NEAREST, alike_nodes
from gpulink.features.vectors import cosines, features_of, greatest_cosines, neighbors_vectors, vectors_after
from gpulink.features.words import lengths_around, shared_words
from gpulink.graph.batch import GraphBatch
from gpulink.graph.features import NodeFeatures
from gpulink.models.stacked.feature_candidates import PROPOSERS
from gpulink.models.stacked.measures import Measures
from gpulink.models.stacked.tier import Input, PairView, Tier, as_measured, of_each_end
from gpulink.models.stacked.tiers import four_links

HOPS, FAR_HOPS = (0, 1, 2), 4
# A node's best candidate is sought among so many of its likest nodes, and so many ends of two-step walks.
RIVALS_BY_FEATURES, RIVALS_BY_WALKS = 4, 4
N_RIVALS = RIVALS_BY_FEATURES + RIVALS_BY_WALKS
LEAST_BEST = 0.02  # A cosine is divided by at least this.
NEAR_ONE = 0.002  # Cosines this close to 1 are hardly told apart.


def _cosine_name(hops: int) -> str:
    return f"feature cosine, hops={hops}"


def lacking(graph: GraphBatch) -> str | None:
    return "node features (node_features=)" if graph.members[0].features is None else None


def _has_words(graph: GraphBatch) -> bool:
    from gpulink.features.encoding import has_words

    return has_words(features_of(graph))


@cached
def _rivals(graph: GraphBatch) -> tuple[Array, Array]:
    """Return a row for each node with some likely partners, and a mask of those that it is not linked to."""
    xp, nodes = graph.device.xp, graph.device.xp.arange(graph.n_nodes, dtype=np.int32)[:, None]
    ends = xp.repeat(nodes, RIVALS_BY_WALKS, axis=1)
    for step in range(2 if graph.n_links else 0):
        degree, drawn = graph.degree.take(ends), _draws(features_of(graph), step, graph.device)
        entry = graph.row_start.take(ends) + (drawn * degree >> 31)
        ends = xp.where(degree > 0, graph.neighbors.take(entry.clip(None, graph.neighbors.size - 1)), ends)
    rivals = xp.concatenate([alike_nodes(graph).nodes[:, :RIVALS_BY_FEATURES], ends], axis=1)
    rivals = xp.where(rivals < 0, nodes, rivals)
    linked = graph.has_link(xp.repeat(nodes, N_RIVALS), rivals.reshape(-1)).reshape(rivals.shape)
    return rivals, (rivals != nodes) & ~linked


@cached
def _draws(features: NodeFeatures, step: int, device: Device) -> Array:
    """Return random numbers below 2³¹ for one step of each node's walks. All the folds share them."""
    bits = random_bits(np.uint64(step), device.xp.arange(len(features) * RIVALS_BY_WALKS))
    return (bits >> np.uint64(33)).astype(np.int64).reshape(-1, RIVALS_BY_WALKS)


@cached
def _best_cosines(graph: GraphBatch, hops: int) -> Array:
    xp, vectors, (rivals, is_open) = graph.device.xp, vectors_after(graph, hops), _rivals(graph)
    places = xp.flatnonzero(is_open)
    table = xp.zeros((N_RIVALS, graph.n_nodes), dtype=np.float32)
    nodes, rank = xp.divmod(places.astype(np.int32), np.int32(N_RIVALS))
    table[rank, nodes] = cosines(graph, vectors, vectors, nodes, rivals.take(places))
    return table.max(axis=0)


@cached
def _of_nodes(graph: GraphBatch) -> dict[str, Array]:
    xp, alike, (rivals, is_open) = graph.device.xp, alike_nodes(graph), _rivals(graph)
    best, degrees = alike.cosines[:, RIVALS_BY_FEATURES], xp.zeros(graph.n_nodes, dtype=np.float32)
    for rank in range(RIVALS_BY_FEATURES):
        best = xp.maximum(best, alike.cosines[:, rank] * is_open[:, rank])
        degrees += graph.degree.take(rivals[:, rank]) * (alike.nodes[:, rank] >= 0)
    return {"best likeness": best, "degree of the likest nodes": degrees}


def _measure_cosines(measures: Measures, hops: int) -> None:
    graph, vectors = measures.graph, vectors_after(measures.graph, hops)
    measures.of_pair[_cosine_name(hops)] = cosines(graph, vectors, vectors, *measures.ends)
    if hops:
        measures.of_node[f"best {_cosine_name(hops)}"] = _best_cosines(graph, hops)


def _from_each_end(measures: Measures, measure: Callable[[Array, Array], Array]) -> Array:
    a, b = measures.ends
    return measures.xp.stack([measure(a, b), measure(b, a)]).astype(np.float32, copy=False)


def _measure(measures: Measures) -> None:
    graph, (a, b), xp = measures.graph, measures.ends, measures.xp
    measures.of_node.update(_of_nodes(graph))
    for hops in HOPS:
        _measure_cosines(measures, hops)
    own, around, alike = vectors_after(graph, 0), neighbors_vectors(graph), alike_nodes(graph).nodes

    def inverse_rank(node: Array, other: Array) -> Array:
        inverse = xp.zeros(node.size, dtype=np.float32)
        found = xp.flatnonzero(alike.take(node, axis=0) == other[:, None])
        inverse[found // N_NEAREST] = 1 / (1 + found % N_NEAREST)
        return inverse

    measures.of_end |= {
        "features like the other's neighbours'": _from_each_end(
            measures, lambda node, other: cosines(graph, own, around, node, other)
        ),
        "features like one neighbour of the other": _from_each_end(
            measures, lambda node, other: greatest_cosines(graph, own, node, other)
        ),
        "rank among the likest by features": _from_each_end(measures, inverse_rank),
    }
    measures.of_pair["RA with feature neighbours"] = PairCounts(joined_graph(graph), a, b)["ra"]
    measures.of_pair["likeness"] = measures.of_pair[_cosine_name(0)]


def _measure_words(measures: Measures) -> None:
    graph, (a, b), xp = measures.graph, measures.ends, measures.xp
    there, back = shared_words(graph, None, a, b), shared_words(graph, None, b, a)
    lengths = lengths_around(graph).take(a) * lengths_around(graph).take(b)
    measures.of_pair["shared labels"] = measures.of_pair["likeness"] = there.cosine
    measures.of_pair["shared labels, hops=1"] = there.around / xp.maximum(lengths, np.float32(1e-6))
    measures.of_end["labels shared with the other's neighbours"] = xp.stack([there.mean, back.mean])
    measures.of_end["labels shared with one neighbour of the other"] = xp.stack(
        [there.greatest, back.greatest]
    )


def _measure_walks(measures: Measures) -> None:
    _measure_cosines(measures, FAR_HOPS)
    measures.of_pair["L3 with feature neighbours"] = PairCounts(joined_graph(measures.graph), *measures.ends)[
        "l3"
    ]


def _against_best(name: str, shown: str) -> list[Input]:
    """Set a cosine against the end's best in two ways: their ratio, and the ratio of their gaps to 1."""

    def ratio(view: PairView) -> Array:
        return (view[name] / view.own(f"best {name}").clip(LEAST_BEST, None)).clip(None, 2)

    def nearness(view: PairView) -> Array:
        return ((1 + NEAR_ONE - view.own(f"best {name}")) / (1 + NEAR_ONE - view[name].clip(None, 1))).clip(
            0, 2
        )

    return [
        Input(f"{shown}, over the end's best", ratio, True),
        Input(f"{shown}, near the end's best", nearness, True),
    ]


INPUTS = [
    *as_measured(*map(_cosine_name, HOPS), "RA with feature neighbours"),
    *_against_best("likeness", "likeness of features"),
    *(one for hops in HOPS[1:] for one in _against_best(_cosine_name(hops), _cosine_name(hops))),
    *of_each_end(
        "features like the other's neighbours'",
        "features like one neighbour of the other",
        "rank among the likest by features",
        "degree of the likest nodes",
    ),
]
WORD_INPUTS = [
    *as_measured("shared labels", "shared labels, hops=1"),
    *of_each_end(
        "labels shared with the other's neighbours", "labels shared with one neighbour of the other"
    ),
]

TIER = Tier(
    "node features",
    INPUTS,
    measure=_measure,
    lacking=lacking,
    proposers=lambda graph: PROPOSERS,
    for_newcomers=True,
)
WORDS_TIER = Tier(
    "labels", WORD_INPUTS, measure=_measure_words, lacking=lacking, worthwhile=_has_words, for_newcomers=True
)
WALKS_TIER = Tier(
    "walks through features",
    [
        *as_measured("L3 with feature neighbours", _cosine_name(FAR_HOPS)),
        *_against_best(_cosine_name(FAR_HOPS), _cosine_name(FAR_HOPS)),
    ],
    measure=_measure_walks,
    lacking=lacking,
    affordable=four_links.TIER.affordable,
    for_newcomers=True,
)
# Spreading even random features shows which nodes are near in the graph, so such inputs do not count here.
FROM_FEATURES_ALONE = {
    one.name
    for one in (*INPUTS, *WORD_INPUTS)
    if not re.search("hops=[1-9]|with feature neighbours", one.name)
}
