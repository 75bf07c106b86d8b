"""Metrics of many rankings at once, and their bounds.

The formulas are in kernels/evaluation/rank_metrics.cu.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpulink.device import Array, Device
from gpulink.device.segments import WHOLE_SEGMENTS, Pieces, running_total
from gpulink.errors import InputError, as_list, require_choice
from gpulink.evaluation.tie_groups import TieGroups
from gpulink.indexes.ties import TOLERANCE
from gpulink.topk.score_counts import ScoreCounts

KINDS: tuple[str, ...] = ("auc", "precision", "auc_mroc", "average_precision", "hits", "mrr")
KINDS += ("recall", "ndcg", "mcc", "auc_precision")
# OGB has two rules for hits@K. Among shared negatives a positive must beat the Kth best, and in a list of its
# own it takes the middle rank of its tie.
TIE_RULES = ("expected", "ogb", "middle rank")
BOUNDS = ("lower", "upper", "upper_supervised")

_SPELLINGS = {
    **dict.fromkeys(("ap", "aupr", "auprc", "auc_pr"), "average_precision"),
    **dict.fromkeys(("roc_auc", "auc_roc"), "auc"),
    "mroc": "auc_mroc",
}
_NEED_K, _MAY_HAVE_K = ("hits", "recall"), ("precision", "ndcg")
_NAME = re.compile(r"(?P<kind>\w+)(?:@(?P<k>[0-9]{1,15}))?")


class Metric(NamedTuple):
    kind: str
    k: int = 0  # The K of "@K", or 0 if there is none.
    ties: str = "expected"

    @property
    def in_own_list(self) -> Metric:
        """The metric as it applies where each positive has its own negatives."""
        return self._replace(ties="middle rank") if self.ties == "ogb" else self

    @property
    def name(self) -> str:
        return f"{self.kind}@{self.k}" if self.k else self.kind

    @property
    def bounds(self) -> tuple[str, ...]:
        # Average precision has no lower bound: with expected counts, a tie can score below its own worst
        # order.
        return BOUNDS[1:] if self.kind == "average_precision" else BOUNDS


def parse_metrics(names: str | Iterable[str], ties: str = "expected") -> list[Metric]:
    """Parse names such as "auc" and "hits@10", given in a list or between commas. Repeats are dropped."""
    words = [word for name in as_list(names) for word in str(name).split(",")]
    if not words:
        raise InputError("metrics is empty: name at least one, such as auc")
    require_choice("ties", ties, TIE_RULES[:2])
    return [metric._replace(ties=ties) for metric in dict.fromkeys(map(_parse_metric, words))]


def spelled_as_column(metric: Any) -> Any:
    """Return a metric's column name, such as average_precision for "AP". Other values pass unchanged."""
    try:
        return _parse_metric(str(metric)).name
    except InputError:
        return metric


def _parse_metric(word: str) -> Metric:
    match = _NAME.fullmatch(re.sub(r"[- ]", "_", word.strip().lower()))
    if match is None or (kind := _SPELLINGS.get(match["kind"], match["kind"])) not in KINDS:
        known = (
            "auc, precision, precision@K, recall@K, auc_mroc, average_precision (or aupr), auc_precision, "
            "ndcg, ndcg@K, mcc, hits@K, mrr"
        )
        raise InputError(f"unknown metric {word!r}; the metrics are {known}, with a number for K")
    if match["k"] is not None and kind not in (*_NEED_K, *_MAY_HAVE_K):
        raise InputError(f"{kind} takes no @K")
    k = int(match["k"] or 0)
    if k == 0 and (kind in _NEED_K or match["k"] is not None):
        raise InputError(f"{word!r} needs a K of at least 1, as in {kind}@10")
    return Metric(kind, k)


def require_measurable(metrics: Sequence[Metric], n_positives: np.ndarray, n_negatives: np.ndarray) -> None:
    if n_positives.min() == 0 or n_negatives.min() == 0:
        raise InputError("a metric needs at least one positive and one negative")
    shortest = int((n_positives + n_negatives).min())
    for metric in metrics:
        if metric.kind == "precision" and metric.k > shortest:
            raise InputError(f"{metric.name} looks beyond the list, which has {shortest:,} pairs")


class Ranked:
    """Rankings of positives among negatives: a row of scores per index, a segment per repeat.

    Only the positives are sorted. Negatives are counted against their tie groups and then forgotten, so
    they can be streamed. Results have a row per row of scores and a column per segment.
    """

    def __init__(
        self, device: Device, positives: Array, start: np.ndarray, tolerance: Any = TOLERANCE
    ) -> None:
        self.device = device
        self.n_positives = np.diff(start)
        self.n_negatives = np.zeros_like(self.n_positives)
        self._groups = TieGroups(device, positives, start, tolerance)
        self._counts, self.negatives_above_zero = self._groups.new_counts()
        self.positives_above_zero = self._groups.above_zero

    def add_negatives(self, scores: Array, start: np.ndarray, multiplicity: Array | None = None) -> None:
        """Count a piece of negatives. With `multiplicity`, each counts that many times."""
        if multiplicity is not None:
            multiplicity = self.device.asarray(multiplicity, np.int64)
            before = running_total(self.device.xp, multiplicity)[self.device.asarray(start)]
        self._groups.add_counts(scores, start, self._counts, self.negatives_above_zero, multiplicity)
        self.n_negatives += np.diff(start if multiplicity is None else self.device.to_host(before))

    def kernel_counts(self, segment: int, most_scores: int) -> ScoreCounts | None:
        """Return counts for a kernel to add one segment's negatives to, if that pays. It needs one row."""
        return self._groups.kernel_counts(segment, most_scores)

    def add_kernel_counts(self, segment: int, found: ScoreCounts) -> int:
        """Take over the negatives that the kernel has counted, and return their number."""
        total = self._groups.add_kernel_counts(segment, found, self._counts, self.negatives_above_zero)
        self.n_negatives[segment] += total
        return total

    def measure(self, metrics: Sequence[Metric]) -> Array:
        """Return the values on the device, as an array of metrics x rows x segments."""
        require_measurable(metrics, self.n_positives, self.n_negatives)
        return self.measure_any(metrics)

    def measure_any(self, metrics: Sequence[Metric]) -> Array:
        """Like `measure`, but a segment may be shorter than K, or have no negatives."""
        groups = self._groups
        return _measure(
            self.device,
            metrics,
            self.device.asarray(self.n_negatives, np.int64),
            groups.lanes,
            groups.pieces,
            through=groups.through,
            counts=self._counts,
            group_start=groups.group_start,
            n_groups=groups.n_groups,
        )


def segmented(
    device: Device,
    names: Iterable[str],
    positives: Array,
    positive_start: np.ndarray,
    negatives: Array,
    negative_start: np.ndarray,
    tolerance: Any = TOLERANCE,
) -> Array:
    """Measure scores that are all in memory. The result is metrics x rows x segments, on the device."""
    ranked = Ranked(device, positives, positive_start, tolerance)
    ranked.add_negatives(negatives, negative_start)
    return ranked.measure(parse_metrics(names))


def mean_of_lists(values: np.ndarray) -> np.ndarray:
    """Return the means along the last axis. They are summed in order of size, so no other order matters."""
    return np.asarray(np.sort(values, axis=-1).mean(axis=-1))


def measure_bounds(
    device: Device,
    metrics: Sequence[Metric],
    positive_holders: Array,
    negative_holders: Array,
    n_positives: np.ndarray,
    n_negatives: np.ndarray,
) -> dict[str, np.ndarray]:
    """Return each `<metric>_<bound>` on the host, given how many pairs hold the feature.

    The counts of holders and the results are arrays of rows x segments. Each bound is the metric of a ranking
    of three groups: the positives that hold the feature, the negatives that hold it, and one tie of all other
    pairs. The negatives that hold it come first for the lower bound, second for the upper bound, and last for
    the supervised upper bound.
    """
    require_measurable(metrics, n_positives, n_negatives)
    xp = device.xp
    shape = (len(BOUNDS), *positive_holders.shape)
    negatives = device.asarray(n_negatives, np.int64)
    through = xp.empty((*shape, 2), dtype=np.int64)
    through[..., 0] = positive_holders
    through[..., 1] = device.asarray(n_positives, np.int64)
    counts = xp.zeros((*shape, 2, 2), dtype=np.int64)
    counts[0, ..., 0, 0] = counts[1, ..., 1, 0] = negative_holders
    counts[..., 1, 1] = negatives - negative_holders
    values = _measure(
        device,
        metrics,
        negatives,
        lanes=1,
        pieces=None,
        through=through.reshape(-1, 2 * shape[-1]),
        counts=counts,
        group_start=xp.arange(0, 2 * shape[-1], 2, dtype=np.int64),
        n_groups=xp.full(through.size // 2, 2, dtype=np.int64),
    )
    return {
        f"{metric.name}_{bound}": value
        for metric, three in zip(metrics, device.to_host(values).reshape(len(metrics), *shape), strict=True)
        for bound, value in zip(BOUNDS, three, strict=True)
        if bound in metric.bounds
    }


def _measure(
    device: Device,
    metrics: Sequence[Metric],
    n_negatives: Array,
    lanes: int,
    pieces: Pieces | None,
    **tally: Array,
) -> Array:
    xp, (n_rows, width) = device.xp, tally["through"].shape
    values = xp.empty((len(metrics), n_rows, len(n_negatives)), dtype=np.float64)
    codes = device.asarray(
        [(KINDS.index(kind), k, TIE_RULES.index(ties)) for kind, k, ties in metrics], np.int64
    )
    fields = dict(tally, width=width, n_negatives=n_negatives, n_segments=len(n_negatives), n_rows=n_rows)

    def add_terms(**given: Any) -> None:
        device.launch("rank_metrics", n_rows * len(n_negatives), lanes=lanes, pieces=WHOLE_SEGMENTS, **given)

    if pieces is None or not pieces.are_cut:
        add_terms(**fields, metrics=codes, n_metrics=len(metrics), values=values, terms=None)
        return values
    fields |= {"n_metrics": 1, "terms": xp.empty((n_rows, width, 2), dtype=np.float64)}
    for code, of_metric in zip(codes, values, strict=True):
        pieces.count_and_launch("rank_metrics", **fields, metrics=code, values=None)
        add_terms(**fields, metrics=code, values=of_metric)
    return values
