"""How each kind of device is tuned for the counts of common neighbours and of walks."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from gpulink.device.teams import ANY_SIZE, TeamShape


@dataclass(frozen=True)
class PairTuning:
    # A pair that needs more binary search steps than this is faster when it is grouped by its hub.
    most_search_steps: int
    # Up to this many nodes, a hub's neighbours are marked with a byte each in place of a bit.
    most_byte_marks: int
    # The most marks to keep on-chip, as far as on-chip memory allows.
    most_on_chip_marks: int
    # Adding a walk to a tally takes as long as this many reads.
    reads_per_tally: int
    # Whether a tally may have 16-bit counts. A GPU has no atomic operations so narrow.
    short_counts: bool
    # The teams that count walks, by the number of entries that a task reads. Each takes a second or two to
    # compile. With none, there is one launch, and every team has arrays over all nodes.
    walk_shapes: tuple[TeamShape, ...]
    # The team whose tally is on-chip. It is a fifth faster than one of 512 lanes.
    window_shape: TeamShape = TeamShape(math.inf, 1024, 16, sorts_tasks=True)  # noqa: RUF009
    # A task that reads fewer entries keeps its tally in the L2 cache, and would leave a whole block idle.
    window_from_entries: int = 1 << 13
    # With fewer entries per row and window, cutting rows into windows costs more than a tally in main memory.
    entries_per_slice: int = 2
    # With so many linked pairs for each first end, their simple paths are found from their walks.
    linked_pairs_per_end: int = 4
    # Whether the kernels can tally the rows of kernels/simd/packed_rows.cuh.
    packs_rows: bool = False
    # Graphs of up to this many nodes may go to paths_by_pair.cu, which pays only with AVX-512.
    most_by_pair_nodes: int = 0
    # With more pairs for each node, or more two-step walks from a pair's ends, sharing a source is faster.
    by_pair_crowding: float = 2
    by_pair_walks: float = 400


CPU = PairTuning(
    most_search_steps=48,
    most_byte_marks=1 << 19,  # This is half of a usual L2 cache.
    most_on_chip_marks=0,
    reads_per_tally=1,
    short_counts=True,
    walk_shapes=(),
)
CPU_WITH_AVX512 = replace(CPU, packs_rows=True, most_by_pair_nodes=4096)
GPU = PairTuning(
    most_search_steps=256,
    most_byte_marks=0,
    most_on_chip_marks=ANY_SIZE,
    reads_per_tally=4,
    short_counts=False,
    # Each shape keeps 512 lanes on a multiprocessor, which leaves 128 registers for each lane.
    walk_shapes=(
        TeamShape(1 << 8, lanes=8, group=4, min_blocks=4, sorts_tasks=True),
        TeamShape(1 << 11, lanes=32, group=8, min_blocks=4, sorts_tasks=True),
        TeamShape(ANY_SIZE, lanes=256, group=16, min_blocks=2, sorts_tasks=True),
    ),
)
