"""Fitting the stacked model to one graph."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from gpulink.counts.triangles import triangles
from gpulink.device import Device, get_device, get_threads, using_threads
from gpulink.evaluation.random import streams, substream
from gpulink.evaluation.unlinked import count_unlinked
from gpulink.graph.batch import GraphBatch
from gpulink.models.stacked.calibration import MISSING_SHARE, fit_chances, fit_odds, shift_to_total
from gpulink.models.stacked.examples import N_FOLDS, N_GROUPS, Examples, gather_examples, sample_unlinked
from gpulink.models.stacked.inputs import choose_scales, inputs_of, row_names, squash
from gpulink.models.stacked.learners import LEARNERS, Learner
from gpulink.models.stacked.logistic import fit_logistic
from gpulink.models.stacked.measures import affordable_tiers
from gpulink.models.stacked.model import Model
from gpulink.models.stacked.stack import LoadedStack, Stack
from gpulink.progress import progress

LEAST_LINKS = N_FOLDS
LEAST_UNLINKED = 10

PENALTY = 6.0  # The ridge penalty of the logistic regression.

Item = TypeVar("Item")
Result = TypeVar("Result")


def fit_model(graph: GraphBatch, classifier: str, seed: int) -> Model:
    """Fit the model to a single graph, from its links alone.

    The model is the mean of several learners. Each leaves out one group of folds, and the logits on those
    left-out examples calibrate the mean.
    """
    facts: dict[str, Any] = {"nodes": graph.n_nodes, "links": graph.n_links}
    facts["bipartite"] = graph.members[0].first_side > 0
    if graph.n_links < LEAST_LINKS or count_unlinked(graph)[0] < LEAST_UNLINKED:
        return _fall_back(graph, facts)
    tiers, stream = affordable_tiers(graph), streams(seed, "auto")

    def learn_without(group: int) -> Learner:
        unseen = examples.group == group
        learner = learn(examples.take(~unseen), graph.device, classifier, substream(stream, f"group {group}"))
        left_out[unseen] = learner.logits(examples.table[:, unseen])
        return learner

    with progress("fitting", 2) as bar:
        with bar.step():
            examples, scales = squashed(gather_examples(graph, tiers, stream))
        left_out = np.empty(len(examples.linked))
        with bar.step():
            learners = map_on_threads(learn_without, range(N_GROUPS), graph.device, classifier)
    slope, shift = fit_odds(left_out, examples)
    knots, shifts = fit_chances(slope * left_out + shift, examples)
    stack = Stack.mean([learner.stack for learner in learners]).rescaled(slope, shift)
    stack = replace(stack, knots=knots, shifts=shifts)
    table, stands_for = sample_unlinked(graph, tiers, substream(stream, "whole graph"))
    logits = LoadedStack(stack, get_device("cpu")).logits(squash(table, scales))
    stack = replace(stack, shifts=shifts + shift_to_total(graph, logits, stands_for))
    inputs = inputs_of(tiers)
    facts |= {
        "classifier": classifier,
        "library": learners[0].library,
        "seed": seed,
        "missing": MISSING_SHARE,
        "importances": _importances(row_names(inputs), sum(learner.split_gains for learner in learners)),
    }
    return Model(facts, inputs, scales, stack)


def squashed(examples: Examples) -> tuple[Examples, np.ndarray]:
    scales = choose_scales(examples.table)
    return examples._replace(table=squash(examples.table, scales)), scales


def learn(examples: Examples, device: Device, classifier: str, stream: np.ndarray) -> Learner:
    """Fit trees and a logistic regression. The regression orders the very best pairs, which trees tie."""
    # Among the examples, a pair's odds are its true odds over its chance of being drawn.
    coefficients, intercept = fit_logistic(examples.table, examples.linked, PENALTY, -np.log(examples.chance))
    return LEARNERS[classifier](examples, coefficients, intercept, device, stream.item() >> 34)


def map_on_threads(
    work: Callable[[Item], Result], items: Sequence[Item], device: Device, classifier: str
) -> list[Result]:
    """Run `work` on each item. Each gets one thread, so no result depends on the number of threads."""

    def alone(item: Item) -> Result:
        with using_threads(1):
            return work(item)

    # A GPU's forest is grown from this thread, which has the right GPU selected.
    on_gpu = classifier == "random-forest" and device.can_run_rapids
    pool, results = ThreadPoolExecutor(get_threads()), []
    try:
        with threadpool_limits(1, "blas"), progress("learning", len(items)) as bar:
            for result in map(alone, items) if on_gpu else pool.map(alone, items):
                results.append(result)
                bar.advance()
        return results
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _fall_back(graph: GraphBatch, facts: dict[str, Any]) -> Model:
    """Return a model that ranks by an index, for a graph that is too small to learn from.

    Without triangles, common neighbours say little, so the index is L3, unless the graph has no path of three
    links, as in a star.
    """
    a, b = graph.links()
    longer_paths = bool(((graph.degree[a] > 1) & (graph.degree[b] > 1)).any())
    index = "L3" if facts["bipartite"] or (longer_paths and not triangles(graph).any()) else "RA"
    return Model({**facts, "fallback": index})


def _importances(inputs: list[str], split_gains: Any) -> dict[str, float]:
    """Return each input's share of the gains, greatest first. The rows of an input's two ends are added."""
    shares = dict.fromkeys(inputs, 0.0)
    for name, share in zip(inputs, (split_gains / (split_gains.sum() or 1)).tolist(), strict=True):
        shares[name] += share
    return {name: round(shares[name], 6) for name in sorted(shares, key=lambda name: -shares[name])}
