"""How each kind of device is tuned for the sums over local communities."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class CommunityTuning:
    pass


CPU = CommunityTuning()
GPU = CommunityTuning()
