"""Metrics and bounds for any scores and labels, by the rules that `evaluate` uses.

Scores that agree to 1e-12, relatively, tie. Every metric takes the expected counts over the orders of a
tie, so the order of the input never matters. Arrays on a GPU are measured there.

>>> auc([0.9, 0.4, 0.4, 0.0], [1, 1, 0, 0])
0.875
>>> precision([1] * 4, [1, 0, 0, 0], k=1)
0.25
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from gpulink.caching import one_call
from gpulink.device import Array, Device, get_device
from gpulink.device.segments import starts
from gpulink.errors import InputError, require_int, require_number
from gpulink.evaluation.metrics import Metric, Ranked, mean_of_lists, measure_bounds, parse_metrics
from gpulink.indexes.ties import TOLERANCE, band
from gpulink.reading.columns import plain_numbers

__all__ = [
    "auc",
    "auc_mroc",
    "auc_precision",
    "aupr",
    "average_precision",
    "bounds",
    "hits",
    "judge",
    "mcc",
    "measure",
    "mrr",
    "ndcg",
    "precision",
    "recall",
]


def auc(scores: Any, labels: Any) -> float:
    """Return the chance that a positive outranks a negative; a tie counts half."""
    return measure(scores, labels, "auc")


def precision(scores: Any, labels: Any, k: int | None = None) -> float:
    """Return the share of positives among the `k` best. By default, `k` is the number of positives."""
    return measure(scores, labels, "precision" if k is None else _at("precision", k))


def auc_mroc(scores: Any, labels: Any) -> float:
    """Return the area under the magnified ROC curve (Muscoloni & Cannistraci 2022), which favours the top."""
    return measure(scores, labels, "auc_mroc")


def average_precision(scores: Any, labels: Any) -> float:
    """Return the mean precision at the ranks of the positives. Without ties it equals scikit-learn's."""
    return measure(scores, labels, "average_precision")


aupr = average_precision


def recall(scores: Any, labels: Any, k: int) -> float:
    """Return the share of the positives that are among the `k` best."""
    return measure(scores, labels, _at("recall", k))


def ndcg(scores: Any, labels: Any, k: int | None = None) -> float:
    """Return the positives' sum of 1 / log2(1 + rank) up to rank `k`, as a share of the best possible."""
    return measure(scores, labels, "ndcg" if k is None else _at("ndcg", k))


def mcc(scores: Any, labels: Any) -> float:
    """Return Matthews' correlation coefficient, if as many pairs are predicted as there are positives."""
    return measure(scores, labels, "mcc")


def auc_precision(scores: Any, labels: Any) -> float:
    """Return the mean of precision@K, for K from 1 to the number of positives."""
    return measure(scores, labels, "auc_precision")


def hits(scores: Any, labels: Any, k: int, *, ties: str = "expected") -> float:
    """Return the share of positives that rank among the `k` best, each ranked against the negatives alone."""
    return measure(scores, labels, _at("hits", k), ties=ties)


def mrr(scores: Any, labels: Any, *, ties: str = "expected") -> float:
    """Return the mean of 1 / rank of the positives, each ranked against the negatives alone."""
    return measure(scores, labels, "mrr", ties=ties)


def _at(kind: str, k: int) -> str:
    return f"{kind}@{require_int('k', k, least=1)}"


@one_call()
def measure(
    scores: Any, labels: Any, metric: str = "auc", *, tolerance: float = TOLERANCE, ties: str = "expected"
) -> float:
    """Return one metric, given by its name in `evaluate`, such as "hits@10".

    With two dimensions, each row is a list of its own, and the result is the mean over the rows that have a
    positive. `ties="ogb"` counts ties in hits@K and mrr as the OGB and HeaRT benchmarks do.

    >>> measure([[3, 1, 1], [1, 1, 2]], [[1, 0, 0], [1, 0, 0]], "mrr", ties="ogb")
    0.7
    """
    metrics = parse_metrics(metric, ties)
    if len(metrics) > 1:
        raise InputError("measure takes one metric; judge takes several")
    return _values(_checked(scores, labels), metrics, tolerance)[0]


def bounds(
    p1: float,
    p2: float,
    metric: str = "auc",
    *,
    n_positives: int | None = None,
    n_negatives: int | None = None,
    ties: str = "expected",
) -> dict[str, float]:
    """Return the bounds of a feature that p1 of the positives and p2 of the negatives hold.

    Every metric but AUC also depends on how many positives and negatives there are. Average precision has
    no `lower`.

    >>> {name: round(value, 6) for name, value in bounds(0.6, 0.2).items()}
    {'lower': 0.64, 'upper': 0.76, 'upper_supervised': 0.84}
    """
    metrics = parse_metrics(metric, ties)
    if len(metrics) > 1:
        raise InputError("bounds takes one metric")
    if n_positives is None and n_negatives is None:
        if metrics[0].kind != "auc":
            raise InputError(f"the bounds of {metrics[0].name} also need n_positives and n_negatives")
        n_positives = n_negatives = 10**15  # With this many, any share is close enough to a whole number.
    n1, n2 = (
        require_int("n_positives", n_positives, least=1),
        require_int("n_negatives", n_negatives, least=1),
    )
    holders = round(require_number("p1", p1, 0, 1) * n1), round(require_number("p2", p2, 0, 1) * n2)
    values = measure_bounds(
        get_device("cpu"), metrics, *np.reshape(holders, (2, 1, 1)), *np.array([[n1], [n2]])
    )
    return {bound: values[f"{metrics[0].name}_{bound}"].item() for bound in metrics[0].bounds}


@one_call()
def judge(
    scores: Any,
    labels: Any,
    metrics: str | Iterable[str] = "auc",
    *,
    tolerance: float = TOLERANCE,
    ties: str = "expected",
) -> dict[str, float]:
    """Return p1, p2, and each metric with its bounds, named as in the table of `evaluate`.

    The pairs that share the lowest score are taken to lack the index's feature, and all others to hold it.

    >>> round(judge([3, 1, 0, 2, 0, 0], [1, 1, 1, 0, 0, 0])["auc_upper"], 4)
    0.7778
    """
    parsed, lists = parse_metrics(metrics, ties), _checked(scores, labels)
    if lists.are_rows:
        raise InputError("judge takes one list of scores; measure takes a row for each of several lists")
    values, positives, negatives = _values(lists, parsed, tolerance), lists.positives, lists.negatives
    ceiling = band(min(float(positives.min()), float(negatives.min())), tolerance)[1]
    p1, p2 = (
        int(lists.device.xp.count_nonzero(part > ceiling)) / len(part) for part in (positives, negatives)
    )
    row = {"p1": p1, "p2": p2}
    for name, value in zip((metric.name for metric in parsed), values, strict=True):
        limits = bounds(p1, p2, name, n_positives=len(positives), n_negatives=len(negatives), ties=ties)
        row |= {name: value} | {f"{name}_{bound}": limit for bound, limit in limits.items()}
    return row


class _Lists(NamedTuple):
    """The scores of one list or of several, on their device, with where each list's begin."""

    device: Device
    positives: Array
    positive_start: np.ndarray
    negatives: Array
    negative_start: np.ndarray
    are_rows: bool


def _values(lists: _Lists, metrics: list[Metric], tolerance: float) -> list[float]:
    tolerance = require_number("tolerance", tolerance, 0, 0.5)
    ranked = Ranked(lists.device, lists.positives, lists.positive_start, tolerance)
    ranked.add_negatives(lists.negatives, lists.negative_start)
    values = ranked.measure([metric.in_own_list for metric in metrics] if lists.are_rows else metrics)
    return list(mean_of_lists(lists.device.to_host(values)[:, 0]).tolist())


def _checked(scores: Any, labels: Any) -> _Lists:
    scores, labels = plain_numbers(scores), plain_numbers(labels)
    device = get_device("cuda" if hasattr(scores, "__cuda_array_interface__") else "cpu")
    try:
        is_mask = isinstance(labels, device.xp.ndarray) and labels.dtype == np.bool_
        scores, labels = (
            device.asarray(scores, np.float64),
            labels if is_mask else device.asarray(labels, np.float64),
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"scores and labels must be arrays of numbers: {error}") from None
    # A single column is more likely a mistake than so many lists of one pair.
    if scores.ndim not in (1, 2) or scores.shape != labels.shape or scores.shape[1:] == (1,):
        raise InputError(f"give one label for each score; got shapes {scores.shape} and {labels.shape}")
    if device.xp.isnan(scores).any():
        raise InputError("a score is NaN, which has no rank")
    positive = labels if is_mask else labels == 1
    if not is_mask and not (positive | (labels == 0)).all():
        raise InputError("labels must be 1 or True for a positive, and 0 or False for a negative")
    if scores.ndim == 2 and bool((ranked := positive.any(axis=1)).any()) and not bool(ranked.all()):
        scores, positive = scores[ranked], positive[ranked]
    positives, negatives = scores[positive], scores[~positive]
    counts = (
        device.to_host(positive.sum(axis=1))
        if scores.ndim == 2 and len(scores)
        else np.array([len(positives)])
    )
    return _Lists(
        device, positives, starts(counts), negatives, starts(scores.shape[-1] - counts), scores.ndim == 2
    )
