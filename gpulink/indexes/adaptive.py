"""CHA, the adaptive Cannistraci-Hebb model: the CH index that best ranks each graph's own links."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from gpulink import plugins
from gpulink.caching import cached_by_member
from gpulink.counts.pairs import PairCounts
from gpulink.device import Array
from gpulink.graph.batch import GraphBatch
from gpulink.indexes import cannistraci_hebb
from gpulink.indexes.registry import INDEXES, register
from gpulink.indexes.spec import Cost, IndexSpec

# Of several that do equally well, the first is chosen.
MODELS = [INDEXES[name] for name in ("CH2-L2", "CH3-L2", "CH2-L3", "CH3-L3")]
EQUALLY_WELL = 1e-9

# Metrics belong to a higher layer, so a plugin supplies this. `MEASURES["average_precision"](batch, indexes)`
# says how well each index ranks each member's links among its unlinked pairs.
MEASURES: dict[str, Callable[[GraphBatch, Sequence[str]], np.ndarray]] = {}


@cached_by_member
def chosen_models(batch: GraphBatch) -> np.ndarray:
    """Return each member's choice, as a position in MODELS."""
    plugins.load()
    precision = MEASURES["average_precision"](batch, [model.name for model in MODELS])
    has_sides = [member.first_side > 0 for member in batch.members]
    precision[np.outer([not model.crosses_sides for model in MODELS], has_sides)] = -1
    return np.argmax(precision >= precision.max(axis=0) - EQUALLY_WELL, axis=0)


def _adaptive(counts: PairCounts) -> Array:
    xp, scores = counts.xp, counts.xp.zeros(counts.size)
    if counts.size == 0:
        return scores
    choices = chosen_models(counts.batch)
    of_pair = counts.device.asarray(choices).take(counts.member)
    for choice in np.unique(choices).tolist():
        model, rows = MODELS[choice], xp.flatnonzero(of_pair == choice)
        if rows.size == counts.size:
            return model.formula(counts)
        if rows.size:
            scores[rows] = model.formula(PairCounts(counts.batch, counts.a.take(rows), counts.b.take(rows)))
    return scores


register(
    IndexSpec(
        "CHA",
        None,
        (),
        _adaptive,
        "whichever of CH2-L2, CH3-L2, CH2-L3 and CH3-L3 best ranks the graph's links, by average precision",
        cannistraci_hebb.CH3_CITATION,
        reach=3,
        aliases=("adaptive-CH",),
        stands_for=lambda graph: [MODELS[choice] for choice in chosen_models(graph)],
        cost=Cost(per_pair=300),
        crosses_sides=True,
    )
)
