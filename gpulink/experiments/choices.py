"""Records which model an adaptive index, such as CHA, chose on each training graph."""

from __future__ import annotations

import numpy as np
import pandas as pd

from gpulink.graph.batch import GraphBatch
from gpulink.indexes.adaptive import MODELS
from gpulink.indexes.scorer import Scorer
from gpulink.text import counted

NO_CHOICE = -1


def choices(scorer: Scorer, graphs: GraphBatch) -> np.ndarray:
    """Return a position in `MODELS` for each ranking and member. A sub-ranking has that of its first part."""
    chosen = np.full((len(scorer.rankings), graphs.n_members), NO_CHOICE, dtype=np.int8)
    for row, ranking in enumerate(scorer.rankings):
        if stands_for := scorer.columns[ranking.keys[0]].spec.stands_for:
            chosen[row] = [MODELS.index(model) for model in stands_for(graphs)]
    return chosen


def chosen_column(chosen: np.ndarray) -> dict[str, pd.api.extensions.ExtensionArray]:
    """Return the column `chosen`, or no column if no index is adaptive.

    The last axis holds the runs of one row, which gets their most frequent choice.
    """
    if (chosen == NO_CHOICE).all():
        return {}
    counts = np.stack([(chosen == model).sum(axis=-1).ravel() for model in range(len(MODELS))])
    usual = np.where(counts.any(axis=0), counts.argmax(axis=0), NO_CHOICE)
    return {"chosen": pd.array([model.name for model in MODELS], dtype="str").take(usual, allow_fill=True)}


def choice_notes(table: pd.DataFrame, unit: str) -> list[str]:
    """Say how often each model was chosen, in a table that has a row for each index and `unit`."""
    if "chosen" not in table:
        return []
    return [
        f"{index} chose "
        + ", ".join(f"{model} for {counted(n, unit)}" for model, n in models.value_counts().items())
        for index, models in table.dropna(subset="chosen").groupby("index", sort=False)["chosen"]
    ]
