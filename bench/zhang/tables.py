"""Compares the paper's figures with gpulink's, each within a tolerance."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import gpulink as gl

WALK = "(steps=4,restart=0.15,weight=none)"
# The paper's names, where gpulink's index or its parameters differ. It states no parameters: these fit it.
OUR_NAMES = {
    "LocalPath": "LP3",
    "Katz": "Katz-full",
    "Sorenson": "SI",
    "LHN": "LHN-I",
    "LHNII": "LHN-II",
    "LRW": f"LRW{WALK}",
    "SRW": f"SRW{WALK}",
    "TSCN": "TSCN(epsilon=0.01)",
}
DIVERGENT_AUC_TOLERANCE = 0.03  # TSCN's series diverges at the paper's epsilon; its R is not checked at all
TOLERANCE = {"S1": 0.03, "S2": 0.012, "S3": 0.035}
TITLES = {
    "S1": "AUC and robustness of three indexes",
    "S2": "AUC of 22 indexes",
    "S3": "robustness of 22 indexes",
}


def published() -> pd.DataFrame:
    """Return a row per figure: table, network, index, quantity, paper, target, tolerance (NaN: unchecked)."""
    wide = pd.read_csv(Path(__file__).with_name("published.csv"), index_col=["table", "network", "index"])
    figures = wide.rename_axis(columns="quantity").stack().dropna().rename("paper").reset_index()
    is_auc, is_tscn = figures["quantity"] == "auc", figures["index"] == "TSCN"
    figures["target"] = figures["paper"]
    # Table S2 contradicts Table S1 on the three indexes that both give for C. elegans. S1 is the target.
    twice = (figures["network"] == "celegans") & is_auc & figures["index"].isin(["CN", "Jaccard", "RA"])
    figures.loc[twice, "target"] = figures[twice].groupby("index")["paper"].transform("first")
    figures["tolerance"] = figures["table"].map(TOLERANCE)
    figures.loc[is_tscn, "tolerance"] = np.where(is_auc[is_tscn], DIVERGENT_AUC_TOLERANCE, np.nan)
    return figures


def measure(figures: pd.DataFrame, graph: gl.Graph, repeats: int, seed: int) -> pd.DataFrame:
    """Add two columns to one network's figures: `ours`, and whether that `misses` the target."""
    names = figures["index"].replace(OUR_NAMES)
    table = gl.robustness(graph, list(names.unique()), repeats=repeats, seed=seed).table
    ours = [table.loc[name, quantity] for name, quantity in zip(names, figures["quantity"], strict=True)]
    within = (figures["target"] - ours).abs() <= figures["tolerance"]
    return figures.assign(ours=ours, misses=figures["tolerance"].notna() & ~within)


def lines(figures: pd.DataFrame) -> Iterator[str]:
    marks = np.select(
        [figures["misses"], figures["tolerance"].isna(), figures["target"] != figures["paper"]],
        ["!", "?", "*"],
        " ",
    )
    cells = figures.assign(
        cell=[
            f"{o:.3f} ({p:.3f}){mark}"
            for o, p, mark in zip(figures["ours"], figures["paper"], marks, strict=True)
        ],
        gap=(figures["ours"] - figures["target"]).abs(),
    )
    for name, table in cells.groupby("table"):
        rows = ["index"] if name == "S2" else ["network", "index"]
        across = "network" if name == "S2" else "quantity"
        grid = table.pivot_table("cell", rows, across, aggfunc="first", sort=False).rename_axis(columns=None)
        yield f"Table {name}: {TITLES[name]}, ours (paper)\n{grid.to_string()}\n"
    yield "! outside its tolerance   ? not checked   * checked against Table S1, which S2 contradicts\n"
    for (name, tolerance), checked in cells.groupby(["table", "tolerance"]):
        worst = checked.loc[checked["gap"].fillna(np.inf).idxmax()]
        yield (
            f"{name}: {(~checked['misses']).sum()} of {len(checked)} within ±{tolerance:g}; widest gap "
            f"{worst['gap']:.4f} ({worst['network']}, {worst['index']}, {worst['quantity']})"
        )
