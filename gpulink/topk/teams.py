"""The teams that the top-k kernels run on, and the memory that each needs."""

from __future__ import annotations

from typing import Any, NamedTuple

from gpulink.device import Device

LONGEST_LIST = 1024  # ranking by counting takes k² steps, so longer lists are sorted

PACK = 8  # the widest Pack of kernels/simd/pack.cuh
SPAN_BYTES = 16
CARRIED = 128  # kCarried of kernels/topk/path_search.cuh
MOST_LOOSE = 768  # the places that the CPU's table may use beyond one for each node
PADDING_BYTES = 256  # for the alignment of some ten arrays, and a counter


class Team(NamedTuple):
    lanes: int
    slots: int
    on_chip: bool
    min_blocks: int = 1

    def arguments(self, device: Device, n_nodes: int, k: int) -> dict[str, Any]:
        """The launch's share of what PathSearch::run and ScoreTable lay out."""
        hashed = self.slots < n_nodes
        slots, room = (
            (self.slots, min(self.slots * 5 // 8, self.slots - self.lanes - 1))  # each lane may add one more
            if hashed
            else (n_nodes, 2 * n_nodes + MOST_LOOSE if device.lanes == 1 else n_nodes + 1)
        )
        lists = (
            12 * (room + max(few(k), CARRIED) + max(PACK, self.lanes))
            + 4 * (room + self.lanes)
            + PADDING_BYTES
        )
        sums = (12 if hashed else 8) * slots
        shared = SPAN_BYTES * self.lanes + spare_bytes(k, self.lanes) + PADDING_BYTES
        on_chip, off_chip = (lists + sums, 0) if self.on_chip else (0, lists + sums)
        if device.lanes == 1:
            on_chip, off_chip = lists + 8 * MOST_LOOSE, sums
        return {
            "lanes": self.lanes,
            "shared": shared + on_chip,
            "scratch": off_chip,
            "slots": slots,
            "room": room,
            "variant": int(not self.on_chip),
            "min_blocks": self.min_blocks,
        }


# A source that overflows one team's table goes on to the next. How many targets it will touch is not known
# beforehand, since that depends on how much of its work can be skipped.
GPU_TEAMS = (Team(32, 512, True, 4), Team(256, 4096, True, 2), Team(256, 1 << 20, False, 2))


def teams_for(device: Device, n_nodes: int, k: int) -> list[dict[str, Any]]:
    """Launch arguments for ever larger teams. The last has a sum for every node."""
    if device.lanes == 1:
        return [Team(1, n_nodes, True).arguments(device, n_nodes, k)]
    teams = []
    for team in (*GPU_TEAMS, Team(256, n_nodes, False, 2)):
        arguments = team.arguments(device, n_nodes, k)
        if arguments["shared"] <= device.shared_limit:
            teams.append(arguments)
            if team.slots >= n_nodes:
                break
    return teams


def few(k: int) -> int:
    """few_for of kernels/topk/shortlist.cuh."""
    return 2 * ((k + k // 2 + 15) & -16)


def spare_bytes(k: int, lanes: int) -> int:
    return 8 * (max(few(k), lanes) + PACK)
