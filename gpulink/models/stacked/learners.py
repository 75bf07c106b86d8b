"""Fitting the learners. Each is a logistic regression and trees, and leaves out one group of the examples.

The regression orders the very best pairs, which trees would tie.
"""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from gpulink.device import Array, Device, get_threads, using_threads
from gpulink.evaluation.random import random_uniform, substream
from gpulink.models.stacked.boosting import boosted_trees
from gpulink.models.stacked.examples import N_GROUPS, Examples
from gpulink.models.stacked.logistic import fit_logistic
from gpulink.models.stacked.stack import LoadedStack, Stack, Tree
from gpulink.progress import progress

PENALTY = 10.0  # The ridge penalty of the logistic regression.
MOST_REGRESSED = (6000, 14_000)  # About the most hidden links, and unlinked pairs, that a regression takes.

EXAMPLES_PER_RATIO, RATIOS = 400, (20, 600)  # See `_class_ratio`.
HEAD_START = 0.5  # Boosting starts from this share of the regression's logit.
# The boosted logit's share of the result at each of the RATIOS. The regression's makes up the rest.
BOOSTED_SHARES = (0.7, 0.85)
# The future is never quite like the past, so a forecast gains from a simpler model.
FORECAST_PENALTY, FORECAST_BOOSTED_SHARE = 100.0, 0.5

FOREST = {"n_estimators": 40, "max_depth": 14, "min_samples_leaf": 3, "max_features": "sqrt"}
FOREST_SHARE = 0.5

Result = TypeVar("Result")


class Learned(NamedTuple):
    stack: Stack  # The mean of the learners.
    left_out: np.ndarray  # Each example's logit by the learner that left it out.
    split_gains: np.ndarray  # For each input, how much its splits reduced the loss.
    library: str


def boost(examples: Examples, device: Device, streams: np.ndarray) -> Learned:
    """Grow trees that start from part of the regression's logit, and correct it."""
    xp, (coefficients, intercepts) = device.xp, _regressions(examples, device, streams)
    ratio = _class_ratio(examples)
    weights = device.asarray(_example_weights(examples, ratio), np.float32)
    linear = xp.zeros(weights.shape, dtype=np.float32)
    # A matrix product would round differently on each device.
    for of_input, values in zip(device.asarray(coefficients.T, np.float32), examples.table, strict=True):
        linear += of_input[:, None] * values
    linear += device.asarray(intercepts[:, None], np.float32)
    shifts = _balancing_shifts(device, HEAD_START * linear, weights, 1 / (1 + ratio))
    start = HEAD_START * linear + device.asarray(shifts[:, None], np.float32)
    weights *= device.asarray(np.where(examples.linked, 1, -1), np.float32)
    trees, split_gains, boosted = boosted_trees(device, examples.table, weights, start, streams)
    boosted_share = (
        FORECAST_BOOSTED_SHARE if examples.forecast else float(np.interp(ratio, RATIOS, BOOSTED_SHARES))
    )
    share = 1 - boosted_share + boosted_share * HEAD_START
    stacks = [
        Stack(
            share * intercepts[i] + boosted_share * shifts[i],
            share * coefficients[i],
            boosted_share,
            of_i,
            False,
        )
        for i, of_i in enumerate(trees)
    ]
    own = device.asarray(examples.group), xp.arange(examples.group.size)
    left_out = boosted_share * boosted[own] + (1 - boosted_share) * linear[own]
    return Learned(Stack.mean(stacks), device.to_host(left_out).astype(np.float64), split_gains, "gpulink")


def _class_ratio(examples: Examples) -> float:
    """Return the weight of the unlinked pairs in boosting, as a multiple of that of the hidden links.

    A high ratio turns the trees to the top of the list, but it needs many examples, and a sparse graph.
    """
    linked = examples.linked
    true_ratio = (1 / examples.chance[~linked]).sum() / linked.sum()
    return float(np.clip(min(linked.size // EXAMPLES_PER_RATIO, true_ratio // 3), *RATIOS))


def _balancing_shifts(device: Device, logits: Array, weights: Array, share: float) -> np.ndarray:
    """Return what to add to each row of logits so that its weighted mean chance is about `share`."""
    shifts = -device.xp.ceil(logits.mean(axis=1, dtype=np.float64))
    wanted = share * weights.sum(axis=1, dtype=np.float64)
    for _ in range(4):  # Small chances are nearly proportional to e^shift.
        chances = 1 / (1 + device.xp.exp(-(logits + shifts[:, None].astype(np.float32)).clip(-60, None)))
        shifts += device.xp.log(wanted / (weights * chances).sum(axis=1, dtype=np.float64))
    return np.asarray(device.to_host(shifts).round(1))  # This drops the digits in which devices differ.


def grow_forests(examples: Examples, device: Device, streams: np.ndarray) -> Learned:
    """Blend forests with the regressions. A forest draws rows by weight, so links must not be rare."""
    from gpulink.models.estimators import make_classifier

    coefficients, intercepts = _regressions(examples, device, streams)
    weights, left_out = _example_weights(examples, 3), np.empty(examples.group.size)

    def grow(group: int) -> tuple[Stack, np.ndarray, str]:
        seen, unseen = np.flatnonzero(examples.group != group), np.flatnonzero(examples.group == group)
        forest = make_classifier("random-forest", device, int(streams[group]) >> 34, **FOREST)
        rows = examples.table[:, device.asarray(seen)].T
        forest.fit(*map(device.asarray, (rows, examples.linked[seen], weights[group, seen])))
        fitted = forest.estimator.as_sklearn() if forest.library == "cuml" else forest.estimator
        trees = [
            Tree.of(
                tree.feature, tree.threshold, tree.children_left, tree.children_right, _link_share(tree.value)
            )
            for tree in (estimator.tree_ for estimator in fitted.estimators_)
        ]
        share = 1 - FOREST_SHARE
        stack = Stack(share * intercepts[group], share * coefficients[group], FOREST_SHARE, trees, True)
        logits = LoadedStack(stack, device).logits(examples.table[:, device.asarray(unseen)])
        left_out[unseen] = device.to_host(logits)
        split_gains = device.to_host(device.asarray(forest.estimator.feature_importances_, np.float64))
        return stack, split_gains, forest.library

    # A GPU's forest is grown from this thread, which has the right GPU selected.
    grown = _for_each_group(grow, on_threads=not device.can_run_rapids)
    stacks, split_gains, libraries = zip(*grown, strict=True)
    return Learned(Stack.mean(stacks), left_out, np.sum(split_gains, axis=0), libraries[0])


def _link_share(by_class: np.ndarray) -> np.ndarray:
    return np.asarray(by_class[:, 0, 1] / np.maximum(by_class[:, 0].sum(axis=1), 1e-300))


def _regressions(examples: Examples, device: Device, streams: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each learner's coefficients and intercept. They are fitted on the host, to a sample."""
    linked = examples.linked
    shares = np.array(MOST_REGRESSED) / np.maximum([linked.sum(), (~linked).sum()], 1) / (1 - 1 / N_GROUPS)
    of_links, of_unlinked = np.minimum(shares, 1)
    kept, samples = np.where(linked, of_links, of_unlinked), []
    for group, stream in enumerate(substream(streams, "regression")):
        drawn = random_uniform(stream, np.arange(linked.size)) < kept
        sample = np.flatnonzero(drawn & (examples.group != group))
        samples.append((sample, device.to_host(examples.table.take(device.asarray(sample), axis=1))))

    def regress(group: int) -> tuple[np.ndarray, float]:
        sample, table = samples[group]
        # Among the examples, a pair's odds are its true odds over its chance of being drawn.
        offset = -np.log(examples.chance[sample] * of_unlinked / of_links)
        return fit_logistic(table, linked[sample], FORECAST_PENALTY if examples.forecast else PENALTY, offset)

    # Rounding to float32 drops the last digits, in which builds of BLAS differ.
    terms = np.array([np.append(*fitted) for fitted in _for_each_group(regress)], np.float32).astype(
        np.float64
    )
    return terms[:, :-1], terms[:, -1]


def _example_weights(examples: Examples, unlinked_per_link: float) -> np.ndarray:
    """Return a row of weights per learner, which are 0 for the examples that it leaves out.

    Each unlinked pair counts for the number that it stands for, and the two classes are scaled to this ratio.
    """
    linked, seen = examples.linked, examples.group != np.arange(N_GROUPS)[:, None]
    links, unlinked = seen & linked, seen * np.where(linked, 0, 1 / examples.chance)
    scale = unlinked_per_link * links.sum(axis=1) / unlinked.sum(axis=1)
    return np.asarray(links + unlinked * scale[:, None])


def _for_each_group(work: Callable[[int], Result], on_threads: bool = True) -> list[Result]:
    """Run `work` for each group. Each gets one thread, so no result depends on the number of threads."""

    def alone(group: int) -> Result:
        with using_threads(1):
            return work(group)

    pool, results = ThreadPoolExecutor(get_threads()), []
    try:
        with threadpool_limits(1, "blas"), progress("learning", N_GROUPS) as bar:
            for result in (pool.map if on_threads else map)(alone, range(N_GROUPS)):
                results.append(result)
                bar.advance()
        return results
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


LEARNERS = {"gradient-boosting": boost, "random-forest": grow_forests}
