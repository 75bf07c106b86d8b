"""The thresholds, team sizes and choices of method that suit each kind of device.

Code outside device/ never asks which device it runs on. It reads `device.tuning` instead. No setting here
changes a counted score or a list: it changes only how long they take.
"""

from __future__ import annotations

from dataclasses import dataclass

from gpulink.device.tuning import community, general, pairs, rows, solvers, topk


@dataclass(frozen=True)
class Tuning:
    general: general.GeneralTuning
    pairs: pairs.PairTuning
    community: community.CommunityTuning
    solvers: solvers.SolverTuning
    topk: topk.TopkTuning
    rows: rows.RowsTuning


CPU_TUNING = Tuning(general.CPU, pairs.CPU, community.CPU, solvers.CPU, topk.CPU, rows.CPU)
GPU_TUNING = Tuning(general.GPU, pairs.GPU, community.GPU, solvers.GPU, topk.GPU, rows.GPU)
