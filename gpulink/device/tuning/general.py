"""How each kind of device is tuned for array code, experiments and models."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class GeneralTuning:
    pass


CPU = GeneralTuning()
GPU = GeneralTuning()
