"""How each kind of device is tuned for linear solves and random walks."""

from __future__ import annotations

from dataclasses import dataclass, replace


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

# The GPU's two rates are those of an H100, whose clocks and bus give these peaks.
H100_DOUBLE_FLOPS, H100_BYTES_PER_SECOND = 3.3e13, 3.35e12


def for_card(double_flops: float, bytes_per_second: float) -> SolverTuning:
    """Return the tuning of a GPU with these peaks. A peak of 0, which it did not report, changes nothing."""
    return replace(
        GPU,
        dense_flops_per_second=GPU.dense_flops_per_second * (double_flops / H100_DOUBLE_FLOPS or 1),
        sparse_reads_per_second=GPU.sparse_reads_per_second * (bytes_per_second / H100_BYTES_PER_SECOND or 1),
    )
