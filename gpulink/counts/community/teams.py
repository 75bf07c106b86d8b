"""Shares tasks of very different sizes among teams that suit them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gpulink.device import Array, Device
from gpulink.progress import progress

ANY_SIZE = 1 << 32


class Team(NamedTuple):
    """On a GPU, tasks up to this size get so many lanes, in groups of so many."""

    most: int
    lanes: int
    group: int


def by_team(
    device: Device, teams: Sequence[Team], size: Array, work: Array
) -> Iterator[tuple[Team, Array, Array]]:
    """Each team that has tasks, their positions, and their `work_before`. Tasks of size 0 are left out.

    What the caller launches in its turn fills that team's share of the progress bar.
    """
    xp = device.xp
    least = 0
    with progress("local communities", float(work.sum())) as bar:
        for team in teams:
            tasks = xp.flatnonzero((size > least) & (size <= team.most))
            least = team.most
            if tasks.size == 0:
                continue
            if team is teams[-1]:
                tasks = tasks[xp.argsort(-work[tasks])]  # so that no long task is left to run alone
            work_before = xp.zeros(tasks.size + 1, dtype=np.float64)
            work_before[1:] = xp.cumsum(work[tasks])
            with bar.step(float(work_before[-1])):
                yield team._replace(most=int(size[tasks].max())), tasks, work_before
