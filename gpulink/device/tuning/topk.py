"""How each kind of device is tuned for the search for the best links."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class TopkTuning:
    pass


CPU = TopkTuning()
GPU = TopkTuning()
