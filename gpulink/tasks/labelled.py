"""`labelled_pairs`: examples to train your own model on, and the graph to compute their inputs from."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from gpulink.errors import require_choice, require_int
from gpulink.evaluation.random import random_bits, streams, substream
from gpulink.evaluation.split import SplitOptions
from gpulink.evaluation.split_kinds import SplitChoice
from gpulink.graph import Graph, as_graph, pairs_frame
from gpulink.pickling import restore
from gpulink.resources.guard import within_limits

HIDDEN = 0.2
PAIRS_PER_PIECE = 1 << 30  # There are no more sampled negatives than links, so one piece holds them all.


class LabelledPairs(NamedTuple):
    graph: Graph
    pairs: Any
    labels: Any

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, ("LabelledPairs", 1, self._asdict())


@within_limits()
def labelled_pairs(
    graph: Any,
    hidden: float = HIDDEN,
    *,
    negatives: str = "uniform",
    keep_connected: bool = False,
    seed: int = 0,
    split: str = "auto",
    cut: Any = None,
    directed: bool | None = None,
    weight: str | int | bool | None = None,
    time: str | int | bool | None = None,
    node_features: Any = None,
    device: Any = None,
) -> LabelledPairs:
    """Hide a share of the links. Return the graph without them, and shuffled pairs with their labels.

    The pairs are the hidden links (label 1) and as many unlinked pairs (label 0), drawn "uniform", by
    "degree", or "matched" to the hidden links' ends. Scored on the graph that is returned, no pair gives its
    own label away.

    A graph with times is split by time, as in `evaluate`, unless `split="random"`. The graph that is returned
    then has the events before the cut and the nodes seen in them, and the hidden links are the new ones.

    >>> rest, pairs, labels = labelled_pairs("karate")
    >>> rest.n_links, len(pairs), int(labels.sum())
    (63, 30, 15)
    """
    require_choice("negatives", negatives, ("uniform", "degree", "matched"))
    options = SplitOptions(hidden, 0, negatives, keep_connected)
    choice = SplitChoice(split, cut, None, hidden != HIDDEN, ["keep_connected"] if keep_connected else [])
    g = as_graph(graph, device, directed=directed, weight=weight, time=time, node_features=node_features)
    xp = g.backend.xp
    made = choice.splits(g.batch, hidden).make(streams(require_int("seed", seed), "", 1)[None], options)
    rest = Graph.from_batch(made.graph, g.output)
    parts = [made.test_links, *made.negatives.test(PAIRS_PER_PIECE)]
    a, b = xp.concatenate([part.a for part in parts]), xp.concatenate([part.b for part in parts])
    stream = g.backend.asarray(substream(made.streams, "shuffle"))
    order = xp.argsort(random_bits(stream, xp.arange(a.size, dtype=np.uint64)))
    labels = (order < made.test_links.a.size).astype(np.int32)
    return LabelledPairs(
        rest,
        pairs_frame(rest, a[order], b[order], {}),
        g.backend.to_host(labels) if g.output == "pandas" else labels,
    )
