"""Says how much each column of the node features mattered to a model."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from gpulink.models.stacked.tier import Tier
from gpulink.models.stacked.tiers import feature_columns, node_features
from gpulink.text import printable

TOGETHER = "(all columns together)"
MOST_SHOWN = 6


def column_shares(
    importances: Mapping[str, float], tiers: Sequence[Tier], names: list[str]
) -> dict[str, float]:
    """Add up the inputs' importances by the user's column names, greatest first."""
    shares: defaultdict[str, float] = defaultdict(float)
    for tier in tiers:
        for one in tier.inputs:
            if tier.name == feature_columns.TIER.name:
                shares[feature_columns.column_of(one.name)] += importances[one.name]
            elif tier.name in node_features.NAMES:
                shares[names[0] if len(names) == 1 else TOGETHER] += importances[one.name]
    return {name: round(shares[name], 6) for name in sorted(shares, key=lambda name: -shares[name])}


def features_in_words(facts: Mapping[str, Any]) -> list[str]:
    """Return the lines about node features for a model's summary. Without features there are none."""
    lines = []
    if shares := facts.get("node_features"):
        leading = "; ".join(f"{name} {share:.0%}" for name, share in list(shares.items())[:MOST_SHOWN])
        lines.append(printable(f"node features gave {sum(shares.values()):.0%} of the gains: {leading}"))
    if newcomers := facts.get("newcomers"):
        own = newcomers["accuracy"]["auto"]
        lines.append(
            f"a node without links is scored by a second model; on held-out nodes, AUC {own['auc']:.3f}, "
            f"precision {own['precision']:.3f}"
        )
    return lines
