"""The model's accuracy, by cross-validation around the whole of its fitting.

The learners' own left-out folds will not do. Trees come to know a node by its features, and so notice
when it is a link short: on a random graph that shows as an AUC of 0.6.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from gpulink.device import get_device
from gpulink.evaluation.metrics import Ranked, parse_metrics
from gpulink.evaluation.random import streams, substream
from gpulink.evaluation.weighted_sample import whole_copies
from gpulink.graph.batch import GraphBatch
from gpulink.models.stacked.examples import Examples, Folds, gather_examples
from gpulink.models.stacked.features import features_of, input_names, squash
from gpulink.models.stacked.fitting import learn, side_by_side, squashed
from gpulink.models.stacked.measures import affordable_tiers
from gpulink.progress import progress

OUTER_FOLDS = 5
ENOUGH_HIDDEN = 2000  # links, after which the remaining folds would add little
MOST_TESTED = 20_000
LEAST_DRAWS = 10_000
INNER_FOLDS = 12  # with a single learner: a lighter fit than the model's own, so the estimate errs low
METRICS = ("auc", "precision", "average_precision")
RIVALS = ("CN", "RA", "Jaccard", "PA", "L3")  # measured beside the model, on the same folds


def cross_validate(graph: GraphBatch, classifier: str, seed: int) -> dict[str, Any]:
    tiers, stream = affordable_tiers(graph), streams(seed, "validation")
    inputs, per_fold = input_names(features_of(tiers)), graph.n_links / OUTER_FOLDS
    folds = Folds(graph, tiers, stream, OUTER_FOLDS, min(per_fold, MOST_TESTED), LEAST_DRAWS)
    n_folds = min(OUTER_FOLDS, int(np.ceil(ENOUGH_HIDDEN / per_fold)))
    rivals = {name: inputs.index(name) for name in RIVALS if name in inputs}

    def measure(fold: int) -> np.ndarray:
        seen, test = measured[fold]
        seen, gains = squashed(seen)
        learner = learn(seen, graph.device, classifier, substream(stream, f"learner {fold}"))
        logits = learner.logits(squash(test.table.copy(), gains))
        return _metrics(np.vstack([logits, test.table[list(rivals.values())]]), test)

    with progress("cross-validating", 2 * n_folds, independent=True) as bar:
        measured = []
        for fold in range(n_folds):
            # A node with no link is in no hidden link, so its pairs would be easy negatives.
            rest, test = folds.examples(fold, isolated_nodes=False)
            with bar.step():
                seen = gather_examples(rest, tiers, substream(stream, f"inner {fold}"), INNER_FOLDS)
            measured.append((seen, test))
        with bar.step(n_folds):
            means = np.mean(side_by_side(measure, range(n_folds), graph.device, classifier), axis=0)
    rows = (dict(zip(METRICS, row, strict=True)) for row in means.round(6).tolist())
    accuracy = dict(zip(["auto", *rivals], rows, strict=True))
    return {"hidden": 1 / OUTER_FOLDS, "folds": n_folds, "accuracy": accuracy}


def _metrics(scores: np.ndarray, test: Examples) -> np.ndarray:
    """Among all unlinked pairs: each one that was drawn counts for as many as it stands for."""
    linked = test.linked
    copies = whole_copies(1 / test.chance[~linked])
    ranked = Ranked(get_device("cpu"), scores[:, linked], np.array([0, linked.sum()]))
    ranked.add_negatives(scores[:, ~linked], np.array([0, copies.size]), copies)
    return np.asarray(ranked.measure(parse_metrics(METRICS))[:, :, 0].T)
