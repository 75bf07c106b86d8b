"""How often a list like the predicted one is right: hide links, predict again, and count those it finds."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from gpulink.evaluation.split import SplitOptions, split_graph
from gpulink.graph.batch import GraphBatch
from gpulink.progress import progress
from gpulink.ranking.selection import Allowed, Links, Selection

Predictor = Callable[[GraphBatch, Selection], Links]


def validation(
    batch: GraphBatch,
    predict: Predictor,
    selection: Selection,
    length: int,
    split: SplitOptions,
    repeats: int,
    seed: int,
) -> dict[str, Any]:
    """For a list of `length` links, or lists per node as selected. Each repeat ranks all allowed pairs."""
    if not selection.per_node:  # hiding links lowers the scores, so a least score would shorten the list
        selection = replace(selection, top=length, min_score=None)
    # Links that were "already tested" must be there to be found once hidden.
    if selection.exclude is not None:
        a, b = selection.exclude
        unlinked = ~batch.has_link(a, b)
        selection = replace(selection, exclude=(a[unlinked], b[unlinked]))
    runs = []
    with progress("validating", repeats) as bar:
        for repeat in range(repeats):
            with bar.step():
                training = split_graph(batch, split, seed, [repeat]).graph
                links = predict(training, selection) if length else Links.join(batch.device, [], 1)
                found = int(batch.has_link(links.a, links.b).sum())
                runs.append((found, links.size, Allowed(training, selection).count()))
    found, listed, pairs = np.array(runs, dtype=np.float64).T
    findable = pairs - Allowed(batch, selection).count()
    # An empty list has no precision; nor does a list that no hidden link was allowed into say anything.
    precision = (found / np.maximum(listed, 1))[(listed > 0) & findable.any()]
    return {
        "precision": float(precision.mean()) if precision.size else None,
        "precision_std": float(precision.std(ddof=1)) if precision.size > 1 else None,
        "chance": float((findable / np.maximum(pairs, 1)).mean()),
        "listed": float(listed.mean()),
        "hidden_links": float(findable.mean()),
        "hidden": split.hidden,
        "repeats": repeats,
        "seed": seed,
    }


def in_words(result: dict[str, Any]) -> str:
    if result["precision"] is None:
        cause = (
            "no links were listed" if result["hidden_links"] else "no hidden link was among the allowed pairs"
        )
        return f"the precision could not be measured: {cause}"
    spread = "" if result["precision_std"] is None else f" ± {result['precision_std']:.3f}"
    repeats = f"{result['repeats']} repeat{'s' * (result['repeats'] > 1)}"
    line = (
        f"precision {result['precision']:.3f}{spread} for {result['listed']:,.0f} links listed, with "
        f"{result['hidden']:.0%} of the links hidden ({repeats}); a guess would reach {result['chance']:.2g}"
    )
    if result["hidden_links"] < result["listed"]:
        line += f"; only {result['hidden_links']:,.0f} hidden links could be listed, which caps it"
    return line
