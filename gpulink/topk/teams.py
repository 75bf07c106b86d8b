"""The teams that the top-k kernels run on, and the lengths of their working arrays."""

from __future__ import annotations

from functools import lru_cache
from types import SimpleNamespace
from typing import Any, NamedTuple

from gpulink.device.kernel import OnChip, load_kernel, round_up
from gpulink.device.teams import ANY_SIZE, TeamShape
from gpulink.device.tuning.topk import TopkTuning
from gpulink.topk.hubs import BITS_PER_STRIP

LONGEST_LIST = 1024  # The kernels rank by counting, in k² steps, so longer lists are sorted afterwards.
PACK = 8  # The widest Pack of kernels/simd/pack.cuh.
LEAST_KEPT = 128  # A search by ranges of targets has space for this many targets from its earlier ranges.
MOST_COPIED = 768  # The CPU copies a source's rows end to end if they have at most this many entries.

# Links with values have a variant of the kernels whose team adds one row at a time to a sum for every node.
REAL_SUMS, REAL_SUMS_TEAM = 2, TeamShape(ANY_SIZE, lanes=32, min_blocks=4)


class SearchTeams(NamedTuple):
    """The launch keywords of ever larger teams. The last team has a slot for every node."""

    for_sources: list[dict[str, Any]]  # These take whole sources, with a table on the chip if it fits.
    for_pieces: list[dict[str, Any]]  # These take pieces of the other sources, with a table in main memory.


@lru_cache(maxsize=64)
def search_teams(
    tuning: TopkTuning, shared_limit: int, n_nodes: int, k: int, has_values: bool
) -> SearchTeams:
    if has_values:
        memory = _search_memory(REAL_SUMS_TEAM, not tuning.main_memory_teams, True, n_nodes, k)
        memory.sums, memory.real_sums = 0, round_up(n_nodes, BITS_PER_STRIP)
        return SearchTeams([{**REAL_SUMS_TEAM.keywords(), "memory": memory, "variant": REAL_SUMS}], [])
    teams = SearchTeams([], [])
    for on_chip, shapes in ((True, tuning.on_chip_teams), (False, tuning.main_memory_teams)):
        for shape in shapes:
            memory = _search_memory(shape, on_chip, tuning.hashed_tables, n_nodes, k)
            keywords = {**shape.keywords(), "memory": memory, "variant": int(not on_chip)}
            if on_chip and tuning.main_memory_teams and _on_chip_bytes(memory) > shared_limit:
                continue
            (teams.for_sources if on_chip else teams.for_pieces).append(keywords)
            if memory.slots == n_nodes:
                return teams
    return teams


def workspace_length(k: int, lanes: int) -> int:
    """Return the length of the workspace that kernels/topk/shortlist.cuh needs to select k items."""
    return max(_shortlist_size(k), lanes) + PACK


def _shortlist_size(k: int) -> int:
    return 2 * round_up(k + k // 2, 16)


def _search_memory(shape: TeamShape, on_chip: bool, hashed: bool, n_nodes: int, k: int) -> SimpleNamespace:
    """Return the SearchMemory of kernels/topk/search_memory.cuh."""
    slots, lanes = min(int(shape.up_to), n_nodes), shape.lanes
    if slots < n_nodes:
        capacity = min(slots * 5 // 8, slots - lanes - 1)  # Each lane may add one entry after it is full.
    elif hashed:
        capacity = n_nodes + 1
    else:
        capacity = 2 * n_nodes + MOST_COPIED  # A dense table may list a node more than once.
    listed = capacity + max(_shortlist_size(k), LEAST_KEPT) + max(lanes, PACK)
    placed = OnChip if on_chip else int
    return SimpleNamespace(
        slots=slots,
        capacity=capacity,
        # Dense sums rely on scratch being zeroed.
        sums=placed(slots) if hashed else round_up(slots, BITS_PER_STRIP),
        real_sums=0,
        keys=placed(slots if slots < n_nodes else 0),
        used=placed(capacity + max(lanes, 2 * PACK)),
        listed_nodes=placed(listed),
        listed_sums=placed(listed),
        workspace=workspace_length(k, lanes),
        spans=lanes,
        counters=2,
    )


def _on_chip_bytes(memory: SimpleNamespace) -> int:
    """Lay the memory out ahead of the launches, to learn whether it fits the chip. Both kernels share it."""
    kernel, arguments = load_kernel("best_sums"), {"memory": memory}
    kernel.unpack_structs(arguments)
    _, shared = kernel.lay_out(arguments)
    return shared
