"""How each kind of device is tuned for linear solves and random walks."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class SolverTuning:
    pass


CPU = SolverTuning()
GPU = SolverTuning()
