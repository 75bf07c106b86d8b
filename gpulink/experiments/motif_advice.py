"""Says which motifs can predict the arcs of a directed network."""

from __future__ import annotations

from collections.abc import Callable

import pandas as pd

from gpulink.experiments.auc_advice import NEAR_CHANCE
from gpulink.indexes.registry import MOTIFS
from gpulink.text import percent


def with_motifs(table: pd.DataFrame, predicts: Callable[[str], bool]) -> pd.DataFrame:
    """Add each motif's pattern to a table of features, and whether each feature does better than a guess."""
    patterns = [MOTIFS.get(feature, "") for feature in table.index]
    meanings = [f"An arc a→b has it if {pattern}. " if pattern else "" for pattern in patterns]
    return table.assign(
        advice=meanings + table["advice"], motif=patterns, predicts=[*map(predicts, table.index)]
    )


def motif_headline(table: pd.DataFrame, measured: pd.DataFrame, metric: str) -> str:
    """Name the motifs that predict, best first, and then the others. Each comes with its ceiling."""
    best = measured.groupby("feature")[metric].max()[list(MOTIFS)].sort_values(ascending=False, kind="stable")
    number, what = ("{:.3f}".format, "AUC") if metric == "auc" else (percent, "precision")
    useful, useless = [], []
    for motif, reached in best.items():
        ceiling = number(table.loc[motif, f"{metric}_upper"])
        if table.loc[motif, "predicts"]:
            useful.append(f"{motif} ({what} {number(reached)}, ceiling {ceiling})")
        else:
            useless.append(f"{motif} (ceiling {ceiling})")
    sentences = [f"Motifs that predict this network: {', '.join(useful) or 'none'}."]
    if useless:
        why = f"Below an AUC of {NEAR_CHANCE}" if metric == "auc" else "Not clearly better than a guess"
        sentences.append(f"{why}: {', '.join(useless)}.")
    return " ".join(sentences)
