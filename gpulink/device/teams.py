"""The team planner: it gives tasks of very different sizes to teams that suit them.

List a kernel's `TeamShape`s, smallest first, in its tuning object. Then launch each share of the tasks:

    for share in plan_teams(xp, device.tuning.area.shapes, size, work, "counting"):
        device.launch(name, share.tasks.size, **share.shape.keywords(), work_before=share.work_before, ...)

Where a task's size shows only when it overflows a team's table, go through the shapes in turn instead, and
give each the tasks that are left, ordered by `longest_first`.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpulink.progress import progress

ANY_SIZE = 1 << 62


class TeamShape(NamedTuple):
    """A kind of team, and the largest task that it takes. The CPU ignores lanes, group and min_blocks."""

    up_to: float  # in whatever unit the kernel's caller measures its tasks
    lanes: int = 32
    group: int = 32
    min_blocks: int = 1
    sorts_tasks: bool = False  # Whether its tasks are long enough to repay ordering them by `longest_first`.

    def keywords(self) -> dict[str, Any]:
        """Return the keywords of `Device.launch` that select this shape."""
        return {"lanes": self.lanes, "group": self.group, "min_blocks": self.min_blocks}


class TeamShare(NamedTuple):
    """The tasks of one launch."""

    shape: TeamShape
    tasks: Any  # int64 positions among all the tasks; never empty
    work_before: Any  # running totals of their work, as `Device.launch` takes them

    def largest(self, values: Any) -> int:
        """Return the greatest value among these tasks, given a value for each of all the tasks."""
        return int(values[self.tasks].max())


def longest_first(xp: Any, tasks: Any, work: Any) -> Any:
    """Order the tasks by falling `work[task]`, so that no long task is left to run alone at the end."""
    return tasks[xp.argsort(-work[tasks])]


def plan_teams(xp: Any, shapes: Sequence[TeamShape], size: Any, work: Any, label: str) -> Iterator[TeamShare]:
    """Give each task to the first shape that takes its `size`. Tasks of size 0 are left out.

    `work` is each task's expected time, in any unit. What the caller launches for a share fills that share's
    part of a progress bar named `label`.
    """
    taken_up_to: float = 0
    with progress(label, float(work.sum())) as bar:
        for shape in shapes:
            tasks = xp.flatnonzero((size > taken_up_to) & (size <= shape.up_to))
            taken_up_to = shape.up_to
            if tasks.size == 0:
                continue
            if shape.sorts_tasks:
                tasks = longest_first(xp, tasks, work)
            work_before = xp.zeros(tasks.size + 1, dtype=np.float64)
            work_before[1:] = xp.cumsum(work[tasks])
            with bar.step(float(work_before[-1])):
                yield TeamShare(shape, tasks, work_before)
