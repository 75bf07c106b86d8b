"""How each kind of device is tuned for whole rows of sums over walks."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class RowsTuning:
    # The time that a tile of sources takes for each entry of the adjacency, if one source alone takes 1.
    # A source joins a tile if that is quicker.
    tile_work: float
    fewest_in_tile: int = 4  # Fewer sources than this are quicker one by one.
    # A source with at most this many walks follows each by itself. That rounds differently, so all devices
    # share this setting. It must not exceed a quarter of FEW_SLOTS in topk/rows.py.
    few_walks: int = 256

    # Beside hubs, sources are taken by class if that is quicker. See topk/beside_hubs.py.
    least_hub_degree: int = 4096
    ranking_work: float = 20  # The work of ranking the targets for one class, for each link and node.
    split_work: float = 1  # This multiplies the estimate of a source's work by class.


CPU = RowsTuning(tile_work=5.0)
GPU = RowsTuning(tile_work=0.25)  # A tile's reads are coalesced, and its pulls need no barriers.
