"""How each kind of device is tuned for whole rows of sums over walks."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class RowsTuning:
    # The time that a tile of sources takes for each entry of the adjacency, if one source alone takes 1.
    # A source joins a tile if that is quicker.
    tile_work: float
    fewest_in_tile: int = 4  # Fewer sources than this are quicker one by one.


CPU = RowsTuning(tile_work=1.0)
GPU = RowsTuning(tile_work=0.25)  # A tile's reads are coalesced, and its pulls need no barriers.
