"""How each kind of device is tuned for the search for the best links."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from gpulink.device.teams import ANY_SIZE, TeamShape


@dataclass(frozen=True)
class TopkTuning:
    # A source that overflows one team's table goes on to the next team. `up_to` is the table's slots.
    on_chip_teams: tuple[TeamShape, ...]
    main_memory_teams: tuple[TeamShape, ...]
    # Whether the kernels are built with hashed_sums.cuh or dense_sums.cuh, which need different arrays.
    hashed_tables: bool

    # The search for one list goes in growing rounds, so that early rounds set a threshold for later ones.
    # Their sizes are in reads of the adjacency for each thread.
    first_round: int
    round_growth: int
    unordered_round_growth: int  # Where all ceilings are equal, the threshold rises more slowly.
    least_sources_per_thread: int  # A round has this many, however long they take, so that no thread is idle.
    rounds_in_node_order: bool  # Otherwise a round starts with the sources of highest ceiling, such as hubs.
    first_round_per_link: int = 64  # The first round must also be long enough to fill the list.
    longest_round: int = 1 << 29  # Longer rounds would stall the progress bar.
    longest_scored_round: int = 1 << 26  # The work of scoring pairs one by one is harder to estimate.
    ordering_pays_from: int = 64  # Sorting sources by ceiling pays from this many reads for each source.

    places_per_launch: int = 1 << 40  # The most places in lists per node that a launch fills for each thread.
    hubs_pay_from: int = 48  # Preparing the hubs takes as long as following this many paths for each link.
    links_per_strong_pair: int = 16  # `top` follows only strong paths if there are so many links per place.
    most_mark_words: int = 32  # Each word of a node's marks stands for 32 hubs.
    # From this share of all pairs linked, rows are added as bits, eight nodes in one vector operation.
    bit_rows_from_density: float = math.inf
    degree_per_piece: int = 256  # A source in main memory gets one team for each so many neighbours.


CPU = TopkTuning(
    on_chip_teams=(TeamShape(ANY_SIZE, lanes=1),),
    main_memory_teams=(),
    hashed_tables=False,
    first_round=1 << 13,
    round_growth=8,
    unordered_round_growth=3,
    least_sources_per_thread=1,
    rounds_in_node_order=True,  # Sources with nearby ids find each other's rows in the cache.
    places_per_launch=1 << 19,
)
# A node's marks must fit one vector register.
CPU_WITH_AVX512 = replace(CPU, bit_rows_from_density=0.1, most_mark_words=16)
GPU = TopkTuning(
    on_chip_teams=(TeamShape(512, lanes=32, min_blocks=4), TeamShape(4096, lanes=256, min_blocks=2)),
    main_memory_teams=(
        TeamShape(1 << 20, lanes=256, min_blocks=2),
        TeamShape(ANY_SIZE, lanes=256, min_blocks=2),
    ),
    hashed_tables=True,
    first_round=1 << 22,  # A round takes milliseconds, however little it holds.
    round_growth=32,
    unordered_round_growth=16,
    least_sources_per_thread=0,
    rounds_in_node_order=False,
)
