"""scikit-learn's, cuML's and the user's classifiers, behind one interface that takes device arrays."""

from __future__ import annotations

import copy
from functools import cache
from typing import Any

import numpy as np

from gpulink.device import Array, Device
from gpulink.device.gpu_memory import keeping_allocator
from gpulink.errors import InputError

NAMED = ("random-forest", "gradient-boosting", "adaboost")
MOST_BINS = 1024  # cuML's limit; its default of 128 leaves few split points among skewed scores
# cuML splits a batch of nodes at once. On each of 4 streams it sets aside a histogram for each node, with
# 10 columns and 2 classes, and up to 16 bytes for each bin. Its default of 4,096 nodes takes gigabytes.
BYTES_PER_NODE_AND_BIN = 4 * 10 * 2 * 16
LEAST_NODE_BATCH, MOST_NODE_BATCH = 16, 4096
ROWS_PER_BATCHED_NODE = 256


class DeviceClassifier:
    """`fit` and `predict_proba` on a device's arrays. They are copied to the host except for cuML."""

    def __init__(self, estimator: Any, device: Device, is_users: bool = False) -> None:
        self._is_users = is_users
        self.estimator = estimator
        self.device = device
        self.library = library_of(estimator)

    def _for_library(self, array: Array) -> Any:
        return array if self.library == "cuml" else self.device.to_host(array)

    def fit(self, inputs: Array, labels: Array, sample_weight: Array | None = None) -> DeviceClassifier:
        options = {} if sample_weight is None else {"sample_weight": self._for_library(sample_weight)}
        if self.library == "cuml" and hasattr(self.estimator, "n_bins"):
            self.estimator.n_bins = min(self.estimator.n_bins, len(labels))  # as cuML would, with a warning
            if not self._is_users:
                self.estimator.max_batch_size = self._node_batch(len(labels))
        if self.library == "cuml":
            self.device.release_memory()  # cuML cannot use what CuPy's pool keeps.
        self.estimator.fit(self._for_library(inputs), self._for_library(labels.astype(np.int32)), **options)
        return self

    def _node_batch(self, n_rows: int) -> int:
        fitting = self.device.memory_budget // (BYTES_PER_NODE_AND_BIN * self.estimator.n_bins)
        return int(max(LEAST_NODE_BATCH, min(n_rows // ROWS_PER_BATCHED_NODE, fitting, MOST_NODE_BATCH)))

    def predict_proba(self, inputs: Array) -> Array:
        """Return the chances of no link and of a link, for each row of `inputs`."""
        chances = self.device.asarray(self.estimator.predict_proba(self._for_library(inputs)), np.float64)
        if chances.shape != (len(inputs), 2) or not self.device.xp.isfinite(chances).all():
            name = type(self.estimator).__name__
            raise InputError(f"{name}.predict_proba must return two finite numbers for each row")
        return chances


def library_of(estimator: Any) -> str:
    package = type(estimator).__module__.partition(".")[0]
    return "scikit-learn" if package == "sklearn" else package


def library_for(name: str, device: Device) -> str:
    """Return the library that runs a named classifier here. cuML has a forest, but no boosting."""
    return "cuml" if name == "random-forest" and device.can_run_rapids and _has_cuml() else "scikit-learn"


@cache
def _has_cuml() -> bool:
    try:
        with keeping_allocator():
            import cuml.ensemble  # noqa: F401
    except ImportError:
        return False
    return True


def is_estimator(candidate: Any) -> bool:
    methods = [getattr(candidate, method, None) for method in ("fit", "predict_proba")]
    return all(map(callable, methods)) and not isinstance(candidate, type)


def make_classifier(classifier: Any, device: Device, seed: int, **settings: Any) -> DeviceClassifier:
    """Return an unfitted classifier: one of NAMED with these settings, or a copy of the user's estimator.

    A forest reads `sample_weight` as each row's chance to be drawn, in as many draws as there are rows.
    """
    seed = int(seed) % 2**32
    if not isinstance(classifier, str):
        return DeviceClassifier(_seeded_copy(classifier, seed), device, is_users=True)
    if library_for(classifier, device) == "cuml":
        from cuml.ensemble import RandomForestClassifier

        forest = RandomForestClassifier(n_bins=MOST_BINS, random_state=seed, output_type="cupy", **settings)
        return DeviceClassifier(forest, device)
    from sklearn import ensemble

    kinds = [
        ensemble.RandomForestClassifier,
        ensemble.GradientBoostingClassifier,
        ensemble.AdaBoostClassifier,
    ]
    return DeviceClassifier(kinds[NAMED.index(classifier)](random_state=seed, **settings), device)


def _seeded_copy(estimator: Any, seed: int) -> Any:
    """Copy the estimator, so that the user's own is never fitted, and set any `random_state` left as None."""
    if not (hasattr(estimator, "get_params") and hasattr(estimator, "set_params")):
        return copy.deepcopy(estimator)
    from sklearn.base import clone

    fresh = clone(estimator)
    unset_seeds = [
        name for name, value in fresh.get_params().items() if name.endswith("random_state") and value is None
    ]
    fresh.set_params(**dict.fromkeys(unset_seeds, seed))
    return fresh
