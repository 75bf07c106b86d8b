"""The model's accuracy, by cross-validation around the whole of its fitting.

The learners' own left-out folds would overstate it. Trees learn to recognise a node by its inputs, and so
notice when it has lost a link. On a random graph, that alone gives an AUC of 0.6.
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
from gpulink.models.stacked.fitting import learn, map_on_threads, squashed
from gpulink.models.stacked.inputs import inputs_of, row_names, squash
from gpulink.models.stacked.measures import affordable_tiers
from gpulink.progress import progress

OUTER_FOLDS = 5
ENOUGH_HIDDEN = 2000  # Once this many links have been hidden, further folds add little.
MOST_TESTED = 20_000
LEAST_DRAWS = 10_000
INNER_FOLDS = 12  # With a single learner, this is a lighter fit than the model's, so the estimate errs low.
METRICS = ("auc", "precision", "average_precision")
BASELINES = ("CN", "RA", "Jaccard", "PA", "L3")  # These are measured on the same folds as the model.


def cross_validate(graph: GraphBatch, classifier: str, seed: int) -> dict[str, Any]:
    tiers, stream = affordable_tiers(graph), streams(seed, "validation")
    inputs, per_fold = row_names(inputs_of(tiers)), graph.n_links / OUTER_FOLDS
    folds = Folds(graph, tiers, stream, OUTER_FOLDS, min(per_fold, MOST_TESTED), LEAST_DRAWS)
    n_folds = min(OUTER_FOLDS, int(np.ceil(ENOUGH_HIDDEN / per_fold)))
    baselines = {name: inputs.index(name) for name in BASELINES if name in inputs}

    def measure(fold: int) -> np.ndarray:
        seen, test = measured[fold]
        seen, scales = squashed(seen)
        learner = learn(seen, graph.device, classifier, substream(stream, f"learner {fold}"))
        logits = learner.logits(squash(test.table.copy(), scales))
        return _metrics(np.vstack([logits, test.table[list(baselines.values())]]), test)

    with progress("cross-validating", 2 * n_folds, independent=True) as bar:
        measured = []
        for fold in range(n_folds):
            # A node with no link is in no hidden link, so its pairs would be easy negatives.
            rest, test = folds.examples(fold, isolated_nodes=False)
            with bar.step():
                seen = gather_examples(rest, tiers, substream(stream, f"inner {fold}"), INNER_FOLDS)
            measured.append((seen, test))
        with bar.step(n_folds):
            means = np.mean(map_on_threads(measure, range(n_folds), graph.device, classifier), axis=0)
    rows = (dict(zip(METRICS, row, strict=True)) for row in means.round(6).tolist())
    accuracy = dict(zip(["auto", *baselines], rows, strict=True))
    return {"hidden": 1 / OUTER_FOLDS, "folds": n_folds, "accuracy": accuracy}


def _metrics(scores: np.ndarray, test: Examples) -> np.ndarray:
    """Estimate the metrics among all unlinked pairs, weighting a drawn pair by the number it stands for."""
    linked = test.linked
    copies = whole_copies(1 / test.chance[~linked])
    ranked = Ranked(get_device("cpu"), scores[:, linked], np.array([0, linked.sum()]))
    ranked.add_negatives(scores[:, ~linked], np.array([0, copies.size]), copies)
    return np.asarray(ranked.measure(parse_metrics(METRICS))[:, :, 0].T)
