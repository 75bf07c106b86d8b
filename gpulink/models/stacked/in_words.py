"""Puts a model's summary into words, for the command line and the report."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from gpulink.text import printable

MOST_SHOWN, LEAST_SHOWN = 6, 0.01  # of the feature columns


def describe(facts: dict[str, Any]) -> list[str]:
    """Put a model's `summary()` into a few lines."""
    if facts["fallback"]:
        size = f"{facts['nodes']:,} nodes and {facts['links']:,} links"
        return [
            f"auto ranks by {facts['fallback']}: {size} gave too few links or unlinked pairs to learn from"
        ]
    own = facts["accuracy"]["auto"]
    leading = "; ".join(f"{name} {share:.0%}" for name, share in list(facts["importances"].items())[:5])
    return [
        f"auto ({facts['classifier']}, fitted to {facts['links']:,} links), {how_tested(facts)}: "
        f"AUC {own['auc']:.3f}, precision {own['precision']:.3f}, "
        f"average precision {own['average_precision']:.3f}",
        f"features that mattered most: {printable(leading)}",
        *features_in_words(facts),
        *meaning_of_scores(facts),
    ]


def how_tested(facts: dict[str, Any]) -> str:
    """Say which links the model's accuracy was measured on."""
    if "horizon" not in facts:
        return f"on held-out folds of {facts['hidden']:.0%} of the links"
    horizon = facts["horizon"]
    links = f"the {horizon['new_links']:,} links that formed from {horizon['from']} on"
    return f"in a forecast of {links}" if horizon["backtest"] else f"on held-out parts of {links}"


def meaning_of_scores(facts: dict[str, Any]) -> list[str]:
    """Return a line on what the scores assume, or none if the model was not calibrated."""
    if horizon := facts.get("horizon"):
        return [
            f"a score is the chance that the pair gets its first link within the next {horizon['events']:,} "
            f"events, if links keep forming as they did in the last {horizon['events']:,} "
            f"({horizon['from']} to {horizon['until']})"
        ]
    if "missing" not in facts:
        return []
    return [
        f"a score is the chance that the pair is a link, if {facts['missing']:.0%} of the true links are "
        "missing uniformly at random; it is no forecast"
    ]


def features_in_words(facts: Mapping[str, Any]) -> list[str]:
    """Return the lines about node features for a model's summary. Without features there are none."""
    lines = []
    if shares := facts.get("node_features"):
        leading = [f"{name} {share:.0%}" for name, share in shares.items() if share >= LEAST_SHOWN]
        said = "; ".join(leading[:MOST_SHOWN]) or "none"
        lines.append(printable(f"node features that mattered, by the held-out loss that each saves: {said}"))
    if newcomers := facts.get("newcomers"):
        own = newcomers["accuracy"]["auto"]
        lines.append(
            f"a node without links is scored by a second model; on held-out nodes, AUC {own['auc']:.3f}, "
            f"precision {own['precision']:.3f}"
        )
    return lines
