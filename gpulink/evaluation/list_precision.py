"""How often a predicted list is right, if a given share of the true links is missing at random.

A trial hides some of the known links and predicts again. Its list holds hidden links and pairs that are
unlinked in the whole graph. Some of those pairs are the missing links that we want to count, so they must
not be taken for mistakes. They also cannot be seen, but a link that is missing at random ranks as a hidden
one does. So the trial goes down its list until it has passed as many unlinked pairs as the user's list
holds, counts the hidden links on the way, and scales that count by the missing links per hidden link.
The same trials therefore serve every share of missing links.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from gpulink.evaluation.missing import missing_per_known_link
from gpulink.evaluation.split import SplitOptions, split_graph
from gpulink.graph.batch import GraphBatch
from gpulink.progress import progress
from gpulink.text import counted, percent
from gpulink.topk.selection import Allowed, Links, Selection

Predictor = Callable[[GraphBatch, Selection], Links]
# It is given each trial's training graph, that graph together with its test links, and the trial's list.
TrialWatcher = Callable[[GraphBatch, GraphBatch, Links], None]

MISSING_SHARES = (0.02, 0.05, 0.1, 0.2, 0.4)
ASSUMPTION = (
    "These figures assume that links are missing uniformly at random. They are no forecast: links that "
    "form later, or that another experiment finds, are usually much harder to predict."
)

# A trial's list must be longer than the user's, since hidden links take places in it.
LEAST_DEPTH = 10_000  # One list of this length costs little more than a short one.
DEEPENING = 8  # A list that proves too short is made again, this many times as long.


def random_trials(
    batch: GraphBatch,
    predict: Predictor,
    selection: Selection,
    listable: Selection,
    length: int,
    split: SplitOptions,
    repeats: int,
    seed: int,
    watch: TrialWatcher | None = None,
) -> dict[str, Any]:
    """Estimate the precision of a list of `length` links, or of lists per node as selected.

    Each repeat ranks all allowed pairs. `listable` has the sources and targets that the user's list could
    hold, among which a guess is made for comparison.
    """
    runs = []
    with progress("validating", repeats, independent=True) as bar:
        for repeat in range(repeats):
            with bar.step():
                training = split_graph(batch, split, seed, [repeat]).graph
                counts = _trial(batch, training, predict, selection, watch) if length else (0, 0)
                runs.append((*counts, Allowed(training, listable).count()))
    found, listed, pairs = np.array(runs, dtype=np.float64).T
    n_allowed = Allowed(batch, listable).count()
    findable = pairs - n_allowed
    # Trials with an empty list have no precision. If no hidden link was among the allowed pairs, no trial
    # tells us anything.
    found_per_listed = (found / np.maximum(listed, 1))[(listed > 0) & findable.any()]

    def if_missing(share: float) -> dict[str, Any]:
        per_hidden = missing_per_known_link(share) * batch.n_arcs / (batch.n_arcs - training.n_arcs)
        estimates, n_missing = per_hidden * found_per_listed, per_hidden * float(findable.mean())
        return {
            "missing": share,
            "precision": min(float(estimates.mean()), 1.0) if estimates.size else None,
            "precision_std": float(np.minimum(estimates, 1).std(ddof=1)) if estimates.size > 1 else None,
            "capped": bool(estimates.size and estimates.mean() > 1),
            "chance": min(n_missing / max(n_allowed, 1), 1.0),
            "missing_links": n_missing,
        }

    rows = {share: if_missing(share) for share in sorted({*MISSING_SHARES, float(split.hidden)})}
    return {
        **{name: rows[float(split.hidden)][name] for name in ("precision", "precision_std", "chance")},
        "by_missing": list(rows.values()),
        "assumption": ASSUMPTION,
        "listed": float(listed.mean()),
        "hidden_links": float(findable.mean()),
        "hidden": split.hidden,
        "repeats": repeats,
        "seed": seed,
    }


def _trial(
    whole: GraphBatch,
    training: GraphBatch,
    predict: Predictor,
    selection: Selection,
    watch: TrialWatcher | None,
) -> tuple[int, int]:
    """Count the hidden links and the unlinked pairs in each list, down to its last wanted unlinked pair."""
    xp, wanted = whole.device.xp, selection.limit or 0
    if selection.max_per_node:  # A hidden link must not use up a place that the user's list gives to a pair.
        links = predict(training, replace(selection, uncounted=whole))
        found = int(whole.has_arc(links.a, links.b).sum())
        if watch:
            watch(training, whole, links)
        return found, links.size - found
    longest = wanted + whole.n_arcs - training.n_arcs
    depth = 2 * wanted + 2 if selection.per_node else max(2 * wanted, LEAST_DEPTH)
    found = listed = 0
    while True:
        depth = min(depth, longest)
        deeper = replace(selection, per_node=depth) if selection.per_node else replace(selection, top=depth)
        links = predict(training, deeper)
        hidden, row = whole.has_arc(links.a, links.b), xp.arange(links.size)
        place = row if links.ranks is None or not selection.per_node else links.ranks - 1
        unlinked_before = xp.cumsum(~hidden) - ~hidden
        unlinked_before -= unlinked_before[row - place]
        in_list = unlinked_before < wanted
        # These are the last rows of the lists that were cut off before they had enough unlinked pairs.
        cut_off = (place == depth - 1) & (unlinked_before + ~hidden < wanted)
        in_list &= ~xp.isin(row - place, (row - place)[cut_off])
        found, listed = found + int((in_list & hidden).sum()), listed + int((in_list & ~hidden).sum())
        if not cut_off.any():
            if watch:
                watch(training, whole, links)
            return found, listed
        depth *= DEEPENING
        if selection.per_node:
            selection = replace(selection, sources=links.a[cut_off])


def in_words(result: dict[str, Any]) -> str:
    """Describe `attrs["validation"]` in plain text: the precision by share, and what that assumes."""
    if result["precision"] is None:
        cause = (
            "no links were listed" if result["hidden_links"] else "no hidden link was among the allowed pairs"
        )
        return f"the precision could not be measured: {cause}"
    rows = result["by_missing"]
    estimates = ", ".join(f"{row['precision']:.3f} with {percent(row['missing'])} missing" for row in rows)
    hidden, repeats = percent(result["hidden"]), counted(result["repeats"], "repeat")
    sentences = [
        f"the precision of {result['listed']:,.0f} listed links depends on the share of the true links that "
        f"is missing: about {estimates}"
        f" (from {repeats} with {hidden} hidden).",
        f"With {hidden} missing, a guess would reach {result['chance']:.2g}.",
    ]
    if capped := [row["missing"] for row in rows if row["capped"]]:
        sentences.append(
            f"From {percent(capped[0])} on, the estimate is capped at 1, "
            "which suggests that fewer links than that are missing."
        )
    return " ".join([*sentences, result["assumption"]])
