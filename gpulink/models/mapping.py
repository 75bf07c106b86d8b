"""Supervised mapping (Ran et al.): a classifier for each index, with that index's value as its only input.

Scores come in segments, one for each repeat of each network, and every segment gets its own classifier.
Fitting takes only the training share, and applying takes no labels.
"""

from __future__ import annotations

import hashlib
import inspect
import pickle
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpulink.device import Array, Device
from gpulink.device.segments import spread, starts
from gpulink.errors import InputError
from gpulink.evaluation.metrics import segmented
from gpulink.evaluation.random import substream
from gpulink.indexes.ties import TOLERANCE
from gpulink.models import estimators
from gpulink.models.batched_forest import forest_answers
from gpulink.models.library_trees import library_answers
from gpulink.models.own_estimator import OwnEstimator
from gpulink.models.training import Training, rows_where
from gpulink.progress import progress

CLASSIFIERS = ("batched-forest", *estimators.NAMED)
DEFAULT_TREES = 100  # scikit-learn's, as is the unlimited depth
FOLDS = 3

# Ran's grids, simplest first: of settings that do equally well, the first is taken.
TREES = (50, 100, 150)
FOREST_GRID = [{"n_estimators": n, "max_depth": depth} for depth in (5, 15, 25, 45) for n in TREES]
BOOSTING_GRID = [{"n_estimators": n, "learning_rate": rate} for rate in (0.2, 0.4, 0.6, 0.8) for n in TREES]


@dataclass(frozen=True)
class Answers:
    """Fitted tree ensembles, kept as their answers at the training values."""

    training: Training
    answer: Array

    def apply(self, scores: Array, start: np.ndarray) -> Array:
        return self.training.look_up(self.answer, scores, start)

    def part(self, segments: slice) -> Answers:
        first, last = self.training.start[[segments.start, segments.stop]].tolist()
        return Answers(self.training.part(segments), self.answer[first:last])


class Mapping:
    """Fits classifiers that map an index's scores to chances of a link.

    `classifier` is one of CLASSIFIERS, or an estimator with `fit` and `predict_proba`.
    """

    def __init__(self, classifier: Any, device: Device, tune: bool = False) -> None:
        if isinstance(classifier, str):
            classifier = classifier.strip().lower().replace("_", "-")
            known = classifier in CLASSIFIERS
        else:
            known = estimators.is_estimator(classifier)
        if not known:
            raise InputError(
                f"classifier must be one of {', '.join(CLASSIFIERS)}, or an object with fit and "
                f"predict_proba; got {classifier!r}"
            )
        if not isinstance(tune, bool | np.bool_):
            raise InputError(f"tune must be True or False; got {tune!r}")
        if tune and not isinstance(classifier, str):
            raise InputError("tune=True has grids for the named classifiers only: wrap yours in GridSearchCV")
        self.classifier, self.device, self.tune = classifier, device, bool(tune)

    @property
    def settings(self) -> dict[str, Any]:
        """What a result records: the classifier, the library that runs it, and whether it is tuned."""
        if not isinstance(self.classifier, str):
            name, library = _described(self.classifier), estimators.library_of(self.classifier)
        elif self.classifier == "batched-forest":
            name, library = self.classifier, "gpulink"
        else:
            name, library = self.classifier, estimators.library_for(self.classifier, self.device)
        return {"classifier": name, "learner": library, "tune": self.tune}

    def fit(
        self,
        scores: Array,
        labels: Array,
        start: np.ndarray,
        streams: np.ndarray,
        tolerance: float = TOLERANCE,
    ) -> Answers | OwnEstimator:
        """Fit a classifier to each segment.

        `start` holds each segment's first row and `streams` its random stream. Both are on the host.
        """
        scores, streams = self.device.asarray(scores, np.float64), substream(streams, "classifier")
        if not isinstance(self.classifier, str):
            return OwnEstimator(self.classifier, self.device, scores, labels, start, streams, tolerance)
        with progress("fitting", 1 + self.tune * FOLDS * len(self._grid)) as bar:
            choice = None
            if self.tune:
                with bar.step(FOLDS * len(self._grid)):
                    choice = self._best_settings(scores, labels, start, streams, tolerance)
            with bar.step():
                training = Training.from_scores(self.device, scores, labels, start, streams, tolerance)
                return self._fitted(training, choice)

    def fit_each(
        self, rows: list[Array], labels: Array, start: np.ndarray, streams: np.ndarray, tolerance: float
    ) -> list[Answers | OwnEstimator]:
        """Call `fit` on each row of scores. Batched forests share their launches."""
        if len(rows) == 1 or not isinstance(self.classifier, str) or self.classifier != "batched-forest":
            fitted = []
            with progress("fitting", len(rows)) as bar:
                for scores in rows:
                    with bar.step():
                        fitted.append(self.fit(scores, labels, start, streams, tolerance))
            return fitted
        xp, n_rows, n_segments = self.device.xp, len(rows), len(streams)
        all_starts = starts(np.tile(np.diff(start), n_rows))
        joined = self.fit(
            xp.concatenate(rows), xp.tile(labels, n_rows), all_starts, np.tile(streams, n_rows), tolerance
        )
        assert isinstance(joined, Answers)
        return [joined.part(slice(row * n_segments, (row + 1) * n_segments)) for row in range(n_rows)]

    @property
    def _grid(self) -> list[dict[str, Any]]:
        return list(FOREST_GRID if self.classifier.endswith("forest") else BOOSTING_GRID)

    def _fitted(self, training: Training, choice: np.ndarray | None) -> Answers:
        """`choice` holds the position in the grid of each segment's settings. None means the defaults."""
        if self.classifier != "batched-forest":
            settings = (
                [{}] * training.n_segments if choice is None else [self._grid[place] for place in choice]
            )
            return Answers(training, library_answers(self.classifier, training, settings))
        if choice is None:
            return Answers(training, forest_answers(training, np.full(training.n_segments, DEFAULT_TREES)))
        trees, depths = np.array([(s["n_estimators"], s["max_depth"]) for s in FOREST_GRID])[choice].T
        return Answers(training, forest_answers(training, trees, depths))

    def _best_settings(
        self, scores: Array, labels: Array, start: np.ndarray, streams: np.ndarray, tolerance: float
    ) -> np.ndarray:
        """Return each segment's place in the grid with the best cross-validated AUC."""
        device, n_segments = self.device, len(streams)
        fold_of = _stratified_folds(device, labels, start)
        total = np.zeros((len(self._grid), n_segments))
        with progress("tuning", FOLDS * len(self._grid)) as bar:
            for fold in range(FOLDS):
                held = fold_of == fold
                rest, rest_start = rows_where(device, ~held, scores, start)
                training = Training.from_scores(
                    device, rest, labels[~held], rest_start, substream(streams, fold), tolerance
                )
                # In a tiny segment a fold can lack a label, and then has no AUC.
                sizes = [
                    np.diff(rows_where(device, held & kind, scores, start)[1]) for kind in (labels, ~labels)
                ]
                has_auc = np.minimum(*sizes) > 0
                held &= spread(device, has_auc, start)
                tests = [rows_where(device, held & kind, scores, start) for kind in (labels, ~labels)]
                for place in range(len(self._grid) if has_auc.any() else 0):
                    with bar.step():
                        fitted = self._fitted(training, np.full(n_segments, place))
                    positives, negatives = ((fitted.apply(*test), np.unique(test[1])) for test in tests)
                    auc = segmented(device, ["auc"], *positives, *negatives)
                    total[place, has_auc] += device.to_host(auc).reshape(-1)
        return np.argmax(total >= total.max(axis=0) - 1e-9, axis=0)


def _stratified_folds(device: Device, labels: Array, start: np.ndarray) -> Array:
    """Deal each segment's positives, and its negatives, to the folds in turn."""
    xp = device.xp
    first = spread(device, start[:-1], start)
    earlier = xp.cumsum(labels) - labels
    earlier_positives = earlier - earlier[first]
    return xp.where(labels, earlier_positives, xp.arange(labels.size) - first - earlier_positives) % FOLDS


def _described(estimator: Any) -> str:
    """Describe an estimator by its settings, in words that are the same in every process."""
    kind = type(estimator)
    if kind.__repr__ is not object.__repr__:
        # scikit-learn cuts a long description short, and a function among the settings shows its address.
        whole = {"N_CHAR_MAX": 10**6} if "N_CHAR_MAX" in inspect.signature(kind.__repr__).parameters else {}
        return re.sub(r" at 0x\w+", "", " ".join(estimator.__repr__(**whole).split()))
    try:
        state = pickle.dumps(vars(estimator))
    except (pickle.PicklingError, TypeError, AttributeError):
        return kind.__qualname__
    return f"{kind.__qualname__} #{hashlib.blake2b(state, digest_size=4).hexdigest()}"
