"""How each kind of device is tuned for the sums over local communities."""

from __future__ import annotations

from dataclasses import dataclass, replace

from gpulink.device.teams import ANY_SIZE, TeamShape


@dataclass(frozen=True)
class CommunityTuning:
    # Whether a NodeTable is a hash table or an array over all nodes. This must match how the device builds
    # kernels/lib/node_table.cuh.
    hashed_node_tables: bool
    # The teams of community_pairs.cu, by the sum of a pair's two degrees.
    pair_teams: tuple[TeamShape, ...]
    # The teams of community_sources.cu, by the source's degree.
    source_teams: tuple[TeamShape, ...]
    # Grouping pairs by source repays its planning once their sources' degrees add up to this.
    min_grouped_work: int
    # Sources of lower degree seldom have enough pairs to be grouped, so their pairs are not even sorted.
    min_source_degree: int = 24
    # Above this source degree, a whole team shares each pair. Below it, each group takes its own pairs.
    shared_pair_degree: int = 1023
    # A task's bit rows aim for this size. Larger ones leave the cache, and smaller are rebuilt too often.
    task_row_bytes: int = 8 << 20
    # Graphs of up to this many nodes may go to community_matrix.cu.
    most_matrix_nodes: int = 0
    # Filling its matrices pays if they hold at most this many links for each pair.
    matrix_links_per_pair: float = 32
    # With this many pairs for each node, sharing the work at their sources is faster.
    matrix_crowding: float = 8
    # Its time grows with the square of the sum of a pair's degrees. The root mean square may be this much.
    matrix_pair_degree: float = 180
    # The teams of link_tiles.cu, by the node's degree.
    tile_teams: tuple[TeamShape, ...] = (TeamShape(128, group=8), TeamShape(ANY_SIZE, 512, sorts_tasks=True))


_ONE_THREAD = TeamShape(ANY_SIZE, lanes=1, group=1, sorts_tasks=True)

CPU = CommunityTuning(
    hashed_node_tables=False,
    # Only the pairs that are large enough to hold up the others are worth sorting.
    pair_teams=(TeamShape(2048, lanes=1, group=1), _ONE_THREAD),
    source_teams=(_ONE_THREAD,),
    min_grouped_work=1 << 14,
)
CPU_WITH_AVX512 = replace(CPU, most_matrix_nodes=2048)  # A larger matrix leaves the L2 cache.
# These kernels wait on memory, so each min_blocks asks for as many warps as fit without spilling registers.
GPU = CommunityTuning(
    hashed_node_tables=True,
    pair_teams=(
        TeamShape(128, lanes=32, group=16, min_blocks=7),
        TeamShape(2048, lanes=256, min_blocks=4),
        TeamShape(ANY_SIZE, lanes=1024, sorts_tasks=True),
    ),
    source_teams=(
        TeamShape(128, lanes=64, group=8, min_blocks=6),
        TeamShape(1023, lanes=128, min_blocks=3),
        TeamShape(4095, lanes=128, min_blocks=3),
        # This team is short of registers, but with fewer lanes a hub's tasks would end long after the rest.
        TeamShape(ANY_SIZE, lanes=512, sorts_tasks=True),
    ),
    min_grouped_work=1 << 19,
)
