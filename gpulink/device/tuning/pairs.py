"""How each kind of device is tuned for the counts of common neighbours and of walks."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class PairTuning:
    pass


CPU = PairTuning()
GPU = PairTuning()
