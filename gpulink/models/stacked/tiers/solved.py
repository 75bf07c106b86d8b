"""Inputs from the whole graph, which take matrix inverses and so need a small graph."""

from __future__ import annotations

from gpulink.device import Array
from gpulink.models.stacked.tier import Input, PairView, Tier, as_measured

MOST_NODES = 2500


def _walk_per_degree(view: PairView) -> Array:
    """Return RWR / (k_a + k_b): the chance that a walk from one end is at the other, per link of that end."""
    return view.ratio(view["RWR"], view.own("degree") + view.other("degree"))


INPUTS = [
    *as_measured("ACT", "MFI", "RWR(restart=0.02)", "LRW(steps=4)", "LRW(steps=5)"),
    Input("CosPlus", lambda view: view.xp.maximum(view["CosPlus"] + view["same component"], 0)),
    Input("RWR", lambda view: _walk_per_degree(view) * view["PA"]),
    Input("RWR over degree", _walk_per_degree),
    Input("RWR, small values", lambda view: view.xp.sqrt(view.xp.sqrt(view["RWR"]))),
]
TIER = Tier(
    "solved",
    INPUTS,
    indexes=("RWR", "ACT", "CosPlus", "MFI", "RWR(restart=0.02)", "LRW(steps=4)", "LRW(steps=5)"),
    affordable=lambda graph, leeway: graph.n_nodes**3 <= leeway * MOST_NODES**3,
)
