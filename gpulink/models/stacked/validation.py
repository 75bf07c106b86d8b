"""The accuracy of a small graph's model, by cross-validation around the whole of its fitting.

The learners' own left-out folds would overstate it. Where the nodes are few, trees learn to recognise each by
its inputs, and so notice when it has lost a link. On a small random graph, that alone gives an AUC of 0.6.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpulink.evaluation.random import streams, substream
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.scorer import Index
from gpulink.models.stacked.accuracy import accuracy_on, as_report
from gpulink.models.stacked.examples import Folds, gather_examples
from gpulink.models.stacked.fitting import learn
from gpulink.models.stacked.inputs import inputs_of, squash
from gpulink.models.stacked.stack import LoadedStack
from gpulink.models.stacked.tiers import tiers_to_fit
from gpulink.models.stacked.tiers.extra import tiers_for
from gpulink.progress import progress

MOST_LINKS = 5000  # On a larger graph, the learners' left-out folds are nearly as fair.
MOST_NODES_WITH_FEATURES = 2500  # Features double its cost, and so many nodes are hard to recognise.
OUTER_FOLDS = 5
ENOUGH_HIDDEN = 500  # Once this many links have been hidden, further folds add little.
LEAST_DRAWS = 10_000
INNER_FOLDS = 12  # This is a lighter fit than the model's, so the estimate errs low.


def is_small(graph: GraphBatch) -> bool:
    """Return whether the graph's model needs a cross-validation."""
    most_nodes = MOST_NODES_WITH_FEATURES if graph.members[0].features else np.inf
    return graph.n_arcs <= MOST_LINKS and graph.n_nodes <= most_nodes


def cross_validate(
    graph: GraphBatch, classifier: str, seed: int, extra: Sequence[Index | str] = ()
) -> dict[str, Any]:
    device, tiers, stream = graph.device, tiers_to_fit(graph) + tiers_for(extra), streams(seed, "validation")
    per_fold, measured = graph.n_arcs / OUTER_FOLDS, []
    folds = Folds(graph, tiers, stream, OUTER_FOLDS, per_fold, LEAST_DRAWS)
    n_folds = min(OUTER_FOLDS, int(np.ceil(ENOUGH_HIDDEN / per_fold)))
    with progress("cross-validating", n_folds, independent=True) as bar:
        for fold in range(n_folds):
            with bar.step():
                (rest, test), inner = folds.examples(fold), substream(stream, f"inner {fold}")
                learned, scales = learn(
                    gather_examples(rest, tiers, inner, INNER_FOLDS), device, classifier, inner
                )
                logits = LoadedStack(learned.stack, device).logits(squash(test.table, device.asarray(scales)))
                measured.append(accuracy_on(test, device.to_host(logits), inputs_of(tiers), device))
    return as_report(1 / OUTER_FOLDS, n_folds, *measured)
