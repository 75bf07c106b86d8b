"""Fitting the stacked model to one graph, and measuring it on the folds that each learner did not see."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from gpulink.counts.triangles import triangles
from gpulink.device import Device, get_device, get_threads, using_threads
from gpulink.errors import notice, require_choice, require_int
from gpulink.evaluation.metrics import Ranked, parse_metrics
from gpulink.evaluation.random import streams, substream
from gpulink.evaluation.unlinked import count_unlinked
from gpulink.graph.batch import GraphBatch
from gpulink.models.stacked.examples import N_FOLDS, N_GROUPS, Examples, gather_examples
from gpulink.models.stacked.features import choose_gains, features_of, input_names, squash
from gpulink.models.stacked.learners import LEARNERS, Grown
from gpulink.models.stacked.logistic import fit_logistic
from gpulink.models.stacked.measures import affordable_tiers
from gpulink.models.stacked.model import Model
from gpulink.models.stacked.stack import LoadedStack, Stack
from gpulink.progress import progress

LEAST_LINKS = N_FOLDS
LEAST_UNLINKED = 10
METRICS = ("auc", "precision", "average_precision")
RIVALS = ("CN", "RA", "Jaccard", "PA", "L3")  # measured beside the model, on the same folds

PENALTY = 5.0
TREES_SHARE = 0.6  # of the blended logit
UNLINKED_PER_LINK = 10.0  # the classes' weights as the trees see them


class _Member(NamedTuple):
    stack: Stack
    grown: Grown
    held_out: np.ndarray  # its logits for the group that it did not see


def check_options(classifier: str | None, seed: int) -> tuple[str, int]:
    chosen = "gradient-boosting" if classifier is None else classifier
    return require_choice("auto's classifier", chosen, LEARNERS), require_int("seed", seed)


def fit_model(graph: GraphBatch, classifier: str | None = None, seed: int = 0) -> Model:
    """From the links of this batch of one, and nothing else."""
    classifier, seed = check_options(classifier, seed)
    facts = {"nodes": graph.n_nodes, "links": graph.n_links, "bipartite": graph.members[0].first_side > 0}
    if graph.n_links < LEAST_LINKS or count_unlinked(graph)[0] < LEAST_UNLINKED:
        return _fall_back(graph, facts)
    tiers, stream = affordable_tiers(graph), streams(seed, "auto")
    features = features_of(tiers)
    with progress("fitting", 2) as bar:
        with bar.step():
            examples = gather_examples(graph, tiers, stream)
        inputs = input_names(features)
        rivals = {name: examples.table[inputs.index(name)].copy() for name in RIVALS if name in inputs}
        gains = choose_gains(examples.table)
        examples = examples._replace(table=squash(examples.table, gains))
        with bar.step(), threadpool_limits(1, "blas"):
            members = _fit_members(examples, graph.device, classifier, stream)
    held_out = np.empty(len(examples.linked))
    for group, member in enumerate(members):
        held_out[examples.group == group] = member.held_out
    facts |= {
        "classifier": classifier,
        "library": members[0].grown.library,
        "seed": seed,
        "hidden": 1 / N_FOLDS,
        "accuracy": _accuracy({"auto": held_out, **rivals}, examples),
        "importances": _importances(inputs, sum(member.grown.gains for member in members)),
    }
    stack = Stack.mean([member.stack for member in members]).rescaled(*_calibration(held_out, examples))
    return Model(facts, features, gains, stack)


def _fall_back(graph: GraphBatch, facts: dict[str, Any]) -> Model:
    """Without triangles, common neighbours say little; but a star has no longer paths."""
    three_paths = graph.n_links > 0 and bool((graph.degree[graph.links()[0]] > 1).any())
    index = "L3" if facts["bipartite"] or (three_paths and not triangles(graph).any()) else "RA"
    notice(
        f"auto needs at least {LEAST_LINKS} links and {LEAST_UNLINKED} unlinked pairs to learn from, "
        f"so it ranks by {index}"
    )
    return Model({**facts, "fallback": index})


def _fit_members(examples: Examples, device: Device, classifier: str, stream: np.ndarray) -> list[_Member]:
    seeds = (substream(stream, "learners") >> np.uint64(34)).item() + np.arange(N_GROUPS)

    def fit(group: int) -> _Member:
        seen = examples.group != group
        table, linked, chance = examples.table[:, seen], examples.linked[seen], examples.chance[seen]
        weight = np.where(linked, 1, 1 / chance)
        weight[~linked] *= UNLINKED_PER_LINK * linked.sum() / weight[~linked].sum()
        grown = LEARNERS[classifier](table, linked, weight, device, int(seeds[group]))
        # Among the examples, a pair's odds are its true odds over its chance of being drawn.
        weights, intercept = fit_logistic(table, linked, PENALTY, offset=-np.log(chance))
        share = 1 - TREES_SHARE
        stack = Stack(
            share * intercept, share * weights, TREES_SHARE, grown.trees, classifier == "random-forest"
        )
        with using_threads(1):
            return _Member(
                stack, grown, LoadedStack(stack, get_device("cpu")).logits(examples.table[:, ~seen])
            )

    # A GPU's forest is grown from this thread, which has the right GPU selected.
    on_gpu = classifier == "random-forest" and device.name == "cuda"
    pool = ThreadPoolExecutor(get_threads())
    try:
        with progress("learning", N_GROUPS) as bar:
            members = []
            for member in (map if on_gpu else pool.map)(fit, range(N_GROUPS)):
                members.append(member)
                bar.advance()
        return members
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _calibration(held_out: np.ndarray, examples: Examples) -> tuple[float, float]:
    """The slope and shift that turn logits into the odds of being a hidden link."""
    offset = -np.log(examples.chance)
    slope = max(fit_logistic(held_out[None, :], examples.linked, 1.0, offset=offset)[0][0], 0.1)
    return slope, fit_logistic(held_out[None, :][:0], examples.linked, 0.0, offset=offset + slope * held_out)[
        1
    ]


def _accuracy(scores: dict[str, np.ndarray], examples: Examples) -> dict[str, dict[str, float]]:
    """Among all unlinked pairs: each one that was drawn counts for as many as it stands for."""
    table, linked = np.array(list(scores.values()), dtype=np.float64), examples.linked
    copies = np.diff(np.round(np.cumsum(1 / examples.chance[~linked])), prepend=0).astype(np.int64)
    ranked = Ranked(get_device("cpu"), table[:, linked], np.array([0, linked.sum()]))
    ranked.add_repeated_negatives(table[:, ~linked], copies)
    values = ranked.measure(parse_metrics(METRICS))[:, :, 0].T.round(6).tolist()
    return {name: dict(zip(METRICS, row, strict=True)) for name, row in zip(scores, values, strict=True)}


def _importances(inputs: list[str], gains: Any) -> dict[str, float]:
    shares = dict.fromkeys(inputs, 0.0)
    for name, share in zip(inputs, (gains / (gains.sum() or 1)).tolist(), strict=True):
        shares[name] += share
    return {name: round(shares[name], 6) for name in sorted(shares, key=lambda name: -shares[name])}
