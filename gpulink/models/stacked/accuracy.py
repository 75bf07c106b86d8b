"""The accuracy of the model and of some indexes, on examples that the model has not seen."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpulink.device import Device
from gpulink.evaluation.metrics import Ranked, parse_metrics
from gpulink.evaluation.weighted_sample import whole_copies
from gpulink.models.stacked.examples import Examples
from gpulink.models.stacked.inputs import row_names
from gpulink.models.stacked.tier import Input

METRICS = ("auc", "precision", "average_precision")
BASELINES = ("CN", "RA", "Jaccard", "PA", "L3")  # These are measured on the same examples as the model.


def accuracy_on(
    test: Examples, logits: np.ndarray, inputs: Sequence[Input], device: Device
) -> dict[str, np.ndarray]:
    """Return the METRICS of the logits and of each baseline, among all unlinked pairs.

    A drawn pair counts for the number of pairs that it stands for. A node with no link is in no hidden link,
    so its pairs would be easy negatives. They count only if there are no others.
    """
    rows = row_names(inputs)
    baselines = [name for name in BASELINES if name in rows]
    scores = device.xp.stack([device.asarray(logits), *(test.table[rows.index(name)] for name in baselines)])
    fair = ~test.linked & test.ends_have_links
    links, unlinked = np.flatnonzero(test.linked), np.flatnonzero(fair if fair.any() else ~test.linked)
    copies = device.asarray(whole_copies(1 / test.chance[unlinked]))
    ranked = Ranked(device, scores.take(device.asarray(links), axis=1), np.array([0, links.size]))
    ranked.add_negatives(scores.take(device.asarray(unlinked), axis=1), np.array([0, copies.size]), copies)
    measured = device.to_host(ranked.measure(parse_metrics(METRICS)))[:, :, 0].T
    return dict(zip(["auto", *baselines], measured, strict=True))


def as_report(hidden: float, n_folds: int, *measured: dict[str, np.ndarray]) -> dict[str, Any]:
    """Return the facts about accuracy that a model holds: the mean of these results of `accuracy_on`."""
    means = {name: np.mean([one[name] for one in measured], axis=0).round(6).tolist() for name in measured[0]}
    accuracy = {name: dict(zip(METRICS, row, strict=True)) for name, row in means.items()}
    return {"hidden": hidden, "folds": n_folds, "accuracy": accuracy}
