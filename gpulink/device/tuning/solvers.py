"""How each kind of device is tuned for linear solves and random walks."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class SolverTuning:
    # The size of a block of vectors. Iterations read it many times, so on a CPU it should fit in the cache.
    block_bytes: int
    # The nodes in one task of a block kernel. It must not follow the number of threads, since it decides
    # how sums are rounded.
    nodes_per_task: int
    # The rows that a dense inversion hands to the library at once. Such a call takes well under a second,
    # so Ctrl-C is heeded, and the products around it are wide enough to run at full speed.
    panel_rows: int
    # These two rates are rough, and serve only to choose between factorising and iterating.
    dense_flops_per_second: float
    sparse_reads_per_second: float  # entries of a block, read through a sparse matrix


CPU = SolverTuning(
    block_bytes=4 << 20,
    nodes_per_task=512,
    panel_rows=768,
    dense_flops_per_second=5e10,
    sparse_reads_per_second=3e9,
)
GPU = SolverTuning(
    block_bytes=256 << 20,
    nodes_per_task=16,
    panel_rows=2048,
    dense_flops_per_second=2e13,
    sparse_reads_per_second=2e11,
)
