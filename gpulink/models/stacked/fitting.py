"""Fitting the stacked model to one graph."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gpulink.counts.triangles import triangles
from gpulink.device import Device
from gpulink.evaluation.random import streams, substream
from gpulink.evaluation.unlinked import count_unlinked
from gpulink.evaluation.weighted_sample import PairDraws
from gpulink.graph.batch import GraphBatch
from gpulink.graph.events import events_of, spans, time_in_words
from gpulink.indexes.scorer import Index
from gpulink.models.stacked.accuracy import accuracy_on, as_report
from gpulink.models.stacked.calibration import (
    MISSING_SHARE,
    fit_chances,
    fit_odds,
    missing_links,
    shift_to_total,
)
from gpulink.models.stacked.column_shares import column_shares
from gpulink.models.stacked.cuts import LATEST_GROUP, ActiveDraws, Window, examples_in_time, windows_of
from gpulink.models.stacked.examples import N_FOLDS, N_GROUPS, Examples, gather_examples, sample_unlinked
from gpulink.models.stacked.fitted_columns import columns_of
from gpulink.models.stacked.inputs import choose_scales, inputs_of, row_names, squash
from gpulink.models.stacked.learners import LEARNERS, Learned
from gpulink.models.stacked.model import Model
from gpulink.models.stacked.stack import LoadedStack
from gpulink.models.stacked.tiers import tiers_to_fit
from gpulink.models.stacked.tiers.extra import tiers_for
from gpulink.progress import progress

LEAST_LINKS = N_FOLDS
LEAST_UNLINKED = 10
SCALE_SAMPLE = 20_000  # About this many examples decide the inputs' scales.


def fit_model(graph: GraphBatch, classifier: str, seed: int, extra: Sequence[Index | str] = ()) -> Model:
    """Fit the model to a single graph, with the `extra` indexes among its inputs.

    The model is the mean of several learners. Each leaves out one group of folds, and the logits on those
    left-out examples calibrate the mean and estimate its accuracy.
    """
    facts: dict[str, Any] = {"nodes": graph.n_nodes, "links": graph.n_arcs}
    facts["bipartite"] = graph.members[0].first_side > 0
    if graph.n_arcs < LEAST_LINKS or count_unlinked(graph)[0] < LEAST_UNLINKED:
        return _fall_back(graph, facts)
    device, tiers, stream = graph.device, tiers_to_fit(graph) + tiers_for(extra), streams(seed, "auto")
    windows, inputs = windows_of(graph), inputs_of(tiers)
    with progress("fitting", 5) as bar:
        with bar.step(3):
            if windows:
                examples = examples_in_time(graph, windows, tiers, stream)
            else:
                examples = gather_examples(graph, tiers, stream)
        with bar.step(2):
            (stack, left_out, split_gains, library), scales = learn(examples, device, classifier, stream)
    slope, shift = fit_odds(left_out, examples)
    knots, shifts = fit_chances(slope * left_out + shift, examples)
    stack = replace(stack.rescaled(slope, shift), knots=knots, shifts=shifts)
    draws = ActiveDraws if windows else PairDraws
    table, stands_for = sample_unlinked(graph, tiers, substream(stream, "whole graph"), draws)
    logits = device.to_host(LoadedStack(stack, device).logits(squash(table, device.asarray(scales))))
    total = windows[0].n_new if windows else missing_links(graph)
    stack = replace(stack, shifts=shifts + shift_to_total(total, logits, stands_for))
    facts |= {"classifier": classifier, "library": library, "seed": seed}
    facts |= {"horizon": _horizon(graph, windows)} if windows else {"missing": MISSING_SHARE}
    facts["importances"] = importances(row_names(inputs), split_gains)
    if windows:
        tested = np.flatnonzero((examples.group == LATEST_GROUP) | (len(windows) == 1))
        measured = accuracy_on(examples.take(device, tested), left_out[tested], inputs, device)
        facts |= as_report(windows[0].n_events / events_of(graph).link.size, len(windows), measured)
    else:
        facts |= as_report(1 / N_FOLDS, examples.n_folds, accuracy_on(examples, left_out, inputs, device))
    if graph.records:
        used = {"direction": graph.directed, "weight": graph.has_weights, "time": bool(windows)}
        facts["columns"] = [name for name in used if used[name]]
    if features := graph.members[0].features:
        facts["feature_columns"] = columns_of(features)
        facts["node_features"] = column_shares(
            device, stack.learners, (slope, shift), examples, tiers, features.names
        )
    own = [index for index in extra if isinstance(index, Index)]
    return Model(facts, [one.name for one in inputs], scales, stack, tiers, own=own)


def _horizon(graph: GraphBatch, windows: list[Window]) -> dict[str, Any]:
    """Describe the latest window. The scores are chances of a link within as many further events."""
    latest, span = windows[0], [float(times[0]) for times in spans(graph)]
    return {
        "events": latest.n_events,
        "new_links": latest.n_new,
        "from": time_in_words(graph, latest.cut),
        "until": time_in_words(graph, span[1]),
        "span": span,
        "backtest": len(windows) > 1,
    }


def learn(
    examples: Examples, device: Device, classifier: str, stream: np.ndarray
) -> tuple[Learned, np.ndarray]:
    """Squash the examples' inputs in place, and fit the learners. Return those, and the inputs' scales."""
    scales = choose_scales(device.to_host(examples.table[:, :: 1 + examples.linked.size // SCALE_SAMPLE]))
    squash(examples.table, device.asarray(scales))
    return LEARNERS[classifier](examples, device, substream(stream, np.arange(N_GROUPS) + N_FOLDS)), scales


def _fall_back(graph: GraphBatch, facts: dict[str, Any]) -> Model:
    """Return a model that ranks by an index, for a graph that is too small to learn from.

    Without triangles, common neighbours say little, so the index is L3, unless the graph has no path of three
    links, as in a star. Node features on one side give every node a list, with links or without.
    """
    if graph.members[0].features and not facts["bipartite"]:
        return Model({**facts, "fallback": "FeatureCosine(hops=1)"})
    a, b = graph.links()
    longer_paths = bool(((graph.degree[a] > 1) & (graph.degree[b] > 1)).any())
    index = "L3" if facts["bipartite"] or (longer_paths and not triangles(graph).any()) else "RA"
    return Model({**facts, "fallback": index})


def importances(inputs: list[str], split_gains: Any) -> dict[str, float]:
    """Return each input's share of the gains, greatest first. The rows of an input's two ends are added."""
    shares = dict.fromkeys(inputs, 0.0)
    for name, share in zip(inputs, (split_gains / (split_gains.sum() or 1)).tolist(), strict=True):
        shares[name] += share
    return {name: round(shares[name], 6) for name in sorted(shares, key=lambda name: -shares[name])}
