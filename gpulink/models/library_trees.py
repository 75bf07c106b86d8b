"""scikit-learn's and cuML's tree ensembles on one input, fitted segment by segment."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpulink.device import Array, Device, get_device
from gpulink.models.estimators import library_for, make_classifier
from gpulink.models.training import Training
from gpulink.progress import progress
from gpulink.resources.cpus import workers_that_fit

# scikit-learn's trees take inputs within 1e-7 of each other as equal, and path scores can be smaller.
LARGEST_INPUT = 1e12
ROWS_PER_VALUE = 256  # enough for 100 trees to settle a value's share of positives to about 0.003
RUN_EDGE = 5  # a tree's sample misses this many neighbouring rows less than once in 100
WORTH_PROCESSES = 40  # Worker processes pay from this many fits on, since starting them costs about 20.


def library_answers(name: str, training: Training, settings: list[dict[str, Any]]) -> Array:
    """Fit a classifier to each segment with its settings, and return its answers at the training values."""
    from joblib import Parallel, delayed

    device = training.device
    on_host = library_for(name, device) != "cuml"
    columns = [training.value, training.positives, training.negatives]
    columns = [device.to_host(column) for column in columns] if on_host else columns
    fitter = get_device("cpu") if on_host else device
    fits = (
        delayed(_answers)(name, fitter, *(column[begin:end] for column in columns), int(stream), setting)
        for begin, end, stream, setting in zip(
            training.start[:-1], training.start[1:], training.streams, settings, strict=True
        )
    )
    workers = workers_that_fit(fitter.threads) if on_host and training.n_segments >= WORTH_PROCESSES else 1
    answers = []
    with progress("fitting", training.n_segments) as bar:
        for answer in Parallel(n_jobs=workers, return_as="generator")(fits):
            answers.append(answer)
            bar.advance()
    return device.asarray(fitter.xp.concatenate(answers), np.float64)


def _answers(
    name: str,
    device: Device,
    value: Array,
    positives: Array,
    negatives: Array,
    seed: int,
    settings: dict[str, Any],
) -> Array:
    xp = device.xp
    share = positives / (positives + negatives)
    if share.size == 0 or (share == share[0]).all():  # nothing to learn, which the libraries call an error
        return share
    inputs = (value / xp.abs(value).max() * LARGEST_INPUT).astype(np.float32)[:, None]
    kept, counts = _without_long_runs(xp, share, xp.stack([positives, negatives], axis=1))
    rows, row_weights = thinned(xp, counts) if name == "random-forest" else (xp.minimum(counts, 1), counts)
    cell = xp.repeat(xp.arange(rows.size), rows.reshape(-1))
    row_weights = row_weights.reshape(-1)[cell].astype(np.float64)
    model = make_classifier(name, device, seed, **settings)
    model.fit(inputs[kept[cell // 2]], cell % 2 == 0, None if (row_weights == 1).all() else row_weights)
    return model.predict_proba(inputs)[:, 1]


def _without_long_runs(xp: Any, share: Array, counts: Array) -> tuple[Array, Array]:
    """Merge the inside of each long run of values of one label into one value: no tree splits there."""
    pure = (share == 0) | (share == 1)
    changes = xp.zeros(share.size, dtype=np.int64)
    changes[1:] = xp.cumsum((share[1:] != share[:-1]) | ~pure[1:])
    inside = xp.zeros(share.size, dtype=np.bool_)
    inside[RUN_EDGE:-RUN_EDGE] = changes[: -2 * RUN_EDGE] == changes[2 * RUN_EDGE :]
    kept = xp.flatnonzero(~inside)
    return kept, xp.add.reduceat(counts, kept, axis=0)


def thinned(xp: Any, counts: Array) -> tuple[Array, Array]:
    """Return how many rows stand for each value's positives and negatives, and each such row's weight.

    cuML takes its split points from a sample of the rows, in which the zeros would crowd out the rest.
    So a common value keeps few rows, weighted to keep its share of positives. Weights that restored its
    size would undo that: a forest draws its rows by weight, and only as many as it was given.
    """
    scaled = counts * xp.minimum(ROWS_PER_VALUE / counts.sum(axis=1, keepdims=True), 1.0)
    rows = xp.ceil(scaled).astype(np.int64)
    return rows, scaled / xp.maximum(rows, 1)
