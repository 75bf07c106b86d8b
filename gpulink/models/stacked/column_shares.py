"""Says how much each column of the node features mattered to a model.

The gains of the trees' splits would not do, since trees also split on noise. A column is judged on examples
that a learner has not seen, by how much worse it predicts them once that column's inputs are shuffled.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from gpulink.device import Device
from gpulink.evaluation.random import random_bits
from gpulink.models.stacked.examples import Examples
from gpulink.models.stacked.stack import LoadedStack, Stack
from gpulink.models.stacked.tier import Tier
from gpulink.models.stacked.tiers import feature_columns, node_features

TOGETHER = "(all columns together)"
MOST_EXAMPLES = 2048  # for each learner


def _rows_by_column(tiers: Sequence[Tier], names: list[str]) -> dict[str, list[int]]:
    rows: dict[str, list[int]] = defaultdict(list)
    first = 0
    for tier in tiers:
        for one in tier.inputs:
            if tier.name == feature_columns.TIER.name:
                rows[feature_columns.column_of(one.name)] += range(first, first + one.n_rows)
            elif one.name in node_features.FROM_FEATURES_ALONE:
                rows[names[0] if len(names) == 1 else TOGETHER] += range(first, first + one.n_rows)
            first += one.n_rows
    return rows


def column_shares(
    device: Device,
    learners: Sequence[Stack],
    odds: tuple[float, float],
    examples: Examples,
    tiers: Sequence[Tier],
    names: list[str],
) -> dict[str, float]:
    """Return for each column the share of the held-out loss that it saves, greatest first.

    `odds` are the slope and shift that turn a learner's logit into log odds. The examples are squashed.
    """
    rows = _rows_by_column(tiers, names)
    losses = np.zeros(1 + len(rows))
    for group, learner in enumerate(learners):
        unseen = np.flatnonzero(examples.group == group)
        unseen = unseen[np.argsort(random_bits(np.uint64(group), unseen))[:MOST_EXAMPLES]]
        some, stack = examples.take(device, unseen), LoadedStack(learner, device)
        for at, shuffled in enumerate([[], *rows.values()]):
            table, chosen = some.table.copy(), device.asarray(shuffled, np.int64)
            table[chosen] = device.xp.roll(table[chosen], 1, axis=1)  # The examples are in random order.
            logits = odds[0] * device.to_host(stack.logits(table)) + odds[1] - np.log(some.chance)
            losses[at] += np.logaddexp(0, np.where(some.linked, -logits, logits)).sum()
    shares = dict(zip(rows, (1 - losses[0] / losses[1:]).clip(0, 1).round(4).tolist(), strict=True))
    return {name: shares[name] for name in sorted(shares, key=lambda name: -shares[name])}
