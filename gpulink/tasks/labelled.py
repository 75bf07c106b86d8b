"""`labelled_pairs`: examples to train your own model on, and the graph to compute their inputs from."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from gpulink.errors import require_choice, require_int
from gpulink.evaluation.random import random_bits, substream
from gpulink.evaluation.split import SplitOptions, split_graph
from gpulink.graph import Graph, as_graph, pairs_frame
from gpulink.pickling import restore
from gpulink.resources.guard import within_limits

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
    hidden: float = 0.2,
    *,
    negatives: str = "uniform",
    keep_connected: bool = False,
    seed: int = 0,
    node_features: Any = None,
    device: Any = None,
) -> LabelledPairs:
    """Hide a share of the links. Return the graph without them, and shuffled pairs with their labels.

    The pairs are the hidden links (label 1) and as many unlinked pairs (label 0), drawn "uniform", by
    "degree", or "matched" to the hidden links' ends. Scored on the graph that is returned, no pair gives its
    own label away.

    >>> rest, pairs, labels = labelled_pairs("karate")
    >>> rest.n_links, len(pairs), int(labels.sum())
    (63, 30, 15)
    """
    require_choice("negatives", negatives, ("uniform", "degree", "matched"))
    g = as_graph(graph, device=device, node_features=node_features)
    xp = g.backend.xp
    split = split_graph(
        g.batch, SplitOptions(hidden, 0, negatives, keep_connected), require_int("seed", seed)
    )
    parts = [split.test_links, *split.negatives.test(PAIRS_PER_PIECE)]
    a, b = xp.concatenate([part.a for part in parts]), xp.concatenate([part.b for part in parts])
    stream = g.backend.asarray(substream(split.streams, "shuffle"))
    order = xp.argsort(random_bits(stream, xp.arange(a.size, dtype=np.uint64)))
    labels = (order < split.test_links.a.size).astype(np.int32)
    return LabelledPairs(
        Graph.from_batch(split.graph, g.output),
        pairs_frame(g, a[order], b[order], {}),
        g.backend.to_host(labels) if g.output == "pandas" else labels,
    )
